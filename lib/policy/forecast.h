/* What the policy adds up over the tasks on one worker, or under one limit: when they will end,
 * which are expected to stay or could be preempted, and what waiting tasks have been promised.
 *
 * An attempt or a reservation has a *stake* in each forecast that counts it. It is withdrawn from
 * them before it changes, which needs no memory, and counted anew before the next search. One that
 * has no time limit and is not preemptible has no stake, and a forecast is made by its first. */
#ifndef LSCHED_POLICY_FORECAST_H
#define LSCHED_POLICY_FORECAST_H

#include "policy/policy.h"
#include "policy/release_profile.h"

/* The tasks of one QOS priority. */
struct tier {
    struct list link;
    int32_t priority;
    size_t stakes;
    struct holdings yielding; /* Attempts that could be preempted, or are being. */
    struct list attempts;
    struct holdings
        claimed; /* In a limit: the requests of the tasks that have reserved a worker. */
    struct list claims;
    struct heap needed; /* Their shadow times; -1 for one that has none. */
};

struct forecast {
    struct quota *quota; /* NULL if it is a worker's. */
    struct list tiers;   /* Lowest priority first. */
    struct list to_check;
    struct holdings staying, borrowed;
    struct holdings leaving, promised; /* Victims, and the tasks that they make room for. */
    struct release_profile profile;
};

struct stake {
    struct forecast *forecast;
    struct tier *tier; /* NULL if it needs none. */
    struct list of_tier;
    union {
        struct attempt *attempt;
        struct reservation *reservation;
    } of;
    struct release release; /* Of a claim, the slot is that in `needed`. */
};

enum counted_as {
    COUNTED_DATED = 1,
    COUNTED_STAYING = 2,
    COUNTED_BORROWING = 4,
    COUNTED_YIELDING = 8,
    COUNTED_LEAVING = 16
};

struct stakes {
    uint32_t counted_as, count;
    struct stake of[];
};

/* Slots count as one more resource of a limit. */
enum {
    SLOTS = LSCHED_MAX_RESOURCES
};

static inline int64_t holding(const struct holdings *holdings, uint32_t resource)
{
    return resource == SLOTS ? holdings->active : holdings->of[resource];
}

static inline uint32_t attempt_counts_as(const struct policy *policy, const struct attempt *attempt)
{
    return (policy->reserves && attempt->deadline != LSCHED_NEVER ? COUNTED_DATED : 0) |
           (attempt->stays ? COUNTED_STAYING : 0) | (attempt->borrows ? COUNTED_BORROWING : 0) |
           (attempt->is_victim ? COUNTED_YIELDING | COUNTED_LEAVING : 0) |
           (attempt_is_preemptible(attempt) ? COUNTED_YIELDING : 0);
}

void lsched__attempt_withdraw(struct policy *policy, struct attempt *attempt);

/* Call it before any change to an attempt, and one of the next two after. */
static inline void attempt_changing(struct policy *policy, struct attempt *attempt)
{
    if (attempt->stakes != NULL)
        lsched__attempt_withdraw(policy, attempt);
}

void lsched__attempt_changed(struct policy *policy, struct attempt *attempt);

/* Makes it a victim: its room counts as being given up. */
void lsched__attempt_give_way(struct policy *policy, struct attempt *attempt);
/* For one that is about to end, or to finish if `has_finished`. */
void lsched__attempt_leaving(struct policy *policy, struct attempt *attempt, bool has_finished);

/* When the oldest attempt with no deadline comes to be expected to stay; or LSCHED_NEVER. */
int64_t lsched__next_staying(const struct policy *policy);

/* No attempt is taken to stay before it has run this long. */
#define LEAST_STAY LSCHED_HOUR

/* A quick test that there is nothing for the next to do. */
static inline bool attempts_are_counted(const struct policy *policy)
{
    return list_is_empty(&policy->uncounted) && list_is_empty(&policy->staying) &&
           (list_is_empty(&policy->undated) ||
            policy->books->now -
                    CONTAINER_OF(policy->undated.next, struct attempt, undated)->undated_since <
                LEAST_STAY);
}

/* Takes in the attempts that have changed, or have come to stay. False if memory ran out. */
bool lsched__attempts_count(struct policy *policy);

/* Counts the view's claim, as a promise or in the owner's limits. False if memory ran out. */
bool lsched__reservation_count(struct policy *policy, struct reservation_view *view);
void lsched__reservation_withdraw(struct policy *policy, struct reservation_view *view);

/* After the shadow time of a reservation that is counted has moved. */
void lsched__reservation_reschedule(struct policy *policy, const struct reservation_view *view);

/* Frees the forecast, if there is one, of a worker or a quota in which nothing has a stake. */
void lsched__forecast_free(struct policy *policy, struct forecast **forecast);

#endif
