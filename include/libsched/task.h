/**
 * @file task.h
 * @brief Tasks and their states.
 */
#ifndef LIBSCHED_TASK_H
#define LIBSCHED_TASK_H

#include <libsched/scheduler.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup tasks Tasks
 *
 * The usual life of a task is lsched_task_submit(), lsched_next(), lsched_task_started(),
 * lsched_task_finished(), lsched_task_retrieved() and lsched_task_forget().
 *
 * Calls that report on an attempt take the token of its assignment. A report that is late or
 * repeated gives ::LSCHED_E_STALE, even if the task has been forgotten, and does no harm. A report
 * that the attempt is over, of whatever kind, makes a CANCELLING task CANCELLED. Calls that give
 * resources back succeed even when memory has run out.
 * @{
 */

/**
 * Where a task is in its life, and what it holds there. Later versions may add states, but only
 * for features that a program has asked for.
 */
enum lsched_state {
    LSCHED_TASK_QUEUED = 0,            /**< Holds nothing. */
    LSCHED_TASK_ASSIGNED = 1,          /**< Holds its grant. */
    LSCHED_TASK_RUNNING = 2,           /**< Holds its grant. */
    LSCHED_TASK_WAITING_RETRIEVAL = 3, /**< Holds only disk. */
    LSCHED_TASK_CANCELLING = 4,        /**< Holds its grant until lsched_task_stopped(). */
    LSCHED_TASK_DONE = 5,              /**< Ended. */
    LSCHED_TASK_FAILED = 6,            /**< Ended. */
    LSCHED_TASK_CANCELLED = 7          /**< Ended. */
};

/** @brief The name of an ::lsched_state, such as "RUNNING"; never NULL. */
LSCHED_API const char *lsched_state_name(uint32_t state);

#define LSCHED_MAX_PREFERRED 64          /**< Most preferred workers of one task. */
#define LSCHED_MAX_DEPENDENCIES 16777216 /**< Most dependencies of one task. */
#define LSCHED_MAX_INPUTS 1048576        /**< Most inputs of one task. */
#define LSCHED_MAX_LOCAL_INPUTS 256      /**< Most local inputs of one task. */
#define LSCHED_MAX_RETRIES 65535         /**< Most retries of either kind. */

#define LSCHED_TASK_FLAG_HELD 0x1u /**< It waits for lsched_task_release(). */
/** It shares its worker only with unretrieved results. */
#define LSCHED_TASK_FLAG_EXCLUSIVE 0x2u
#define LSCHED_TASK_FLAG_NO_FAILURE_RETRIES 0x4u /**< `failure_retries` of 0 means none. */
#define LSCHED_TASK_FLAG_NO_LOSS_RETRIES 0x8u    /**< `loss_retries` of 0 means none. */
/** Its unstated cores, memory and disk become a share of its worker, as ::LSCHED_OPT_FILL_IN. */
#define LSCHED_TASK_FLAG_FILL_IN 0x10u

/** Describes a task. Only `size` and `id` are needed. */
typedef struct lsched_task_spec {
    uint32_t size;            /**< `sizeof(lsched_task_spec)` */
    uint32_t flags;           /**< `LSCHED_TASK_FLAG_HELD` and the bits after it. */
    uint64_t id;              /**< Chosen by the caller; not 0. */
    lsched_resources request; /**< Unstated cores mean one; other unstated amounts, none. */
    int64_t priority;         /**< Higher goes first, after QOS priority and fair share. */
    int64_t time_limit_ns;    /**< 0 for its QOS's longest time limit, or none. */
    int64_t not_before_ns;    /**< It does not start before this time. */
    const char *qos;          /**< NULL for the default; see lsched_qos_set_defaults(). */
    const char *account;      /**< NULL for the root account. */
    uint32_t failure_retries; /**< Times it is requeued after a failure; 0 for 3. */
    uint32_t loss_retries;    /**< Times it is requeued after a loss; 0 for 5. */

    uint64_t worker;               /**< The one worker that it may run on; 0 for any. */
    const char *const *labels;     /**< Its worker must have all of these, */
    size_t label_count;            /**< Elements in `labels`. */
    const char *const *any_labels; /**< and one of these, if there are any. */
    size_t any_label_count;        /**< Elements in `any_labels`. */
    const uint64_t *preferred;     /**< Workers to try first, in this order. */
    size_t preferred_count;        /**< Elements in `preferred`. */

    /** Tasks that must be DONE first. They must exist; if one ends otherwise, this one fails. */
    const uint64_t *dependencies;
    size_t dependency_count; /**< Elements in `dependencies`. */

    const uint64_t *inputs;       /**< Data that it reads; see lsched_data_add(). */
    size_t input_count;           /**< Elements in `inputs`. */
    const uint64_t *local_inputs; /**< Data that must be on its worker already. */
    size_t local_input_count;     /**< Elements in `local_inputs`. */
    const char *slot;           /**< It needs a slot of this pool; see lsched_worker_set_slots(). */
    const char *category;       /**< It gets its unstated amounts from there; or NULL. */
    int64_t not_after_ns;       /**< It fails if it is queued at any later time; 0 for never. */
    int64_t min_worker_life_ns; /**< Its worker must have at least this long left. */
    /** If it states no cores, it waits for this many and gets more by fill-in; 0 for one core. */
    int64_t min_millicores;
    int64_t min_memory_bytes; /**< Likewise; 0 for none. */
    int64_t min_disk_bytes;   /**< Likewise. Any of the three turns fill-in on. */
} lsched_task_spec;

/**
 * @brief Add a task to the queue.
 * @retval LSCHED_E_EXISTS      The id is in use.
 * @retval LSCHED_E_NOT_FOUND   A dependency is unknown, or was forgotten.
 * @retval LSCHED_E_QUEUE_FULL  A limit on queued tasks is reached; try later.
 * @retval LSCHED_E_NEVER       It alone breaks a limit, and its QOS refuses such tasks.
 */
LSCHED_API lsched_status lsched_task_submit(lsched *s, const lsched_task_spec *spec);

/** @brief Submit all of an array of tasks, or none. One may depend on those before it. */
LSCHED_API lsched_status lsched_task_submit_many(lsched *s, const lsched_task_spec *specs,
                                                 size_t element_size, size_t count);

/** Change `request`, the floors of fill-in, and the flags `EXCLUSIVE` and `FILL_IN`. */
#define LSCHED_TASK_SET_REQUEST 0x1u
#define LSCHED_TASK_SET_PRIORITY 0x2u       /**< Change `priority`. */
#define LSCHED_TASK_SET_TIME_LIMIT 0x4u     /**< Change `time_limit_ns`. */
#define LSCHED_TASK_SET_NOT_BEFORE 0x8u     /**< Change `not_before_ns`. */
#define LSCHED_TASK_SET_QOS 0x10u           /**< Change `qos`. */
#define LSCHED_TASK_SET_ACCOUNT 0x20u       /**< Change `account`. */
#define LSCHED_TASK_SET_WORKERS 0x40u       /**< Change `worker` and both lists of labels. */
#define LSCHED_TASK_SET_PREFERRED 0x80u     /**< Change `preferred`. */
#define LSCHED_TASK_SET_INPUTS 0x100u       /**< Change `inputs` and `local_inputs`. */
#define LSCHED_TASK_SET_SLOT 0x200u         /**< Change `slot`. */
#define LSCHED_TASK_SET_CATEGORY 0x400u     /**< Change `category`. */
#define LSCHED_TASK_SET_NOT_AFTER 0x800u    /**< Change `not_after_ns`. */
#define LSCHED_TASK_SET_WORKER_LIFE 0x1000u /**< Change `min_worker_life_ns`. */

/**
 * @brief Change the queued task `spec->id`. It keeps its place in submit order.
 *
 * The priority alone can also be changed while it holds a worker.
 * @param s       The scheduler.
 * @param spec    The new values.
 * @param fields  `LSCHED_TASK_SET_*` bits. Other fields of @p spec are ignored.
 */
LSCHED_API lsched_status lsched_task_update(lsched *s, const lsched_task_spec *spec,
                                            uint32_t fields);

/** @brief Keep a queued task from starting. Holding it again does nothing. */
LSCHED_API lsched_status lsched_task_hold(lsched *s, uint64_t id);

/** @brief Let a queued task start. Does nothing unless it is held. */
LSCHED_API lsched_status lsched_task_release(lsched *s, uint64_t id);

/** @brief ASSIGNED to RUNNING. Its time limit starts afresh. This step may be left out. */
LSCHED_API lsched_status lsched_task_started(lsched *s, uint64_t id, uint64_t token);

/**
 * @brief Say the most that an active attempt has used, before reporting its end.
 *
 * A category that learns takes in the memory when the attempt finishes. Other amounts are ignored.
 * @retval LSCHED_E_STALE  The attempt has finished, or is over.
 */
LSCHED_API lsched_status lsched_task_measured(lsched *s, uint64_t id, uint64_t token,
                                              const lsched_resources *peak);

/** For lsched_task_finished(): the disk was not measured. */
#define LSCHED_DISK_AS_GRANTED INT64_C(-1)

/**
 * @brief ASSIGNED or RUNNING to WAITING_RETRIEVAL. All but its disk is free from here.
 * @param s           The scheduler.
 * @param id          The task.
 * @param token       From its assignment.
 * @param disk_bytes  What its results take up, which may be more than was granted; or
 *                    ::LSCHED_DISK_AS_GRANTED.
 */
LSCHED_API lsched_status lsched_task_finished(lsched *s, uint64_t id, uint64_t token,
                                              int64_t disk_bytes);

/** @brief lsched_task_finished() for all of @p count tasks, or none. @p disk_bytes may be NULL. */
LSCHED_API lsched_status lsched_task_finished_many(lsched *s, const uint64_t *ids,
                                                   const uint64_t *tokens,
                                                   const int64_t *disk_bytes, size_t count);

/** @brief WAITING_RETRIEVAL to DONE. Its disk is free, and tasks that depend on it may start. */
LSCHED_API lsched_status lsched_task_retrieved(lsched *s, uint64_t id, uint64_t token);

/** @brief lsched_task_retrieved() for all of @p count tasks, or none. */
LSCHED_API lsched_status lsched_task_retrieved_many(lsched *s, const uint64_t *ids,
                                                    const uint64_t *tokens, size_t count);

/**
 * @brief ASSIGNED back to QUEUED, when it could not be handed over. It costs no attempt.
 *
 * The same assignment may come again at once. To rule that out, use lsched_task_decline().
 */
LSCHED_API lsched_status lsched_task_undo(lsched *s, uint64_t id, uint64_t token);

/** Why an attempt is given up, which decides what it costs. */
enum lsched_cause {
    LSCHED_CAUSE_FAILURE = 0,    /**< The task's own fault: one of its `failure_retries`. */
    LSCHED_CAUSE_LOSS = 1,       /**< The machine's fault: one of its `loss_retries`. */
    LSCHED_CAUSE_PREEMPTION = 2, /**< The caller's choice: no retry is used. */
    /** A failure, unless it was given less than was stated: see ::LSCHED_CATEGORY_LEARN. */
    LSCHED_CAUSE_OUT_OF_MEMORY = 3
};

/** Options for lsched_task_requeue(). */
typedef struct lsched_requeue {
    uint32_t size;            /**< `sizeof(lsched_requeue)` */
    uint32_t flags;           /**< None yet. */
    uint32_t cause;           /**< An ::lsched_cause. */
    uint32_t reserved;        /**< Must be 0. */
    int64_t delay_ns;         /**< It does not start again before this has passed. */
    int64_t time_limit_ns;    /**< Its new time limit; 0 to keep the one it has. */
    lsched_resources request; /**< Amounts stated here replace its own, such as more memory. */
} lsched_requeue;

/**
 * @brief ASSIGNED, RUNNING or WAITING_RETRIEVAL back to QUEUED, in its old place.
 *
 * With no retry left it is FAILED instead, and an event says so. Only new amounts or a new time
 * limit can need memory; after ::LSCHED_E_NO_MEMORY, a requeue without them still succeeds.
 * @param s      The scheduler.
 * @param id     The task.
 * @param token  From its assignment.
 * @param how    NULL for a failure, with no delay and the same request.
 */
LSCHED_API lsched_status lsched_task_requeue(lsched *s, uint64_t id, uint64_t token,
                                             const lsched_requeue *how);

/** @brief ASSIGNED, RUNNING or WAITING_RETRIEVAL to FAILED, whatever retries are left. */
LSCHED_API lsched_status lsched_task_failed(lsched *s, uint64_t id, uint64_t token);

/**
 * @brief Cancel a task that has not ended.
 *
 * One that is ASSIGNED, RUNNING or CANCELLING is then CANCELLING: stop it, and call
 * lsched_task_stopped(). Any other is CANCELLED at once.
 */
LSCHED_API lsched_status lsched_task_cancel(lsched *s, uint64_t id);

/**
 * @brief CANCELLING to CANCELLED, or after ::LSCHED_EVENT_PREEMPT back to QUEUED.
 *
 * Its grant is free from here.
 */
LSCHED_API lsched_status lsched_task_stopped(lsched *s, uint64_t id, uint64_t token);

/** @brief Drop a task that has ended. Its id may be used again. */
LSCHED_API lsched_status lsched_task_forget(lsched *s, uint64_t id);

/** In lsched_task_info::flags: its attempt may be preempted now. */
#define LSCHED_TASK_FLAG_PREEMPTIBLE 0x10000u
/** In lsched_task_info::flags: its attempt is being preempted. */
#define LSCHED_TASK_FLAG_PREEMPTED 0x20000u

/** A task as it is now. */
typedef struct lsched_task_info {
    uint32_t size;                  /**< `sizeof(lsched_task_info)` */
    uint32_t flags;                 /**< `HELD`, `EXCLUSIVE`, `FILL_IN` and the two flags above. */
    uint64_t id;                    /**< Its id. */
    uint32_t state;                 /**< An ::lsched_state. */
    uint32_t attempts;              /**< Assignments so far, less those undone. */
    uint32_t failures;              /**< Retries used for failures. */
    uint32_t losses;                /**< Retries used for losses. */
    int64_t priority;               /**< Its priority. */
    int64_t time_limit_ns;          /**< Its own time limit, or 0. */
    int64_t not_before_ns;          /**< The time that it still waits for, or 0. */
    uint64_t worker;                /**< The worker that it holds, or 0. */
    uint64_t token;                 /**< Of the attempt under way, or 0. */
    uint64_t gpu_devices;           /**< The GPUs that it holds. */
    lsched_resources request;       /**< As it was stated. */
    lsched_resources used;          /**< What it holds now. */
    char qos[LSCHED_NAME_SIZE];     /**< Empty for the built-in QOS, and once it has ended. */
    char account[LSCHED_NAME_SIZE]; /**< Empty for the root account, and once it has ended. */
    int64_t started_ns;       /**< When the attempt under way began to hold its worker, or 0. */
    uint64_t reserved_worker; /**< The worker on which room is kept for it, or 0. */
    /** What it waits for: its request with one core, its floors and its category's amounts. */
    lsched_resources needs;
} lsched_task_info;

/** @brief Read a task, in constant time. */
LSCHED_API lsched_status lsched_task_get(lsched *s, uint64_t id, lsched_task_info *info);

/**
 * @brief Read back all that was set for a task that has not ended.
 *
 * `dependencies` lists those that are not yet DONE, and `qos` is NULL if the task named none. The
 * pointers are the library's, and valid until the next call of this or lsched_worker_get_spec().
 * The spec may be changed and passed to lsched_task_update().
 */
LSCHED_API lsched_status lsched_task_get_spec(lsched *s, uint64_t id, lsched_task_spec *spec);

/**
 * @brief Read the attempt under way, with what it holds now as its grant.
 * @retval LSCHED_NONE  The task has none.
 */
LSCHED_API lsched_status lsched_task_get_assignment(lsched *s, uint64_t id,
                                                    lsched_assignment *assignment);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
