/* Decides what becomes of a fresh job: it is adopted, refused, or batched with its like.
 *
 * A job waits here for the cluster's description and, if it has a key, for a snapshot that would
 * show an earlier host's job. The waiting jobs are looked at only when there are new ones or one of
 * those two has come, so that they cost a step nothing. */
#ifndef LSCHED_BACKEND_SLURM_INTAKE_H
#define LSCHED_BACKEND_SLURM_INTAKE_H

#include "backend/slurm/plan.h"
#include "backend/slurm/snapshot.h"

struct intake {
    struct slurm_context *context;
    struct discovery *discovery;
    struct poll_pace *pace;
    struct job_table *jobs;
    const struct progress *progress;
    const struct snapshot *snapshot;
    const struct planner *planner;
    struct plan *plan; /* These two are scratch space. */
    struct text *words;

    /* As they were at the last look. */
    uint64_t arrivals;
    uint64_t discovery_rounds;
    uint64_t complete_snapshot;

    int64_t retry_at_ns; /* After memory ran out; else 0. */
};

/* LSCHED_NEVER while there is nothing new to look at. */
int64_t lsched__intake_due(const struct intake *intake);

/* Does nothing unless it is due. */
void lsched__intake_step(struct intake *intake);

#endif
