/* Holds, releases, suspends, resumes and signals jobs for the host.
 *
 * As in control.h, an id is used only when a snapshot has just matched it with its tag. That
 * snapshot also shows whether the request applies: scancel hangs for minutes over a signal for a
 * pending job, and scontrol "holds" a running one without complaint. Each request gets a command of
 * its own, so that Slurm's words belong to it. No snapshot begins meanwhile, so none can undo what
 * an answer has told the host. */
#ifndef LSCHED_BACKEND_SLURM_REQUESTS_H
#define LSCHED_BACKEND_SLURM_REQUESTS_H

#include "backend/slurm/job_table.h"
#include "backend/slurm/runner.h"

struct requests {
    struct activity activity;
    struct slurm_context *context;
    struct poll_pace *pace;
    struct job_table *jobs;

    bool are_open;         /* Some job may have one that is not cleared. */
    size_t cleared;        /* At most this many are. */
    int64_t cleared_at_ns; /* By the last snapshot. */
    uint64_t sent;         /* The handle of the job whose command runs. */
};

void lsched__requests_init(struct requests *requests, struct slurm_context *context,
                           struct poll_pace *pace, struct job_table *jobs);

/* Takes on the job's action. */
void lsched__requests_add(struct requests *requests, struct slurm_job *job);

/* After a snapshot. `failure` is NULL if it is complete. */
void lsched__requests_review(struct requests *requests, const char *failure);

bool lsched__requests_are_busy(const struct requests *requests);

#endif
