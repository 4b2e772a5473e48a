/* Asks sacct about the jobs that a snapshot lacked. The next snapshot waits until all are answered,
 * so a job keeps its id and its phase from the question to the answer. */
#ifndef LSCHED_BACKEND_SLURM_LOOKUP_H
#define LSCHED_BACKEND_SLURM_LOOKUP_H

#include "backend/slurm/progress.h"

struct lookup {
    struct activity activity;
    struct slurm_context *context;
    struct runner *runner;
    struct poll_pace *pace;
    const struct job_table *jobs;
    const struct progress *progress;

    size_t wanted; /* Jobs at LOOKUP_WANTED. */
};

void lsched__lookup_init(struct lookup *lookup, struct slurm_context *context,
                         struct runner *runner, struct poll_pace *pace,
                         const struct job_table *jobs, const struct progress *progress);

void lsched__lookup_want(struct lookup *lookup, struct slurm_job *job);
bool lsched__lookup_is_busy(const struct lookup *lookup);

#endif
