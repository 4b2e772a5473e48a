/* Which reservations have to end, and which come to bind: step 1 of `next` in docs/rules.md. */
#ifndef LSCHED_POLICY_REVIEW_H
#define LSCHED_POLICY_REVIEW_H

#include "policy/policy.h"

/* Refreshes, and leaves all fresh. False if memory ran out. */
bool lsched__review(struct policy *policy);

/* The last moment at which a task still fits some worker in a view; -1 for none. */
int64_t lsched__last_start(struct policy *policy, const struct task *task, enum view view);

/* Whether the task alone breaks no limit, and could get this one's room some day. */
bool lsched__could_pass(const struct task *task, const struct quota *wanted);

/* Where a task has just taken room in a limit that peers whom it outranks had claimed, ends their
 * reservations, so that nobody else's has to. */
void lsched__displace_peers(struct policy *policy, const struct task *task);

/* Asks for a review once time has passed `last_start`. */
static inline void review_after(struct policy *policy, int64_t last_start)
{
    policy->review_at = min64(policy->review_at, time_after(max64(0, last_start), 1));
}

#endif
