/* What happens to a task from its assignment to its end. */
#include "model/reference/reference.h"

#include <string.h>

#define IN(state) (1u << LSCHED_TASK_##state)
#define UNDER_WAY (IN(ASSIGNED) | IN(RUNNING) | IN(WAITING_RETRIEVAL))

static refusals check_attempt(const struct task *task, uint64_t token, uint32_t states)
{
    if (task == NULL)
        return REFUSE(NOT_FOUND);
    if (task->worker == NULL || task->token != token)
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
    refusals refused = check_attempt(task, token, from);

    if (!refused) {
        task->attempts -= to == LSCHED_TASK_QUEUED;
        leave_worker(ref, task, to);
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
    refusals refused = check_attempt(task, token, IN(ASSIGNED));

    if (refused)
        return refused;
    task->state = LSCHED_TASK_RUNNING;
    start_metering(task);
    if (task->attempt_limit != 0 && !task->overdue)
        task->deadline = from_now(ref, task->attempt_limit);
    return 0;
}

static refusals check_batch(struct reference *ref, const uint64_t *ids, const uint64_t *tokens,
                            size_t count, uint32_t states)
{
    refusals refused = 0;

    for (size_t i = 0; i < count; i++) {
        refused |= check_attempt(find_task(ref, ids[i]), tokens[i], states);
        for (size_t earlier = 0; earlier < i; earlier++)
            refused |= REFUSE_IF(ids[earlier] == ids[i], INVALID);
    }
    return refused;
}

refusals ref_task_finished_many(struct reference *ref, const uint64_t *ids, const uint64_t *tokens,
                                const int64_t *disks, size_t count)
{
    refusals refused = check_batch(ref, ids, tokens, count, IN(ASSIGNED) | IN(RUNNING));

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
        task->state = LSCHED_TASK_WAITING_RETRIEVAL;
        update_rate(ref, task);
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
    refusals refused = check_batch(ref, ids, tokens, count, IN(WAITING_RETRIEVAL));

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

refusals ref_task_requeue(struct reference *ref, uint64_t id, uint64_t token,
                          const lsched_requeue *how)
{
    const lsched_requeue plain = {.cause = LSCHED_CAUSE_FAILURE};
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(task, token, UNDER_WAY);

    how = how == NULL ? &plain : how;
    refused |= REFUSE_IF(how->cause > LSCHED_CAUSE_PREEMPTION || how->delay_ns < 0, INVALID);

    bool new_request = how->flags & LSCHED_REQUEUE_SET_REQUEST;
    if (new_request) {
        struct task draft = task == NULL ? (struct task){0} : *task;
        refused |= set_request(ref, &draft, &how->request);
        refused = refused ? refused : check_denial(&draft);
    }
    if (refused || !may_retry(ref, task, how->cause))
        return refused;

    leave_worker(ref, task, LSCHED_TASK_QUEUED);
    task->not_before = from_now(ref, how->delay_ns);
    return new_request ? set_request(ref, task, &how->request) : 0;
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
