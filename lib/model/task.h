/* Tasks. Millions may be queued, so whatever few of them have is kept in a *part*: a block of its
 * own, on a short chain. A feature that a task does not use costs it one bit. */
#ifndef LSCHED_MODEL_TASK_H
#define LSCHED_MODEL_TASK_H

#include "model/association.h"
#include "model/key.h"
#include "model/room.h"

#include <string.h>

enum part_kind {
    PART_NAMED,
    PART_PREFERRED,
    PART_LINKS,
    PART_TERMS,
    PART_INPUTS,   /* inputs.h */
    PART_CATEGORY, /* request.h */
    PART_DECLINES, /* decline.h */
    PART_STANDING  /* reservation.h */
};

struct part {
    struct part *next;
    uint32_t kind : 4;
    uint32_t count : 28; /* Of the elements that follow, for a part that has some. */
    uint32_t waiting;    /* Of those, how many the task waits for. */
};

struct named_part {
    struct part part;
    int64_t of[LSCHED_MAX_NAMED];
};

struct preferred_part {
    struct part part;
    uint64_t workers[];
};

/* That `dependent` waits for another task. */
struct dependency {
    uint64_t on; /* Its id; 0 once it is DONE. */
    struct task *dependent;
    struct list link; /* In its dependents. */
};

struct links_part {
    struct part part;
    struct list dependents;
    struct dependency dependencies[];
};

struct terms_part {
    struct part part;
    struct task *task;
    int64_t not_after;   /* 0 for none. */
    struct alarm expiry; /* Not set once that time has passed. */
    int64_t min_worker_life;
    int64_t floors[DISK + 1];
};

struct task {
    struct id_link link;
    struct ranked rank;       /* By priority, then turn, then age. */
    struct task_class *class; /* NULL once it has ended. */
    struct attempt *attempt;  /* NULL unless it holds something. */
    struct part *parts;
    int64_t request[BUILT_IN_RESOURCES]; /* What it waits for; see request.h. */
    int64_t time_limit;                  /* Its own; 0 for none. */
    uint32_t timer; /* Slot in books.timers: its not-before time, or its attempt's deadline. */
    uint32_t attempts;
    uint16_t failures, losses, failure_retries, loss_retries;
    uint16_t nonzero, stated; /* Of its request. Unstated cores are not zero. */
    uint8_t part_kinds;       /* Bits. */
    uint8_t state;
    uint8_t failed_by; /* The kind of the event that failed it; 0 if none did. */
    bool held : 1;
    bool exclusive : 1;
    bool fills_in : 1;
    bool chose_qos : 1; /* Or else it has a default. */
    bool marked : 1;    /* While one call looks for repeats in a list. */
    bool parked : 1;    /* These two are the policy's: see policy/watch.h. */
    bool has_pass : 1;
};

static inline struct task *task_find(const struct books *books, uint64_t id)
{
    return (struct task *)ids_find(&books->tasks, id);
}

/* Walks all tasks, from NULL to NULL, in no useful order. */
static inline struct task *task_next(const struct books *books, const struct task *task)
{
    return (struct task *)lsched__ids_next(&books->tasks, (const struct id_link *)task);
}

static inline bool task_has(const struct task *task, enum part_kind kind)
{
    return (task->part_kinds & BIT(kind)) != 0;
}

/* NULL if it has none of that kind. */
static inline void *task_part(const struct task *task, enum part_kind kind)
{
    struct part *part = task->parts;

    if (!task_has(task, kind))
        return NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): its bit says that it is there. */
    while (part->kind != kind)
        part = part->next;
    return part;
}

/* A zeroed part that belongs to no task yet; NULL if memory ran out. */
void *lsched__part_create(struct books *books, enum part_kind kind, size_t bytes, size_t count);

/* The task has none of its kind. */
void lsched__task_attach(struct task *task, struct part *part);

/* Frees the task's part of that kind, if it has one. */
void lsched__task_drop_part(struct books *books, struct task *task, enum part_kind kind);

/* The task's part of a kind that has no elements, made if need be; NULL if memory ran out. */
void *lsched__task_need_part(struct books *books, struct task *task, enum part_kind kind,
                             size_t bytes);

/* Likewise for the links of a task that others are to depend on. */
struct links_part *lsched__task_need_links(struct books *books, struct task *task,
                                           size_t dependency_count);
struct terms_part *lsched__task_need_terms(struct books *books, struct task *task);

/* It has terms unless `time` is 0, and room for an alarm has been reserved. */
void lsched__task_set_not_after(struct books *books, struct task *task, int64_t time);
/* Frees its memory, and updates nothing. */
void lsched__task_free(struct books *books, struct task *task);

static inline bool request_is_named(const struct amounts *request)
{
    return request->nonzero >> BUILT_IN_RESOURCES != 0;
}

/* It has a named part if the request needs one. */
void lsched__task_set_request(struct task *task, const struct amounts *request);

static inline int64_t task_amount(const struct task *task, uint32_t resource)
{
    if (resource < BUILT_IN_RESOURCES)
        return task->request[resource];

    const struct named_part *named = task_part(task, PART_NAMED);
    return named != NULL ? named->of[resource - BUILT_IN_RESOURCES] : 0;
}

static inline void task_request(const struct task *task, struct amounts *request)
{
    const struct named_part *named = task_part(task, PART_NAMED);

    memcpy(request->of, task->request, sizeof task->request);
    if (named != NULL)
        memcpy(request->of + BUILT_IN_RESOURCES, named->of, sizeof named->of);
    else
        memset(request->of + BUILT_IN_RESOURCES, 0, sizeof named->of);
    request->nonzero = task->nonzero;
    request->stated = task->stated;
}

/* Its request, with any devices, and without its inputs. */
static inline void task_claim(const struct task *task, struct claim *claim)
{
    task_request(task, &claim->amounts);
    claim->devices = 0;
    claim->exclusive = task->exclusive;
}

static inline int64_t task_priority(const struct task *task)
{
    return (int64_t)((uint64_t)INT64_MAX - task->rank.key.major);
}

static inline void task_set_priority(struct task *task, int64_t priority)
{
    task->rank.key.major = (uint64_t)INT64_MAX - (uint64_t)priority;
}

static inline uint64_t task_age(const struct task *task)
{
    return task->rank.key.serial;
}

/* Its own, else its QOS's longest, else 0. */
static inline int64_t task_time_limit(const struct task *task)
{
    return task->time_limit != 0 ? task->time_limit : task->class->qos->set.max_time_limit;
}

static inline int64_t task_min_worker_life(const struct task *task)
{
    const struct terms_part *terms = task_part(task, PART_TERMS);

    return terms != NULL ? terms->min_worker_life : 0;
}

/* How long its worker must have left. */
static inline int64_t task_stay(const struct task *task)
{
    return max64(task_time_limit(task), task_min_worker_life(task));
}

/* When its timer goes off; 0 if it has none. */
static inline int64_t task_timer(const struct books *books, const struct task *task)
{
    return time_in(&books->timers, task->timer);
}

/* A time that is not in the future stops the timer. Room in the heap must have been reserved. */
static inline void task_set_timer(struct books *books, struct task *task, int64_t time)
{
    set_time_in(books, &books->timers, &task->timer, time);
}

/* Whether it waits for a dependency (PART_LINKS) or for a replica (PART_INPUTS). */
static inline bool task_waits_for(const struct task *task, enum part_kind kind)
{
    const struct part *part = task_part(task, kind);

    return part != NULL && part->waiting > 0;
}

/* Whether it is queued, and waits for no release, time, task or input. */
static inline bool task_is_due(const struct task *task)
{
    return task->state == LSCHED_TASK_QUEUED && !task->held && task->timer == 0 &&
           (task->parts == NULL ||
            (!task_waits_for(task, PART_LINKS) && !task_waits_for(task, PART_INPUTS)));
}

/* Whether it is within its QOS's bounds too, so that it belongs in the index. */
bool lsched__task_is_eligible(const struct task *task);

/* Whether the worker is open, lasts long enough, and has what the task asks for but room. */
bool lsched__task_matches(const struct books *books, const struct task *task,
                          const struct worker *worker);

/* Counts a queued task in each of its quotas (sign 1), or stops counting it (sign -1). */
static inline void task_count_queued(const struct task *task, int64_t sign)
{
    FOR_EACH_QUOTA (quota, task->class)
        quota->queued += sign;
}

#endif
