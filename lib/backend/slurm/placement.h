/* Whether a job can ever run on a cluster, and in which partition.
 *
 * Slurm accepts a job that is too long for its partition, too large for its QOS or in a partition
 * that does not allow that QOS, and leaves it pending for ever; --test-only passes it too. Nor does
 * its reason always tell: QOSGrpCpuLimit is shown both for 16 cores under a limit of 8 and for 4
 * cores that must wait. So the request is compared with the cluster's reports beforehand. */
#ifndef LSCHED_BACKEND_SLURM_PLACEMENT_H
#define LSCHED_BACKEND_SLURM_PLACEMENT_H

#include "backend/sbatch/options.h"
#include "backend/slurm/cluster.h"
#include "backend/slurm/output.h"

/* Refuses only what the cluster's reports rule out; whatever they leave open is left to Slurm.
 * `chosen` is empty if the options name a partition, or if none are known. */
lsched_status lsched__place(const struct cluster *cluster, const struct sbatch_options *options,
                            struct span *chosen, lsched_error *error);

/* Empty unless the default partition cannot take the job as it stands, and another can. */
struct span lsched__unfit_default(const struct cluster *cluster,
                                  const struct sbatch_options *options);

/* For a job that names no partition, and that sbatch has refused in `tried`, which is empty if the
 * choice was the site's. False if there is nowhere else. */
bool lsched__place_elsewhere(const struct cluster *cluster, const struct sbatch_options *options,
                             struct span tried, struct span *chosen);

/* Whether a pending job alone is over a limit of the kind that it waits for. Its row shows it as
 * the site's plugins have left it, so this can be told where nothing could be beforehand. */
bool lsched__is_alone_over_limit(const struct cluster *cluster, const struct job_row *row);

#endif
