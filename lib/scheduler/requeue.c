/* Giving an attempt up and trying again. */
#include "scheduler/learning.h"
#include "scheduler/task_change.h"
#include "scheduler/tokens.h"

static lsched_status read_requeue(lsched *s, lsched_requeue *how, const lsched_requeue *given)
{
    *how = (lsched_requeue){0};
    if (given == NULL)
        return LSCHED_OK;

    LSCHED_TRY(lsched__read_struct(how, sizeof *how, given, "lsched_requeue", &s->error));
    LSCHED_TRY(lsched__check_flags(how->flags, 0, "lsched_requeue.flags", &s->error));
    LSCHED_TRY(lsched__check_flags(how->reserved, 0, "lsched_requeue.reserved", &s->error));
    if (how->cause > LSCHED_CAUSE_OUT_OF_MEMORY)
        return REFUSE(s, LSCHED_E_INVALID, "there is no cause %" PRIu32, how->cause);
    LSCHED_TRY(need_not_negative(s, how->time_limit_ns, "time_limit_ns"));
    return need_not_negative(s, how->delay_ns, "delay_ns");
}

/* A spec with the task's own amounts and flags, overwritten by those of a requeue. */
static lsched_task_spec merge_changes(const struct task *task, struct sizing *sizing,
                                      const struct amounts *changes, int64_t time_limit)
{
    lsched_task_spec spec = {.flags = (task->exclusive ? LSCHED_TASK_FLAG_EXCLUSIVE : 0) |
                                      (task->fills_in ? LSCHED_TASK_FLAG_FILL_IN : 0),
                             .time_limit_ns = time_limit,
                             .min_millicores = sizing->floors[CORES],
                             .min_memory_bytes = sizing->floors[MEMORY],
                             .min_disk_bytes = sizing->floors[DISK]};
    struct amounts own = sizing->own;

    FOR_EACH_BIT (r, changes->stated)
        own.of[r] = changes->of[r];
    lsched__amounts_write(&spec.request, own.of, own.stated | changes->stated);
    /* The host's amount is meant as it is, not as a bound on what a category has learned. */
    if ((changes->stated & BIT(MEMORY)) != 0)
        sizing->retry_memory = changes->of[MEMORY];
    return spec;
}

static lsched_status retry_as_asked(lsched *s, struct task *task, const lsched_requeue *how,
                                    const struct amounts *changes, bool *queued)
{
    uint32_t fields = (changes->stated != 0 ? LSCHED_TASK_SET_REQUEST : 0) |
                      (how->time_limit_ns != 0 ? LSCHED_TASK_SET_TIME_LIMIT : 0);
    enum lsched_cause cause = (enum lsched_cause)how->cause;
    struct task_change change;
    struct sizing sizing;

    lsched__task_sizing(task, &sizing);
    if (cause == LSCHED_CAUSE_OUT_OF_MEMORY && lsched__size_up(&s->books, task->attempt, &sizing))
        cause = LSCHED_CAUSE_PREEMPTION;
    if (fields == 0) {
        lsched__sizing_resolve(&sizing, &change.request);
        lsched__task_set_sizing(task, &sizing, &change.request);
        *queued = lsched__task_retry(s, task, cause);
        return LSCHED_OK;
    }

    const lsched_task_spec spec = merge_changes(task, &sizing, changes, how->time_limit_ns);
    LSCHED_TRY(lsched__task_change_prepare(s, task, &spec, fields, &change));
    change.sizing.retry_memory = sizing.retry_memory;
    lsched__sizing_resolve(&change.sizing, &change.request);
    *queued = lsched__task_retry(s, task, cause);
    if (*queued)
        lsched__task_change(s, task, &change);
    else
        lsched__task_change_discard(s, &change);
    return LSCHED_OK;
}

lsched_status lsched_task_requeue(lsched *s, uint64_t id, uint64_t token, const lsched_requeue *how)
{
    struct amounts changes;
    lsched_requeue ours;
    struct task *task;
    bool queued = false;

    LSCHED_TRY(need_move(s, id, token, LSCHED_TASK_QUEUED, "be requeued", &task));
    LSCHED_TRY(read_requeue(s, &ours, how));
    LSCHED_TRY(
        lsched__amounts_read(&changes, &ours.request, &s->books.catalog, "the request", &s->error));
    if (task->state == LSCHED_TASK_CANCELLING)
        lsched__task_move(s, task, LSCHED_TASK_CANCELLED);
    else
        LSCHED_TRY(retry_as_asked(s, task, &ours, &changes, &queued));
    if (!queued)
        return LSCHED_OK;

    /* The timer takes the room that was kept for the attempt's deadline. */
    if (ours.delay_ns > 0) {
        lsched__task_leave_queue(s, task);
        task_set_timer(&s->books, task, time_after(s->books.now, ours.delay_ns));
        lsched__task_enter_queue(s, task);
    }
    lsched__task_review_terms(s, task);
    return LSCHED_OK;
}
