/* Submitting and changing queued tasks. */
#include "model/reference/reference.h"

#define TASK_FLAGS 0x1fu
#define TASK_FIELDS 0x1fffu

void settle_qos(const struct reference *ref, struct task *task)
{
    if (!task->chose_qos)
        task->qos = task->request[GPUS] > 0 && ref->gpu_qos ? ref->gpu_qos : ref->default_qos;
}

static refusals set_request(struct reference *ref, struct task *task, const lsched_task_spec *spec)
{
    const lsched_resources floors = {.millicores = spec->min_millicores,
                                     .memory_bytes = spec->min_memory_bytes,
                                     .disk_bytes = spec->min_disk_bytes};

    read_amounts(task->own, &spec->request, UNSTATED);
    for (int r = CORES; r <= DISK; r++)
        task->floors[r] = lsched_resources_get(&floors, (uint32_t)r);
    task->exclusive = spec->flags & LSCHED_TASK_FLAG_EXCLUSIVE;
    task->fills_in = (spec->flags & LSCHED_TASK_FLAG_FILL_IN) || states_any(&floors);
    return check_request(ref, &spec->request) | check_amounts(ref, &floors);
}

static refusals set_category(struct reference *ref, struct task *task, const char *name)
{
    struct category *category = find_category(ref, name);

    if (category != task->category)
        task->retry_memory = 0;
    task->category = category;
    return REFUSE_IF(name != NULL && category == NULL, NOT_FOUND);
}

static refusals add_inputs(struct reference *ref, struct task *task, const uint64_t *ids,
                           size_t count, bool local)
{
    for (size_t i = 0; i < count; i++) {
        struct data *data = find_data(ref, ids[i]);

        if (data == NULL)
            return REFUSE(NOT_FOUND);
        if (find_input(task, data) == NULL)
            task->inputs[task->input_count++] = (struct input){data, local};
    }
    return 0;
}

refusals check_denial(const struct task *task)
{
    return REFUSE_IF(task->qos->deny && alone_breaks_a_limit(task), NEVER);
}

/* Writes the chosen fields into a draft, which the caller throws away on a refusal. */
static refusals apply(struct reference *ref, struct task *task, const lsched_task_spec *spec,
                      uint32_t fields)
{
    refusals refused = 0;

    if (fields & LSCHED_TASK_SET_REQUEST)
        refused |= set_request(ref, task, spec);
    if (fields & LSCHED_TASK_SET_CATEGORY)
        refused |= set_category(ref, task, spec->category);
    settle_request(task);
    if (fields & LSCHED_TASK_SET_QOS) {
        task->chose_qos = spec->qos != NULL;
        task->qos = find_qos(ref, spec->qos);
        refused |= REFUSE_IF(task->qos == NULL, UNKNOWN_QOS);
    }
    if (fields & (LSCHED_TASK_SET_REQUEST | LSCHED_TASK_SET_CATEGORY | LSCHED_TASK_SET_QOS))
        settle_qos(ref, task);
    if (fields & LSCHED_TASK_SET_ACCOUNT) {
        task->account = find_account(ref, spec->account);
        refused |= REFUSE_IF(task->account == NULL, UNKNOWN_ACCOUNT);
    }
    if (fields & LSCHED_TASK_SET_PRIORITY)
        task->priority = spec->priority;
    if (fields & LSCHED_TASK_SET_TIME_LIMIT)
        task->time_limit = spec->time_limit_ns;
    if (fields & LSCHED_TASK_SET_NOT_BEFORE)
        task->not_before = spec->not_before_ns;
    if (fields & LSCHED_TASK_SET_WORKERS) {
        task->pin = spec->worker;
        task->labels = label_bits(ref, spec->labels, spec->label_count);
        task->any_labels = label_bits(ref, spec->any_labels, spec->any_label_count);
    }
    if (fields & LSCHED_TASK_SET_PREFERRED) {
        task->preferred_count = spec->preferred_count;
        for (size_t i = 0; i < spec->preferred_count; i++)
            task->preferred[i] = spec->preferred[i];
    }
    if (fields & LSCHED_TASK_SET_INPUTS) {
        task->input_count = 0;
        refused |= add_inputs(ref, task, spec->local_inputs, spec->local_input_count, true);
        refused |= add_inputs(ref, task, spec->inputs, spec->input_count, false);
    }
    if (fields & LSCHED_TASK_SET_SLOT)
        task->pool = pool_number(ref, spec->slot);
    if (fields & LSCHED_TASK_SET_NOT_AFTER)
        task->not_after = spec->not_after_ns;
    if (fields & LSCHED_TASK_SET_WORKER_LIFE)
        task->worker_life = spec->min_worker_life_ns;
    return refused | REFUSE_IF(task->time_limit < 0 || task->not_before < 0 ||
                                   task->not_after < 0 || task->worker_life < 0,
                               INVALID);
}

static int64_t queued_under(const struct reference *ref, const struct limit *limit)
{
    int64_t count = 0;

    EACH_TASK (ref, task)
        count += task->state == LSCHED_TASK_QUEUED && is_under(task, limit);
    return count;
}

/* `before` is the task as it was, or NULL for a new one. */
static refusals check_admission(const struct reference *ref, const struct task *task,
                                const struct task *before)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);
    refusals refused = check_denial(task);

    for (size_t i = 0; i < count; i++) {
        if (limits[i]->max_queued == UNLIMITED || (before != NULL && is_under(before, limits[i])))
            continue;
        refused |= REFUSE_IF(limits[i]->max_queued == 0, NEVER) |
                   REFUSE_IF(queued_under(ref, limits[i]) >= limits[i]->max_queued, QUEUE_FULL);
    }
    return refused & REFUSE(NEVER) ? REFUSE(NEVER) : refused;
}

static uint32_t retries(uint32_t stated, bool zero_counts, uint32_t by_default)
{
    return stated != 0 || zero_counts ? stated : by_default;
}

static refusals add_dependency(struct task *task, struct task *other)
{
    if (other == NULL)
        return REFUSE(NOT_FOUND);
    for (size_t i = 0; i < task->dependency_count; i++) {
        if (task->dependencies[i] == other)
            return 0;
    }
    task->dependencies[task->dependency_count++] = other;
    return 0;
}

refusals ref_task_submit(struct reference *ref, const lsched_task_spec *spec)
{
    struct task task = {
        .id = spec->id,
        .on_hold = spec->flags & LSCHED_TASK_FLAG_HELD,
        .overtaken_at = LSCHED_NEVER,
        .declined_since = LSCHED_NEVER,
        .failure_retries =
            retries(spec->failure_retries, spec->flags & LSCHED_TASK_FLAG_NO_FAILURE_RETRIES, 3),
        .loss_retries =
            retries(spec->loss_retries, spec->flags & LSCHED_TASK_FLAG_NO_LOSS_RETRIES, 5),
    };
    refusals refused = apply(ref, &task, spec, TASK_FIELDS);

    if (!refused)
        refused = check_admission(ref, &task, NULL);
    for (size_t i = 0; i < spec->dependency_count; i++)
        refused |= add_dependency(&task, find_task(ref, spec->dependencies[i]));
    refused |= REFUSE_IF(spec->id == 0, INVALID) | REFUSE_IF(find_task(ref, spec->id), EXISTS) |
               REFUSE_IF(spec->flags & ~TASK_FLAGS, UNSUPPORTED);
    if (refused)
        return refused;
    task.turn = turn_of(ref, &task);
    ref->tasks[ref->task_count++] = task;
    return 0;
}

refusals ref_task_submit_many(struct reference *ref, const lsched_task_spec *specs,
                              size_t element_size, size_t count)
{
    size_t count_before = ref->task_count;
    refusals refused = REFUSE_IF(element_size != sizeof *specs, INVALID);

    for (size_t i = 0; i < count && !refused; i++)
        refused = ref_task_submit(ref, &specs[i]);
    if (refused)
        ref->task_count = count_before;
    return refused;
}

refusals ref_task_update(struct reference *ref, const lsched_task_spec *spec, uint32_t fields)
{
    const uint32_t checked_again = LSCHED_TASK_SET_REQUEST | LSCHED_TASK_SET_TIME_LIMIT |
                                   LSCHED_TASK_SET_QOS | LSCHED_TASK_SET_ACCOUNT |
                                   LSCHED_TASK_SET_CATEGORY;
    struct task *task = find_task(ref, spec->id);
    refusals refused = REFUSE_IF(fields & ~TASK_FIELDS, UNSUPPORTED);

    if (task == NULL)
        return refused | REFUSE(NOT_FOUND);
    if (has_ended(task) || (task->worker != NULL && fields != LSCHED_TASK_SET_PRIORITY))
        return refused | REFUSE(STATE);

    struct task draft = *task;
    refused |= apply(ref, &draft, spec, fields);
    if (!refused && (fields & checked_again))
        refused = check_admission(ref, &draft, task);
    if (refused || fields == 0)
        return refused;
    if (fields & LSCHED_TASK_SET_INPUTS) {
        task->input_count = 0;
        forget_idle_wants(ref);
    }
    *task = draft;
    end_reservations(ref, task);
    return 0;
}

static refusals set_on_hold(struct reference *ref, uint64_t id, bool on_hold)
{
    struct task *task = find_task(ref, id);

    if (task == NULL)
        return REFUSE(NOT_FOUND);
    if (task->state != LSCHED_TASK_QUEUED)
        return REFUSE(STATE);
    task->on_hold = on_hold;
    return 0;
}

refusals ref_task_hold(struct reference *ref, uint64_t id)
{
    return set_on_hold(ref, id, true);
}

refusals ref_task_release(struct reference *ref, uint64_t id)
{
    return set_on_hold(ref, id, false);
}

refusals ref_task_forget(struct reference *ref, uint64_t id)
{
    struct task *task = find_task(ref, id);

    if (task == NULL)
        return REFUSE(NOT_FOUND);
    if (!has_ended(task))
        return REFUSE(STATE);
    task->gone = true;
    return 0;
}
