/**
 * @file worker.h
 * @brief Workers: where tasks run.
 */
#ifndef LIBSCHED_WORKER_H
#define LIBSCHED_WORKER_H

#include <libsched/scheduler.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup workers Workers
 * @{
 */

#define LSCHED_MAX_GPUS 64    /**< Most GPU devices on one worker. */
#define LSCHED_MAX_LABELS 256 /**< Most labels in one list. */

/**
 * The worker stands for a queue elsewhere, such as a Slurm cluster. Its GPUs are one pool with no
 * devices, and a task's time limit and usage run only from lsched_task_started().
 */
#define LSCHED_WORKER_BATCH_QUEUE 0x1u
#define LSCHED_WORKER_DRAINING 0x2u /**< It takes no new task; see lsched_worker_drain(). */
#define LSCHED_WORKER_PAUSED 0x4u   /**< Only reported; see lsched_worker_pause(). */

/** Describes a worker. */
typedef struct lsched_worker_spec {
    uint32_t size;             /**< `sizeof(lsched_worker_spec)` */
    uint32_t flags;            /**< `LSCHED_WORKER_*` bits. */
    uint64_t id;               /**< Chosen by the caller; not 0. */
    lsched_resources total;    /**< What it has. GPUs are whole devices. */
    lsched_resources outside;  /**< Use that belongs to no task. GPUs count from the last one. */
    int64_t end_ns;            /**< When it goes away; 0 if that is not known. */
    const char *const *labels; /**< What tasks may ask for, such as "avx512". */
    size_t label_count;        /**< Elements in `labels`. */
    /** It takes no task while this many wait for retrieval on it; 0 for no limit. */
    uint64_t max_unretrieved;
    /** The most for one task, where `total` is more than the machine has; unstated is any. */
    lsched_resources max_request;
} lsched_worker_spec;

/** @brief Add a worker. */
LSCHED_API lsched_status lsched_worker_add(lsched *s, const lsched_worker_spec *spec);

#define LSCHED_WORKER_SET_TOTAL 0x1u            /**< Change `total`, even to less than is in use. */
#define LSCHED_WORKER_SET_OUTSIDE 0x2u          /**< Change `outside`. */
#define LSCHED_WORKER_SET_END 0x4u              /**< Change `end_ns`. */
#define LSCHED_WORKER_SET_LABELS 0x8u           /**< Replace the labels. */
#define LSCHED_WORKER_SET_MAX_UNRETRIEVED 0x10u /**< Change `max_unretrieved`. */
#define LSCHED_WORKER_SET_MAX_REQUEST 0x20u     /**< Change `max_request`. */

/**
 * @brief Change the worker `spec->id`. Nothing that runs is stopped.
 * @param s       The scheduler.
 * @param spec    The new values.
 * @param fields  `LSCHED_WORKER_SET_*` bits. Other fields of @p spec are ignored.
 */
LSCHED_API lsched_status lsched_worker_update(lsched *s, const lsched_worker_spec *spec,
                                              uint32_t fields);

/**
 * @brief Place nothing more on a worker.
 *
 * ::LSCHED_EVENT_WORKER_DRAINED follows once it holds no task, unretrieved results included.
 * Draining it again does nothing.
 */
LSCHED_API lsched_status lsched_worker_drain(lsched *s, uint64_t id);

/** @brief Let a worker take tasks again. Does nothing unless it is draining. */
LSCHED_API lsched_status lsched_worker_resume(lsched *s, uint64_t id);

/**
 * @brief Place nothing on a worker while a reason lasts. It may have any number of them.
 * @param s         The scheduler.
 * @param id        The worker.
 * @param reason    A name, such as "transfers". Giving it again replaces its end.
 * @param until_ns  When it ends by itself; 0 for never.
 */
LSCHED_API lsched_status lsched_worker_pause(lsched *s, uint64_t id, const char *reason,
                                             int64_t until_ns);

/** @brief End one reason for a pause. Does nothing unless the worker has it. */
LSCHED_API lsched_status lsched_worker_unpause(lsched *s, uint64_t id, const char *reason);

/** One reason for which a worker is paused. */
typedef struct lsched_pause_info {
    uint32_t size;                 /**< `sizeof(lsched_pause_info)` */
    uint32_t flags;                /**< None yet. */
    int64_t until_ns;              /**< When it ends by itself, or 0. */
    char reason[LSCHED_NAME_SIZE]; /**< Its name. */
} lsched_pause_info;

/** @brief List the reasons for which a worker is paused, oldest first. */
LSCHED_API lsched_status lsched_worker_list_pauses(lsched *s, uint64_t id, lsched_pause_info *infos,
                                                   size_t element_size, size_t capacity,
                                                   size_t *count);

/** A task that finishes from now on keeps its slot until it has been retrieved. */
#define LSCHED_SLOTS_UNTIL_RETRIEVED 0x1u

/**
 * @brief Say how many tasks that name a pool as their `slot` may be on a worker at once.
 *
 * Pools need no definition, and there may be any number. Lowering a count stops nothing that runs.
 * @param s      The scheduler.
 * @param id     The worker.
 * @param pool   A name, such as that of a library that the worker has loaded.
 * @param count  0 takes the pool off the worker.
 * @param flags  0 or ::LSCHED_SLOTS_UNTIL_RETRIEVED.
 */
LSCHED_API lsched_status lsched_worker_set_slots(lsched *s, uint64_t id, const char *pool,
                                                 uint32_t count, uint32_t flags);

/** One pool's slots on a worker. */
typedef struct lsched_slots_info {
    uint32_t size;               /**< `sizeof(lsched_slots_info)` */
    uint32_t flags;              /**< As set. */
    uint32_t total;              /**< As set. */
    uint32_t used;               /**< Held by tasks. */
    char pool[LSCHED_NAME_SIZE]; /**< Its name. */
} lsched_slots_info;

/** @brief List the pools of which a worker has slots, or tasks on it hold some; oldest first. */
LSCHED_API lsched_status lsched_worker_list_slots(lsched *s, uint64_t id, lsched_slots_info *infos,
                                                  size_t element_size, size_t capacity,
                                                  size_t *count);

/**
 * @brief Remove a worker that left or was lost.
 *
 * Each task that it held, unretrieved results included, counts a loss and raises an event. Its
 * replicas go with it.
 */
LSCHED_API lsched_status lsched_worker_remove(lsched *s, uint64_t id);

/** A worker as it is now. */
typedef struct lsched_worker_info {
    uint32_t size;                      /**< `sizeof(lsched_worker_info)` */
    uint32_t flags;                     /**< `LSCHED_WORKER_*` bits. */
    uint64_t id;                        /**< Its id. */
    int64_t end_ns;                     /**< When it goes away, or 0. */
    uint64_t reserved_for;              /**< The task whose reservation binds it, or 0. */
    uint64_t tasks[LSCHED_STATE_SLOTS]; /**< Tasks on it, by ::lsched_state. */
    lsched_resources total;             /**< What it has. */
    lsched_resources outside;           /**< Use that belongs to no task. */
    lsched_resources used;              /**< Held by tasks and replicas. */
    lsched_resources free;              /**< Total less outside and used; negative in a deficit. */
    uint16_t gpu_used[LSCHED_MAX_GPUS]; /**< Milligpus that tasks hold of each device. */
    int64_t replica_bytes;              /**< The part of the used disk that replicas take. */
} lsched_worker_info;

/** @brief Read a worker, in constant time. */
LSCHED_API lsched_status lsched_worker_get(lsched *s, uint64_t id, lsched_worker_info *info);

/** @brief Read back all that was set for a worker, as lsched_task_get_spec() does for a task. */
LSCHED_API lsched_status lsched_worker_get_spec(lsched *s, uint64_t id, lsched_worker_spec *spec);

/** @brief List the workers' ids in the order in which they joined. */
LSCHED_API lsched_status lsched_worker_list(lsched *s, uint64_t *ids, size_t capacity,
                                            size_t *count);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
