/* The reference scheduler's records. Arrays only grow: what is removed is marked `gone`, so a
 * record's place is its age. Fields marked "counted" are valid after recount(). */
#ifndef TESTS_MODEL_STATE_H
#define TESTS_MODEL_STATE_H

#include <libsched/libsched.h>

#include <stdbool.h>

__extension__ typedef unsigned __int128 u128;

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
    MOST_EVENTS = 65536,
    MOST_LIMITS = MOST_ACCOUNTS * (MOST_QOSES + 1) + MOST_QOSES,
    MOST_LIMITS_ABOVE = LSCHED_MAX_ACCOUNT_DEPTH + 3,
    NAME_SIZE = 16
};

#define UNLIMITED INT64_MAX

/* Paths that a careless simulation would never reach. */
enum rare_path {
    RARE_ASSIGNMENT,
    RARE_OVERTAKING,
    RARE_STRICT_STOP,
    RARE_WORKER_HOLD,
    RARE_WORKER_RESERVATION,
    RARE_WORKER_TAKEOVER,
    RARE_RESERVED_DEVICES,
    RARE_BACKFILL_BY_TIME,
    RARE_BACKFILL_IN_SPARE,
    RARE_LIMIT_HOLD,
    RARE_LIMIT_RESERVATION,
    RARE_LIMIT_TAKEOVER,
    RARE_HOLD_DROPPED,
    RARE_FILL_IN_CUT,
    RARE_PREFERRED,
    RARE_GPU_PART,
    RARE_TIME_LIMIT,
    RARE_DEPENDENCY_FAILED,
    RARE_RETRIES_SPENT,
    RARE_BUSY_ACCOUNT_MOVED,
    RARE_REFUSAL,
    RARE_NO_MEMORY,
    RARE_PATHS
};

struct hold {
    struct task *task; /* NULL if nobody has it. */
    int64_t due;
    uint64_t birth; /* Lower is older. */
    bool reserved;
};

struct limit {
    uint32_t scope;
    struct qos *qos;         /* If the scope names one. */
    struct account *account; /* Likewise. */
    int64_t total[SLOTS + 1];
    int64_t max_queued;
    struct hold hold;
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
    bool deny;
    struct limit *limit;
    lsched_limit per_account;
    int64_t max_request[RESOURCES], min_request[RESOURCES];
    int64_t max_time_limit;
    struct ledger ledger;
};

/* What a worker offers. `amount[GPUS]` is the devices as one number. */
struct room {
    bool has_active, has_exclusive;
    int64_t amount[RESOURCES];
    int device_count; /* 0 on a batch queue. */
    int16_t device[LSCHED_MAX_GPUS];
};

struct worker {
    uint64_t id;
    bool gone, batch, draining, drain_reported;
    uint64_t labels;
    int64_t end;
    int64_t total[RESOURCES], outside[RESOURCES];
    struct task *tasks;                  /* Counted: the first of those on it. */
    struct room whole, potential, plain; /* Counted. */
};

struct task {
    uint64_t id;
    bool gone;
    uint32_t state;
    bool on_hold, exclusive, chose_qos;
    struct qos *qos;
    struct account *account;
    int64_t priority, time_limit, not_before;
    uint64_t pin, labels, any_labels;
    uint64_t oldest_hold; /* Counted: its birth, or UINT64_MAX. */
    int64_t request[SLOTS + 1];
    bool unstated[DISK + 1];
    uint64_t preferred[MOST_LISTED];
    size_t preferred_count;
    struct task *dependencies[MOST_LISTED];
    size_t dependency_count;
    uint32_t attempts, failures, losses, failure_retries, loss_retries;

    /* The attempt under way, if there is a worker. */
    struct worker *worker;
    struct task *next_on_worker; /* Counted. */
    uint64_t token, devices;
    int64_t held[SLOTS + 1];
    int64_t attempt_limit, deadline;
    bool overdue, metered;
    uint64_t rate;
};

struct event {
    lsched_event fields;
    const struct task *task;
    uint64_t call; /* Events of one call may come in any order. */
    bool taken;
};

struct reason {
    uint32_t reason, scope, resource;
    int64_t needed, available, total, until;
    uint64_t worker, other_task;
    const struct qos *qos;
    const struct account *account;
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
    uint64_t calls, births, assignments;
    uint64_t rare[RARE_PATHS];
    struct qos *default_qos, *gpu_qos;

    struct hold worker_hold;
    struct worker *reserved_worker;
    uint64_t reserved_devices;
    int64_t shadow;    /* Counted. */
    struct room spare; /* Counted: what a bound task that outlasts the shadow time sees. */

    int resource_count;
    size_t task_count, worker_count, account_count, qos_count, limit_count, label_count;
    size_t event_count, oldest_event;
    struct resource resources[RESOURCES];
    char labels[MOST_LABELS][NAME_SIZE];
    struct qos qoses[MOST_QOSES];
    struct account accounts[MOST_ACCOUNTS];
    struct limit limits[MOST_LIMITS];
    struct worker workers[MOST_WORKERS];
    struct task tasks[MOST_TASKS];
    struct event events[MOST_EVENTS];
};

#define EACH(type, item, array, count)                                                             \
    for (struct type * (item) = (struct type *)(array); (item) < (array) + (count); (item)++)      \
        if (!(item)->gone)

#define EACH_TASK(ref, item) EACH(task, item, (ref)->tasks, (ref)->task_count)
#define EACH_WORKER(ref, item) EACH(worker, item, (ref)->workers, (ref)->worker_count)
#define EACH_ACCOUNT(ref, item) EACH(account, item, (ref)->accounts, (ref)->account_count)
#define EACH_QOS(ref, item) EACH(qos, item, (ref)->qoses, (ref)->qos_count)

static inline int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t at_least_zero(int64_t amount)
{
    return amount < 0 ? 0 : amount;
}

/* Stops at LSCHED_NEVER. */
static inline int64_t from_now(const struct reference *ref, int64_t duration)
{
    return ref->now + lesser(duration, LSCHED_NEVER - ref->now);
}

static inline bool is_active(const struct task *task)
{
    return task->held[SLOTS] != 0;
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
