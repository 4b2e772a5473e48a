/* From a line of the file to what the scheduler and the backend are told. */
#ifndef RUN_JOB_H
#define RUN_JOB_H

#include "run.h"

enum {
    NUMBER_SETTINGS = 8
};

/* A spec, and what it points to apart from the task and run->request. */
struct job {
    lsched_job_spec spec;
    const char *argv[9];
    const char *environment[NUMBER_SETTINGS + 4];
    size_t setting_count;
    struct path key, directory, out, err;
    char origin[PATH_MAX + 32], results[PATH_MAX + 32];
    char numbers[NUMBER_SETTINGS][48];
    char options[LSCHED_SBATCH_STORAGE_SIZE];
    char *script;
};

/* What the task is charged, where it runs. */
lsched_resources resources_of(const struct run *run, const lsched_sbatch_request *request);

/* The QOS that the line names, unless that means nothing where it runs. */
const char *own_qos(const struct run *run, const lsched_sbatch_request *request);

/* Describes the task's next attempt. Call job_free() afterwards. */
void job_describe(struct run *run, const struct task *task, bool is_bundled, struct job *job);
void job_free(struct job *job);

/* Have it ask for another amount than its line does. */
void job_set_memory(struct job *job, int64_t bytes);
void job_set_time_limit(struct job *job, int64_t time_limit_ns);

#endif
