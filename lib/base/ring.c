#include "base/ring.h"

#include <string.h>

bool lsched__ring_grow(struct ring *ring, const lsched_allocator *allocator, size_t wanted)
{
    size_t capacity = wanted + wanted / 4 + 8;
    /* Not zeroed: room that no record ever needs then costs no real memory. */
    char *records = lsched__alloc(allocator, capacity * ring->record_size);

    if (records == NULL)
        return false;
    for (size_t i = 0; i < ring->count; i++)
        memcpy(records + i * ring->record_size, ring_at(ring, i), ring->record_size);
    lsched__free(allocator, ring->records);
    ring->records = records;
    ring->capacity = capacity;
    ring->oldest = 0;
    return true;
}
