/* Packs the demand into workers of one shape: first fit, the largest tasks first. Like tasks go as
 * one batch, and workers that are filled alike as one group, so a million of a few sizes are cheap.
 */
#include "policy/workers_needed.h"

#include "policy/demand.h"
#include "policy/rooms.h"

/* Tasks of one association and size. */
struct batch {
    const struct task *task; /* One of them. */
    uint64_t count;
    uint64_t share; /* Their largest part of the worker, in 2^-32. */
};

enum {
    RECENT_BATCHES = 64,
    OPEN_GROUPS = 64
};

/* Workers that are filled alike. */
struct bins {
    uint64_t count;
    int64_t left[LSCHED_MAX_RESOURCES];
};

struct estimate {
    const struct books *books;
    const struct worker *shape;
    struct room room;
    struct batch *batches;
    size_t batch_count, batch_capacity;
    size_t recent[RECENT_BATCHES]; /* By a hash of the size: 1 + an index, or 0. */
    bool failed;
    struct bins open[OPEN_GROUPS];
    uint64_t workers;
};

/* By size, and then by whose they are; 0 if they belong in one batch. */
static int compare_tasks(const struct task *a, const struct task *b)
{
    FOR_EACH_BIT (r, a->nonzero | b->nonzero) {
        if (task_amount(a, r) != task_amount(b, r))
            return task_amount(a, r) > task_amount(b, r) ? -1 : 1;
    }
    if (a->exclusive != b->exclusive)
        return a->exclusive ? -1 : 1;
    if (a->class->account != b->class->account)
        return a->class->account->whole.age < b->class->account->whole.age ? -1 : 1;
    return a->class->qos == b->class->qos ? 0 : strcmp(a->class->qos->name, b->class->qos->name);
}

static void gather_task(void *context, const struct task *task, uint64_t count)
{
    struct estimate *estimate = context;
    const struct selector *selector = task->class->selector;
    uint64_t share = task->exclusive ? UINT64_C(1) << 32 : 0, hash = 0;
    struct claim claim;

    task_claim(task, &claim);
    if (selector_is_narrow(selector) || selector->pool != NULL ||
        !room_fits(&estimate->room, &claim) ||
        !lsched__task_matches(estimate->books, task, estimate->shape))
        return;
    FOR_EACH_BIT (r, task->nonzero) {
        uint64_t part = (uint64_t)(((u128)(uint64_t)claim.amounts.of[r] << 32) /
                                   (uint64_t)estimate->room.of[r]);

        share = part > share ? part : share;
        hash = ids_hash(hash + (uint64_t)claim.amounts.of[r]);
    }

    size_t *recent = &estimate->recent[hash % RECENT_BATCHES];
    if (*recent != 0 && compare_tasks(estimate->batches[*recent - 1].task, task) == 0) {
        estimate->batches[*recent - 1].count += count;
    } else if (lsched__grow(&estimate->books->allocator, &estimate->batches,
                            &estimate->batch_capacity, estimate->batch_count + 1,
                            sizeof *estimate->batches)) {
        estimate->batches[estimate->batch_count] = (struct batch){task, count, share};
        *recent = ++estimate->batch_count;
    } else {
        estimate->failed = true;
    }
}

static bool batch_before(const struct batch *a, const struct batch *b)
{
    return a->share != b->share ? a->share > b->share : compare_tasks(a->task, b->task) < 0;
}

/* A heap sort, since qsort may call malloc. */
static void sort_batches(struct batch *batches, size_t count)
{
    for (size_t start = count / 2, end = count; end > 1;) {
        struct batch sinking = start > 0 ? batches[--start] : batches[--end];
        size_t at = start;

        if (end < count)
            batches[end] = batches[0];
        for (size_t child; (child = 2 * at + 1) < end; at = child) {
            child += child + 1 < end && batch_before(&batches[child], &batches[child + 1]);
            if (!batch_before(&sinking, &batches[child]))
                break;
            batches[at] = batches[child];
        }
        batches[at] = sinking;
    }
}

/* Puts a batch on the quotas (sign 1) or takes it off (sign -1), so that the next sees its limits
 * as they would then be. */
static void charge_batch(const struct batch *batch, int64_t sign)
{
    FOR_EACH_QUOTA (quota, batch->task->class) {
        quota->running += sign * (int64_t)batch->count;
        FOR_EACH_BIT (r, batch->task->nonzero)
            quota->used[r] += widen(sign * task_amount(batch->task, r)) * batch->count;
    }
}

static void cut_batch_to_limits(struct batch *batch)
{
    FOR_EACH_QUOTA (quota, batch->task->class) {
        FOR_EACH_BIT (r, limited_by(quota->limit) & (batch->task->nonzero | BIT(SLOTS))) {
            int64_t need = max64(1, task_need(batch->task, r));
            uint64_t most = (uint64_t)(max64(0, limit_left(quota, r)) / need);

            batch->count = most < batch->count ? most : batch->count;
        }
    }
}

/* How many such tasks one of these workers has room for. */
static uint64_t room_for(const struct estimate *estimate, const struct task *task,
                         const int64_t *left)
{
    int64_t most = task->exclusive ? 1 : INT64_MAX, gpus = task->request[GPUS];

    FOR_EACH_BIT (r, task->nonzero & ~estimate->books->catalog.shared)
        most = min64(most, left[r] / task_amount(task, r));
    if (gpus != 0 && gpus < LSCHED_GPU && estimate->room.device_count > 0)
        most = min64(most, left[GPUS] / LSCHED_GPU * (LSCHED_GPU / gpus) +
                               left[GPUS] % LSCHED_GPU / gpus);
    return (uint64_t)most;
}

/* Keeps `count` workers open that had `left` and have each taken `each` tasks. Where too many kinds
 * are open, the one with the fewest cores left is given up. */
static void keep_open(struct estimate *estimate, const int64_t *left, const struct task *task,
                      uint64_t each, uint64_t count)
{
    struct bins made = {.count = count}, *worst = estimate->open;

    if (count == 0 || task->exclusive)
        return;
    for (uint32_t r = 0; r < estimate->books->catalog.count; r++)
        made.left[r] = (estimate->books->catalog.shared & BIT(r)) != 0
                           ? 0
                           : left[r] - (int64_t)each * task_amount(task, r);
    for (struct bins *bins = estimate->open; bins != estimate->open + OPEN_GROUPS; bins++) {
        if (worst->count > 0 && (bins->count == 0 || bins->left[CORES] < worst->left[CORES]))
            worst = bins;
    }
    if (worst->count == 0 || worst->left[CORES] < made.left[CORES])
        *worst = made;
}

/* Fills up to `bins.count` workers, and gives how many it used. */
static uint64_t fill(struct estimate *estimate, struct bins *bins, const struct task *task,
                     uint64_t *tasks)
{
    uint64_t each = bins->count > 0 && *tasks > 0 ? room_for(estimate, task, bins->left) : 0;

    if (each == 0)
        return 0;

    struct bins before = *bins;
    uint64_t full = *tasks / each < before.count ? *tasks / each : before.count;
    uint64_t rest = full < before.count ? *tasks - full * each : 0;

    *tasks -= full * each + rest;
    bins->count -= full + (rest > 0);
    keep_open(estimate, before.left, task, each, full);
    keep_open(estimate, before.left, task, rest, rest > 0);
    return full + (rest > 0);
}

/* First fit, with the largest tasks first. */
static void pack(struct estimate *estimate, const struct batch *batch)
{
    struct bins empty = {.count = UINT64_MAX};
    uint64_t tasks = batch->count;

    for (size_t i = 0; i < OPEN_GROUPS && !batch->task->exclusive; i++)
        fill(estimate, &estimate->open[i], batch->task, &tasks);
    memcpy(empty.left, estimate->room.of, estimate->books->catalog.count * sizeof *empty.left);
    estimate->workers += fill(estimate, &empty, batch->task, &tasks);
}

static void pack_all(struct estimate *estimate)
{
    struct batch *batches = estimate->batches;
    size_t count = 0;

    sort_batches(batches, estimate->batch_count);
    for (size_t i = 0; i < estimate->batch_count; i++) {
        if (count > 0 && compare_tasks(batches[count - 1].task, batches[i].task) == 0)
            batches[count - 1].count += batches[i].count;
        else
            batches[count++] = batches[i];
    }
    for (size_t i = 0; i < count; i++) {
        cut_batch_to_limits(&batches[i]);
        charge_batch(&batches[i], 1);
        pack(estimate, &batches[i]);
    }
    for (size_t i = 0; i < count; i++)
        charge_batch(&batches[i], -1);
}

bool lsched__workers_needed(struct policy *policy, const struct worker *shape, uint64_t *count)
{
    const struct books *books = policy->books;
    struct estimate *estimate = lsched__calloc(&books->allocator, 1, sizeof *estimate);

    if (estimate == NULL)
        return false;
    estimate->books = books;
    estimate->shape = shape;
    lsched__room_beside(books, shape, NULL, &estimate->room);
    lsched__walk_demand(policy, gather_task, estimate);

    bool complete = !estimate->failed;
    if (complete) {
        pack_all(estimate);
        *count = estimate->workers;
    }
    lsched__free(&books->allocator, estimate->batches);
    lsched__free(&books->allocator, estimate);
    return complete;
}
