/* Events that wait to be taken. Each is a few words in a ring: a header, its time, and those of its
 * fields that are not 0.
 *
 * They are raised by calls that may not fail, so room is kept for all that could still come. */
#ifndef LSCHED_SCHEDULER_EVENTS_H
#define LSCHED_SCHEDULER_EVENTS_H

#include "scheduler/handle.h"

enum event_words {
    WORDS_PER_ATTEMPT = 10, /* Its time limit, and its end. */
    WORDS_PER_DEPENDENT = 4,
    WORDS_PER_DRAIN = 3,
    WORDS_PER_EXPIRY = 3,
    WORDS_PER_WANT = 4, /* One for all data, and one more for each replica that may yet arrive. */
    WORDS_PER_VICTIM = 6
};

/* Call it before adding to those who may raise events. False if memory ran out. */
static inline bool events_reserve(lsched *s, size_t more_words)
{
    const struct books *books = &s->books;

    return ring_reserve(
        &s->events, &books->allocator,
        WORDS_PER_ATTEMPT * books->attempts + WORDS_PER_DEPENDENT * books->dependent_tasks +
            WORDS_PER_DRAIN * books->draining_workers + WORDS_PER_EXPIRY * books->expiring_tasks +
            WORDS_PER_WANT * (books->data.count + books->arriving_replicas) + more_words);
}

/* Stamps it with the time. */
void lsched__event_raise(lsched *s, lsched_event event);
/* Keeps the time that it has. */
void lsched__event_store(lsched *s, const lsched_event *event);
/* Reads the event that starts at a position in the ring, and gives the position after it. */
size_t lsched__event_read(const lsched *s, size_t position, lsched_event *event);

static inline lsched_event attempt_event(const struct attempt *attempt, enum lsched_event_kind kind)
{
    return (lsched_event){.kind = kind,
                          .task = attempt->task->link.id,
                          .worker = attempt->worker->link.id,
                          .token = attempt->token};
}

#endif
