/* Ends a trace with the reference's records as they were at the disagreement, as a comment. */
#include "model/world.h"

static void put_amounts(const struct world *w, const char *title, const int64_t *amounts)
{
    fprintf(w->trace, " %s", title);
    for (int r = 0; r < w->ref->resource_count; r++) {
        if (amounts[r] == UNLIMITED)
            fprintf(w->trace, "%c-", r == 0 ? ' ' : '/');
        else
            fprintf(w->trace, "%c%" PRId64, r == 0 ? ' ' : '/', amounts[r]);
    }
}

/* Leaves out a value of 0 or LSCHED_NEVER. */
static void put_number(const struct world *w, const char *title, int64_t value)
{
    if (value != 0 && value != LSCHED_NEVER)
        fprintf(w->trace, " %s %" PRId64, title, value);
}

static void put_flag(const struct world *w, const char *title, bool holds)
{
    if (holds)
        fprintf(w->trace, " %s", title);
}

static void put_reservation(const struct world *w, const struct reservation *reservation)
{
    if (reservation->owner == NULL)
        return;
    put_number(w, "RESERVED for", (int64_t)reservation->owner->id);
    put_number(w, "birth", (int64_t)reservation->birth);
    put_number(w, "devices", (int64_t)reservation->devices);
    put_number(w, reservation->binds ? "binds, shadow" : "due",
               reservation->binds ? reservation->shadow : reservation->due);
}

static void put_task(const struct world *w, const struct task *task)
{
    fprintf(w->trace, "  task %" PRIu64 " %s \"%s\"(%" PRId32 ") of \"%s\"", task->id,
            lsched_state_name(task->state), task->qos->name, task->qos->priority,
            task->account->name);
    put_amounts(w, "of", task->worker != NULL ? task->attempt.held : task->request);
    put_number(w, "priority", task->priority);
    put_number(w, "time limit", time_limit_of(task));
    put_number(w, "pin", (int64_t)task->pin);
    put_number(w, "labels", (int64_t)(task->labels | task->any_labels));
    put_number(w, "pool", task->pool);
    put_number(w, "input bytes", claim_on(task, NULL).input_bytes);
    put_number(w, "declines", (int64_t)task->decline_count);
    put_number(w, "overtaken at", task->overtaken_at);
    put_number(w, "PROMISED", task->promise == NULL ? 0 : (int64_t)task->promise->id);
    put_number(w, "devices", (int64_t)task->attempt.devices);
    put_number(w, "deadline", task->attempt.deadline);
    put_flag(w, "exclusive", task->exclusive);
    put_flag(w, "overtook", task->attempt.overtook);
    put_flag(w, "borrows", task->attempt.borrows);
    put_flag(w, "stays", is_staying(w->ref, task));
    put_flag(w, "preemptible", is_preemptible(w->ref, task));
    put_flag(w, "victim", task->attempt.is_victim);
    fputc('\n', w->trace);
}

static void put_worker(const struct world *w, const struct worker *worker)
{
    fprintf(w->trace, "worker %" PRIu64, worker->id);
    put_amounts(w, "potential", worker->potential.amount);
    put_amounts(w, "plain", worker->plain.amount);
    put_number(w, "end", worker->end);
    put_number(w, "labels", (int64_t)worker->labels);
    put_flag(w, "batch", worker->batch);
    put_flag(w, "closed", !is_open(worker));
    put_flag(w, "clogged", is_clogged(worker));
    put_reservation(w, &worker->reservation);
    fputc('\n', w->trace);
    EACH_ON(worker->tasks, task)
    put_task(w, task);
}

static void put_limit(const struct world *w, const struct limit *limit)
{
    if (!is_set(limit) || limit->queued == 0)
        return;
    fprintf(w->trace, "limit of scope %" PRIu32 " \"%s\" \"%s\"", limit->scope,
            limit->qos == NULL ? "" : limit->qos->name,
            limit->account == NULL ? "" : limit->account->name);
    put_amounts(w, "total", limit->total);
    put_amounts(w, "held", limit->held);
    put_number(w, "slots", limit->total[SLOTS]);
    put_number(w, "running", limit->held[SLOTS]);
    put_reservation(w, &limit->reservation);
    fputc('\n', w->trace);
}

void dump_reference(const struct world *w)
{
    uint64_t ids[MOST_TASKS];

    recount(w->ref);
    fprintf(w->trace, "/* The reference at %" PRId64 ":\n", w->ref->now);
    EACH_WORKER (w->ref, worker)
        put_worker(w, worker);
    EACH_LIMIT(w->ref, limit)
    put_limit(w, limit);

    fputs("eligible, in rank order\n", w->trace);
    size_t count = ref_task_list(w->ref, &(lsched_task_filter){.states = IN(QUEUED)}, ids);
    for (size_t i = 0; i < count; i++) {
        if (is_eligible(w->ref, find_task(w->ref, ids[i])))
            put_task(w, find_task(w->ref, ids[i]));
    }
    fputs("*/\n", w->trace);
}
