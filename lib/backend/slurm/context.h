/* What every part of the adapter works under: the settings, and the step in hand. */
#ifndef LSCHED_BACKEND_SLURM_CONTEXT_H
#define LSCHED_BACKEND_SLURM_CONTEXT_H

#include "backend/backend.h"
#include "base/wide.h"

#include <libsched/slurm.h>
#include <libsched/units.h>

struct slurm_context {
    lsched_backend *backend; /* For its allocator, and to tell the host. */
    const lsched_allocator *allocator;
    lsched_slurm_options options;          /* With the defaults filled in. Its text is not kept. */
    const char *name;                      /* Of the run. */
    bool has_name;                         /* One that the host chose. */
    char chosen_cluster[LSCHED_NAME_SIZE]; /* See lsched__environment_cluster(). */
    const char *state_directory;           /* Absolute; NULL if there is none. */
    lsched_slurm_stats stats;

    int64_t now_ns;     /* When the step began. No part reads the clock. */
    bool lacked_memory; /* In this step. Whoever sets it has arranged to try again. */
};

/* A delay that doubles from the shortest rest between polls to the longest. Zeroed, it is over. */
struct backoff {
    int64_t until_ns;
    int64_t delay_ns;
};

static inline void back_off(struct backoff *backoff, const struct slurm_context *context)
{
    backoff->delay_ns = min64(max64(2 * backoff->delay_ns, context->options.poll_interval_ns),
                              context->options.max_poll_interval_ns);
    backoff->until_ns = context->now_ns + backoff->delay_ns;
}

#endif
