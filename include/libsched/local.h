/**
 * @file local.h
 * @brief The backend that runs jobs as processes on this machine.
 */
#ifndef LIBSCHED_LOCAL_H
#define LIBSCHED_LOCAL_H

#include <libsched/backend.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup local Local processes
 *
 * Jobs are submitted and followed through the @ref backend calls. Each starts at the next step, in
 * a process group of its own and with no standard input. The backend neither counts nor enforces
 * resources: a @ref driver "driver" decides what runs together. It ignores a job's `resources`,
 * `name`, `key`, `max_requeues` and all that is for Slurm.
 *
 * The program is looked up in the job's own `PATH`, and then in the host's. A file of text with no
 * `#!` line is run by `/bin/sh`.
 *
 * A job is every process that it starts, even one that leaves its group or session, and it is over
 * only when they all are. To tell them, the backend gives each job its own very high
 * `RLIMIT_LOCKS`, a limit that Linux does not enforce. If the host's hard limit is low, or a
 * process changes its user, only the process group counts.
 *
 * To cancel a job, or at its time limit, its processes get SIGTERM, and SIGKILL after a grace
 * period. So does a job that is stopped for using the host's terminal; it ends as
 * ::LSCHED_OUTCOME_KILLED. When the program ends by itself, the rest have the same period to
 * finish, and are then killed, with a notice. Destroying the backend kills them all at once.
 *
 * Any job can be controlled with lsched_backend_control(). Time spent suspended counts neither as
 * run time nor against the limit. The run time ends at the step that finds the job over.
 *
 * Peak memory is that of the job's largest process, which Linux records exactly, or if greater the
 * sum of its processes' resident memory, sampled from 50 ms after a start down to once a second
 * (less often among thousands of processes). That sum counts shared pages for each. A job that is
 * no larger than the host and ends before any sample has a peak of 0, for unknown. CPU time is
 * exact for processes that their parents waited for, and sampled for the rest.
 *
 * While the system is short of processes, descriptors or memory, jobs are pending. They end as
 * ::LSCHED_OUTCOME_NOT_STARTED if that lasts for a grace period in which none of the backend's jobs
 * runs.
 *
 * A job's `native_id` is its process id, a colon, and a mark of when the process began.
 * @{
 */

/** Options for lsched_local_create(). */
typedef struct lsched_local_options {
    uint32_t size;                     /**< `sizeof(lsched_local_options)` */
    uint32_t flags;                    /**< None yet. */
    const lsched_allocator *allocator; /**< NULL for `malloc`. */
    int64_t grace_ns;                  /**< From SIGTERM to SIGKILL; 0 for 5 s. */
} lsched_local_options;

/**
 * @brief Make a local backend.
 * @param options  NULL for the defaults.
 * @param backend  The result; free it with lsched_backend_destroy().
 * @param error    The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_local_create(const lsched_local_options *options,
                                             lsched_backend **backend, lsched_error *error);

/**
 * @brief Find what this process may use, for lsched_worker_spec::total.
 *
 * Cores and memory are the least that the machine, the CPU affinity, the control groups and a
 * surrounding Slurm job allow; there is at least one core. GPUs are the entries of
 * `HIP_VISIBLE_DEVICES`, `CUDA_VISIBLE_DEVICES` or `ROCR_VISIBLE_DEVICES`, in that order; if none
 * is set, they are the NVIDIA devices, or else the AMD ones.
 * @param directory  Disk is the free space here; NULL for the working directory.
 * @param capacity   The result.
 * @param error      The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_local_detect(const char *directory, lsched_resources *capacity,
                                             lsched_error *error);

/**
 * @brief End jobs that have outlived their host, as a cancel would, and wait until they are gone.
 *
 * An id is passed over unless a process with that id and that beginning exists, so it is safe to
 * name jobs that are long gone, or that ran on another machine or before a reboot.
 * @param backend     A local backend.
 * @param native_ids  The `native_id` of each job, as its updates gave it.
 * @param count       Elements in @p native_ids.
 * @param ended       Receives how many were still running; may be NULL.
 * @retval LSCHED_E_SYSTEM  One of them survives SIGKILL.
 */
LSCHED_API lsched_status lsched_local_end_orphans(lsched_backend *backend,
                                                  const char *const *native_ids, size_t count,
                                                  size_t *ended);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
