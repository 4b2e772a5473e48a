/* Calls on a worker's slots. */
#include "model/decline.h"
#include "policy/changes.h"
#include "scheduler/handle.h"

static struct slots *get_slots(struct books *books, const char *name, struct worker *worker)
{
    struct pool *pool = lsched__pool_use(books, name);
    struct slots *slots = pool != NULL ? lsched__slots_get(books, pool, worker) : NULL;

    lsched__pool_unuse(books, pool);
    return slots;
}

lsched_status lsched_worker_set_slots(lsched *s, uint64_t id, const char *pool, uint32_t count,
                                      uint32_t flags)
{
    struct worker *worker;

    LSCHED_TRY(need_worker(s, id, &worker));
    LSCHED_TRY(lsched__check_name(pool, "name of the pool", &s->error));
    LSCHED_TRY(lsched__check_flags(flags, LSCHED_SLOTS_UNTIL_RETRIEVED, "flags", &s->error));

    struct slots *slots = lsched__slots_find(&s->books, lsched__pool_find(&s->books, pool), worker);
    if (count == 0 && (slots == NULL || slots->total == 0))
        return LSCHED_OK;
    if (slots == NULL && (slots = get_slots(&s->books, pool, worker)) == NULL)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for slots on worker %" PRIu64, id);

    slots->total = count;
    slots->until_retrieved = flags != 0 && count != 0;
    declines_end_on_change(&s->books, worker);
    lsched__worker_readmit(&s->policy, worker, ANCHOR_POOL, (uintptr_t)slots->pool);
    lsched__slots_tidy(&s->books, slots);
    return LSCHED_OK;
}

lsched_status lsched_worker_list_slots(lsched *s, uint64_t id, lsched_slots_info *infos,
                                       size_t element_size, size_t capacity, size_t *count)
{
    struct worker *worker;

    LSCHED_TRY(need_list(s, infos, element_size, capacity, count, "lsched_slots_info"));
    LSCHED_TRY(need_worker(s, id, &worker));

    *count = 0;
    LIST_FOR_EACH (struct slots, slots, &worker->slots, of_worker) {
        lsched_slots_info ours = {.flags =
                                      slots->until_retrieved ? LSCHED_SLOTS_UNTIL_RETRIEVED : 0,
                                  .total = (uint32_t)slots->total,
                                  .used = (uint32_t)slots->used};

        copy_name(ours.pool, slots->pool->name);
        if ((slots->total != 0 || slots->used != 0) && (*count)++ < capacity)
            lsched__write_element(infos, element_size, *count - 1, &ours, sizeof ours);
    }
    return LSCHED_OK;
}
