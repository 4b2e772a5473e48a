/* Calls that report on an attempt, by its token. */
#include "scheduler/task_change.h"
#include "scheduler/transitions.h"

/* Measured disk may pass a worker's total, but must leave the sums room to work in. */
#define MOST_DISK_IN_USE (INT64_C(1) << 62)

static lsched_status need_attempt(lsched *s, uint64_t id, uint64_t token, struct task **task)
{
    lsched_status status = need_task(s, id, task);

    if (status == LSCHED_E_NOT_FOUND && token != 0 && token <= s->books.last_token)
        return REFUSE(s, LSCHED_E_STALE,
                      "token %" PRIu64
                      " is not that of an attempt under way: there is no task %" PRIu64,
                      token, id);
    LSCHED_TRY(status);
    if ((*task)->attempt == NULL || (*task)->attempt->token != token)
        return REFUSE(s, LSCHED_E_STALE,
                      "token %" PRIu64 " is not that of an attempt under way: task %" PRIu64
                      " is %s",
                      token, id, lsched_state_name((*task)->state));
    return LSCHED_OK;
}

/* Whether a report that leads to this state has been overtaken by what the books already know. */
static bool comes_late(const struct task *task, enum lsched_state to)
{
    return to == LSCHED_TASK_RUNNING ? task->state != LSCHED_TASK_ASSIGNED : task->state == to;
}

/* The worker could not know of a cancel, so any end of the attempt confirms that. */
static bool confirms_cancel(const struct task *task, enum lsched_state to)
{
    return task->state == LSCHED_TASK_CANCELLING && to != LSCHED_TASK_RUNNING &&
           to != LSCHED_TASK_DONE;
}

static inline lsched_status need_move(lsched *s, uint64_t id, uint64_t token, enum lsched_state to,
                                      const char *verb, struct task **task)
{
    LSCHED_TRY(need_attempt(s, id, token, task));
    if (lsched__state_leads_to((*task)->state, to) || confirms_cancel(*task, to))
        return LSCHED_OK;

    lsched_status status = refuse_state(s, *task, verb);
    return comes_late(*task, to) ? LSCHED_E_STALE : status;
}

static void move_unless_cancelled(lsched *s, struct task *task, enum lsched_state to)
{
    lsched__task_move(s, task, task->state == LSCHED_TASK_CANCELLING ? LSCHED_TASK_CANCELLED : to);
}

static lsched_status end_as(lsched *s, uint64_t id, uint64_t token, enum lsched_state to,
                            const char *verb)
{
    struct task *task;

    LSCHED_TRY(need_move(s, id, token, to, verb, &task));
    move_unless_cancelled(s, task, to);
    return LSCHED_OK;
}

lsched_status lsched_task_started(lsched *s, uint64_t id, uint64_t token)
{
    struct task *task;

    LSCHED_TRY(need_move(s, id, token, LSCHED_TASK_RUNNING, "start", &task));
    lsched__attempt_start(&s->books, task->attempt);
    lsched__task_move(s, task, LSCHED_TASK_RUNNING);
    return LSCHED_OK;
}

/* `growth` sums what the tasks checked so far in this call add to the disk in use. */
static lsched_status check_disk(lsched *s, const struct task *task, int64_t disk_bytes,
                                int64_t *growth)
{
    if (disk_bytes < LSCHED_DISK_AS_GRANTED || disk_bytes > LSCHED_MAX_AMOUNT)
        return REFUSE(s, LSCHED_E_INVALID,
                      "disk_bytes of task %" PRIu64 " is %" PRId64
                      "; it must be from 0 to %" PRId64,
                      task->link.id, disk_bytes, LSCHED_MAX_AMOUNT);
    if (disk_bytes <= task->attempt->held.of[DISK])
        return LSCHED_OK;
    *growth += disk_bytes - task->attempt->held.of[DISK];
    if (*growth > MOST_DISK_IN_USE - task->attempt->worker->used.of[DISK])
        return REFUSE(s, LSCHED_E_INVALID,
                      "disk_bytes of task %" PRIu64 " is %" PRId64
                      ", which would put more than 2^62 bytes on its worker",
                      task->link.id, disk_bytes);
    return LSCHED_OK;
}

static void finish(lsched *s, struct task *task, int64_t disk_bytes)
{
    if (disk_bytes == LSCHED_DISK_AS_GRANTED)
        disk_bytes = task->attempt->held.of[DISK];
    lsched__attempt_finish(&s->books, task->attempt, disk_bytes);
    move_unless_cancelled(s, task, LSCHED_TASK_WAITING_RETRIEVAL);
}

lsched_status lsched_task_finished(lsched *s, uint64_t id, uint64_t token, int64_t disk_bytes)
{
    struct task *task;
    int64_t growth = 0;

    LSCHED_TRY(need_move(s, id, token, LSCHED_TASK_WAITING_RETRIEVAL, "finish", &task));
    LSCHED_TRY(check_disk(s, task, disk_bytes, &growth));
    finish(s, task, disk_bytes);
    return LSCHED_OK;
}

lsched_status lsched_task_retrieved(lsched *s, uint64_t id, uint64_t token)
{
    return end_as(s, id, token, LSCHED_TASK_DONE, "be retrieved");
}

/* Checks that each task can make the move, and is listed once. */
static lsched_status check_many(lsched *s, const uint64_t *ids, const uint64_t *tokens,
                                size_t count, enum lsched_state to, const char *verb)
{
    lsched_status status = LSCHED_OK;
    size_t checked = 0;
    struct task *task;

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(need_array(s, ids, count, "ids"));
    LSCHED_TRY(need_array(s, tokens, count, "tokens"));
    for (; checked < count; checked++) {
        status = need_move(s, ids[checked], tokens[checked], to, verb, &task);
        if (status == LSCHED_OK && task->marked)
            status = REFUSE(s, LSCHED_E_INVALID, "task %" PRIu64 " is listed twice", ids[checked]);
        if (status != LSCHED_OK)
            break;
        task->marked = true;
    }
    while (checked > 0)
        task_find(&s->books, ids[--checked])->marked = false;
    return status;
}

lsched_status lsched_task_finished_many(lsched *s, const uint64_t *ids, const uint64_t *tokens,
                                        const int64_t *disk_bytes, size_t count)
{
    int64_t growth = 0;

    LSCHED_TRY(check_many(s, ids, tokens, count, LSCHED_TASK_WAITING_RETRIEVAL, "finish"));
    for (size_t i = 0; disk_bytes != NULL && i < count; i++)
        LSCHED_TRY(check_disk(s, task_find(&s->books, ids[i]), disk_bytes[i], &growth));
    for (size_t i = 0; i < count; i++)
        finish(s, task_find(&s->books, ids[i]),
               disk_bytes != NULL ? disk_bytes[i] : LSCHED_DISK_AS_GRANTED);
    return LSCHED_OK;
}

lsched_status lsched_task_retrieved_many(lsched *s, const uint64_t *ids, const uint64_t *tokens,
                                         size_t count)
{
    LSCHED_TRY(check_many(s, ids, tokens, count, LSCHED_TASK_DONE, "be retrieved"));
    for (size_t i = 0; i < count; i++)
        lsched__task_move(s, task_find(&s->books, ids[i]), LSCHED_TASK_DONE);
    return LSCHED_OK;
}

lsched_status lsched_task_undo(lsched *s, uint64_t id, uint64_t token)
{
    struct task *task;

    LSCHED_TRY(need_attempt(s, id, token, &task));
    if (task->state != LSCHED_TASK_ASSIGNED && task->state != LSCHED_TASK_CANCELLING)
        return refuse_state(s, task, "have its assignment undone");
    task->attempts--;
    move_unless_cancelled(s, task, LSCHED_TASK_QUEUED);
    return LSCHED_OK;
}

static lsched_status read_requeue(lsched *s, lsched_requeue *how, const lsched_requeue *given)
{
    *how = (lsched_requeue){0};
    if (given == NULL)
        return LSCHED_OK;
    LSCHED_TRY(lsched__read_struct(how, sizeof *how, given, "lsched_requeue", &s->error));
    LSCHED_TRY(lsched__check_flags(how->flags, 0, "lsched_requeue.flags", &s->error));
    LSCHED_TRY(lsched__check_flags(how->reserved, 0, "lsched_requeue.reserved", &s->error));
    if (how->cause > LSCHED_CAUSE_PREEMPTION)
        return REFUSE(s, LSCHED_E_INVALID, "there is no cause %" PRIu32, how->cause);
    LSCHED_TRY(need_not_negative(s, how->time_limit_ns, "time_limit_ns"));
    return need_not_negative(s, how->delay_ns, "delay_ns");
}

/* Writes what a requeue changes into a spec, and sets the `LSCHED_TASK_SET_*` bits of that. */
static lsched_status read_changes(lsched *s, const struct task *task, const lsched_requeue *how,
                                  lsched_task_spec *spec, uint32_t *fields)
{
    struct amounts request, changes;

    LSCHED_TRY(
        lsched__amounts_read(&changes, &how->request, &s->books.catalog, "the request", &s->error));
    *fields = (changes.stated != 0 ? LSCHED_TASK_SET_REQUEST : 0) |
              (how->time_limit_ns != 0 ? LSCHED_TASK_SET_TIME_LIMIT : 0);
    *spec = (lsched_task_spec){.flags = task->exclusive ? LSCHED_TASK_FLAG_EXCLUSIVE : 0,
                               .time_limit_ns = how->time_limit_ns};
    task_request_as_stated(task, &request);
    FOR_EACH_BIT (r, changes.stated)
        request.of[r] = changes.of[r];
    lsched__amounts_write(&spec->request, request.of, request.stated | changes.stated);
    return LSCHED_OK;
}

static lsched_status retry_as_asked(lsched *s, struct task *task, const lsched_requeue *how,
                                    bool *queued)
{
    lsched_task_spec spec;
    struct task_change change;
    uint32_t fields;

    LSCHED_TRY(read_changes(s, task, how, &spec, &fields));
    if (task->state == LSCHED_TASK_CANCELLING) {
        lsched__task_move(s, task, LSCHED_TASK_CANCELLED);
        return LSCHED_OK;
    }
    if (fields == 0) {
        *queued = lsched__task_retry(s, task, (enum lsched_cause)how->cause);
        return LSCHED_OK;
    }
    LSCHED_TRY(lsched__task_change_prepare(s, task, &spec, fields, &change));
    *queued = lsched__task_retry(s, task, (enum lsched_cause)how->cause);
    if (*queued)
        lsched__task_change(s, task, &change);
    else
        lsched__task_change_discard(s, &change);
    return LSCHED_OK;
}

lsched_status lsched_task_requeue(lsched *s, uint64_t id, uint64_t token, const lsched_requeue *how)
{
    lsched_requeue ours;
    struct task *task;
    bool queued = false;

    LSCHED_TRY(need_move(s, id, token, LSCHED_TASK_QUEUED, "be requeued", &task));
    LSCHED_TRY(read_requeue(s, &ours, how));
    LSCHED_TRY(retry_as_asked(s, task, &ours, &queued));

    /* The timer takes the room that was kept for the attempt's deadline. */
    if (queued && ours.delay_ns > 0) {
        lsched__index_remove_task(&s->queue, task);
        lsched__task_set_timer(&s->books, task, time_after(s->books.now, ours.delay_ns));
    }
    return LSCHED_OK;
}

lsched_status lsched_task_failed(lsched *s, uint64_t id, uint64_t token)
{
    return end_as(s, id, token, LSCHED_TASK_FAILED, "fail");
}

lsched_status lsched_task_stopped(lsched *s, uint64_t id, uint64_t token)
{
    struct task *task;

    LSCHED_TRY(need_attempt(s, id, token, &task));
    if (task->state != LSCHED_TASK_CANCELLING)
        return refuse_state(s, task, "be reported as stopped; cancel it first");
    lsched__task_move(s, task, LSCHED_TASK_CANCELLED);
    return LSCHED_OK;
}
