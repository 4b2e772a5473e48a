/* Searches of the index, which has caught up with the books. Each walks down from the roots, best
 * rank first, and enters only nodes whose frontier promises a result. */
#ifndef LSCHED_INDEX_SEARCH_H
#define LSCHED_INDEX_SEARCH_H

#include "index/queue.h"

/* The first task that can start, or NULL. */
struct task *lsched__search_startable(struct queue *queue);

/* The next two look for a task that ranks before `found`, and give `found` if there is none. They
 * look only in QOSes whose priority is above that of the holder of the hold concerned. */

/* The first task that waits only for capacity. `found` may be NULL. */
struct task *lsched__search_head(struct queue *queue, struct task *found);

/* The first task under the quota that lacks its room, and could run some day. */
struct task *lsched__search_overtaken(struct queue *queue, const struct quota *quota,
                                      struct task *found);

#endif
