/* How many more workers of one shape the queue could use. */
#ifndef LSCHED_POLICY_WORKERS_NEEDED_H
#define LSCHED_POLICY_WORKERS_NEEDED_H

#include "policy/policy.h"

/* The policy is fresh, and `shape` is not in the books. False if memory ran out. */
bool lsched__workers_needed(struct policy *policy, const struct worker *shape, uint64_t *count);

#endif
