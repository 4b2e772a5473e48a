/* Chooses among what exists, and by mistake what does not. */
#include "model/world.h"

/* A task in one of `states`, or in any state by mistake; NULL if there is none. */
struct task *pick_task(struct world *w, uint32_t states)
{
    struct task *candidates[MOST_TASKS];
    size_t count = 0;

    if (sometimes(w, USE_MISTAKES, 12))
        states = UINT32_MAX;
    EACH_TASK (w->ref, task) {
        if (states >> task->state & 1)
            candidates[count++] = task;
    }
    return count == 0 ? NULL : candidates[below(w, count)];
}

/* Tasks that have room kept for them are few, and what happens to them matters most. */
struct task *pick_owner(struct world *w)
{
    struct task *owners[MOST_WORKERS + MOST_LIMITS + MOST_TASKS];
    size_t count = 0;

    EACH_WORKER (w->ref, worker) {
        if (worker->reservation.owner != NULL)
            owners[count++] = worker->reservation.owner;
    }
    EACH_LIMIT(w->ref, limit)
    {
        if (limit->reservation.owner != NULL)
            owners[count++] = limit->reservation.owner;
    }
    EACH_TASK (w->ref, task) {
        if (task->promise != NULL)
            owners[count++] = task;
    }
    return count == 0 ? NULL : owners[below(w, count)];
}

/* It may have been removed, and its id may have been used again. */
uint64_t pick_worker(struct world *w)
{
    const struct reference *ref = w->ref;

    if (ref->worker_count == 0 || by_mistake(w))
        return w->last_id + 1;

    const struct worker *worker = &ref->workers[below(w, ref->worker_count)];
    for (int tries = 0; tries < 4 && worker->gone; tries++)
        worker = &ref->workers[below(w, ref->worker_count)];
    return worker->id;
}

const char *pick_qos(struct world *w)
{
    return by_mistake(w) ? "nowhere" : w->ref->qoses[below(w, w->ref->qos_count)].name;
}

const char *pick_account(struct world *w)
{
    size_t count = w->ref->account_count;

    /* A few accounts get most tasks, so that their part of the index grows deep. */
    if (count > 3 && one_in(w, 2))
        count = w->large ? 2 : 3;
    return by_mistake(w) ? "nobody" : w->ref->accounts[below(w, count)].name;
}

/* The id is 0 if no task is in those states. */
struct attempt_id pick_attempt(struct world *w, uint32_t states)
{
    const struct task *task = (states & IN(QUEUED)) && one_in(w, 8) ? pick_owner(w) : NULL;

    task = task != NULL ? task : pick_task(w, states);
    if (task == NULL)
        return (struct attempt_id){0};

    struct attempt_id attempt = {task->id, task->attempt.token};
    if (w->token_count != 0 && (attempt.token == 0 || sometimes(w, USE_MISTAKES, 20)))
        attempt.token = w->tokens[below(w, w->token_count)];
    if (by_mistake(w))
        attempt.id = 1 + below(w, w->last_id + 1);
    return attempt;
}

uint64_t pick_data(struct world *w)
{
    const struct reference *ref = w->ref;

    return ref->data_count == 0 || by_mistake(w) ? w->last_id + 1
                                                 : ref->data[below(w, ref->data_count)].id;
}

const char *pick_pool(struct world *w)
{
    static const char *const names[MOST_POOLS] = {"library", "licence", "tape"};

    return names[one_in(w, 2) ? below(w, MOST_POOLS) : 0];
}

const char *pick_category(struct world *w)
{
    const struct reference *ref = w->ref;

    return ref->category_count == 0 || by_mistake(w)
               ? "nothing"
               : ref->categories[below(w, ref->category_count)].name;
}
