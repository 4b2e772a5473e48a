/* The blocked queues.
 *
 * A task that a limit blocks is not moved anywhere. Each account passes upward only the frontier
 * points that fit its remaining room, and whatever that filter hides is the limit's blocked queue.
 * So blocking or unblocking a whole backlog reads no task, no wake-up can be lost, and room that
 * is not enough, or that comes free in another resource, wakes nothing.
 *
 * Tasks that wait for capacity are blocked the same way at the top, where no worker's offer fits
 * them. Held, timed and dependent tasks wait outside the index. why.h says which is which. */
#ifndef LSCHED_QUEUE_BLOCKED_QUEUES_H
#define LSCHED_QUEUE_BLOCKED_QUEUES_H

#include "queue/lanes.h"

/* Sets `offers` to what a gate lets through of one QOS's tasks: nothing if it has no slot, else its
 * room; with a reservation, that for older holders and what is left of it for the rest. */
void lsched__gate_offers(struct queue *queue, const struct gate *gate, const struct qos *qos,
                         struct points *offers);

/* The offers of the limits above a cohort's root, or NULL if there are no such limits. */
const struct points *lsched__cohort_offers(struct queue *queue, const struct cohort *cohort);

/* Gives a member the filter that its gate calls for, and hides or shows points to match. */
void lsched__blocked_queue_refilter(struct queue *queue, struct member *member);

/* The same for all members of a gate whose room has changed. */
void lsched__blocked_queues_update(struct queue *queue, const struct gate *gate);

/* The room that a task sees in a resource that the gate limits. */
static inline int64_t gate_room_seen(const struct queue *queue, const struct gate *gate,
                                     const struct task *task, uint32_t resource)
{
    int64_t kept =
        hold_binds(queue, &gate->hold, task) ? task_amount(gate->hold.task, resource) : 0;

    return max64(0, gate_room(gate, resource) - kept);
}

#endif
