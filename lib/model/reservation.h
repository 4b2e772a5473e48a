/* Room that is kept for a waiting task, its *owner*. The policy makes and ends these. */
#ifndef LSCHED_MODEL_RESERVATION_H
#define LSCHED_MODEL_RESERVATION_H

#include "model/task.h"

enum reservation_kind {
    ON_WORKER, /* The worker points to it. It claims the owner's request in its limits too. */
    ON_LIMIT,  /* The quota points to it: the owner lacks room there. */
    PROMISE    /* Room that victims of preemption are giving up, on the worker and in the limits. */
};

struct reservation {
    enum reservation_kind kind;
    struct task *owner;
    struct worker *worker; /* Unless it is on a limit, */
    struct quota *quota;   /* or else this. */
    uint64_t devices;
    uint64_t serial; /* Lower is older. */
    int64_t due;
    int64_t lapses_at;    /* LSCHED_NEVER, unless it is on a limit that has room for its owner. */
    bool binds;           /* It has come due. */
    bool is_tight;        /* It leaves others only the present room that its owner does not need. */
    struct list of_books; /* In books.reservations. */
    struct list of_worker; /* Of a promise. */
    uint32_t among_peers;  /* Its slot in the heap `owners` of an account. */
};

/* What a task keeps from having been overtaken, until an attempt of it ends. */
struct standing_part {
    struct part part;
    int64_t overtaken_at;            /* LSCHED_NEVER if it has not been. */
    struct reservation *reservation; /* On a worker, or a promise; or NULL. */

    /* The reservation that it had when it was assigned, which a veto gives back. */
    uint64_t last_worker, last_devices;
    int64_t last_due;
    int64_t declined_since; /* When it was first declined there; LSCHED_NEVER if it has not been. */
};

/* Its reservation on a worker or its promise; or NULL. */
static inline struct reservation *task_reservation(const struct task *task)
{
    const struct standing_part *standing = task_part(task, PART_STANDING);

    return standing != NULL ? standing->reservation : NULL;
}

static inline bool task_has_promise(const struct task *task)
{
    const struct reservation *reservation = task_reservation(task);

    return reservation != NULL && reservation->kind == PROMISE;
}

/* The id of the owner of a reservation that binds, or 0. */
static inline uint64_t reserved_for(const struct reservation *reservation)
{
    return reservation != NULL && reservation->binds ? reservation->owner->link.id : 0;
}

#endif
