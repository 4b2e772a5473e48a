/* Keeps each node above the lanes pointing to its best-ranked member, which bounds the rank of
 * anything that a search could find there. */
#ifndef LSCHED_INDEX_BEST_H
#define LSCHED_INDEX_BEST_H

#include "index/lanes.h"

/* What the node's pointers should be, given its children's. */
void lsched__best_of(const struct queue *queue, const struct node *node,
                     const struct account_node *best[AMONG_COUNT]);

/* The best-ranked of a subqueue's lanes that pass their limits, or NULL. */
const struct account_node *lsched__best_lane(struct queue *queue, const struct subqueue *subqueue);

/* After the member's frontier may have changed, and it gained `tasks` tasks: 1, 0 or -1. */
void lsched__best_update(struct queue *queue, struct account_node *member, int tasks);

void lsched__best_rerank(struct queue *queue, struct account_node *member);

/* Call it before reading the pointers of a member's forks. A change in usage is taken in only
 * then, because an account may have a member in each of a thousand subqueues that nobody searches.
 */
static inline void best_catch_up(struct queue *queue, struct account_node *member)
{
    if (member->has_forks && member->ranked_at != member->share->child_changes)
        lsched__best_rerank(queue, member);
}

#endif
