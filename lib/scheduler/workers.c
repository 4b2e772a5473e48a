/* Calls on workers. */
#include "model/decline.h"
#include "policy/changes.h"
#include "scheduler/replicas.h"
#include "scheduler/transitions.h"
#include "scheduler/worker_values.h"

static void apply_values(lsched *s, struct worker *worker, const struct worker_values *values)
{
    if ((values->fields & LSCHED_WORKER_SET_TOTAL) != 0)
        lsched__worker_set_total(&s->books, worker, &values->total);
    if ((values->fields & LSCHED_WORKER_SET_OUTSIDE) != 0)
        worker->outside = values->outside;
    if ((values->fields & LSCHED_WORKER_SET_MAX_REQUEST) != 0)
        worker->max_request = values->max_request;
    if ((values->fields & LSCHED_WORKER_SET_MAX_UNRETRIEVED) != 0)
        worker->max_unretrieved = values->max_unretrieved;
    if ((values->fields & LSCHED_WORKER_SET_END) != 0) {
        worker->end_ns = values->end_ns;
        lsched__worker_note_end(&s->policy, worker);
    }
    if ((values->fields & LSCHED_WORKER_SET_LABELS) != 0) {
        lsched__free(&s->books.allocator, worker->labels.text);
        worker->labels = values->labels;
        lsched__worker_relabel(&s->policy, worker);
    }
    declines_end_on_change(&s->books, worker);
    worker_reshape(&s->books, worker);
}

static void set_draining(lsched *s, struct worker *worker, bool draining)
{
    if (worker->draining == draining)
        return;
    worker->draining = draining;
    s->books.draining_workers += draining ? 1 : UINT64_MAX;
    declines_end_on_change(&s->books, worker);
    worker_reshape(&s->books, worker);
    lsched__report_if_drained(s, worker);
}

lsched_status lsched_worker_add(lsched *s, const lsched_worker_spec *spec)
{
    struct worker_values values;
    lsched_worker_spec ours;
    struct worker *worker = NULL;

    LSCHED_TRY(lsched__read_worker_spec(s, &ours, spec));
    if (ours.id == 0)
        return REFUSE(s, LSCHED_E_INVALID, "a worker's id cannot be 0");
    if (worker_find(&s->books, ours.id) != NULL)
        return REFUSE(s, LSCHED_E_EXISTS, "worker %" PRIu64 " already exists", ours.id);

    bool batch_queue = (ours.flags & LSCHED_WORKER_BATCH_QUEUE) != 0;
    bool draining = (ours.flags & LSCHED_WORKER_DRAINING) != 0;
    LSCHED_TRY(lsched__read_worker_values(s, &values, &ours, ALL_WORKER_FIELDS, batch_queue));
    if (events_reserve(s, draining ? WORDS_PER_DRAIN : 0))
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

    LSCHED_TRY(lsched__read_worker_spec(s, &ours, spec));
    LSCHED_TRY(lsched__check_flags(fields, ALL_WORKER_FIELDS, "fields", &s->error));
    LSCHED_TRY(need_worker(s, ours.id, &worker));
    LSCHED_TRY(lsched__read_worker_values(s, &values, &ours, fields, worker->batch_queue));
    apply_values(s, worker, &values);
    return LSCHED_OK;
}

lsched_status lsched_worker_drain(lsched *s, uint64_t id)
{
    struct worker *worker;

    LSCHED_TRY(need_worker(s, id, &worker));
    if (!worker->draining && !events_reserve(s, WORDS_PER_DRAIN))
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
        lsched__task_review_terms(s, task);
    }
}

lsched_status lsched_worker_remove(lsched *s, uint64_t id)
{
    struct worker *worker;

    LSCHED_TRY(need_worker(s, id, &worker));
    set_draining(s, worker, false); /* A worker that is gone is not reported as drained. */
    lsched__worker_unreserve(&s->policy, worker);
    LIST_FOR_EACH (struct attempt, attempt, &worker->attempts, on_worker)
        lose(s, attempt);
    LIST_FOR_EACH (struct replica, replica, &worker->replicas, of_worker)
        lsched__replica_is_gone(s, replica);
    declines_end_on_change(&s->books, worker);
    LIST_FOR_EACH (struct decline, decline, &worker->timed_declines, of_worker)
        lsched__decline_end(&s->books, decline);

    lsched__worker_forget(&s->policy, worker);
    LIST_FOR_EACH (struct slots, slots, &worker->slots, of_worker) {
        slots->total = 0;
        lsched__slots_tidy(&s->books, slots);
    }
    lsched__worker_destroy(&s->books, worker);
    return LSCHED_OK;
}

lsched_status lsched_worker_get(lsched *s, uint64_t id, lsched_worker_info *info)
{
    int64_t used[LSCHED_MAX_RESOURCES], left[LSCHED_MAX_RESOURCES];
    struct worker *worker;

    LSCHED_TRY(need_worker(s, id, &worker));
    LSCHED_TRY(lsched__check_output(info, "lsched_worker_info", &s->error));

    lsched_worker_info ours = {.flags = worker_flags(worker) |
                                        (list_is_empty(&worker->pauses) ? 0 : LSCHED_WORKER_PAUSED),
                               .id = id,
                               .end_ns = worker->end_ns != LSCHED_NEVER ? worker->end_ns : 0,
                               .reserved_for = reserved_for(worker->reservation),
                               .replica_bytes = worker->replica_bytes};
    memcpy(ours.tasks, worker->tasks_by_state, sizeof worker->tasks_by_state);
    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++) {
        used[r] = (s->books.catalog.shared & BIT(r)) != 0 ? 0 : worker->used.of[r];
        used[r] += r == DISK ? worker->replica_bytes : 0;
        left[r] = worker->total.of[r] - worker->outside.of[r] - used[r];
    }
    lsched__amounts_write(&ours.total, worker->total.of, 0);
    lsched__amounts_write(&ours.outside, worker->outside.of, 0);
    lsched__amounts_write(&ours.used, used, 0);
    lsched__amounts_write(&ours.free, left, 0);
    for (uint32_t d = 0; d < LSCHED_MAX_GPUS; d++)
        ours.gpu_used[d] = (uint16_t)min64(worker->used.devices[d], UINT16_MAX);
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_worker_list(lsched *s, uint64_t *ids, size_t capacity, size_t *count)
{
    size_t listed = 0;

    LSCHED_TRY(need_id_list(s, ids, capacity, count));
    *count = s->books.workers.count;
    LIST_FOR_EACH (struct worker, worker, &s->books.workers_by_age, by_age) {
        if (listed == capacity)
            return LSCHED_OK;
        ids[listed++] = worker->link.id;
    }
    return LSCHED_OK;
}
