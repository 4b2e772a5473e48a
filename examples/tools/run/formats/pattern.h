/* sbatch's patterns for the names of files, such as "logs/%x-%A_%3a.out". */
#ifndef RUN_FORMATS_PATTERN_H
#define RUN_FORMATS_PATTERN_H

#include "formats/task.h"

#include <stdio.h>

struct pattern_values {
    const struct task *task;
    uint64_t job;       /* 0 for the id of the Slurm job that it will run in. */
    uint64_t array_job; /* For a task with an index. */
    const char *node;   /* NULL for the node that Slurm will run it on. */
    const char *user;
};

/* Prints a word for a POSIX shell that stands for `text`. */
void print_quoted(FILE *out, const char *text);

/* Likewise for the path. It is left to a shell, as the job id and the node are known only there. */
void pattern_print(FILE *out, const char *pattern, const struct pattern_values *values);

#endif
