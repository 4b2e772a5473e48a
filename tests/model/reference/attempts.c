/* What happens to a task from its assignment to its end. */
#include "model/reference/reference.h"

#include <string.h>

#define IN(state) (1u << LSCHED_TASK_##state)
#define UNDER_WAY (IN(ASSIGNED) | IN(RUNNING) | IN(WAITING_RETRIEVAL))

/* A report is late in the states of `late`, and out of place in any other but `states`. */
static refusals check_attempt(const struct reference *ref, const struct task *task, uint64_t token,
                              uint32_t states, uint32_t late)
{
    if (task == NULL)
        return token != 0 && token <= ref->highest_token ? REFUSE(STALE) : REFUSE(NOT_FOUND);
    if (task->worker == NULL || task->token != token || (late >> task->state & 1))
        return REFUSE(STALE);
    return REFUSE_IF(!(states >> task->state & 1), STATE);
}

static void leave_worker(struct reference *ref, struct task *task, uint32_t state)
{
    memset(task->held, 0, sizeof task->held);
    update_rate(ref, task);
    task->worker = NULL;
    task->token = task->devices = 0;
    task->state = state;
}

static refusals end_attempt(struct reference *ref, uint64_t id, uint64_t token, uint32_t from,
                            uint32_t to)
{
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, from | IN(CANCELLING), 0);

    if (!refused) {
        task->attempts -= to == LSCHED_TASK_QUEUED;
        leave_worker(ref, task, task->state == LSCHED_TASK_CANCELLING ? LSCHED_TASK_CANCELLED : to);
    }
    return refused;
}

/* A task comes after all that it depends on, so one pass reaches the end of every chain. */
void fail_dependents(struct reference *ref)
{
    EACH_TASK (ref, task) {
        for (size_t i = 0; i < task->dependency_count && !has_ended(task); i++) {
            if (task->dependencies[i]->state > LSCHED_TASK_DONE) {
                task->state = LSCHED_TASK_FAILED;
                raise_event(ref, LSCHED_EVENT_DEPENDENCY_FAILED, task, NULL);
                ref->rare[RARE_DEPENDENCY_FAILED]++;
            }
        }
    }
}

/* Uses one retry, or else fails the task. */
static bool may_retry(struct reference *ref, struct task *task, uint32_t cause)
{
    bool lost = cause == LSCHED_CAUSE_LOSS;
    uint32_t *used = lost ? &task->losses : &task->failures;

    if (cause == LSCHED_CAUSE_PREEMPTION)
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

    if (refused)
        return refused;
    task->state = LSCHED_TASK_RUNNING;
    start_metering(task);
    if (task->attempt_limit != 0 && !task->overdue)
        task->deadline = from_now(ref, task->attempt_limit);
    return 0;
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
    for (size_t i = 0; i < count && !refused; i++) {
        struct task *task = find_task(ref, ids[i]);
        bool measured = disks != NULL && disks[i] != LSCHED_DISK_AS_GRANTED;
        int64_t disk = measured ? disks[i] : task->held[DISK];

        start_metering(task);
        memset(task->held, 0, sizeof task->held);
        task->held[DISK] = disk;
        task->devices = 0;
        bool was_cancelled = task->state == LSCHED_TASK_CANCELLING;
        task->state = LSCHED_TASK_WAITING_RETRIEVAL;
        update_rate(ref, task);
        if (was_cancelled)
            leave_worker(ref, task, LSCHED_TASK_CANCELLED);
    }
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
    return end_attempt(ref, id, token, IN(ASSIGNED), LSCHED_TASK_QUEUED);
}

refusals ref_task_failed(struct reference *ref, uint64_t id, uint64_t token)
{
    return end_attempt(ref, id, token, UNDER_WAY, LSCHED_TASK_FAILED);
}

refusals ref_task_stopped(struct reference *ref, uint64_t id, uint64_t token)
{
    return end_attempt(ref, id, token, IN(CANCELLING), LSCHED_TASK_CANCELLED);
}

/* The task's request, with the amounts that a requeue states in the place of its own. */
static refusals change_request(struct reference *ref, struct task *task, const lsched_requeue *how)
{
    lsched_resources merged = how->request;
    bool states_any = merged.stated != 0;

    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++) {
        bool is_stated = lsched_resources_get(&merged, r) != 0 || (merged.stated >> r & 1);

        states_any |= is_stated;
        if (!is_stated && (r <= DISK ? !task->unstated[r] : task->request[r] != 0))
            lsched_resources_set(&merged, r, task->request[r]);
    }
    if (how->time_limit_ns != 0)
        task->time_limit = how->time_limit_ns;

    refusals refused = states_any ? set_request(ref, task, &merged) : 0;
    return refused || (!states_any && how->time_limit_ns == 0) ? refused : check_denial(task);
}

refusals ref_task_requeue(struct reference *ref, uint64_t id, uint64_t token,
                          const lsched_requeue *how)
{
    const lsched_requeue plain = {.cause = LSCHED_CAUSE_FAILURE};
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, UNDER_WAY | IN(CANCELLING), 0);

    how = how == NULL ? &plain : how;
    refused |= check_amounts(ref, &how->request) |
               REFUSE_IF(how->cause > LSCHED_CAUSE_PREEMPTION || how->delay_ns < 0 ||
                             how->time_limit_ns < 0,
                         INVALID);
    if (refused)
        return refused;
    if (task->state == LSCHED_TASK_CANCELLING)
        return ref_task_stopped(ref, id, token);

    struct task draft = *task;
    refused = change_request(ref, &draft, how);
    if (refused || !may_retry(ref, task, how->cause))
        return refused;

    leave_worker(ref, task, LSCHED_TASK_QUEUED);
    task->not_before = from_now(ref, how->delay_ns);
    return change_request(ref, task, how);
}

refusals ref_task_cancel(struct reference *ref, uint64_t id)
{
    struct task *task = find_task(ref, id);

    if (task == NULL)
        return REFUSE(NOT_FOUND);
    if (has_ended(task))
        return REFUSE(STATE);
    if (is_active(task))
        task->state = LSCHED_TASK_CANCELLING;
    else
        leave_worker(ref, task, LSCHED_TASK_CANCELLED);
    return 0;
}
