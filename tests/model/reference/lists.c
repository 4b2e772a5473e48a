/* Questions about many tasks: lists, counts of reasons and demand. */
#include "model/reference/reference.h"

#include <string.h>

static bool has_reason(const struct reference *ref, const struct task *task,
                       const struct task *head, const lsched_task_filter *filter)
{
    bool names_account = filter->account != NULL && (filter->scope == LSCHED_SCOPE_ACCOUNT ||
                                                     filter->scope == LSCHED_SCOPE_QOS_ACCOUNT);
    struct reasons reasons;

    ref_task_why(ref, task, head, &reasons);
    for (const struct reason *each = reasons.list; each < reasons.list + reasons.count; each++) {
        if ((filter->reasons == 0 || (filter->reasons >> each->reason & 1)) &&
            (filter->scope == 0 || filter->scope == each->scope) &&
            (!names_account || strcmp(each->account->name, filter->account) == 0))
            return true;
    }
    return false;
}

static bool passes(struct reference *ref, const struct task *task, const struct task *head,
                   const lsched_task_filter *filter)
{
    if (filter->states != 0 && !(filter->states >> task->state & 1))
        return false;
    if (filter->qos != NULL && (has_ended(task) || task->qos != find_qos(ref, filter->qos)))
        return false;
    if (filter->account != NULL &&
        (has_ended(task) || !is_within(task->account, find_account(ref, filter->account))))
        return false;
    if (filter->worker != 0 && (task->worker == NULL || task->worker->id != filter->worker))
        return false;
    return (filter->reasons == 0 && filter->scope == 0) || has_reason(ref, task, head, filter);
}

size_t ref_task_list(struct reference *ref, const lsched_task_filter *filter, uint64_t *ids)
{
    const struct task *head = blocking_head(ref);
    const struct task *sorted[MOST_TASKS];
    size_t count = 0;

    EACH_TASK (ref, task) {
        if (!passes(ref, task, head, filter))
            continue;
        size_t place = count++;
        for (; place > 0 && !has_ended(task) &&
               (has_ended(sorted[place - 1]) || ranks_before(ref, task, sorted[place - 1]));
             place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = task;
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = sorted[i]->id;
    return count;
}

void ref_count_reasons(struct reference *ref, const lsched_task_filter *filter,
                       uint64_t counts[LSCHED_REASON_SLOTS])
{
    const struct task *head = blocking_head(ref);
    struct reasons reasons;

    memset(counts, 0, LSCHED_REASON_SLOTS * sizeof *counts);
    EACH_TASK (ref, task) {
        bool has[LSCHED_REASON_SLOTS] = {false};

        if (task->state != LSCHED_TASK_QUEUED || !passes(ref, task, head, filter))
            continue;
        ref_task_why(ref, task, head, &reasons);
        has[0] = reasons.count == 0;
        for (size_t i = 0; i < reasons.count; i++)
            has[reasons.list[i].reason] = true;
        for (int reason = 0; reason < LSCHED_REASON_SLOTS; reason++)
            counts[reason] += has[reason];
    }
}

bool waits_only_for_workers(const struct reference *ref, const struct task *task)
{
    if (!is_eligible(ref, task) || task->promise != NULL)
        return false;

    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);
    for (size_t i = 0; i < count; i++) {
        for (int r = 0; r <= SLOTS; r++) {
            if (limits[i]->total[r] != UNLIMITED && task->request[r] != 0 &&
                task->request[r] > plain_limit_room(ref, limits[i], r))
                return false;
        }
    }
    return true;
}
