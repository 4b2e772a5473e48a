/* The reserved worker: which one the holder gets, and what that leaves to others (EASY backfill).
 */
#ifndef LSCHED_POLICY_RESERVATION_H
#define LSCHED_POLICY_RESERVATION_H

#include "index/queue.h"

/* Reserves a worker for the holder, which is in the index. False if there is none that it fits. */
bool lsched__reservation_make(struct queue *queue);

/* Ends the reservation, if there is one. */
void lsched__reservation_end(struct queue *queue);

/* The last moment at which the holder could still start on the reserved worker; -1 for none. */
int64_t lsched__reservation_last_start(const struct queue *queue);

/* Works out the view from the books as they are. */
void lsched__reservation_view(const struct queue *queue, struct reserved_view *view);

/* The room that a task sees on the reserved worker. */
const struct room *lsched__reservation_room_seen(const struct queue *queue,
                                                 const struct reserved_view *view,
                                                 const struct task *task);

/* Appends the same as offers to one QOS's tasks, leaving out those that fit none of `useful_to`. */
void lsched__reservation_offers(struct queue *queue, const struct qos *qos,
                                const struct points *useful_to, struct points *offers);

#endif
