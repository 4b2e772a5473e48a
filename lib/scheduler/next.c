/* Time passing, and tasks starting. */
#include "policy/choose.h"
#include "scheduler/feeds.h"
#include "scheduler/transitions.h"

static void ring_timer(lsched *s, struct task *task)
{
    if (task->attempt != NULL) {
        lsched__attempt_pass_deadline(&s->books, task->attempt);
        lsched__event_raise(s, attempt_event(task->attempt, LSCHED_EVENT_TIME_LIMIT));
    } else {
        lsched__task_set_timer(&s->books, task, 0);
        lsched__index_add_task(&s->queue, task);
    }
}

lsched_status lsched_set_time(lsched *s, int64_t now_ns)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(check_time(now_ns, &s->error));
    if (now_ns < s->books.now)
        return REFUSE(s, LSCHED_E_INVALID, "time cannot go back from %" PRId64 " to %" PRId64 " ns",
                      s->books.now, now_ns);

    const struct heap *timers = &s->books.timers;
    lsched__books_advance(&s->books, now_ns);
    while (timers->count > 0 && timers->entries[0].key <= now_ns)
        ring_timer(s, CONTAINER_OF(timers->entries[0].slot, struct task, timer));
    return LSCHED_OK;
}

int64_t lsched_next_deadline(const lsched *s)
{
    if (s == NULL)
        return LSCHED_NEVER;

    const struct heap *timers = &s->books.timers;
    return min64(timers->count > 0 ? timers->entries[0].key : LSCHED_NEVER,
                 lsched__choice_expires(&s->queue));
}

static lsched_status assign(lsched *s, lsched_assignment *assignment)
{
    struct placement placement;
    lsched_status status = lsched__choose(&s->queue, &placement);

    if (status == LSCHED_NONE)
        return status;
    if (status != LSCHED_OK || !events_reserve(s, EVENTS_PER_ATTEMPT) ||
        !feeds_reserve(s, 1 + CHANGES_PER_ATTEMPT) ||
        !lsched__attempt_begin(&s->books, placement.task, placement.worker, &placement.grant,
                               placement.devices))
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to assign a task");

    struct task *task = placement.task;
    lsched__task_move(s, task, LSCHED_TASK_ASSIGNED);
    s->assignments++;
    assignment->attempt = ++task->attempts;
    assignment->task = task->link.id;
    assignment->worker = placement.worker->link.id;
    assignment->token = task->attempt->token;
    assignment->gpu_devices = placement.devices;
    assignment->time_limit_ns = task->attempt->time_limit;
    lsched__amounts_write(&assignment->grant, placement.grant.of, 0);
    return LSCHED_OK;
}

lsched_status lsched_next(lsched *s, lsched_assignment *assignment)
{
    lsched_assignment ours;

    LSCHED_TRY(need_handle(s));
    if (assignment != NULL && assignment->size == sizeof ours)
        return assign(s, assignment);
    LSCHED_TRY(lsched__check_output(assignment, "lsched_assignment", &s->error));
    LSCHED_TRY(assign(s, &ours));
    lsched__write_struct(assignment, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_next_many(lsched *s, lsched_assignment *assignments, size_t element_size,
                               size_t capacity, size_t *count)
{
    lsched_status status = LSCHED_NONE;
    lsched_assignment ours;

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(need_pointer(s, count, "count"));
    *count = 0;
    if (capacity == 0)
        return REFUSE(s, LSCHED_E_INVALID, "the capacity for assignments is 0");
    LSCHED_TRY(
        lsched__check_array(assignments, element_size, capacity, "lsched_assignment", &s->error));
    while (*count < capacity && (status = assign(s, &ours)) == LSCHED_OK)
        lsched__write_element(assignments, element_size, (*count)++, &ours, sizeof ours);
    return *count > 0 ? LSCHED_OK : status;
}
