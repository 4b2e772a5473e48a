/* The log as a file: one run at a time, and whole records only. */
#ifndef RUN_LOG_H
#define RUN_LOG_H

#include "run.h"

/* Locks and reads the log, if one is asked for, and notes each task's attempts and, for --resume,
 * its success. A dry run only reads. */
bool log_open(struct run *run);

/* Whether the log had nothing in it when it was opened. */
bool log_is_new(const struct run *run);

/* Gets the log ready for records. Until then it is left as it was found. */
bool log_begin(struct run *run);

bool log_append(struct run *run, const struct attempt *attempt, const char *qos);
bool log_close(struct run *run);

#endif
