/* Compares what is read back of a task's and a worker's settings. */
#include "model/world.h"

static void expect_optional_name(struct world *w, const char *library, const char *reference)
{
    expect_name(w, library == NULL ? "(none)" : library, reference == NULL ? "(none)" : reference);
}

static void compare_lists(struct world *w, const lsched_task_spec *spec, const struct task *task)
{
    size_t place = 0;

    EXPECT(task->id, label_bits(w->ref, spec->labels, spec->label_count), task->labels);
    EXPECT(task->id, label_bits(w->ref, spec->any_labels, spec->any_label_count), task->any_labels);
    EXPECT(task->id, spec->preferred_count, task->preferred_count);
    for (size_t i = 0; i < task->preferred_count; i++)
        EXPECT(task->id, spec->preferred[i], task->preferred[i]);

    for (size_t i = 0; i < task->dependency_count; i++) {
        if (task->dependencies[i]->state != LSCHED_TASK_DONE && place++ < spec->dependency_count)
            EXPECT(task->id, spec->dependencies[place - 1], task->dependencies[i]->id);
    }
    EXPECT(task->id, spec->dependency_count, place);

    EXPECT(task->id, spec->local_input_count + spec->input_count, task->input_count);
    for (size_t i = 0; i < task->input_count; i++) {
        bool is_local = i < spec->local_input_count;

        EXPECT(task->id, is_local, task->inputs[i].local);
        EXPECT(task->id,
               is_local ? spec->local_inputs[i] : spec->inputs[i - spec->local_input_count],
               task->inputs[i].data->id);
    }
}

static void compare_task_spec(struct world *w, const struct task *task)
{
    lsched_task_spec spec = {.size = sizeof spec};
    uint64_t id = task->id;
    lsched_status status;

    ASK(w, status, task_get_spec, id, &spec);
    agree(w, "task_get_spec", status, REFUSE_IF(has_ended(task), STATE));
    if (has_ended(task))
        return;
    EXPECT(id, spec.flags,
           flags_of(task) | (task->failure_retries == 0 ? LSCHED_TASK_FLAG_NO_FAILURE_RETRIES : 0) |
               (task->loss_retries == 0 ? LSCHED_TASK_FLAG_NO_LOSS_RETRIES : 0));
    EXPECT(id, spec.priority, task->priority);
    EXPECT(id, spec.time_limit_ns, task->time_limit);
    EXPECT(id, spec.not_before_ns, task->not_before > w->ref->now ? task->not_before : 0);
    EXPECT(id, spec.not_after_ns, task->not_after);
    EXPECT(id, spec.failure_retries, task->failure_retries);
    EXPECT(id, spec.loss_retries, task->loss_retries);
    EXPECT(id, spec.worker, task->pin);
    EXPECT(id, spec.min_worker_life_ns, task->worker_life);
    EXPECT(id, spec.min_millicores, task->floors[CORES]);
    EXPECT(id, spec.min_memory_bytes, task->floors[MEMORY]);
    EXPECT(id, spec.min_disk_bytes, task->floors[DISK]);
    expect_stated(w, "an amount in the spec of task", id, &spec.request, task->own, UNSTATED);
    expect_optional_name(w, spec.qos, task->chose_qos ? task->qos->name : NULL);
    expect_optional_name(w, spec.account, task->account->parent ? task->account->name : NULL);
    expect_optional_name(w, spec.slot, task->pool != 0 ? w->ref->pools[task->pool] : NULL);
    expect_optional_name(w, spec.category, task->category ? task->category->name : NULL);
    compare_lists(w, &spec, task);
}

static void compare_worker_spec(struct world *w, const struct worker *worker)
{
    lsched_worker_spec spec = {.size = sizeof spec};
    uint64_t id = worker->id;
    lsched_status status;

    ASK(w, status, worker_get_spec, id, &spec);
    expect_ok(w, status);
    EXPECT(id, spec.end_ns, worker->end);
    EXPECT(id, spec.max_unretrieved, worker->max_unretrieved);
    EXPECT(id, label_bits(w->ref, spec.labels, spec.label_count), worker->labels);
    expect_amounts(w, "the total in the spec of worker", id, &spec.total, worker->total);
    expect_amounts(w, "the outside use in the spec of worker", id, &spec.outside, worker->outside);
    expect_stated(w, "a largest amount on worker", id, &spec.max_request, worker->max_request,
                  UNLIMITED);
}

void compare_some_specs(struct world *w)
{
    const struct task *task = pick_task(w, UINT32_MAX);
    const struct worker *worker = find_worker(w->ref, pick_worker(w));
    lsched_assignment got = {.size = sizeof got};

    if (worker != NULL)
        compare_worker_spec(w, worker);
    if (task == NULL)
        return;
    compare_task_spec(w, task);
    EXPECT(task->id, lsched_task_get_assignment(w->s, task->id, &got),
           task->worker != NULL ? LSCHED_OK : LSCHED_NONE);
    if (task->worker != NULL)
        compare_assignment(w, &got, task);
}
