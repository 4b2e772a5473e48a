/* Workers: what they have, what is held on them, and the room that this leaves. */
#ifndef LSCHED_MODEL_WORKER_H
#define LSCHED_MODEL_WORKER_H

#include "model/books.h"
#include "model/names.h"

#include <libsched/worker.h>

/* What some of a worker's tasks hold. */
struct holdings {
    int64_t of[LSCHED_MAX_RESOURCES];
    int64_t active, exclusive; /* Numbers of tasks. */
    int16_t devices[LSCHED_MAX_GPUS];
};

/* What a task could be given on a worker. Nothing is negative. */
struct room {
    /* GPUs are the wholly free devices, or else the largest part. Shared resources are endless. */
    int64_t of[LSCHED_MAX_RESOURCES];
    int64_t milligpus; /* The sum over the devices. */
    bool closed;       /* To every task, even one that asks for nothing. */
    bool idle;         /* An exclusive task may start. */
    uint32_t device_count;
    int16_t devices[LSCHED_MAX_GPUS];
};

struct worker {
    struct id_link link;
    uint64_t age;
    bool draining, batch_queue;
    bool reshaped;       /* Since the queue last looked, more changed than what is held. */
    struct list changed; /* In books.changed_workers. */
    struct list entries; /* The queue's. */
    struct list attempts;
    struct list by_age;
    int64_t end_ns; /* LSCHED_NEVER if it has none. */
    struct labels labels;
    struct release_profile *release_profile; /* NULL until a task here has a time limit. */
    int64_t unretrieved_disk;
    uint64_t tasks_by_state[STATE_COUNT];
    struct amounts total, outside;
    struct holdings used;
};

/* With nothing in it; NULL if memory ran out. */
struct worker *lsched__worker_create(struct books *books, uint64_t id);
void lsched__worker_destroy(struct books *books, struct worker *worker);
void lsched__worker_set_total(struct books *books, struct worker *worker,
                              const struct amounts *total);

static inline struct worker *worker_find(const struct books *books, uint64_t id)
{
    return (struct worker *)ids_find(&books->workers, id);
}

/* Whether it is open to a task with this time limit, labels and room apart. */
static inline bool worker_takes(const struct worker *worker, int64_t now, int64_t time_limit)
{
    return !worker->draining && time_after(now, time_limit) <= worker->end_ns;
}

/* Tells the queue that the worker's room may differ. */
static inline void worker_touch(struct books *books, struct worker *worker)
{
    list_append_once(&books->changed_workers, &worker->changed);
}

/* The room that the worker would have if `held` were all that its tasks held. */
void lsched__worker_room_beside(const struct books *books, const struct worker *worker,
                                const struct holdings *held, struct room *room);

static inline void worker_room(const struct books *books, const struct worker *worker,
                               struct room *room)
{
    lsched__worker_room_beside(books, worker, &worker->used, room);
}

static inline int64_t room_in_cores(const struct worker *worker)
{
    return max64(0, worker->total.of[CORES] - worker->outside.of[CORES] - worker->used.of[CORES]);
}

/* Its room if every task left. */
void lsched__worker_potential(const struct books *books, const struct worker *worker,
                              struct room *room);

/* Its room if outside use ended too. */
void lsched__worker_capacity(const struct books *books, const struct worker *worker,
                             struct room *room);

/* Works out `of[GPUS]` and `milligpus` from the devices, if the room has any. */
void lsched__room_sum_devices(struct room *room);

static inline bool room_fits(const struct room *room, const struct amounts *request, bool exclusive)
{
    FOR_EACH_BIT (r, request->nonzero) {
        if (request->of[r] > room->of[r])
            return false;
    }
    return !room->closed && (room->idle || !exclusive);
}

/* What a request for GPUs takes of each device that it gets. */
static inline int16_t device_share(int64_t milligpus)
{
    return (int16_t)min64(milligpus, LSCHED_GPU);
}

/* The devices that a request which fits is given. */
uint64_t lsched__room_choose_devices(const struct room *room, int64_t milligpus);

#endif
