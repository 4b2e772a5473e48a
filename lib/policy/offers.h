/* What workers and limits offer, for the index. An offer may promise a task more than rooms.h gives
 * it, as long as choose.c knows how to put that right when it meets the task. It may promise less
 * only where watch.h makes up for it. */
#ifndef LSCHED_POLICY_OFFERS_H
#define LSCHED_POLICY_OFFERS_H

#include "policy/policy.h"

struct offerer lsched__offerer(struct policy *policy);

/* Lower goes first under the placement rule. `room` is the worker's plain room. */
static inline struct key placement_key(const struct policy *policy, const struct worker *worker,
                                       const struct room *room)
{
    uint64_t cores = (uint64_t)room->of[CORES];

    if (policy->placement == LSCHED_PLACEMENT_SPREAD)
        return (struct key){~cores, worker->age, 0};
    if (policy->placement == LSCHED_PLACEMENT_FIRST)
        return (struct key){0, worker->age, 0};
    /* Amounts of cores and GPUs fit in 40 bits, which leaves 48 for the age. */
    return (struct key){(uint64_t)room->milligpus << 24 | cores >> 16, cores << 48 | worker->age,
                        0};
}

#endif
