/* Ending the jobs that an earlier host left behind. */
#ifndef LSCHED_BACKEND_LOCAL_ORPHANS_H
#define LSCHED_BACKEND_LOCAL_ORPHANS_H

#include "backend/backend.h"

lsched_status lsched__end_orphans(lsched_backend *backend, const char *const *names, size_t count,
                                  int64_t grace_ns, size_t *ended);

#endif
