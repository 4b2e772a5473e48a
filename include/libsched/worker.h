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
} lsched_worker_spec;

/** @brief Add a worker. */
LSCHED_API lsched_status lsched_worker_add(lsched *s, const lsched_worker_spec *spec);

#define LSCHED_WORKER_SET_TOTAL 0x1u   /**< Change `total`, even to less than is in use. */
#define LSCHED_WORKER_SET_OUTSIDE 0x2u /**< Change `outside`. */
#define LSCHED_WORKER_SET_END 0x4u     /**< Change `end_ns`. */
#define LSCHED_WORKER_SET_LABELS 0x8u  /**< Replace the labels. */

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
 * @brief Remove a worker that left or was lost.
 *
 * Each task that it held, unretrieved results included, counts a loss and raises an event.
 */
LSCHED_API lsched_status lsched_worker_remove(lsched *s, uint64_t id);

/** A worker as it is now. */
typedef struct lsched_worker_info {
    uint32_t size;                      /**< `sizeof(lsched_worker_info)` */
    uint32_t flags;                     /**< `LSCHED_WORKER_*` bits. */
    uint64_t id;                        /**< Its id. */
    int64_t end_ns;                     /**< When it goes away, or 0. */
    uint64_t reserved_for;              /**< The task with the oldest reservation on it, or 0. */
    uint64_t tasks[LSCHED_STATE_SLOTS]; /**< Tasks on it, by ::lsched_state. */
    lsched_resources total;             /**< What it has. */
    lsched_resources outside;           /**< Use that belongs to no task. */
    lsched_resources used;              /**< Held by tasks. */
    lsched_resources free;              /**< Total less outside and used; negative in a deficit. */
    uint16_t gpu_used[LSCHED_MAX_GPUS]; /**< Milligpus that tasks hold of each device. */
} lsched_worker_info;

/** @brief Read a worker, in constant time. */
LSCHED_API lsched_status lsched_worker_get(lsched *s, uint64_t id, lsched_worker_info *info);

/** @brief List the workers' ids in the order in which they joined. */
LSCHED_API lsched_status lsched_worker_list(lsched *s, uint64_t *ids, size_t capacity,
                                            size_t *count);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
