/* Whether a job can ever run on a cluster, and in which partition. */
#ifndef LSCHED_BACKEND_SLURM_PLACEMENT_H
#define LSCHED_BACKEND_SLURM_PLACEMENT_H

#include "backend/sbatch/options.h"
#include "backend/slurm/cluster.h"

/* Refuses only what the cluster's reports rule out; whatever they leave open is left to Slurm.
 * `chosen` is empty if the options name a partition, or if none are known. */
lsched_status lsched__place(const struct cluster *cluster, const struct sbatch_options *options,
                            struct span *chosen, lsched_error *error);

#endif
