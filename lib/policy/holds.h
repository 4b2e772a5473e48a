/* Holds: how a task that is overtaken comes to reserve room, on the workers or under a limit, and
 * how it loses that again. A hold does not lapse with rank, or fair share would starve its holder.
 */
#ifndef LSCHED_POLICY_HOLDS_H
#define LSCHED_POLICY_HOLDS_H

#include "index/queue.h"

/* Gives the hold to an indexed task, taking it from any holder that it has. */
void lsched__hold_grant(struct queue *queue, struct hold *hold, struct task *task);

void lsched__hold_end(struct queue *queue, struct hold *hold);

/* Ends all holds of one task. */
void lsched__holds_end_for_task(struct queue *queue, struct task *task);

/* Ends the holds of all tasks in an account or below it. */
void lsched__holds_end_for_account(struct queue *queue, const struct account *account);

/* Ends the holds of tasks that could not run any more. The index has caught up. */
void lsched__holds_review(struct queue *queue);

static inline struct hold *first_pending_hold(const struct queue *queue)
{
    return CONTAINER_OF(queue->pending_holds.next, struct hold, link);
}

static inline bool holds_are_due(const struct queue *queue)
{
    return !list_is_empty(&queue->pending_holds) &&
           first_pending_hold(queue)->due_ns <= queue->books->now;
}

/* Turns the holds that are due into reservations. */
void lsched__holds_reserve(struct queue *queue);

/* Has every reservation worked out again: after a QOS's priority changed, and with it whom each
 * binds, or after a resource was defined. */
void lsched__holds_rebind(struct queue *queue);

/* Asks for a review once time has passed `last_start`. */
static inline void holds_review_after(struct queue *queue, int64_t last_start)
{
    queue->review_at = min64(queue->review_at, time_after(last_start, 1));
}

#endif
