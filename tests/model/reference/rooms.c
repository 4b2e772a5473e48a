/* Room on workers: now, at a later time, and beside a reservation. */
#include "model/reference/reference.h"

/* A horizon for room_at() at which every task counts, unretrieved results too. */
#define PRESENT INT64_C(-1)

int64_t time_limit_of(const struct task *task)
{
    return task->time_limit != 0 ? task->time_limit : task->qos->max_time_limit;
}

bool matches(const struct reference *ref, const struct task *task, const struct worker *worker)
{
    return !worker->draining && (task->pin == 0 || task->pin == worker->id) &&
           (task->labels & ~worker->labels) == 0 &&
           (task->any_labels == 0 || (task->any_labels & worker->labels) != 0) &&
           (worker->end == 0 || from_now(ref, time_limit_of(task)) <= worker->end);
}

bool lacks_sole_use(const struct task *task, const struct room *room)
{
    return room->has_exclusive || (task->exclusive && room->has_active);
}

bool fits(const struct task *task, const struct room *room)
{
    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] > room->amount[r])
            return false;
    }
    return !lacks_sole_use(task, room);
}

static void sum_up_devices(struct room *room)
{
    int64_t whole = 0, largest = 0;

    for (int d = 0; d < room->device_count; d++) {
        whole += room->device[d] == LSCHED_GPU ? LSCHED_GPU : 0;
        largest = room->device[d] > largest ? room->device[d] : largest;
    }
    if (room->device_count != 0)
        room->amount[GPUS] = whole != 0 ? whole : largest;
}

static void take(struct room *room, const int64_t *amounts, uint64_t devices)
{
    for (int r = 0; r < RESOURCES; r++) {
        if (room->amount[r] != UNLIMITED)
            room->amount[r] = at_least_zero(room->amount[r] - amounts[r]);
    }
    for (int d = 0; d < room->device_count; d++) {
        if (devices >> d & 1)
            room->device[d] = (int16_t)at_least_zero(room->device[d] - per_device(amounts[GPUS]));
    }
    sum_up_devices(room);
}

static struct room whole_room(const struct reference *ref, const struct worker *worker)
{
    struct room room = {.device_count = worker->batch ? 0 : (int)(worker->total[GPUS] / 1000)};

    for (int r = 0; r < RESOURCES; r++)
        room.amount[r] = ref->resources[r].shared ? UNLIMITED : worker->total[r];
    for (int d = 0; d < room.device_count; d++)
        room.device[d] = LSCHED_GPU;
    return room;
}

static struct room potential_room(const struct worker *worker)
{
    struct room room = worker->whole;
    int64_t outside = worker->outside[GPUS];

    for (int d = room.device_count - 1; d >= 0; d--) {
        room.device[d] = (int16_t)(LSCHED_GPU - per_device(outside));
        outside -= per_device(outside);
    }
    take(&room, worker->outside, 0);
    return room;
}

static struct room room_at(const struct worker *worker, int64_t horizon)
{
    struct room room = worker->potential;

    for (const struct task *task = worker->tasks; task != NULL; task = task->next_on_worker) {
        if (horizon != PRESENT && (!is_active(task) || task->deadline <= horizon))
            continue;
        take(&room, task->held, task->devices);
        room.has_active |= is_active(task);
        room.has_exclusive |= is_active(task) && task->exclusive;
    }
    return room;
}

static bool fits_on_devices(const struct task *task, struct room room, uint64_t devices)
{
    for (int d = 0; d < room.device_count; d++) {
        if (!(devices >> d & 1))
            room.device[d] = 0;
    }
    sum_up_devices(&room);
    return fits(task, &room);
}

static int64_t shadow_time(const struct reference *ref, const struct worker *worker,
                           uint64_t devices)
{
    const struct task *holder = ref->worker_hold.task;
    int64_t shadow = LSCHED_NEVER;

    if (fits_on_devices(holder, room_at(worker, ref->now), devices))
        return ref->now;
    for (const struct task *task = worker->tasks; task != NULL; task = task->next_on_worker) {
        if (is_active(task) && task->deadline < shadow &&
            fits_on_devices(holder, room_at(worker, task->deadline), devices))
            shadow = task->deadline;
    }
    return shadow;
}

static void recount_spare(struct reference *ref)
{
    const struct worker *worker = ref->reserved_worker;
    const struct room *now = &worker->plain;
    struct room *spare = &ref->spare;

    ref->shadow = shadow_time(ref, worker, ref->reserved_devices);
    *spare = ref->shadow == LSCHED_NEVER ? *now : room_at(worker, ref->shadow);
    take(spare, ref->worker_hold.task->request, ref->reserved_devices);
    for (int r = 0; r < RESOURCES; r++)
        spare->amount[r] = lesser(spare->amount[r], now->amount[r]);
    for (int d = 0; d < spare->device_count; d++)
        spare->device[d] = (int16_t)lesser(spare->device[d], now->device[d]);
    sum_up_devices(spare);
    spare->has_active = true; /* The holder counts as being there. */
    spare->has_exclusive = now->has_exclusive || ref->worker_hold.task->exclusive;
}

void recount_rooms(struct reference *ref)
{
    EACH_WORKER (ref, worker)
        worker->tasks = NULL;
    EACH_TASK (ref, task) {
        if (task->worker != NULL) {
            task->next_on_worker = task->worker->tasks;
            task->worker->tasks = task;
        }
    }
    EACH_WORKER (ref, worker) {
        worker->whole = whole_room(ref, worker);
        worker->potential = potential_room(worker);
        worker->plain = room_at(worker, PRESENT);
    }
    if (ref->worker_hold.reserved)
        recount_spare(ref);
}

const struct room *seen_room(const struct reference *ref, const struct task *task,
                             const struct worker *worker)
{
    if (worker != ref->reserved_worker || !binds(&ref->worker_hold, task))
        return &worker->plain;

    int64_t limit = time_limit_of(task);
    bool ends_in_time =
        limit != 0 && ref->shadow != LSCHED_NEVER && from_now(ref, limit) <= ref->shadow;
    return ends_in_time ? &worker->plain : &ref->spare;
}

bool reservation_stands(const struct reference *ref)
{
    const struct task *holder = ref->worker_hold.task;

    return matches(ref, holder, ref->reserved_worker) &&
           fits_on_devices(holder, ref->reserved_worker->potential, ref->reserved_devices);
}

/* Among the devices that are large enough in `room`, those with the lowest `sign * order`. */
static uint64_t pick_devices(const struct task *task, const struct room *room,
                             const struct room *order, int sign)
{
    int64_t each = per_device(task->request[GPUS]);
    uint64_t picked = 0;

    for (int64_t left = task->request[GPUS]; left > 0; left -= each) {
        int best = -1;
        for (int d = 0; d < room->device_count; d++) {
            if (!(picked >> d & 1) && room->device[d] >= each &&
                (best < 0 || sign * order->device[d] < sign * order->device[best]))
                best = d;
        }
        picked |= best < 0 ? 0 : UINT64_C(1) << best;
    }
    return picked;
}

uint64_t choose_devices(const struct task *task, const struct room *room)
{
    return pick_devices(task, room, room, 1);
}

void reserve_worker(struct reference *ref)
{
    const struct task *holder = ref->worker_hold.task;
    struct worker *best = NULL;
    int64_t earliest = LSCHED_NEVER;

    EACH_WORKER (ref, worker) {
        if (!matches(ref, holder, worker) || !fits(holder, &worker->potential))
            continue;
        int64_t shadow = shadow_time(ref, worker, UINT64_MAX);
        if (best == NULL || shadow < earliest ||
            (shadow == earliest && worker->plain.amount[CORES] > best->plain.amount[CORES])) {
            best = worker;
            earliest = shadow;
        }
    }
    if (best == NULL)
        return;

    struct room then = room_at(best, earliest);
    ref->worker_hold.reserved = true;
    ref->reserved_worker = best;
    ref->reserved_devices = pick_devices(holder, &then, &best->plain, -1);
    ref->rare[RARE_WORKER_RESERVATION]++;
    ref->rare[RARE_RESERVED_DEVICES] += ref->reserved_devices != 0;
    recount_spare(ref);
}
