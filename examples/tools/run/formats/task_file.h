/* A file of tasks, one a line. */
#ifndef RUN_FORMATS_TASK_FILE_H
#define RUN_FORMATS_TASK_FILE_H

#include "formats/task.h"

/* Checks all of a file. `bytes` needs room for one more, is changed, and must outlive `file`.
 * Whatever the result, call task_file_free(). */
bool task_file_parse(struct task_file *file, char *bytes, size_t length, struct problem *problem);
void task_file_free(struct task_file *file);

/* NULL if there is no such task. */
const struct task *task_with_key(const struct task_file *file, struct task_key key);
const struct task *task_on_line(const struct task_file *file, uint64_t line);

#endif
