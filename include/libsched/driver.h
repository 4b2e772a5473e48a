/**
 * @file driver.h
 * @brief Joining a scheduler to a backend.
 */
#ifndef LIBSCHED_DRIVER_H
#define LIBSCHED_DRIVER_H

#include <libsched/backend.h>
#include <libsched/blocked.h>
#include <libsched/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup driver The driver
 *
 * A driver runs a scheduler's tasks on a backend. Give the scheduler one worker: this machine (see
 * lsched_local_detect()), or a cluster as an ::LSCHED_WORKER_BATCH_QUEUE. Or give it the nodes of
 * an @ref srun "allocation". Submit tasks as usual, at any time. Then take events, and answer each
 * assignment with the job to run:
 *
 * @code
 * lsched_driver_event event = {.size = sizeof event};
 * while (lsched_driver_next(driver, LSCHED_NEVER, &event) == LSCHED_OK) {
 *     if (event.kind == LSCHED_DRIVER_ASSIGNED &&
 *         lsched_driver_start(driver, event.assignment->token, &jobs[event.task]) != LSCHED_OK)
 *         lsched_driver_abandon(driver, event.assignment->token, lsched_driver_last_error(driver));
 * }
 * @endcode
 *
 * The driver moves the scheduler's time on at the pace of the monotonic clock, but from where that
 * time stood, so it is not that clock's reading: base a `not_before_ns` on lsched_stats::now_ns.
 * When a job ends the driver settles the attempt:
 *
 * | Outcome | The task |
 * |---|---|
 * | succeeded | is DONE |
 * | failed, killed, timed out | is requeued as a failure |
 * | out of memory | likewise, unless its category learns: see ::LSCHED_CATEGORY_LEARN |
 * | node failed, preempted, requeued, lost | is requeued as a loss |
 * | not started, or cancelled by someone else | is FAILED |
 * | any, after the task was cancelled | is CANCELLED |
 *
 * Leave lsched_next(), lsched_next_many(), lsched_next_event() and the backend's jobs and updates
 * to the driver. Do not call lsched_task_assign() or lsched_task_adopt() either. They succeed, but
 * the driver does not know their attempts: it cannot start or stop them, may drop their events, and
 * leaves them holding their grants. To choose a task's worker, set lsched_task_spec::worker.
 *
 * Every other call on the scheduler is safe. If one cancels or ends an attempt in flight, the next
 * lsched_driver_next() stops its job. Where the call gave the grant back, the driver keeps that
 * task, and any that needs what the job used, queued until the job has ended. So no task runs twice
 * at once, and no worker, GPU, pool of slots or limit is oversubscribed. Other tasks go on; to
 * reach them the driver makes assignments and undoes them, which lsched_stats and feeds show.
 *
 * **A new grant** from lsched_task_regrant() reaches the job if it comes before
 * lsched_driver_start(). A later one changes only the books: the job's updates, and the room that
 * is kept while it dies, go by the grant that it was started with. A grant can grow into the room
 * of a dying job, which the scheduler counts as free.
 *
 * On a worker that has slots the driver calls lsched_task_get_spec(), so the pointers of a spec
 * that you have read do not outlast lsched_driver_create() or lsched_driver_next().
 *
 * **On Slurm** the window counts for each QOS, partition and account, with GPU jobs apart. While
 * Slurm holds jobs back, the driver assigns tasks beyond the window in search of work that could
 * run, and the backend keeps those whose window is full. They go out by QOS priority, then task
 * priority, with accounts taking turns. A total of the worker that equals the discovered cluster's
 * is no cap, so the driver raises it. Any other total caps pending and running jobs together.
 *
 * The driver reports each job's peak of memory with lsched_task_measured(), so categories learn.
 *
 * **When the scheduler preempts a task**, the driver passes ::LSCHED_EVENT_PREEMPT on and stops the
 * job. That ends as preempted, which costs no retry, unless it had succeeded already. Nothing is
 * preempted while the window is full. To preempt a task yourself, call lsched_task_requeue() with
 * ::LSCHED_CAUSE_PREEMPTION; it runs again even if its job succeeds in the meantime.
 *
 * A driver, its scheduler and its backend count as one handle: one thread uses them at a time.
 * @{
 */

/** Runs a scheduler's tasks on a backend. */
typedef struct lsched_driver lsched_driver;

/**
 * The host settles each attempt whose task was not cancelled. When its job has ended the task still
 * holds its grant, until lsched_driver_settle() or a report such as lsched_task_finished(). Use
 * this to measure and fetch results, or to retry with more memory.
 */
#define LSCHED_DRIVER_HOST_SETTLES 0x1u
/** Set neither `CUDA_VISIBLE_DEVICES` nor `OMP_NUM_THREADS`; see lsched_driver_start(). */
#define LSCHED_DRIVER_NO_ENVIRONMENT 0x2u
/**
 * The scheduler may be saved, and a driver with this flag goes on where an earlier one with it
 * stopped. Every active attempt in the books becomes the new driver's.
 *
 * On Slurm, whose backend needs a `name` and should have a `state_directory`, each of those comes
 * first of all as an ::LSCHED_DRIVER_ASSIGNED. Answer with the same `argv` as before, even if the
 * task has been cancelled: a job without a `key` gets one from its task's id, the attempt's number
 * and `argv`, by which it is found and not run again. So are jobs that were submitted after the
 * snapshot, once their tasks are assigned. To run a command once more, give its task a new id.
 *
 * Other backends' jobs cannot be taken back. Their tasks are queued again, which costs no retry.
 */
#define LSCHED_DRIVER_RESUMABLE 0x8u

/** Options for lsched_driver_create(). */
typedef struct lsched_driver_options {
    uint32_t size;                     /**< `sizeof(lsched_driver_options)` */
    uint32_t flags;                    /**< `LSCHED_DRIVER_HOST_SETTLES` and the bits after it. */
    const lsched_allocator *allocator; /**< NULL for `malloc`. */
    uint32_t window; /**< Most attempts in flight, from assignment to end; 0 for 1,000. */
    /** A full window is refilled once this many have ended; 0 for a tenth of it, rounded up. */
    uint32_t batch;
    /**
     * On Slurm, the most attempts in flight while it holds jobs back; 0 for 100,000, which is the
     * most. At or below `window`, the scheduler's order is kept exactly, and one QOS can fill the
     * window.
     */
    uint64_t max_in_flight;
} lsched_driver_options;

/**
 * @brief Make a driver. It borrows the scheduler and the backend, which must outlive it.
 * @param s        The scheduler.
 * @param backend  A backend with no jobs.
 * @param options  NULL for the defaults.
 * @param driver   The result.
 * @param error    The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_driver_create(lsched *s, lsched_backend *backend,
                                              const lsched_driver_options *options,
                                              lsched_driver **driver, lsched_error *error);

/** @brief Free a driver, and leave its tasks and jobs as they are. Accepts NULL. */
LSCHED_API void lsched_driver_destroy(lsched_driver *driver);

/** @brief Why the last call on @p driver failed. Valid until the next call. */
LSCHED_API const char *lsched_driver_last_error(const lsched_driver *driver);

/** What a driver's event says. Ignore kinds that you do not know. */
enum lsched_driver_event_kind {
    /** A task may run. Call lsched_driver_start() or lsched_driver_abandon(), now or later. */
    LSCHED_DRIVER_ASSIGNED = 1,
    /** An `update` of its job. Each assignment gets exactly one ::LSCHED_UPDATE_ENDED. */
    LSCHED_DRIVER_UPDATE = 2,
    /**
     * The scheduler decided something by itself, in `decision`. No ::LSCHED_EVENT_TIME_LIMIT or
     * ::LSCHED_EVENT_PREEMPT comes after the end of its attempt, and no
     * ::LSCHED_EVENT_DATA_WANTED for data that has a replica by now, or was removed.
     */
    LSCHED_DRIVER_DECISION = 3
};

/** The assignment was made before this driver; see ::LSCHED_DRIVER_RESUMABLE. */
#define LSCHED_DRIVER_EVENT_RESUMED 0x1u

/** One event. What it points to is the driver's, and valid until the next lsched_driver_next(). */
typedef struct lsched_driver_event {
    uint32_t size; /**< `sizeof(lsched_driver_event)` */
    uint32_t kind; /**< An ::lsched_driver_event_kind. */
    uint64_t task; /**< The task concerned, or 0. */
    /** With a `task`: its ::lsched_state now. After an end, QUEUED is a retry. */
    uint32_t state;
    uint32_t flags; /**< ::LSCHED_DRIVER_EVENT_RESUMED or 0. */
    /** The attempt concerned; NULL for a decision or an ::LSCHED_UPDATE_NOTICE. */
    const lsched_assignment *assignment;
    const lsched_job_update *update; /**< For ::LSCHED_DRIVER_UPDATE, else NULL. */
    const lsched_event *decision;    /**< For ::LSCHED_DRIVER_DECISION, else NULL. */
} lsched_driver_event;

/**
 * @brief Work, and sleep if need be, until there is an event.
 *
 * A host with an event loop passes a timeout of 0 and takes events until there is none. It does so
 * again after any other call on the driver or the scheduler, when lsched_backend_descriptor() is
 * readable, and when lsched_driver_timeout_ns() has passed.
 * @param driver      The driver.
 * @param timeout_ns  The longest wait, or ::LSCHED_NEVER.
 * @param event       The result.
 * @retval LSCHED_NONE         The time is up, a signal handler ran, or the driver is idle.
 * @retval LSCHED_E_NO_MEMORY  Nothing is lost; the call may be repeated.
 */
LSCHED_API lsched_status lsched_driver_next(lsched_driver *driver, int64_t timeout_ns,
                                            lsched_driver_event *event);

/** @brief How long until lsched_driver_next() is due if the descriptor stays quiet. */
LSCHED_API int64_t lsched_driver_timeout_ns(const lsched_driver *driver);

/**
 * @brief 1 if no event will come until the host does something, else 0.
 *
 * Ask once lsched_driver_next() has returned ::LSCHED_NONE. Tasks that are queued then cannot
 * start as things are; lsched_task_why() says why. Idle is not finished: attempts may still wait
 * for the host to start, settle or retrieve them.
 *
 * While tasks are queued, any lsched_next_deadline() keeps the driver from being idle, even one at
 * which nothing will start. A reservation behind an unsettled attempt has one an hour away, so do
 * not put off settling until the driver is idle.
 *
 * lsched_driver_next() does not sleep while the driver is idle, as nothing could wake it. A service
 * waits for its own input then; best, in one event loop with lsched_backend_descriptor().
 */
LSCHED_API int lsched_driver_is_idle(const lsched_driver *driver);

/**
 * @brief Hand the job of an assignment to the backend. Fails as lsched_backend_submit() does.
 *
 * The job's id is the token, whatever `job->id` says. If it states no resources it gets the grant
 * as it is now, and with no time limit or worker the assignment's. A `key` must differ from one
 * attempt to the next.
 *
 * Two settings are added to its environment, unless it has them. `OMP_NUM_THREADS` is its cores,
 * rounded up, unless the host's environment has that too. `CUDA_VISIBLE_DEVICES` lists its GPUs
 * and is empty without any; device `n` is entry `n` of the host's own list, if it has one. If
 * the host has AMD's `HIP_VISIBLE_DEVICES`, or `ROCR_VISIBLE_DEVICES` alone, that is narrowed too.
 * On a batch queue all this is left to Slurm. On Slurm, the cores are those that Slurm gives each
 * of the job's tasks.
 * @retval LSCHED_E_STALE  The attempt is over, cancelled or abandoned.
 * @retval LSCHED_E_STATE  It has a job already.
 * @retval LSCHED_E_NEVER  The host's list of GPUs is shorter than the worker's.
 */
LSCHED_API lsched_status lsched_driver_start(lsched_driver *driver, uint64_t token,
                                             const lsched_job_spec *job);

/**
 * @brief Have the tasks of one of the scheduler's QOSes run under a QOS of Slurm's.
 *
 * It holds for jobs started from now on that name no QOS themselves. Slurm is not told of the
 * scheduler's other QOSes: their jobs get the backend's `qos` or `gpu_qos`.
 * @param driver     The driver.
 * @param qos        The scheduler's QOS, which need not exist yet; "" for the built-in one.
 * @param slurm_qos  Slurm's, often of the same name; NULL to undo this.
 */
LSCHED_API lsched_status lsched_driver_map_qos(lsched_driver *driver, const char *qos,
                                               const char *slurm_qos);

/** The ::lsched_reason that only a driver gives: the task's job waits in the backend's queue. */
#define LSCHED_REASON_JOB_PENDING 13

/** @brief As lsched_task_why(), and ::LSCHED_REASON_JOB_PENDING with Slurm's reason if it applies.
 */
LSCHED_API lsched_status lsched_driver_why(lsched_driver *driver, uint64_t task,
                                           lsched_blocker *blockers, size_t element_size,
                                           size_t capacity, size_t *count);

/** @brief As lsched_task_explain(), but with Slurm's reason while the task's job is pending. */
LSCHED_API lsched_status lsched_driver_explain(lsched_driver *driver, uint64_t task, char *text,
                                               size_t text_size);

/**
 * @brief Give up an attempt whose job cannot be made, or will never start. Needs no memory.
 *
 * Its job, if it has one, is cancelled. Unless that job ran after all, the attempt ends as
 * ::LSCHED_OUTCOME_NOT_STARTED with @p reason, which may be NULL, as its message.
 */
LSCHED_API lsched_status lsched_driver_abandon(lsched_driver *driver, uint64_t token,
                                               const char *reason);

/**
 * @brief Settle an attempt as the driver would, for a host with ::LSCHED_DRIVER_HOST_SETTLES.
 *
 * The host may have called lsched_task_finished() already. It needs memory only as
 * lsched_task_requeue() does, and a failure changes nothing.
 * @param driver   The driver.
 * @param task     The task.
 * @param token    From its assignment.
 * @param outcome  An ::lsched_job_outcome: the job's, or another if the host knows better, as when
 *                 the results are missing.
 * @param retry    How to requeue the task, if the outcome calls for that. NULL takes the cause from
 *                 the outcome.
 * @param state    Receives the task's new ::lsched_state; may be NULL.
 * @retval LSCHED_E_STALE  The attempt has been settled already.
 */
LSCHED_API lsched_status lsched_driver_settle(lsched_driver *driver, uint64_t task, uint64_t token,
                                              uint32_t outcome, const lsched_requeue *retry,
                                              uint32_t *state);

/**
 * @brief Cancel every task in flight, and assign no more for good. Needs no memory.
 *
 * Take events until the driver is idle, to see the jobs end. Queued tasks stay queued.
 */
LSCHED_API lsched_status lsched_driver_stop(lsched_driver *driver);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
