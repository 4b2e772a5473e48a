/* The reference scheduler's records. Arrays only grow: what is removed is marked `gone`, so a
 * record's place is its age. Fields marked "counted" are valid after recount(). */
#ifndef TESTS_MODEL_STATE_H
#define TESTS_MODEL_STATE_H

#include "model/reference/rare_paths.h"

#include <libsched/libsched.h>

#include <stdbool.h>
#include <stddef.h>

__extension__ typedef unsigned __int128 u128;
__extension__ typedef __int128 i128;

enum {
    CORES = LSCHED_RESOURCE_CORES,
    MEMORY = LSCHED_RESOURCE_MEMORY,
    DISK = LSCHED_RESOURCE_DISK,
    GPUS = LSCHED_RESOURCE_GPUS,
    RESOURCES = LSCHED_MAX_RESOURCES,
    SLOTS = RESOURCES /* Limits count running tasks as one more resource. */
};

/* The simulation stays within these. */
enum {
    MOST_TASKS = 4096,
    MOST_WORKERS = 1024,
    MOST_ACCOUNTS = 192,
    MOST_QOSES = 10,
    MOST_LABELS = 64,
    MOST_LISTED = 4, /* Dependencies, preferred workers or labels in one list. */
    MOST_DATA = 24,
    MOST_INPUTS = 12,
    MOST_CATEGORIES = 6,
    MOST_POOLS = 3,
    MOST_PAUSES = 3,
    MOST_DECLINES = 8, /* Of one task at one time. */
    MOST_EVENTS = 65536,
    MOST_CHANGES = 65536,
    MOST_LIMITS = MOST_ACCOUNTS * (MOST_QOSES + 1) + MOST_QOSES,
    MOST_LIMITS_ABOVE = LSCHED_MAX_ACCOUNT_DEPTH + 3,
    NAME_SIZE = 16
};

#define UNLIMITED INT64_MAX
#define UNSTATED INT64_C(-1)

/* Room that is kept for a waiting task, on a worker or on a limit. */
struct reservation {
    struct task *owner; /* NULL if there is none. */
    uint64_t birth;     /* Lower is older. */
    int64_t due;
    int64_t lapses_at; /* Of one on a limit; LSCHED_NEVER while its owner lacks the room. */
    bool binds, is_tight;
    uint64_t devices;
    int64_t shadow; /* Counted, once it binds. */
};

struct limit {
    uint32_t scope;
    struct qos *qos;         /* If the scope names one. */
    struct account *account; /* Likewise. */
    int64_t total[SLOTS + 1];
    int64_t max_queued;
    struct reservation reservation;
    int64_t held[SLOTS + 1]; /* Counted. */
    int64_t queued;          /* Counted. */
};

struct ledger {
    u128 used[RESOURCES];
    u128 settled;
    u128 unsettled;
    u128 rate;         /* Counted. */
    u128 metered_rate; /* Counted: without the tasks that wait in a batch queue. */
};

struct account {
    char name[NAME_SIZE];
    bool gone;
    struct account *parent;
    uint32_t shares;
    struct limit *limit; /* The root's is the totals of the shared resources. */
    struct limit *limit_in_qos[MOST_QOSES];
    struct ledger subtree, own;
};

struct qos {
    char name[NAME_SIZE];
    bool gone;
    size_t index;
    int32_t priority;
    uint32_t factor;
    bool deny, preemptible;
    struct limit *limit;
    lsched_limit per_account;
    int64_t max_request[RESOURCES], min_request[RESOURCES];
    int64_t max_time_limit, min_run_time;
    struct ledger ledger;
};

/* What a worker offers. `amount[GPUS]` is the devices as one number. */
struct room {
    bool has_active, has_exclusive;
    int64_t amount[RESOURCES];
    int device_count; /* 0 on a batch queue. */
    int16_t device[LSCHED_MAX_GPUS];
};

/* What a task needs on one worker. */
struct claim {
    const struct task *task;
    int64_t input_bytes; /* Of disk, beside its request. */
    uint64_t devices;    /* 0 if any will do. */
};

struct data {
    uint64_t id;
    bool gone, temporary;
    bool wanted;    /* The event has been raised for its present lack of a replica. */
    bool was_there; /* It had a replica before this call. */
    size_t index;
    int64_t bytes;
    int present; /* Counted: the replicas that are not on their way. */
};

struct replica {
    enum {
        ABSENT,
        ARRIVING,
        PRESENT
    } state;
    uint64_t last_use; /* Lower is longer ago. */
};

struct category {
    char name[NAME_SIZE];
    bool gone, learns;
    int64_t request[RESOURCES]; /* Or UNSTATED. */
    int64_t peak, size;
};

struct pause {
    char reason[NAME_SIZE];
    int64_t until; /* 0 for no end. */
};

struct slots {
    int64_t total;
    bool until_retrieved;
};

struct worker {
    uint64_t id;
    bool gone, batch, draining, drain_reported;
    uint64_t labels;
    int64_t end;
    uint64_t max_unretrieved; /* 0 for any number. */
    int64_t total[RESOURCES], outside[RESOURCES], max_request[RESOURCES];
    size_t pause_count;
    struct pause pauses[MOST_PAUSES];
    struct slots slots[MOST_POOLS + 1]; /* By the number of the pool, from 1. */
    struct replica replicas[MOST_DATA]; /* By the index of the data. */
    struct reservation reservation;

    /* Counted. */
    struct task *tasks, *promised; /* The first of those on it, and of those it is promised to. */
    uint64_t unretrieved;
    struct room whole, empty, potential, plain, spare;
};

struct input {
    struct data *data;
    bool local;
};

struct decline {
    struct worker *worker;
    int64_t until; /* 0 if it lasts until the worker changes. */
};

/* One try at running a task. */
struct attempt {
    uint64_t token, devices;
    int64_t held[SLOTS + 1];
    int64_t started, time_limit, deadline;
    int64_t undated_since; /* When it last came to have no deadline. */
    int64_t peak;
    uint64_t rate;
    uint32_t replicas; /* Those that it uses on its worker: bits by the index of the data. */
    enum {
        AS_ITS_QOS,
        MARKED_PREEMPTIBLE,
        MARKED_SAFE
    } mark;
    bool overdue, metered, holds_slot, overtook, borrows, is_victim;
};

struct task {
    uint64_t id;
    bool gone;
    uint32_t state;
    bool on_hold, exclusive, fills_in, chose_qos;
    struct qos *qos;
    struct account *account;
    struct category *category;
    int64_t priority, turn, time_limit, not_before, not_after, worker_life;
    uint64_t pin, labels, any_labels;
    int pool; /* 0 for none. */
    size_t preferred_count, dependency_count, input_count, decline_count;
    uint32_t attempts, failures, losses, failure_retries, loss_retries;

    int64_t request[SLOTS + 1]; /* What it waits for, which follows from the next three. */
    int64_t own[RESOURCES];     /* Or UNSTATED. */
    int64_t floors[DISK + 1];
    int64_t retry_memory;
    bool unstated[DISK + 1]; /* By itself and by its category. */

    int64_t overtaken_at;   /* LSCHED_NEVER if it has not been. */
    struct worker *promise; /* Where victims are making room for it; or NULL. */
    uint64_t promised_devices;
    struct worker *reserved;     /* Counted. */
    uint64_t seniority;          /* Counted: the birth of its oldest reservation on a limit. */
    struct task *next_on_worker; /* Counted: in `tasks` or `promised`. */

    /* The reservation that it had when it was assigned, which a decline gives back. */
    uint64_t last_worker, last_devices;
    int64_t last_due;
    int64_t declined_since; /* When it was first declined there; LSCHED_NEVER if it has not been. */

    struct worker *worker; /* NULL unless an attempt is under way. */
    struct attempt attempt;

    uint64_t preferred[MOST_LISTED];
    struct task *dependencies[MOST_LISTED];
    struct input inputs[MOST_INPUTS];
    struct decline declines[MOST_DECLINES];
};

/* Some tasks, oldest first. */
struct tasks {
    size_t count;
    struct task *list[MOST_TASKS];
};

struct event {
    lsched_event fields;
    const struct task *task;
    uint64_t call;        /* Events of one call may come in any order. */
    uint64_t other_names; /* Tasks that it may name instead: bits by id modulo 64. */
    bool may_be_expiry;   /* A dependency failed in the call in which the task expired. */
    bool taken;
};

struct change {
    lsched_change fields;
    uint64_t call; /* Likewise, between different tasks. */
    bool taken;
};

struct reason {
    uint32_t reason, scope, resource;
    int64_t needed, available, total, until;
    uint64_t worker, other_task, data, task_ahead;
    const struct qos *qos;
    const struct account *account, *account_ahead;
    const char *name;
};

struct reasons {
    size_t count;
    struct reason list[(MOST_LIMITS_ABOVE + 4) * (SLOTS + 1)];
};

struct resource {
    char name[NAME_SIZE];
    bool shared;
    int64_t weight_amount, weight_millicores;
};

struct reference {
    lsched_options options; /* With the defaults filled in. */
    uint64_t highest_token;
    int64_t now;
    uint64_t calls, births, replica_uses, assignments;
    uint64_t rare[RARE_PATHS];
    struct qos *default_qos, *gpu_qos;

    i128 credit_used; /* In millicores x ns, counted down from the most credit. */
    int64_t idle;     /* Millicores that stand idle for reservations, as `next` last saw them. */
    int64_t longest_run, longest_run_until;

    /* Counted: the tasks whose reservation of a worker binds, those with a promise, those with an
     * attempt, and those of them that are preemptible or victims. */
    struct tasks owners, promised, under_way, yielding;

    int resource_count, pool_count;
    size_t task_count, worker_count, account_count, qos_count, limit_count, label_count;
    size_t data_count, category_count;
    size_t event_count, oldest_event, change_count, oldest_change;
    struct resource resources[RESOURCES];
    char labels[MOST_LABELS][NAME_SIZE], pools[MOST_POOLS + 1][NAME_SIZE];
    struct data data[MOST_DATA];
    struct category categories[MOST_CATEGORIES];
    struct qos qoses[MOST_QOSES];
    struct account accounts[MOST_ACCOUNTS];
    struct limit limits[MOST_LIMITS];
    struct worker workers[MOST_WORKERS];
    struct task tasks[MOST_TASKS];
    struct event events[MOST_EVENTS];
    struct change changes[MOST_CHANGES];
};

#define EACH(type, item, array, count)                                                             \
    for (struct type * (item) = (struct type *)(array); (item) < (array) + (count); (item)++)      \
        if (!(item)->gone)

#define EACH_TASK(ref, item) EACH(task, item, (ref)->tasks, (ref)->task_count)
#define EACH_WORKER(ref, item) EACH(worker, item, (ref)->workers, (ref)->worker_count)
#define EACH_ACCOUNT(ref, item) EACH(account, item, (ref)->accounts, (ref)->account_count)
#define EACH_QOS(ref, item) EACH(qos, item, (ref)->qoses, (ref)->qos_count)
#define EACH_DATA(ref, item) EACH(data, item, (ref)->data, (ref)->data_count)
#define EACH_CATEGORY(ref, item) EACH(category, item, (ref)->categories, (ref)->category_count)

#define EACH_LIMIT(ref, item)                                                                      \
    for (struct limit * (item) = (struct limit *)(ref)->limits;                                    \
         (item) < (ref)->limits + (ref)->limit_count; (item)++)

#define EACH_INPUT(of_task, item)                                                                  \
    for (const struct input *(item) = (of_task)->inputs;                                           \
         (item) < (of_task)->inputs + (of_task)->input_count; (item)++)

/* Over a worker's `tasks` or `promised`. */
#define EACH_ON(first, item)                                                                       \
    for (struct task * (item) = (first); (item) != NULL; (item) = (item)->next_on_worker)

/* Over a `struct tasks`. */
#define EACH_OF(some, item)                                                                        \
    for (struct task *const *item##_at = (some).list, *(item);                                     \
         item##_at < (some).list + (some).count && ((item) = *item##_at, true); item##_at++)

#define IN(state) (1u << LSCHED_TASK_##state)

static inline int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t at_least_zero(int64_t amount)
{
    return amount < 0 ? 0 : amount;
}

/* Stops at LSCHED_NEVER. */
static inline int64_t after(int64_t time, int64_t duration)
{
    return (i128)time + duration < LSCHED_NEVER ? time + duration : LSCHED_NEVER;
}

static inline int64_t from_now(const struct reference *ref, int64_t duration)
{
    return after(ref->now, duration);
}

static inline bool is_active(const struct task *task)
{
    return task->attempt.held[SLOTS] != 0;
}

static inline bool has_ended(const struct task *task)
{
    return task->state >= LSCHED_TASK_DONE;
}

/* What a GPU request takes of each device that it gets. */
static inline int64_t per_device(int64_t milligpus)
{
    return lesser(milligpus, LSCHED_GPU);
}

#endif
