/* What waits for a time. Every task has a slot for one timer: its not-before time, or its attempt's
 * deadline. All rarer waits are alarms, which say what kind of record they are part of.
 *
 * Both are set by calls that may not fail, so each heap keeps room for one more an attempt. */
#ifndef LSCHED_MODEL_TIMERS_H
#define LSCHED_MODEL_TIMERS_H

#include "model/books.h"

enum alarm_kind {
    ALARM_NOT_AFTER,
    ALARM_PAUSE,
    ALARM_DECLINE,
    ALARM_MIN_RUN_TIME
};

struct alarm {
    uint32_t slot;
    enum alarm_kind kind;
};

/* Makes room for one more timer or attempt. */
static inline bool timers_reserve(struct books *books)
{
    return heap_reserve(&books->timers, &books->allocator,
                        books->timers.count + books->attempts + 1);
}

static inline bool alarms_reserve(struct books *books)
{
    return heap_reserve(&books->alarms, &books->allocator,
                        books->alarms.count + books->attempts + 1);
}

/* 0 if it is not set. */
static inline int64_t time_in(const struct heap *heap, uint32_t slot)
{
    return slot != 0 ? heap->entries[slot - 1].key : 0;
}

/* A time that is not in the future clears it. */
static inline void set_time_in(const struct books *books, struct heap *heap, uint32_t *slot,
                               int64_t time)
{
    if (*slot != 0)
        lsched__heap_remove(heap, slot);
    if (time > books->now)
        lsched__heap_push(heap, time, slot);
}

static inline int64_t alarm_time(const struct books *books, const struct alarm *alarm)
{
    return time_in(&books->alarms, alarm->slot);
}

static inline void alarm_set(struct books *books, struct alarm *alarm, int64_t time)
{
    set_time_in(books, &books->alarms, &alarm->slot, time);
}

#endif
