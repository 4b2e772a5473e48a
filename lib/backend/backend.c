/* The calls that every kind of backend shares. */
#include "backend/backend.h"

#include "backend/spec.h"
#include "base/error.h"
#include "base/sized.h"
#include "base/wide.h"
#include "os/clock.h"
#include "os/poller.h"

#include <libsched/units.h>

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define LAST_SIGNAL 64

lsched_status lsched__backend_create(const struct backend_kind *kind,
                                     const lsched_allocator *allocator, lsched_backend **backend,
                                     lsched_error *error)
{
    lsched_allocator chosen;

    if (backend == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the place for the backend is NULL");
    LSCHED_TRY(lsched__allocator_init(&chosen, allocator, error));

    lsched_backend *made = lsched__calloc(&chosen, 1, kind->backend_size);
    if (made == NULL)
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for a backend");
    made->kind = kind;
    made->allocator = chosen;
    made->poller = lsched__poller_open();
    if (made->poller < 0) {
        lsched__say_errno(error, "cannot open the backend's descriptor", errno);
        lsched__free(&chosen, made);
        return LSCHED_E_SYSTEM;
    }
    *backend = made;
    return LSCHED_OK;
}

void lsched_backend_destroy(lsched_backend *backend)
{
    if (backend == NULL)
        return;

    const lsched_allocator kept = backend->allocator, *allocator = &kept;
    backend->kind->destroy(backend);

    struct job *job = backend->jobs;
    HASH_CLEAR(hh, backend->jobs);
    while (job != NULL) {
        struct job *next = job->hh.next;
        lsched__free(allocator, job);
        job = next;
    }
    close(backend->poller);
    lsched__free(allocator, backend);
}

const char *lsched_backend_last_error(const lsched_backend *backend)
{
    return backend != NULL ? backend->error.message : "the backend is NULL";
}

static struct job *find_job(const lsched_backend *backend, uint64_t id)
{
    struct job *job;

    HASH_FIND(hh, backend->jobs, &id, sizeof id, job);
    return job;
}

static struct job *add_job(lsched_backend *backend, const lsched_job_spec *spec)
{
    const lsched_allocator *allocator = &backend->allocator;
    size_t job_size = backend->kind->job_size;
    struct job *job = lsched__calloc(allocator, 1, job_size + lsched__spec_storage_size(spec));

    if (job == NULL)
        return NULL;
    job->spec = *spec;
    lsched__spec_move(&job->spec, (char *)job + job_size);
    job->attempt = job->told_attempt = 1;
    HASH_ADD(hh, backend->jobs, spec.id, sizeof job->spec.id, job);
    if (HASH_ADDED(job))
        return job;
    lsched__free(allocator, job);
    return NULL;
}

static void remove_job(lsched_backend *backend, struct job *job)
{
    const lsched_allocator *allocator = &backend->allocator;

    HASH_DEL(backend->jobs, job);
    if (backend->jobs == NULL)
        backend->window = 0;
    lsched__free(allocator, job);
}

lsched_status lsched__backend_add(lsched_backend *backend, const lsched_job_spec *spec,
                                  lsched_status (*take)(lsched_backend *, struct job *))
{
    if (find_job(backend, spec->id) != NULL)
        return lsched__fail(&backend->error, LSCHED_E_EXISTS, "job %" PRIu64 " already exists",
                            spec->id);

    struct job *job = add_job(backend, spec);
    if (job == NULL)
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY, "no memory for job %" PRIu64,
                            spec->id);

    lsched_status status = take(backend, job);
    if (status != LSCHED_OK)
        remove_job(backend, job);
    return status;
}

lsched_status lsched_backend_submit(lsched_backend *backend, const lsched_job_spec *spec)
{
    lsched_job_spec ours;
    char directory[PATH_SIZE];

    if (backend == NULL)
        return LSCHED_E_INVALID;
    LSCHED_TRY(lsched__spec_read(&ours, spec, &backend->error));
    LSCHED_TRY(lsched__absolute_path(ours.directory, directory, &backend->error));
    ours.directory = directory;
    return lsched__backend_add(backend, &ours, backend->kind->submit);
}

static lsched_status require_job(lsched_backend *backend, uint64_t id, struct job **job)
{
    if (backend == NULL)
        return LSCHED_E_INVALID;
    *job = find_job(backend, id);
    if (*job == NULL)
        return lsched__fail(&backend->error, LSCHED_E_NOT_FOUND, "there is no job %" PRIu64, id);
    return LSCHED_OK;
}

static void cancel(lsched_backend *backend, struct job *job)
{
    if (job->ended || job->cancelling)
        return;
    job->cancelling = true;
    backend->kind->cancel(backend, job);
}

lsched_status lsched_backend_cancel(lsched_backend *backend, uint64_t id)
{
    struct job *job;

    LSCHED_TRY(require_job(backend, id, &job));
    cancel(backend, job);
    return LSCHED_OK;
}

lsched_status lsched_backend_cancel_all(lsched_backend *backend)
{
    if (backend == NULL)
        return LSCHED_E_INVALID;
    for (struct job *job = backend->jobs; job != NULL; job = job->hh.next)
        cancel(backend, job);
    return LSCHED_OK;
}

lsched_status lsched_backend_set_priority(lsched_backend *backend, uint64_t id, int64_t priority)
{
    struct job *job;

    LSCHED_TRY(require_job(backend, id, &job));
    if (job->ended || job->spec.priority == priority)
        return LSCHED_OK;
    job->spec.priority = priority;
    if (backend->kind->reprioritize != NULL)
        backend->kind->reprioritize(backend, job);
    return LSCHED_OK;
}

lsched_status lsched_backend_get_job(lsched_backend *backend, uint64_t id, lsched_job_info *info)
{
    struct job *job;

    LSCHED_TRY(require_job(backend, id, &job));
    LSCHED_TRY(lsched__check_output(info, "lsched_job_info", &backend->error));

    lsched_job_info ours = {.flags = job->cancelling ? LSCHED_JOB_INFO_CANCELLING : 0,
                            .id = id,
                            .state = lsched__job_state(job),
                            .outcome = job->outcome,
                            .requeues = job->attempt - 1,
                            .start_time_ns = job->start_time_ns};
    const char *reason = job->ended ? job->message.message : "";
    if (ours.state == LSCHED_JOB_STATE_PENDING) {
        ours.wait = job->wait != 0 ? job->wait : LSCHED_WAIT_TURN;
        reason = job->wait != 0     ? job->message.message
                 : job->attempt > 1 ? "requeued"
                                    : "not submitted yet";
    }
    memcpy(ours.native_id, job->native_id, sizeof ours.native_id);
    memcpy(ours.node, job->node, sizeof ours.node);
    memcpy(ours.reason, reason, strlen(reason) + 1);
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_backend_control(lsched_backend *backend, uint64_t id, uint32_t action,
                                     int32_t signal)
{
    struct job *job;

    LSCHED_TRY(require_job(backend, id, &job));

    lsched_error *error = &backend->error;
    if (action < LSCHED_ACTION_HOLD || action > LSCHED_ACTION_SIGNAL)
        return lsched__fail(error, LSCHED_E_INVALID, "there is no action %" PRIu32, action);
    if (action == LSCHED_ACTION_SIGNAL && (signal < 1 || signal > LAST_SIGNAL))
        return lsched__fail(error, LSCHED_E_INVALID, "there is no signal %" PRId32, signal);
    if (action != LSCHED_ACTION_SIGNAL && signal != 0)
        return lsched__fail(error, LSCHED_E_INVALID, "only LSCHED_ACTION_SIGNAL takes a signal");
    if (backend->kind->control == NULL)
        return lsched__fail(error, LSCHED_E_UNSUPPORTED, "this backend cannot control its jobs");
    if (job->ended || job->cancelling)
        return lsched__fail(error, LSCHED_E_STATE, "job %" PRIu64 " %s", id,
                            job->ended ? "has ended" : "is being cancelled");
    if (job->action != 0 || job->answer != 0)
        return lsched__fail(error, LSCHED_E_IN_USE,
                            "the last request about job %" PRIu64 " has not been answered", id);
    job->action = action;
    job->action_signal = signal;
    backend->kind->control(backend, job);
    return LSCHED_OK;
}

bool lsched__backend_takes_keys(const lsched_backend *backend)
{
    return backend->takes_keys;
}

bool lsched__backend_has_queues(const lsched_backend *backend)
{
    return backend->kind->has_queues;
}

void lsched__backend_set_window(lsched_backend *backend, uint32_t size, uint32_t batch)
{
    backend->window = size;
    backend->window_batch = batch;
}

bool lsched__backend_is_held_back(const lsched_backend *backend)
{
    return backend->held_back > 0;
}

const lsched_resources *lsched__backend_capacity(const lsched_backend *backend)
{
    return backend->capacity;
}

bool lsched__backend_has_own_gpus(const lsched_backend *backend)
{
    return backend->kind->has_own_gpus;
}

void lsched__backend_hint(lsched_backend *backend, uint64_t id, const struct job_hints *hints)
{
    struct job *job = find_job(backend, id);

    if (job != NULL)
        job->hints = *hints;
}

uint64_t lsched_backend_job_count(const lsched_backend *backend)
{
    return backend != NULL ? HASH_COUNT(backend->jobs) : 0;
}

int lsched_backend_descriptor(const lsched_backend *backend)
{
    return backend != NULL ? backend->poller : -1;
}

static bool has_update(const lsched_backend *backend, const void *context)
{
    (void)context;
    return backend->updated != NULL || backend->notice_count > 0 || backend->dropped_notices > 0;
}

int64_t lsched_backend_timeout_ns(const lsched_backend *backend)
{
    if (backend == NULL)
        return LSCHED_NEVER;
    if (has_update(backend, NULL))
        return 0;

    int64_t now = lsched__now_ns(), deadline = backend->kind->deadline(backend, now);
    return deadline == LSCHED_NEVER ? LSCHED_NEVER : max64(deadline - now, 0);
}

lsched_status lsched_backend_step(lsched_backend *backend)
{
    return backend != NULL ? backend->kind->step(backend, lsched__now_ns()) : LSCHED_E_INVALID;
}

lsched_status lsched__backend_run_until(lsched_backend *backend, int64_t timeout_ns,
                                        bool (*done)(const lsched_backend *, const void *context),
                                        const void *context)
{
    if (timeout_ns < 0)
        return lsched__fail(&backend->error, LSCHED_E_INVALID, "timeout_ns is negative: %" PRId64,
                            timeout_ns);

    int64_t end = time_after(lsched__now_ns(), timeout_ns);
    for (;;) {
        lsched_status status = lsched_backend_step(backend);
        if (done(backend, context))
            return LSCHED_OK;
        LSCHED_TRY(status);

        int64_t now = lsched__now_ns(), deadline = backend->kind->deadline(backend, now);
        if (now >= end || (deadline == LSCHED_NEVER && backend->jobs == NULL) ||
            !lsched__poller_sleep(backend->poller, max64(min64(deadline, end) - now, 0)))
            return LSCHED_NONE;
    }
}

lsched_status lsched_backend_wait(lsched_backend *backend, int64_t timeout_ns)
{
    if (backend == NULL)
        return LSCHED_E_INVALID;
    return lsched__backend_run_until(backend, timeout_ns, has_update, NULL);
}

lsched_status lsched_backend_next_update(lsched_backend *backend, lsched_job_update *update)
{
    lsched_job_update ours = {0};

    if (backend == NULL)
        return LSCHED_E_INVALID;
    LSCHED_TRY(lsched__check_output(update, "lsched_job_update", &backend->error));
    if (!has_update(backend, NULL))
        return LSCHED_NONE;

    struct job *job = lsched__take_update(backend, &ours);
    if (ours.kind == LSCHED_UPDATE_ENDED)
        remove_job(backend, job);
    lsched__write_struct(update, &ours, sizeof ours);
    return LSCHED_OK;
}
