/* A first-in, first-out queue of records of one size. Room is reserved ahead, which lets callers
 * add records where they may not fail. */
#ifndef LSCHED_BASE_RING_H
#define LSCHED_BASE_RING_H

#include "base/invariant.h"
#include "base/memory.h"

struct ring {
    char *records;
    size_t record_size;
    size_t capacity, oldest, count;
};

bool lsched__ring_grow(struct ring *ring, const lsched_allocator *allocator, size_t wanted);

/* Makes room for `more` records beside those that are there. False if memory ran out. */
static inline bool ring_reserve(struct ring *ring, const lsched_allocator *allocator, size_t more)
{
    return ring->count + more <= ring->capacity ||
           lsched__ring_grow(ring, allocator, ring->count + more);
}

/* Position 0 is the oldest. */
static inline void *ring_at(const struct ring *ring, size_t position)
{
    return ring->records + (ring->oldest + position) % ring->capacity * ring->record_size;
}

/* The place for a new record. */
static inline void *ring_push(struct ring *ring)
{
    ASSERT(ring->count < ring->capacity);
    return ring_at(ring, ring->count++);
}

/* A ring that empties starts again at the front, so one that is read often touches little. */
static inline void ring_pop(struct ring *ring)
{
    ring->count--;
    ring->oldest = ring->count > 0 ? (ring->oldest + 1) % ring->capacity : 0;
}

#endif
