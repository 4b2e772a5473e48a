/**
 * @file slurm.h
 * @brief The backend that runs jobs on a Slurm cluster.
 */
#ifndef LIBSCHED_SLURM_H
#define LIBSCHED_SLURM_H

#include <libsched/backend.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup slurm Slurm
 *
 * Drives Slurm's own commands. Jobs are submitted and followed through the @ref backend calls;
 * the calls here add what only Slurm has, and refuse a backend of another kind.
 *
 * A step does not wait for a command. It does read and write the state folder, so a file server
 * that hangs stalls it.
 * @{
 */

/** Most unfinished jobs in one backend; beyond it, submitting gives ::LSCHED_E_QUEUE_FULL. */
#define LSCHED_SLURM_MAX_JOBS 100000

/** Do not retry jobs that Slurm itself has held or failed to launch; just report them. */
#define LSCHED_SLURM_NO_RELEASE 0x1u
/** Choose no partition, and check nothing against the cluster: Slurm alone decides. */
#define LSCHED_SLURM_NO_PLACEMENT 0x4u
/**
 * Take `SBATCH_ACCOUNT` and the other variables that sbatch reads as the weakest defaults. Without
 * this they are ignored, with a notice.
 */
#define LSCHED_SLURM_SBATCH_VARIABLES 0x8u

/**
 * Options for lsched_slurm_create().
 *
 * A job's QOS, partition and other options are its own if it has them; else, for a job with GPUs,
 * the `gpu_` ones; else the general ones. With no partition from any of them, it goes where plain
 * sbatch would send it. If it cannot run there, the backend picks one that has the resources, is
 * long enough and allows the QOS.
 */
typedef struct lsched_slurm_options {
    uint32_t size;                     /**< `sizeof(lsched_slurm_options)` */
    uint32_t flags;                    /**< `LSCHED_SLURM_NO_RELEASE` and the bits after it. */
    const lsched_allocator *allocator; /**< NULL for `malloc`. */
    /**
     * Names this run, and in Slurm every job without a name of its own. Keys are unique within it.
     * Up to 127 letters, digits and `_.-`. Required for keys and for adopting; else "libsched".
     */
    const char *name;
    /**
     * A folder that the nodes share, made if it is missing. With it no job runs twice, and
     * results outlast Slurm's memory of a job. Remove it when the whole run is over.
     */
    const char *state_directory;
    const char *command_directory;  /**< Where sbatch and the rest are, if not in `PATH`. */
    const char *qos;                /**< The general QOS: the one for CPU jobs. */
    const char *partition;          /**< The general partition. */
    const char *sbatch_options;     /**< More sbatch options for every job. */
    const char *gpu_qos;            /**< The QOS for jobs with GPUs. */
    const char *gpu_partition;      /**< The partition for jobs with GPUs. */
    const char *gpu_sbatch_options; /**< More sbatch options for jobs with GPUs. */
    int64_t poll_interval_ns;       /**< The rest between polls while jobs change; 10 s. */
    /** What that rest grows to while nothing changes; six times `poll_interval_ns`. */
    int64_t max_poll_interval_ns;
    int64_t command_timeout_ns; /**< When to give up on one of Slurm's commands; 60 s. */
    uint32_t max_commands;      /**< Most commands at once; 3, and at most 16. */
    uint32_t max_array_size;    /**< Most jobs in an array; the site's limit. 1 for no arrays. */
    uint32_t nice_spread;       /**< The gap in Slurm priority between neighbours; 10. */
    uint32_t max_nice;          /**< The most nice to add to a job; 100,000. */
    uint32_t max_renices;       /**< Most jobs to renice after one poll; 500. */
    uint32_t held_priority;     /**< Jobs at or below this Slurm priority are not reniced; 0. */
    uint32_t max_releases;      /**< Most retries of a job that Slurm held or cannot launch; 3. */
    uint32_t reserved;          /**< Must be 0. */
} lsched_slurm_options;

/**
 * @brief Make a Slurm backend. It does not contact Slurm yet.
 *
 * The host's environment is copied now, for the commands and the jobs.
 * @param options  NULL for the defaults.
 * @param backend  The result; free it with lsched_backend_destroy().
 * @param error    The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_slurm_create(const lsched_slurm_options *options,
                                             lsched_backend **backend, lsched_error *error);

/** What the cluster reports about itself. */
typedef struct lsched_slurm_cluster {
    uint32_t size;           /**< `sizeof(lsched_slurm_cluster)` */
    uint32_t has_accounting; /**< 1 if it keeps accounts, and so has QOSes. */
    uint32_t version_major;  /**< 22 for Slurm 22.05. */
    uint32_t version_minor;  /**< 5 for Slurm 22.05. */
    uint32_t nodes;          /**< How many nodes it has. */
    uint32_t max_array_size; /**< The most tasks in one job array; 0 if it allows no arrays. */
    lsched_resources
        total; /**< Of all nodes together; the most there can be if the site hides them. */
} lsched_slurm_cluster;

/**
 * @brief Learn the cluster's partitions, nodes and QOSes.
 *
 * The backend does this by itself before its first submission; call it to check jobs beforehand.
 * @param backend     The backend.
 * @param timeout_ns  How long to step and sleep. With 0 it only starts, and may be asked again.
 * @param cluster     The result; may be NULL.
 * @retval LSCHED_NONE      Not known yet.
 * @retval LSCHED_E_SYSTEM  Slurm is missing, too old or does not answer. A new call tries again.
 */
LSCHED_API lsched_status lsched_slurm_discover(lsched_backend *backend, int64_t timeout_ns,
                                               lsched_slurm_cluster *cluster);

/**
 * @brief Check that a job could ever run here, without submitting it or running any command.
 * @retval LSCHED_OK             Nothing that the cluster reports stands against it, or the site has
 * submit plugins.
 * @retval LSCHED_NONE           It is well formed, but the cluster is not discovered yet.
 * @retval LSCHED_E_NEVER        No partition can take it, or it alone breaks a limit of its QOS.
 * @retval LSCHED_E_UNKNOWN_QOS  The QOS is wrong; the message names the allowed ones.
 */
LSCHED_API lsched_status lsched_slurm_check(lsched_backend *backend, const lsched_job_spec *spec);

/**
 * @brief The sbatch command for a job, quoted for a shell, as for a dry run.
 *
 * It lacks `--comment` and `--array`, which depend on the jobs that it is sent with, and has no
 * chosen partition until the cluster is discovered. Fails as lsched_slurm_check() does.
 * @param backend  The backend.
 * @param spec     The job.
 * @param line     The result, which belongs to the backend and is valid until the next call.
 */
LSCHED_API lsched_status lsched_slurm_command_line(lsched_backend *backend,
                                                   const lsched_job_spec *spec, const char **line);

/** One of this backend's jobs, as the last complete snapshot of the queue showed it. */
typedef struct lsched_slurm_job {
    uint32_t size;                         /**< `sizeof(lsched_slurm_job)` */
    uint32_t wait;                         /**< An ::lsched_job_wait if it is pending, else 0. */
    uint64_t id;                           /**< The caller's id. */
    int64_t priority;                      /**< Slurm's priority for it. */
    int64_t nice;                          /**< Its nice value. */
    char native_id[LSCHED_NATIVE_ID_SIZE]; /**< Slurm's id. */
    char state[32];                        /**< Slurm's word, such as "PENDING". */
    char reason[LSCHED_NAME_SIZE];         /**< Slurm's reason, cut to fit. */
} lsched_slurm_job;

/** @brief List the unfinished jobs of the last complete snapshot, at once. */
LSCHED_API lsched_status lsched_slurm_list_jobs(lsched_backend *backend, lsched_slurm_job *jobs,
                                                size_t job_size, size_t capacity, size_t *count);

/** @brief Have a snapshot of the queue begun after now, and get a ticket for it. */
LSCHED_API lsched_status lsched_slurm_request_snapshot(lsched_backend *backend, uint64_t *ticket);

/**
 * @brief Step and sleep until the snapshot of a ticket, or a later one, is complete.
 * @retval LSCHED_NONE  Not yet. A timeout of 0 only asks. If a poll for the ticket has failed,
 *                      lsched_backend_last_error() says why; else it is empty.
 */
LSCHED_API lsched_status lsched_slurm_await_snapshot(lsched_backend *backend, uint64_t ticket,
                                                     int64_t timeout_ns);

/** A job of this run that the backend does not follow, as a host leaves when it stops. */
typedef struct lsched_slurm_earlier_job {
    uint32_t size;                         /**< `sizeof(lsched_slurm_earlier_job)` */
    uint32_t state;                        /**< An ::lsched_job_state; never ENDED. */
    char native_id[LSCHED_NATIVE_ID_SIZE]; /**< Slurm's id. */
    char name[LSCHED_NAME_SIZE];           /**< Its name in Slurm. */
} lsched_slurm_earlier_job;

/**
 * @brief List, at once, the unfinished jobs that other hosts submitted under this backend's `name`.
 *
 * They are those of the last complete snapshot, so request and await one first.
 * @retval LSCHED_E_STATE  The backend has no name, or no snapshot is complete.
 */
LSCHED_API lsched_status lsched_slurm_list_earlier_jobs(lsched_backend *backend,
                                                        lsched_slurm_earlier_job *jobs,
                                                        size_t job_size, size_t capacity,
                                                        size_t *count);

/**
 * @brief Follow an earlier host's job by its Slurm id, without its key.
 *
 * From then on it is like any other job: it can be cancelled or controlled, and gets its updates.
 * Its result comes from the queue, the state folder or accounting. If none of them has it as a job
 * of this `name`, it ends as ::LSCHED_OUTCOME_LOST and Slurm's job is not touched. It is never
 * submitted again. A driver needs a backend with no jobs, so see adopted ones end before making
 * one.
 * @param backend    The backend.
 * @param id         The caller's id for the job.
 * @param native_id  Such as "4711" or "4711_3".
 * @retval LSCHED_E_EXISTS  @p id is in use, or the backend follows that job already.
 * @retval LSCHED_E_STATE   The backend has no name.
 */
LSCHED_API lsched_status lsched_slurm_adopt(lsched_backend *backend, uint64_t id,
                                            const char *native_id);

/** What the backend has asked of Slurm so far. */
typedef struct lsched_slurm_stats {
    uint32_t size;            /**< `sizeof(lsched_slurm_stats)` */
    uint32_t flags;           /**< None yet. */
    uint64_t commands;        /**< Commands started, of every kind. */
    uint64_t failed_commands; /**< Those that failed, hung or could not be started. */
    uint64_t submissions;     /**< Runs of sbatch. */
    uint64_t polls;           /**< Runs of squeue. */
    uint64_t lookups;         /**< Runs of sacct. */
    uint64_t renices;         /**< Nice values sent. */
    uint64_t releases;        /**< Attempts to free a held job. */
    uint64_t skipped_lines;   /**< Lines of Slurm's output that could not be read. */
} lsched_slurm_stats;

/** @brief Read the counters. */
LSCHED_API lsched_status lsched_slurm_get_stats(lsched_backend *backend, lsched_slurm_stats *stats);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
