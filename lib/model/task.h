/* Tasks. Millions may be queued, so whatever few of them have is kept in `task_extras`. */
#ifndef LSCHED_MODEL_TASK_H
#define LSCHED_MODEL_TASK_H

#include "model/association.h"

#include <string.h>

/* An order: by `major`, then by `minor`, lowest first. */
struct key {
    uint64_t major, minor;
};

static inline bool key_before(const struct key *a, const struct key *b)
{
    return a->major < b->major || (a->major == b->major && a->minor < b->minor);
}

static inline bool key_equals(const struct key *a, const struct key *b)
{
    return a->major == b->major && a->minor == b->minor;
}

/* Embedded in whatever the queue keeps in a tree. */
struct ranked {
    struct key key;
    struct node *leaf; /* NULL while it is in none. */
};

/* That `dependent` waits for another task. */
struct dependency {
    uint64_t on; /* Its id; 0 once it is DONE. */
    struct task *dependent;
    struct list link; /* In its dependents. */
};

struct task_extras {
    int64_t named[LSCHED_MAX_NAMED];
    uint64_t *preferred;
    size_t preferred_count;
    struct dependency *dependencies;
    size_t dependency_count, unmet;
    struct list dependents;
};

struct task {
    struct id_link link;
    struct ranked rank;       /* By priority, then age. */
    struct task_class *class; /* NULL once it has ended. */
    struct attempt *attempt;  /* NULL unless it holds something. */
    struct task_extras *extras;
    int64_t request[BUILT_IN_RESOURCES];
    int64_t time_limit; /* Its own; 0 for none. */
    uint32_t timer;     /* Slot in books.timers: its not-before time, or its attempt's deadline. */
    uint32_t attempts;
    uint16_t failures, losses, failure_retries, loss_retries;
    uint16_t nonzero, stated; /* Of its request. Unstated cores are not zero. */
    uint8_t state;
    uint8_t failed_by; /* The kind of the event that failed it; 0 if none did. */
    bool held : 1;
    bool exclusive : 1;
    bool chose_qos : 1; /* Or else it has a default. */
    bool has_hold : 1;  /* On some quota, or on the workers. */
    bool marked : 1;    /* While one call looks for repeats in a list. */
};

/* The only transitions there are. */
bool lsched__state_leads_to(enum lsched_state from, enum lsched_state to);

static inline bool state_has_ended(uint32_t state)
{
    return state >= LSCHED_TASK_DONE;
}

static inline struct task *task_find(const struct books *books, uint64_t id)
{
    return (struct task *)ids_find(&books->tasks, id);
}

/* Walks all tasks, from NULL to NULL, in no useful order. */
static inline struct task *task_next(const struct books *books, const struct task *task)
{
    return (struct task *)lsched__ids_next(&books->tasks, (const struct id_link *)task);
}

/* Gives the task its extras if it has none; false if memory ran out. */
bool lsched__task_need_extras(struct books *books, struct task *task);

/* Frees its memory, and updates nothing. */
void lsched__task_free(struct books *books, struct task *task);

static inline bool request_needs_extras(const struct amounts *request)
{
    return request->nonzero >> BUILT_IN_RESOURCES != 0;
}

void lsched__task_set_request(struct task *task, const struct amounts *request);

static inline int64_t task_amount(const struct task *task, uint32_t resource)
{
    if (resource < BUILT_IN_RESOURCES)
        return task->request[resource];
    return task->extras != NULL ? task->extras->named[resource - BUILT_IN_RESOURCES] : 0;
}

static inline void task_request(const struct task *task, struct amounts *request)
{
    static const int64_t none[LSCHED_MAX_NAMED];

    memcpy(request->of, task->request, sizeof task->request);
    memcpy(request->of + BUILT_IN_RESOURCES, task->extras != NULL ? task->extras->named : none,
           sizeof none);
    request->nonzero = task->nonzero;
    request->stated = task->stated;
}

/* Without the one core that stands in for unstated cores. */
static inline void task_request_as_stated(const struct task *task, struct amounts *request)
{
    task_request(task, request);
    if ((request->stated & BIT(CORES)) == 0)
        amounts_set(request, CORES, 0);
}

static inline int64_t task_priority(const struct task *task)
{
    return (int64_t)((uint64_t)INT64_MAX - task->rank.key.major);
}

static inline void task_set_priority(struct task *task, int64_t priority)
{
    task->rank.key.major = (uint64_t)INT64_MAX - (uint64_t)priority;
}

/* Its own, else its QOS's longest, else 0. */
static inline int64_t task_time_limit(const struct task *task)
{
    return task->time_limit != 0 ? task->time_limit : task->class->qos->set.max_time_limit;
}

/* When its timer goes off; 0 if it has none. */
static inline int64_t task_timer(const struct books *books, const struct task *task)
{
    return task->timer != 0 ? books->timers.entries[task->timer - 1].key : 0;
}

/* A time that is not in the future stops the timer. Room in the heap must have been reserved. */
void lsched__task_set_timer(struct books *books, struct task *task, int64_t time);

/* Makes room in the heap for one more timer or attempt. */
bool lsched__timers_reserve(struct books *books);

/* Whether nothing of its own keeps it from starting, so that it belongs in the index. */
bool lsched__task_is_eligible(const struct task *task);

static inline bool task_matches(const struct books *books, const struct task *task,
                                const struct worker *worker)
{
    return worker_takes(worker, books->now, task_time_limit(task)) &&
           selector_admits(task->class->selector, worker);
}

/* Counts a queued task in each of its quotas (sign 1), or stops counting it (sign -1). */
static inline void task_count_queued(const struct task *task, int64_t sign)
{
    FOR_EACH_QUOTA (quota, task->class)
        quota->queued += sign;
}

#endif
