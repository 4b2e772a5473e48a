#include "driver/driver_flights.h"

#include "base/error.h"

#include <utlist.h>

bool lsched__flights_add(struct flights *flights, const lsched_assignment *assignment)
{
    const lsched_allocator *allocator = flights->allocator;
    struct flight *flight = lsched__calloc(allocator, 1, sizeof *flight);

    if (flight == NULL)
        return false;
    flight->assignment = *assignment;
    HASH_ADD(hh, flights->by_token, assignment.token, sizeof assignment->token, flight);
    if (HASH_ADDED(flight))
        return true;
    lsched__free(allocator, flight);
    return false;
}

struct flight *lsched__flights_find(const struct flights *flights, uint64_t token)
{
    struct flight *flight;

    HASH_FIND(hh, flights->by_token, &token, sizeof token, flight);
    return flight;
}

void lsched__flights_give_up(struct flights *flights, struct flight *flight, uint32_t outcome,
                             const char *reason)
{
    if (flight->given_up_as == LSCHED_OUTCOME_CANCELLED)
        return;
    if (flight->has_job)
        lsched_backend_cancel(flights->backend, flight->assignment.token);
    else if (flight->given_up_as == 0)
        DL_APPEND(flights->grounded, flight);
    flight->given_up_as = outcome;
    lsched__say(&flight->reason, "%s", reason != NULL ? reason : lsched_job_outcome_name(outcome));
}

struct flight *lsched__flights_take_grounded(struct flights *flights)
{
    struct flight *flight = flights->grounded;

    if (flight != NULL)
        DL_DELETE(flights->grounded, flight);
    return flight;
}

void lsched__flights_remove(struct flights *flights, struct flight *flight, bool is_unsettled)
{
    const lsched_allocator *allocator = flights->allocator;

    HASH_DEL(flights->by_token, flight);
    flights->stale_count -= flight->is_stale;
    if (is_unsettled)
        LL_PREPEND(flights->unsettled, flight);
    else
        lsched__free(allocator, flight);
}

bool lsched__attempt_is_current(lsched *s, const lsched_assignment *attempt, lsched_task_info *info)
{
    *info = (lsched_task_info){.size = sizeof *info, .state = LSCHED_TASK_CANCELLED};
    return lsched_task_get(s, attempt->task, info) == LSCHED_OK && info->token == attempt->token;
}

/* The scheduler tells nobody of the host's calls. But each call that cancels or ends an attempt
 * lowers its weight, and only an assignment adds any, so the sum shows whether to look. */
enum weight {
    WEIGHT_OVER = 0,
    WEIGHT_CANCELLING = 1,
    WEIGHT_ACTIVE = 2
};

static enum weight weight_of_state(uint32_t state)
{
    if (state == LSCHED_TASK_ASSIGNED || state == LSCHED_TASK_RUNNING)
        return WEIGHT_ACTIVE;
    return state == LSCHED_TASK_CANCELLING ? WEIGHT_CANCELLING : WEIGHT_OVER;
}

static enum weight weight_of(lsched *s, const struct flight *flight)
{
    lsched_task_info info;

    return lsched__attempt_is_current(s, &flight->assignment, &info) ? weight_of_state(info.state)
                                                                     : WEIGHT_OVER;
}

void lsched__flights_note(struct flights *flights)
{
    lsched_stats stats = {.size = sizeof stats};

    lsched_get_stats(flights->s, &stats);
    flights->weight = 0;
    for (uint32_t state = 0; state < LSCHED_STATE_SLOTS; state++)
        flights->weight += stats.tasks[state] * weight_of_state(state);
}

/* Settling is the usual cause of a loss of weight, and touches no job. Gives what it explains. */
static uint64_t drop_settled(struct flights *flights, uint64_t lost)
{
    uint64_t explained = 0;

    for (struct flight **link = &flights->unsettled; *link != NULL && explained < lost;) {
        struct flight *flight = *link;
        enum weight weight = weight_of(flights->s, flight);
        if (weight == WEIGHT_ACTIVE) {
            link = &flight->next;
            continue;
        }
        explained += WEIGHT_ACTIVE - weight;
        *link = flight->next;
        lsched__free(flights->allocator, flight);
    }
    return explained;
}

void lsched__flights_review(struct flights *flights)
{
    uint64_t before = flights->weight;

    lsched__flights_note(flights);
    uint64_t lost = before - flights->weight;
    if (drop_settled(flights, lost) == lost)
        return;
    for (struct flight *flight = flights->by_token; flight != NULL; flight = flight->hh.next) {
        enum weight weight = weight_of(flights->s, flight);
        if (weight != WEIGHT_ACTIVE)
            lsched__flights_give_up(flights, flight, LSCHED_OUTCOME_CANCELLED, NULL);
        if (weight == WEIGHT_OVER && !flight->is_stale) {
            flight->is_stale = true;
            flights->stale_count++;
        }
    }
}

void lsched__flights_free(struct flights *flights)
{
    const lsched_allocator *allocator = flights->allocator;
    struct flight *flight = flights->by_token, *next;

    HASH_CLEAR(hh, flights->by_token);
    for (; flight != NULL; flight = next) {
        next = flight->hh.next;
        lsched__free(allocator, flight);
    }
    for (flight = flights->unsettled; flight != NULL; flight = next) {
        next = flight->next;
        lsched__free(allocator, flight);
    }
}
