/* Calls on a task by its id alone. */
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
    if (lsched__state_leads_to(task->state, LSCHED_TASK_CANCELLING))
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

lsched_status lsched_task_get(lsched *s, uint64_t id, lsched_task_info *info)
{
    struct amounts request;
    struct task *task;

    LSCHED_TRY(need_task(s, id, &task));
    LSCHED_TRY(lsched__check_output(info, "lsched_task_info", &s->error));

    lsched_task_info ours = {.flags = (task->held ? LSCHED_TASK_FLAG_HELD : 0) |
                                      (task->exclusive ? LSCHED_TASK_FLAG_EXCLUSIVE : 0),
                             .id = id,
                             .state = task->state,
                             .attempts = task->attempts,
                             .failures = task->failures,
                             .losses = task->losses,
                             .priority = task_priority(task),
                             .time_limit_ns = task->time_limit};

    task_request_as_stated(task, &request);
    lsched__amounts_write(&ours.request, request.of, request.stated);
    if (task->attempt != NULL) {
        ours.worker = task->attempt->worker->link.id;
        ours.token = task->attempt->token;
        ours.gpu_devices = task->attempt->devices;
        lsched__amounts_write(&ours.used, task->attempt->held.of, 0);
    } else {
        ours.not_before_ns = task_timer(&s->books, task);
    }
    if (task->class != NULL) {
        copy_name(ours.qos, task->class->qos->name);
        copy_name(ours.account, task->class->account->name);
    }
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}
