/* Carries assignments from a scheduler to a backend, and updates of jobs back. It knows both
 * by their public calls, and a backend with queues by backend/queueing.h too.
 *
 * Each call gives one event, and nothing is queued here: it asks the backend for an update, then
 * the scheduler for a decision, then for an assignment. So an event is true when the host gets it,
 * whatever the host did after the one before. */
#include <libsched/driver.h>

#include "base/error.h"
#include "base/sized.h"
#include "base/wide.h"
#include "driver/attempts.h"
#include "driver/batch_queue.h"
#include "driver/headroom.h"
#include "driver/job_spec.h"
#include "driver/resume.h"
#include "driver/settle.h"
#include "os/clock.h"
#include "os/poller.h"

#include <libsched/data.h>
#include <libsched/slurm.h>
#include <libsched/task.h>
#include <libsched/worker.h>

#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

#define DEFAULT_WINDOW 1000

struct lsched_driver {
    lsched *s;
    lsched_backend *backend;
    lsched_allocator allocator;
    lsched_error error;
    uint32_t flags;
    uint32_t window;
    uint32_t batch;
    uint64_t max_in_flight;
    bool has_queues; /* The backend. */
    struct qos_mapping *qos_mappings;
    int64_t clock_offset_ns; /* The scheduler's time less the monotonic clock's. */

    struct driver_attempts attempts;
    uint64_t first_token; /* Earlier attempts are the host's own. */
    uint64_t ended;       /* Attempts. */
    bool window_is_shut;
    bool stopped;
    bool has_more; /* Something has happened since we last found no event. */
    struct job_storage storage;

    /* What the last event points to. */
    lsched_assignment assignment;
    lsched_job_update update;
    lsched_event decision;
};

static int64_t scheduler_time(lsched *s)
{
    lsched_stats stats = {.size = sizeof stats};

    lsched_get_stats(s, &stats);
    return stats.now_ns;
}

static lsched_status read_options(lsched_driver_options *ours, const lsched_driver_options *theirs,
                                  lsched_error *error)
{
    if (theirs != NULL)
        LSCHED_TRY(lsched__read_struct(ours, sizeof *ours, theirs, "lsched_driver_options", error));
    LSCHED_TRY(lsched__check_flags(ours->flags,
                                   LSCHED_DRIVER_HOST_SETTLES | LSCHED_DRIVER_NO_ENVIRONMENT |
                                       LSCHED_DRIVER_RESUMABLE,
                                   "lsched_driver_options.flags", error));
    if (ours->window == 0)
        ours->window = DEFAULT_WINDOW;
    if (ours->batch == 0)
        ours->batch = (ours->window - 1) / 10 + 1;
    if (ours->max_in_flight == 0 || ours->max_in_flight > LSCHED_SLURM_MAX_JOBS)
        ours->max_in_flight = LSCHED_SLURM_MAX_JOBS;
    if (ours->batch > ours->window)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "a batch of %" PRIu32 " is larger than the window of %" PRIu32,
                            ours->batch, ours->window);
    return LSCHED_OK;
}

lsched_status lsched_driver_create(lsched *s, lsched_backend *backend,
                                   const lsched_driver_options *options, lsched_driver **driver,
                                   lsched_error *error)
{
    lsched_driver_options ours = {0};
    lsched_allocator allocator;

    if (s == NULL || backend == NULL || driver == NULL)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "the scheduler, the backend or the place for the driver is NULL");
    LSCHED_TRY(read_options(&ours, options, error));
    LSCHED_TRY(lsched__allocator_init(&allocator, ours.allocator, error));
    if (lsched_backend_job_count(backend) != 0)
        return lsched__fail(error, LSCHED_E_STATE, "the backend has jobs already");

    bool resumes = (ours.flags & LSCHED_DRIVER_RESUMABLE) != 0;
    if (resumes && lsched__backend_has_queues(backend) && !lsched__backend_takes_keys(backend))
        return lsched__fail(error, LSCHED_E_STATE,
                            "a resumable driver needs a backend with a name");

    lsched_driver *made = lsched__alloc(&allocator, sizeof *made);
    if (made == NULL)
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for a driver");
    *made = (lsched_driver){.s = s,
                            .backend = backend,
                            .allocator = allocator,
                            .flags = ours.flags,
                            .window = ours.window,
                            .batch = ours.batch,
                            .max_in_flight = ours.max_in_flight,
                            .has_queues = lsched__backend_has_queues(backend),
                            .clock_offset_ns = scheduler_time(s) - lsched__now_ns(),
                            .first_token = resumes ? 0 : UINT64_MAX,
                            .has_more = true,
                            .storage.devices.allocator = &made->allocator};

    lsched_status status =
        lsched__driver_attempts_open(&made->attempts, s, backend, &made->allocator);
    if (status != LSCHED_OK) {
        lsched__free(&allocator, made);
        return lsched__fail(error, status, "%s", lsched_last_error(s));
    }
    if (resumes && !lsched__resume_attempts(&made->attempts, made->has_queues)) {
        lsched_driver_destroy(made);
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for the attempts under way");
    }
    *driver = made;
    return LSCHED_OK;
}

void lsched_driver_destroy(lsched_driver *driver)
{
    if (driver == NULL)
        return;

    const lsched_allocator allocator = driver->allocator;
    lsched__driver_attempts_close(&driver->attempts);
    lsched__job_storage_free(&driver->storage);
    lsched__qos_mappings_free(driver->qos_mappings, &allocator);
    lsched__free(&allocator, driver);
}

const char *lsched_driver_last_error(const lsched_driver *driver)
{
    return driver != NULL ? driver->error.message : "the driver is NULL";
}

static lsched_status from_scheduler(lsched_driver *driver, lsched_status status)
{
    if (status < 0)
        lsched__say(&driver->error, "%s", lsched_last_error(driver->s));
    return status;
}

static lsched_status from_backend(lsched_driver *driver, lsched_status status)
{
    if (status < 0)
        lsched__say(&driver->error, "%s", lsched_backend_last_error(driver->backend));
    return status;
}

static int64_t present_time(const lsched_driver *driver)
{
    int64_t now = lsched__now_ns(), offset = driver->clock_offset_ns;

    return offset > 0 ? time_after(now, offset) : now + offset;
}

/* The host may have set a later time itself. */
static lsched_status keep_time(lsched_driver *driver)
{
    int64_t now = max64(present_time(driver), scheduler_time(driver->s));

    return from_scheduler(driver, lsched_set_time(driver->s, min64(now, LSCHED_NEVER - 1)));
}

static uint32_t count_attempts(const lsched_driver *driver)
{
    return HASH_COUNT(driver->attempts.by_token);
}

/* Past a full window, for work that another of the backend's queues could take. The host still
 * never has more than a window of assignments to answer. */
static bool may_look_ahead(const lsched_driver *driver)
{
    uint64_t count = count_attempts(driver);

    return driver->has_queues && lsched__backend_is_held_back(driver->backend) &&
           count < driver->max_in_flight &&
           count < lsched_backend_job_count(driver->backend) + driver->window;
}

static bool may_assign(const lsched_driver *driver)
{
    return !driver->stopped && (!driver->window_is_shut || may_look_ahead(driver));
}

static uint32_t state_of(const lsched_driver *driver, const struct driver_attempt *attempt)
{
    bool has_ended = attempt->state == LSCHED_TASK_DONE || attempt->state == LSCHED_TASK_FAILED ||
                     attempt->state == LSCHED_TASK_CANCELLED;

    /* The id of a task that has ended may be another's by now. One that was requeued, and is gone
     * without having run again, can only have been cancelled. */
    if (has_ended)
        return attempt->state;
    return lsched__driver_state_of(driver->s, attempt->assignment.task, LSCHED_TASK_CANCELLED);
}

static void end_attempt(lsched_driver *driver, struct driver_attempt *attempt, uint32_t *state)
{
    lsched_job_update *update = &driver->update;
    bool host_settles = (driver->flags & LSCHED_DRIVER_HOST_SETTLES) != 0;

    if (update->outcome == LSCHED_OUTCOME_CANCELLED && attempt->given_up_as != 0 &&
        (!attempt->has_run || attempt->given_up_as == LSCHED_OUTCOME_PREEMPTED)) {
        update->outcome = attempt->given_up_as;
        snprintf(update->message, sizeof update->message, "%s", attempt->reason.message);
    }
    if (!attempt->is_stale && update->peak_memory_bytes > 0)
        lsched_task_measured(driver->s, attempt->assignment.task, attempt->assignment.token,
                             &(lsched_resources){.memory_bytes = update->peak_memory_bytes});
    /* Giving resources back cannot fail for an attempt that is not stale. */
    if (!attempt->is_stale && (!host_settles || *state == LSCHED_TASK_CANCELLING))
        lsched__settle(driver->s, attempt->assignment.task, attempt->assignment.token,
                       update->outcome, NULL, state);
    lsched__driver_attempt_remove(&driver->attempts, attempt);
    driver->ended++;
    if (count_attempts(driver) <= driver->window - driver->batch)
        driver->window_is_shut = false;
}

/* Applies driver->update to its attempt, and makes the event for it. */
static void follow(lsched_driver *driver, struct driver_attempt *attempt,
                   lsched_driver_event *event)
{
    driver->assignment = attempt->assignment;
    event->assignment = &driver->assignment;
    event->task = attempt->assignment.task;
    if (driver->update.kind == LSCHED_UPDATE_STARTED && !attempt->has_run) {
        attempt->has_run = true;
        if (attempt->withheld.kind != 0)
            DL_APPEND(driver->attempts.overdue, attempt);
        lsched_task_started(driver->s, event->task, attempt->assignment.token);
    }
    event->state = state_of(driver, attempt);
    if (driver->update.kind == LSCHED_UPDATE_ENDED)
        end_attempt(driver, attempt, &event->state);
}

static bool take_update(lsched_driver *driver, lsched_driver_event *event)
{
    lsched_job_update *update = &driver->update;
    struct driver_attempt *attempt = lsched__driver_attempt_take(&driver->attempts.jobless);

    update->size = sizeof *update;
    if (attempt != NULL) {
        *update = (lsched_job_update){.size = sizeof *update,
                                      .kind = LSCHED_UPDATE_ENDED,
                                      .id = attempt->assignment.token,
                                      .outcome = LSCHED_OUTCOME_CANCELLED,
                                      .exit_code = -1};
    } else if (lsched_backend_next_update(driver->backend, update) == LSCHED_OK) {
        attempt = lsched__driver_attempt_find(&driver->attempts, update->id);
    } else {
        return false;
    }
    event->kind = LSCHED_DRIVER_UPDATE;
    event->update = update;
    if (attempt != NULL)
        follow(driver, attempt, event);
    return true;
}

/* Settling a task frees the readers of its output before the host can report the replica. A
 * replica also ends the scheduler's want, so a later lack raises an event of its own. */
static bool is_lacking(lsched *s, uint64_t data)
{
    lsched_data_info info = {.size = sizeof info};

    return lsched_data_get(s, data, &info) == LSCHED_OK && info.replicas == 0;
}

/* The scheduler learns of a job's end only when the host next calls us, and its time may pass the
 * limit first. A limit or a preemption says nothing about an attempt that is over. Whether a
 * resumed one is cannot be told until its job has been found, so its limit waits until then. */
static bool is_outdated(lsched_driver *driver, const lsched_event *decision)
{
    if (decision->kind == LSCHED_EVENT_DATA_WANTED)
        return !is_lacking(driver->s, decision->data);
    if ((decision->kind != LSCHED_EVENT_TIME_LIMIT && decision->kind != LSCHED_EVENT_PREEMPT) ||
        decision->token < driver->first_token)
        return false;

    struct driver_attempt *attempt =
        lsched__driver_attempt_find(&driver->attempts, decision->token);
    if (attempt == NULL || attempt->is_stale)
        return true;
    if (decision->kind != LSCHED_EVENT_TIME_LIMIT || !attempt->is_resumed || attempt->has_run)
        return false;
    attempt->withheld = *decision;
    return true;
}

static bool next_decision(lsched_driver *driver, lsched_event *decision)
{
    struct driver_attempt *overdue = lsched__driver_attempt_take(&driver->attempts.overdue);

    if (overdue == NULL)
        return lsched_next_event(driver->s, decision) == LSCHED_OK;
    *decision = overdue->withheld;
    overdue->withheld.kind = 0;
    return true;
}

static uint32_t state_after(lsched *s, const lsched_event *decision)
{
    switch (decision->kind) {
    case LSCHED_EVENT_CANCELLED:
        return LSCHED_TASK_CANCELLED;
    case LSCHED_EVENT_TOO_MANY_FAILURES:
    case LSCHED_EVENT_TOO_MANY_LOSSES:
    case LSCHED_EVENT_DEPENDENCY_FAILED:
    case LSCHED_EVENT_EXPIRED:
        return LSCHED_TASK_FAILED;
    default: /* Decisions come before assignments, so a task that is gone has not run since. */
        return lsched__driver_state_of(s, decision->task, LSCHED_TASK_CANCELLED);
    }
}

/* An attempt that is not ours is left to the host. */
static void stop_victim(lsched_driver *driver, const lsched_event *decision)
{
    struct driver_attempt *victim = lsched__driver_attempt_find(&driver->attempts, decision->token);

    if (victim != NULL)
        lsched__driver_attempt_give_up(&driver->attempts, victim, LSCHED_OUTCOME_PREEMPTED,
                                       GAVE_WAY);
}

static bool take_decision(lsched_driver *driver, lsched_driver_event *event)
{
    lsched_event *decision = &driver->decision;

    decision->size = sizeof *decision;
    do {
        if (!next_decision(driver, decision))
            return false;
    } while (is_outdated(driver, decision));
    if (decision->kind == LSCHED_EVENT_PREEMPT)
        stop_victim(driver, decision);
    event->kind = LSCHED_DRIVER_DECISION;
    event->task = decision->task;
    if (decision->task != 0)
        event->state = state_after(driver->s, decision);
    event->decision = decision;
    return true;
}

static lsched_status begin_attempt(lsched_driver *driver, struct driver_attempt **attempt)
{
    lsched_assignment assignment = {.size = sizeof assignment};

    LSCHED_TRY(from_scheduler(driver, lsched_next(driver->s, &assignment)));
    *attempt = NULL;
    if (lsched__batch_queue_uncap(driver->s, assignment.worker, driver->backend) == LSCHED_OK)
        *attempt = lsched__driver_attempt_add(&driver->attempts, &assignment);
    if (*attempt != NULL)
        return LSCHED_OK;
    lsched_task_undo(driver->s, assignment.task, assignment.token);
    return lsched__fail(&driver->error, LSCHED_E_NO_MEMORY, "no memory to follow task %" PRIu64,
                        assignment.task);
}

/* An assignment that a dying job is in the way of stands while we ask for the next, so that the
 * scheduler looks past its task and gives its room to nobody else. Then it is undone. */
static lsched_status begin_attempt_within(lsched_driver *driver, struct headroom *headroom,
                                          struct driver_attempt **attempt)
{
    struct driver_attempt *blocked = NULL, *next;
    lsched_status status = LSCHED_NONE;

    for (uint32_t tries = 0; tries < driver->window; tries++) {
        status = begin_attempt(driver, attempt);
        if (status != LSCHED_OK || lsched__headroom_admits(headroom, *attempt))
            break;
        LL_PREPEND(blocked, *attempt);
        status = LSCHED_NONE;
    }
    for (; blocked != NULL; blocked = next) {
        next = blocked->next;
        lsched_task_undo(driver->s, blocked->assignment.task, blocked->assignment.token);
        lsched__driver_attempt_remove(&driver->attempts, blocked);
    }
    return status;
}

static void announce(lsched_driver *driver, struct driver_attempt *attempt,
                     lsched_driver_event *event)
{
    driver->assignment = attempt->assignment;
    if (driver->window_is_shut)
        lsched__batch_queue_rank(driver->s, attempt, driver->ended);
    else
        attempt->hints.rank[0] = INT64_MAX; /* Within the window, the scheduler's order stands. */
    driver->window_is_shut |= count_attempts(driver) >= driver->window;
    event->kind = LSCHED_DRIVER_ASSIGNED;
    event->task = attempt->assignment.task;
    event->state = LSCHED_TASK_ASSIGNED;
    event->assignment = &driver->assignment;
}

static bool take_resumed(lsched_driver *driver, lsched_driver_event *event)
{
    struct driver_attempt *attempt = lsched__driver_attempt_take(&driver->attempts.unannounced);

    if (attempt == NULL)
        return false;
    attempt->is_unannounced = false;
    announce(driver, attempt, event);
    event->state = state_of(driver, attempt);
    event->flags = LSCHED_DRIVER_EVENT_RESUMED;
    return true;
}

static lsched_status take_assignment(lsched_driver *driver, lsched_driver_event *event)
{
    struct driver_attempt *attempt = NULL;
    struct headroom headroom;

    if (!may_assign(driver))
        return LSCHED_NONE;

    lsched_status status = lsched__headroom_measure(&headroom, &driver->attempts)
                               ? begin_attempt_within(driver, &headroom, &attempt)
                               : lsched__fail(&driver->error, LSCHED_E_NO_MEMORY,
                                              "no memory to count what dying jobs use");
    lsched__headroom_free(&headroom);
    LSCHED_TRY(status);

    if (driver->first_token == UINT64_MAX)
        driver->first_token = attempt->assignment.token;
    announce(driver, attempt, event);
    return LSCHED_OK;
}

/* The backend steps only when all else is done, so that it gets a whole batch of jobs at once. It
 * steps even if memory is short, since jobs that end give some back. */
static lsched_status take_event(lsched_driver *driver, lsched_driver_event *event)
{
    LSCHED_TRY(keep_time(driver));
    lsched__driver_attempts_catch_up(&driver->attempts);
    if (take_resumed(driver, event) || take_update(driver, event) || take_decision(driver, event))
        return LSCHED_OK;

    lsched_status assigned = take_assignment(driver, event);
    if (assigned == LSCHED_OK || take_decision(driver, event)) /* Asking may have preempted. */
        return LSCHED_OK;

    lsched_status stepped = from_backend(driver, lsched_backend_step(driver->backend));
    if (take_update(driver, event))
        return LSCHED_OK;
    return stepped < 0 ? stepped : assigned;
}

/* A deadline of the scheduler's matters only if it could lead to an event. With tasks queued any
 * could, as the scheduler does not say what a deadline is for. */
static int64_t scheduler_deadline(const lsched_driver *driver)
{
    lsched_stats stats = {.size = sizeof stats};

    lsched_get_stats(driver->s, &stats);
    int64_t deadline = lsched_next_deadline(driver->s);
    if (stats.tasks[LSCHED_TASK_QUEUED] > 0 && may_assign(driver))
        return deadline;
    /* One that has come already waits for lsched_next(), and would keep us from ever sleeping. */
    return count_attempts(driver) > 0 && deadline > stats.now_ns ? deadline : LSCHED_NEVER;
}

int64_t lsched_driver_timeout_ns(const lsched_driver *driver)
{
    if (driver == NULL)
        return LSCHED_NEVER;
    if (driver->has_more)
        return 0;

    int64_t timeout = lsched_backend_timeout_ns(driver->backend);
    int64_t deadline = scheduler_deadline(driver);
    if (deadline == LSCHED_NEVER)
        return timeout;
    return min64(timeout, max64(deadline - present_time(driver), 0));
}

int lsched_driver_is_idle(const lsched_driver *driver)
{
    return driver == NULL || (!driver->has_more && lsched_backend_job_count(driver->backend) == 0 &&
                              scheduler_deadline(driver) == LSCHED_NEVER);
}

lsched_status lsched_driver_next(lsched_driver *driver, int64_t timeout_ns,
                                 lsched_driver_event *event)
{
    if (driver == NULL)
        return LSCHED_E_INVALID;
    LSCHED_TRY(lsched__check_output(event, "lsched_driver_event", &driver->error));
    if (timeout_ns < 0)
        return lsched__fail(&driver->error, LSCHED_E_INVALID, "timeout_ns is negative: %" PRId64,
                            timeout_ns);

    int64_t end = time_after(lsched__now_ns(), timeout_ns);
    for (;;) {
        lsched_driver_event ours = {0};
        lsched_status status = take_event(driver, &ours);
        driver->has_more = status != LSCHED_NONE;
        if (status == LSCHED_OK)
            lsched__write_struct(event, &ours, sizeof ours);
        if (status != LSCHED_NONE)
            return status;

        int64_t left = end - lsched__now_ns();
        if (left <= 0 || lsched_driver_is_idle(driver) ||
            !lsched__poller_sleep(lsched_backend_descriptor(driver->backend),
                                  min64(left, lsched_driver_timeout_ns(driver))))
            return LSCHED_NONE;
    }
}

static lsched_status require_attempt(lsched_driver *driver, uint64_t token,
                                     struct driver_attempt **attempt)
{
    if (driver == NULL)
        return LSCHED_E_INVALID;
    *attempt = lsched__driver_attempt_find(&driver->attempts, token);
    if (*attempt == NULL || (*attempt)->is_unannounced)
        return lsched__fail(&driver->error, LSCHED_E_STALE,
                            "no attempt in flight has the token %" PRIu64, token);
    return LSCHED_OK;
}

static bool has_devices(lsched *s, uint64_t worker)
{
    lsched_worker_info info = {.size = sizeof info};

    lsched_worker_get(s, worker, &info);
    return (info.flags & LSCHED_WORKER_BATCH_QUEUE) == 0;
}

lsched_status lsched_driver_start(lsched_driver *driver, uint64_t token, const lsched_job_spec *job)
{
    struct driver_attempt *attempt;
    char key[RESUMABLE_KEY_SIZE];
    lsched_job_spec ours;

    LSCHED_TRY(require_attempt(driver, token, &attempt));
    const lsched_assignment *assignment = &attempt->assignment;
    lsched__driver_attempts_catch_up(&driver->attempts);
    if (attempt->given_up_as != 0 && !attempt->needs_answer)
        return lsched__fail(&driver->error, LSCHED_E_STALE,
                            "this attempt of task %" PRIu64 " was given up", assignment->task);
    if (attempt->has_job)
        return lsched__fail(&driver->error, LSCHED_E_STATE, "task %" PRIu64 " has a job already",
                            assignment->task);

    LSCHED_TRY(lsched__read_struct(&ours, sizeof ours, job, "lsched_job_spec", &driver->error));
    lsched__driver_attempt_read_grant(&driver->attempts, attempt);
    attempt->hints.has_assumed_core =
        driver->has_queues && lsched__job_assumes_core(&ours, assignment, driver->s);
    lsched__job_inherit(&ours, assignment);
    if ((driver->flags & LSCHED_DRIVER_RESUMABLE) != 0 && driver->has_queues && ours.key == NULL)
        ours.key = lsched__resumable_key(key, assignment, ours.argv);
    if (ours.qos == NULL || ours.qos[0] == '\0')
        ours.qos = lsched__qos_mapping_find(driver->qos_mappings, attempt->qos);
    if ((driver->flags & LSCHED_DRIVER_NO_ENVIRONMENT) == 0) {
        bool gets_devices = has_devices(driver->s, assignment->worker);
        attempt->hints.wants_thread_count = lsched__job_lacks_thread_count(&ours);
        attempt->hints.has_gpu_devices =
            gets_devices && lsched__backend_has_own_gpus(driver->backend);
        attempt->hints.gpu_devices = assignment->gpu_devices;
        LSCHED_TRY(lsched__job_add_environment(
            &ours, assignment, gets_devices && !attempt->hints.has_gpu_devices, !driver->has_queues,
            &driver->storage, &driver->error));
    }
    LSCHED_TRY(from_backend(driver, lsched_backend_submit(driver->backend, &ours)));
    attempt->has_job = true;
    if (driver->has_queues)
        lsched__backend_set_window(driver->backend, driver->window, driver->batch);
    if (driver->has_queues || attempt->hints.has_gpu_devices)
        lsched__backend_hint(driver->backend, token, &attempt->hints);
    lsched__driver_attempt_answered(&driver->attempts, attempt);
    return LSCHED_OK;
}

lsched_status lsched_driver_map_qos(lsched_driver *driver, const char *qos, const char *slurm_qos)
{
    if (driver == NULL)
        return LSCHED_E_INVALID;
    if (qos == NULL)
        return lsched__fail(&driver->error, LSCHED_E_INVALID, "the QOS is NULL");
    return lsched__qos_mapping_set(&driver->qos_mappings, qos, slurm_qos, &driver->allocator,
                                   &driver->error);
}

/* False unless the task has a job that is pending. */
static bool describe_wait(lsched_driver *driver, uint64_t task, lsched_blocker *blocker)
{
    lsched_task_info info = {.size = sizeof info};
    lsched_job_info job = {.size = sizeof job};
    lsched_error text;

    if (lsched_task_get(driver->s, task, &info) != LSCHED_OK ||
        (info.state != LSCHED_TASK_ASSIGNED && info.state != LSCHED_TASK_RUNNING))
        return false;

    const struct driver_attempt *attempt =
        lsched__driver_attempt_find(&driver->attempts, info.token);
    if (attempt == NULL || !attempt->has_job ||
        lsched_backend_get_job(driver->backend, info.token, &job) != LSCHED_OK ||
        job.state != LSCHED_JOB_STATE_PENDING)
        return false;
    lsched__say(&text, "task %" PRIu64 " is pending%s%s: %s", task,
                job.native_id[0] != '\0' ? " as job " : "", job.native_id, job.reason);
    *blocker = (lsched_blocker){.reason = LSCHED_REASON_JOB_PENDING,
                                .scope = LSCHED_SCOPE_WORKER,
                                .resource = LSCHED_LACK_NOTHING,
                                .worker = info.worker};
    memcpy(blocker->text, text.message, sizeof blocker->text);
    return true;
}

lsched_status lsched_driver_why(lsched_driver *driver, uint64_t task, lsched_blocker *blockers,
                                size_t element_size, size_t capacity, size_t *count)
{
    lsched_blocker blocker;

    if (driver == NULL)
        return LSCHED_E_INVALID;
    LSCHED_TRY(from_scheduler(
        driver, lsched_task_why(driver->s, task, blockers, element_size, capacity, count)));
    if (!describe_wait(driver, task, &blocker))
        return LSCHED_OK;
    if (*count < capacity)
        lsched__write_element(blockers, element_size, *count, &blocker, sizeof blocker);
    ++*count;
    return LSCHED_OK;
}

lsched_status lsched_driver_explain(lsched_driver *driver, uint64_t task, char *text,
                                    size_t text_size)
{
    lsched_blocker blocker;

    if (driver == NULL)
        return LSCHED_E_INVALID;
    LSCHED_TRY(from_scheduler(driver, lsched_task_explain(driver->s, task, text, text_size)));
    if (describe_wait(driver, task, &blocker))
        snprintf(text, text_size, "%s", blocker.text);
    return LSCHED_OK;
}

lsched_status lsched_driver_abandon(lsched_driver *driver, uint64_t token, const char *reason)
{
    struct driver_attempt *attempt;

    LSCHED_TRY(require_attempt(driver, token, &attempt));
    lsched__driver_attempt_give_up(&driver->attempts, attempt, LSCHED_OUTCOME_NOT_STARTED, reason);
    lsched__driver_attempt_answered(&driver->attempts, attempt);
    driver->has_more = true;
    return LSCHED_OK;
}

lsched_status lsched_driver_settle(lsched_driver *driver, uint64_t task, uint64_t token,
                                   uint32_t outcome, const lsched_requeue *retry, uint32_t *state)
{
    if (driver == NULL)
        return LSCHED_E_INVALID;
    /* A number that is no outcome has the name that 0 has. */
    if (strcmp(lsched_job_outcome_name(outcome), lsched_job_outcome_name(0)) == 0)
        return lsched__fail(&driver->error, LSCHED_E_INVALID, "there is no outcome %" PRIu32,
                            outcome);
    driver->has_more = true;
    return from_scheduler(driver, lsched__settle(driver->s, task, token, outcome, retry, state));
}

lsched_status lsched_driver_stop(lsched_driver *driver)
{
    if (driver == NULL)
        return LSCHED_E_INVALID;
    driver->stopped = driver->has_more = true;
    lsched__driver_attempts_catch_up(&driver->attempts);
    for (struct driver_attempt *attempt = driver->attempts.by_token; attempt != NULL;
         attempt = attempt->hh.next) {
        if (!attempt->is_stale)
            lsched_task_cancel(driver->s, attempt->assignment.task);
    }
    lsched__driver_attempts_catch_up(&driver->attempts); /* This stops their jobs. */
    return LSCHED_OK;
}
