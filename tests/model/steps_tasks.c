/* Steps that submit tasks and move them through their states. */
#include "model/world.h"

static size_t count_queued(const struct world *w)
{
    size_t queued = 0;

    EACH_TASK (w->ref, task)
        queued += task->state == LSCHED_TASK_QUEUED;
    return queued;
}

static bool wants_tasks(const struct world *w)
{
    return count_queued(w) < w->task_target && w->ref->task_count + MOST_BATCHED <= MOST_TASKS;
}

void step_submit(struct world *w)
{
    struct task_draft draft;

    if (!wants_tasks(w))
        return;
    draw_task(w, &draft);
    draft.spec.flags |= by_mistake(w) ? 1u << 20 : 0;
    ON_BOTH(w, task_submit, "T", &draft.spec);
}

void step_submit_many(struct world *w)
{
    struct task_draft drafts[MOST_BATCHED];
    lsched_task_spec specs[MOST_BATCHED];
    size_t count = below(w, one_in(w, 6) ? MOST_BATCHED : 8);
    bool alike = one_in(w, 2);

    if (!wants_tasks(w))
        return;
    for (size_t i = 0; i < count; i++) {
        if (alike && i > 0) {
            specs[i] = specs[0];
            specs[i].id = by_mistake(w) ? specs[0].id : ++w->last_id;
        } else {
            draw_task(w, &drafts[i]);
            specs[i] = drafts[i].spec;
        }
        if (i > 0 && sometimes(w, USE_DEPENDENCIES, 4)) {
            specs[i].dependencies = &specs[below(w, i)].id;
            specs[i].dependency_count = 1;
        }
    }
    ON_BOTH(w, task_submit_many, "B", specs, sizeof *specs, count);
}

/* A task like an owner but perhaps of another QOS or priority, which may then take its room.
 */
void step_submit_rival(struct world *w)
{
    const struct task *owner = pick_owner(w);
    lsched_task_spec spec = {.size = sizeof spec};

    if (owner == NULL || w->ref->task_count == MOST_TASKS)
        return;
    spec.id = ++w->last_id;
    spec.qos = one_in(w, 2) ? pick_qos(w) : owner->qos->name;
    spec.account = owner->account->name;
    spec.priority = owner->priority;
    spec.priority += sometimes(w, USE_PRIORITIES, 2) && spec.priority < INT64_MAX;
    for (uint32_t r = 0; r < (uint32_t)w->ref->resource_count; r++)
        lsched_resources_set(&spec.request, r, owner->request[r]);
    if (one_in(w, 3))
        spec.request.millicores /= 2;
    ON_BOTH(w, task_submit, "T", &spec);
}

/* Many small preemptible tasks, which take whatever room there is. */
void step_submit_scavengers(struct world *w)
{
    int64_t part = one_in(w, 3) ? 1 : one_in(w, 2) ? 4 : 10;

    if (w->theme != PREEMPTING || w->ref->task_count + MOST_BATCHED > MOST_TASKS / 2)
        return;
    for (uint32_t left = below(w, 10 + 5 * (size_t)part); left > 0; left--) {
        struct task_draft draft;

        draw_task(w, &draft);
        draft.spec.qos = SCAVENGER;
        draft.spec.request.millicores = (1 + below(w, 3)) * LSCHED_CORE / part;
        draft.spec.request.memory_bytes /= part;
        draft.spec.request.disk_bytes /= part;
        ON_BOTH(w, task_submit, "T", &draft.spec);
    }
    step_next_until_idle(w);
}

void step_update_task(struct world *w)
{
    uint32_t fields = draw_fields(w, 13);
    uint64_t id =
        pick_attempt(w, IN(QUEUED) | (fields == LSCHED_TASK_SET_PRIORITY ? STARTING : 0)).id;
    struct task_draft draft;

    if (id == 0)
        return;
    draw_task(w, &draft);
    draft.spec.id = id;
    ON_BOTH(w, task_update, "Tx", &draft.spec, fields);
}

void step_hold_or_release(struct world *w)
{
    uint64_t id = pick_attempt(w, IN(QUEUED)).id;

    if (id == 0)
        return;
    if (one_in(w, 3)) {
        ON_BOTH(w, task_hold, "u", id);
        return;
    }
    EACH_TASK (w->ref, task) {
        if (task->on_hold && task->state == LSCHED_TASK_QUEUED && one_in(w, 2))
            id = task->id;
    }
    ON_BOTH(w, task_release, "u", id);
}

void step_start(struct world *w)
{
    struct attempt_id attempt = pick_attempt(w, IN(ASSIGNED));

    if (attempt.id != 0)
        ON_BOTH(w, task_started, "uu", attempt.id, attempt.token);
}

static int64_t draw_measured_disk(struct world *w)
{
    if (by_mistake(w))
        return -2;
    return sometimes(w, USE_DISK, 2) ? draw_amount(w, DISK, 6) : LSCHED_DISK_AS_GRANTED;
}

void step_finish(struct world *w)
{
    struct attempt_id attempt = pick_attempt(w, STARTING | IN(CANCELLING));
    int64_t disk = draw_measured_disk(w);

    if (attempt.id != 0)
        RELEASE_ON_BOTH(w, task_finished, "uui", attempt.id, attempt.token, disk);
}

void step_retrieve(struct world *w)
{
    struct attempt_id attempt = pick_attempt(w, IN(WAITING_RETRIEVAL));

    if (attempt.id != 0)
        RELEASE_ON_BOTH(w, task_retrieved, "uu", attempt.id, attempt.token);
}

static size_t pick_batch(struct world *w, uint32_t states, uint64_t *ids, uint64_t *tokens)
{
    size_t count = 0;

    for (uint32_t left = below(w, w->large ? MOST_BATCHED : 6); left > 0; left--) {
        struct attempt_id attempt = pick_attempt(w, states);
        bool repeated = false;
        for (size_t i = 0; i < count; i++)
            repeated |= ids[i] == attempt.id;
        if (attempt.id != 0 && (!repeated || sometimes(w, USE_MISTAKES, 4))) {
            ids[count] = attempt.id;
            tokens[count++] = attempt.token;
        }
    }
    return count;
}

void step_finish_many(struct world *w)
{
    uint64_t ids[MOST_BATCHED] = {0}, tokens[MOST_BATCHED] = {0};
    int64_t disks[MOST_BATCHED] = {0};
    size_t count = pick_batch(w, STARTING | IN(CANCELLING), ids, tokens);
    const int64_t *measured = one_in(w, 2) ? disks : NULL;

    for (size_t i = 0; i < count; i++)
        disks[i] = draw_measured_disk(w);
    RELEASE_ON_BOTH(w, task_finished_many, "F", ids, tokens, measured, count);
}

void step_retrieve_many(struct world *w)
{
    uint64_t ids[MOST_BATCHED] = {0}, tokens[MOST_BATCHED] = {0};
    size_t count = pick_batch(w, IN(WAITING_RETRIEVAL), ids, tokens);

    RELEASE_ON_BOTH(w, task_retrieved_many, "L", ids, tokens, count);
}

static void requeue(struct world *w, struct attempt_id attempt)
{
    lsched_requeue how = {.size = sizeof how, .cause = by_mistake(w) ? 4 : below(w, 4)};
    const lsched_requeue *passed = one_in(w, 4) ? NULL : &how;
    bool changes = one_in(w, 2);

    if (sometimes(w, USE_DELAYS, 2))
        how.delay_ns = by_mistake(w) ? -1 : draw_span(w);
    if (changes && one_in(w, 4))
        how.time_limit_ns = by_mistake(w) ? -1 : draw_span(w);
    if (changes && !one_in(w, 4))
        draw_request(w, &how.request);
    if (passed != NULL && changes)
        ON_BOTH(w, task_requeue, "uuR", attempt.id, attempt.token, passed);
    else
        RELEASE_ON_BOTH(w, task_requeue, "uuR", attempt.id, attempt.token, passed);
}

void step_run_out_of_memory(struct world *w)
{
    const lsched_requeue how = {.size = sizeof how, .cause = LSCHED_CAUSE_OUT_OF_MEMORY};

    if (!w->uses[USE_CATEGORIES])
        return;

    struct attempt_id attempt = pick_attempt(w, STARTING);
    if (attempt.id != 0)
        RELEASE_ON_BOTH(w, task_requeue, "uuR", attempt.id, attempt.token, &how);
}

void step_give_up_attempt(struct world *w)
{
    uint32_t way = below(w, 6);
    struct attempt_id attempt = pick_attempt(
        w, IN(CANCELLING) | (way == 0 ? IN(ASSIGNED) : STARTING | IN(WAITING_RETRIEVAL)));

    if (attempt.id == 0)
        return;
    if (way == 0)
        RELEASE_ON_BOTH(w, task_undo, "uu", attempt.id, attempt.token);
    else if (way == 1)
        RELEASE_ON_BOTH(w, task_failed, "uu", attempt.id, attempt.token);
    else
        requeue(w, attempt);
}

/* In a large world, many at a time, so that the nodes of the index empty and merge. */
void step_cancel(struct world *w)
{
    for (uint32_t left = w->large && one_in(w, 4) ? 300 : 1; left > 0; left--) {
        uint64_t id = pick_attempt(w, one_in(w, 3) ? STARTING : ~ENDED).id;
        if (id != 0)
            RELEASE_ON_BOTH(w, task_cancel, "u", id);
    }
}

void step_stop(struct world *w)
{
    struct attempt_id attempt = pick_attempt(w, IN(CANCELLING));

    if (attempt.id != 0)
        RELEASE_ON_BOTH(w, task_stopped, "uu", attempt.id, attempt.token);
}

void step_forget(struct world *w)
{
    uint64_t id = pick_attempt(w, ENDED).id;

    if (id != 0)
        RELEASE_ON_BOTH(w, task_forget, "u", id);
}

static bool is_hopeless(struct world *w, const struct task *task)
{
    struct reasons reasons;

    ref_task_why(w->ref, task, NULL, &reasons);
    for (size_t i = 0; i < reasons.count; i++) {
        if (reasons.list[i].reason == LSCHED_REASON_TOO_LARGE ||
            reasons.list[i].reason == LSCHED_REASON_NO_MATCHING_WORKER)
            return true;
    }
    return false;
}

/* Or else they would come to fill the queue, and little would happen. */
void step_cancel_hopeless(struct world *w)
{
    uint64_t ids[20];
    size_t count = 0;

    recount(w->ref);
    EACH_TASK (w->ref, task) {
        if (count < COUNT_OF(ids) && task->state == LSCHED_TASK_QUEUED &&
            (!w->large || one_in(w, 16)) && is_hopeless(w, task))
            ids[count++] = task->id;
    }
    for (size_t i = 0; i < count; i++)
        RELEASE_ON_BOTH(w, task_cancel, "u", ids[i]);
}

/* Cancels nearly all, scattered, so that trees lose their levels and accounts their forks. Then
 * fills the queue again. */
void step_empty_the_queue(struct world *w)
{
    for (size_t left = count_queued(w); left > 2; left = count_queued(w)) {
        uint64_t id = pick_attempt(w, IN(QUEUED)).id;

        if (id == 0 || choices_are_spent(w->choices))
            break;
        RELEASE_ON_BOTH(w, task_cancel, "u", id);
        if (left % 64 == 0)
            expect_ok(w, lsched_audit(w->s));
    }
    step_next_until_idle(w);
    for (size_t left = w->task_target / 2; left > 0; left--)
        step_submit(w);
}

/* One turn of a busy manager's loop. */
void step_turn_over(struct world *w)
{
    if (one_in(w, 2))
        step_pass_time(w);
    for (uint32_t left = 1 + below(w, 2); left > 0; left--) {
        step_measure(w);
        step_finish(w);
        step_retrieve(w);
        step_submit(w);
        step_submit(w);
    }
    if (one_in(w, 8))
        step_cancel_hopeless(w);
    if (one_in(w, w->theme == LIMITING ? 2 : 8))
        step_submit_rival(w);
    if (one_in(w, 2))
        step_stop_a_victim(w);
    if (one_in(w, 4))
        step_add_replica(w);
    step_next_until_idle(w);
    if (one_in(w, 4))
        step_decline(w);
}
