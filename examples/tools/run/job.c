#include "job.h"

#include "marks.h"

#include <stdio.h>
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

static void describe_environment(const struct run *run, struct job *job)
{
    const char **next = job->environment;

    if (run->options.scratch != NULL) {
        snprintf(job->origin, sizeof job->origin, "LSCHED_ORIGIN=%s", run->origin.text);
        snprintf(job->results, sizeof job->results, "LSCHED_RESULTS=%s", run->results.text);
        *next++ = job->origin;
        *next++ = job->results;
    }
    /* Slurm sets this only for jobs with GPUs; the others would inherit ours. */
    if (run->options.slurm && job->spec.resources.milligpus == 0)
        *next++ = "CUDA_VISIBLE_DEVICES=";
    *next = NULL;
}

void job_describe(struct run *run, const struct task *task, struct job *job)
{
    const lsched_sbatch_request *request = task_read(task, &run->request);

    job->argv[0] = run->shell.text;
    job->argv[1] = "-c";
    job->argv[2] = request->command;
    job->argv[3] = NULL;
    job->spec = (lsched_job_spec){.size = sizeof job->spec,
                                  .argv = job->argv,
                                  .environment = job->environment,
                                  .directory = request->directory,
                                  .resources = resources_of(run, request),
                                  .priority = request->priority};
    describe_environment(run, job);
    if (run->options.slurm) {
        job->key = attempt_name(run, task);
        job->spec.key = job->key.text;
        job->spec.sbatch_options = request->options;
        job->spec.directory = NULL; /* The options have it. */
    }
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
