/* Events that wait to be taken.
 *
 * They are raised by calls that may not fail, so room is kept for all that could still come: two
 * for each attempt (its time limit and its end), one for each task that waits for another, and one
 * for each draining worker. */
#ifndef LSCHED_SCHEDULER_EVENTS_H
#define LSCHED_SCHEDULER_EVENTS_H

#include "model/books.h"

struct events {
    lsched_event *ring;
    size_t capacity, oldest, count;
};

enum {
    EVENTS_PER_ATTEMPT = 2
};

bool lsched__events_grow(struct events *events, const lsched_allocator *allocator, size_t wanted);

/* Call it before adding to those who may raise events. False if memory ran out. */
static inline bool events_reserve(struct events *events, const struct books *books, size_t more)
{
    size_t wanted = events->count + EVENTS_PER_ATTEMPT * books->attempts + books->dependent_tasks +
                    books->draining_workers + more;

    return wanted <= events->capacity || lsched__events_grow(events, &books->allocator, wanted);
}

void lsched__event_raise(lsched *s, lsched_event event);

#endif
