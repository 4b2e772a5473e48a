/* How much memory a task gets when that is not what its line says: what those of its name have
 * needed, or more after it has run out. */
#ifndef RUN_MEMORY_H
#define RUN_MEMORY_H

#include "formats/log_format.h"
#include "run.h"

/* The attempt's peak, or failing that an amount that it is known not to have passed, or 0. */
int64_t peak_or_bound(const struct run *run, const struct attempt *attempt);

/* These do nothing without --learn-memory. They take in a record of the log, put a task that is to
 * be submitted in the category of its name, and take in an attempt that has succeeded. */
void memory_recall(struct run *run, const struct log_entry *entry);
lsched_status memory_categorize(struct run *run, const struct task *task, lsched_task_spec *spec);
void memory_learn(struct run *run, const struct attempt *attempt);

void memory_forget_log(struct run *run);

/* Whether it ran out of an amount that we chose, and its line did not. */
bool memory_was_our_guess(struct run *run, const struct attempt *attempt);

/* If it ran out, its task, which is to run again, gets more. */
void memory_raise_if_short(struct run *run, const struct attempt *attempt);

/* Tells the scheduler of that, for a task that was not queued then as it led a bundle. */
void memory_apply(struct run *run, const struct task *task);

#endif
