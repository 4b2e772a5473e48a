/*
 * The scheduler inside a manager's own event loop. Each turn waits for the workers, gives the
 * scheduler the time, tells it what happened, starts whatever it then assigns, and saves.
 */
#define _POSIX_C_SOURCE 200809L

#include "manager.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORKERS 3
#define WORKER_CORES 2
#define TASKS 24 /* Those with higher ids make the temporary file. */
#define COMMAND "sleep 0.2 && tail -n +%" PRIu64 " ../%s >out"
#define MAKER_COMMAND "sleep 0.2 && sort -n ../numbers >out && ln -f out ../sorted"
#define LINK_BYTES_A_SECOND (1536 * LSCHED_KIB) /* From each worker. */

/* A rule of this manager's own: that worker is not trusted with the only copy of a file. */
#define SHAKY_WORKER 1

/* This worker is killed when it has just been given that many tasks. */
#define DOOMED_WORKER 2
#define DOOMED_AFTER 5

/* An output that waits on a worker. */
struct result {
    uint64_t task, token;
    int64_t bytes, bytes_fetched;
};

struct worker {
    uint64_t id;
    struct worker_process process;
    struct result results[TASKS]; /* Fetched one by one, from `first` up to `end`. */
    size_t first, end;
    FILE *download;
    bool chunk_requested;
    int64_t link_free_ns;
};

/* What is saved beside the scheduler. */
struct progress {
    uint64_t makers;       /* Submitted so far. */
    unsigned doomed_tasks; /* Given to that worker. */
    struct outcome outcome;
};

struct manager {
    lsched *s;
    bool hold_until_retrieval;
    struct worker workers[WORKERS];
    int64_t began_ns, now_ns;
    FILE *journal;
    struct progress progress;
    bool is_saved; /* Nothing worth a line in the journal has happened since. */
};

static double seconds_so_far(const struct manager *m)
{
    return (double)(m->now_ns - m->began_ns) / LSCHED_SECOND;
}

static int64_t cores_of(uint64_t task)
{
    return task % 3 == 0 ? 1 : WORKER_CORES;
}

static bool is_maker(uint64_t task)
{
    return task > TASKS;
}

static uint64_t input_of(uint64_t task)
{
    return task == 22 || task == 23 ? FILE_SORTED : FILE_NUMBERS;
}

static void save(struct manager *m)
{
    m->progress.outcome.makespan_seconds = seconds_so_far(m);
    save_state(m->s, &m->progress, sizeof m->progress);
    m->is_saved = true;
}

static void note(struct manager *m, const char *what, uint64_t task, uint64_t worker)
{
    m->is_saved = false;
    fprintf(m->journal, "%.3f %s task %" PRIu64 " worker %" PRIu64 " cores %" PRId64 "\n",
            seconds_so_far(m), what, task, worker, cores_of(task));
}

static void tell(const struct worker *worker, enum message_kind kind, const struct result *result)
{
    struct message message = {.kind = kind,
                              .task = result->task,
                              .token = result->token,
                              .number = result->bytes_fetched};
    message_send(worker->process.socket, &message);
}

static void add_workers(struct manager *m)
{
    lsched_worker_spec spec = {.size = sizeof spec};
    spec.total.millicores = WORKER_CORES * LSCHED_CORE;
    spec.total.disk_bytes = 5 * LSCHED_MIB;
    for (spec.id = 1; spec.id <= WORKERS; spec.id++)
        check(m->s, lsched_worker_add(m->s, &spec));
}

/* Those that the scheduler has: after a restore, not one that was lost. */
static void start_workers(struct manager *m)
{
    lsched_worker_info info = {.size = sizeof info};
    for (uint64_t id = 1; id <= WORKERS; id++) {
        struct worker *worker = &m->workers[id - 1];
        char folder[PATH_SIZE];
        snprintf(folder, sizeof folder, "worker-%" PRIu64, id);
        *worker = (struct worker){.id = id, .process.socket = -1};
        if (lsched_worker_get(m->s, id, &info) == LSCHED_OK)
            worker_start(&worker->process, folder);
    }
}

static void submit(struct manager *m, uint64_t task)
{
    uint64_t input = input_of(task);
    lsched_task_spec spec = {.size = sizeof spec, .id = task, .inputs = &input, .input_count = 1};
    spec.priority = is_maker(task); /* Others wait for it. */
    spec.request.millicores = cores_of(task) * LSCHED_CORE;
    spec.request.disk_bytes = LSCHED_MIB;
    check(m->s, lsched_task_submit(m->s, &spec));
}

static void hand_over(struct manager *m, const lsched_assignment *next)
{
    uint64_t input = input_of(next->task);
    if (send_if_missing(m->s, input, next->worker))
        note(m, input == FILE_SORTED ? "copied" : "sent", next->task, next->worker);

    struct message run = {.kind = MESSAGE_RUN, .task = next->task, .token = next->token};
    if (is_maker(next->task))
        snprintf(run.data, sizeof run.data, MAKER_COMMAND);
    else
        snprintf(run.data, sizeof run.data, COMMAND, next->task, file_name(input));
    run.length = strlen(run.data) + 1;
    message_send(m->workers[next->worker - 1].process.socket, &run);
    check(m->s, lsched_task_started(m->s, next->task, next->token));
    note(m, is_maker(next->task) ? "making" : "started", next->task, next->worker);
}

static void start_tasks(struct manager *m)
{
    lsched_assignment next = {.size = sizeof next};
    while (check(m->s, lsched_next(m->s, &next)) == LSCHED_OK) {
        struct worker *worker = &m->workers[next.worker - 1];
        if (is_maker(next.task) && worker->id == SHAKY_WORKER) {
            /* The task keeps its rank and tries the others; the tasks behind it may go here. */
            check(m->s, lsched_task_decline(m->s, next.task, next.token, LSCHED_NEVER));
            note(m, "declined", next.task, next.worker);
            continue;
        }
        hand_over(m, &next);

        /* The scheduler is not told: the loss shows as a closed socket, as a real one would. */
        if (worker->id == DOOMED_WORKER && ++m->progress.doomed_tasks == DOOMED_AFTER)
            worker_kill(&worker->process);
    }
}

/* Its output stays on the worker as a replica, so there is nothing to fetch. */
static void maker_finished(struct manager *m, struct worker *worker, const struct result *result)
{
    check(m->s, lsched_data_resize(m->s, FILE_SORTED, result->bytes));
    check(m->s, lsched_data_add_replica(m->s, FILE_SORTED, worker->id));
    check(m->s, lsched_task_finished(m->s, result->task, result->token, 0));
    check(m->s, lsched_task_retrieved(m->s, result->task, result->token));
    tell(worker, MESSAGE_DISCARD, result);
    note(m, "made", result->task, worker->id);
}

static void task_finished(struct manager *m, struct worker *worker, const struct message *message)
{
    struct result result = {message->task, message->token, message->number, 0};
    if (result.bytes < 0) {
        note(m, "failed", result.task, worker->id);
        check(m->s, lsched_task_requeue(m->s, result.task, result.token, NULL));
        tell(worker, MESSAGE_DISCARD, &result);
        return;
    }
    if (is_maker(result.task)) {
        maker_finished(m, worker, &result);
        return;
    }
    note(m, "finished", result.task, worker->id);
    worker->results[worker->end++] = result;

    /* The whole gain is this call: the cores are free from here, and only the output is held. */
    if (!m->hold_until_retrieval)
        check(m->s, lsched_task_finished(m->s, result.task, result.token, result.bytes));
}

static void task_retrieved(struct manager *m, struct worker *worker, const struct result *result)
{
    if (m->hold_until_retrieval)
        check(m->s, lsched_task_finished(m->s, result->task, result->token, result->bytes));
    check(m->s, lsched_task_retrieved(m->s, result->task, result->token));
    m->progress.outcome.fetched++;

    /* Until this is saved, a manager that carries on would ask the worker for the output again. */
    save(m);
    tell(worker, MESSAGE_DISCARD, result);
    note(m, "fetched", result->task, worker->id);
}

static bool wants_chunk(const struct worker *worker)
{
    return worker->first < worker->end && !worker->chunk_requested;
}

static void request_chunks(struct manager *m)
{
    for (struct worker *worker = m->workers; worker < m->workers + WORKERS; worker++) {
        if (wants_chunk(worker) && worker->link_free_ns <= m->now_ns) {
            tell(worker, MESSAGE_FETCH, &worker->results[worker->first]);
            worker->chunk_requested = true;
            worker->link_free_ns = m->now_ns + CHUNK_BYTES * LSCHED_SECOND / LINK_BYTES_A_SECOND;
        }
    }
}

static void close_download(struct worker *worker)
{
    if (worker->download != NULL && fclose(worker->download) != 0)
        die("outputs");
    worker->download = NULL;
}

static void chunk_arrived(struct manager *m, struct worker *worker, const struct message *chunk)
{
    struct result *result = &worker->results[worker->first];
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "outputs/%" PRIu64, result->task);
    if (worker->download == NULL)
        worker->download = fopen(path, "w");
    if (worker->download == NULL ||
        fwrite(chunk->data, 1, chunk->length, worker->download) != chunk->length)
        die(path);

    worker->chunk_requested = false;
    result->bytes_fetched += (int64_t)chunk->length;
    if (result->bytes_fetched >= result->bytes) {
        close_download(worker);
        worker->first++;
        task_retrieved(m, worker, result);
    }
}

static void drop_worker(struct worker *worker)
{
    worker_stop(&worker->process);
    close_download(worker);
    worker->first = worker->end;
}

static void hear_from(struct manager *m, struct worker *worker)
{
    struct message message;
    if (!message_receive(worker->process.socket, &message)) {
        /* The scheduler requeues all that it held, outputs that were not yet fetched included. */
        drop_worker(worker);
        check(m->s, lsched_worker_remove(m->s, worker->id));
    } else if (message.kind == MESSAGE_FINISHED) {
        task_finished(m, worker, &message);
    } else {
        chunk_arrived(m, worker, &message);
    }
}

static void take_events(struct manager *m)
{
    lsched_event event = {.size = sizeof event};
    while (check(m->s, lsched_next_event(m->s, &event)) == LSCHED_OK) {
        if (event.kind == LSCHED_EVENT_REQUEUED) {
            note(m, "lost", event.task, event.worker);
            m->progress.outcome.redone++;
        } else if (event.kind == LSCHED_EVENT_DATA_WANTED) {
            /* Once at the start, and once more whenever the last replica has been lost. */
            submit(m, TASKS + ++m->progress.makers);
        }
    }
}

/* Until the scheduler's deadline or the next chunk is due. */
static int timeout_ms(const struct manager *m)
{
    int64_t wake_ns = lsched_next_deadline(m->s);
    for (const struct worker *worker = m->workers; worker < m->workers + WORKERS; worker++)
        if (wants_chunk(worker) && worker->link_free_ns < wake_ns)
            wake_ns = worker->link_free_ns;
    int64_t wait_ns = wake_ns - m->now_ns < LSCHED_SECOND ? wake_ns - m->now_ns : LSCHED_SECOND;
    return (int)((wait_ns + LSCHED_MILLISECOND - 1) / LSCHED_MILLISECOND);
}

static void turn(struct manager *m)
{
    struct pollfd sockets[WORKERS];
    for (size_t i = 0; i < WORKERS; i++)
        sockets[i] = (struct pollfd){.fd = m->workers[i].process.socket, .events = POLLIN};
    if (poll(sockets, WORKERS, timeout_ms(m)) < 0 && errno != EINTR)
        die("poll");

    m->now_ns = clock_ns();
    check(m->s, lsched_set_time(m->s, m->now_ns));
    for (size_t i = 0; i < WORKERS; i++)
        if (sockets[i].revents != 0)
            hear_from(m, &m->workers[i]);
    take_events(m);
    start_tasks(m);
    request_chunks(m);
    if (!m->is_saved)
        save(m);
}

/* NULL while the work can go on. */
static const char *reason_to_give_up(const struct manager *m)
{
    lsched_stats stats = {.size = sizeof stats};
    check(m->s, lsched_get_stats(m->s, &stats));
    if (interrupted)
        return "interrupted";
    if (stats.tasks[LSCHED_TASK_FAILED] > 0)
        return "a task failed, and has no retry left";
    if (stats.workers == 0)
        return "every worker is lost";
    bool idle = stats.tasks[LSCHED_TASK_RUNNING] + stats.tasks[LSCHED_TASK_WAITING_RETRIEVAL] == 0;
    return idle ? "no worker that is left may make the temporary file" : NULL;
}

static void begin_work(struct manager *m)
{
    lsched_options options = {.size = sizeof options, .now_ns = m->now_ns};
    if (lsched_create(&options, &m->s, NULL) != LSCHED_OK)
        die("lsched_create");
    add_workers(m);
    add_files(m->s);
    for (uint64_t task = 1; task <= TASKS; task++)
        submit(m, task);
    need_folder("outputs");

    /* From here on a manager that carries on gives out no token that this one has. */
    save(m);
}

/* These workers die with their manager, and their folders stay. So what was running is queued
 * again, at no cost to its retries, and an output that waited is fetched under its old token. */
static void take_up_attempts(struct manager *m)
{
    const lsched_requeue for_free = {.size = sizeof for_free, .cause = LSCHED_CAUSE_PREEMPTION};
    lsched_task_info task = {.size = sizeof task};
    for (uint64_t id = 1; id <= TASKS + m->progress.makers; id++) {
        check(m->s, lsched_task_get(m->s, id, &task));
        if (task.state == LSCHED_TASK_RUNNING) {
            check(m->s, lsched_task_requeue(m->s, id, task.token, &for_free));
            note(m, "orphaned", id, task.worker);
        } else if (task.state == LSCHED_TASK_WAITING_RETRIEVAL) {
            struct worker *worker = &m->workers[task.worker - 1];
            worker->results[worker->end++] =
                (struct result){id, task.token, task.used.disk_bytes, 0};
            note(m, "kept", id, task.worker);
        }
    }
}

static void set_up(struct manager *m)
{
    m->s = restore_state(&m->progress, sizeof m->progress);
    m->now_ns = clock_ns();
    m->began_ns = m->now_ns - (int64_t)(m->progress.outcome.makespan_seconds * LSCHED_SECOND);
    if (m->s == NULL)
        begin_work(m);
    start_workers(m);
    m->journal = fopen("journal", "a");
    if (m->journal == NULL || setvbuf(m->journal, NULL, _IOLBF, 0) != 0)
        die("journal");
    take_up_attempts(m);
}

bool run_work(bool hold_until_retrieval, struct outcome *outcome)
{
    struct manager m = {.hold_until_retrieval = hold_until_retrieval};
    const char *failure = NULL;
    set_up(&m);
    take_events(&m);
    start_tasks(&m);
    request_chunks(&m);
    while (m.progress.outcome.fetched < TASKS && (failure = reason_to_give_up(&m)) == NULL)
        turn(&m);

    for (size_t i = 0; i < WORKERS; i++)
        drop_worker(&m.workers[i]);
    lsched_destroy(m.s);
    if (fclose(m.journal) != 0)
        die("journal");
    if (failure != NULL)
        fprintf(stderr, "manager: %s\n", failure);
    *outcome = m.progress.outcome;
    outcome->makespan_seconds = seconds_so_far(&m);
    return failure == NULL;
}
