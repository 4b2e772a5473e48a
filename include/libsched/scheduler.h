/**
 * @file scheduler.h
 * @brief Creating a scheduler, giving it the time, and asking what starts next.
 */
#ifndef LIBSCHED_SCHEDULER_H
#define LIBSCHED_SCHEDULER_H

#include <libsched/resources.h>
#include <libsched/units.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup scheduler The scheduler
 *
 * The scheduler keeps the books and does no I/O. Tell it what happened, then call lsched_next()
 * until it returns ::LSCHED_NONE: nothing starts at any other moment. Equal calls give equal
 * answers.
 * @{
 */

/** A scheduler. */
typedef struct lsched lsched;

/** Whether a task may overtake one that ranks higher but has no room. */
enum lsched_order {
    LSCHED_ORDER_BACKFILL = 0, /**< It may, but the task that it overtakes reserves room. */
    LSCHED_ORDER_GREEDY = 1,   /**< It always may. */
    LSCHED_ORDER_STRICT = 2    /**< Nothing overtakes a task that waits only for capacity. */
};

/** Which worker a task gets, among those that it fits. Ties go to the first that joined. */
enum lsched_placement {
    LSCHED_PLACEMENT_PACK = 0,   /**< Fewest free milligpus, then fewest free cores. */
    LSCHED_PLACEMENT_SPREAD = 1, /**< Most free cores. */
    LSCHED_PLACEMENT_FIRST = 2,  /**< The first that joined. */
    /** As `PACK`, but where it leaves the worker's free GPUs the cores and memory to be of use. */
    LSCHED_PLACEMENT_GPU_PACK = 3
};

#define LSCHED_OPT_NO_FAIR_SHARE 0x1u   /**< Rank without regard to accounts' usage. */
#define LSCHED_OPT_FILL_IN 0x2u         /**< Unstated amounts become a share of the worker. */
#define LSCHED_OPT_AUTO_FORGET 0x4u     /**< Forget each task as soon as it has ended. */
#define LSCHED_OPT_RESERVE_AT_ONCE 0x8u /**< `reserve_after_ns` of 0 means no delay. */
/** Among tasks of equal priority, let short and small ones go up to a day ahead of their turn. */
#define LSCHED_OPT_SHORT_FIRST 0x10u

/** Options for lsched_create(). */
typedef struct lsched_options {
    uint32_t size;            /**< `sizeof(lsched_options)` */
    uint32_t flags;           /**< `LSCHED_OPT_*` bits. */
    uint32_t order;           /**< An ::lsched_order. */
    uint32_t placement;       /**< An ::lsched_placement. */
    int64_t now_ns;           /**< The time to start at. */
    int64_t reserve_after_ns; /**< Until a reservation binds; 0 for 60 s, or ::LSCHED_NEVER. */
    int64_t half_life_ns; /**< Of billed usage, at least 1 s; 0 for 7 days, or ::LSCHED_NEVER. */
    const lsched_allocator *allocator; /**< NULL for `malloc`. */
    /**
     * Tokens count up from here; 0 for 1, and below 2^63. If workers can outlive a restart of the
     * manager, pass the wall-clock time in nanoseconds, so that their old tokens are refused.
     */
    uint64_t first_token;
} lsched_options;

/**
 * @brief Create a scheduler with no workers and no tasks.
 * @param options    NULL for the defaults.
 * @param scheduler  Receives the handle, or NULL on failure.
 * @param error      The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_create(const lsched_options *options, lsched **scheduler,
                                       lsched_error *error);

/** @brief Read the options in force, with the present time, the next token and no allocator. */
LSCHED_API lsched_status lsched_get_options(lsched *s, lsched_options *options);

/** @brief Free a scheduler and all that it holds. Accepts NULL. */
LSCHED_API void lsched_destroy(lsched *s);

/** @brief The message of the last call on @p s that failed; valid until the next call. */
LSCHED_API const char *lsched_last_error(const lsched *s);

/**
 * @brief Say what time it is, on any clock that is never negative and never goes back.
 *
 * Every later call happens at this time. Delays end and time limits pass inside this call.
 */
LSCHED_API lsched_status lsched_set_time(lsched *s, int64_t now_ns);

/**
 * @brief When to call lsched_set_time() and lsched_next() again if nothing else happens.
 *
 * Ask once lsched_next() has returned ::LSCHED_NONE.
 * @return A time in the future, or ::LSCHED_NEVER.
 */
LSCHED_API int64_t lsched_next_deadline(const lsched *s);

/**
 * A decision: start this task on that worker. Should tasks come to span several workers, `worker`
 * and `gpu_devices` will describe the first of them, and `grant` the total.
 */
typedef struct lsched_assignment {
    uint32_t size;          /**< `sizeof(lsched_assignment)` */
    uint32_t attempt;       /**< 1 for the task's first attempt, and so on. */
    uint64_t task;          /**< The task's id. */
    uint64_t worker;        /**< The worker's id. */
    uint64_t token;         /**< Names this attempt in later calls; never 0 or repeated. */
    uint64_t gpu_devices;   /**< Bit `n` is set if it gets GPU `n` of the worker, or a part. */
    int64_t time_limit_ns;  /**< Its own or its QOS's; 0 for none. */
    lsched_resources grant; /**< What it is charged: its request, filled in if that is on. */
} lsched_assignment;

/**
 * @brief Assign the first task in rank order that can start.
 * @retval LSCHED_OK           The task is ASSIGNED and holds its grant.
 * @retval LSCHED_NONE         Nothing can start.
 * @retval LSCHED_E_NO_MEMORY  Nothing was assigned; the call may be repeated.
 */
LSCHED_API lsched_status lsched_next(lsched *s, lsched_assignment *assignment);

/**
 * @brief As lsched_next(), up to @p capacity times.
 *
 * @p count is the number assigned. The status is ::LSCHED_OK if that is not 0, and otherwise what
 * lsched_next() would give.
 */
LSCHED_API lsched_status lsched_next_many(lsched *s, lsched_assignment *assignments,
                                          size_t element_size, size_t capacity, size_t *count);

/** What the scheduler decided by itself. Ignore kinds that you do not know. */
enum lsched_event_kind {
    LSCHED_EVENT_REQUEUED = 1,          /**< The task's worker was removed; it is QUEUED again. */
    LSCHED_EVENT_CANCELLED = 2,         /**< It was CANCELLING on a removed worker. */
    LSCHED_EVENT_TOO_MANY_FAILURES = 3, /**< It is FAILED: no retry was left for a failure. */
    LSCHED_EVENT_TOO_MANY_LOSSES = 4,   /**< It is FAILED: no retry was left for a loss. */
    LSCHED_EVENT_DEPENDENCY_FAILED = 5, /**< It is FAILED: `other_task` did not end DONE. */
    LSCHED_EVENT_TIME_LIMIT = 6,        /**< It reached its time limit, and keeps its state. */
    LSCHED_EVENT_WORKER_DRAINED = 7,    /**< A draining worker holds no task any more. */
    /** Stop this attempt and report that, to make room for `other_task`. It costs no retry. */
    LSCHED_EVENT_PREEMPT = 8,
    /** `data` has no replica, and this task is the first to wait for one. Make it again. */
    LSCHED_EVENT_DATA_WANTED = 9,
    LSCHED_EVENT_EXPIRED = 10 /**< It is FAILED: it was still queued after `not_after_ns`. */
};

/** One event. Fields that do not apply are 0. */
typedef struct lsched_event {
    uint32_t size;       /**< `sizeof(lsched_event)` */
    uint32_t kind;       /**< An ::lsched_event_kind. */
    int64_t time_ns;     /**< When it was raised. */
    uint64_t task;       /**< The task concerned. */
    uint64_t worker;     /**< The worker concerned. */
    uint64_t token;      /**< The attempt concerned. */
    uint64_t other_task; /**< The dependency that failed, or the task that room is made for. */
    uint64_t data;       /**< The data concerned. */
} lsched_event;

/**
 * @brief Take the oldest event. Events are kept until they are taken.
 * @retval LSCHED_NONE  There is none.
 */
LSCHED_API lsched_status lsched_next_event(lsched *s, lsched_event *event);

/** Room for a count of tasks by ::lsched_state, with some to spare for later states. */
#define LSCHED_STATE_SLOTS 16

/** Figures for the whole scheduler. Sums stop at `INT64_MAX`. */
typedef struct lsched_stats {
    uint32_t size;                      /**< `sizeof(lsched_stats)` */
    uint32_t flags;                     /**< None yet. */
    int64_t now_ns;                     /**< The time last given. */
    uint64_t tasks[LSCHED_STATE_SLOTS]; /**< Tasks not yet forgotten, by ::lsched_state. */
    uint64_t workers;                   /**< Workers, draining ones included. */
    uint64_t assignments;               /**< Assignments made so far. */
    uint64_t evaluations;   /**< Starts, reservations and searches that came to nothing. */
    uint64_t index_visits;  /**< Nodes of the index read: the measure of work. */
    lsched_resources total; /**< Of all workers, and scheduler-wide resources. */
    lsched_resources used;  /**< Held by tasks and replicas. */
} lsched_stats;

/** @brief Read the figures, in constant time. */
LSCHED_API lsched_status lsched_get_stats(lsched *s, lsched_stats *stats);

/**
 * @brief Recount every book and every node of the index. It reads all tasks, so it is for tests.
 * @retval LSCHED_E_CORRUPT  A fault in the library; the message names it.
 */
LSCHED_API lsched_status lsched_audit(lsched *s);

/** The resource belongs to the whole scheduler, as licences do, and not to workers. */
#define LSCHED_RESOURCE_FLAG_SHARED 0x1u

/**
 * @brief Define a resource by name. A shared one starts with a total of 0.
 * @param s         The scheduler.
 * @param name      Such as "fpga".
 * @param flags     0 or ::LSCHED_RESOURCE_FLAG_SHARED.
 * @param resource  Receives its number, for lsched_resources_set(); may be NULL.
 */
LSCHED_API lsched_status lsched_resource_define(lsched *s, const char *name, uint32_t flags,
                                                uint32_t *resource);

/** @brief The number of "cores", "memory", "disk", "gpus" or a defined resource. */
LSCHED_API lsched_status lsched_resource_find(lsched *s, const char *name, uint32_t *resource);

/** @brief The name of a resource, valid as long as @p s; NULL if there is no such resource. */
LSCHED_API const char *lsched_resource_name(const lsched *s, uint32_t resource);

/** A resource's settings. */
typedef struct lsched_resource_info {
    uint32_t size;             /**< `sizeof(lsched_resource_info)` */
    uint32_t flags;            /**< As given to lsched_resource_define(). */
    int64_t total;             /**< Of a shared resource; else 0. */
    int64_t weight_amount;     /**< This much of it is billed */
    int64_t weight_millicores; /**< as this many millicores; see lsched_resource_set_weight(). */
} lsched_resource_info;

/** @brief Read a resource's settings. */
LSCHED_API lsched_status lsched_resource_get(lsched *s, uint32_t resource,
                                             lsched_resource_info *info);

/** @brief Set how much of a shared resource exists. Lowering it stops nothing that runs. */
LSCHED_API lsched_status lsched_resource_set_total(lsched *s, uint32_t resource, int64_t total);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
