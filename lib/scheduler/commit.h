/* Puts decisions in the books, whether the policy or the host made them. */
#ifndef LSCHED_SCHEDULER_COMMIT_H
#define LSCHED_SCHEDULER_COMMIT_H

#include "policy/preemption.h"
#include "scheduler/handle.h"

/* Refuses a start that need not fit, if its worker's sums could not hold it. */
lsched_status lsched__check_countable(lsched *s, const struct start *start);

/* Gets all the memory for an attempt, which must then be committed; NULL if that ran out. */
struct attempt *lsched__commit_prepare(lsched *s, const struct start *start);
/* Makes a queued task ASSIGNED. */
void lsched__commit_start(lsched *s, struct attempt *attempt, const struct start *start);
/* Both steps with the next token, and then writes all of the assignment but its size. */
lsched_status lsched__commit(lsched *s, struct start *start, lsched_assignment *assignment);

/* ASSIGNED to RUNNING, as from `time`. */
void lsched__commit_running(lsched *s, struct task *task, int64_t time);

/* Names the victims and promises their room. False if memory ran out, and nothing changed. */
bool lsched__commit_preemption(lsched *s, const struct preemption *preemption);

/* Writes all but the size. */
void lsched__describe_attempt(lsched_assignment *assignment, const struct attempt *attempt);

#endif
