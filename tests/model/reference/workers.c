/* Workers joining, changing and leaving. */
#include "model/reference/reference.h"

#include <stdio.h>
#include <string.h>

#define WORKER_FLAGS 0x3u
#define WORKER_FIELDS 0x3fu

static refusals set_amounts(const struct reference *ref, int64_t amounts[RESOURCES],
                            const lsched_resources *resources)
{
    refusals refused = check_amounts(ref, resources);

    read_amounts(amounts, resources, 0);
    for (int r = 0; r < RESOURCES; r++)
        refused |= REFUSE_IF(ref->resources[r].shared && amounts[r] != 0, INVALID);
    return refused;
}

/* Writes the chosen fields into a draft, which the caller throws away on a refusal. */
static refusals apply(struct reference *ref, struct worker *worker, const lsched_worker_spec *spec,
                      uint32_t fields)
{
    refusals refused = REFUSE_IF(fields & ~WORKER_FIELDS, UNSUPPORTED);

    if (fields & LSCHED_WORKER_SET_TOTAL)
        refused |= set_amounts(ref, worker->total, &spec->total);
    if (fields & LSCHED_WORKER_SET_OUTSIDE)
        refused |= set_amounts(ref, worker->outside, &spec->outside);
    if (fields & LSCHED_WORKER_SET_MAX_REQUEST) {
        refused |= set_amounts(ref, worker->max_request, &spec->max_request);
        read_amounts(worker->max_request, &spec->max_request, UNLIMITED);
    }
    if (fields & LSCHED_WORKER_SET_MAX_UNRETRIEVED)
        worker->max_unretrieved = spec->max_unretrieved;
    if (fields & LSCHED_WORKER_SET_END)
        worker->end = spec->end_ns == LSCHED_NEVER ? 0 : spec->end_ns;
    if (fields & LSCHED_WORKER_SET_LABELS)
        worker->labels = label_bits(ref, spec->labels, spec->label_count);

    int64_t gpus = worker->total[GPUS];
    return refused | REFUSE_IF(worker->end < 0, INVALID) |
           REFUSE_IF(gpus % 1000 != 0 || (!worker->batch && gpus > LSCHED_MAX_GPUS * 1000),
                     INVALID);
}

refusals shape_worker(struct reference *ref, struct worker *worker, const lsched_worker_spec *spec)
{
    worker->batch = spec->flags & LSCHED_WORKER_BATCH_QUEUE;
    return apply(ref, worker, spec, WORKER_FIELDS) |
           REFUSE_IF(spec->flags & ~WORKER_FLAGS, UNSUPPORTED);
}

refusals ref_worker_add(struct reference *ref, const lsched_worker_spec *spec)
{
    struct worker worker = {.id = spec->id, .draining = spec->flags & LSCHED_WORKER_DRAINING};
    refusals refused = shape_worker(ref, &worker, spec) | REFUSE_IF(spec->id == 0, INVALID) |
                       REFUSE_IF(find_worker(ref, spec->id), EXISTS);

    if (!refused)
        ref->workers[ref->worker_count++] = worker;
    return refused;
}

refusals ref_worker_update(struct reference *ref, const lsched_worker_spec *spec, uint32_t fields)
{
    struct worker *worker = find_worker(ref, spec->id);
    struct worker draft = worker == NULL ? (struct worker){0} : *worker;
    refusals refused = apply(ref, &draft, spec, fields);

    if (worker == NULL)
        return refused | REFUSE(NOT_FOUND);
    if (refused)
        return refused;
    *worker = draft;
    note_worker_changed(ref, worker);
    return 0;
}

refusals ref_worker_drain(struct reference *ref, uint64_t id)
{
    struct worker *worker = find_worker(ref, id);

    if (worker == NULL)
        return REFUSE(NOT_FOUND);
    if (!worker->draining)
        note_worker_changed(ref, worker);
    worker->draining = true;
    return 0;
}

refusals ref_worker_resume(struct reference *ref, uint64_t id)
{
    struct worker *worker = find_worker(ref, id);

    if (worker == NULL)
        return REFUSE(NOT_FOUND);
    if (worker->draining)
        note_worker_changed(ref, worker);
    worker->draining = worker->drain_reported = false;
    return 0;
}

static struct pause *find_pause(struct worker *worker, const char *reason)
{
    struct pause *pause = worker->pauses;

    while (pause < worker->pauses + worker->pause_count && strcmp(pause->reason, reason) != 0)
        pause++;
    return pause;
}

void end_pauses_that_are_over(struct reference *ref, struct worker *worker)
{
    size_t kept = 0;

    for (size_t i = 0; i < worker->pause_count; i++) {
        if (worker->pauses[i].until == 0 || worker->pauses[i].until > ref->now)
            worker->pauses[kept++] = worker->pauses[i];
    }
    if (kept < worker->pause_count)
        note_worker_changed(ref, worker);
    worker->pause_count = kept;
}

refusals ref_worker_unpause(struct reference *ref, uint64_t id, const char *reason)
{
    struct worker *worker = find_worker(ref, id);
    refusals refused = REFUSE_IF(worker == NULL, NOT_FOUND) | REFUSE_IF(*reason == '\0', INVALID);

    if (worker == NULL || refused)
        return refused;

    struct pause *pause = find_pause(worker, reason);
    if (pause < worker->pauses + worker->pause_count)
        pause->until = -1;
    end_pauses_that_are_over(ref, worker);
    return 0;
}

refusals ref_worker_pause(struct reference *ref, uint64_t id, const char *reason, int64_t until)
{
    struct worker *worker = find_worker(ref, id);

    if (worker == NULL || *reason == '\0' || (until != 0 && until <= ref->now))
        return ref_worker_unpause(ref, id, reason);

    struct pause *pause = find_pause(worker, reason);
    worker->pause_count += pause == worker->pauses + worker->pause_count;
    snprintf(pause->reason, sizeof pause->reason, "%s", reason);
    pause->until = until == LSCHED_NEVER ? 0 : until;
    return 0;
}

refusals ref_worker_set_slots(struct reference *ref, uint64_t id, const char *name, uint32_t count,
                              uint32_t flags)
{
    struct worker *worker = find_worker(ref, id);
    refusals refused = REFUSE_IF(worker == NULL, NOT_FOUND) | REFUSE_IF(*name == '\0', INVALID);

    if (worker == NULL || refused)
        return refused;

    int pool = pool_number(ref, name);
    if (count != 0 || worker->slots[pool].total != 0)
        note_worker_changed(ref, worker);
    worker->slots[pool] =
        (struct slots){count, count != 0 && (flags & LSCHED_SLOTS_UNTIL_RETRIEVED)};
    return 0;
}

refusals ref_worker_remove(struct reference *ref, uint64_t id)
{
    struct worker *worker = find_worker(ref, id);

    if (worker == NULL)
        return REFUSE(NOT_FOUND);
    EACH_TASK (ref, task) {
        if (task->worker == worker)
            lose_attempt(ref, task);
        if (task->promise == worker)
            task->promise = NULL;
        end_decline(task, worker);
    }
    worker->gone = true;
    return 0;
}
