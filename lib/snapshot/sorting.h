/* Puts records in an order that does not depend on a hash table, in linear time. */
#ifndef LSCHED_SNAPSHOT_SORTING_H
#define LSCHED_SNAPSHOT_SORTING_H

#include "base/memory.h"

struct keyed {
    uint64_t key;
    void *item;
};

/* Room for `count` records and for sorting them; NULL if memory ran out. */
static inline struct keyed *keyed_alloc(const lsched_allocator *allocator, size_t count)
{
    return lsched__alloc(allocator, 2 * count * sizeof(struct keyed));
}

/* Gives them with the lowest key first, somewhere in that room. Equal keys keep their order. */
const struct keyed *lsched__sort_by_key(struct keyed *records, size_t count);

#endif
