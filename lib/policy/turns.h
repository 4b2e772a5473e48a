/* With short_first, a task's turn among those of its priority is a time: when it was submitted,
 * plus a delay that grows with its time limit and its size. The delay has a bound, so no task is
 * overtaken by one that came more than a day after it. */
#ifndef LSCHED_POLICY_TURNS_H
#define LSCHED_POLICY_TURNS_H

#include "model/task.h"

/* For a task that is being submitted. */
uint64_t lsched__short_first_turn(const struct books *books, const struct task *task);

#endif
