/* What starts next. docs/rules.md is the specification; this is the state that the parts share.
 *
 *   choose.h        one turn of `next`
 *   refresh.h       works out again what the books' changes have made stale, and decides nothing
 *   forecast.h      sums over a worker's or a limit's tasks: when they end, which are preemptible
 *   rooms.h         the room that one task sees on a worker and in a limit
 *   offers.h        the same for all tasks at once, as the index asks for it
 *   filing.h        how each task is put in the index;  watch.h: those that offers do not describe
 *   placement.h     a task's worker;  grant.h: what it is charged there
 *   reservations.h  making, binding and ending them;  review.h: which have to end
 *   overtaking.h    who gets one;  line.h: who is overtaken;  sites.h: which worker is reserved
 *   preemption.h    victims
 *   changes.h       what to call when settings change
 *   why.h, demand.h questions */
#ifndef LSCHED_POLICY_POLICY_H
#define LSCHED_POLICY_POLICY_H

#include "index/index.h"
#include "model/attempt.h"
#include "model/rank.h"
#include "model/reservation.h"

#include <libsched/scheduler.h>

struct policy {
    struct books *books;
    enum lsched_order order;
    enum lsched_placement placement;
    bool fill_in, short_first;
    bool disk_is_capped; /* Some worker has had a `max_request` of disk. */
    bool reserves;       /* The order is backfill, and reservations bind some day. */
    int64_t reserve_after;

    /* What it has learned. All that follows these four can be worked out again. */
    i128 debt;    /* Of cores that stood idle for reservations, in millicores x ns. */
    int64_t idle; /* Those millicores, as the last turn left them. */
    int64_t longest_run, longest_run_until;

    uint64_t evaluations;
    int32_t lowest_qos_priority, highest_qos_priority;
    uint64_t visit; /* Marks the workers that one placement has seen. */

    struct task *newcomer; /* See filing.h; or NULL. */
    bool newcomer_was_tried;

    struct list undated, staying; /* Attempts with no deadline, oldest first. */
    size_t dated;                 /* The others, once they are counted. */
    struct list uncounted;        /* Attempts that the forecasts have yet to take in. */

    size_t reservations;        /* Of every kind. */
    size_t on_workers, binding; /* Those of workers, and how many of them bind. */
    i128 idle_now;
    struct heap timers; /* When each comes due, or its worker's end is too near. */
    struct list pending, on_limits, promises; /* Of `struct reservation_view`, by `of_kind`. */
    struct list stale_views, to_review, ready;
    struct list to_check; /* Forecasts of limits that may be overcommitted. */
    bool stalled; /* Under `strict`: the last turn found a task, but the head stood before it. */
    bool review_limits; /* A reservation on a limit may have become useless. */
    int64_t review_at;  /* When a worker's end does that, or frees a stalled queue. */

    struct list watched, contested; /* Workers and accounts; see watch.h. */
    struct index index;
};

/* A reservation, with what follows from it as the books are. */
struct reservation_view {
    struct reservation reservation;
    /* When the owner would fit if tasks ran to their limits: 0 for now, LSCHED_NEVER if unknown. */
    int64_t shadow;
    struct room spare; /* What a task that outlasts the shadow time may have of the worker. */
    int64_t idle;      /* Its part of policy.idle_now. */
    struct claim claim;
    struct stakes *stakes;
    struct slots *slots; /* Of a promise: the pool of which it has one; or NULL. */
    uint32_t timer;
    struct list of_kind, stale, to_review, ready;
};

static inline struct reservation_view *view_of(const struct reservation *reservation)
{
    return (struct reservation_view *)reservation;
}

/* The worker's reservation, if that binds and is not the task's own. `task` may be NULL. */
static inline const struct reservation *reserved_against(const struct worker *worker,
                                                         const struct task *task)
{
    const struct reservation *reservation = worker->reservation;

    return reservation != NULL && reservation->binds && reservation->owner != task ? reservation
                                                                                   : NULL;
}

/* Lets tasks find room in one more view. */
static inline void start_view(struct policy *policy, enum view view)
{
    if ((policy->index.start_views & BIT(view)) != 0)
        return;
    policy->index.start_views |= BIT(view);
    LIST_FOR_EACH (struct shard, shard, &policy->index.with_open, with_open)
        shard_wake(&policy->index, shard);
}

#endif
