#include "scheduler/learning.h"

#include "policy/changes.h"

static void resize_task(lsched *s, struct task *task)
{
    struct amounts before, request;
    struct sizing sizing;
    bool is_queued = task->state == LSCHED_TASK_QUEUED;

    task_request(task, &before);
    lsched__task_sizing(task, &sizing);
    lsched__sizing_resolve(&sizing, &request);
    if (request.stated == before.stated && memcmp(request.of, before.of, sizeof request.of) == 0)
        return;

    /* A reservation names its devices. */
    if (is_queued && request.of[GPUS] != before.of[GPUS])
        lsched__task_withdraw(&s->policy, task);
    else if (is_queued)
        lsched__task_resizing(&s->policy, task);
    lsched__task_set_sizing(task, &sizing, &request);
    if (is_queued)
        lsched__task_refile(&s->policy, task);
}

void lsched__category_resize_tasks(lsched *s, const struct category *category)
{
    LIST_FOR_EACH (struct category_part, part, &category->tasks, link)
        resize_task(s, part->task);
}

void lsched__learn_from(lsched *s, const struct attempt *attempt)
{
    struct category *category = task_category(attempt->task);

    if (category == NULL || attempt->peak_memory <= category->peak_memory)
        return;

    bool grows = learned_size(attempt->peak_memory) > learned_size(category->peak_memory);
    category->peak_memory = attempt->peak_memory;
    if (grows && category->learns)
        lsched__category_resize_tasks(s, category);
}

bool lsched__size_up(const struct attempt *attempt, struct sizing *sizing)
{
    int64_t had =
        attempt->active ? attempt->charged.amounts.of[MEMORY] : attempt->task->request[MEMORY];
    int64_t most = lsched__sizing_most_memory(sizing);

    if (sizing->category == NULL || !sizing->category->learns)
        return false;

    /* With no stated amount, doubling past the worker could leave it waiting for ever. */
    if (most == UNLIMITED)
        most = attempt->worker->total.of[MEMORY];
    sizing->retry_memory =
        max64(sizing->retry_memory, min64(max64(2 * had, attempt->peak_memory), most));
    return had > 0 && had < most;
}
