/* What tasks' peaks of memory teach: more for a retry, and advice at the end. */
#ifndef RUN_MEMORY_H
#define RUN_MEMORY_H

#include "formats/log_format.h"
#include "run.h"

struct memory *memory_create(void);
void memory_destroy(struct memory *memory);

/* Takes in a record of the log. */
void memory_recall(struct run *run, const struct log_entry *entry);

/* With --learn-memory, puts a task that is to be submitted in the category of its name. */
lsched_status memory_categorize(struct run *run, const struct task *task, lsched_task_spec *spec);

/* Takes in an attempt that has ended. */
void memory_note(struct run *run, const struct attempt *attempt);

/* Whether it ran out with less than its line asks for, which is not its fault. */
bool memory_was_our_guess(struct run *run, const struct attempt *attempt);

/* If it ran out, its task, which is queued again, gets twice as much. */
void memory_raise_if_short(struct run *run, const struct attempt *attempt);

/* Gives a queued task twice what it had, or as much as could ever run. */
void memory_raise(struct run *run, const struct task *task, int64_t had);

/* Says which tasks took far more or far less than they asked for. */
void memory_report(struct run *run);

#endif
