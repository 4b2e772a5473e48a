/* Workers joining, changing and leaving. */
#include "model/reference/reference.h"

#define WORKER_FLAGS 0x3u
#define WORKER_FIELDS 0xfu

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
    if (fields & LSCHED_WORKER_SET_END)
        worker->end = spec->end_ns == LSCHED_NEVER ? 0 : spec->end_ns;
    if (fields & LSCHED_WORKER_SET_LABELS)
        worker->labels = label_bits(ref, spec->labels, spec->label_count);

    int64_t gpus = worker->total[GPUS];
    return refused | REFUSE_IF(worker->end < 0, INVALID) |
           REFUSE_IF(gpus % 1000 != 0 || (!worker->batch && gpus > LSCHED_MAX_GPUS * 1000),
                     INVALID);
}

refusals ref_worker_add(struct reference *ref, const lsched_worker_spec *spec)
{
    struct worker worker = {.id = spec->id,
                            .batch = spec->flags & LSCHED_WORKER_BATCH_QUEUE,
                            .draining = spec->flags & LSCHED_WORKER_DRAINING};
    refusals refused = apply(ref, &worker, spec, WORKER_FIELDS) |
                       REFUSE_IF(spec->flags & ~WORKER_FLAGS, UNSUPPORTED) |
                       REFUSE_IF(spec->id == 0, INVALID) |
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
    if (!refused)
        *worker = draft;
    return refused;
}

refusals ref_worker_drain(struct reference *ref, uint64_t id)
{
    struct worker *worker = find_worker(ref, id);

    if (worker == NULL)
        return REFUSE(NOT_FOUND);
    worker->draining = true;
    return 0;
}

refusals ref_worker_resume(struct reference *ref, uint64_t id)
{
    struct worker *worker = find_worker(ref, id);

    if (worker == NULL)
        return REFUSE(NOT_FOUND);
    worker->draining = worker->drain_reported = false;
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
    }
    if (ref->worker_hold.reserved && ref->reserved_worker == worker)
        ref->worker_hold = (struct hold){0};
    worker->gone = true;
    return 0;
}
