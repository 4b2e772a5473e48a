/* What a run that was killed, or lost its terminal, left in the workspace. */
#ifndef RUN_RESUME_H
#define RUN_RESUME_H

#include "run.h"

/* Ends its local processes, and notes its Slurm jobs for adoption. */
bool resume_take_over(struct run *run);

/* Cancels its Slurm jobs for lines that are gone or changed, which would else run beside their
 * replacements. Call before the driver's first event. */
bool resume_cancel_unwanted(struct run *run);

/* How many attempts that are not in the log may be on Slurm. */
size_t resume_count_slurm_jobs(struct run *run);

#endif
