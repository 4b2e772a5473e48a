/* "What `why` reports", and the lists that are filtered by it. */
#include "model/reference/reference.h"

#include <string.h>

static struct reason *add(struct reasons *reasons, uint32_t reason, uint32_t scope)
{
    struct reason *added = &reasons->list[reasons->count++];

    *added = (struct reason){.reason = reason, .scope = scope, .resource = LSCHED_LACK_NOTHING};
    return added;
}

static void set_amounts(struct reason *reason, int resource, int64_t needed, int64_t available,
                        int64_t total)
{
    reason->resource = resource == SLOTS ? LSCHED_LACK_SLOT : (uint32_t)resource;
    reason->needed = needed;
    reason->available = available;
    reason->total = total;
}

static void add_own_reasons(const struct reference *ref, const struct task *task,
                            struct reasons *reasons)
{
    if (task->on_hold)
        add(reasons, LSCHED_REASON_HELD, LSCHED_SCOPE_TASK);
    if (task->not_before > ref->now)
        add(reasons, LSCHED_REASON_NOT_BEFORE, LSCHED_SCOPE_TASK)->until = task->not_before;
    for (size_t i = 0; i < task->dependency_count; i++) {
        const struct task *other = task->dependencies[i];
        if (other->state != LSCHED_TASK_DONE)
            add(reasons, LSCHED_REASON_DEPENDENCY, LSCHED_SCOPE_TASK)->other_task = other->id;
    }
}

static void add_bound(struct reasons *reasons, const struct qos *qos, uint32_t scope, int resource,
                      int64_t needed, int64_t bound)
{
    struct reason *reason = add(reasons, LSCHED_REASON_TOO_LARGE, scope);

    set_amounts(reason, resource, needed, bound, bound);
    reason->qos = qos;
}

static void add_qos_bounds(const struct task *task, struct reasons *reasons)
{
    const struct qos *qos = task->qos;

    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] > qos->max_request[r])
            add_bound(reasons, qos, LSCHED_SCOPE_QOS_MAX, r, task->request[r], qos->max_request[r]);
    }
    if (qos->max_time_limit != 0 && task->time_limit > qos->max_time_limit)
        add_bound(reasons, qos, LSCHED_SCOPE_QOS_MAX, LSCHED_LACK_TIME, task->time_limit,
                  qos->max_time_limit);
    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] < qos->min_request[r])
            add_bound(reasons, qos, LSCHED_SCOPE_QOS_MIN, r, task->request[r], qos->min_request[r]);
    }
}

static void add_limit(const struct task *task, const struct limit *limit, struct reasons *reasons)
{
    for (int r = 0; r <= SLOTS; r++) {
        int64_t needed = task->request[r], available = seen_limit_room(task, limit, r);
        if (needed <= available)
            continue;

        struct reason *reason = add(reasons, LSCHED_REASON_RESERVATION, limit->scope);
        if (needed > limit->total[r]) {
            reason->reason = LSCHED_REASON_TOO_LARGE;
            available = limit->total[r];
        } else if (needed > plain_limit_room(limit, r)) {
            reason->reason = LSCHED_REASON_LIMIT;
        }
        if (available < plain_limit_room(limit, r))
            reason->other_task = limit->hold.task->id;
        set_amounts(reason, r, needed, available, limit->total[r]);
        reason->qos = limit->qos;
        reason->account = limit->account;
    }
}

static int count_lacking(const struct task *task, const struct room *room)
{
    int count = lacks_sole_use(task, room);

    for (int r = 0; r < RESOURCES; r++)
        count += task->request[r] > room->amount[r];
    return count;
}

static void add_lacking(const struct task *task, const struct worker *worker,
                        const struct room *room, uint32_t kind, struct reasons *reasons)
{
    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] > room->amount[r]) {
            struct reason *reason = add(reasons, kind, LSCHED_SCOPE_WORKER);
            set_amounts(reason, r, task->request[r], room->amount[r], worker->total[r]);
            reason->worker = worker->id;
        }
    }
    if (lacks_sole_use(task, room)) {
        struct reason *reason = add(reasons, kind, LSCHED_SCOPE_WORKER);
        reason->resource = LSCHED_LACK_SOLE_USE;
        reason->worker = worker->id;
    }
}

static void add_worker_reasons(const struct reference *ref, const struct task *task,
                               const struct task *head, struct reasons *reasons)
{
    const struct worker *by_total = NULL, *by_room = NULL;
    bool sees_room = false;

    EACH_WORKER (ref, worker) {
        if (!matches(ref, task, worker))
            continue;
        if (by_total == NULL ||
            count_lacking(task, &worker->whole) < count_lacking(task, &by_total->whole))
            by_total = worker;
        if (fits(task, &worker->whole) &&
            (by_room == NULL ||
             count_lacking(task, &worker->plain) < count_lacking(task, &by_room->plain)))
            by_room = worker;
        sees_room |= fits(task, seen_room(ref, task, worker));
    }

    if (by_total == NULL) {
        add(reasons, LSCHED_REASON_NO_MATCHING_WORKER, LSCHED_SCOPE_WORKER);
    } else if (by_room == NULL) {
        add_lacking(task, by_total, &by_total->whole, LSCHED_REASON_TOO_LARGE, reasons);
    } else if (!fits(task, &by_room->plain)) {
        add_lacking(task, by_room, &by_room->plain, LSCHED_REASON_CAPACITY, reasons);
    } else if (!sees_room) {
        struct reason *reason = add(reasons, LSCHED_REASON_RESERVATION, LSCHED_SCOPE_WORKER);
        reason->worker = ref->reserved_worker->id;
        reason->other_task = ref->worker_hold.task->id;
    } else if (head != NULL && ranks_before(ref, head, task)) {
        add(reasons, LSCHED_REASON_RESERVATION, LSCHED_SCOPE_WORKER)->other_task = head->id;
    }
}

const struct task *blocking_head(struct reference *ref)
{
    const struct task *head = ref->options.order == LSCHED_ORDER_STRICT ? find_head(ref) : NULL;

    return head == NULL || can_start(ref, head) ? NULL : head;
}

void ref_task_why(const struct reference *ref, const struct task *task, const struct task *head,
                  struct reasons *reasons)
{
    reasons->count = 0;
    if (task->state != LSCHED_TASK_QUEUED)
        return;

    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);
    add_own_reasons(ref, task, reasons);
    add_qos_bounds(task, reasons);
    for (size_t i = 0; i < count; i++)
        add_limit(task, limits[i], reasons);
    add_worker_reasons(ref, task, head, reasons);
}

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
