/* The local backend: each job waits to be launched, runs, and may be told to stop. */
#define _POSIX_C_SOURCE 200809L

#include "backend/local/launch.h"
#include "backend/local/orphans.h"
#include "backend/local/system.h"
#include "backend/poller.h"
#include "base/error.h"
#include "base/sized.h"
#include "base/wide.h"

#include <libsched/local.h>

#include <inttypes.h>
#include <signal.h>
#include <utlist.h>

#define DEFAULT_GRACE_NS (5 * LSCHED_SECOND)
#define SHORTAGE_RETRY_NS (50 * LSCHED_MILLISECOND)

/* Keeps a step short, and the host's news of what it has started fresh. */
#define LAUNCHES_PER_STEP 8

enum phase {
    WAITING,
    RUNNING,
    TERMINATED,
    KILLED
};

struct process {
    struct job job;
    struct child child;
    enum phase phase;
    enum lsched_job_outcome stopped_as; /* Once past RUNNING. */
    int64_t started_ns;
    int64_t next_signal_ns;
    struct process *prev, *next;
};

struct local {
    lsched_backend backend;
    int64_t grace_ns;
    struct boot boot;
    struct process *waiting;
    struct process *running;
    bool out_of_order;  /* `waiting` is to be sorted before the next launch. */
    int64_t launch_ns;  /* No launch is tried before this. */
    int64_t give_up_ns; /* A shortage that lasts until then fails the jobs. */
};

static struct local *local_of(const lsched_backend *backend)
{
    return CONTAINER_OF(backend, struct local, backend);
}

static int by_priority(const struct process *a, const struct process *b)
{
    int64_t first = a->job.spec.priority, second = b->job.spec.priority;

    return (first < second) - (first > second);
}

static lsched_status submit(lsched_backend *backend, struct job *job)
{
    struct local *local = local_of(backend);
    struct process *process = CONTAINER_OF(job, struct process, job);

    if (local->waiting == NULL)
        local->give_up_ns = LSCHED_NEVER;
    else if (by_priority(local->waiting->prev, process) > 0)
        local->out_of_order = true;
    DL_APPEND(local->waiting, process);
    return LSCHED_OK;
}

static void reprioritize(lsched_backend *backend, struct job *job)
{
    (void)job;
    local_of(backend)->out_of_order = true;
}

static void end_waiting(struct local *local, struct process *process,
                        enum lsched_job_outcome outcome, const char *detail)
{
    DL_DELETE(local->waiting, process);
    lsched__job_ended(&local->backend, &process->job,
                      &(struct job_end){.outcome = outcome, .exit_code = -1, .detail = detail});
}

static void terminate(const struct local *local, struct process *process,
                      enum lsched_job_outcome outcome, int64_t now_ns)
{
    lsched__child_signal(&process->child, SIGTERM);
    lsched__child_signal(&process->child, SIGCONT); /* A stopped process would not hear of it. */
    process->phase = TERMINATED;
    process->stopped_as = outcome;
    process->next_signal_ns = time_after(now_ns, local->grace_ns);
}

static enum lsched_job_outcome outcome_of(const struct process *process)
{
    const struct child *child = &process->child;

    if (process->phase != RUNNING)
        return process->stopped_as;
    if (child->signal != 0)
        return LSCHED_JOB_KILLED;
    if (child->exit_code < 0)
        return LSCHED_JOB_LOST;
    return child->exit_code == 0 ? LSCHED_JOB_SUCCEEDED : LSCHED_JOB_FAILED;
}

static void end_running(struct local *local, struct process *process, int64_t now_ns)
{
    struct job_end end = {.outcome = outcome_of(process),
                          .exit_code = process->child.exit_code,
                          .signal = process->child.signal,
                          .run_time_ns = now_ns - process->started_ns};

    if (end.outcome == LSCHED_JOB_LOST)
        end.detail = "the host reaped the process, so its status is unknown";
    lsched__child_release(&process->child);
    DL_DELETE(local->running, process);
    lsched__job_ended(&local->backend, &process->job, &end);
    local->launch_ns = 0; /* It may have freed what the others wait for. */
}

static void cancel(lsched_backend *backend, struct job *job)
{
    struct local *local = local_of(backend);
    struct process *process = CONTAINER_OF(job, struct process, job);

    if (process->phase == WAITING)
        end_waiting(local, process, LSCHED_JOB_CANCELLED, NULL);
    else if (process->phase == RUNNING && lsched__child_has_ended(&process->child))
        end_running(local, process, lsched__now_ns());
    else if (process->phase == RUNNING)
        terminate(local, process, LSCHED_JOB_CANCELLED, lsched__now_ns());
}

/* A shell dies of SIGTERM at once, but the programs under it are owed the grace period too. */
static bool is_over(struct process *process)
{
    return lsched__child_has_ended(&process->child) &&
           (process->phase != TERMINATED || !lsched__group_is_alive(process->child.pid));
}

static void tend(struct local *local, struct process *process, int64_t now_ns)
{
    if (process->phase == TERMINATED && now_ns >= process->next_signal_ns) {
        lsched__child_signal(&process->child, SIGKILL);
        process->phase = KILLED;
        process->next_signal_ns = LSCHED_NEVER;
    }
    if (is_over(process))
        end_running(local, process, now_ns);
    else if (now_ns >= process->next_signal_ns)
        terminate(local, process, LSCHED_JOB_TIMED_OUT, now_ns);
}

static void begin(struct local *local, struct process *process, int64_t started_ns)
{
    int64_t limit = process->job.spec.time_limit_ns;

    process->phase = RUNNING;
    process->started_ns = started_ns;
    process->next_signal_ns = limit > 0 ? time_after(started_ns, limit) : LSCHED_NEVER;
    lsched__name_process(process->child.pid, &local->boot, process->job.native_id);
    DL_DELETE(local->waiting, process);
    DL_APPEND(local->running, process);
    lsched__job_started(&local->backend, &process->job);
    local->give_up_ns = LSCHED_NEVER;
}

static void launch_first(struct local *local)
{
    struct process *process = local->waiting;
    int64_t now_ns = lsched__now_ns();
    lsched_error why;
    int failure = lsched__launch(&local->backend, &process->job.spec, &process->child, &why);

    if (failure == 0) {
        begin(local, process, now_ns);
    } else if (!lsched__is_shortage(failure) || now_ns >= local->give_up_ns) {
        end_waiting(local, process, LSCHED_JOB_NOT_STARTED, why.message);
    } else {
        if (local->running == NULL)
            local->give_up_ns = min64(local->give_up_ns, time_after(now_ns, local->grace_ns));
        local->launch_ns = now_ns + SHORTAGE_RETRY_NS;
        lsched__job_pending(&local->backend, &process->job, LSCHED_WAIT_TURN, why.message);
    }
}

static lsched_status step(lsched_backend *backend, int64_t now_ns)
{
    struct local *local = local_of(backend);

    for (struct process *process = local->running, *next; process != NULL; process = next) {
        next = process->next;
        tend(local, process, now_ns);
    }
    if (local->out_of_order)
        DL_SORT(local->waiting, by_priority);
    local->out_of_order = false;
    for (int i = 0; i < LAUNCHES_PER_STEP && local->waiting != NULL && now_ns >= local->launch_ns;
         i++)
        launch_first(local);
    return LSCHED_OK;
}

static int64_t deadline(const lsched_backend *backend, int64_t now_ns)
{
    const struct local *local = local_of(backend);
    int64_t due = local->waiting != NULL ? local->launch_ns : LSCHED_NEVER;

    for (const struct process *process = local->running; process != NULL; process = process->next) {
        due = min64(due, process->next_signal_ns);
        due = min64(due, process->child.ended ? now_ns + GROUP_CHECK_NS
                                              : lsched__child_deadline(&process->child, now_ns));
    }
    return due;
}

static void destroy(lsched_backend *backend)
{
    struct process *running = local_of(backend)->running;

    /* All are signalled first, so that they die side by side. */
    for (struct process *process = running; process != NULL; process = process->next)
        lsched__child_signal(&process->child, SIGKILL);
    for (struct process *process = running; process != NULL; process = process->next)
        lsched__child_release(&process->child);
}

static const struct backend_kind local_kind = {.backend_size = sizeof(struct local),
                                               .job_size = sizeof(struct process),
                                               .submit = submit,
                                               .cancel = cancel,
                                               .reprioritize = reprioritize,
                                               .step = step,
                                               .deadline = deadline,
                                               .destroy = destroy};

lsched_status lsched_local_create(const lsched_local_options *options, lsched_backend **backend,
                                  lsched_error *error)
{
    lsched_local_options ours = {0};

    if (options != NULL)
        LSCHED_TRY(lsched__read_struct(&ours, sizeof ours, options, "lsched_local_options", error));
    LSCHED_TRY(lsched__check_flags(ours.flags, 0, "lsched_local_options.flags", error));
    if (ours.grace_ns < 0)
        return lsched__fail(error, LSCHED_E_INVALID, "grace_ns is negative: %" PRId64,
                            ours.grace_ns);
    LSCHED_TRY(lsched__backend_create(&local_kind, ours.allocator, backend, error));

    struct local *local = local_of(*backend);
    local->grace_ns = ours.grace_ns != 0 ? ours.grace_ns : DEFAULT_GRACE_NS;
    local->boot = lsched__this_boot();
    return LSCHED_OK;
}

lsched_status lsched_local_end_orphans(lsched_backend *backend, const char *const *native_ids,
                                       size_t count, size_t *ended)
{
    if (backend == NULL)
        return LSCHED_E_INVALID;
    if (backend->kind != &local_kind)
        return lsched__fail(&backend->error, LSCHED_E_INVALID, "this is not a local backend");
    return lsched__end_orphans(backend, native_ids, count, local_of(backend)->grace_ns, ended);
}
