/* Ending process groups that an earlier host left behind. */
#ifndef LSCHED_BACKEND_LOCAL_ORPHANS_H
#define LSCHED_BACKEND_LOCAL_ORPHANS_H

#include "backend/backend.h"

#include <libsched/units.h>

/* How often to look at processes that are not our children, and so give no sign when they end. */
#define GROUP_CHECK_NS (20 * LSCHED_MILLISECOND)

lsched_status lsched__end_orphans(lsched_backend *backend, const char *const *names, size_t count,
                                  int64_t grace_ns, size_t *ended);

#endif
