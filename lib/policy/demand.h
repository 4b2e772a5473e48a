/* What the tasks that wait only for workers ask for. The policy is fresh. */
#ifndef LSCHED_POLICY_DEMAND_H
#define LSCHED_POLICY_DEMAND_H

#include "policy/policy.h"

struct demand {
    uint64_t tasks;
    u128 total[LSCHED_MAX_RESOURCES];
    int64_t largest[LSCHED_MAX_RESOURCES];
};

/* Adds one QOS's. False if memory ran out. */
bool lsched__add_demand(struct policy *policy, const struct qos *qos, struct demand *demand);

/* Visits every such task, or one for `count` that ask for the same. */
void lsched__walk_demand(struct policy *policy,
                         void (*visit)(void *context, const struct task *task, uint64_t count),
                         void *context);

#endif
