/* The life of one attempt: handed to the backend, ended, and concluded. */
#ifndef RUN_ATTEMPT_H
#define RUN_ATTEMPT_H

#include "updates.h"

void attempt_start(struct run *run, const struct task *task, const lsched_assignment *assignment);

/* Shows the job's output, and says what became of it. */
struct attempt attempt_end(struct run *run, const struct update *update);

/* Something after the job went wrong, so that the attempt is no success. */
PRINTF_LIKE(3)
void attempt_spoil(struct attempt *attempt, const char *outcome, const char *format, ...);

bool attempt_succeeded(const struct attempt *attempt);

/* Records the attempt, and tells the scheduler what follows from it. */
void attempt_conclude(struct run *run, const struct attempt *attempt);

#endif
