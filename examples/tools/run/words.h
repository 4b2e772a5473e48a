/* Tasks, and what they wait for, in the user's words. The library's sentences speak of workers and
 * ids, which the user has never heard of. */
#ifndef RUN_WORDS_H
#define RUN_WORDS_H

#include "run.h"

struct phrase {
    char text[LSCHED_MESSAGE_SIZE];
};

/* Such as: line 7 (align); line 9, index 3 (./fit --seed $SLURM_ARRAY_TASK_ID). */
struct phrase title_of(struct run *run, const struct task *task);

/* Such as: every "align" to succeed. */
struct phrase describe_dependency(const struct run *run, const struct dependency *dependency);

/* What completes "it waits for", for an open task that does not run. It is the same for all tasks
 * that wait for the same thing. */
struct phrase describe_wait(struct run *run, const struct task *task);

/* In whole seconds, as a clock shows it: 0:07, 12:30, 1:02:03. */
struct phrase describe_age(int64_t ns);

#endif
