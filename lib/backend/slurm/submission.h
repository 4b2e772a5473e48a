/* Sends ready jobs to sbatch, as arrays where it can, and acts on the answer.
 *
 * There are three kinds of answer. An id means that Slurm has the jobs, and a refusal that it has
 * not. Anything else, a time-out above all, leaves it open: a frozen controller accepts the request
 * when it thaws, long after sbatch gave up. Those jobs are searched for by their tags, and sent
 * again only when snapshots have lacked them.
 *
 * A job that names no partition goes where plain sbatch would send it, and to one of our choosing
 * only if it cannot run there. Where plugins have a say, sbatch is asked first where that is. */
#ifndef LSCHED_BACKEND_SLURM_SUBMISSION_H
#define LSCHED_BACKEND_SLURM_SUBMISSION_H

#include "backend/slurm/plan.h"
#include "backend/slurm/progress.h"

struct submission {
    struct activity activity;
    struct slurm_context *context;
    struct runner *runner;
    const struct discovery *discovery;
    struct poll_pace *pace;
    struct job_table *jobs;
    const struct progress *progress;
    const struct planner *planner;
    struct plan *plan; /* Scratch space. */

    struct sbatch_call {
        struct slurm_job *jobs; /* In the order of their tasks. */
        size_t count;
        bool is_trial; /* With --test-only. */
        struct qos_throttle *throttle;
        uint64_t boots; /* As known when it began: its answer may be older than a later count. */
    } calls[MOST_COMMANDS]; /* By slot. */

    /* Lowered when the site refuses a size, until the cluster is discovered anew. */
    size_t largest_array;
    int64_t largest_array_for_ns; /* The `discovered_at_ns` that it goes with. */
};

void lsched__submission_init(struct submission *submission, struct slurm_context *context,
                             struct runner *runner, const struct discovery *discovery,
                             struct poll_pace *pace, struct job_table *jobs,
                             const struct progress *progress, const struct planner *planner,
                             struct plan *plan);

#endif
