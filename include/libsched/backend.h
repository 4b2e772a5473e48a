/**
 * @file backend.h
 * @brief Running jobs: the interface that every backend shares.
 */
#ifndef LIBSCHED_BACKEND_H
#define LIBSCHED_BACKEND_H

#include <libsched/base.h>
#include <libsched/resources.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup backend Backends
 *
 * A backend runs jobs and reports what becomes of them. It needs no scheduler.
 *
 * Calls only record what is wanted; lsched_backend_step() does the work, and never waits. A host
 * with an event loop calls it when lsched_backend_descriptor() is readable or
 * lsched_backend_timeout_ns() has passed, and then takes updates until there are none. Any other
 * host calls lsched_backend_wait() instead.
 *
 * A backend starts no thread, installs no signal handler and reaps only its own children.
 * @{
 */

/** A place to run jobs. Each kind has its own `create` call, such as lsched_slurm_create(). */
typedef struct lsched_backend lsched_backend;

/** Most bytes in one job's arguments, environment, paths and other text together. */
#define LSCHED_MAX_JOB_BYTES 2097152

/** Most times that one job may be allowed to run again after a requeue. */
#define LSCHED_MAX_REQUEUES 1000

/** Bytes in the longest id that a backend gives a job, with its final NUL. */
#define LSCHED_NATIVE_ID_SIZE 48

/** Add to the output files instead of replacing them. */
#define LSCHED_JOB_APPEND 0x1u
/** On Slurm, send it by itself, so that its id is a plain number. */
#define LSCHED_JOB_NO_ARRAY 0x2u

/** Most bytes in lsched_job_spec::slurm_comment. */
#define LSCHED_MAX_COMMENT_BYTES 500

/** What to run. Only `argv` is required. All text reaches the job exactly as given. */
typedef struct lsched_job_spec {
    uint32_t size;  /**< `sizeof(lsched_job_spec)` */
    uint32_t flags; /**< ::LSCHED_JOB_APPEND, ::LSCHED_JOB_NO_ARRAY or 0. */
    uint64_t id;    /**< Chosen by the caller. In use until the job's last update is taken. */
    /** The program, looked up in `PATH`, and its arguments; ends with NULL. No shell reads them. */
    const char *const *argv;
    /** `NAME=value` settings to add to the host's environment; ends with NULL. */
    const char *const *environment;
    /** Where the job runs; by default where the host is now. If it is missing the job fails. */
    const char *directory;
    /** Receives standard output; NULL discards it. A relative path starts at `directory`. */
    const char *stdout_path;
    /** Likewise for standard error. If it equals `stdout_path` the two streams are merged. */
    const char *stderr_path;
    const char *qos; /**< The job's own choice of Slurm QOS. */
    /**
     * Options for Slurm, as lsched_sbatch_parse() reads them, but with no `--dependency`. What
     * they state wins over `resources`, `time_limit_ns` and `qos`.
     */
    const char *sbatch_options;
    /**
     * Names this one execution across restarts of the host. If Slurm's queue or the state folder
     * has a job with this key, that job is adopted and reported, and nothing is submitted. So to
     * run a command again, as after a failure, give it a new key. Any text.
     */
    const char *key;
    lsched_resources resources; /**< Cores, memory, disk and GPUs to ask for. */
    int64_t time_limit_ns;      /**< 0 for the backend's default, ::LSCHED_NEVER for none. */
    int64_t priority;           /**< Of this backend's waiting jobs, the highest starts first. */
    uint64_t max_requeues;      /**< How often the job may run again after Slurm requeues it. */
    /**
     * What squeue shows in place of the backend's name: its first 127 bytes, with `_` for `|` and
     * for control characters. Only jobs of one name share an array.
     */
    const char *name;
    /**
     * For sbatch's `--dependency`, in Slurm's ids. Slurm takes a job that it has forgotten for a
     * success, and a job that is sent again has a new id, so prefer a scheduler's dependencies.
     */
    const char *slurm_dependency;
    /** Follows the backend's own tag and a blank in Slurm's comment, with `_` as in `name`. */
    const char *slurm_comment;
    /** The node to run on, for @ref srun "steps"; see lsched_srun_node. Other backends ignore it.
     */
    uint64_t worker;
} lsched_job_spec;

/** What an update says. A host should ignore kinds that it does not know. */
enum lsched_update_kind {
    /** The job waits in a queue, or now waits for another reason. See `wait` and `message`. */
    LSCHED_UPDATE_PENDING = 1,
    /** The job runs. Comes before the end of every job that is known to have run. */
    LSCHED_UPDATE_STARTED = 2,
    /** The job was stopped and waits to run again; see `requeues`. */
    LSCHED_UPDATE_REQUEUED = 3,
    /** The job is over; see `outcome`. Each job gets exactly one, and it is the last. */
    LSCHED_UPDATE_ENDED = 4,
    /** A warning for the host's log, in `message`. It has no `id` and changes no job. */
    LSCHED_UPDATE_NOTICE = 5,
    /** What came of lsched_backend_control(); see `answer` and `message`. */
    LSCHED_UPDATE_ANSWER = 6
};

/** What came of lsched_backend_control(). */
enum lsched_job_answer {
    LSCHED_ANSWER_DONE = 1,        /**< It was carried out. */
    LSCHED_ANSWER_DENIED = 2,      /**< This user may not, as Slurm mostly says of suspending. */
    LSCHED_ANSWER_WRONG_STATE = 3, /**< It does not apply, like a hold on a job that runs. */
    LSCHED_ANSWER_UNREACHABLE = 4  /**< Slurm did not answer. It may have been done; try later. */
};

/** The prospects of a pending job. */
enum lsched_job_wait {
    LSCHED_WAIT_TURN = 1, /**< It starts when its turn comes. */
    LSCHED_WAIT_HELD = 2, /**< It is held until someone releases it. */
    LSCHED_WAIT_NEVER = 3 /**< It cannot start as things are. Cancel it, or have it mended. */
};

/** How a job ended. Only the first is a success; later versions may add more. */
enum lsched_job_outcome {
    LSCHED_OUTCOME_SUCCEEDED = 1,     /**< It exited with status 0. */
    LSCHED_OUTCOME_FAILED = 2,        /**< It exited with `exit_code`. */
    LSCHED_OUTCOME_KILLED = 3,        /**< `signal` ended it. */
    LSCHED_OUTCOME_CANCELLED = 4,     /**< The host or a person cancelled it. */
    LSCHED_OUTCOME_TIMED_OUT = 5,     /**< It passed its time limit or deadline. */
    LSCHED_OUTCOME_OUT_OF_MEMORY = 6, /**< It used more memory than it was given. */
    LSCHED_OUTCOME_NODE_FAILED = 7,   /**< Its node failed. */
    LSCHED_OUTCOME_PREEMPTED = 8,     /**< It had to make way for another job. */
    LSCHED_OUTCOME_REQUEUED = 9,      /**< It was requeued more often than `max_requeues` allows. */
    LSCHED_OUTCOME_LOST = 10,         /**< It is gone and no record says how. It may have run. */
    LSCHED_OUTCOME_NOT_STARTED = 11   /**< It was refused or could not be started; see `message`. */
};

/** News of one job. */
typedef struct lsched_job_update {
    uint32_t size;     /**< `sizeof(lsched_job_update)` */
    uint32_t kind;     /**< An ::lsched_update_kind. */
    uint64_t id;       /**< The caller's id for the job. */
    uint32_t requeues; /**< How often the backend has run this job again. */
    uint32_t wait;     /**< An ::lsched_job_wait while pending, else 0. */
    uint32_t outcome;  /**< An ::lsched_job_outcome once ended, else 0. */
    int32_t exit_code; /**< Once ended: the exit status, or -1 if it did not exit by itself. */
    int32_t signal;    /**< Once ended: the signal that ended it, or 0. */
    uint32_t flags;    /**< None yet. */
    /** Once ended: how long the last attempt ran, as the backend measured it; 0 if unknown. */
    int64_t run_time_ns;
    /** The backend's own id for the job, such as Slurm's "4711_3"; empty while it has none. */
    char native_id[LSCHED_NATIVE_ID_SIZE];
    char message[LSCHED_MESSAGE_SIZE]; /**< One line for people: the reason, or how it ended. */
    /** Once ended: the most memory that its processes held; 0 if unknown. */
    int64_t peak_memory_bytes;
    int64_t cpu_time_ns;   /**< Once ended: their user and system time; 0 if unknown. */
    int64_t start_time_ns; /**< Once started: when, since the Unix epoch; 0 if unknown. */
    uint32_t answer;       /**< An ::lsched_job_answer in an ::LSCHED_UPDATE_ANSWER, else 0. */
    uint32_t reserved;     /**< Always 0. */
    char node[LSCHED_NAME_SIZE]; /**< Once started: where the command runs; empty if unknown. */
} lsched_job_update;

/** @brief A word or two for an ::lsched_job_outcome, such as "timed out"; never NULL. */
LSCHED_API const char *lsched_job_outcome_name(uint32_t outcome);

/**
 * @brief Free the backend, its descriptors and its child processes. Accepts NULL.
 *
 * Jobs on Slurm go on, and a later backend can adopt them by their keys. To be rid of them, call
 * lsched_backend_cancel_all() first and wait until they have ended.
 */
LSCHED_API void lsched_backend_destroy(lsched_backend *backend);

/** @brief Why the last call on @p backend failed. Valid until the next call. */
LSCHED_API const char *lsched_backend_last_error(const lsched_backend *backend);

/**
 * @brief Hand over a job. A refusal that comes later is an update: ::LSCHED_OUTCOME_NOT_STARTED.
 * @retval LSCHED_E_EXISTS       The id or the key is in use.
 * @retval LSCHED_E_INVALID      The spec is malformed.
 * @retval LSCHED_E_NEVER        The job is known to be unable to run here.
 * @retval LSCHED_E_UNKNOWN_QOS  Its QOS is known not to be allowed.
 */
LSCHED_API lsched_status lsched_backend_submit(lsched_backend *backend,
                                               const lsched_job_spec *spec);

/**
 * @brief Ask for a job to be stopped. Needs no memory, and may be repeated.
 *
 * The job's last update comes once it has stopped. If it ended by itself first, that is what the
 * update says.
 */
LSCHED_API lsched_status lsched_backend_cancel(lsched_backend *backend, uint64_t id);

/** @brief Ask for every job to be stopped. */
LSCHED_API lsched_status lsched_backend_cancel_all(lsched_backend *backend);

/** @brief Change a job's priority. It has no effect while the job runs. */
LSCHED_API lsched_status lsched_backend_set_priority(lsched_backend *backend, uint64_t id,
                                                     int64_t priority);

/** Where a job is in its life. */
enum lsched_job_state {
    LSCHED_JOB_STATE_PENDING = 1,   /**< It has not started, or has been requeued. */
    LSCHED_JOB_STATE_RUNNING = 2,   /**< It runs. */
    LSCHED_JOB_STATE_SUSPENDED = 3, /**< It has started, and is stopped until it is resumed. */
    LSCHED_JOB_STATE_ENDED = 4      /**< It is over, and its last update waits to be taken. */
};

/** The job has been asked to stop. */
#define LSCHED_JOB_INFO_CANCELLING 0x1u

/** What is known of a job now. It can be ahead of the updates that the host has taken. */
typedef struct lsched_job_info {
    uint32_t size;     /**< `sizeof(lsched_job_info)` */
    uint32_t flags;    /**< ::LSCHED_JOB_INFO_CANCELLING or 0. */
    uint64_t id;       /**< The caller's id for the job. */
    uint32_t state;    /**< An ::lsched_job_state. */
    uint32_t wait;     /**< An ::lsched_job_wait while pending, else 0. */
    uint32_t outcome;  /**< An ::lsched_job_outcome once ended, else 0. */
    uint32_t requeues; /**< How often the backend has run this job again. */
    /** When it started, since the Unix epoch; while it is pending, Slurm's estimate. Else 0. */
    int64_t start_time_ns;
    char native_id[LSCHED_NATIVE_ID_SIZE]; /**< As in ::lsched_job_update. */
    char node[LSCHED_NAME_SIZE];           /**< Likewise. */
    char reason[LSCHED_MESSAGE_SIZE];      /**< Why it is pending, or how it ended; else empty. */
} lsched_job_info;

/**
 * @brief Read what is known of a job, at once. It asks nobody, and needs no memory.
 * @retval LSCHED_E_NOT_FOUND  There is no such job, or its last update has been taken.
 */
LSCHED_API lsched_status lsched_backend_get_job(lsched_backend *backend, uint64_t id,
                                                lsched_job_info *info);

/** What lsched_backend_control() can do to a job. */
enum lsched_job_action {
    LSCHED_ACTION_HOLD = 1,    /**< Keep a pending job from starting. */
    LSCHED_ACTION_RELEASE = 2, /**< Undo a hold, or the option `--hold`. */
    LSCHED_ACTION_SUSPEND = 3, /**< Stop a running job's processes. It keeps its memory. */
    LSCHED_ACTION_RESUME = 4,  /**< Let a suspended job go on. */
    LSCHED_ACTION_SIGNAL = 5   /**< Signal a running job's command and that command's children. */
};

/**
 * @brief Ask for a job to be held, released, suspended, resumed or signalled. Needs no memory.
 *
 * Exactly one ::LSCHED_UPDATE_ANSWER follows, before the job's last update. Asking for the state
 * that the job is in already is ::LSCHED_ANSWER_DONE. A job that is held before the backend's next
 * step does not start.
 * @param backend  The backend.
 * @param id       The job.
 * @param action   An ::lsched_job_action.
 * @param signal   For ::LSCHED_ACTION_SIGNAL, its number; else 0.
 * @retval LSCHED_E_STATE        The job has ended, or is being cancelled.
 * @retval LSCHED_E_IN_USE       The answer to the last call for this job has not been taken.
 * @retval LSCHED_E_UNSUPPORTED  This kind of backend cannot do it.
 */
LSCHED_API lsched_status lsched_backend_control(lsched_backend *backend, uint64_t id,
                                                uint32_t action, int32_t signal);

/** @brief How many jobs have not had their last update taken. */
LSCHED_API uint64_t lsched_backend_job_count(const lsched_backend *backend);

/**
 * @brief The descriptor that becomes readable when a step is due; -1 for a NULL backend.
 *
 * It stands for all of the backend's pipes and children, and stays the same until the backend is
 * destroyed. Watch it; do not read or close it.
 */
LSCHED_API int lsched_backend_descriptor(const lsched_backend *backend);

/**
 * @brief How long until a step is due even if the descriptor stays quiet.
 *
 * Ask again after every other call.
 * @return 0 if a step is due or updates wait; ::LSCHED_NEVER if the backend is idle.
 */
LSCHED_API int64_t lsched_backend_timeout_ns(const lsched_backend *backend);

/**
 * @brief Do whatever can be done without waiting. Calling it early is harmless.
 * @retval LSCHED_E_NO_MEMORY  Some work was put off. Nothing is lost; carry on.
 */
LSCHED_API lsched_status lsched_backend_step(lsched_backend *backend);

/**
 * @brief Step and sleep until there is an update to take.
 * @param backend     The backend.
 * @param timeout_ns  The longest wait, or ::LSCHED_NEVER.
 * @retval LSCHED_OK    An update waits.
 * @retval LSCHED_NONE  The time is up, a signal handler ran, or the backend is idle.
 */
LSCHED_API lsched_status lsched_backend_wait(lsched_backend *backend, int64_t timeout_ns);

/**
 * @brief Take the next update. Needs no memory.
 * @retval LSCHED_NONE  There is none.
 */
LSCHED_API lsched_status lsched_backend_next_update(lsched_backend *backend,
                                                    lsched_job_update *update);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
