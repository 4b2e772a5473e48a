/* What a task could be given on a worker, beside what some others hold there. */
#ifndef LSCHED_MODEL_ROOM_H
#define LSCHED_MODEL_ROOM_H

#include "model/worker.h"

/* Nothing is negative. */
struct room {
    /* GPUs are the wholly free devices, or else the largest part. Shared resources are endless. */
    int64_t of[LSCHED_MAX_RESOURCES];
    int64_t milligpus; /* The sum over the devices. */
    bool closed;       /* To every task, even one that asks for nothing. */
    bool idle;         /* An exclusive task may start. */
    uint32_t device_count;
    int16_t devices[LSCHED_MAX_GPUS];
};

/* What one task needs, or holds. */
struct claim {
    struct amounts amounts;
    uint64_t devices; /* Its GPUs; 0 if any will do. */
    bool exclusive;
};

/* What a request for GPUs takes of each device that it gets. */
static inline int16_t device_share(int64_t milligpus)
{
    return (int16_t)min64(milligpus, LSCHED_GPU);
}

static inline int64_t device_count_for(int64_t milligpus)
{
    return (milligpus + LSCHED_GPU - 1) / LSCHED_GPU;
}

/* Adds what one task holds (sign 1), or takes it away (sign -1). A sum over many workers may wrap
 * around, at sizes that no cluster has, and is right again once the tasks have left. */
static inline void holdings_change(struct holdings *holdings, const struct claim *claim,
                                   bool active, int64_t sign)
{
    FOR_EACH_BIT (r, claim->amounts.nonzero)
        holdings->of[r] = wrapping_sum(holdings->of[r], sign * claim->amounts.of[r]);
    for (uint64_t left = claim->devices; left != 0; left &= left - 1)
        holdings->devices[__builtin_ctzll(left)] +=
            (int32_t)sign * device_share(claim->amounts.of[GPUS]);
    if (active) {
        holdings->active += sign;
        holdings->exclusive += claim->exclusive ? sign : 0;
    }
}

void lsched__holdings_add(const struct books *books, struct holdings *to,
                          const struct holdings *other, int64_t sign);

/* The room that the worker would have if `held`, which may be NULL, were all that tasks held. */
void lsched__room_beside(const struct books *books, const struct worker *worker,
                         const struct holdings *held, struct room *room);

/* Its room with no task, replica or outside use. */
void lsched__room_in_total(const struct books *books, const struct worker *worker,
                           struct room *room);

/* Cuts each amount, and each device, to what the other room has. */
void lsched__room_cut(const struct books *books, struct room *room, const struct room *other);

/* Cuts each amount to the most that the worker gives one task. */
static inline void room_cap(struct room *room, const struct worker *worker)
{
    FOR_EACH_BIT (r, worker->max_request.stated)
        room->of[r] = min64(room->of[r], worker->max_request.of[r]);
}

/* Works out `of[GPUS]` and `milligpus` from the devices, if the room has any. */
void lsched__room_sum_devices(struct room *room);

static inline bool room_fits(const struct room *room, const struct claim *claim)
{
    FOR_EACH_BIT (r, claim->amounts.nonzero) {
        if (claim->amounts.of[r] > room->of[r])
            return false;
    }
    for (uint64_t left = claim->devices; left != 0; left &= left - 1) {
        uint32_t d = (uint32_t)__builtin_ctzll(left);

        if (d >= room->device_count || room->devices[d] < device_share(claim->amounts.of[GPUS]))
            return false;
    }
    return !room->closed && (room->idle || !claim->exclusive);
}

/* The devices for a request, beside those in `chosen`, which count towards it. Each is the fullest
 * that has room for its share, or if none has, the emptiest. */
uint64_t lsched__room_choose_devices(const struct room *room, int64_t milligpus, uint64_t chosen);

#endif
