/* "Room": what a worker has now, at a later time and beside a reservation, and whom it takes. */
#include "model/reference/reference.h"

int64_t time_limit_of(const struct task *task)
{
    return task->time_limit != 0 ? task->time_limit : task->qos->max_time_limit;
}

bool ends_by(const struct reference *ref, const struct task *task, int64_t time)
{
    return time_limit_of(task) != 0 && time != LSCHED_NEVER &&
           from_now(ref, time_limit_of(task)) <= time;
}

bool admits(const struct worker *worker, const struct task *task)
{
    EACH_INPUT(task, input)
    {
        if (input->local && worker->replicas[input->data->index].state != PRESENT)
            return false;
    }
    return (task->pin == 0 || task->pin == worker->id) && (task->labels & ~worker->labels) == 0 &&
           (task->any_labels == 0 || (task->any_labels & worker->labels) != 0) &&
           (task->pool == 0 || worker->slots[task->pool].total > 0);
}

bool lasts_for(const struct reference *ref, const struct worker *worker, const struct task *task)
{
    return worker->end == 0 ||
           from_now(ref, greater(time_limit_of(task), task->worker_life)) <= worker->end;
}

bool allows_request(const struct worker *worker, const struct task *task)
{
    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] > worker->max_request[r])
            return false;
    }
    return true;
}

bool is_open(const struct worker *worker)
{
    return !worker->draining && worker->pause_count == 0;
}

bool matches(const struct reference *ref, const struct task *task, const struct worker *worker)
{
    return is_open(worker) && admits(worker, task) && lasts_for(ref, worker, task) &&
           allows_request(worker, task);
}

bool is_clogged(const struct worker *worker)
{
    return worker->max_unretrieved != 0 && worker->unretrieved >= worker->max_unretrieved;
}

int64_t slots_in_use(const struct worker *worker, int pool)
{
    int64_t count = 0;

    EACH_ON(worker->tasks, task)
    count += task->pool == pool && task->attempt.holds_slot;
    return count;
}

bool has_slots_for(const struct worker *worker, const struct task *task, int64_t count)
{
    if (task->pool == 0)
        return true;
    EACH_ON(worker->promised, other)
    count += other->pool == task->pool;
    return slots_in_use(worker, task->pool) + count <= worker->slots[task->pool].total;
}

bool is_welcome(const struct reference *ref, const struct task *task, const struct worker *worker)
{
    return matches(ref, task, worker) && find_decline(task, worker) == NULL &&
           has_slots_for(worker, task, 1);
}

struct claim bare_claim(const struct task *task)
{
    return (struct claim){.task = task};
}

struct claim claim_on(const struct task *task, const struct worker *worker)
{
    struct claim claim = bare_claim(task);

    EACH_INPUT(task, input)
    {
        if (worker == NULL || worker->replicas[input->data->index].state == ABSENT)
            claim.input_bytes += input->data->bytes;
    }
    return claim;
}

struct claim claim_on_devices(const struct task *task, const struct worker *worker,
                              uint64_t devices)
{
    struct claim claim = claim_on(task, worker);

    claim.devices = devices;
    return claim;
}

int64_t claimed(struct claim claim, int resource)
{
    return claim.task->request[resource] + (resource == DISK ? claim.input_bytes : 0);
}

bool lacks_sole_use(const struct task *task, const struct room *room)
{
    return room->has_exclusive || (task->exclusive && room->has_active);
}

bool fits(struct claim claim, const struct room *room)
{
    for (int r = 0; r < RESOURCES; r++) {
        if (claimed(claim, r) > room->amount[r])
            return false;
    }
    for (int d = 0; d < LSCHED_MAX_GPUS && claim.devices >> d != 0; d++) {
        if ((claim.devices >> d & 1) &&
            (d >= room->device_count || room->device[d] < per_device(claimed(claim, GPUS))))
            return false;
    }
    return !lacks_sole_use(claim.task, room);
}

static void sum_up_devices(struct room *room)
{
    int64_t whole = 0, largest = 0;

    for (int d = 0; d < room->device_count; d++) {
        whole += room->device[d] == LSCHED_GPU ? LSCHED_GPU : 0;
        largest = greater(largest, room->device[d]);
    }
    if (room->device_count != 0)
        room->amount[GPUS] = whole != 0 ? whole : largest;
}

int64_t milligpus_in(const struct room *room)
{
    int64_t sum = room->device_count == 0 ? room->amount[GPUS] : 0;

    for (int d = 0; d < room->device_count; d++)
        sum += room->device[d];
    return sum;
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

void take_attempt(struct room *room, const struct task *task)
{
    take(room, task->attempt.held, task->attempt.devices);
    room->has_active |= is_active(task);
    room->has_exclusive |= is_active(task) && task->exclusive;
}

/* As if the task had started. */
static void take_claim(struct room *room, struct claim claim)
{
    take(room, claim.task->request, claim.devices);
    room->amount[DISK] = at_least_zero(room->amount[DISK] - claim.input_bytes);
    room->has_active = true;
    room->has_exclusive |= claim.task->exclusive;
}

void take_promises(struct room *room, const struct worker *worker)
{
    EACH_ON(worker->promised, task)
    take_claim(room, claim_on_devices(task, worker, task->promised_devices));
}

void cut_room(struct room *room, const struct room *other)
{
    for (int r = 0; r < RESOURCES; r++)
        room->amount[r] = lesser(room->amount[r], other->amount[r]);
    for (int d = 0; d < room->device_count; d++)
        room->device[d] = (int16_t)lesser(room->device[d], other->device[d]);
    sum_up_devices(room);
    room->has_active |= other->has_active;
    room->has_exclusive |= other->has_exclusive;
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

struct room empty_room(const struct reference *ref, const struct worker *worker)
{
    struct room room = whole_room(ref, worker);
    int64_t outside = worker->outside[GPUS];

    for (int d = room.device_count - 1; d >= 0; d--) {
        room.device[d] = (int16_t)(LSCHED_GPU - per_device(outside));
        outside -= per_device(outside);
    }
    take(&room, worker->outside, 0);
    room.amount[DISK] = at_least_zero(room.amount[DISK] - replica_bytes(ref, worker));
    return room;
}

struct room unused_room(const struct worker *worker)
{
    struct room room = worker->empty;

    EACH_ON(worker->tasks, task)
    take_attempt(&room, task);
    return room;
}

struct room room_without_victims(const struct worker *worker)
{
    struct room room = worker->empty;

    EACH_ON(worker->tasks, task)
    {
        if (!task->attempt.is_victim)
            take_attempt(&room, task);
    }
    return room;
}

static struct room plain_room(const struct worker *worker)
{
    struct room room = unused_room(worker);

    if (worker->promised != NULL) {
        struct room later = room_without_victims(worker);

        take_promises(&later, worker);
        cut_room(&room, &later);
    }
    return room;
}

static struct room potential_room(const struct reference *ref, const struct worker *worker)
{
    struct room room = worker->empty;

    EACH_ON(worker->tasks, task)
    {
        if (is_staying(ref, task))
            take_attempt(&room, task);
    }
    return room;
}

struct room room_at(const struct worker *worker, int64_t time)
{
    struct room room = worker->empty;

    EACH_ON(worker->tasks, task)
    {
        if (is_active(task) && task->attempt.deadline > time)
            take_attempt(&room, task);
    }
    return room;
}

int64_t shadow_time(const struct reference *ref, const struct worker *worker, struct claim claim)
{
    struct room room = room_at(worker, ref->now);
    int64_t shadow = LSCHED_NEVER;

    if (fits(claim, &room))
        return ref->now;
    EACH_ON(worker->tasks, task)
    {
        if (!is_active(task) || task->attempt.deadline >= shadow)
            continue;
        room = room_at(worker, task->attempt.deadline);
        if (fits(claim, &room))
            shadow = task->attempt.deadline;
    }
    return shadow;
}

static void recount_spare(const struct reference *ref, struct worker *worker)
{
    struct reservation *reservation = &worker->reservation;
    struct claim claim = claim_on_devices(reservation->owner, worker, reservation->devices);

    reservation->shadow = shadow_time(ref, worker, claim);
    worker->spare = reservation->shadow == LSCHED_NEVER || reservation->is_tight
                        ? worker->plain
                        : room_at(worker, reservation->shadow);
    take_claim(&worker->spare, claim);
    cut_room(&worker->spare, &worker->plain);
}

void recount_rooms(const struct reference *ref, struct worker *worker)
{
    worker->whole = whole_room(ref, worker);
    worker->empty = empty_room(ref, worker);
    worker->potential = potential_room(ref, worker);
    worker->plain = plain_room(worker);
    if (worker->reservation.binds)
        recount_spare(ref, worker);
}

uint64_t choose_devices(int64_t milligpus, const struct room *room, uint64_t kept)
{
    int64_t each = per_device(milligpus);
    uint64_t chosen = kept;

    for (int64_t left = milligpus - each * __builtin_popcountll(kept); left > 0; left -= each) {
        int fullest_that_fits = -1, emptiest = -1;

        for (int d = 0; d < room->device_count; d++) {
            if (chosen >> d & 1)
                continue;
            if (room->device[d] >= each &&
                (fullest_that_fits < 0 || room->device[d] < room->device[fullest_that_fits]))
                fullest_that_fits = d;
            if (emptiest < 0 || room->device[d] > room->device[emptiest])
                emptiest = d;
        }
        if (emptiest >= 0)
            chosen |= UINT64_C(1) << (fullest_that_fits >= 0 ? fullest_that_fits : emptiest);
    }
    return chosen;
}
