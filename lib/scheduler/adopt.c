/* Taking in an attempt that began without the books knowing. */
#include "scheduler/commit.h"
#include "scheduler/feeds.h"
#include "scheduler/transitions.h"

#include <libsched/host.h>

static lsched_status read_grant(lsched *s, const lsched_assignment *given, struct start *start)
{
    struct claim *grant = &start->grant;
    struct amounts stated;
    struct room room;
    char text[LSCHED_FORMAT_SIZE];

    LSCHED_TRY(read_request(s, &stated, &given->grant, "the grant"));
    task_claim(start->task, grant);
    if (stated.stated != 0)
        grant->amounts = stated;

    int64_t milligpus = grant->amounts.of[GPUS];
    int64_t devices = start->worker->batch_queue ? 0 : device_count_for(milligpus);
    if (given->gpu_devices != 0 && __builtin_popcountll(given->gpu_devices) != devices)
        return REFUSE(s, LSCHED_E_INVALID,
                      "gpu_devices names %d, but a grant of %s GPU%s on worker %" PRIu64
                      " takes %" PRId64,
                      __builtin_popcountll(given->gpu_devices),
                      lsched_format_milli(milligpus, text, sizeof text),
                      milligpus == LSCHED_GPU ? "" : "s", given->worker, devices);
    lsched__room_beside(&s->books, start->worker, &start->worker->used, &room);
    grant->devices = given->gpu_devices != 0 ? given->gpu_devices
                                             : lsched__room_choose_devices(&room, milligpus, 0);
    return lsched__check_countable(s, start);
}

static lsched_status check_is_current(lsched *s, const struct start *start)
{
    const struct task *task = start->task;
    const struct attempt *known = task->attempt;

    if (state_has_ended(task->state) || (known != NULL && known->token > start->token) ||
        (known != NULL && known->token < start->token && task->state == LSCHED_TASK_CANCELLING))
        return REFUSE(s, LSCHED_E_STALE,
                      "the attempt with token %" PRIu64 " is over: task %" PRIu64 " is %s%s",
                      start->token, task->link.id, lsched_state_name(task->state),
                      known != NULL ? " with another" : "");
    if (known != NULL && known->token == start->token && known->worker != start->worker)
        return REFUSE(s, LSCHED_E_INVALID,
                      "the attempt with token %" PRIu64 " is on worker %" PRIu64 ", not %" PRIu64,
                      start->token, known->worker->link.id, start->worker->link.id);
    return LSCHED_OK;
}

static lsched_status read_start(lsched *s, const lsched_assignment *given, struct start *start)
{
    char text[LSCHED_FORMAT_SIZE];

    LSCHED_TRY(need_task(s, given->task, &start->task));
    LSCHED_TRY(need_worker(s, given->worker, &start->worker));
    LSCHED_TRY(need_not_negative(s, given->time_limit_ns, "time_limit_ns"));
    if (given->token == 0 || given->token > INT64_MAX)
        return REFUSE(s, LSCHED_E_INVALID,
                      "the token is %" PRIu64 "; it must be from 1 to below 2^63", given->token);
    if (start->time > s->books.now)
        return REFUSE(s, LSCHED_E_INVALID, "the attempt's start is %s after the present",
                      lsched_format_duration(max64(start->time - s->books.now, LSCHED_MILLISECOND),
                                             text, sizeof text));
    start->token = given->token;
    LSCHED_TRY(check_is_current(s, start));
    start->time_limit =
        given->time_limit_ns != 0 ? given->time_limit_ns : task_time_limit(start->task);
    return read_grant(s, given, start);
}

/* It runs, so whatever it was waiting for has happened. */
static void stop_waiting(lsched *s, struct task *task)
{
    if (task->attempt != NULL)
        lsched__task_move(s, task, LSCHED_TASK_QUEUED);
    lsched__task_leave_queue(s, task);
    task->held = false;
    task_set_timer(&s->books, task, 0);
    lsched__task_drop_dependencies(s, task);
    lsched__task_enter_queue(s, task);
}

lsched_status lsched_task_adopt(lsched *s, const lsched_assignment *attempt, int64_t started_ns)
{
    struct start start = {.time = started_ns};
    lsched_assignment given;

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__read_struct(&given, sizeof given, attempt, "lsched_assignment", &s->error));
    LSCHED_TRY(read_start(s, &given, &start));

    struct task *task = start.task;
    if (task->attempt == NULL || task->attempt->token != start.token) {
        struct attempt *adopted = lsched__commit_prepare(s, &start);

        if (adopted == NULL)
            return refuse_no_memory(s, given.task);
        stop_waiting(s, task);
        lsched__commit_start(s, adopted, &start);
        adopted->hosts_grant = true;
        if (given.attempt != 0)
            task->attempts = given.attempt;
        if (start.token > s->books.last_token)
            s->books.last_token = start.token;
    }
    if (task->state == LSCHED_TASK_ASSIGNED)
        lsched__commit_running(s, task, started_ns);
    return LSCHED_OK;
}
