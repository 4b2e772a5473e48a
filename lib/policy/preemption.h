/* Chooses the victims for a task that cannot start without their room: "Preemption" in
 * docs/rules.md. The policy is fresh. */
#ifndef LSCHED_POLICY_PREEMPTION_H
#define LSCHED_POLICY_PREEMPTION_H

#include "policy/policy.h"

struct preemption {
    struct task *task;
    struct worker *worker;
    uint64_t devices;
    struct attempt **victims; /* The caller frees this. There may be none beyond those there are. */
    size_t victim_count;
};

/* Whether preempting could give the task a worker, limits apart. */
bool lsched__has_worker_to_preempt(struct policy *policy, const struct task *task);

/* For a task that preempting gives room in its limits, and on `worker` or, if that is NULL, on some
 * worker. False if memory ran out. */
bool lsched__plan_preemption(struct policy *policy, struct task *task, struct worker *worker,
                             struct preemption *preemption);

#endif
