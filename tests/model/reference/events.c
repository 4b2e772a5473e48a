/* Time passing, what follows every call, and the events and changes that tell of both. */
#include "model/reference/reference.h"

#include <stdlib.h>

struct event *raise_event(struct reference *ref, uint32_t kind, const struct task *task,
                          const struct worker *worker)
{
    if (ref->event_count == MOST_EVENTS)
        abort();
    ref->events[ref->event_count] = (struct event){
        .fields = {.kind = kind,
                   .time_ns = ref->now,
                   .task = task == NULL ? 0 : task->id,
                   .worker = worker == NULL ? 0 : worker->id,
                   .token = task == NULL ? 0 : task->attempt.token},
        .task = task,
        .call = ref->calls,
    };
    return &ref->events[ref->event_count++];
}

void set_state(struct reference *ref, struct task *task, uint32_t state)
{
    if (ref->change_count == MOST_CHANGES)
        abort();
    ref->changes[ref->change_count++] = (struct change){
        .fields = {.time_ns = ref->now,
                   .task = task->id,
                   .worker = task->worker == NULL ? 0 : task->worker->id,
                   .token = task->attempt.token,
                   .old_state = task->state,
                   .state = state},
        .call = ref->calls,
    };
    task->state = state;
}

static void pass_deadline(struct reference *ref, struct task *task)
{
    task->attempt.deadline = LSCHED_NEVER;
    task->attempt.undated_since = ref->now;
    task->attempt.overdue = true;
    task->attempt.borrows = false;
    raise_event(ref, LSCHED_EVENT_TIME_LIMIT, task, task->worker);
    ref->rare[RARE_TIME_LIMIT]++;
}

refusals ref_set_time(struct reference *ref, int64_t now)
{
    if (now < ref->now)
        return REFUSE(INVALID);
    if (now > ref->now)
        spend_credit(ref, now - ref->now);
    bill_all_until(ref, now);
    ref->now = now;

    EACH_TASK (ref, task) {
        if (is_active(task) && task->attempt.deadline <= now)
            pass_deadline(ref, task);
        for (size_t i = task->decline_count; i-- > 0;) {
            if (task->declines[i].until != 0 && task->declines[i].until <= now)
                end_decline(task, task->declines[i].worker);
        }
    }
    EACH_WORKER (ref, worker)
        end_pauses_that_are_over(ref, worker);
    return 0;
}

static bool lost_a_dependency(const struct task *task)
{
    for (size_t i = 0; i < task->dependency_count; i++) {
        if (task->dependencies[i]->state > LSCHED_TASK_DONE)
            return true;
    }
    return false;
}

/* A task comes after all that it depends on, so one pass reaches the end of every chain. */
static void fail_those_that_cannot_start(struct reference *ref)
{
    EACH_TASK (ref, task) {
        bool is_late = task->not_after != 0 && ref->now > task->not_after;

        if (task->state != LSCHED_TASK_QUEUED)
            continue;
        if (lost_a_dependency(task)) {
            raise_event(ref, LSCHED_EVENT_DEPENDENCY_FAILED, task, NULL)->may_be_expiry = is_late;
            ref->rare[RARE_DEPENDENCY_FAILED]++;
        } else if (is_late) {
            raise_event(ref, LSCHED_EVENT_EXPIRED, task, NULL);
            ref->rare[RARE_EXPIRED]++;
        } else {
            continue;
        }
        set_state(ref, task, LSCHED_TASK_FAILED);
    }
}

static void end_if_ineligible(struct reference *ref, struct task *owner)
{
    if (owner != NULL && !is_eligible(ref, owner))
        end_reservations(ref, owner);
}

static bool holds_a_task(const struct reference *ref, const struct worker *worker)
{
    EACH_TASK (ref, task) {
        if (task->worker == worker)
            return true;
    }
    return false;
}

void after_change(struct reference *ref)
{
    fail_those_that_cannot_start(ref);
    recount_replicas(ref);
    want_missing_data(ref);

    EACH_LIMIT(ref, limit)
    end_if_ineligible(ref, limit->reservation.owner);
    EACH_WORKER (ref, worker) {
        end_if_ineligible(ref, worker->reservation.owner);
        if (worker->draining && !worker->drain_reported && !holds_a_task(ref, worker)) {
            worker->drain_reported = true;
            raise_event(ref, LSCHED_EVENT_WORKER_DRAINED, NULL, worker);
        }
    }
    EACH_TASK (ref, task) {
        end_if_ineligible(ref, task->promise != NULL ? task : NULL);
        task->gone = has_ended(task) && (ref->options.flags & LSCHED_OPT_AUTO_FORGET);
    }
    ref->calls++;
}
