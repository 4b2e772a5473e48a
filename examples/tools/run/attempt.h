/* The life of one attempt: handed to the backend, ended, and concluded. */
#ifndef RUN_ATTEMPT_H
#define RUN_ATTEMPT_H

#include "updates.h"

void attempt_start(struct run *run, const struct task *task, const lsched_assignment *assignment);

/* Makes what the attempt needs before it is handed over; `seat` is as for mark_attempt(). */
bool attempt_prepare(struct run *run, const struct task *task, const char *seat,
                     struct problem *problem);

/* Undoes that, for an attempt that was never made. */
void attempt_withdraw(struct run *run, const struct task *task);

/* The attempt that ends with this update. */
struct attempt attempt_of(const struct run *run, const struct update *update);

/* Shows its output, and has its files moved and itself concluded. */
void attempt_end(struct run *run, struct attempt *attempt);

/* Something after the job went wrong, so that the attempt is no success. */
PRINTF_LIKE(3)
void attempt_spoil(struct attempt *attempt, const char *outcome, const char *format, ...);

bool attempt_succeeded(const struct attempt *attempt);

/* Records the attempt, and tells the scheduler what follows from it. */
void attempt_conclude(struct run *run, const struct attempt *attempt);

/* Ends an assignment so that its task is queued again. It costs the task nothing: we count retries
 * ourselves, as the scheduler sees none of the attempts in a bundle. */
void attempt_requeue(struct run *run, const lsched_assignment *assignment);

#endif
