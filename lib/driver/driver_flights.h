/* A driver's attempts in flight, kept in step with what the host does to their tasks. */
#ifndef LSCHED_DRIVER_FLIGHTS_H
#define LSCHED_DRIVER_FLIGHTS_H

#include "base/hash.h"

#include <libsched/backend.h>
#include <libsched/task.h>

/* An attempt, from its assignment until the host is told of its end. */
struct flight {
    lsched_assignment assignment;
    bool has_job;
    bool has_run;
    bool is_stale; /* The scheduler has taken back its grant. */
    /* LSCHED_OUTCOME_CANCELLED or LSCHED_OUTCOME_NOT_STARTED once we have given it up; else 0. */
    uint32_t given_up_as;
    lsched_error reason;
    struct flight *prev, *next; /* In `grounded` or `unsettled`. */
    UT_hash_handle hh;
};

struct flights {
    lsched *s;
    lsched_backend *backend;
    const lsched_allocator *allocator;
    struct flight *by_token;
    struct flight *grounded;  /* Given up before they had a job, so no backend will end them. */
    struct flight *unsettled; /* Ended, but left ASSIGNED or RUNNING for the host. */
    size_t stale_count;
    uint64_t weight; /* Of all tasks, when we last looked. */
};

/* False if memory ran out. */
bool lsched__flights_add(struct flights *flights, const lsched_assignment *assignment);

struct flight *lsched__flights_find(const struct flights *flights, uint64_t token);

/* Has its job stopped. The reason may be NULL. */
void lsched__flights_give_up(struct flights *flights, struct flight *flight, uint32_t outcome,
                             const char *reason);

/* Takes the oldest of `grounded`, if there is one. */
struct flight *lsched__flights_take_grounded(struct flights *flights);

/* For a flight whose job has ended. */
void lsched__flights_remove(struct flights *flights, struct flight *flight, bool is_unsettled);

/* Gives up each flight that the host has cancelled or ended since lsched__flights_note(). */
void lsched__flights_review(struct flights *flights);

/* Call after the driver itself has changed tasks' states. */
void lsched__flights_note(struct flights *flights);

void lsched__flights_free(struct flights *flights);

/* Reads the task, and says whether this is still its attempt. A forgotten one reads CANCELLED. */
bool lsched__attempt_is_current(lsched *s, const lsched_assignment *attempt,
                                lsched_task_info *info);

#endif
