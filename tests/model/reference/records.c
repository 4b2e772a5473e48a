/* Creating the reference, finding its records, and what follows every change. */
#include "model/reference/reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct reference *ref_create(const lsched_options *options)
{
    struct reference *ref = calloc(1, sizeof *ref);

    if (ref == NULL)
        abort();
    ref->options = *options;
    ref->now = options->now_ns;
    if (options->reserve_after_ns == 0 && !(options->flags & LSCHED_OPT_RESERVE_AT_ONCE))
        ref->options.reserve_after_ns = LSCHED_MINUTE;
    if (options->half_life_ns == 0)
        ref->options.half_life_ns = 7 * LSCHED_DAY;
    create_builtins(ref);
    return ref;
}

void ref_destroy(struct reference *ref)
{
    free(ref);
}

struct task *find_task(struct reference *ref, uint64_t id)
{
    EACH_TASK (ref, task) {
        if (task->id == id)
            return task;
    }
    return NULL;
}

struct worker *find_worker(struct reference *ref, uint64_t id)
{
    EACH_WORKER (ref, worker) {
        if (worker->id == id)
            return worker;
    }
    return NULL;
}

struct qos *find_qos(struct reference *ref, const char *name)
{
    EACH_QOS (ref, qos) {
        if (strcmp(qos->name, name == NULL ? "" : name) == 0)
            return qos;
    }
    return NULL;
}

struct account *find_account(struct reference *ref, const char *name)
{
    EACH_ACCOUNT (ref, account) {
        if (strcmp(account->name, name == NULL ? "" : name) == 0)
            return account;
    }
    return NULL;
}

uint64_t label_bits(struct reference *ref, const char *const *labels, size_t count)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < count; i++) {
        size_t known = 0;
        while (known < ref->label_count && strcmp(ref->labels[known], labels[i]) != 0)
            known++;
        if (known == ref->label_count)
            snprintf(ref->labels[ref->label_count++], NAME_SIZE, "%s", labels[i]);
        bits |= UINT64_C(1) << known;
    }
    return bits;
}

void read_amounts(int64_t amounts[RESOURCES], const lsched_resources *resources, int64_t unstated)
{
    for (uint32_t r = 0; r < RESOURCES; r++) {
        int64_t amount = lsched_resources_get(resources, r);
        amounts[r] = amount != 0 || (resources->stated >> r & 1) ? amount : unstated;
    }
}

refusals check_amounts(const struct reference *ref, const lsched_resources *resources)
{
    for (int r = 0; r < RESOURCES; r++) {
        int64_t amount = lsched_resources_get(resources, (uint32_t)r);
        int64_t most = r == CORES || r == GPUS ? LSCHED_MAX_MILLI : LSCHED_MAX_AMOUNT;
        if (amount < 0 || amount > most || (amount != 0 && r >= ref->resource_count))
            return REFUSE(INVALID);
    }
    return 0;
}

void raise_event(struct reference *ref, uint32_t kind, struct task *task, struct worker *worker)
{
    if (ref->event_count == MOST_EVENTS)
        abort();
    ref->events[ref->event_count++] = (struct event){
        .fields = {.kind = kind,
                   .time_ns = ref->now,
                   .task = task == NULL ? 0 : task->id,
                   .worker = worker == NULL ? 0 : worker->id,
                   .token = task == NULL ? 0 : task->token},
        .task = task,
        .call = ref->calls,
    };
}

static bool holds_a_task(const struct reference *ref, const struct worker *worker)
{
    EACH_TASK (ref, task) {
        if (task->worker == worker)
            return true;
    }
    return false;
}

static void drop_if_ineligible(const struct reference *ref, struct hold *hold)
{
    if (hold->task != NULL && !is_eligible(ref, hold->task))
        *hold = (struct hold){0};
}

void after_change(struct reference *ref)
{
    fail_dependents(ref);
    drop_if_ineligible(ref, &ref->worker_hold);
    for (size_t i = 0; i < ref->limit_count; i++)
        drop_if_ineligible(ref, &ref->limits[i].hold);

    EACH_WORKER (ref, worker) {
        if (worker->draining && !worker->drain_reported && !holds_a_task(ref, worker)) {
            worker->drain_reported = true;
            raise_event(ref, LSCHED_EVENT_WORKER_DRAINED, NULL, worker);
        }
    }
    if (ref->options.flags & LSCHED_OPT_AUTO_FORGET) {
        EACH_TASK (ref, task)
            task->gone = has_ended(task);
    }
    ref->calls++;
}
