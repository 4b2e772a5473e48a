/* The six steps of "What `next` does". */
#include "model/reference/reference.h"

#include <string.h>

bool can_start(const struct reference *ref, const struct task *task)
{
    if (!is_eligible(ref, task) || !fits_limits(task))
        return false;
    EACH_WORKER (ref, worker) {
        if (matches(ref, task, worker) && fits(task, seen_room(ref, task, worker)))
            return true;
    }
    return false;
}

static bool fits_an_empty_worker(const struct reference *ref, const struct task *task)
{
    bool strict = ref->options.order == LSCHED_ORDER_STRICT;

    EACH_WORKER (ref, worker) {
        if (matches(ref, task, worker) && fits(task, strict ? &worker->whole : &worker->potential))
            return true;
    }
    return false;
}

bool could_run(const struct reference *ref, const struct task *task)
{
    return !alone_breaks_a_limit(task) && fits_an_empty_worker(ref, task);
}

static bool could_be_head(const struct reference *ref, const struct task *task)
{
    return is_eligible(ref, task) && fits_limits(task) && fits_an_empty_worker(ref, task);
}

static struct task *first_that(struct reference *ref,
                               bool (*passes)(const struct reference *, const struct task *))
{
    struct task *first = NULL;

    EACH_TASK (ref, task) {
        if (task->state == LSCHED_TASK_QUEUED &&
            (first == NULL || ranks_before(ref, task, first)) && passes(ref, task))
            first = task;
    }
    return first;
}

struct task *find_head(struct reference *ref)
{
    return first_that(ref, could_be_head);
}

static void drop_if(struct reference *ref, struct hold *hold, bool is_void)
{
    if (is_void) {
        *hold = (struct hold){0};
        ref->rare[RARE_HOLD_DROPPED]++;
        recount(ref);
    }
}

static void drop_void_holds(struct reference *ref)
{
    struct hold *hold = &ref->worker_hold;

    drop_if(ref, hold, hold->task != NULL && !could_run(ref, hold->task));
    drop_if(ref, hold, hold->reserved && !reservation_stands(ref));
    for (size_t i = 0; i < ref->limit_count; i++) {
        hold = &ref->limits[i].hold;
        drop_if(ref, hold, hold->task != NULL && !could_run(ref, hold->task));
    }
}

static bool is_due(const struct reference *ref, const struct hold *hold)
{
    return hold->task != NULL && !hold->reserved && hold->due <= ref->now;
}

static void reserve_what_is_due(struct reference *ref)
{
    if (is_due(ref, &ref->worker_hold))
        reserve_worker(ref);
    for (size_t i = 0; i < ref->limit_count; i++) {
        if (is_due(ref, &ref->limits[i].hold)) {
            ref->limits[i].hold.reserved = true;
            ref->rare[RARE_LIMIT_RESERVATION]++;
        }
    }
}

static bool take_hold(struct reference *ref, struct hold *hold, struct task *task)
{
    bool on_workers = hold == &ref->worker_hold;

    if (hold->task == NULL) {
        hold->due = from_now(ref, ref->options.reserve_after_ns);
        ref->rare[on_workers ? RARE_WORKER_HOLD : RARE_LIMIT_HOLD]++;
    } else if (task->qos->priority > hold->task->qos->priority) {
        ref->rare[on_workers ? RARE_WORKER_TAKEOVER : RARE_LIMIT_TAKEOVER]++;
    } else {
        return false;
    }
    hold->task = task;
    hold->reserved = false;
    hold->birth = ++ref->births;
    recount(ref);
    return true;
}

static bool lacks_room_in(const struct task *task, const struct limit *limit)
{
    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] > plain_limit_room(limit, r))
            return true;
    }
    return false;
}

static bool take_a_limit_hold(struct reference *ref, struct task *found)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(found, limits);

    for (size_t i = 0; i < count; i++) {
        struct task *first = found;
        EACH_TASK (ref, task) {
            if (task->state == LSCHED_TASK_QUEUED && is_under(task, limits[i]) &&
                lacks_room_in(task, limits[i]) && is_eligible(ref, task) &&
                ranks_before(ref, task, first) && could_run(ref, task))
                first = task;
        }
        if (first != found && take_hold(ref, &limits[i]->hold, first))
            return true;
    }
    return false;
}

static int64_t free_milligpus(const struct worker *worker)
{
    int64_t sum = worker->batch ? worker->plain.amount[GPUS] : 0;

    for (int d = 0; d < worker->plain.device_count; d++)
        sum += worker->plain.device[d];
    return sum;
}

static bool is_better_place(const struct reference *ref, const struct worker *a,
                            const struct worker *b)
{
    switch (ref->options.placement) {
    case LSCHED_PLACEMENT_PACK:
        if (free_milligpus(a) != free_milligpus(b))
            return free_milligpus(a) < free_milligpus(b);
        return a->plain.amount[CORES] < b->plain.amount[CORES];
    case LSCHED_PLACEMENT_SPREAD:
        return a->plain.amount[CORES] > b->plain.amount[CORES];
    default:
        return false;
    }
}

static struct worker *choose_worker(struct reference *ref, const struct task *task)
{
    struct worker *best = NULL;

    for (size_t i = 0; i < task->preferred_count; i++) {
        struct worker *worker = find_worker(ref, task->preferred[i]);
        if (worker != NULL && matches(ref, task, worker) &&
            fits(task, seen_room(ref, task, worker))) {
            ref->rare[RARE_PREFERRED]++;
            return worker;
        }
    }
    EACH_WORKER (ref, worker) {
        if (matches(ref, task, worker) && fits(task, seen_room(ref, task, worker)) &&
            (best == NULL || is_better_place(ref, worker, best)))
            best = worker;
    }
    return best;
}

/* The task's share of the worker, applied to the worker's total of one resource. */
static int64_t share_of(const struct reference *ref, const struct task *task, int resource)
{
    const int64_t *total = task->worker->total;
    int64_t largest = -1;

    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] == 0 || ref->resources[r].shared || (r == CORES && task->unstated[r]))
            continue;
        int64_t amount = (int64_t)((u128)total[resource] * (u128)task->request[r] / (u128)total[r]);
        largest = amount > largest ? amount : largest;
    }
    if (largest >= 0)
        return largest;
    if (total[CORES] == 0)
        return 0;
    return (int64_t)((u128)total[resource] * LSCHED_CORE / (u128)total[CORES]);
}

static void fill_in(struct reference *ref, struct task *task, const struct room *room)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    for (int r = CORES; r <= DISK; r++) {
        if (!task->unstated[r])
            continue;
        int64_t share = share_of(ref, task, r);
        int64_t amount = lesser(lesser(share, room->amount[r]), task->qos->max_request[r]);
        for (size_t i = 0; i < count; i++)
            amount = lesser(amount, seen_limit_room(task, limits[i], r));
        ref->rare[RARE_FILL_IN_CUT] += amount < share;
        if (r == CORES)
            amount = amount < LSCHED_CORE ? LSCHED_CORE : amount - amount % LSCHED_CORE;
        task->held[r] = amount;
    }
}

static void assign(struct reference *ref, struct task *task, uint64_t token)
{
    struct worker *worker = choose_worker(ref, task);
    const struct room *room = seen_room(ref, task, worker);

    if (worker == ref->reserved_worker && binds(&ref->worker_hold, task))
        ref->rare[room == &ref->spare ? RARE_BACKFILL_IN_SPARE : RARE_BACKFILL_BY_TIME]++;
    ref->rare[RARE_GPU_PART] += task->request[GPUS] % LSCHED_GPU != 0;
    ref->rare[RARE_ASSIGNMENT]++;
    ref->assignments++;

    task->worker = worker;
    task->devices = choose_devices(task, room);
    memcpy(task->held, task->request, sizeof task->held);
    if (ref->options.flags & LSCHED_OPT_FILL_IN)
        fill_in(ref, task, room);
    task->state = LSCHED_TASK_ASSIGNED;
    task->token = ref->highest_token = token;
    task->attempts++;
    task->attempt_limit = time_limit_of(task);
    task->overdue = false;
    task->metered = !worker->batch;
    task->deadline = worker->batch || task->attempt_limit == 0 ? LSCHED_NEVER
                                                               : from_now(ref, task->attempt_limit);
    update_rate(ref, task);
    drop_holds(ref, task);
}

struct task *ref_next(struct reference *ref, uint64_t token)
{
    uint32_t order = ref->options.order;

    recount(ref);
    drop_void_holds(ref);
    for (;;) {
        reserve_what_is_due(ref);
        struct task *found = first_that(ref, can_start);
        if (found == NULL)
            return NULL;

        struct task *head = find_head(ref);
        if (order == LSCHED_ORDER_STRICT && head != found) {
            ref->rare[RARE_STRICT_STOP]++;
            return NULL;
        }
        if (order == LSCHED_ORDER_BACKFILL &&
            ((head != found && take_hold(ref, &ref->worker_hold, head)) ||
             take_a_limit_hold(ref, found)))
            continue;
        ref->rare[RARE_OVERTAKING] += head != found;
        assign(ref, found, token);
        return found;
    }
}
