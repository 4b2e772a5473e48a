/* Calls that report on an attempt, by its token. */
#include "model/decline.h"
#include "policy/forecast.h"
#include "scheduler/commit.h"
#include "scheduler/learning.h"
#include "scheduler/replicas.h"
#include "scheduler/tokens.h"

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
    lsched__commit_running(s, task, s->books.now);
    return LSCHED_OK;
}

lsched_status lsched_task_measured(lsched *s, uint64_t id, uint64_t token,
                                   const lsched_resources *peak)
{
    struct amounts amounts;
    struct task *task;

    LSCHED_TRY(need_active(s, id, token, "be measured", &task));
    LSCHED_TRY(need_pointer(s, peak, "peak"));
    LSCHED_TRY(lsched__amounts_read(&amounts, peak, &s->books.catalog, "the peak", &s->error));
    task->attempt->peak_memory = max64(task->attempt->peak_memory, amounts.of[MEMORY]);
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
    if (disk_bytes <= task->attempt->charged.amounts.of[DISK])
        return LSCHED_OK;
    *growth += disk_bytes - task->attempt->charged.amounts.of[DISK];
    if (*growth >
        MOST_CHARGED - task->attempt->worker->used.of[DISK] - task->attempt->worker->replica_bytes)
        return REFUSE(s, LSCHED_E_INVALID,
                      "disk_bytes of task %" PRIu64 " is %" PRId64
                      ", which would put more than 2^62 bytes on its worker",
                      task->link.id, disk_bytes);
    return LSCHED_OK;
}

static void finish(lsched *s, struct task *task, int64_t disk_bytes)
{
    struct attempt *attempt = task->attempt;

    if (task->state == LSCHED_TASK_CANCELLING) {
        lsched__task_move(s, task, LSCHED_TASK_CANCELLED);
        return;
    }
    if (disk_bytes == LSCHED_DISK_AS_GRANTED)
        disk_bytes = attempt->charged.amounts.of[DISK];
    if (task_has(task, PART_INPUTS))
        lsched__inputs_are_there(s, task);
    lsched__attempt_leaving(&s->policy, attempt, true);
    lsched__attempt_finish(&s->books, attempt, disk_bytes);
    lsched__task_move(s, task, LSCHED_TASK_WAITING_RETRIEVAL);
    /* Its disk is still on its way to the task that it made room for. */
    if (attempt->is_victim)
        lsched__attempt_changed(&s->policy, attempt);
    declines_end_on_change(&s->books, attempt->worker);
    if (attempt->peak_memory != 0)
        lsched__learn_from(s, attempt);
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

    LSCHED_TRY(need_assignment(s, id, token, "have its assignment undone", &task));
    if (lsched__task_take_back(s, task))
        lsched__task_review_terms(s, task);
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
    if (attempt_is_preempted(task->attempt)) {
        lsched__task_move(s, task, LSCHED_TASK_QUEUED);
        lsched__task_review_terms(s, task);
        return LSCHED_OK;
    }
    if (task->state != LSCHED_TASK_CANCELLING)
        return refuse_state(s, task, "be reported as stopped; cancel it first");
    lsched__task_move(s, task, LSCHED_TASK_CANCELLED);
    return LSCHED_OK;
}
