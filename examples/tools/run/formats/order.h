/* The graph of tasks and groups, and an order in which it can run. */
#ifndef RUN_FORMATS_ORDER_H
#define RUN_FORMATS_ORDER_H

#include "formats/task.h"

/* What a node waits for: a task its dependencies, and a group the end of each of its members. */
size_t count_awaited(const struct task_file *file, size_t node);
struct dependency get_awaited(const struct task_file *file, size_t node, size_t i);

/* Fills in `order`, or names a cycle. */
bool put_in_order(struct task_file *file, struct problem *problem);

#endif
