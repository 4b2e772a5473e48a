/* The workers on which a task could start now, limits apart, best first: "Placement" in
 * docs/rules.md. The policy is fresh. A failure of memory shows in the index. */
#ifndef LSCHED_POLICY_PLACEMENT_H
#define LSCHED_POLICY_PLACEMENT_H

#include "policy/policy.h"

/* The best, or NULL. */
struct worker *lsched__choose_worker(struct policy *policy, const struct task *task);

/* Lists the best by id. False if memory ran out outside the index. */
bool lsched__list_workers(struct policy *policy, const struct task *task, uint64_t *ids,
                          size_t capacity, size_t *count);

#endif
