/* What is really free while the jobs of stale attempts are still dying. */
#ifndef LSCHED_DRIVER_HEADROOM_H
#define LSCHED_DRIVER_HEADROOM_H

#include "driver/attempts.h"

struct headroom {
    lsched *s;
    const lsched_allocator *allocator;
    struct pool *pools; /* Only those that a stale attempt uses. */
};

/* Call it before lsched_next(), and free the result even if it gives false for want of memory. */
bool lsched__headroom_measure(struct headroom *headroom, const struct driver_attempts *attempts);

/* For an assignment made since: whether its job can run beside the dying ones. */
bool lsched__headroom_admits(struct headroom *headroom, const struct driver_attempt *attempt);

void lsched__headroom_free(struct headroom *headroom);

#endif
