/* Who reserves what when a task is about to start ahead of others: "Who reserves" in docs/rules.md,
 * which also gives the reason for each part of the rule. */
#ifndef LSCHED_POLICY_OVERTAKING_H
#define LSCHED_POLICY_OVERTAKING_H

#include "policy/policy.h"

enum overtaking {
    MAY_START,
    CHOOSE_AGAIN, /* Someone has reserved, which may change what can start. */
    OUT_OF_MEMORY
};

/* For a start whose task and worker are set. It notes there whether the task overtakes. */
enum overtaking lsched__protect_overtaken(struct policy *policy, struct start *start);

/* Lets time pass for the credit of idle cores. Call it before the books' clock moves. */
void lsched__spend_credit(struct policy *policy, int64_t elapsed);

#endif
