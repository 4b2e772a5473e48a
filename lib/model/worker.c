#include "model/worker.h"

#include "model/release_profile.h"

struct worker *lsched__worker_create(struct books *books, uint64_t id)
{
    struct worker *worker = lsched__calloc(&books->allocator, 1, sizeof *worker);

    if (worker == NULL)
        return NULL;
    worker->link.id = id;
    worker->age = ++books->serial;
    worker->end_ns = LSCHED_NEVER;
    list_init(&worker->changed);
    list_init(&worker->entries);
    list_init(&worker->attempts);
    list_append(&books->workers_by_age, &worker->by_age);
    lsched__ids_add(&books->workers, &books->allocator, &worker->link);
    return worker;
}

void lsched__worker_destroy(struct books *books, struct worker *worker)
{
    lsched__worker_set_total(books, worker, &(struct amounts){0});
    lsched__ids_remove(&books->workers, &worker->link);
    list_remove(&worker->by_age);
    list_remove(&worker->changed);
    lsched__release_profile_free(books, worker->release_profile);
    lsched__free(&books->allocator, worker->labels.text);
    lsched__free(&books->allocator, worker);
}

void lsched__worker_set_total(struct books *books, struct worker *worker,
                              const struct amounts *total)
{
    for (uint32_t r = 0; r < books->catalog.count; r++)
        books->worker_total[r] += widen(total->of[r] - worker->total.of[r]);
    worker->total = *total;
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

static void find_room(const struct books *books, const struct worker *worker,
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

static const struct holdings nothing;

void lsched__worker_room_beside(const struct books *books, const struct worker *worker,
                                const struct holdings *held, struct room *room)
{
    find_room(books, worker, worker->outside.of, held, room);
}

void lsched__worker_potential(const struct books *books, const struct worker *worker,
                              struct room *room)
{
    find_room(books, worker, worker->outside.of, &nothing, room);
}

void lsched__worker_capacity(const struct books *books, const struct worker *worker,
                             struct room *room)
{
    find_room(books, worker, nothing.of, &nothing, room);
}

uint64_t lsched__room_choose_devices(const struct room *room, int64_t milligpus)
{
    uint64_t chosen = 0;
    int16_t share = device_share(milligpus);

    for (; milligpus > 0 && room->device_count > 0; milligpus -= share) {
        uint32_t fullest = 0;
        int least_room = INT16_MAX;

        for (uint32_t d = 0; d < room->device_count; d++) {
            if ((chosen >> d & 1) == 0 && room->devices[d] >= share &&
                room->devices[d] < least_room) {
                fullest = d;
                least_room = room->devices[d];
            }
        }
        chosen |= UINT64_C(1) << fullest;
    }
    return chosen;
}
