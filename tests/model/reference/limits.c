/* The limits above a task, and the room that it sees in them. */
#include "model/reference/reference.h"

#include <string.h>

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

bool binds(const struct hold *hold, const struct task *task)
{
    return hold->reserved && task->qos->priority <= hold->task->qos->priority &&
           task->oldest_hold > hold->birth;
}

int64_t plain_limit_room(const struct limit *limit, int resource)
{
    if (limit->total[resource] == UNLIMITED)
        return UNLIMITED;
    return at_least_zero(limit->total[resource] - limit->held[resource]);
}

int64_t seen_limit_room(const struct task *task, const struct limit *limit, int resource)
{
    int64_t room = plain_limit_room(limit, resource);

    if (room == UNLIMITED || !binds(&limit->hold, task))
        return room;
    return at_least_zero(room - limit->hold.task->request[resource]);
}

bool fits_limits(const struct task *task)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    for (int r = 0; r <= SLOTS; r++) {
        for (size_t i = 0; i < count && task->request[r] != 0; i++) {
            if (task->request[r] > seen_limit_room(task, limits[i], r))
                return false;
        }
    }
    return true;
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

bool is_eligible(const struct reference *ref, const struct task *task)
{
    if (task->state != LSCHED_TASK_QUEUED || task->on_hold || task->not_before > ref->now)
        return false;
    for (size_t i = 0; i < task->dependency_count; i++) {
        if (task->dependencies[i]->state != LSCHED_TASK_DONE)
            return false;
    }
    return within_qos_bounds(task);
}

void drop_holds(struct reference *ref, const struct task *task)
{
    if (ref->worker_hold.task == task)
        ref->worker_hold = (struct hold){0};
    for (size_t i = 0; i < ref->limit_count; i++) {
        if (ref->limits[i].hold.task == task)
            ref->limits[i].hold = (struct hold){0};
    }
}

static void note_hold(const struct hold *hold)
{
    if (hold->task != NULL && hold->birth < hold->task->oldest_hold)
        hold->task->oldest_hold = hold->birth;
}

static void count_task(const struct task *task)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    for (size_t i = 0; i < count; i++) {
        limits[i]->queued += task->state == LSCHED_TASK_QUEUED;
        for (int r = 0; r <= SLOTS && task->worker != NULL; r++)
            limits[i]->held[r] += task->held[r];
    }
}

void recount(struct reference *ref)
{
    for (size_t i = 0; i < ref->limit_count; i++) {
        memset(ref->limits[i].held, 0, sizeof ref->limits[i].held);
        ref->limits[i].queued = 0;
    }
    EACH_TASK (ref, task) {
        task->oldest_hold = UINT64_MAX;
        if (!has_ended(task))
            count_task(task);
    }
    note_hold(&ref->worker_hold);
    for (size_t i = 0; i < ref->limit_count; i++)
        note_hold(&ref->limits[i].hold);
    recount_rooms(ref);
    recount_rates(ref);
}
