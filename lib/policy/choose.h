/* One turn of `next`: the steps under "What next does" in docs/rules.md. */
#ifndef LSCHED_POLICY_CHOOSE_H
#define LSCHED_POLICY_CHOOSE_H

#include "policy/preemption.h"

enum decision {
    DECIDED_NOTHING,
    DECIDED_TO_START,
    DECIDED_TO_PREEMPT,
    DECIDED_NO_MEMORY
};

/* Fills `start`, but for its token, or else `preemption`. Committing either is the caller's job.
 * Reservations that it makes on the way are in the books, even if memory then runs out. */
enum decision lsched__choose(struct policy *policy, struct start *start,
                             struct preemption *preemption);

/* Under `strict`: the first task that waits only for room on the workers, if before `found`. */
struct task *lsched__find_head(struct policy *policy, struct task *found);

/* When time alone could next change the choice, the books' timers apart; or LSCHED_NEVER. */
int64_t lsched__choice_expires(const struct policy *policy);

#endif
