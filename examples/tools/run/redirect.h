/* A line's own --input, --output and --error, and without Slurm the settings in its --export. */
#ifndef RUN_REDIRECT_H
#define RUN_REDIRECT_H

#include "run.h"

/* A shell script that opens those files where the task runs, and then becomes its arguments. NULL
 * if the line has none of them; else free it. */
char *redirect_script(struct run *run, const struct task *task, bool is_bundled);

/* What stands for a job's id in the names of an array's files. It stays from run to run. */
uint64_t array_job_number(struct run *run, const struct task *task);

#endif
