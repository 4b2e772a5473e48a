/* A binary min-heap whose items know their place, so that any of them can be removed. Room is
 * reserved ahead, which lets callers push where they may not fail. */
#ifndef LSCHED_BASE_HEAP_H
#define LSCHED_BASE_HEAP_H

#include "base/memory.h"

struct heap_entry {
    int64_t key;
    uint32_t *slot; /* Inside the item: 1 + its index here, or 0 when it is in no heap. */
};

struct heap {
    struct heap_entry *entries; /* The least is first. */
    size_t count, capacity;
};

bool lsched__heap_grow(struct heap *heap, const lsched_allocator *allocator, size_t wanted);

/* False if memory ran out. */
static inline bool heap_reserve(struct heap *heap, const lsched_allocator *allocator, size_t wanted)
{
    return wanted <= heap->capacity || lsched__heap_grow(heap, allocator, wanted);
}

/* The least key, or INT64_MAX if there is none. */
static inline int64_t heap_least(const struct heap *heap)
{
    return heap->count > 0 ? heap->entries[0].key : INT64_MAX;
}

void lsched__heap_push(struct heap *heap, int64_t key, uint32_t *slot);
void lsched__heap_remove(struct heap *heap, uint32_t *slot);

#endif
