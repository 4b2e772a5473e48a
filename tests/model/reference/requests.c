/* "Requests": what a task waits for, by its own amounts, its category and what that has learned. */
#include "model/reference/reference.h"

#include <stdio.h>

#define CATEGORY_FIELDS 0x7u
#define SIZE_STEP (64 * LSCHED_MIB)

static int64_t stated_for(const struct task *task, int resource)
{
    return task->own[resource] != UNSTATED || task->category == NULL
               ? task->own[resource]
               : task->category->request[resource];
}

static bool learns(const struct task *task)
{
    return task->category != NULL && task->category->learns;
}

static int64_t memory_for(const struct task *task)
{
    int64_t stated = stated_for(task, MEMORY);

    if (!learns(task) ||
        (task->category->peak == 0 && (stated != UNSTATED || task->retry_memory == 0)))
        return stated;

    int64_t size = greater(task->category->size, greater(task->retry_memory, task->floors[MEMORY]));
    return stated == UNSTATED ? size : lesser(size, stated);
}

void settle_request(struct task *task)
{
    for (int r = 0; r < RESOURCES; r++) {
        int64_t amount = r == MEMORY ? memory_for(task) : stated_for(task, r);

        if (r <= DISK)
            task->unstated[r] = amount == UNSTATED;
        if (amount == UNSTATED && r <= DISK && task->floors[r] != 0)
            amount = task->floors[r];
        task->request[r] = amount != UNSTATED ? amount : r == CORES ? LSCHED_CORE : 0;
    }
    task->request[SLOTS] = 1;
}

size_t count_members(const struct reference *ref, const struct category *category)
{
    size_t count = 0;

    EACH_TASK (ref, task)
        count += !has_ended(task) && task->category == category;
    return count;
}

static void resize_members(struct reference *ref, const struct category *category)
{
    EACH_TASK (ref, task) {
        int64_t milligpus = task->request[GPUS];

        if (task->category != category || has_ended(task))
            continue;
        settle_request(task);
        if (task->request[GPUS] != milligpus || !within_qos_bounds(task))
            end_reservations(ref, task);
    }
}

static int64_t rounded_up(int64_t peak)
{
    return (peak + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP;
}

static int64_t most_memory_on(const struct worker *worker)
{
    return lesser(at_least_zero(worker->total[MEMORY] - worker->outside[MEMORY]),
                  worker->max_request[MEMORY]);
}

static int64_t reach_of(const struct reference *ref, const struct task *task)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);
    int64_t reach = most_memory_on(task->worker);

    EACH_WORKER (ref, worker) {
        bool suits = !worker->draining && admits(worker, task);

        for (int r = 0; r < RESOURCES; r++)
            suits &=
                r == MEMORY || ref->resources[r].shared || task->request[r] <= worker->total[r];
        if (suits)
            reach = greater(reach, most_memory_on(worker));
    }
    for (size_t i = 0; i < count; i++)
        reach = lesser(reach, limits[i]->total[MEMORY]);
    return lesser(reach, task->qos->max_request[MEMORY]);
}

void learn_from(struct reference *ref, const struct task *task)
{
    if (task->category == NULL || task->attempt.peak <= task->category->peak)
        return;
    task->category->peak = task->attempt.peak;
    task->category->size =
        greater(task->category->size, lesser(rounded_up(task->attempt.peak), reach_of(ref, task)));
    resize_members(ref, task->category);
    ref->rare[RARE_LEARNED] += learns(task);
}

bool size_up(struct reference *ref, struct task *task)
{
    int64_t had = is_active(task) ? task->attempt.held[MEMORY] : task->request[MEMORY];
    int64_t most = stated_for(task, MEMORY);

    if (!learns(task))
        return false;

    int64_t size = greater(2 * had, task->attempt.peak);
    if (most == UNSTATED) {
        most = reach_of(ref, task);
        size = size != 0 ? size : most_memory_on(task->worker);
    }
    task->retry_memory = greater(task->retry_memory, lesser(size, most));
    ref->rare[RARE_FREE_RETRY] += had > 0 && had < most;
    return had > 0 && had < most;
}

refusals ref_task_measured(struct reference *ref, uint64_t id, uint64_t token,
                           const lsched_resources *peak)
{
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, ACTIVE, 0) | check_amounts(ref, peak);

    if (!refused)
        task->attempt.peak = greater(task->attempt.peak, peak->memory_bytes);
    return refused;
}

static refusals check_category(const struct reference *ref, const lsched_category_spec *spec,
                               uint32_t fields)
{
    refusals refused = REFUSE_IF(fields & ~CATEGORY_FIELDS, UNSUPPORTED);

    if (fields & LSCHED_CATEGORY_SET_REQUEST)
        refused |= check_request(ref, &spec->request);
    if (fields & LSCHED_CATEGORY_SET_PEAK_MEMORY)
        refused |= REFUSE_IF(spec->peak_memory_bytes < 0, INVALID);
    return refused;
}

refusals ref_category_update(struct reference *ref, const lsched_category_spec *spec,
                             uint32_t fields)
{
    struct category *category = find_category(ref, spec->name);
    refusals refused = check_category(ref, spec, fields) | REFUSE_IF(category == NULL, NOT_FOUND);

    if (category == NULL || refused)
        return refused;
    if (fields & LSCHED_CATEGORY_SET_REQUEST)
        read_amounts(category->request, &spec->request, UNSTATED);
    if (fields & LSCHED_CATEGORY_SET_LEARN)
        category->learns = spec->flags & LSCHED_CATEGORY_LEARN;
    if (fields & LSCHED_CATEGORY_SET_PEAK_MEMORY) {
        category->peak = spec->peak_memory_bytes;
        category->size = rounded_up(category->peak);
    }
    resize_members(ref, category);
    return 0;
}

refusals ref_category_add(struct reference *ref, const lsched_category_spec *spec)
{
    refusals refused = check_category(ref, spec, CATEGORY_FIELDS) |
                       REFUSE_IF(find_category(ref, spec->name), EXISTS);

    if (refused)
        return refused;
    snprintf(ref->categories[ref->category_count++].name, NAME_SIZE, "%s", spec->name);
    return ref_category_update(ref, spec, CATEGORY_FIELDS);
}

refusals ref_category_remove(struct reference *ref, const char *name)
{
    struct category *category = find_category(ref, name);

    if (category == NULL)
        return REFUSE(NOT_FOUND);
    if (count_members(ref, category) != 0)
        return REFUSE(IN_USE);
    category->gone = true;
    return 0;
}
