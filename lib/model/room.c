#include "model/room.h"

void lsched__holdings_add(const struct books *books, struct holdings *to,
                          const struct holdings *other, int64_t sign)
{
    for (uint32_t r = 0; r < books->catalog.count; r++)
        to->of[r] = wrapping_sum(to->of[r], (int64_t)((uint64_t)sign * (uint64_t)other->of[r]));
    for (uint32_t d = 0; other->of[GPUS] != 0 && d < LSCHED_MAX_GPUS; d++)
        to->devices[d] += (int32_t)sign * other->devices[d];
    to->active += sign * other->active;
    to->exclusive += sign * other->exclusive;
}

void lsched__room_sum_devices(struct room *room)
{
    int64_t whole = 0, largest = 0, sum = 0;

    if (room->device_count == 0) {
        room->milligpus = room->of[GPUS];
        return;
    }
    for (uint32_t d = 0; d < room->device_count; d++) {
        whole += room->devices[d] == LSCHED_GPU;
        largest = max64(largest, room->devices[d]);
        sum += room->devices[d];
    }
    room->of[GPUS] = max64(whole * LSCHED_GPU, largest);
    room->milligpus = sum;
}

static inline void find_room(const struct books *books, const struct worker *worker,
                             const int64_t *outside, const struct holdings *held, struct room *room)
{
    int64_t outside_gpus = outside[GPUS];

    for (uint32_t r = 0; r < books->catalog.count; r++)
        room->of[r] = max64(0, worker->total.of[r] - outside[r] - held->of[r]);
    FOR_EACH_BIT (r, books->catalog.shared)
        room->of[r] = INT64_MAX;
    room->closed = held->exclusive > 0;
    room->idle = held->active == 0;

    room->device_count =
        worker->batch_queue ? 0 : (uint32_t)((uint64_t)worker->total.of[GPUS] / LSCHED_GPU);
    for (uint32_t d = room->device_count; d-- > 0;) {
        int64_t taken = min64(outside_gpus, LSCHED_GPU);

        outside_gpus -= taken;
        room->devices[d] = (int16_t)max64(0, LSCHED_GPU - taken - held->devices[d]);
    }
    lsched__room_sum_devices(room);
}

static const struct holdings no_holdings;

void lsched__room_beside(const struct books *books, const struct worker *worker,
                         const struct holdings *held, struct room *room)
{
    find_room(books, worker, worker->outside.of, held != NULL ? held : &no_holdings, room);
    room->of[DISK] = max64(0, room->of[DISK] - worker->replica_bytes);
}

void lsched__room_in_total(const struct books *books, const struct worker *worker,
                           struct room *room)
{
    find_room(books, worker, no_holdings.of, &no_holdings, room);
}

void lsched__room_cut(const struct books *books, struct room *room, const struct room *other)
{
    for (uint32_t r = 0; r < books->catalog.count; r++)
        room->of[r] = min64(room->of[r], other->of[r]);
    for (uint32_t d = 0; d < room->device_count; d++)
        room->devices[d] = (int16_t)min64(room->devices[d], other->devices[d]);
    room->closed |= other->closed;
    room->idle &= other->idle;
    lsched__room_sum_devices(room);
}

uint64_t lsched__room_choose_devices(const struct room *room, int64_t milligpus, uint64_t chosen)
{
    int16_t share = device_share(milligpus);

    for (milligpus -= share * __builtin_popcountll(chosen); milligpus > 0; milligpus -= share) {
        uint64_t best = 0;
        int least_cost = INT16_MAX;

        for (uint32_t d = 0; d < room->device_count; d++) {
            int left = room->devices[d];
            int cost = left >= share ? left : 2 * (int)LSCHED_GPU + 1 - left;

            if ((chosen >> d & 1) == 0 && cost < least_cost) {
                best = UINT64_C(1) << d;
                least_cost = cost;
            }
        }
        if (best == 0)
            break;
        chosen |= best;
    }
    return chosen;
}
