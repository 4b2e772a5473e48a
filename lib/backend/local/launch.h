/* From a job's spec to a process. */
#ifndef LSCHED_BACKEND_LOCAL_LAUNCH_H
#define LSCHED_BACKEND_LOCAL_LAUNCH_H

#include "backend/backend.h"
#include "os/child.h"

/* Gives 0, or an errno and its story in `why`. */
int lsched__launch(lsched_backend *backend, const lsched_job_spec *spec, struct child *child,
                   lsched_error *why);

#endif
