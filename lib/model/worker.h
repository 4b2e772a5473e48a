/* Workers: what they have, and what is charged to them. room.h works out what that leaves. */
#ifndef LSCHED_MODEL_WORKER_H
#define LSCHED_MODEL_WORKER_H

#include "base/invariant.h"
#include "base/wide.h"
#include "model/names.h"
#include "model/timers.h"

/* No sum of what is charged to a worker may pass this, which leaves room to add a few up. */
#define MOST_CHARGED (INT64_C(1) << 62)

/* What some tasks hold together. */
struct holdings {
    int64_t of[LSCHED_MAX_RESOURCES];
    int64_t active, exclusive; /* Numbers of tasks. */
    int32_t devices[LSCHED_MAX_GPUS];
};

/* One reason for which a worker takes no task. */
struct pause {
    struct alarm end;
    struct worker *worker;
    struct list link;
    char reason[LSCHED_NAME_SIZE];
};

struct worker {
    struct id_link link;
    uint64_t age;
    bool draining, batch_queue;
    bool reshaped; /* Since the index last looked, more changed than what its tasks hold. */
    struct reservation *reservation; /* NULL if it has none. */
    struct list promises;            /* Reservations of tasks that wait for their victims. */
    struct list changed;             /* In books.changed_workers. */
    struct list attempts, pauses, slots;
    struct list replicas;                 /* The one used longest ago is first. */
    struct list declines, timed_declines; /* The first kind end when it changes. */
    struct list by_age;
    int64_t end_ns; /* LSCHED_NEVER if it has none. */
    uint64_t max_unretrieved;
    struct labels labels;
    int64_t unretrieved_disk, replica_bytes;

    struct list entries;       /* The index's. */
    struct forecast *forecast; /* These four are the policy's. */
    struct list watched;
    uint64_t visited;
    int64_t input_bytes;

    uint64_t tasks_by_state[STATE_COUNT];
    struct amounts total, outside, max_request;
    struct holdings used;
};

/* With nothing in it; NULL if memory ran out. */
struct worker *lsched__worker_create(struct books *books, uint64_t id);

/* Nothing is left on it but pauses. */
void lsched__worker_destroy(struct books *books, struct worker *worker);

/* Frees its memory, and updates nothing. */
void lsched__worker_free(struct books *books, struct worker *worker);

void lsched__worker_set_total(struct books *books, struct worker *worker,
                              const struct amounts *total);

struct pause *lsched__pause_find(const struct worker *worker, const char *reason);

/* With no end; NULL if memory ran out. */
struct pause *lsched__pause_create(struct books *books, struct worker *worker, const char *reason);
void lsched__pause_destroy(struct books *books, struct pause *pause);

static inline struct worker *worker_find(const struct books *books, uint64_t id)
{
    return (struct worker *)ids_find(&books->workers, id);
}

static inline bool worker_is_open(const struct worker *worker)
{
    return !worker->draining && list_is_empty(&worker->pauses);
}

/* Its total less outside use. */
static inline int64_t worker_usable(const struct worker *worker, uint32_t resource)
{
    return max64(0, worker->total.of[resource] - worker->outside.of[resource]);
}

static inline bool worker_is_clogged(const struct worker *worker)
{
    return worker->tasks_by_state[LSCHED_TASK_WAITING_RETRIEVAL] >= worker->max_unretrieved;
}

/* Says that the worker's room may differ. */
static inline void worker_touch(struct books *books, struct worker *worker)
{
    list_append_once(&books->changed_workers, &worker->changed);
}

/* Says that what it would offer with no task on it may differ too. */
static inline void worker_reshape(struct books *books, struct worker *worker)
{
    worker->reshaped = true;
    worker_touch(books, worker);
}

#endif
