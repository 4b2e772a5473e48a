/* The part of the batch script that is the same for every job. script.c writes what precedes it. */
#ifndef LSCHED_BACKEND_SLURM_WRAPPER_H
#define LSCHED_BACKEND_SLURM_WRAPPER_H

#include "base/text.h"

/* How the script exits when it does not run the command. */
#define EXIT_NO_REQUEUES_LEFT 116
#define EXIT_DUPLICATE 117 /* Another job has the claim, or this one, with no requeue since. */
#define EXIT_CANNOT_CLAIM 118
#define EXIT_CANNOT_SET_UP 119 /* Its directory or an output file cannot be opened. */

void lsched__wrapper_add(struct text *script);

#endif
