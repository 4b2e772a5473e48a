/* Pools of slots. A pool is only a name, which lives while a worker or a selector uses it. */
#ifndef LSCHED_MODEL_SLOTS_H
#define LSCHED_MODEL_SLOTS_H

#include "base/hash.h"
#include "model/worker.h"

struct pool {
    size_t users;
    UT_hash_handle hh;
    char name[LSCHED_NAME_SIZE];
};

/* One pool on one worker. */
struct slots {
    struct id_link link;
    struct pool *pool;
    struct worker *worker;
    int64_t total, used;
    int64_t promised; /* To tasks that wait for their victims. */
    bool until_retrieved;
    struct list of_worker;
};

struct pool *lsched__pool_find(const struct books *books, const char *name);

/* Finds or makes one, and counts a user; NULL if memory ran out. */
struct pool *lsched__pool_use(struct books *books, const char *name);

/* Accepts NULL. */
void lsched__pool_unuse(struct books *books, struct pool *pool);

struct slots *lsched__slots_find(const struct books *books, const struct pool *pool,
                                 const struct worker *worker);

/* Finds them, or makes none of them; NULL if memory ran out. */
struct slots *lsched__slots_get(struct books *books, struct pool *pool, struct worker *worker);

/* Frees the record if it counts nothing. */
void lsched__slots_tidy(struct books *books, struct slots *slots);

static inline int64_t free_slots(const struct books *books, const struct pool *pool,
                                 const struct worker *worker)
{
    const struct slots *slots = lsched__slots_find(books, pool, worker);

    return slots != NULL ? slots->total - slots->used - slots->promised : 0;
}

#endif
