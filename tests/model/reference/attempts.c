/* What happens to a task from its assignment to its end. */
#include "model/reference/reference.h"

#include <string.h>

#define UNDER_WAY (IN(ASSIGNED) | IN(RUNNING) | IN(WAITING_RETRIEVAL))

refusals check_attempt(const struct reference *ref, const struct task *task, uint64_t token,
                       uint32_t states, uint32_t late)
{
    if (task == NULL)
        return token != 0 && token <= ref->highest_token ? REFUSE(STALE) : REFUSE(NOT_FOUND);
    /* A call that is for any active attempt comes late once that has finished. */
    if (states == ACTIVE)
        late |= IN(WAITING_RETRIEVAL);
    if (task->worker == NULL || task->attempt.token != token || (late >> task->state & 1))
        return REFUSE(STALE);
    return REFUSE_IF(!(states >> task->state & 1), STATE);
}

/* An adopted attempt that is past its limit already reaches it at the next instant. */
static void start_clock(const struct reference *ref, struct task *task, int64_t time)
{
    struct attempt *attempt = &task->attempt;

    if (attempt->time_limit == 0 || attempt->overdue)
        return;
    if (attempt->deadline != LSCHED_NEVER)
        attempt->undated_since = ref->now;
    attempt->deadline = greater(after(time, attempt->time_limit), ref->now + 1);
}

void assign(struct reference *ref, struct task *task, struct worker *worker, struct attempt attempt)
{
    const struct worker *kept = task->promise != NULL ? task->promise : task->reserved;

    task->last_worker = kept == NULL ? 0 : kept->id;
    if (kept != NULL) {
        task->last_devices = task->promise ? task->promised_devices : kept->reservation.devices;
        task->last_due = task->promise ? ref->now : kept->reservation.due;
    }
    end_reservations(ref, task);

    worker->drain_reported = false;
    task->worker = worker;
    task->attempt = attempt;
    task->attempt.holds_slot = task->pool != 0;
    task->attempt.metered = !worker->batch;
    task->attempt.deadline = LSCHED_NEVER;
    task->attempt.undated_since = ref->now;
    if (!worker->batch)
        start_clock(ref, task, attempt.started);
    task->attempts++;
    use_replicas(ref, task);
    update_rate(ref, task);
    set_state(ref, task, LSCHED_TASK_ASSIGNED);

    ref->highest_token = attempt.token > ref->highest_token ? attempt.token : ref->highest_token;
    ref->assignments++;
    ref->rare[RARE_ASSIGNMENT]++;
}

void start_attempt(struct reference *ref, struct task *task, int64_t time)
{
    if (!task->attempt.metered)
        task->attempt.started = time;
    start_metering(task);
    start_clock(ref, task, time);
    replicas_arrive(task);
    set_state(ref, task, LSCHED_TASK_RUNNING);
}

static void give_all_back(struct reference *ref, struct task *task, uint32_t state)
{
    struct worker *worker = task->worker;

    memset(task->attempt.held, 0, sizeof task->attempt.held);
    update_rate(ref, task);
    set_state(ref, task, state);
    task->worker = NULL;
    task->attempt = (struct attempt){0};
    drop_unawaited_replicas(ref, worker);
}

void leave_worker(struct reference *ref, struct task *task, uint32_t state)
{
    note_worker_changed(ref, task->worker);
    task->overtaken_at = task->declined_since = LSCHED_NEVER;
    give_all_back(ref, task, state);
}

static uint32_t unless_cancelled(const struct task *task, uint32_t state)
{
    return task->state == LSCHED_TASK_CANCELLING ? LSCHED_TASK_CANCELLED : state;
}

bool is_preempted(const struct task *task)
{
    return task->attempt.is_victim && is_active(task) && task->state != LSCHED_TASK_CANCELLING;
}

static refusals end_attempt(struct reference *ref, uint64_t id, uint64_t token, uint32_t from,
                            uint32_t to)
{
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, from | IN(CANCELLING), 0);

    if (!refused)
        leave_worker(ref, task, unless_cancelled(task, to));
    return refused;
}

/* Uses one retry, or else fails the task. */
static bool may_retry(struct reference *ref, struct task *task, uint32_t cause)
{
    bool lost = cause == LSCHED_CAUSE_LOSS;
    uint32_t *used = lost ? &task->losses : &task->failures;

    if (cause == LSCHED_CAUSE_PREEMPTION || is_preempted(task))
        return true;
    if (*used < (lost ? task->loss_retries : task->failure_retries)) {
        ++*used;
        return true;
    }
    raise_event(ref, lost ? LSCHED_EVENT_TOO_MANY_LOSSES : LSCHED_EVENT_TOO_MANY_FAILURES, task,
                task->worker);
    leave_worker(ref, task, LSCHED_TASK_FAILED);
    ref->rare[RARE_RETRIES_SPENT]++;
    return false;
}

void lose_attempt(struct reference *ref, struct task *task)
{
    if (task->state == LSCHED_TASK_CANCELLING) {
        raise_event(ref, LSCHED_EVENT_CANCELLED, task, task->worker);
        leave_worker(ref, task, LSCHED_TASK_CANCELLED);
    } else if (may_retry(ref, task, LSCHED_CAUSE_LOSS)) {
        raise_event(ref, LSCHED_EVENT_REQUEUED, task, task->worker);
        leave_worker(ref, task, LSCHED_TASK_QUEUED);
    }
}

refusals ref_task_started(struct reference *ref, uint64_t id, uint64_t token)
{
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, IN(ASSIGNED), ~IN(ASSIGNED));

    if (!refused)
        start_attempt(ref, task, ref->now);
    return refused;
}

static void finish(struct reference *ref, struct task *task, int64_t disk)
{
    struct attempt *attempt = &task->attempt;

    if (task->state == LSCHED_TASK_CANCELLING) {
        leave_worker(ref, task, LSCHED_TASK_CANCELLED);
        return;
    }
    disk = disk == LSCHED_DISK_AS_GRANTED ? attempt->held[DISK] : disk;
    note_finished_run(ref, task);
    start_metering(task);
    replicas_arrive(task);
    memset(attempt->held, 0, sizeof attempt->held);
    attempt->held[DISK] = disk;
    attempt->devices = attempt->replicas = 0;
    attempt->borrows = attempt->overtook = false;
    attempt->holds_slot &= task->worker->slots[task->pool].until_retrieved;
    update_rate(ref, task);
    set_state(ref, task, LSCHED_TASK_WAITING_RETRIEVAL);
    note_worker_changed(ref, task->worker);
    learn_from(ref, task);
}

static refusals check_batch(struct reference *ref, const uint64_t *ids, const uint64_t *tokens,
                            size_t count, uint32_t states, uint32_t late)
{
    refusals refused = 0;

    for (size_t i = 0; i < count; i++) {
        refused |= check_attempt(ref, find_task(ref, ids[i]), tokens[i], states, late);
        for (size_t earlier = 0; earlier < i; earlier++)
            refused |= REFUSE_IF(ids[earlier] == ids[i], INVALID);
    }
    return refused;
}

refusals ref_task_finished_many(struct reference *ref, const uint64_t *ids, const uint64_t *tokens,
                                const int64_t *disks, size_t count)
{
    refusals refused =
        check_batch(ref, ids, tokens, count, IN(ASSIGNED) | IN(RUNNING) | IN(CANCELLING),
                    IN(WAITING_RETRIEVAL));

    for (size_t i = 0; i < count && disks != NULL; i++)
        refused |= REFUSE_IF(disks[i] < -1 || disks[i] > LSCHED_MAX_AMOUNT, INVALID);
    for (size_t i = 0; i < count && !refused; i++)
        finish(ref, find_task(ref, ids[i]), disks == NULL ? LSCHED_DISK_AS_GRANTED : disks[i]);
    return refused;
}

refusals ref_task_finished(struct reference *ref, uint64_t id, uint64_t token, int64_t disk)
{
    return ref_task_finished_many(ref, &id, &token, &disk, 1);
}

refusals ref_task_retrieved_many(struct reference *ref, const uint64_t *ids, const uint64_t *tokens,
                                 size_t count)
{
    refusals refused = check_batch(ref, ids, tokens, count, IN(WAITING_RETRIEVAL), 0);

    for (size_t i = 0; i < count && !refused; i++)
        leave_worker(ref, find_task(ref, ids[i]), LSCHED_TASK_DONE);
    return refused;
}

refusals ref_task_retrieved(struct reference *ref, uint64_t id, uint64_t token)
{
    return ref_task_retrieved_many(ref, &id, &token, 1);
}

refusals ref_task_undo(struct reference *ref, uint64_t id, uint64_t token)
{
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, IN(ASSIGNED) | IN(CANCELLING), 0);

    if (!refused) {
        task->attempts--;
        give_all_back(ref, task, unless_cancelled(task, LSCHED_TASK_QUEUED));
    }
    return refused;
}

refusals ref_task_failed(struct reference *ref, uint64_t id, uint64_t token)
{
    return end_attempt(ref, id, token, UNDER_WAY, LSCHED_TASK_FAILED);
}

refusals ref_task_stopped(struct reference *ref, uint64_t id, uint64_t token)
{
    const struct task *task = find_task(ref, id);

    return end_attempt(ref, id, token, task != NULL && is_preempted(task) ? UNDER_WAY : 0,
                       LSCHED_TASK_QUEUED);
}

/* Writes what a requeue changes into a draft, which the caller throws away on a refusal. */
static refusals change_for_retry(struct reference *ref, struct task *task,
                                 const lsched_requeue *how)
{
    if (how->time_limit_ns != 0)
        task->time_limit = how->time_limit_ns;
    if (!states_any(&how->request))
        return how->time_limit_ns != 0 ? check_denial(task) : 0;
    overwrite_amounts(task->own, &how->request);
    settle_request(task);
    settle_qos(ref, task);
    return check_request(ref, &how->request) | check_denial(task);
}

refusals ref_task_requeue(struct reference *ref, uint64_t id, uint64_t token,
                          const lsched_requeue *how)
{
    const lsched_requeue plain = {.cause = LSCHED_CAUSE_FAILURE};
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, UNDER_WAY | IN(CANCELLING), 0);

    how = how == NULL ? &plain : how;
    refused |= check_amounts(ref, &how->request) |
               REFUSE_IF(how->cause > LSCHED_CAUSE_OUT_OF_MEMORY || how->delay_ns < 0 ||
                             how->time_limit_ns < 0,
                         INVALID);
    if (refused)
        return refused;
    if (task->state == LSCHED_TASK_CANCELLING)
        return ref_task_stopped(ref, id, token);

    struct task draft = *task;
    if ((refused = change_for_retry(ref, &draft, how)) != 0)
        return refused;

    bool is_free = how->cause == LSCHED_CAUSE_OUT_OF_MEMORY && size_up(ref, task);
    if (!is_free && !may_retry(ref, task, how->cause))
        return 0;
    leave_worker(ref, task, LSCHED_TASK_QUEUED);
    change_for_retry(ref, task, how);
    if (how->request.memory_bytes != 0 || (how->request.stated & LSCHED_STATED_MEMORY))
        task->retry_memory = how->request.memory_bytes;
    settle_request(task);
    task->not_before = from_now(ref, how->delay_ns);
    return 0;
}

refusals ref_task_cancel(struct reference *ref, uint64_t id)
{
    struct task *task = find_task(ref, id);

    if (task == NULL)
        return REFUSE(NOT_FOUND);
    if (has_ended(task))
        return REFUSE(STATE);
    task->attempt.is_victim |= is_preemptible(ref, task);
    if (task->worker == NULL)
        set_state(ref, task, LSCHED_TASK_CANCELLED);
    else if (!is_active(task))
        leave_worker(ref, task, LSCHED_TASK_CANCELLED);
    else if (task->state != LSCHED_TASK_CANCELLING)
        set_state(ref, task, LSCHED_TASK_CANCELLING);
    return 0;
}
