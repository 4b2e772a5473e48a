/* The truth about each command that the host wants run, and the checks of what it is told.
 *
 * No work runs twice unless Slurm requeued it and its budget allows that, and none starts once its
 * end has been reported. Each is reported with its own exit status, unless something befell that
 * very work which accounts for the outcome. Outages, time-outs, late copies, forgotten jobs and
 * restarts account for nothing, except for what docs/slurm.md concedes without a state folder. */
#ifndef TESTS_SLURM_SIMULATION_WORK_H
#define TESTS_SLURM_SIMULATION_WORK_H

#include "slurm/simulation/world.h"

#define MOST_WORKS 24

enum mishap {
    MISHAP_HOST_CANCELLED = 1 << 0,
    MISHAP_SLURM_CANCELLED = 1 << 1, /* For a person, or for a launch that it may not repeat. */
    MISHAP_STOPPED = 1 << 2,         /* A run was cut short. */
    MISHAP_NODE_FAILED = 1 << 3,
    MISHAP_REFUSED = 1 << 4,
    MISHAP_SCRIPT_MISSING = 1 << 5,
    MISHAP_LONG_FALSE_START = 1 << 6,   /* Slurm heard of it so late that it looks like a run. */
    MISHAP_ID_REUSED = 1 << 7,          /* The id that it ran under. */
    MISHAP_REQUEUED_WHEN_OVER = 1 << 8, /* By a controller that had missed its end. */
    MISHAP_PURGED = 1 << 9              /* squeue has dropped a copy that ended. */
};

struct work {
    int64_t duration_ns;
    int status;
    uint32_t max_requeues;

    uint32_t runs;
    uint32_t requeues;
    uint32_t missing_scripts;
    unsigned mishaps;
    bool is_running;
    bool has_finished; /* A run came to its own end. */
    bool is_reported;
};

extern struct work works[MOST_WORKS];

void works_begin(void);
void work_starts(struct work *work);
void work_is_reported(struct work *work, const lsched_job_update *update);

static inline int number_of(const struct work *work)
{
    return (int)(work - works);
}

#endif
