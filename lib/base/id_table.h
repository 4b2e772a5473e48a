/* An intrusive hash table of 64-bit ids, for tasks, workers and the index.
 *
 * uthash would add about 70 bytes to each task and stop for a tenth of a second to rehash a
 * million. This adds 16, and grows by splitting one bucket at a time (linear hashing). */
#ifndef LSCHED_BASE_ID_TABLE_H
#define LSCHED_BASE_ID_TABLE_H

#include "base/memory.h"

struct id_link {
    uint64_t id;
    struct id_link *next;
};

enum {
    ID_SEGMENT = 512
};

struct id_table {
    struct id_link ***segments; /* Each holds ID_SEGMENT buckets. */
    size_t segment_capacity;
    size_t buckets;
    size_t mask; /* One less than the power of two above `buckets`. */
    size_t count;
};

bool lsched__ids_init(struct id_table *table, const lsched_allocator *allocator);

/* Frees the table, not its items. */
void lsched__ids_free(struct id_table *table, const lsched_allocator *allocator);

/* Cannot fail: without memory the table just does not grow. */
void lsched__ids_add(struct id_table *table, const lsched_allocator *allocator,
                     struct id_link *link);

void lsched__ids_remove(struct id_table *table, struct id_link *link);

/* The item after `link`, in no useful order; the first if `link` is NULL. */
struct id_link *lsched__ids_next(const struct id_table *table, const struct id_link *link);

static inline size_t ids_hash(uint64_t id)
{
    id = (id ^ id >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(id ^ id >> 32);
}

static inline size_t ids_index(const struct id_table *table, uint64_t id)
{
    size_t index = ids_hash(id) & table->mask;

    return index < table->buckets ? index : index & table->mask >> 1;
}

static inline struct id_link **ids_bucket(const struct id_table *table, size_t index)
{
    return &table->segments[index / ID_SEGMENT][index % ID_SEGMENT];
}

static inline struct id_link *ids_find(const struct id_table *table, uint64_t id)
{
    struct id_link *link = *ids_bucket(table, ids_index(table, id));

    while (link != NULL && link->id != id)
        link = link->next;
    return link;
}

/* An id for a record that joins two others. Such ids need not be unique. */
static inline uint64_t pair_id(const void *a, const void *b)
{
    return ids_hash((uintptr_t)a) + (uintptr_t)b;
}

/* Visits the items that may have this id, and some that do not. Each starts with its link. */
#define FOR_EACH_WITH_ID(type, item, table, wanted)                                                \
    for (type *item = (type *)*ids_bucket(table, ids_index(table, wanted)); (item) != NULL;        \
         (item) = (type *)((const struct id_link *)(item))->next)

#endif
