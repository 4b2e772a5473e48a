/* Works out afresh every field that state.h marks "counted". */
#include "model/reference/reference.h"

#include <string.h>

static void add_if(bool condition, struct tasks *tasks, struct task *task)
{
    if (condition)
        tasks->list[tasks->count++] = task;
}

static void link_to(struct task **first, struct task *task)
{
    task->next_on_worker = *first;
    *first = task;
}

static void count_task(struct reference *ref, struct task *task)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    for (size_t i = 0; i < count; i++) {
        limits[i]->queued += task->state == LSCHED_TASK_QUEUED;
        for (int r = 0; r <= SLOTS && task->worker != NULL; r++)
            limits[i]->held[r] += task->attempt.held[r];
    }
    if (task->worker != NULL) {
        link_to(&task->worker->tasks, task);
        task->worker->unretrieved += !is_active(task);
    }
    if (task->promise != NULL)
        link_to(&task->promise->promised, task);
    add_if(task->promise != NULL, &ref->promised, task);
    add_if(task->worker != NULL, &ref->under_way, task);
    add_if(task->attempt.is_victim || is_preemptible(ref, task), &ref->yielding, task);
}

static void count_reservations(struct reference *ref)
{
    EACH_WORKER (ref, worker) {
        if (worker->reservation.owner != NULL)
            worker->reservation.owner->reserved = worker;
        add_if(worker->reservation.binds, &ref->owners, worker->reservation.owner);
    }
    EACH_LIMIT(ref, limit)
    {
        struct reservation *reservation = &limit->reservation;

        if (reservation->owner != NULL && reservation->birth < reservation->owner->seniority)
            reservation->owner->seniority = reservation->birth;
        if (reservation->binds)
            reservation->shadow = shadow_in_limit(ref, limit);
    }
}

void recount(struct reference *ref)
{
    ref->owners.count = ref->promised.count = ref->under_way.count = ref->yielding.count = 0;
    EACH_LIMIT(ref, limit)
    {
        memset(limit->held, 0, sizeof limit->held);
        limit->queued = 0;
    }
    EACH_WORKER (ref, worker) {
        worker->tasks = worker->promised = NULL;
        worker->unretrieved = 0;
    }
    EACH_TASK (ref, task) {
        task->reserved = NULL;
        task->seniority = UINT64_MAX;
        if (!has_ended(task))
            count_task(ref, task);
    }
    EACH_WORKER (ref, worker)
        recount_rooms(ref, worker);
    count_reservations(ref);
    recount_replicas(ref);
    recount_rates(ref);
}
