#include "model/task.h"

#define TO(state) BIT(LSCHED_TASK_##state)

bool lsched__state_leads_to(enum lsched_state from, enum lsched_state to)
{
    static const uint32_t next_states[STATE_COUNT] = {
        [LSCHED_TASK_QUEUED] = TO(ASSIGNED) | TO(FAILED) | TO(CANCELLED),
        [LSCHED_TASK_ASSIGNED] =
            TO(RUNNING) | TO(WAITING_RETRIEVAL) | TO(QUEUED) | TO(FAILED) | TO(CANCELLING),
        [LSCHED_TASK_RUNNING] = TO(WAITING_RETRIEVAL) | TO(QUEUED) | TO(FAILED) | TO(CANCELLING),
        [LSCHED_TASK_WAITING_RETRIEVAL] = TO(DONE) | TO(QUEUED) | TO(FAILED) | TO(CANCELLED),
        [LSCHED_TASK_CANCELLING] = TO(CANCELLED),
    };

    return (next_states[from] & BIT(to)) != 0;
}

const char *lsched_state_name(uint32_t state)
{
    static const char names[STATE_COUNT][20] = {
        "QUEUED",     "ASSIGNED", "RUNNING", "WAITING_RETRIEVAL",
        "CANCELLING", "DONE",     "FAILED",  "CANCELLED"};

    return state < STATE_COUNT ? names[state] : "UNKNOWN";
}

bool lsched__task_need_extras(struct books *books, struct task *task)
{
    if (task->extras == NULL) {
        task->extras = lsched__calloc(&books->allocator, 1, sizeof *task->extras);
        if (task->extras == NULL)
            return false;
        list_init(&task->extras->dependents);
    }
    return true;
}

void lsched__task_free(struct books *books, struct task *task)
{
    if (task->extras != NULL) {
        lsched__free(&books->allocator, task->extras->preferred);
        lsched__free(&books->allocator, task->extras->dependencies);
        lsched__free(&books->allocator, task->extras);
    }
    lsched__free(&books->allocator, task);
}

void lsched__task_set_request(struct task *task, const struct amounts *request)
{
    memcpy(task->request, request->of, sizeof task->request);
    if (task->extras != NULL)
        memcpy(task->extras->named, request->of + BUILT_IN_RESOURCES, sizeof task->extras->named);
    task->nonzero = (uint16_t)request->nonzero;
    task->stated = (uint16_t)request->stated;
}

bool lsched__timers_reserve(struct books *books)
{
    return lsched__heap_reserve(&books->timers, &books->allocator,
                                books->timers.count + books->attempts + 1);
}

void lsched__task_set_timer(struct books *books, struct task *task, int64_t time)
{
    if (task->timer != 0)
        lsched__heap_remove(&books->timers, &task->timer);
    if (time > books->now)
        lsched__heap_push(&books->timers, time, &task->timer);
}

bool lsched__task_is_eligible(const struct task *task)
{
    struct amounts request;

    if (task->state != LSCHED_TASK_QUEUED || task->held || task->timer != 0 ||
        (task->extras != NULL && task->extras->unmet > 0))
        return false;
    if (!qos_bounds_tasks(task->class->qos))
        return true;
    task_request(task, &request);
    return lsched__qos_admits(task->class->qos, &request, task->time_limit);
}
