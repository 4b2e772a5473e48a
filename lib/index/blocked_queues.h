/* The blocked queues.
 *
 * A task that a limit blocks is not moved anywhere. Each account passes upward only the frontier
 * points that fit its remaining room, and whatever that filter hides is the limit's blocked queue.
 * So blocking or unblocking a whole backlog reads no task, no wake-up can be lost, and room that
 * is not enough, or that comes free in another resource, wakes nothing.
 *
 * Tasks that wait for capacity are blocked the same way at the top, where no worker's offer fits
 * them. Held, timed and dependent tasks wait outside the index. why.h says which is which. */
#ifndef LSCHED_INDEX_BLOCKED_QUEUES_H
#define LSCHED_INDEX_BLOCKED_QUEUES_H

#include "index/lanes.h"

/* Sets `offers` to what a quota lets through of one QOS's tasks: nothing if it has no slot, else
 * its room; with a reservation, that for older holders and what is left of it for the rest. */
void lsched__quota_offers(struct queue *queue, const struct quota *quota, const struct qos *qos,
                          struct points *offers);

/* The offers of the limits above a subqueue's root, or NULL if there are no such limits. */
const struct points *lsched__subqueue_offers(struct queue *queue, const struct subqueue *subqueue);

/* Gives a member the filter that its quota calls for, and hides or shows points to match. */
void lsched__blocked_queue_refilter(struct queue *queue, struct account_node *member);

/* The same for all members of a quota whose room has changed. */
void lsched__blocked_queues_update(struct queue *queue, const struct quota *quota);

/* The room that a task sees in a resource that the quota limits. */
static inline int64_t quota_room_seen(const struct queue *queue, const struct quota *quota,
                                      const struct task *task, uint32_t resource)
{
    int64_t kept =
        hold_binds(queue, &quota->hold, task) ? task_amount(quota->hold.task, resource) : 0;

    return max64(0, quota_room(quota, resource) - kept);
}

#endif
