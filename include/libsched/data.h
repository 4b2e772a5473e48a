/**
 * @file data.h
 * @brief Data that tasks read, and its replicas on workers.
 */
#ifndef LIBSCHED_DATA_H
#define LIBSCHED_DATA_H

#include <libsched/scheduler.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup data Data
 *
 * A task goes, when it starts, to the fitting worker that has most of its input bytes. A replica is
 * charged to its worker's disk once, however many tasks read it. An assignment charges the inputs
 * that the worker lacks, as replicas on their way: send those. They count as there once the task
 * has started or finished, or lsched_data_add_replica() says so, and are dropped if all that wait
 * for them give up first. The scheduler evicts nothing.
 * @{
 */

/**
 * It exists only on workers. While it has no replica its readers wait, and one
 * ::LSCHED_EVENT_DATA_WANTED is raised as soon as one of them waits for no other task.
 */
#define LSCHED_DATA_TEMPORARY 0x1u

/** Describes a file, or anything else that takes disk. */
typedef struct lsched_data_spec {
    uint32_t size;  /**< `sizeof(lsched_data_spec)` */
    uint32_t flags; /**< 0 or ::LSCHED_DATA_TEMPORARY. */
    uint64_t id;    /**< Chosen by the caller; not 0. */
    int64_t bytes;  /**< What a replica takes. */
} lsched_data_spec;

/** @brief Add data, with no replica. */
LSCHED_API lsched_status lsched_data_add(lsched *s, const lsched_data_spec *spec);

/** @brief Change what each replica takes, such as once a temporary file has been made. */
LSCHED_API lsched_status lsched_data_resize(lsched *s, uint64_t id, int64_t bytes);

/**
 * @brief Remove data and its replicas.
 * @retval LSCHED_E_IN_USE  It is an input of a task that has not ended.
 */
LSCHED_API lsched_status lsched_data_remove(lsched *s, uint64_t id);

/** @brief Say that a worker has the data, even if that leaves its disk in a deficit. */
LSCHED_API lsched_status lsched_data_add_replica(lsched *s, uint64_t id, uint64_t worker);

/** @brief Say that a worker no longer has the data. Does nothing unless it had. */
LSCHED_API lsched_status lsched_data_remove_replica(lsched *s, uint64_t id, uint64_t worker);

/** Data as it is now. */
typedef struct lsched_data_info {
    uint32_t size;     /**< `sizeof(lsched_data_info)` */
    uint32_t flags;    /**< As set. */
    uint64_t id;       /**< Its id. */
    int64_t bytes;     /**< As set. */
    uint64_t replicas; /**< Workers that have it, without those that it is on its way to. */
    uint64_t readers;  /**< Tasks that have it as an input and have not ended. */
} lsched_data_info;

/** @brief Read data, in constant time. */
LSCHED_API lsched_status lsched_data_get(lsched *s, uint64_t id, lsched_data_info *info);

/** @brief List the ids of all data, in no useful order. */
LSCHED_API lsched_status lsched_data_list(lsched *s, uint64_t *ids, size_t capacity, size_t *count);

#define LSCHED_REPLICA_ARRIVING 0x1u /**< It is on its way. */

/** One replica. */
typedef struct lsched_replica_info {
    uint32_t size;   /**< `sizeof(lsched_replica_info)` */
    uint32_t flags;  /**< 0 or ::LSCHED_REPLICA_ARRIVING. */
    uint64_t data;   /**< The data's id. */
    uint64_t worker; /**< The worker's id. */
    uint64_t users;  /**< Active attempts that read it. With none it is safe to evict. */
} lsched_replica_info;

/**
 * @brief List replicas: those of some data, those on a worker, or with both ids that one.
 *
 * One of @p data and @p worker may be 0. A worker's come in the order of their last use, so the
 * first with no users is the one to evict.
 */
LSCHED_API lsched_status lsched_replica_list(lsched *s, uint64_t data, uint64_t worker,
                                             lsched_replica_info *infos, size_t element_size,
                                             size_t capacity, size_t *count);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
