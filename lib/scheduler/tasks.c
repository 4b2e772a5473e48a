/* Calls on a task by its id alone. */
#include "policy/forecast.h"
#include "scheduler/commit.h"
#include "scheduler/task_change.h"
#include "scheduler/transitions.h"

lsched_status lsched_task_update(lsched *s, const lsched_task_spec *spec, uint32_t fields)
{
    lsched_task_spec ours;
    struct task_change change;
    struct task *task;

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__read_struct(&ours, sizeof ours, spec, "lsched_task_spec", &s->error));
    LSCHED_TRY(lsched__check_flags(fields, ALL_TASK_FIELDS, "fields", &s->error));
    LSCHED_TRY(
        lsched__check_flags(ours.flags, ALL_TASK_FLAGS, "lsched_task_spec.flags", &s->error));
    LSCHED_TRY(need_task(s, ours.id, &task));
    if (task->attempt != NULL && fields == LSCHED_TASK_SET_PRIORITY) {
        task_set_priority(task, ours.priority);
        return LSCHED_OK;
    }
    if (task->state != LSCHED_TASK_QUEUED)
        return refuse_state(s, task, "be changed");
    if (fields == 0)
        return LSCHED_OK;

    LSCHED_TRY(lsched__task_change_prepare(s, task, &ours, fields, &change));
    lsched__task_change(s, task, &change);
    lsched__task_review_terms(s, task);
    return LSCHED_OK;
}

static lsched_status set_held(lsched *s, uint64_t id, bool held)
{
    struct task *task;

    LSCHED_TRY(need_task(s, id, &task));
    if (task->state != LSCHED_TASK_QUEUED)
        return refuse_state(s, task, held ? "be held" : "be released");
    if (task->held != held) {
        lsched__task_leave_queue(s, task);
        task->held = held;
        lsched__task_enter_queue(s, task);
    }
    return LSCHED_OK;
}

lsched_status lsched_task_hold(lsched *s, uint64_t id)
{
    return set_held(s, id, true);
}

lsched_status lsched_task_release(lsched *s, uint64_t id)
{
    return set_held(s, id, false);
}

lsched_status lsched_task_cancel(lsched *s, uint64_t id)
{
    struct task *task;

    LSCHED_TRY(need_task(s, id, &task));
    if (state_has_ended(task->state))
        return refuse_state(s, task, "be cancelled");
    /* Room that could have been had by preemption is coming free, so none other is taken. */
    if (task->attempt != NULL && attempt_is_preemptible(task->attempt))
        lsched__attempt_give_way(&s->policy, task->attempt);
    if (state_leads_to(task->state, LSCHED_TASK_CANCELLING))
        lsched__task_move(s, task, LSCHED_TASK_CANCELLING);
    else if (task->state != LSCHED_TASK_CANCELLING)
        lsched__task_move(s, task, LSCHED_TASK_CANCELLED);
    return LSCHED_OK;
}

lsched_status lsched_task_forget(lsched *s, uint64_t id)
{
    struct task *task;

    LSCHED_TRY(need_task(s, id, &task));
    if (!state_has_ended(task->state))
        return refuse_state(s, task, "be forgotten");
    lsched__task_erase(s, task);
    return LSCHED_OK;
}

static void describe_holding(lsched_task_info *info, const struct attempt *attempt)
{
    info->flags |= (attempt_is_preemptible(attempt) ? LSCHED_TASK_FLAG_PREEMPTIBLE : 0) |
                   (attempt_is_preempted(attempt) ? LSCHED_TASK_FLAG_PREEMPTED : 0);
    info->worker = attempt->worker->link.id;
    info->token = attempt->token;
    info->gpu_devices = attempt->charged.devices;
    info->started_ns = attempt->started;
    lsched__amounts_write(&info->used, attempt->charged.amounts.of, 0);
}

lsched_status lsched_task_get(lsched *s, uint64_t id, lsched_task_info *info)
{
    struct amounts needs;
    struct sizing sizing;
    struct task *task;

    LSCHED_TRY(need_task(s, id, &task));
    LSCHED_TRY(lsched__check_output(info, "lsched_task_info", &s->error));

    const struct reservation *reservation = task_reservation(task);
    lsched_task_info ours = {.flags = task_flags(task),
                             .id = id,
                             .state = task->state,
                             .attempts = task->attempts,
                             .failures = task->failures,
                             .losses = task->losses,
                             .priority = task_priority(task),
                             .time_limit_ns = task->time_limit,
                             .reserved_worker =
                                 reserved_for(reservation) != 0 ? reservation->worker->link.id : 0};
    lsched__task_sizing(task, &sizing);
    lsched__amounts_write(&ours.request, sizing.own.of, sizing.own.stated);
    task_request(task, &needs);
    lsched__amounts_write(&ours.needs, needs.of, needs.stated);
    if (task->attempt != NULL)
        describe_holding(&ours, task->attempt);
    else
        ours.not_before_ns = task_timer(&s->books, task);
    if (task->class != NULL) {
        copy_name(ours.qos, task->class->qos->name);
        copy_name(ours.account, task->class->account->name);
    }
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_task_get_assignment(lsched *s, uint64_t id, lsched_assignment *assignment)
{
    lsched_assignment ours;
    struct task *task;

    LSCHED_TRY(need_task(s, id, &task));
    LSCHED_TRY(lsched__check_output(assignment, "lsched_assignment", &s->error));
    if (task->attempt == NULL)
        return LSCHED_NONE;

    lsched__describe_attempt(&ours, task->attempt);
    lsched__write_struct(assignment, &ours, sizeof ours);
    return LSCHED_OK;
}
