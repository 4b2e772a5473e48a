/* Checks the index against the books. */
#ifndef LSCHED_INDEX_AUDIT_H
#define LSCHED_INDEX_AUDIT_H

#include "index/queue.h"

/* Needs no memory and changes nothing, so it cannot mend what it is there to find. Parts that are
 * listed as changed are checked only for agreeing with themselves. */
lsched_status lsched__index_audit(struct queue *queue, lsched_error *error);

#endif
