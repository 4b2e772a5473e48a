/* The blocked queues.
 *
 * A task that a limit blocks is not moved anywhere. Each account passes upward only the frontier
 * points that fit its remaining room, and whatever that filter hides is the limit's blocked queue.
 * So blocking or unblocking a whole backlog reads no task, no wake-up can be lost, and room that
 * is not enough, or that comes free in another resource, wakes nothing.
 *
 * Tasks that wait for capacity are blocked the same way at the top, where no worker's offer fits
 * them. Held, timed and dependent tasks wait outside the index. */
#ifndef LSCHED_INDEX_BLOCKED_QUEUES_H
#define LSCHED_INDEX_BLOCKED_QUEUES_H

#include "index/account_node.h"

/* Sets `offers` to what the limits above a subqueue's root let through, or gives false if there are
 * none. It uses the last two of the index's scratch. */
bool lsched__subqueue_offers(struct index *index, const struct subqueue *subqueue,
                             enum reading reading, struct points *offers);

/* Gives an account or a lane the filter that its quota calls for, and hides or shows points to
 * match. For a root, those that pass anew become fresh. */
void lsched__blocked_queue_refilter(struct index *index, struct account_node *account);

/* The same wherever a quota applies whose room has changed. */
void lsched__blocked_queues_update(struct index *index, const struct quota *quota);

#endif
