/* Where a task that has qualified for a reservation makes it. */
#ifndef LSCHED_POLICY_SITES_H
#define LSCHED_POLICY_SITES_H

#include "policy/policy.h"

/* How long a task is overtaken before the rule stops hoping that it will start anyway. */
#define PATIENCE (3 * LSCHED_HOUR)

/* A worker on which a task could wait. */
struct site {
    struct worker *worker;
    int64_t shadow;
    /* A task that outranks it runs there. Its successors will take that room as it comes free,
     * since no reservation binds them, so the worker may never drain. */
    bool is_contested;
};

struct site lsched__site_on(const struct policy *policy, const struct task *task,
                            struct worker *worker);

/* For a task that is overtaken `here`, or has reserved that worker and is intruded on. */
struct worker *lsched__worker_to_reserve(struct policy *policy, const struct task *task,
                                         struct site here);

/* Among the devices that will have room, those with the most room now. */
uint64_t lsched__devices_to_reserve(const struct policy *policy, const struct task *task,
                                    const struct worker *worker);

#endif
