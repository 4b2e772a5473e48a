/* Calls on workers. */
#include "policy/holds.h"
#include "scheduler/transitions.h"

#define ALL_WORKER_FLAGS (LSCHED_WORKER_BATCH_QUEUE | LSCHED_WORKER_DRAINING)
#define ALL_WORKER_FIELDS (2 * LSCHED_WORKER_SET_LABELS - 1)

/* The checked values of a spec. */
struct worker_values {
    uint32_t fields;
    struct amounts total, outside;
    int64_t end_ns;
    struct labels labels;
};

static lsched_status read_worker_spec(lsched *s, lsched_worker_spec *ours,
                                      const lsched_worker_spec *given)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__read_struct(ours, sizeof *ours, given, "lsched_worker_spec", &s->error));
    return lsched__check_flags(ours->flags, ALL_WORKER_FLAGS, "lsched_worker_spec.flags",
                               &s->error);
}

static lsched_status read_amounts(lsched *s, struct amounts *amounts, const lsched_resources *given,
                                  const char *field)
{
    const struct catalog *catalog = &s->books.catalog;

    LSCHED_TRY(lsched__amounts_read(amounts, given, catalog, field, &s->error));
    FOR_EACH_BIT (r, amounts->nonzero & catalog->shared)
        return REFUSE(s, LSCHED_E_INVALID, "%s has \"%s\", which belongs to the whole scheduler",
                      field, catalog->names[r]);
    return LSCHED_OK;
}

static lsched_status read_total(lsched *s, struct amounts *total, const lsched_resources *given,
                                bool batch_queue)
{
    LSCHED_TRY(read_amounts(s, total, given, "the worker's total"));
    if (total->of[GPUS] % LSCHED_GPU != 0)
        return REFUSE(s, LSCHED_E_INVALID,
                      "the worker's total has %" PRId64 " milligpus; it must be whole GPUs",
                      total->of[GPUS]);
    if (!batch_queue && total->of[GPUS] > LSCHED_MAX_GPUS * LSCHED_GPU)
        return REFUSE(s, LSCHED_E_INVALID, "the worker has %" PRId64 " GPUs; the most is %d",
                      total->of[GPUS] / LSCHED_GPU, LSCHED_MAX_GPUS);
    return LSCHED_OK;
}

/* On success the caller owns the labels. */
static lsched_status read_values(lsched *s, struct worker_values *values,
                                 const lsched_worker_spec *spec, uint32_t fields, bool batch_queue)
{
    *values = (struct worker_values){.fields = fields};
    if ((fields & LSCHED_WORKER_SET_TOTAL) != 0)
        LSCHED_TRY(read_total(s, &values->total, &spec->total, batch_queue));
    if ((fields & LSCHED_WORKER_SET_OUTSIDE) != 0)
        LSCHED_TRY(read_amounts(s, &values->outside, &spec->outside, "the worker's outside use"));
    if ((fields & LSCHED_WORKER_SET_END) != 0)
        LSCHED_TRY(need_not_negative(s, spec->end_ns, "end_ns"));
    values->end_ns = spec->end_ns != 0 ? spec->end_ns : LSCHED_NEVER;
    if ((fields & LSCHED_WORKER_SET_LABELS) == 0)
        return LSCHED_OK;
    return lsched__labels_read(&values->labels, spec->labels, spec->label_count,
                               &s->books.allocator, &s->error);
}

static void apply_values(lsched *s, struct worker *worker, const struct worker_values *values)
{
    if ((values->fields & LSCHED_WORKER_SET_TOTAL) != 0)
        lsched__worker_set_total(&s->books, worker, &values->total);
    if ((values->fields & LSCHED_WORKER_SET_OUTSIDE) != 0)
        worker->outside = values->outside;
    if ((values->fields & LSCHED_WORKER_SET_END) != 0)
        worker->end_ns = values->end_ns;
    if ((values->fields & LSCHED_WORKER_SET_LABELS) != 0) {
        lsched__index_remove_worker(&s->queue, worker);
        lsched__free(&s->books.allocator, worker->labels.text);
        worker->labels = values->labels;
        lsched__index_add_worker(&s->queue, worker);
    }
    lsched__index_reshape_worker(&s->queue, worker);
}

static void set_draining(lsched *s, struct worker *worker, bool draining)
{
    if (worker->draining == draining)
        return;
    worker->draining = draining;
    s->books.draining_workers += draining ? 1 : UINT64_MAX;
    lsched__index_reshape_worker(&s->queue, worker);
    lsched__report_if_drained(s, worker);
}

lsched_status lsched_worker_add(lsched *s, const lsched_worker_spec *spec)
{
    struct worker_values values;
    lsched_worker_spec ours;
    struct worker *worker = NULL;

    LSCHED_TRY(read_worker_spec(s, &ours, spec));
    if (ours.id == 0)
        return REFUSE(s, LSCHED_E_INVALID, "a worker's id cannot be 0");
    if (worker_find(&s->books, ours.id) != NULL)
        return REFUSE(s, LSCHED_E_EXISTS, "worker %" PRIu64 " already exists", ours.id);

    bool batch_queue = (ours.flags & LSCHED_WORKER_BATCH_QUEUE) != 0;
    bool draining = (ours.flags & LSCHED_WORKER_DRAINING) != 0;
    LSCHED_TRY(read_values(s, &values, &ours, ALL_WORKER_FIELDS, batch_queue));
    if (events_reserve(s, draining))
        worker = lsched__worker_create(&s->books, ours.id);
    if (worker == NULL) {
        lsched__free(&s->books.allocator, values.labels.text);
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for worker %" PRIu64, ours.id);
    }
    worker->batch_queue = batch_queue;
    apply_values(s, worker, &values);
    set_draining(s, worker, draining);
    return LSCHED_OK;
}

lsched_status lsched_worker_update(lsched *s, const lsched_worker_spec *spec, uint32_t fields)
{
    struct worker_values values;
    lsched_worker_spec ours;
    struct worker *worker;

    LSCHED_TRY(read_worker_spec(s, &ours, spec));
    LSCHED_TRY(lsched__check_flags(fields, ALL_WORKER_FIELDS, "fields", &s->error));
    LSCHED_TRY(need_worker(s, ours.id, &worker));
    LSCHED_TRY(read_values(s, &values, &ours, fields, worker->batch_queue));
    apply_values(s, worker, &values);
    return LSCHED_OK;
}

lsched_status lsched_worker_drain(lsched *s, uint64_t id)
{
    struct worker *worker;

    LSCHED_TRY(need_worker(s, id, &worker));
    if (!worker->draining && !events_reserve(s, 1))
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to drain worker %" PRIu64, id);
    set_draining(s, worker, true);
    return LSCHED_OK;
}

lsched_status lsched_worker_resume(lsched *s, uint64_t id)
{
    struct worker *worker;

    LSCHED_TRY(need_worker(s, id, &worker));
    set_draining(s, worker, false);
    return LSCHED_OK;
}

static void lose(lsched *s, struct attempt *attempt)
{
    lsched_event event = attempt_event(attempt, LSCHED_EVENT_REQUEUED);
    struct task *task = attempt->task;

    if (task->state == LSCHED_TASK_CANCELLING) {
        event.kind = LSCHED_EVENT_CANCELLED;
        lsched__event_raise(s, event);
        lsched__task_move(s, task, LSCHED_TASK_CANCELLED);
    } else if (lsched__task_retry(s, task, LSCHED_CAUSE_LOSS)) {
        lsched__event_raise(s, event);
    }
}

lsched_status lsched_worker_remove(lsched *s, uint64_t id)
{
    struct worker *worker;

    LSCHED_TRY(need_worker(s, id, &worker));
    set_draining(s, worker, false); /* A worker that is gone is not reported as drained. */
    if (worker == s->queue.reserved_worker)
        lsched__hold_end(&s->queue, &s->queue.worker_hold);
    LIST_FOR_EACH (struct attempt, attempt, &worker->attempts, on_worker)
        lose(s, attempt);
    lsched__index_remove_worker(&s->queue, worker);
    lsched__worker_destroy(&s->books, worker);
    return LSCHED_OK;
}

lsched_status lsched_worker_get(lsched *s, uint64_t id, lsched_worker_info *info)
{
    int64_t used[LSCHED_MAX_RESOURCES], left[LSCHED_MAX_RESOURCES];
    struct worker *worker;

    LSCHED_TRY(need_worker(s, id, &worker));
    LSCHED_TRY(lsched__check_output(info, "lsched_worker_info", &s->error));

    lsched_worker_info ours = {.flags = (worker->batch_queue ? LSCHED_WORKER_BATCH_QUEUE : 0) |
                                        (worker->draining ? LSCHED_WORKER_DRAINING : 0),
                               .id = id,
                               .end_ns = worker->end_ns != LSCHED_NEVER ? worker->end_ns : 0,
                               .reserved_for = worker == s->queue.reserved_worker
                                                   ? s->queue.worker_hold.task->link.id
                                                   : 0};

    memcpy(ours.tasks, worker->tasks_by_state, sizeof worker->tasks_by_state);
    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++) {
        used[r] = (s->books.catalog.shared & BIT(r)) != 0 ? 0 : worker->used.of[r];
        left[r] = worker->total.of[r] - worker->outside.of[r] - used[r];
    }
    lsched__amounts_write(&ours.total, worker->total.of, 0);
    lsched__amounts_write(&ours.outside, worker->outside.of, 0);
    lsched__amounts_write(&ours.used, used, 0);
    lsched__amounts_write(&ours.free, left, 0);
    for (uint32_t d = 0; d < LSCHED_MAX_GPUS; d++)
        ours.gpu_used[d] = (uint16_t)worker->used.devices[d];
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_worker_list(lsched *s, uint64_t *ids, size_t capacity, size_t *count)
{
    size_t listed = 0;

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(need_array(s, ids, capacity, "ids"));
    LSCHED_TRY(need_pointer(s, count, "count"));
    *count = s->books.workers.count;
    LIST_FOR_EACH (struct worker, worker, &s->books.workers_by_age, by_age) {
        if (listed == capacity)
            return LSCHED_OK;
        ids[listed++] = worker->link.id;
    }
    return LSCHED_OK;
}
