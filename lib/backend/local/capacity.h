/* How much of this machine the process may use. */
#ifndef LSCHED_BACKEND_LOCAL_CAPACITY_H
#define LSCHED_BACKEND_LOCAL_CAPACITY_H

#include <libsched/resources.h>

/* Lowers cores and memory to the limits of the control groups in the file `membership`, and of the
 * groups above them, in the hierarchies (of version 1 or 2) at `mount`. */
void lsched__apply_cgroups(const char *membership, const char *mount, lsched_resources *capacity);

#endif
