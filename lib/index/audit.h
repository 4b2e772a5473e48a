/* Checks the index against the books. */
#ifndef LSCHED_INDEX_AUDIT_H
#define LSCHED_INDEX_AUDIT_H

#include "base/error.h"
#include "index/index.h"

/* Needs no memory and changes nothing, so it cannot mend what it is there to find. It should hold
 * `task_count` tasks. Offers are compared only if the policy `is_fresh`. */
lsched_status lsched__index_audit(const struct index *index, size_t task_count, bool is_fresh,
                                  lsched_error *error);

#endif
