/* A driver's attempts, kept in step with what the host does to their tasks. */
#ifndef LSCHED_DRIVER_ATTEMPTS_H
#define LSCHED_DRIVER_ATTEMPTS_H

#include "backend/queueing.h"
#include "base/hash.h"

#include <libsched/backend.h>
#include <libsched/feed.h>

/* An attempt, from its assignment until the host is told that its job has ended. */
struct driver_attempt {
    lsched_assignment assignment;
    uint32_t state; /* Of its task, as far as this attempt took it. */

    /* Where it was charged, which the scheduler forgets once it takes the grant back. */
    char qos[LSCHED_NAME_SIZE];
    char account[LSCHED_NAME_SIZE];
    bool is_exclusive;

    struct job_hints hints;
    bool has_job;
    bool has_run;
    bool is_stale; /* The scheduler has taken its grant back. */
    /* The outcome CANCELLED, NOT_STARTED or PREEMPTED once we have given it up; else 0. */
    uint32_t given_up_as;
    lsched_error reason;
    struct driver_attempt *prev,
        *next; /* In `jobless`, or in a list of the caller's before that. */
    UT_hash_handle hh;
};

struct driver_attempts {
    lsched *s;
    lsched_backend *backend;
    const lsched_allocator *allocator;
    lsched_feed *feed;
    struct driver_attempt *by_token;
    struct driver_attempt *jobless; /* Given up before they had a job: no backend will end them. */
    size_t stale_count;
};

/* A failure leaves its message with the scheduler. */
lsched_status lsched__driver_attempts_open(struct driver_attempts *attempts, lsched *s,
                                           lsched_backend *backend,
                                           const lsched_allocator *allocator);

void lsched__driver_attempts_close(struct driver_attempts *attempts);

/* Gives up each attempt that the host has cancelled or ended since the last call. */
void lsched__driver_attempts_catch_up(struct driver_attempts *attempts);

/* NULL if memory ran out. */
struct driver_attempt *lsched__driver_attempt_add(struct driver_attempts *attempts,
                                                  const lsched_assignment *assignment);

struct driver_attempt *lsched__driver_attempt_find(const struct driver_attempts *attempts,
                                                   uint64_t token);

/* Has its job stopped. The reason may be NULL. */
void lsched__driver_attempt_give_up(struct driver_attempts *attempts,
                                    struct driver_attempt *attempt, uint32_t outcome,
                                    const char *reason);

/* Takes the oldest of `jobless`, if there is one. */
struct driver_attempt *lsched__driver_attempt_take_jobless(struct driver_attempts *attempts);

void lsched__driver_attempt_remove(struct driver_attempts *attempts,
                                   struct driver_attempt *attempt);

#endif
