/* The local backend: each job waits to be launched, runs, and may be told to stop.
 *
 * A job is all the processes that it starts, but only its leader is our child, and only a child's
 * end can be waited for. So a job whose leader has ended is not over: we look at its process group,
 * and then for strays (see census.h), every few milliseconds until there are none, and kill them
 * when the grace period has passed.
 *
 * A step costs the same with ten jobs as with thousands, because it visits only those that are due.
 * Every running job has one timer, set to its next signal or its next look, and a job whose leader
 * the poller names has its timer brought forward to now. */
#define _POSIX_C_SOURCE 200809L

#include "backend/local/census.h"
#include "backend/local/launch.h"
#include "backend/local/orphans.h"
#include "base/error.h"
#include "base/heap.h"
#include "base/sized.h"
#include "base/wide.h"
#include "os/clock.h"
#include "os/poller.h"
#include "os/proc.h"

#include <libsched/local.h>

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#define DEFAULT_GRACE_NS (5 * LSCHED_SECOND)
#define SHORTAGE_RETRY_NS (50 * LSCHED_MILLISECOND)
#define TERMINAL_CHECK_NS LSCHED_SECOND

/* Keeps a step short, and the host's picture of what it has started fresh. */
#define LAUNCHES_PER_STEP 8

enum phase {
    WAITING,
    HELD,
    RUNNING,
    LINGERING, /* The program has ended by itself, but what it started may not have. */
    TERMINATED,
    KILLED
};

struct process {
    struct job job;
    struct child child;
    struct household household;
    enum phase phase;
    enum lsched_job_outcome outcome; /* Once past RUNNING. */
    const char *detail;
    bool is_reaped;
    bool group_is_gone;
    int64_t started_ns; /* Moved on by the time that it has spent suspended. */
    int64_t suspended_ns;
    int64_t ended_ns; /* Once the leader has ended: when the job was last looked at. */
    int64_t next_signal_ns;
    uint32_t timer; /* Its slot in `timers`. */
    struct process *prev, *next;
    struct process *next_due;
};

struct local {
    lsched_backend backend;
    int64_t grace_ns;
    struct boot boot;
    struct census census;
    char node[LSCHED_NAME_SIZE];
    struct process *waiting; /* Held jobs are on no list. */
    struct process *running;
    struct heap timers;        /* When to tend each of those. */
    bool out_of_order;         /* `waiting` is to be sorted before the next launch. */
    int64_t launch_ns;         /* No launch is tried before this. */
    int64_t give_up_ns;        /* A shortage that lasts until then fails the jobs. */
    int64_t terminal_check_ns; /* LSCHED_NEVER if the host has no terminal. */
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

static void enqueue(struct local *local, struct process *process)
{
    if (local->waiting == NULL)
        local->give_up_ns = LSCHED_NEVER;
    else if (by_priority(local->waiting->prev, process) > 0)
        local->out_of_order = true;
    DL_APPEND(local->waiting, process);
    process->phase = WAITING;
}

static lsched_status submit(lsched_backend *backend, struct job *job)
{
    struct local *local = local_of(backend);
    struct process *process = CONTAINER_OF(job, struct process, job);

    if (!heap_reserve(&local->timers, &backend->allocator, HASH_COUNT(backend->jobs)))
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY, "no memory for job %" PRIu64,
                            job->spec.id);
    enqueue(local, process);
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
    if (process->phase == WAITING)
        DL_DELETE(local->waiting, process);
    lsched__job_ended(&local->backend, &process->job,
                      &(struct job_end){.outcome = outcome, .exit_code = -1, .detail = detail});
}

/* A group keeps its id while it has a member. So once the leader is reaped, a process with that id
 * is a stranger, and the group is gone. */
static bool id_was_reused(const struct process *process)
{
    return process->is_reaped && getpgid(process->child.pid) >= 0;
}

/* The strays get it in the next step. */
static void signal_all(struct local *local, struct process *process, int signal)
{
    if (!process->is_reaped)
        lsched__child_signal(&process->child, signal);
    else if (!process->group_is_gone && !id_was_reused(process))
        kill(-process->child.pid, signal);
    lsched__census_signal(&local->census, &process->household, signal);
}

static void release(struct process *process)
{
    if (!process->is_reaped)
        lsched__child_release(&process->child);
}

static void set_timer(struct local *local, struct process *process, int64_t due_ns)
{
    if (process->timer != 0)
        lsched__heap_remove(&local->timers, &process->timer);
    lsched__heap_push(&local->timers, due_ns, &process->timer);
}

static void plan_next_look(struct local *local, struct process *process, int64_t now_ns)
{
    /* Looks fall on the same ticks, so that they share a sweep. */
    int64_t look_ns = process->child.ended ? now_ns - now_ns % GROUP_CHECK_NS + GROUP_CHECK_NS
                                           : lsched__child_deadline(&process->child, now_ns);

    set_timer(local, process,
              process->job.suspended ? look_ns : min64(process->next_signal_ns, look_ns));
}

/* As on Slurm, time spent suspended counts neither as run time nor against the limit. */
static void resume(struct local *local, struct process *process, int64_t now_ns)
{
    int64_t pause_ns = process->job.suspended ? max64(now_ns - process->suspended_ns, 0) : 0;

    signal_all(local, process, SIGCONT);
    process->job.suspended = false;
    process->started_ns += pause_ns;
    process->next_signal_ns = time_after(process->next_signal_ns, pause_ns);
}

static void terminate(struct local *local, struct process *process, enum lsched_job_outcome outcome,
                      int64_t now_ns)
{
    signal_all(local, process, SIGTERM);
    resume(local, process, now_ns); /* A stopped process would not hear of it. */
    process->phase = TERMINATED;
    process->outcome = outcome;
    process->next_signal_ns = time_after(now_ns, local->grace_ns);
    plan_next_look(local, process, now_ns);
}

static enum lsched_job_outcome outcome_of(const struct child *child)
{
    if (child->signal != 0)
        return LSCHED_OUTCOME_KILLED;
    if (child->exit_code < 0)
        return LSCHED_OUTCOME_LOST;
    return child->exit_code == 0 ? LSCHED_OUTCOME_SUCCEEDED : LSCHED_OUTCOME_FAILED;
}

/* A shell does not wait for the gzip in `sort > >(gzip >out)`, whose work must not be cut short. */
static void linger(struct local *local, struct process *process, int64_t now_ns)
{
    if (process->job.suspended)
        resume(local, process, process->ended_ns);
    process->phase = LINGERING;
    process->outcome = outcome_of(&process->child);
    process->next_signal_ns = time_after(now_ns, local->grace_ns);
    if (process->outcome == LSCHED_OUTCOME_LOST)
        process->detail = "the host reaped the process, so its status is unknown";
}

/* The first half of a visit, before the census. */
static void look(struct local *local, struct process *process, int64_t now_ns)
{
    bool had_ended = process->phase != RUNNING && process->child.ended;

    if (!lsched__child_has_ended(&process->child))
        return;
    process->ended_ns = had_ended ? now_ns : process->child.ended_ns;
    if (process->phase == RUNNING)
        linger(local, process, now_ns);

    /* With no zombie in it, one system call tells that the group is empty. */
    if (!process->is_reaped && process->child.monitor == 0) {
        waitpid(process->child.pid, NULL, WNOHANG);
        process->is_reaped = true;
    }
    if (!process->group_is_gone)
        process->group_is_gone =
            !lsched__group_is_alive(process->child.pid) || id_was_reused(process);
    if (process->group_is_gone)
        lsched__census_ask(&local->census, &process->household);
}

static void end_running(struct local *local, struct process *process)
{
    struct job_end end = {
        .outcome = process->outcome,
        .exit_code = process->child.exit_code,
        .signal = process->child.signal,
        .run_time_ns = process->ended_ns - process->started_ns,
        .detail = process->detail,
        .cpu_time_ns = max64(process->child.cpu_time_ns, process->household.cpu_time_ns),
        .peak_memory_bytes =
            max64(process->child.peak_memory_bytes, process->household.peak_memory_bytes)};

    release(process);
    DL_DELETE(local->running, process);
    lsched__census_remove(&local->census, &process->household);
    lsched__job_ended(&local->backend, &process->job, &end);
    local->launch_ns = 0; /* It may have freed what the others wait for. */
}

static const char *last_argument(const struct process *process)
{
    const char *const *last = process->job.spec.argv;

    while (last[1] != NULL)
        last++;
    return *last;
}

static void kill_all(struct local *local, struct process *process, int64_t now_ns)
{
    if (process->phase == LINGERING)
        lsched__notice(&local->backend, "killed what \"%.200s\" left running when it ended",
                       last_argument(process));
    if (process->phase != KILLED)
        process->next_signal_ns = time_after(now_ns, max64(local->grace_ns, KILL_PATIENCE_NS));
    process->phase = KILLED;
    signal_all(local, process, SIGKILL);
    plan_next_look(local, process, now_ns);
}

/* The second half. A shell dies of SIGTERM at once, but the programs under it are owed the grace
 * period too. */
static void tend(struct local *local, struct process *process, int64_t now_ns)
{
    bool is_late = now_ns >= process->next_signal_ns && !process->job.suspended;

    if (process->group_is_gone && !process->household.is_alive) {
        end_running(local, process);
    } else if (is_late && process->phase == RUNNING) {
        terminate(local, process, LSCHED_OUTCOME_TIMED_OUT, now_ns);
    } else if (is_late && process->phase == KILLED && process->child.ended) {
        lsched__notice(&local->backend, "a process that \"%.200s\" started survives SIGKILL",
                       last_argument(process));
        end_running(local, process);
    } else if (is_late && process->phase == KILLED) {
        process->next_signal_ns = time_after(now_ns, KILL_PATIENCE_NS);
        plan_next_look(local, process, now_ns);
    } else if (is_late || process->phase == KILLED) {
        kill_all(local, process, now_ns);
    } else {
        plan_next_look(local, process, now_ns);
    }
}

static void visit_due(struct local *local, int64_t now_ns)
{
    struct heap *timers = &local->timers;
    struct process *due = NULL, **last = &due;

    while (timers->count > 0 && timers->entries[0].key <= now_ns) {
        struct process *process = CONTAINER_OF(timers->entries[0].slot, struct process, timer);
        lsched__heap_remove(timers, &process->timer);
        look(local, process, now_ns);
        *last = process;
        last = &process->next_due;
    }
    *last = NULL;
    lsched__census_answer(&local->census, now_ns);
    for (; due != NULL; due = due->next_due)
        tend(local, due, now_ns);
}

static void cancel(lsched_backend *backend, struct job *job)
{
    struct local *local = local_of(backend);
    struct process *process = CONTAINER_OF(job, struct process, job);

    if (!job->started)
        end_waiting(local, process, LSCHED_OUTCOME_CANCELLED, NULL);
    else if (process->phase == RUNNING && lsched__child_has_ended(&process->child))
        set_timer(local, process, 0); /* Now that we know of its end, the poller will not tell. */
    else if (process->phase == RUNNING)
        terminate(local, process, LSCHED_OUTCOME_CANCELLED, lsched__now_ns());
}

static void control(lsched_backend *backend, struct job *job)
{
    struct local *local = local_of(backend);
    struct process *process = CONTAINER_OF(job, struct process, job);
    int64_t now_ns = lsched__now_ns();

    if (lsched__job_answer_by_state(backend, job))
        return;
    if (job->started && process->phase != RUNNING) {
        lsched__job_answer(backend, job, LSCHED_ANSWER_WRONG_STATE, "it is ending");
        return;
    }

    if (job->action == LSCHED_ACTION_HOLD && process->phase == WAITING) {
        DL_DELETE(local->waiting, process);
        process->phase = HELD;
        lsched__job_pending(backend, job, LSCHED_WAIT_HELD, "held");
    } else if (job->action == LSCHED_ACTION_RELEASE && process->phase == HELD) {
        enqueue(local, process);
        lsched__job_pending(backend, job, LSCHED_WAIT_TURN, "released");
    } else if (job->action == LSCHED_ACTION_SUSPEND) {
        signal_all(local, process, SIGSTOP);
        job->suspended = true;
        process->suspended_ns = now_ns;
    } else if (job->action == LSCHED_ACTION_RESUME) {
        resume(local, process, now_ns);
        set_timer(local, process, 0);
    } else if (job->action == LSCHED_ACTION_SIGNAL) {
        signal_all(local, process, job->action_signal);
    }
    lsched__job_answer(backend, job, LSCHED_ANSWER_DONE, NULL);
}

/* A job that asks for a password is stopped by the kernel, and would wait for ever. No descriptor
 * tells of that. */
static void end_terminal_users(struct local *local, int64_t now_ns)
{
    local->terminal_check_ns = now_ns + TERMINAL_CHECK_NS;
    if (!lsched__has_stopped_child())
        return;
    for (struct process *process = local->running; process != NULL; process = process->next) {
        if (process->phase == RUNNING && lsched__waits_for_terminal(process->child.pid)) {
            terminate(local, process, LSCHED_OUTCOME_KILLED, now_ns);
            process->detail = "it tried to use the terminal, as for a password";
        }
    }
}

static void begin(struct local *local, struct process *process, int64_t started_ns)
{
    int64_t limit = process->job.spec.time_limit_ns;
    struct timespec date;

    clock_gettime(CLOCK_REALTIME, &date);
    process->job.start_time_ns = date.tv_sec * LSCHED_SECOND + date.tv_nsec;
    memcpy(process->job.node, local->node, sizeof local->node);
    process->phase = RUNNING;
    process->started_ns = started_ns;
    process->next_signal_ns = limit > 0 ? time_after(started_ns, limit) : LSCHED_NEVER;
    lsched__name_process(process->child.pid, &local->boot, process->job.native_id);
    DL_DELETE(local->waiting, process);
    DL_APPEND(local->running, process);
    lsched__census_add(&local->census, &process->household, lsched__family_of(process->child.pid),
                       started_ns);
    plan_next_look(local, process, started_ns);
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
        end_waiting(local, process, LSCHED_OUTCOME_NOT_STARTED, why.message);
    } else {
        if (local->running == NULL)
            local->give_up_ns = min64(local->give_up_ns, time_after(now_ns, local->grace_ns));
        local->launch_ns = now_ns + SHORTAGE_RETRY_NS;
        lsched__job_pending(&local->backend, &process->job, LSCHED_WAIT_TURN, why.message);
    }
}

static void note_ended_leaders(struct local *local)
{
    void *children[POLLER_BATCH];
    size_t count = POLLER_BATCH;

    /* They stay readable until they are tended, so the batches come round again. Any time in the
     * past makes a job due; counting keeps the jobs in the order in which they ended. */
    for (size_t seen = 0; count == POLLER_BATCH && seen < local->timers.count; seen += count) {
        count = lsched__poller_read(local->backend.poller, children);
        for (size_t i = 0; i < count; i++)
            set_timer(local, CONTAINER_OF(children[i], struct process, child), (int64_t)(seen + i));
    }
}

/* Starts are reported before ends, so that a host can note each new process before it turns to
 * slow work such as copying output. A job never ends in the step that launched it. */
static lsched_status step(lsched_backend *backend, int64_t now_ns)
{
    struct local *local = local_of(backend);

    note_ended_leaders(local);
    if (local->out_of_order)
        DL_SORT(local->waiting, by_priority);
    local->out_of_order = false;
    for (int i = 0; i < LAUNCHES_PER_STEP && local->waiting != NULL && now_ns >= local->launch_ns;
         i++)
        launch_first(local);

    visit_due(local, now_ns);
    if (now_ns >= local->terminal_check_ns)
        end_terminal_users(local, now_ns);
    lsched__census_answer(&local->census, now_ns);
    if (local->running == NULL)
        local->census.sample_ns = 0;
    else if (now_ns >= local->census.sample_ns)
        lsched__census_sample(&local->census, now_ns);
    return LSCHED_OK;
}

static int64_t deadline(const lsched_backend *backend, int64_t now_ns)
{
    const struct local *local = local_of(backend);
    int64_t due = local->waiting != NULL ? local->launch_ns : LSCHED_NEVER;

    if (local->running == NULL)
        return due;
    due = min64(due, local->census.asking != NULL ? now_ns : local->census.sample_ns);
    return min64(due, min64(local->timers.entries[0].key, local->terminal_check_ns));
}

static void destroy(lsched_backend *backend)
{
    struct local *local = local_of(backend);
    struct process *running = local->running;

    /* All are signalled first, so that they die side by side. */
    for (struct process *process = running; process != NULL; process = process->next)
        signal_all(local, process, SIGKILL);
    lsched__census_answer(&local->census, lsched__now_ns());
    for (struct process *process = running; process != NULL; process = process->next)
        release(process);
    lsched__free(&backend->allocator, local->timers.entries);
}

static const struct backend_kind local_kind = {.backend_size = sizeof(struct local),
                                               .job_size = sizeof(struct process),
                                               .submit = submit,
                                               .cancel = cancel,
                                               .reprioritize = reprioritize,
                                               .control = control,
                                               .step = step,
                                               .deadline = deadline,
                                               .destroy = destroy};

lsched_status lsched_local_create(const lsched_local_options *options, lsched_backend **backend,
                                  lsched_error *error)
{
    lsched_local_options ours = {0};
    struct utsname machine;

    if (options != NULL)
        LSCHED_TRY(lsched__read_struct(&ours, sizeof ours, options, "lsched_local_options", error));
    LSCHED_TRY(lsched__check_flags(ours.flags, 0, "lsched_local_options.flags", error));
    if (ours.grace_ns < 0)
        return lsched__fail(error, LSCHED_E_INVALID, "grace_ns is negative: %" PRId64,
                            ours.grace_ns);
    LSCHED_TRY(lsched__backend_create(&local_kind, ours.allocator, backend, error));

    struct local *local = local_of(*backend);
    local->grace_ns = ours.grace_ns != 0 ? ours.grace_ns : DEFAULT_GRACE_NS;
    if (uname(&machine) == 0)
        lsched__span_copy(lsched__span(machine.nodename), local->node, sizeof local->node);
    local->boot = lsched__this_boot();
    local->terminal_check_ns = lsched__has_terminal() ? 0 : LSCHED_NEVER;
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
