#include "base/id_table.h"

static bool add_segment(struct id_table *table, const lsched_allocator *allocator)
{
    size_t index = table->buckets / ID_SEGMENT;

    if (!lsched__grow(allocator, &table->segments, &table->segment_capacity, index + 1,
                      sizeof *table->segments))
        return false;
    table->segments[index] = lsched__calloc(allocator, ID_SEGMENT, sizeof **table->segments);
    return table->segments[index] != NULL;
}

bool lsched__ids_init(struct id_table *table, const lsched_allocator *allocator)
{
    *table = (struct id_table){.mask = 2 * ID_SEGMENT - 1};
    if (!add_segment(table, allocator))
        return false;
    table->buckets = ID_SEGMENT;
    return true;
}

void lsched__ids_free(struct id_table *table, const lsched_allocator *allocator)
{
    for (size_t i = 0; i * ID_SEGMENT < table->buckets; i++)
        lsched__free(allocator, table->segments[i]);
    lsched__free(allocator, table->segments);
    *table = (struct id_table){0};
}

static void link_in(struct id_table *table, struct id_link *link)
{
    struct id_link **bucket = ids_bucket(table, ids_index(table, link->id));

    link->next = *bucket;
    *bucket = link;
}

static void split_bucket(struct id_table *table)
{
    struct id_link **bucket = ids_bucket(table, table->buckets & table->mask >> 1);
    struct id_link *link = *bucket;

    *bucket = NULL;
    if (++table->buckets > table->mask)
        table->mask = 2 * table->mask + 1;
    for (struct id_link *next; link != NULL; link = next) {
        next = link->next;
        link_in(table, link);
    }
}

void lsched__ids_add(struct id_table *table, const lsched_allocator *allocator,
                     struct id_link *link)
{
    link_in(table, link);
    if (++table->count > table->buckets &&
        (table->buckets % ID_SEGMENT != 0 || add_segment(table, allocator)))
        split_bucket(table);
}

void lsched__ids_remove(struct id_table *table, struct id_link *link)
{
    struct id_link **at = ids_bucket(table, ids_index(table, link->id));

    while (*at != link)
        at = &(*at)->next;
    *at = link->next;
    table->count--;
}

struct id_link *lsched__ids_next(const struct id_table *table, const struct id_link *link)
{
    if (link != NULL && link->next != NULL)
        return link->next;
    for (size_t i = link == NULL ? 0 : ids_index(table, link->id) + 1; i < table->buckets; i++) {
        if (*ids_bucket(table, i) != NULL)
            return *ids_bucket(table, i);
    }
    return NULL;
}
