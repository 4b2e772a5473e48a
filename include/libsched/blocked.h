/**
 * @file blocked.h
 * @brief Why a task waits, and which tasks wait for what.
 */
#ifndef LIBSCHED_BLOCKED_H
#define LIBSCHED_BLOCKED_H

#include <libsched/scheduler.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup blocked Blocked tasks
 *
 * These calls change nothing. They may read every worker or every task, so they are for people
 * and reports, not for each turn of a loop.
 * @{
 */

/** Why a queued task cannot start. Later versions may add reasons, scopes and lacks. */
enum lsched_reason {
    LSCHED_REASON_HELD = 1,               /**< It is held. */
    LSCHED_REASON_NOT_BEFORE = 2,         /**< Its time has not come. */
    LSCHED_REASON_DEPENDENCY = 3,         /**< A task that it depends on is not DONE. */
    LSCHED_REASON_NO_MATCHING_WORKER = 4, /**< By id, labels, pool, data, end or draining. */
    LSCHED_REASON_TOO_LARGE = 5,   /**< It alone breaks a limit, or fits no worker's total. */
    LSCHED_REASON_CAPACITY = 6,    /**< No matching worker has room now. */
    LSCHED_REASON_LIMIT = 7,       /**< A limit has no room now. */
    LSCHED_REASON_RESERVATION = 8, /**< There is room, but it is kept for another task. */
    LSCHED_REASON_DATA = 9,        /**< An input that cannot be sent has no replica. */
    LSCHED_REASON_PAUSED = 10,     /**< A worker that has room is paused. */
    LSCHED_REASON_DECLINED = 11,   /**< The host declined it on a worker that has room. */
    LSCHED_REASON_PREEMPTION = 12  /**< Tasks that are being preempted for it have yet to stop. */
};

/** Room for a count of tasks by ::lsched_reason, with some to spare for later reasons. */
#define LSCHED_REASON_SLOTS 32

/** @brief The name of an ::lsched_reason, such as "LIMIT"; never NULL. */
LSCHED_API const char *lsched_reason_name(uint32_t reason);

/** Where a task is blocked. */
enum lsched_scope {
    LSCHED_SCOPE_TASK = 1,        /**< By its own hold, time, dependency or input. */
    LSCHED_SCOPE_WORKER = 2,      /**< At the workers. */
    LSCHED_SCOPE_QOS_MAX = 3,     /**< At its QOS's `max_request` or `max_time_limit_ns`. */
    LSCHED_SCOPE_QOS_MIN = 4,     /**< At its QOS's `min_request`. */
    LSCHED_SCOPE_QOS_ACCOUNT = 5, /**< At its QOS's `per_account` limit. */
    LSCHED_SCOPE_ACCOUNT = 6,     /**< At the limit of its account, or of one above. */
    LSCHED_SCOPE_QOS = 7,         /**< At its QOS's `limit`. */
    LSCHED_SCOPE_SCHEDULER = 8    /**< At the total of a shared resource. */
};

/** What a task can lack apart from resources. The numbers are above every resource's. */
enum lsched_lack {
    LSCHED_LACK_NOTHING = 100,   /**< No amount is concerned. */
    LSCHED_LACK_SLOT = 101,      /**< A place among the running tasks of a limit. */
    LSCHED_LACK_TIME = 102,      /**< A time limit as long as its own, in nanoseconds. */
    LSCHED_LACK_SOLE_USE = 103,  /**< It, or a task on the worker, is exclusive. */
    LSCHED_LACK_POOL_SLOT = 104, /**< A slot of its pool on the worker. */
    LSCHED_LACK_RETRIEVAL = 105  /**< The worker has its most results waiting for retrieval. */
};

/** One reason for which a task waits. Fields that do not apply are 0 or empty. */
typedef struct lsched_blocker {
    uint32_t size;                  /**< `sizeof(lsched_blocker)` */
    uint32_t reason;                /**< An ::lsched_reason. */
    uint32_t scope;                 /**< An ::lsched_scope. */
    uint32_t resource;              /**< The number of a resource, or an ::lsched_lack. */
    int64_t needed;                 /**< What the task asks for. */
    int64_t available;              /**< What it could have now; for TOO_LARGE, the bound. */
    int64_t total;                  /**< The limit, or the worker's total. */
    int64_t until_ns;               /**< When NOT_BEFORE, PAUSED or DECLINED ends, if by itself. */
    uint64_t worker;                /**< The closest worker, or the reserved one. */
    uint64_t other_task;            /**< The dependency, or the task that room is kept for. */
    char qos[LSCHED_NAME_SIZE];     /**< The QOS whose limit it is. */
    char account[LSCHED_NAME_SIZE]; /**< The account whose limit it is. */
    /** Such as: task 7 needs 2 GPUs; QOS "gpu" has 1 of 8 free for account "ana" */
    char text[LSCHED_MESSAGE_SIZE];
    uint64_t data;               /**< For DATA, the input. */
    char name[LSCHED_NAME_SIZE]; /**< The pool that lacks a slot, or the reason for a pause. */
    /** On the last CAPACITY: the first task in line for `worker`, if that is another. */
    uint64_t task_ahead;
    /** If fair share puts that task first: the account by which, as it has used less. */
    char account_ahead[LSCHED_NAME_SIZE];
} lsched_blocker;

/**
 * @brief List every reason for which a task waits.
 *
 * There are none if it could start now, or is not queued.
 */
LSCHED_API lsched_status lsched_task_why(lsched *s, uint64_t id, lsched_blocker *blockers,
                                         size_t element_size, size_t capacity, size_t *count);

/** @brief Say in one line why a task waits, or else what state it is in. Cut to fit @p text. */
LSCHED_API lsched_status lsched_task_explain(lsched *s, uint64_t id, char *text, size_t text_size);

/**
 * Chooses tasks for lsched_task_list(). A task must pass every field that is set. Tasks that have
 * ended have no QOS or account, so asking for their states together with one of those is refused.
 */
typedef struct lsched_task_filter {
    uint32_t size;    /**< `sizeof(lsched_task_filter)` */
    uint32_t states;  /**< It is in one of these: bits `1 << ` ::lsched_state. */
    uint32_t reasons; /**< It has a blocker with one of these: bits `1 << ` ::lsched_reason. */
    uint32_t scope;   /**< That blocker has this ::lsched_scope. */
    const char *qos;  /**< It has this QOS; "" for the built-in one. */
    /** It is in this account or below it. With a scope that names an account, it is this one. */
    const char *account;
    uint64_t worker; /**< It holds something on this worker. */
} lsched_task_filter;

/**
 * @brief List or count tasks, in rank order. Tasks that have ended come last, in submit order.
 *
 * To list what the limit of QOS "gpu" blocks, set `reasons` to `1 << LSCHED_REASON_LIMIT`, `scope`
 * to ::LSCHED_SCOPE_QOS and `qos` to "gpu". @p filter may be NULL for all tasks.
 */
LSCHED_API lsched_status lsched_task_list(lsched *s, const lsched_task_filter *filter,
                                          uint64_t *ids, size_t capacity, size_t *count);

/** How many queued tasks wait for each reason. */
typedef struct lsched_reason_counts {
    uint32_t size;  /**< `sizeof(lsched_reason_counts)` */
    uint32_t flags; /**< None yet. */
    /** By ::lsched_reason; a task counts once for each that it has. Slot 0 is for none. */
    uint64_t tasks[LSCHED_REASON_SLOTS];
} lsched_reason_counts;

/** @brief Count the reasons of the queued tasks that pass @p filter, which may be NULL. */
LSCHED_API lsched_status lsched_count_reasons(lsched *s, const lsched_task_filter *filter,
                                              lsched_reason_counts *counts);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
