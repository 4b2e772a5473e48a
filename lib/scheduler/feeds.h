/* The feeds of changes of state. Like events, changes are recorded by calls that may not fail, so
 * each feed keeps room for all that could come before the next call that may. */
#ifndef LSCHED_SCHEDULER_FEEDS_H
#define LSCHED_SCHEDULER_FEEDS_H

#include "model/task.h"
#include "scheduler/handle.h"

enum {
    CHANGES_PER_TASK = 1,   /* Its end. */
    CHANGES_PER_ATTEMPT = 3 /* It starts, finishes or is being cancelled, and is requeued. */
};

bool lsched__feeds_grow(lsched *s, size_t more);

/* Call it before adding a task or an attempt. False if memory ran out. */
static inline bool feeds_reserve(lsched *s, size_t more)
{
    return list_is_empty(&s->feeds) || lsched__feeds_grow(s, more);
}

/* Call it while the task still has its old state and its attempt. */
void lsched__feeds_record(lsched *s, const struct task *task, enum lsched_state to);

/* Leaves the feeds to their owners, with what they hold. */
void lsched__feeds_detach(lsched *s);

#endif
