#include "job.h"

#include "marks.h"
#include "output.h"
#include "redirect.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

lsched_resources resources_of(const struct run *run, const lsched_sbatch_request *request)
{
    lsched_resources resources = request->resources;
    int64_t cores = (resources.millicores + LSCHED_CORE - 1) / LSCHED_CORE;

    if (run->options.slurm || cores == 0)
        resources.millicores = (cores > 0 ? cores : 1) * LSCHED_CORE;
    resources.stated = 0;
    return resources;
}

const char *own_qos(const struct run *run, const lsched_sbatch_request *request)
{
    return run->options.slurm || run->options.qos_count > 0 ? request->qos : NULL;
}

static void add_setting(struct job *job, const char *setting)
{
    job->environment[job->setting_count++] = setting;
    job->environment[job->setting_count] = NULL;
}

/* These come before all other settings. */
static void add_number(struct job *job, const char *name, uint64_t number)
{
    char *setting = job->numbers[job->setting_count];

    snprintf(setting, sizeof *job->numbers, "%s=%" PRIu64, name, number);
    add_setting(job, setting);
}

static void describe_array(struct run *run, const struct task *task, struct job *job)
{
    const struct task *first = first_from_line(&run->file, task->line);
    const struct task *last = first_from_line(&run->file, task->line + 1) - 1;

    add_number(job, "SLURM_ARRAY_TASK_ID", task->index);
    add_number(job, "SLURM_ARRAY_TASK_COUNT", (uint64_t)(last - first) + 1);
    add_number(job, "SLURM_ARRAY_TASK_MIN", first->index);
    add_number(job, "SLURM_ARRAY_TASK_MAX", last->index);
    add_number(job, "SLURM_ARRAY_TASK_STEP", last > first ? first[1].index - first->index : 1);
    add_number(job, "SLURM_ARRAY_JOB_ID", array_job_number(run, task));
}

static void describe_environment(struct run *run, const struct task *task, struct job *job)
{
    job->setting_count = 0;
    add_number(job, "LSCHED_ATTEMPT", state_of(run, task)->attempts + 1);
    if (task->index != NO_INDEX)
        describe_array(run, task, job);
    if (run->options.scratch != NULL) {
        snprintf(job->origin, sizeof job->origin, "LSCHED_ORIGIN=%s", run->origin.text);
        snprintf(job->results, sizeof job->results, "LSCHED_RESULTS=%s", run->results.text);
        add_setting(job, job->origin);
        add_setting(job, job->results);
    }
}

static void describe_command(struct run *run, const struct task *task, bool is_bundled,
                             struct job *job)
{
    const char **next = job->argv;

    job->script = run->options.dry_run ? NULL : redirect_script(run, task, is_bundled);
    if (job->script != NULL) {
        *next++ = run->redirector.text;
        *next++ = "-pc"; /* With -p, bash runs no start-up file. */
        *next++ = job->script;
        *next++ = "lsched-run";
    }
    *next++ = run->shell.text;
    *next++ = "-c";
    *next++ = run->request.sbatch.command;
    *next = NULL;
}

void job_describe(struct run *run, const struct task *task, bool is_bundled, struct job *job)
{
    const lsched_sbatch_request *request = task_read(task, &run->request);

    job->spec = (lsched_job_spec){.size = sizeof job->spec,
                                  .argv = job->argv,
                                  .environment = job->environment,
                                  .directory = request->directory,
                                  .resources = resources_of(run, request),
                                  .priority = request->priority};
    describe_command(run, task, is_bundled, job);
    describe_environment(run, task, job);
    if (run->options.slurm) {
        job->key = attempt_name(run, task);
        job->spec.key = job->key.text;
        snprintf(job->options, sizeof job->options, "%s", request->options ? request->options : "");
        job->spec.sbatch_options = job->options;
        job->spec.directory = NULL; /* The options have it. */
        /* Likewise, and a line that asks for no cores gets the site's default. */
        job->spec.resources.millicores = 0;
        job->spec.resources.stated = LSCHED_STATED_CORES;
    }
    if (run->uses_steps)
        job->spec.name = task->name;
    if (run->options.dry_run)
        return;

    job->out = output_path(run, task, STDOUT_FILENO);
    job->err = output_path(run, task, STDERR_FILENO);
    job->spec.stdout_path = job->out.text;
    job->spec.stderr_path = job->err.text;
    if (run->options.scratch != NULL) {
        job->directory = scratch_path(run, task);
        job->spec.directory = job->directory.text;
    }
}

void job_free(struct job *job)
{
    free(job->script);
}

/* The last repeat of an option wins. */
static void add_option(struct job *job, const char *option, int64_t number, const char *unit)
{
    size_t used = strlen(job->options);

    snprintf(job->options + used, sizeof job->options - used, " %s%" PRId64 "%s", option, number,
             unit);
}

/* sbatch takes only one way of asking for memory, so the line's own is scaled. The options are in
 * long form here, with sizes in MiB. */
void job_set_memory(struct job *job, int64_t bytes)
{
    static const char *const ways[] = {"--mem=", "--mem-per-cpu=", "--mem-per-gpu="};
    int64_t stated = job->spec.resources.memory_bytes;

    job->spec.resources.memory_bytes = bytes;
    if (job->spec.sbatch_options == NULL || stated == 0 || stated == bytes)
        return;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const char *option = strstr(job->options, ways[i]);
        if (option == NULL)
            continue;

        double each = strtod(option + strlen(ways[i]), NULL) * (double)bytes / (double)stated;
        add_option(job, ways[i], (int64_t)each + (each > (double)(int64_t)each), "M");
        return;
    }
}

void job_set_time_limit(struct job *job, int64_t time_limit_ns)
{
    add_option(job, "--time=", (time_limit_ns + LSCHED_MINUTE - 1) / LSCHED_MINUTE, "");
}
