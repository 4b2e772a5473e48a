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

static int64_t most_memory_on(const struct worker *worker)
{
    return cut_to_bound(&worker->max_request, MEMORY, worker_usable(worker, MEMORY));
}

static bool suits_but_for_memory(const struct books *books, const struct task *task,
                                 const struct worker *worker)
{
    FOR_EACH_BIT (r, task->nonzero & ~BIT(MEMORY) & ~books->catalog.shared) {
        if (task_amount(task, r) > worker->total.of[r])
            return false;
    }
    return !worker->draining && lsched__selector_admits(books, task->class->selector, worker);
}

/* As much of `bytes` as the task could ever be given. A size of our own making that is larger would
 * leave it waiting for ever. */
static int64_t within_reach(const struct books *books, const struct attempt *attempt, int64_t bytes)
{
    const struct task *task = attempt->task;
    int64_t most = most_memory_on(attempt->worker);

    bytes = cut_to_bound(&task->class->qos->set.max_request, MEMORY, bytes);
    FOR_EACH_QUOTA (quota, task->class)
        bytes = cut_to_bound(&quota->limit->most, MEMORY, bytes);
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age) {
        if (most >= bytes)
            break;
        if (most_memory_on(worker) > most && suits_but_for_memory(books, task, worker))
            most = most_memory_on(worker);
    }
    return min64(bytes, most);
}

void lsched__learn_from(lsched *s, const struct attempt *attempt)
{
    struct category *category = task_category(attempt->task);

    if (category == NULL || attempt->peak_memory <= category->peak_memory)
        return;

    int64_t size = within_reach(&s->books, attempt, learned_size(attempt->peak_memory));
    bool changes = size > category->size || category->peak_memory == 0;

    category->peak_memory = attempt->peak_memory;
    category->size = max64(category->size, size);
    if (changes && category->learns)
        lsched__category_resize_tasks(s, category);
}

bool lsched__size_up(const struct books *books, const struct attempt *attempt,
                     struct sizing *sizing)
{
    if (sizing->category == NULL || !sizing->category->learns)
        return false;

    int64_t had =
        attempt->active ? attempt->charged.amounts.of[MEMORY] : attempt->task->request[MEMORY];
    int64_t most = lsched__sizing_most_memory(sizing), size = max64(2 * had, attempt->peak_memory);

    if (most != UNLIMITED)
        size = min64(size, most);
    else
        size = within_reach(books, attempt, size != 0 ? size : most_memory_on(attempt->worker));
    sizing->retry_memory = max64(sizing->retry_memory, size);
    return had > 0 && had < size;
}
