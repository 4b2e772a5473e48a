/**
 * @file srun.h
 * @brief The backend that runs jobs on the nodes of the Slurm allocation that the host is in.
 */
#ifndef LIBSCHED_SRUN_H
#define LIBSCHED_SRUN_H

#include <libsched/backend.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup srun Steps in an allocation
 *
 * For a host that runs under sbatch or salloc. Each job is one `srun` step on the node that
 * lsched_job_spec::worker names, and waits in no queue. Add the nodes to a scheduler as workers,
 * and a @ref driver "driver" fills that field in.
 *
 * As with @ref local "local processes", the backend neither counts nor enforces resources: a step
 * may use all that the allocation has on its node. Under a driver a job sees only its own GPUs.
 * Jobs start in the order of submission. `priority`, `key`, `max_requeues` and all that is for
 * sbatch are ignored, and lsched_backend_control() is not supported.
 *
 * The node looks the program up and opens the files, so it must see `directory`; a missing program
 * gives status 127. The environment is the host's when the backend was made, with the step's own
 * `SLURM_*` variables. Peak memory is sampled, up to a second apart.
 *
 * To cancel a job, or at its time limit, its processes get SIGTERM, and SIGKILL after a grace
 * period. Destroying the backend kills them at once. A job takes three of the host's descriptors,
 * and is pending while there are too few.
 *
 * A job's `native_id` is that of its srun process, so lsched_local_end_orphans() ends the steps of
 * a host that died.
 * @{
 */

/** Options for lsched_srun_create(). */
typedef struct lsched_srun_options {
    uint32_t size;                     /**< `sizeof(lsched_srun_options)` */
    uint32_t flags;                    /**< None yet. */
    const lsched_allocator *allocator; /**< NULL for `malloc`. */
    int64_t grace_ns;                  /**< From SIGTERM to SIGKILL; 0 for 5 s. */
} lsched_srun_options;

/**
 * @brief Make a backend for the allocation that `SLURM_JOB_ID` names. It does not contact Slurm
 * yet.
 * @param options  NULL for the defaults.
 * @param backend  The result; free it with lsched_backend_destroy().
 * @param error    The cause of a failure; may be NULL.
 * @retval LSCHED_E_STATE  The host is in no allocation.
 */
LSCHED_API lsched_status lsched_srun_create(const lsched_srun_options *options,
                                            lsched_backend **backend, lsched_error *error);

/** One node of the allocation. */
typedef struct lsched_srun_node {
    uint32_t size;          /**< `sizeof(lsched_srun_node)` */
    uint32_t flags;         /**< None yet. */
    uint64_t worker;        /**< Its place in the allocation, from 1; use it as its id. */
    lsched_resources total; /**< The allocation's share of it. Disk is what `TMPDIR` has free. */
    char name[LSCHED_NAME_SIZE]; /**< Slurm's. */
} lsched_srun_node;

/**
 * @brief List the nodes. Call it before submitting.
 *
 * The first call that succeeds runs a step on every node, and waits up to a minute for that.
 * @retval LSCHED_E_SYSTEM  srun is missing or has failed. A new call tries again.
 */
LSCHED_API lsched_status lsched_srun_list_nodes(lsched_backend *backend, lsched_srun_node *nodes,
                                                size_t element_size, size_t capacity,
                                                size_t *count);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
