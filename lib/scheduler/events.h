/* Events that wait to be taken.
 *
 * They are raised by calls that may not fail, so room is kept for all that could still come: two
 * for each attempt (its time limit and its end), one for each task that waits for another, and one
 * for each draining worker. */
#ifndef LSCHED_SCHEDULER_EVENTS_H
#define LSCHED_SCHEDULER_EVENTS_H

#include "scheduler/handle.h"

enum {
    EVENTS_PER_ATTEMPT = 2
};

/* Call it before adding to those who may raise events. False if memory ran out. */
static inline bool events_reserve(lsched *s, size_t more)
{
    const struct books *books = &s->books;

    return ring_reserve(&s->events, &books->allocator,
                        EVENTS_PER_ATTEMPT * books->attempts + books->dependent_tasks +
                            books->draining_workers + more);
}

void lsched__event_raise(lsched *s, lsched_event event);

#endif
