/* What a task is charged on the worker that it gets: its request, its devices and any fill-in. */
#ifndef LSCHED_POLICY_GRANT_H
#define LSCHED_POLICY_GRANT_H

#include "policy/policy.h"

/* Fills in a start whose task and worker are set, but for its token and whether it overtakes. The
 * task need not fit there. */
void lsched__plan_start(const struct policy *policy, struct start *start);

/* Whether an active attempt may have a larger grant, to which this adds any devices that it needs.
 * If not, `lacking` is the resource. The policy is fresh. */
bool lsched__plan_growth(const struct policy *policy, const struct attempt *attempt,
                         struct claim *grant, uint32_t *lacking);

#endif
