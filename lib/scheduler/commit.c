#include "scheduler/commit.h"

#include "policy/forecast.h"
#include "policy/reservations.h"
#include "policy/review.h"
#include "scheduler/feeds.h"
#include "scheduler/replicas.h"
#include "scheduler/transitions.h"

lsched_status lsched__check_countable(lsched *s, const struct start *start)
{
    const struct amounts *grant = &start->grant.amounts;

    FOR_EACH_BIT (r, grant->nonzero)
        LSCHED_TRY(need_countable(s, start->worker, r, grant->of[r]));
    return need_countable(s, start->worker, DISK,
                          (i128)grant->of[DISK] +
                              lsched__inputs_lacking(&s->books, start->task, start->worker));
}

struct attempt *lsched__commit_prepare(lsched *s, const struct start *start)
{
    const struct part *inputs = task_part(start->task, PART_INPUTS);

    if (!events_reserve(s, WORDS_PER_ATTEMPT +
                               (inputs != NULL ? WORDS_PER_WANT * (size_t)inputs->count : 0)) ||
        !feeds_reserve(s, 1 + CHANGES_PER_ATTEMPT))
        return NULL;
    return lsched__attempt_prepare(&s->books, start->task, start->worker);
}

/* In case the host declines the assignment. */
static void remember_reservation(struct standing_part *standing)
{
    const struct reservation *reservation = standing->reservation;

    standing->last_worker = reservation != NULL ? reservation->worker->link.id : 0;
    standing->last_devices = reservation != NULL ? reservation->devices : 0;
    standing->last_due = reservation != NULL ? reservation->due : 0;
}

void lsched__commit_start(lsched *s, struct attempt *attempt, const struct start *start)
{
    struct task *task = start->task;

    if (task_has(task, PART_STANDING))
        remember_reservation(task_part(task, PART_STANDING));
    lsched__attempt_begin(&s->books, attempt, start);
    lsched__task_move(s, task, LSCHED_TASK_ASSIGNED);
    lsched__attempt_changed(&s->policy, attempt);
    task->attempts++;
    s->assignments++;
}

void lsched__describe_attempt(lsched_assignment *assignment, const struct attempt *attempt)
{
    assignment->attempt = attempt->task->attempts;
    assignment->task = attempt->task->link.id;
    assignment->worker = attempt->worker->link.id;
    assignment->token = attempt->token;
    assignment->gpu_devices = attempt->charged.devices;
    assignment->time_limit_ns = attempt->time_limit;
    lsched__amounts_write(&assignment->grant, attempt->charged.amounts.of, 0);
}

lsched_status lsched__commit(lsched *s, struct start *start, lsched_assignment *assignment)
{
    struct attempt *attempt = lsched__commit_prepare(s, start);

    if (attempt == NULL)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to assign a task");
    start->token = ++s->books.last_token;
    lsched__commit_start(s, attempt, start);
    if (!start->borrows && s->policy.binding > 0)
        lsched__displace_peers(&s->policy, start->task);
    lsched__describe_attempt(assignment, attempt);
    return LSCHED_OK;
}

void lsched__commit_running(lsched *s, struct task *task, int64_t time)
{
    struct attempt *attempt = task->attempt;

    /* Most tasks start at the instant of their assignment, which moves no deadline. */
    if (!attempt->accruing ||
        (attempt->time_limit != 0 && attempt->deadline - attempt->time_limit != time)) {
        attempt_changing(&s->policy, attempt);
        lsched__attempt_start(&s->books, attempt, time);
        lsched__attempt_changed(&s->policy, attempt);
    }
    lsched__task_move(s, task, LSCHED_TASK_RUNNING);
    if (task_has(task, PART_INPUTS))
        lsched__inputs_are_there(s, task);
}

bool lsched__commit_preemption(lsched *s, const struct preemption *preemption)
{
    const struct pool *pool = preemption->task->class->selector->pool;
    struct reservation *promise;

    if (!events_reserve(s, WORDS_PER_VICTIM * preemption->victim_count) ||
        (promise = lsched__reservation_prepare(&s->policy, preemption->task, PROMISE)) == NULL)
        return false;

    for (size_t i = 0; i < preemption->victim_count; i++) {
        struct attempt *victim = preemption->victims[i];
        lsched_event event = attempt_event(victim, LSCHED_EVENT_PREEMPT);

        lsched__attempt_give_way(&s->policy, victim);
        event.other_task = preemption->task->link.id;
        lsched__event_raise(s, event);
    }
    promise->worker = preemption->worker;
    promise->devices = preemption->devices;
    promise->due = s->books.now;
    lsched__reservation_give(&s->policy, promise,
                             pool != NULL ? lsched__slots_find(&s->books, pool, preemption->worker)
                                          : NULL);
    return true;
}
