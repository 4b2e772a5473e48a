/* "Data": replicas, and the tasks that wait for one. */
#include "model/reference/reference.h"

const struct input *find_input(const struct task *task, const struct data *data)
{
    EACH_INPUT(task, input)
    {
        if (input->data == data)
            return input;
    }
    return NULL;
}

static bool cannot_be_sent(const struct input *input)
{
    return input != NULL && (input->local || input->data->temporary);
}

bool is_missing(const struct input *input)
{
    return cannot_be_sent(input) && input->data->present == 0;
}

int64_t replica_bytes(const struct reference *ref, const struct worker *worker)
{
    int64_t sum = 0;

    EACH_DATA(ref, data)
    sum += worker->replicas[data->index].state == ABSENT ? 0 : data->bytes;
    return sum;
}

size_t count_readers(const struct reference *ref, const struct data *data)
{
    size_t count = 0;

    EACH_TASK (ref, task)
        count += !has_ended(task) && find_input(task, data) != NULL;
    return count;
}

void recount_replicas(struct reference *ref)
{
    EACH_DATA(ref, data)
    {
        data->present = 0;
        EACH_WORKER (ref, worker)
            data->present += worker->replicas[data->index].state == PRESENT;
    }
}

void use_replicas(struct reference *ref, struct task *task)
{
    EACH_INPUT(task, input)
    {
        struct replica *replica = &task->worker->replicas[input->data->index];

        replica->state = replica->state == ABSENT ? ARRIVING : replica->state;
        replica->last_use = ++ref->replica_uses;
        task->attempt.replicas |= 1u << input->data->index;
    }
}

void replicas_arrive(const struct task *task)
{
    EACH_INPUT(task, input)
    {
        if (task->attempt.replicas >> input->data->index & 1)
            task->worker->replicas[input->data->index].state = PRESENT;
    }
}

static bool is_awaited(const struct reference *ref, const struct data *data,
                       const struct worker *worker)
{
    EACH_TASK (ref, task) {
        if (task->worker == worker && (task->attempt.replicas >> data->index & 1))
            return true;
    }
    return false;
}

void drop_unawaited_replicas(const struct reference *ref, struct worker *worker)
{
    EACH_DATA(ref, data)
    {
        struct replica *replica = &worker->replicas[data->index];

        if (replica->state == ARRIVING && !is_awaited(ref, data, worker))
            replica->state = ABSENT;
    }
}

void forget_idle_wants(struct reference *ref)
{
    EACH_DATA(ref, data)
    {
        bool is_needed = false;

        if (!data->wanted)
            continue;
        EACH_TASK (ref, task)
            is_needed |= !has_ended(task) && is_missing(find_input(task, data));
        data->wanted = is_needed;
    }
}

/* Unless the data was lost in this call, all who wait for it came to in this call, in any order. */
static void want_if_awaited(struct reference *ref, struct data *data)
{
    struct event *event = NULL;

    EACH_TASK (ref, task) {
        if (task->state != LSCHED_TASK_QUEUED || !is_missing(find_input(task, data)) ||
            waits_for_a_task(task))
            continue;
        if (event == NULL)
            event = raise_event(ref, LSCHED_EVENT_DATA_WANTED, task, NULL);
        event->fields.data = data->id;
        event->other_names |= data->was_there ? 0 : UINT64_C(1) << task->id % 64;
        data->wanted = true;
    }
    ref->rare[RARE_DATA_WANTED] += data->wanted;
}

void want_missing_data(struct reference *ref)
{
    forget_idle_wants(ref);
    EACH_DATA(ref, data)
    {
        if (data->present == 0 && !data->wanted)
            want_if_awaited(ref, data);
        data->was_there = data->present != 0;
    }
}

static refusals check_bytes(int64_t bytes)
{
    return REFUSE_IF(bytes < 0 || bytes > LSCHED_MAX_AMOUNT, INVALID);
}

refusals ref_data_add(struct reference *ref, const lsched_data_spec *spec)
{
    refusals refused = check_bytes(spec->bytes) | REFUSE_IF(spec->id == 0, INVALID) |
                       REFUSE_IF(find_data(ref, spec->id), EXISTS);

    if (refused)
        return refused;
    ref->data[ref->data_count] = (struct data){.id = spec->id,
                                               .temporary = spec->flags & LSCHED_DATA_TEMPORARY,
                                               .index = ref->data_count,
                                               .bytes = spec->bytes};
    ref->data_count++;
    return 0;
}

refusals ref_data_resize(struct reference *ref, uint64_t id, int64_t bytes)
{
    struct data *data = find_data(ref, id);
    refusals refused = check_bytes(bytes) | REFUSE_IF(data == NULL, NOT_FOUND);

    if (data != NULL && !refused)
        data->bytes = bytes;
    return refused;
}

static void remove_replica(struct reference *ref, const struct data *data, struct worker *worker)
{
    if (worker->replicas[data->index].state == ABSENT)
        return;
    worker->replicas[data->index].state = ABSENT;
    EACH_TASK (ref, task) {
        if (task->worker == worker)
            task->attempt.replicas &= ~(1u << data->index);
    }
    note_worker_changed(ref, worker);
}

refusals ref_data_remove(struct reference *ref, uint64_t id)
{
    struct data *data = find_data(ref, id);

    if (data == NULL)
        return REFUSE(NOT_FOUND);
    if (count_readers(ref, data) != 0)
        return REFUSE(IN_USE);
    EACH_WORKER (ref, worker)
        remove_replica(ref, data, worker);
    data->gone = true;
    return 0;
}

refusals ref_data_add_replica(struct reference *ref, uint64_t id, uint64_t worker_id)
{
    const struct data *data = find_data(ref, id);
    struct worker *worker = find_worker(ref, worker_id);

    if (data == NULL || worker == NULL)
        return REFUSE(NOT_FOUND);

    struct replica *replica = &worker->replicas[data->index];
    if (replica->state == ABSENT)
        replica->last_use = ++ref->replica_uses;
    if (replica->state != PRESENT)
        note_worker_changed(ref, worker);
    replica->state = PRESENT;
    return 0;
}

refusals ref_data_remove_replica(struct reference *ref, uint64_t id, uint64_t worker_id)
{
    const struct data *data = find_data(ref, id);
    struct worker *worker = find_worker(ref, worker_id);

    if (data == NULL || worker == NULL)
        return REFUSE(NOT_FOUND);
    remove_replica(ref, data, worker);
    return 0;
}
