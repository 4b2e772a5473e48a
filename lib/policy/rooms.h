/* The room that a task sees on a worker and in a limit: "Room" and "What a reservation does" in
 * docs/rules.md. These answers are exact, and the index's offers are checked against them. They
 * read the forecasts and the views of reservations, which must be fresh. */
#ifndef LSCHED_POLICY_ROOMS_H
#define LSCHED_POLICY_ROOMS_H

#include "model/decline.h"
#include "policy/forecast.h"

void lsched__room_with_promises(const struct policy *policy, const struct worker *worker,
                                struct room *room);

/* What no task holds or has been promised. */
static inline void plain_room(const struct policy *policy, const struct worker *worker,
                              struct room *room)
{
    lsched__room_beside(policy->books, worker, &worker->used, room);
    if (!list_is_empty(&worker->promises))
        lsched__room_with_promises(policy, worker, room);
}

/* Its room if every task left but those that are expected to stay. */
static inline void potential_room(const struct policy *policy, const struct worker *worker,
                                  struct room *room)
{
    lsched__room_beside(policy->books, worker,
                        worker->forecast != NULL ? &worker->forecast->staying : NULL, room);
}

/* The shadow time of a claim on a worker; with `then`, also its room at that time, if there is one.
 */
int64_t lsched__shadow_time(const struct policy *policy, const struct worker *worker,
                            const struct claim *claim, struct room *then);

static inline bool ends_by(const struct books *books, const struct task *task, int64_t time)
{
    int64_t time_limit = task_time_limit(task);

    return time_limit != 0 && time != LSCHED_NEVER && time_limit <= time - books->now;
}

/* Whether the worker has this many slots of the task's pool to spare, if it names one. */
static inline bool has_slots_for(const struct books *books, const struct task *task,
                                 const struct worker *worker, int64_t count)
{
    const struct pool *pool = task->class->selector->pool;

    return pool == NULL || free_slots(books, pool, worker) >= count;
}

/* Whether nothing but room keeps the task from the worker. */
static inline bool is_welcome(const struct books *books, const struct task *task,
                              const struct worker *worker)
{
    return lsched__task_matches(books, task, worker) && !is_declined(books, task, worker) &&
           has_slots_for(books, task, worker, 1);
}

enum fit {
    FITS_NOT,
    FITS_BY_INTRUDING, /* In reserved room, because it outranks the owner. */
    FITS
};

/* Whether a claim of the task's fits the room that it sees, which goes into `room`. That the worker
 * matches, and that the host has no veto, is for the caller to check. */
enum fit lsched__fit_on(const struct policy *policy, const struct task *task,
                        const struct worker *worker, const struct claim *claim, struct room *room);

/* What is held on a worker once all that a QOS priority may preempt has gone; false if nothing. */
bool lsched__held_after_preempting(const struct policy *policy, const struct worker *worker,
                                   int64_t priority, struct holdings *held);

/* These two leave limits aside. */
bool lsched__can_start_on(const struct policy *policy, const struct task *task,
                          const struct worker *worker);
bool lsched__can_preempt_on(const struct policy *policy, const struct task *task,
                            const struct worker *worker);

/* A limit, to the tasks of one QOS priority. Amounts are set for the bits of `limited`. */
struct limit_room {
    uint32_t limited;
    int64_t plain[SLOTS + 1];   /* Negative if more is used or promised than it allows. */
    int64_t claimed[SLOTS + 1]; /* By the reservations of workers that bind such tasks. */
    int64_t yielded[SLOTS + 1]; /* What preempting all that they may would add. */
    const struct reservation *reservation; /* On the limit itself, if it binds such tasks. */
    int64_t needed_at; /* When the first of those needs its room; negative if that is unknown. */
    bool is_kept;      /* There is any such reservation. */
};

void lsched__limit_room(const struct quota *quota, int32_t priority, struct limit_room *room);

static inline uint32_t limited_by(const struct limit *limit)
{
    return limit->most.stated | (limit->max_running != UNLIMITED ? BIT(SLOTS) : 0);
}

static inline int64_t limit_total(const struct limit *limit, uint32_t resource)
{
    return resource == SLOTS ? limit->max_running : limit->most.of[resource];
}

/* What is not in use; negative in a deficit. */
static inline int64_t limit_left(const struct quota *quota, uint32_t resource)
{
    return resource == SLOTS ? quota->limit->max_running - quota->running
                             : quota_left(quota, resource);
}

/* All of a limit but what is expected to stay. */
static inline int64_t limit_attainable(const struct quota *quota, uint32_t resource)
{
    return max64(0,
                 limit_total(quota->limit, resource) -
                     (quota->forecast != NULL ? holding(&quota->forecast->staying, resource) : 0));
}

static inline int64_t task_need(const struct task *task, uint32_t resource)
{
    return resource == SLOTS ? 1 : task_amount(task, resource);
}

static inline bool fits_what_is_left(const struct task *task, const struct quota *quota)
{
    FOR_EACH_BIT (r, limited_by(quota->limit) & (task->nonzero | BIT(SLOTS))) {
        if (task_need(task, r) > limit_left(quota, r))
            return false;
    }
    return true;
}

/* Lower is older. Only a reservation on a limit with a lower serial binds it. */
int64_t lsched__task_seniority(const struct task *task);

/* Takes from `claimed` the claims of the task's peers that it outranks. */
void lsched__limit_room_unbind(const struct policy *policy, const struct quota *quota,
                               const struct task *task, struct limit_room *room);

/* A limit to one task. */
struct limit_sight {
    struct limit_room room;
    int64_t kept[SLOTS + 1]; /* What of the plain room is kept from it. */
    bool in_time;            /* It may borrow that, since it ends before it is needed. */
};

void lsched__limit_sight(const struct policy *policy, const struct quota *quota,
                         const struct task *task, struct limit_sight *sight);

/* What the task may take now; negative in a deficit. */
static inline int64_t room_seen(const struct limit_sight *sight, uint32_t resource)
{
    return sight->room.plain[resource] - (sight->in_time ? 0 : sight->kept[resource]);
}

/* What it takes for a task to have room in its limits. Later ones take less. */
enum limit_fit {
    LIMITS_BLOCK,
    LIMITS_IF_PREEMPTING,
    LIMITS_IF_BORROWING,
    LIMITS_FIT
};

/* For its request, or for `grant` unless that is NULL. */
enum limit_fit lsched__fit_in_limits(const struct policy *policy, const struct task *task,
                                     const struct amounts *grant);

static inline enum limit_fit fit_in_limits(const struct policy *policy, const struct task *task)
{
    return lsched__fit_in_limits(policy, task, NULL);
}

/* What is kept in a limit from a task that does not borrow and outranks no peer. */
static inline int64_t kept_in(const struct limit_room *room, int64_t seniority, uint32_t resource)
{
    const struct reservation *reservation = room->reservation;
    bool binds = reservation != NULL && seniority > (int64_t)reservation->serial;

    return room->claimed[resource] + (binds ? task_need(reservation->owner, resource) : 0);
}

/* Whether it has room beside all that, in the limits inside `outer`, or with NULL in all. */
bool lsched__has_room_as_is(const struct task *task, const struct quota *outer);

#endif
