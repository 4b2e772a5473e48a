/* What the host's environment would tell plain sbatch. None of it reaches our commands, where it
 * could turn a job into an array or send it to a cluster that is never polled. */
#ifndef LSCHED_BACKEND_SLURM_ENVIRONMENT_H
#define LSCHED_BACKEND_SLURM_ENVIRONMENT_H

#include "base/text.h"

/* Adds to `options` those that SBATCH_* variables stand for, and to `ignored` the names of the
 * variables that are left out: all of them unless they are `wanted`. */
lsched_status lsched__environment_defaults(bool wanted, struct text *options, struct text *ignored,
                                           lsched_error *error);

/* NAME=value of the variable that chooses a cluster; empty if there is none. */
void lsched__environment_cluster(char *setting, size_t size);

#endif
