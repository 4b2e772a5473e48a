/* How much of this machine the process may use. */
#ifndef LSCHED_BACKEND_LOCAL_CAPACITY_H
#define LSCHED_BACKEND_LOCAL_CAPACITY_H

#include <libsched/resources.h>

/* Lowers cores and memory to the limits of the control groups in the file `membership`, and of the
 * groups above them, in the hierarchies (of version 1 or 2) at `mount`. */
void lsched__apply_cgroups(const char *membership, const char *mount, lsched_resources *capacity);

/* The NVIDIA GPUs in a folder like /dev, or if there are none, the AMD GPUs that may be used. */
int lsched__count_gpu_devices(const char *devices, const char *amd_nodes);

#endif
