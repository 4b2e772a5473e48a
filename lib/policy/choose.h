/* One turn of `next`: the steps under "What next does" in docs/rules.md. */
#ifndef LSCHED_POLICY_CHOOSE_H
#define LSCHED_POLICY_CHOOSE_H

#include "policy/placement.h"

/* LSCHED_OK with what to assign, LSCHED_NONE or LSCHED_E_NO_MEMORY. */
lsched_status lsched__choose(struct queue *queue, struct placement *placement);

/* When time alone could next change the choice, timers apart; LSCHED_NEVER if it cannot. */
int64_t lsched__choice_expires(const struct queue *queue);

#endif
