/* From the names in `--dependency` to tasks. */
#ifndef RUN_FORMATS_DEPENDENCIES_H
#define RUN_FORMATS_DEPENDENCIES_H

#include "formats/task.h"

/* Fills in `by_name`, `groups`, `dependencies` and `order`. On entry a task's `dependency_count` is
 * 0 unless it has the option. */
bool resolve_dependencies(struct task_file *file, struct request *request, struct problem *problem);

#endif
