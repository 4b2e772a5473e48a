/* Steps in which the host overrules the scheduler, or answers its call to preempt. */
#include "model/world.h"

void step_decline(struct world *w)
{
    if (!w->uses[USE_DECLINES])
        return;

    struct attempt_id attempt = pick_attempt(w, IN(ASSIGNED) | IN(CANCELLING));
    int64_t delay = by_mistake(w) ? -1 : one_in(w, 2) ? 0 : draw_span(w);

    /* A real host declines what it has just been given. */
    if (!one_in(w, 3)) {
        EACH_TASK (w->ref, task) {
            if (task->state == LSCHED_TASK_ASSIGNED && task->attempt.token > attempt.token &&
                (task->last_worker != 0 || one_in(w, 2)))
                attempt = (struct attempt_id){task->id, task->attempt.token};
        }
    }

    const struct task *task = find_task(w->ref, attempt.id);
    if (task != NULL && task->decline_count < MOST_DECLINES)
        ON_BOTH(w, task_decline, "uui", attempt.id, attempt.token, delay);
}

void step_assign(struct world *w)
{
    if (!w->uses[USE_HOSTS_WORD])
        return;

    uint64_t id = pick_attempt(w, IN(QUEUED)).id, worker = pick_worker(w);
    uint32_t flags = by_mistake(w) ? 2 : one_in(w, 4) ? LSCHED_ASSIGN_FORCE : 0;
    lsched_assignment got = {.size = sizeof got};

    if (id == 0)
        return;
    ON_BOTH(w, task_assign, "uuxa", id, worker, flags, &got);
    if (got.token != 0) {
        compare_assignment(w, &got, find_task(w->ref, id));
        note_token(w, got.token);
    }
}

void step_regrant(struct world *w)
{
    if (!w->uses[USE_HOSTS_WORD])
        return;

    struct attempt_id attempt = pick_attempt(w, STARTING | IN(CANCELLING));
    lsched_assignment got = {.size = sizeof got};
    lsched_resources amounts;

    draw_request(w, &amounts);
    if (attempt.id == 0)
        return;
    ON_BOTH(w, task_regrant, "uura", attempt.id, attempt.token, &amounts, &got);
    if (got.token != 0)
        compare_assignment(w, &got, find_task(w->ref, attempt.id));
}

void step_adopt(struct world *w)
{
    const struct task *task =
        w->uses[USE_HOSTS_WORD] ? pick_task(w, one_in(w, 2) ? IN(QUEUED) : ~IN(QUEUED)) : NULL;
    lsched_assignment attempt = {.size = sizeof attempt};

    if (task == NULL)
        return;
    attempt.task = task->id;
    attempt.worker = task->worker != NULL && !one_in(w, 4) ? task->worker->id : pick_worker(w);
    attempt.token = w->ref->highest_token + 1 + below(w, 3);
    if (task->worker != NULL && one_in(w, 2))
        attempt.token = task->attempt.token - (one_in(w, 4) ? 1 : 0);
    if (one_in(w, 2))
        draw_request(w, &attempt.grant);
    if (attempt.grant.milligpus != 0 && one_in(w, 2))
        attempt.gpu_devices = one_in(w, 2) ? 1u << below(w, 4) : below(w, 16);
    if (one_in(w, 3))
        attempt.attempt = 1 + below(w, 5);
    if (sometimes(w, USE_TIME_LIMITS, 3))
        attempt.time_limit_ns = by_mistake(w) ? -1 : draw_span(w);

    int64_t started = w->ref->now - (by_mistake(w) ? -1 : one_in(w, 3) ? 0 : draw_duration(w));
    ON_BOTH(w, task_adopt, "Gi", &attempt, started);
}

void step_mark_preemptible(struct world *w)
{
    if (!w->uses[USE_PREEMPTION])
        return;

    struct attempt_id attempt = pick_attempt(w, STARTING | IN(CANCELLING));
    int preemptible = !one_in(w, 3);

    if (attempt.id != 0)
        ON_BOTH(w, task_set_preemptible, "uux", attempt.id, attempt.token, preemptible);
}

void step_stop_a_victim(struct world *w)
{
    EACH_TASK (w->ref, task) {
        struct attempt_id attempt = {task->id, task->attempt.token};

        if (task->attempt.is_victim && !one_in(w, 3))
            RELEASE_ON_BOTH(w, task_stopped, "uu", attempt.id, attempt.token);
    }
}

void step_pause(struct world *w)
{
    static const char *const reasons[MOST_PAUSES] = {"transfers", "disk", "heat"};

    if (!w->uses[USE_PAUSES])
        return;

    uint64_t id = pick_worker(w);
    const char *reason = by_mistake(w) ? "" : reasons[one_in(w, 2) ? below(w, MOST_PAUSES) : 0];
    int64_t until = one_in(w, 3) ? 0 : at_least_zero(from_now(w->ref, draw_span(w)) - w->time_unit);

    if (one_in(w, 2)) {
        ON_BOTH(w, worker_pause, "usi", id, reason, until);
        return;
    }
    EACH_WORKER (w->ref, worker) {
        if (worker->pause_count != 0 && one_in(w, 2))
            id = worker->id;
    }
    RELEASE_ON_BOTH(w, worker_unpause, "us", id, reason);
}

void step_set_slots(struct world *w)
{
    if (!w->uses[USE_POOLS])
        return;

    uint64_t id = pick_worker(w);
    const char *pool = by_mistake(w) ? "" : pick_pool(w);
    uint32_t count = below(w, 5), flags = one_in(w, 3) ? LSCHED_SLOTS_UNTIL_RETRIEVED : 0;

    ON_BOTH(w, worker_set_slots, "usxx", id, pool, count, flags);
}
