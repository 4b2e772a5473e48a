/* Searches of the index, which has caught up with the books. Each leaves in `best` the first task
 * in rank order that it finds, if that is before the one already there. */
#ifndef LSCHED_INDEX_SEARCH_H
#define LSCHED_INDEX_SEARCH_H

#include "index/account_node.h"

struct search {
    struct index *index;
    struct task *best;      /* May start as NULL. */
    int64_t above_priority; /* Only QOS priorities above this count. */
    /* May be NULL. A task that it turns down hides nothing, but has been read. */
    bool (*accepts)(void *context, struct task *task);
    void *context;
};

#define ANY_PRIORITY INT64_MIN

/* A task that passes its limits and fits some worker, in the index's `start_views`. What it turns
 * down is not looked at again until something changes, so it has no `accepts`. */
void lsched__search_startable(struct search *search);

/* The rest leave out tasks that have reserved a worker or wait for victims. */

/* A task of `within` or below that has room in its limits as they are, and that one worker admits
 * and would fit with this room. Of a parked task that is for `accepts` to tell. */
void lsched__search_worker(struct search *search, struct worker *worker, const struct room *room,
                           const struct account *within);

/* A task that has room in its limits as they are and fits some worker's total; or a parked one. */
void lsched__search_head(struct search *search);

struct taker {
    const struct task *task;
    bool of_last_slot;
};

/* A task under the quota that passes the limits inside it, fits some worker's potential and lacks
 * this one's room in a resource; or a parked one that lacks it. With `taker`, the room is what that
 * task would leave, and a slot counts too. `best` is under the quota too. */
void lsched__search_lacking(struct search *search, const struct quota *quota,
                            const struct taker *taker);

/* These two look in one place, and let no limit hide anything. */

/* A parked task that fits this room, with or without a reservation. */
void lsched__search_parked(struct search *search, const struct room *room);

/* A task of the lane with a priority above `priority` that fits one of the offers. */
void lsched__search_lane(struct search *search, const struct lane *lane, int64_t priority,
                         const struct points *offers);

/* Adds what workers offer a lane's tasks to `offers`. */
void lsched__offers_to_lane(struct index *index, const struct lane *lane, struct points *offers);

#endif
