/* What the log says of the tasks in the file. */
#ifndef RUN_HISTORY_H
#define RUN_HISTORY_H

#include "formats/log_format.h"
#include "run.h"

/* Notes each task's attempts and, for --resume, its success. Unless `last` is NULL, it is in step
 * with the tasks, and receives the record that counts for each. */
bool history_read(struct run *run, const char *bytes, size_t length, struct log_entry *last,
                  struct log_shape *shape, struct problem *problem);

#endif
