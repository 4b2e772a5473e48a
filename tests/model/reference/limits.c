/* "Limits": those above a task, their room, and what else makes a task eligible. */
#include "model/reference/reference.h"

bool is_within(const struct account *account, const struct account *ancestor)
{
    while (account != NULL && account != ancestor)
        account = account->parent;
    return account != NULL;
}

bool is_under(const struct task *task, const struct limit *limit)
{
    if (limit->qos != NULL && limit->qos != task->qos)
        return false;
    if (limit->scope == LSCHED_SCOPE_QOS_ACCOUNT)
        return task->account == limit->account;
    return limit->account == NULL || is_within(task->account, limit->account);
}

size_t limits_above(const struct task *task, struct limit *limits[MOST_LIMITS_ABOVE])
{
    const struct account *account = task->account;
    size_t count = 0;

    limits[count++] = account->limit_in_qos[task->qos->index];
    for (; account->parent != NULL; account = account->parent)
        limits[count++] = account->limit;
    limits[count++] = task->qos->limit;
    limits[count++] = account->limit;
    return count;
}

bool is_set(const struct limit *limit)
{
    for (int r = 0; r <= SLOTS; r++) {
        if (limit->total[r] != UNLIMITED)
            return true;
    }
    return false;
}

bool restricts(const struct limit *limit, const int64_t amounts[SLOTS + 1])
{
    for (int r = 0; r <= SLOTS; r++) {
        if (limit->total[r] != UNLIMITED && (r == SLOTS || amounts[r] != 0))
            return true;
    }
    return false;
}

int64_t left_in(const struct limit *limit, int resource)
{
    return limit->total[resource] - limit->held[resource];
}

int64_t promised_in(const struct reference *ref, const struct limit *limit, int resource)
{
    int64_t sum = 0;

    EACH_OF(ref->promised, task)
    sum += is_under(task, limit) ? task->request[resource] : 0;
    return sum;
}

int64_t leaving_in(const struct reference *ref, const struct limit *limit, int resource)
{
    int64_t sum = 0;

    EACH_OF(ref->yielding, task)
    sum += task->attempt.is_victim && is_under(task, limit) ? task->attempt.held[resource] : 0;
    return sum;
}

int64_t plain_limit_room(const struct reference *ref, const struct limit *limit, int resource)
{
    int64_t promised = promised_in(ref, limit, resource);

    return left_in(limit, resource) -
           (promised == 0 ? 0 : at_least_zero(promised - leaving_in(ref, limit, resource)));
}

int64_t limit_potential(const struct reference *ref, const struct limit *limit, int resource)
{
    int64_t room = limit->total[resource];

    EACH_OF(ref->under_way, task)
    room -= is_staying(ref, task) && is_under(task, limit) ? task->attempt.held[resource] : 0;
    return at_least_zero(room);
}

bool within_qos_bounds(const struct task *task)
{
    const struct qos *qos = task->qos;

    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] > qos->max_request[r] || task->request[r] < qos->min_request[r])
            return false;
    }
    return qos->max_time_limit == 0 || task->time_limit <= qos->max_time_limit;
}

bool alone_breaks_a_limit(const struct task *task)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    for (size_t i = 0; i < count; i++) {
        for (int r = 0; r <= SLOTS; r++) {
            if (task->request[r] > limits[i]->total[r])
                return true;
        }
    }
    return !within_qos_bounds(task);
}

bool waits_for_a_task(const struct task *task)
{
    for (size_t i = 0; i < task->dependency_count; i++) {
        if (task->dependencies[i]->state != LSCHED_TASK_DONE)
            return true;
    }
    return false;
}

bool is_due(const struct reference *ref, const struct task *task)
{
    if (task->state != LSCHED_TASK_QUEUED || task->on_hold || task->not_before > ref->now)
        return false;
    EACH_INPUT(task, input)
    {
        if (is_missing(input))
            return false;
    }
    return !waits_for_a_task(task);
}

bool is_eligible(const struct reference *ref, const struct task *task)
{
    return is_due(ref, task) && within_qos_bounds(task);
}
