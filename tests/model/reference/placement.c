/* "Placement": a task's worker, and what it is granted there. */
#include "model/reference/reference.h"

#include <string.h>

static bool fills_in(const struct reference *ref, const struct task *task)
{
    return task->fills_in || (ref->options.flags & LSCHED_OPT_FILL_IN);
}

static bool some_worker_has(const struct reference *ref, int resource)
{
    EACH_WORKER (ref, worker) {
        if (worker->total[resource] != 0)
            return true;
    }
    return false;
}

static bool gets_none_of_something(const struct reference *ref, struct claim claim,
                                   const struct room *seen)
{
    for (int r = MEMORY; r <= DISK && fills_in(ref, claim.task); r++) {
        if (claim.task->unstated[r] && claim.task->request[r] == 0 &&
            seen->amount[r] == claimed(claim, r) && some_worker_has(ref, r))
            return true;
    }
    return false;
}

static int64_t preference(const struct task *task, const struct worker *worker)
{
    size_t place = 0;

    while (place < task->preferred_count && task->preferred[place] != worker->id)
        place++;
    return worker == task->promise ? -1 : (int64_t)place;
}

/* Both sides of the rule are multiplied by 4 x the worker's GPUs, to keep them whole. */
static bool strands_gpus(const struct reference *ref, const struct task *task,
                         const struct worker *worker)
{
    i128 scale = 4 * (i128)worker->total[GPUS];

    for (int r = CORES; r <= MEMORY && ref->options.placement == LSCHED_PLACEMENT_GPU_PACK; r++) {
        i128 for_each_gpu = 3 * (i128)worker->total[r];
        i128 excess = scale * task->request[r] - for_each_gpu * task->request[GPUS];
        i128 slack = scale * worker->plain.amount[r] - for_each_gpu * milligpus_in(&worker->plain);

        if (excess > 0 && excess > slack)
            return true;
    }
    return false;
}

enum {
    MERITS = 7
};

/* By each in turn, lowest first. */
static void find_merits(const struct reference *ref, const struct task *task,
                        const struct worker *worker, int64_t merits[MERITS])
{
    uint32_t rule = ref->options.placement;
    bool packs = rule == LSCHED_PLACEMENT_PACK || rule == LSCHED_PLACEMENT_GPU_PACK;
    struct claim claim = claim_on(task, worker);
    enum fit fit = fit_on(ref, claim, worker);
    struct room seen = seen_room(worker, fit);
    int64_t cores = worker->plain.amount[CORES];

    merits[0] = gets_none_of_something(ref, claim, &seen);
    merits[1] = preference(task, worker);
    merits[2] = claim.input_bytes;
    merits[3] = fit == FITS_BY_INTRUDING;
    merits[4] = strands_gpus(ref, task, worker);
    merits[5] = packs ? milligpus_in(&worker->plain) : 0;
    merits[6] = packs ? cores : rule == LSCHED_PLACEMENT_SPREAD ? -cores : 0;
}

static bool is_better_place(const struct reference *ref, const struct task *task,
                            const struct worker *a, const struct worker *b)
{
    int64_t of_a[MERITS], of_b[MERITS];

    find_merits(ref, task, a, of_a);
    find_merits(ref, task, b, of_b);
    for (int i = 0; i < MERITS; i++) {
        if (of_a[i] != of_b[i])
            return of_a[i] < of_b[i];
    }
    return a < b;
}

struct worker *choose_worker(const struct reference *ref, const struct task *task,
                             const struct worker *last)
{
    struct worker *best = NULL;

    EACH_WORKER (ref, worker) {
        if (can_start_on(ref, task, worker) &&
            (last == NULL || is_better_place(ref, task, last, worker)) &&
            (best == NULL || is_better_place(ref, task, worker, best)))
            best = worker;
    }
    return best;
}

static u128 usable(const struct worker *worker, int resource)
{
    return (u128)at_least_zero(worker->total[resource] - worker->outside[resource]);
}

/* The task's share of the worker, applied to one resource. */
static u128 share_of(const struct reference *ref, const struct task *task,
                     const struct worker *worker, int resource)
{
    i128 taken = resource == DISK
                     ? (i128)replica_bytes(ref, worker) + claim_on(task, worker).input_bytes
                     : 0;
    u128 whole =
        (i128)usable(worker, resource) > taken ? usable(worker, resource) - (u128)taken : 0;
    bool states_any = false;
    u128 largest = 0;

    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] == 0 || ref->resources[r].shared || (r <= DISK && task->unstated[r]))
            continue;
        states_any = true;
        if (usable(worker, r) != 0) {
            u128 amount = whole * (uint64_t)task->request[r] / usable(worker, r);
            largest = amount > largest ? amount : largest;
        }
    }
    if (states_any || usable(worker, CORES) == 0)
        return largest;
    return whole * LSCHED_CORE / usable(worker, CORES);
}

static int64_t filled_in(struct reference *ref, const struct task *task,
                         const struct worker *worker, int resource, int64_t room)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);
    u128 share = share_of(ref, task, worker, resource);
    int64_t amount = lesser(worker->max_request[resource], task->qos->max_request[resource]);

    amount = lesser(amount, share < (u128)room ? (int64_t)share : room);
    for (size_t i = 0; i < count; i++) {
        if (limits[i]->total[resource] != UNLIMITED)
            amount = lesser(amount, sight_in(ref, limits[i], task, resource).seen);
    }
    ref->rare[RARE_FILL_IN_CUT] += amount < (i128)share;
    if (resource == CORES)
        amount -= amount % LSCHED_CORE;
    return greater(amount, task->request[resource]);
}

static void count_rare_starts(struct reference *ref, const struct task *task,
                              const struct worker *worker, enum fit fit)
{
    ref->rare[RARE_BACKFILL_BY_TIME] += fit == FITS_IN_TIME;
    ref->rare[RARE_BACKFILL_IN_SPARE] += fit == FITS_IN_SPARE;
    ref->rare[RARE_INTRUSION] += fit == FITS_BY_INTRUDING;
    ref->rare[RARE_PROMISE_KEPT] += fit == FITS_AS_PROMISED;
    ref->rare[RARE_PREFERRED] += (size_t)preference(task, worker) < task->preferred_count;
    ref->rare[RARE_NEAR_INPUTS] +=
        claim_on(task, worker).input_bytes < claim_on(task, NULL).input_bytes;
    ref->rare[RARE_STRANDING] += strands_gpus(ref, task, worker);
    ref->rare[RARE_GPU_PART] += task->request[GPUS] % LSCHED_GPU != 0;
    ref->rare[RARE_SLOT] += task->pool != 0;
}

struct attempt plan_attempt(struct reference *ref, const struct task *task,
                            const struct worker *worker)
{
    struct claim claim = claim_on(task, worker);
    enum fit fit = fit_on(ref, claim, worker);
    struct room room = fit == FITS_IN_SPARE ? worker->spare : worker->plain;
    struct attempt attempt = {.started = ref->now, .time_limit = time_limit_of(task)};

    count_rare_starts(ref, task, worker, fit);
    memcpy(attempt.held, task->request, sizeof attempt.held);
    if (task->promise == worker) {
        attempt.devices = task->promised_devices;
    } else {
        attempt.devices = choose_devices(task->request[GPUS], &room, 0);
        room.amount[DISK] = at_least_zero(room.amount[DISK] - claim.input_bytes);
    }
    for (int r = CORES; r <= DISK && fills_in(ref, task); r++) {
        if (task->unstated[r])
            attempt.held[r] = filled_in(ref, task, worker, r, room.amount[r]);
    }
    attempt.borrows =
        !worker->batch && fit_in_limits(ref, task, attempt.held) == LIMITS_IF_BORROWING;
    ref->rare[RARE_BORROWING] += attempt.borrows;
    return attempt;
}
