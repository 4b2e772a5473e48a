#include "model/slots.h"

#include <string.h>

struct pool *lsched__pool_find(const struct books *books, const char *name)
{
    struct pool *pool;

    HASH_FIND_STR(books->pools, name, pool);
    return pool;
}

struct pool *lsched__pool_use(struct books *books, const char *name)
{
    const lsched_allocator *allocator = &books->allocator;
    struct pool *pool = lsched__pool_find(books, name);

    if (pool == NULL) {
        pool = lsched__calloc(allocator, 1, sizeof *pool);
        if (pool == NULL)
            return NULL;
        memcpy(pool->name, name, strlen(name) + 1);
        HASH_ADD_STR(books->pools, name, pool);
        if (!HASH_ADDED(pool)) {
            lsched__free(allocator, pool);
            return NULL;
        }
    }
    pool->users++;
    return pool;
}

void lsched__pool_unuse(struct books *books, struct pool *pool)
{
    const lsched_allocator *allocator = &books->allocator;

    if (pool == NULL || --pool->users > 0)
        return;
    HASH_DEL(books->pools, pool);
    lsched__free(allocator, pool);
}

struct slots *lsched__slots_find(const struct books *books, const struct pool *pool,
                                 const struct worker *worker)
{
    FOR_EACH_WITH_ID (struct slots, known, &books->slots, pair_id(pool, worker)) {
        if (known->pool == pool && known->worker == worker)
            return known;
    }
    return NULL;
}

struct slots *lsched__slots_get(struct books *books, struct pool *pool, struct worker *worker)
{
    struct slots *slots = lsched__slots_find(books, pool, worker);

    if (slots != NULL || (slots = lsched__alloc(&books->allocator, sizeof *slots)) == NULL)
        return slots;
    *slots = (struct slots){.link.id = pair_id(pool, worker), .pool = pool, .worker = worker};
    lsched__ids_add(&books->slots, &books->allocator, &slots->link);
    list_append(&worker->slots, &slots->of_worker);
    pool->users++;
    return slots;
}

void lsched__slots_tidy(struct books *books, struct slots *slots)
{
    if (slots->total != 0 || slots->used != 0 || slots->promised != 0)
        return;
    lsched__ids_remove(&books->slots, &slots->link);
    list_remove(&slots->of_worker);
    lsched__pool_unuse(books, slots->pool);
    lsched__free(&books->allocator, slots);
}
