/* The file's tasks in the scheduler. Each is there from the start, so that it keeps its place in
 * the file's order, and is held whenever it may not start. */
#ifndef RUN_QUEUE_H
#define RUN_QUEUE_H

#include "run.h"

bool queue_submit(struct run *run, const struct task *task, struct problem *problem);

/* Holds, releases or drops a queued task, as its state now calls for. */
void queue_review(struct run *run, const struct task *task);

/* Ends run->is_holding. */
void queue_release_all(struct run *run);

/* The most tasks of its array that may run at once, or 0. */
uint32_t array_limit(struct run *run, const struct task *task);

#endif
