#include "plan.h"

#include "console.h"
#include "job.h"
#include "nodes.h"
#include "queue.h"
#include "setup.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The options that mean nothing here, each after a blank. */
struct ignored {
    char words[LSCHED_MESSAGE_SIZE];
    bool has_qos;
};

static bool has_word(const char *words, const char *word, size_t length)
{
    for (; words != NULL; words = strchr(words, ' ')) {
        words += *words == ' ';
        if (strcspn(words, " ") == length && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

static bool has_option(const lsched_sbatch_request *request, const char *option)
{
    return has_word(request->slurm_only, option, strlen(option));
}

static void note_ignored(struct ignored *ignored, const char *options)
{
    while (options != NULL && *options != '\0') {
        size_t length = strcspn(options, " "), used = strlen(ignored->words);
        if (!has_word(ignored->words, options, length) && !has_word("--export", options, length))
            snprintf(ignored->words + used, sizeof ignored->words - used, " %.*s", (int)length,
                     options);
        options += length + (options[length] == ' ');
    }
}

static bool has_other_than_gpus(const char *gres)
{
    for (; gres != NULL; gres = strchr(gres, ',')) {
        gres += *gres == ',';
        if (strcspn(gres, ":,") != strlen("gpu") || strncasecmp(gres, "gpu", strlen("gpu")) != 0)
            return true;
    }
    return false;
}

/* A request that is mistyped would be no request at all, and the machine would be overfilled. */
static bool check_options(const struct run *run, const struct task *task,
                          const lsched_sbatch_request *request, struct problem *problem)
{
    if (request->unknown != NULL && !run->options.site_options)
        return complain(problem, 0,
                        "sbatch has no option %.*s; if your site adds it, give --site-options",
                        (int)strcspn(request->unknown, " "), request->unknown);
    if (has_option(request, "--cores-per-socket") && strstr(task->text, "--cores-") == NULL)
        return complain(problem, 0,
                        "sbatch reads --cores as --cores-per-socket; write --cpus-per-task");
    if (request->directory != NULL && run->options.scratch != NULL)
        return complain(problem, 0, "--chdir cannot be used with --scratch");
    if (run->request.own[OWN_CLUSTERS] != NULL && run->options.slurm)
        return complain(problem, 0,
                        "--clusters is not allowed, because the job could not be followed");
    return true;
}

static bool check_slurm_takes(struct run *run, const struct task *task, struct problem *problem)
{
    struct job job;

    job_describe(run, task, false, &job);

    lsched_status status = lsched_slurm_check(run->backend, &job.spec);
    job_free(&job);
    return status >= 0 || complain(problem, 0, "%s", lsched_backend_last_error(run->backend));
}

/* The QOSes refuse by themselves a task that alone breaks their limits. */
static bool check_fits(const struct run *run, const lsched_sbatch_request *request,
                       struct problem *problem)
{
    static const struct {
        const char *noun, *option;
        const char *(*format)(int64_t, char *, size_t);
    } kinds[LSCHED_RESOURCE_NAMED] = {
        [LSCHED_RESOURCE_CORES] = {"cores", "--cores", lsched_format_milli},
        [LSCHED_RESOURCE_MEMORY] = {"memory", "--mem", lsched_format_size},
        [LSCHED_RESOURCE_DISK] = {"disk", "--disk", lsched_format_size},
        [LSCHED_RESOURCE_GPUS] = {"GPUs", "--gpus", lsched_format_milli}};
    lsched_resources resources = resources_of(run, request);
    char texts[2][LSCHED_FORMAT_SIZE];

    for (uint32_t i = 0; i < COUNT_OF(kinds); i++) {
        int64_t needed = lsched_resources_get(&resources, i);
        int64_t total = largest_capacity(run, i);
        if (needed > total)
            return complain(problem, 0,
                            "it can never run: it needs more %s (%s) than the %s that %s %s",
                            kinds[i].noun, kinds[i].format(needed, texts[0], sizeof *texts),
                            kinds[i].format(total, texts[1], sizeof *texts),
                            (run->options.capacity.stated >> i & 1) != 0 ? kinds[i].option
                            : run->options.slurm                         ? "the cluster"
                            : run->uses_steps                            ? "the largest node"
                                                                         : "this machine",
                            (run->options.capacity.stated >> i & 1) != 0 ? "allows" : "offers");
    }
    return fits_a_node(run, &resources) ||
           complain(problem, 0, "it can never run: no one node has all that it needs");
}

static bool check_line(struct run *run, const struct task *task, struct ignored *ignored,
                       struct problem *problem)
{
    const lsched_sbatch_request *request = task_read(task, &run->request);

    note_ignored(ignored, request->slurm_only);
    note_ignored(ignored, has_other_than_gpus(request->gres) ? "--gres" : NULL);
    note_ignored(ignored, run->request.own[OWN_CLUSTERS] != NULL ? "--clusters" : NULL);
    if (request->qos != NULL && own_qos(run, request) == NULL && !ignored->has_qos) {
        ignored->has_qos = true;
        say("warning: no QOS is defined here, so --qos=%s and its like are ignored; see "
            "--define-qos",
            request->qos);
    }
    return check_options(run, task, request, problem) &&
           (!run->options.slurm || check_slurm_takes(run, task, problem)) &&
           check_fits(run, request, problem) && require_qos(run, own_qos(run, request), problem);
}

/* Slurm opens such a file for the job, but each task has streams of its own. */
static void warn_of_default_files(struct run *run)
{
    static const char *const names[] = {"output", "error", "input"};
    static const char *const variables[] = {"SBATCH_OUTPUT", "SBATCH_ERROR", "SBATCH_INPUT"};
    const char *values[COUNT_OF(names)] = {NULL};
    struct request *defaults = allocate(1, sizeof *defaults);

    defaults->sbatch.size = sizeof defaults->sbatch;
    if (run->options.sbatch != NULL)
        lsched_sbatch_parse_own(run->options.sbatch, names, values, COUNT_OF(names),
                                &defaults->sbatch, defaults->storage, sizeof defaults->storage,
                                NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (values[i] != NULL || getenv(variables[i]) != NULL)
            say("warning: the --%s in %s does not reach the tasks; put it on their lines", names[i],
                values[i] != NULL ? "--sbatch" : variables[i]);
    }
    free(defaults);
}

bool plan_submit(struct run *run)
{
    struct ignored ignored = {0};
    struct problem problem;
    uint32_t checked_line = 0;

    run->is_holding = run->adopts;
    for (size_t i = 0; i < run->file.count; i++) {
        const struct task *task = &run->file.tasks[run->file.order[i]];
        if (state_of(run, task)->fate != FATE_OPEN)
            continue;
        if ((task->line != checked_line && !check_line(run, task, &ignored, &problem)) ||
            !queue_submit(run, task, &problem)) {
            problem.line = task->line;
            return report_problem(run->options.file, &problem);
        }
        checked_line = task->line;
    }

    note_ignored(&ignored, run->options.sbatch != NULL ? "--sbatch" : NULL);
    note_ignored(&ignored, run->options.bundle != 0 ? "--bundle" : NULL);
    if (!run->options.slurm && ignored.words[0] != '\0')
        say("warning: ignored without --slurm:%s", ignored.words);
    if (run->options.slurm)
        warn_of_default_files(run);
    return true;
}

static const char *size_or_dash(int64_t bytes, char *text)
{
    return bytes > 0 ? lsched_format_size(bytes, text, LSCHED_FORMAT_SIZE) : "-";
}

#define ROW "%7s  %5s  %9s  %9s  %4s  %10s  %-10s  "

static bool print_sbatch_line(struct run *run, const struct task *task, int64_t memory_bytes,
                              int64_t time_limit_ns)
{
    const char *sbatch;
    struct job job;

    job_describe(run, task, false, &job);
    job_set_memory(&job, memory_bytes);
    job.spec.time_limit_ns = time_limit_ns;

    lsched_status status = lsched_slurm_command_line(run->backend, &job.spec, &sbatch);
    job_free(&job);
    if (status < 0)
        return fail("line %" PRIu32 ": %s", task->line, lsched_backend_last_error(run->backend));
    printf("%9s", "");
    print_safely(stdout, sbatch);
    putchar('\n');
    return true;
}

static bool print_task(struct run *run, const struct task *task)
{
    lsched_task_info info = {.size = sizeof info};
    lsched_qos_info qos = {.size = sizeof qos};
    char cells[5][LSCHED_FORMAT_SIZE];

    lsched_task_get(run->scheduler, id_of(run, task), &info);
    lsched_qos_get(run->scheduler, info.qos, &qos);

    const lsched_resources *needs = &info.needs;
    int64_t limit = info.time_limit_ns != 0 ? info.time_limit_ns : qos.max_time_limit_ns;
    printf(ROW, task_label(&(struct task){.line = task->line, .index = task->index}).text,
           lsched_format_milli(needs->millicores, cells[0], sizeof *cells),
           size_or_dash(needs->memory_bytes, cells[1]), size_or_dash(needs->disk_bytes, cells[2]),
           lsched_format_milli(needs->milligpus, cells[3], sizeof *cells),
           limit != 0 ? lsched_format_duration(limit, cells[4], sizeof *cells) : "-",
           info.qos[0] != '\0' ? info.qos : "-");
    print_safely(stdout, task_read(task, &run->request)->command);
    putchar('\n');
    return !run->options.slurm || print_sbatch_line(run, task, needs->memory_bytes, limit);
}

bool plan_print(struct run *run)
{
    printf(ROW "%s\n", "LINE", "CORES", "MEMORY", "DISK", "GPUS", "TIME", "QOS", "COMMAND");
    for (size_t i = 0; i < run->file.count && !ferror(stdout); i++) {
        if (run->states[i].fate == FATE_OPEN && !print_task(run, &run->file.tasks[i]))
            return false;
    }
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           fail("cannot write to standard output: %s", strerror(errno));
}
