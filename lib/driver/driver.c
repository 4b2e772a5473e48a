/* Carries assignments from a scheduler to a backend, and news of jobs back. It knows both only by
 * their public calls. */
#include <libsched/driver.h>

#include "base/error.h"
#include "base/sized.h"
#include "base/wide.h"
#include "driver/driver_flights.h"
#include "driver/driver_job.h"
#include "os/clock.h"
#include "os/poller.h"

#include <libsched/task.h>
#include <libsched/worker.h>

#include <inttypes.h>
#include <stdio.h>

#define DEFAULT_WINDOW 1000

struct lsched_driver {
    lsched *s;
    lsched_backend *backend;
    lsched_allocator allocator;
    lsched_error error;
    uint32_t flags;
    uint32_t window;
    uint32_t batch;
    int64_t clock_offset_ns; /* The scheduler's time less the monotonic clock's. */

    struct flights flights;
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
                                   LSCHED_DRIVER_HOST_SETTLES | LSCHED_DRIVER_NO_ENVIRONMENT,
                                   "lsched_driver_options.flags", error));
    if (ours->window == 0)
        ours->window = DEFAULT_WINDOW;
    if (ours->batch == 0)
        ours->batch = (ours->window - 1) / 10 + 1;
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

    lsched_driver *made = lsched__alloc(&allocator, sizeof *made);
    if (made == NULL)
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for a driver");
    *made = (lsched_driver){.s = s,
                            .backend = backend,
                            .allocator = allocator,
                            .flags = ours.flags,
                            .window = ours.window,
                            .batch = ours.batch,
                            .clock_offset_ns = scheduler_time(s) - lsched__now_ns(),
                            .flights = {.s = s, .backend = backend, .allocator = &made->allocator},
                            .has_more = true,
                            .storage.devices.allocator = &made->allocator};
    lsched__flights_note(&made->flights);
    *driver = made;
    return LSCHED_OK;
}

void lsched_driver_destroy(lsched_driver *driver)
{
    if (driver == NULL)
        return;

    const lsched_allocator allocator = driver->allocator;
    lsched__flights_free(&driver->flights);
    lsched__job_storage_free(&driver->storage);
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

static uint32_t count_flights(const lsched_driver *driver)
{
    return HASH_COUNT(driver->flights.by_token);
}

/* The job of a stale attempt still uses resources that the scheduler counts as free, and its task
 * may be queued again. */
static bool may_assign(const lsched_driver *driver)
{
    return !driver->stopped && !driver->window_is_shut && driver->flights.stale_count == 0;
}

/* `if_forgotten` is for schedulers that forget a task as soon as it ends. */
static uint32_t state_of(lsched *s, uint64_t task, uint32_t if_forgotten)
{
    lsched_task_info info = {.size = sizeof info};

    return lsched_task_get(s, task, &info) == LSCHED_OK ? info.state : if_forgotten;
}

static uint32_t requeue(lsched *s, const lsched_assignment *attempt, enum lsched_cause cause)
{
    lsched_requeue how = {.size = sizeof how, .cause = cause};

    lsched_task_requeue(s, attempt->task, attempt->token, &how);
    return state_of(s, attempt->task, LSCHED_TASK_FAILED);
}

/* Gives the task's new state. Giving resources back cannot fail for an attempt that is current. */
static uint32_t settle(lsched_driver *driver, const lsched_assignment *attempt, uint32_t outcome)
{
    lsched *s = driver->s;
    lsched_task_info info;

    if (!lsched__attempt_is_current(s, attempt, &info))
        return info.state;
    if (info.state == LSCHED_TASK_CANCELLING) {
        lsched_task_stopped(s, attempt->task, attempt->token);
        return LSCHED_TASK_CANCELLED;
    }
    if ((driver->flags & LSCHED_DRIVER_HOST_SETTLES) != 0)
        return info.state;

    switch (outcome) {
    case LSCHED_OUTCOME_SUCCEEDED:
        lsched_task_finished(s, attempt->task, attempt->token, LSCHED_DISK_AS_GRANTED);
        lsched_task_retrieved(s, attempt->task, attempt->token);
        return LSCHED_TASK_DONE;
    case LSCHED_OUTCOME_NOT_STARTED:
    case LSCHED_OUTCOME_CANCELLED:
        lsched_task_failed(s, attempt->task, attempt->token);
        return LSCHED_TASK_FAILED;
    case LSCHED_OUTCOME_NODE_FAILED:
    case LSCHED_OUTCOME_PREEMPTED:
    case LSCHED_OUTCOME_REQUEUED:
    case LSCHED_OUTCOME_LOST:
        return requeue(s, attempt, LSCHED_CAUSE_LOSS);
    default:
        return requeue(s, attempt, LSCHED_CAUSE_FAILURE);
    }
}

/* Applies driver->update to its flight, and makes the event for it. */
static void follow(lsched_driver *driver, struct flight *flight, lsched_driver_event *event)
{
    lsched_job_update *update = &driver->update;

    driver->assignment = flight->assignment;
    event->assignment = &driver->assignment;
    event->task = flight->assignment.task;
    if (update->kind == LSCHED_UPDATE_STARTED && !flight->has_run) {
        flight->has_run = true;
        lsched_task_started(driver->s, event->task, flight->assignment.token);
    }
    if (update->kind != LSCHED_UPDATE_ENDED) {
        event->state = state_of(driver->s, event->task, LSCHED_TASK_CANCELLED);
        return;
    }
    if (update->outcome == LSCHED_OUTCOME_CANCELLED && flight->given_up_as != 0 &&
        !flight->has_run) {
        update->outcome = flight->given_up_as;
        snprintf(update->message, sizeof update->message, "%s", flight->reason.message);
    }
    event->state = settle(driver, &flight->assignment, update->outcome);
    lsched__flights_remove(&driver->flights, flight,
                           !flight->is_stale && (event->state == LSCHED_TASK_ASSIGNED ||
                                                 event->state == LSCHED_TASK_RUNNING));
    if (driver->window - count_flights(driver) >= driver->batch)
        driver->window_is_shut = false;
}

static bool take_update(lsched_driver *driver, lsched_driver_event *event)
{
    lsched_job_update *update = &driver->update;
    struct flight *flight = lsched__flights_take_grounded(&driver->flights);

    update->size = sizeof *update;
    if (flight != NULL) {
        *update = (lsched_job_update){.size = sizeof *update,
                                      .kind = LSCHED_UPDATE_ENDED,
                                      .id = flight->assignment.token,
                                      .outcome = LSCHED_OUTCOME_CANCELLED,
                                      .exit_code = -1};
    } else if (lsched_backend_next_update(driver->backend, update) == LSCHED_OK) {
        flight = lsched__flights_find(&driver->flights, update->id);
    } else {
        return false;
    }
    event->kind = LSCHED_DRIVER_UPDATE;
    event->update = update;
    if (flight != NULL)
        follow(driver, flight, event);
    return true;
}

static bool take_decision(lsched_driver *driver, lsched_driver_event *event)
{
    lsched_event *decision = &driver->decision;

    decision->size = sizeof *decision;
    if (lsched_next_event(driver->s, decision) != LSCHED_OK)
        return false;
    event->kind = LSCHED_DRIVER_DECISION;
    event->task = decision->task;
    if (decision->task != 0)
        event->state = state_of(driver->s, decision->task,
                                decision->kind == LSCHED_EVENT_CANCELLED ? LSCHED_TASK_CANCELLED
                                                                         : LSCHED_TASK_FAILED);
    event->decision = decision;
    return true;
}

static lsched_status take_assignment(lsched_driver *driver, lsched_driver_event *event)
{
    lsched_assignment *assignment = &driver->assignment;

    if (!may_assign(driver))
        return LSCHED_NONE;
    assignment->size = sizeof *assignment;
    LSCHED_TRY(from_scheduler(driver, lsched_next(driver->s, assignment)));
    if (!lsched__flights_add(&driver->flights, assignment)) {
        lsched_task_undo(driver->s, assignment->task, assignment->token);
        return lsched__fail(&driver->error, LSCHED_E_NO_MEMORY, "no memory to follow task %" PRIu64,
                            assignment->task);
    }
    driver->window_is_shut = count_flights(driver) == driver->window;
    event->kind = LSCHED_DRIVER_ASSIGNED;
    event->task = assignment->task;
    event->state = LSCHED_TASK_ASSIGNED;
    event->assignment = assignment;
    return LSCHED_OK;
}

/* The backend steps only when all else is done, so that it gets a whole batch of jobs at once. It
 * steps even if memory is short, since jobs that end give some back. */
static lsched_status take_event(lsched_driver *driver, lsched_driver_event *event)
{
    LSCHED_TRY(keep_time(driver));
    if (take_update(driver, event) || take_decision(driver, event))
        return LSCHED_OK;

    lsched_status assigned = take_assignment(driver, event);
    if (assigned == LSCHED_OK)
        return LSCHED_OK;

    lsched_status stepped = from_backend(driver, lsched_backend_step(driver->backend));
    if (take_update(driver, event))
        return LSCHED_OK;
    return stepped < 0 ? stepped : assigned;
}

/* A deadline of the scheduler's matters only if it could lead to an event. */
static int64_t scheduler_deadline(const lsched_driver *driver)
{
    lsched_stats stats = {.size = sizeof stats};

    lsched_get_stats(driver->s, &stats);
    bool could_assign = stats.tasks[LSCHED_TASK_QUEUED] > 0 && may_assign(driver);
    return could_assign || count_flights(driver) > 0 ? lsched_next_deadline(driver->s)
                                                     : LSCHED_NEVER;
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
        lsched__flights_review(&driver->flights);
        lsched_status status = take_event(driver, &ours);
        lsched__flights_note(&driver->flights);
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

static lsched_status require_flight(lsched_driver *driver, uint64_t token, struct flight **flight)
{
    if (driver == NULL)
        return LSCHED_E_INVALID;
    *flight = lsched__flights_find(&driver->flights, token);
    if (*flight == NULL)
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
    struct flight *flight;
    lsched_job_spec ours;

    LSCHED_TRY(require_flight(driver, token, &flight));
    const lsched_assignment *assignment = &flight->assignment;
    lsched__flights_review(&driver->flights);
    if (flight->given_up_as != 0)
        return lsched__fail(&driver->error, LSCHED_E_STALE,
                            "this attempt of task %" PRIu64 " was given up", assignment->task);
    if (flight->has_job)
        return lsched__fail(&driver->error, LSCHED_E_STATE, "task %" PRIu64 " has a job already",
                            assignment->task);

    LSCHED_TRY(lsched__read_struct(&ours, sizeof ours, job, "lsched_job_spec", &driver->error));
    lsched__job_inherit(&ours, assignment);
    if ((driver->flags & LSCHED_DRIVER_NO_ENVIRONMENT) == 0)
        LSCHED_TRY(lsched__job_add_environment(&ours, assignment,
                                               has_devices(driver->s, assignment->worker),
                                               &driver->storage, &driver->error));
    LSCHED_TRY(from_backend(driver, lsched_backend_submit(driver->backend, &ours)));
    flight->has_job = true;
    return LSCHED_OK;
}

lsched_status lsched_driver_abandon(lsched_driver *driver, uint64_t token, const char *reason)
{
    struct flight *flight;

    LSCHED_TRY(require_flight(driver, token, &flight));
    lsched__flights_give_up(&driver->flights, flight, LSCHED_OUTCOME_NOT_STARTED, reason);
    driver->has_more = true;
    return LSCHED_OK;
}

lsched_status lsched_driver_stop(lsched_driver *driver)
{
    if (driver == NULL)
        return LSCHED_E_INVALID;
    driver->stopped = driver->has_more = true;
    for (struct flight *flight = driver->flights.by_token; flight != NULL;
         flight = flight->hh.next) {
        lsched_task_info info;
        if (lsched__attempt_is_current(driver->s, &flight->assignment, &info))
            lsched_task_cancel(driver->s, info.id);
        lsched__flights_give_up(&driver->flights, flight, LSCHED_OUTCOME_CANCELLED, NULL);
    }
    return LSCHED_OK;
}
