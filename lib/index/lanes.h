/* Makes lanes, and hangs them under their accounts and subqueues, which come and go with them. */
#ifndef LSCHED_INDEX_LANES_H
#define LSCHED_INDEX_LANES_H

#include "index/account_node.h"

/* Finds or makes one; NULL, with the effort failed, if memory ran out. */
struct lane *lsched__lane_get(struct index *index, struct shard *shard,
                              struct association *association);

/* It has no tasks, and no class remembers it. */
void lsched__lane_free(struct index *index, struct lane *lane);

/* Around a change to where an association belongs: its account's parents, its QOS's priority,
 * whether that is set apart, or which of its limits restrict. They read no task. */
void lsched__lanes_take_down(struct index *index, const struct association *association);
void lsched__lanes_hang_up(struct index *index, const struct association *association);

/* Frees every lane, account node and subqueue. */
void lsched__lanes_free_all(struct index *index);

#endif
