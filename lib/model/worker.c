#include "model/worker.h"

#include <string.h>

struct worker *lsched__worker_create(struct books *books, uint64_t id)
{
    struct worker *worker = lsched__calloc(&books->allocator, 1, sizeof *worker);

    if (worker == NULL)
        return NULL;

    struct list *const lists[] = {&worker->promises,      &worker->changed, &worker->attempts,
                                  &worker->pauses,        &worker->slots,   &worker->replicas,
                                  &worker->declines,      &worker->entries, &worker->watched,
                                  &worker->timed_declines};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        list_init(lists[i]);
    worker->link.id = id;
    worker->age = ++books->serial;
    worker->end_ns = LSCHED_NEVER;
    worker->max_unretrieved = UINT64_MAX;
    list_append(&books->workers_by_age, &worker->by_age);
    lsched__ids_add(&books->workers, &books->allocator, &worker->link);
    return worker;
}

void lsched__worker_free(struct books *books, struct worker *worker)
{
    LIST_FOR_EACH (struct pause, pause, &worker->pauses, link)
        lsched__free(&books->allocator, pause);
    lsched__free(&books->allocator, worker->labels.text);
    lsched__free(&books->allocator, worker);
}

void lsched__worker_destroy(struct books *books, struct worker *worker)
{
    ASSERT(list_is_empty(&worker->attempts) && list_is_empty(&worker->replicas) &&
           list_is_empty(&worker->slots) && worker->forecast == NULL);
    LIST_FOR_EACH (struct pause, pause, &worker->pauses, link)
        lsched__pause_destroy(books, pause);
    lsched__worker_set_total(books, worker, &(struct amounts){0});
    lsched__ids_remove(&books->workers, &worker->link);
    list_remove(&worker->by_age);
    list_remove(&worker->changed);
    list_remove(&worker->watched);
    lsched__worker_free(books, worker);
}

void lsched__worker_set_total(struct books *books, struct worker *worker,
                              const struct amounts *total)
{
    for (uint32_t r = 0; r < books->catalog.count; r++)
        books->worker_total[r] += widen(total->of[r] - worker->total.of[r]);
    worker->total = *total;
}

struct pause *lsched__pause_find(const struct worker *worker, const char *reason)
{
    LIST_FOR_EACH (struct pause, pause, &worker->pauses, link) {
        if (strcmp(pause->reason, reason) == 0)
            return pause;
    }
    return NULL;
}

struct pause *lsched__pause_create(struct books *books, struct worker *worker, const char *reason)
{
    struct pause *pause = lsched__alloc(&books->allocator, sizeof *pause);

    if (pause == NULL)
        return NULL;
    *pause = (struct pause){.end.kind = ALARM_PAUSE, .worker = worker};
    memcpy(pause->reason, reason, strlen(reason) + 1);
    list_append(&worker->pauses, &pause->link);
    worker_reshape(books, worker);
    return pause;
}

void lsched__pause_destroy(struct books *books, struct pause *pause)
{
    alarm_set(books, &pause->end, 0);
    list_remove(&pause->link);
    worker_reshape(books, pause->worker);
    lsched__free(&books->allocator, pause);
}
