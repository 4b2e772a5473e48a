/* A driver's attempts, kept in step with what the host does to their tasks. */
#ifndef LSCHED_DRIVER_ATTEMPTS_H
#define LSCHED_DRIVER_ATTEMPTS_H

#include "backend/queueing.h"
#include "base/hash.h"

#include <libsched/backend.h>
#include <libsched/feed.h>

#define GAVE_WAY "it gave way to a task of a higher QOS"

/* An attempt, from its assignment until the host is told that its job has ended. */
struct driver_attempt {
    /* Once it has a job, with the grant that the job was started with. A later one does not reach
     * the job, which keeps its devices, its threads and its allocation. */
    lsched_assignment assignment;
    uint32_t state; /* Of its task, as far as this attempt took it. */

    /* Where it was charged, which the scheduler forgets once it takes the grant back. */
    char qos[LSCHED_NAME_SIZE];
    char account[LSCHED_NAME_SIZE];
    char slot[LSCHED_NAME_SIZE]; /* Empty for none. */
    bool is_exclusive;

    struct job_hints hints;
    bool has_job;
    bool has_run;
    bool is_stale;   /* The scheduler has taken its grant back. */
    bool is_resumed; /* An earlier driver may have made its job. */
    bool is_unannounced;
    bool needs_answer; /* Even to stop that job, the host has to say what it is. */
    /* Its time limit passed before its job was known to run still; else the kind is 0. */
    lsched_event withheld;
    /* The outcome CANCELLED, NOT_STARTED or PREEMPTED once we have given it up; else 0. */
    uint32_t given_up_as;
    lsched_error reason;
    /* In at most one of the lists below, or in one of the caller's before that. */
    struct driver_attempt *prev, *next;
    UT_hash_handle hh;
};

struct driver_attempts {
    lsched *s;
    lsched_backend *backend;
    const lsched_allocator *allocator;
    lsched_feed *feed;
    struct driver_attempt *by_token;
    struct driver_attempt *jobless; /* Given up before they had a job: no backend will end them. */
    struct driver_attempt *unannounced; /* Resumed, and the host has yet to hear of them. */
    struct driver_attempt *overdue;     /* They do run still, and have a `withheld` event. */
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

/* The host may have changed its grant, of which no feed tells. */
void lsched__driver_attempt_read_grant(const struct driver_attempts *attempts,
                                       struct driver_attempt *attempt);

/* Has its job stopped. The reason may be NULL. */
void lsched__driver_attempt_give_up(struct driver_attempts *attempts,
                                    struct driver_attempt *attempt, uint32_t outcome,
                                    const char *reason);

/* After the host has started or abandoned it. One that was given up meanwhile ends now. */
void lsched__driver_attempt_answered(struct driver_attempts *attempts,
                                     struct driver_attempt *attempt);

/* Takes the oldest of one of the lists, if there is one. */
struct driver_attempt *lsched__driver_attempt_take(struct driver_attempt **list);

void lsched__driver_attempt_remove(struct driver_attempts *attempts,
                                   struct driver_attempt *attempt);

#endif
