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

/* The first task on that line or after it, or else the end of `tasks`. */
const struct task *first_from_line(const struct task_file *file, uint64_t line);

/* A task's id in the scheduler is its line, so that the library's messages make sense. The later
 * tasks of an array have their place in it as the upper half. */
uint64_t id_of_task(const struct task_file *file, const struct task *task);
const struct task *task_with_id(const struct task_file *file, uint64_t id);

#endif
