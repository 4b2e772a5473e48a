/* From a line of the file to what the scheduler and the backend are told. */
#ifndef RUN_JOB_H
#define RUN_JOB_H

#include "run.h"

/* A spec, and what it points to apart from the task and run->request. */
struct job {
    lsched_job_spec spec;
    const char *argv[4];
    const char *environment[4];
    struct path key, directory, out, err;
    char origin[PATH_MAX + 32], results[PATH_MAX + 32];
};

/* What the task is charged, where it runs. */
lsched_resources resources_of(const struct run *run, const lsched_sbatch_request *request);

/* Describes the task's next attempt. */
void job_describe(struct run *run, const struct task *task, struct job *job);

#endif
