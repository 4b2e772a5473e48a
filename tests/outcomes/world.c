#include "world.h"

#include "bench/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct job {
    int stream;
    int64_t submitted, run;
    uint64_t token; /* 0 while it is queued. */
};

struct ending {
    int64_t time;
    uint64_t task;
};

struct run {
    const struct world *world;
    struct outcome outcome;
    lsched *s;
    int64_t now, end;
    struct job *jobs;       /* Task 1 is the first. */
    struct ending *endings; /* A heap, with the soonest first. */
    size_t job_count, running, capacity;
    struct {
        uint64_t random; /* Its own, so that its tasks are the same under any order. */
        int submitted;
        int64_t next; /* When it next submits of its own accord. */
    } of[MOST];
};

static int64_t ns_of(double hours)
{
    return (int64_t)(hours * (double)LSCHED_HOUR);
}

static double hours_of(int64_t ns)
{
    return (double)ns / (double)LSCHED_HOUR;
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static _Noreturn void give_up(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static lsched_status check(const struct run *run, lsched_status status)
{
    if (status < 0)
        give_up(lsched_last_error(run->s));
    return status;
}

static lsched_limit limit_of(const struct group *group)
{
    return (lsched_limit){.max_running = (uint64_t)group->running,
                          .resources.millicores = group->cores * LSCHED_CORE,
                          .resources.milligpus = group->gpus * LSCHED_GPU};
}

/* Returns the cores. */
static int set_up(struct run *run)
{
    const struct world *world = run->world;
    lsched_options options = {.size = sizeof options,
                              .flags = LSCHED_OPT_AUTO_FORGET |
                                       (world->short_first ? LSCHED_OPT_SHORT_FIRST : 0),
                              .order = world->order,
                              .placement = world->placement};
    lsched_worker_spec worker = {.size = sizeof worker};
    int cores = 0;

    if (lsched_create(&options, &run->s, NULL) != LSCHED_OK)
        give_up("cannot create a scheduler");
    for (const struct machines *kind = world->machines; kind->count > 0; kind++) {
        worker.total = (lsched_resources){.millicores = kind->cores * LSCHED_CORE,
                                          .memory_bytes = kind->memory * LSCHED_GIB,
                                          .milligpus = kind->gpus * LSCHED_GPU};
        worker.labels = &kind->label;
        worker.label_count = kind->label != NULL;
        for (int i = 0; i < kind->count; i++) {
            worker.id++;
            check(run, lsched_worker_add(run->s, &worker));
        }
        cores += kind->count * kind->cores;
    }
    for (const struct group *qos = world->qoses; qos->name != NULL; qos++) {
        lsched_qos_spec spec = {.size = sizeof spec,
                                .name = qos->name,
                                .priority = qos->priority,
                                .limit = limit_of(qos)};
        check(run, lsched_qos_add(run->s, &spec));
    }
    for (const struct group *account = world->accounts; account->name != NULL; account++) {
        lsched_account_spec spec = {.size = sizeof spec,
                                    .name = account->name,
                                    .parent = account->parent,
                                    .shares = (uint32_t)account->shares,
                                    .limit = limit_of(account)};
        check(run, lsched_account_add(run->s, &spec));
    }
    return cores;
}

static double fraction(uint64_t *random)
{
    return (random_below(random, UINT32_MAX) + 0.5) / UINT32_MAX;
}

static int64_t time_limit_for(int64_t run_time)
{
    static const int64_t minutes[] = {1, 5, 15, 30, 60, 120, 180, 360, 720, 1440, 4320};

    for (size_t i = 0; i < sizeof minutes / sizeof *minutes; i++) {
        if (minutes[i] * LSCHED_MINUTE >= run_time + run_time / 2)
            return minutes[i] * LSCHED_MINUTE;
    }
    return 2 * run_time;
}

static void submit(struct run *run, int number)
{
    const struct stream *stream = &run->world->streams[number];
    const struct run_time *time = &stream->run;
    double part = fraction(&run->of[number].random);
    int64_t run_time = ns_of(time->skewed ? time->least * pow(time->most / time->least, part)
                                          : time->least + (time->most - time->least) * part);

    if (run->job_count == run->capacity) {
        run->capacity = 2 * run->capacity + 1024;
        run->jobs = realloc(run->jobs, run->capacity * sizeof *run->jobs);
        run->endings = realloc(run->endings, run->capacity * sizeof *run->endings);
        if (run->jobs == NULL || run->endings == NULL)
            give_up("out of memory");
    }
    run->jobs[run->job_count++] = (struct job){number, run->now, run_time, 0};
    run->of[number].submitted++;

    lsched_task_spec task = {.size = sizeof task,
                             .flags = stream->exclusive ? LSCHED_TASK_FLAG_EXCLUSIVE : 0,
                             .id = run->job_count,
                             .request.millicores = stream->cores * LSCHED_CORE,
                             .request.memory_bytes = stream->memory * LSCHED_GIB,
                             .request.milligpus = (int64_t)(stream->gpus * LSCHED_GPU),
                             .priority = stream->priority,
                             .time_limit_ns = stream->dated ? time_limit_for(run_time) : 0,
                             .qos = stream->qos,
                             .account = stream->account,
                             .labels = &stream->label,
                             .label_count = stream->label != NULL};
    check(run, lsched_task_submit(run->s, &task));
}

static void submit_all_due(struct run *run)
{
    for (int i = 0; run->world->streams[i].cores > 0; i++) {
        const struct stream *stream = &run->world->streams[i];

        if (run->now < ns_of(stream->from))
            continue;
        while (run->of[i].submitted < stream->count ||
               run->of[i].submitted < run->outcome.of[i].started + stream->depth)
            submit(run, i);
        if (stream->every == 0)
            run->of[i].next = LSCHED_NEVER;
        while (run->of[i].next <= run->now) {
            submit(run, i);
            run->of[i].next += ns_of(-stream->every * log(fraction(&run->of[i].random)));
        }
    }
}

static void push_ending(struct run *run, struct ending ending)
{
    size_t at = run->running++;

    for (; at > 0 && ending.time < run->endings[(at - 1) / 2].time; at = (at - 1) / 2)
        run->endings[at] = run->endings[(at - 1) / 2];
    run->endings[at] = ending;
}

static uint64_t pop_ending(struct run *run)
{
    struct ending *heap = run->endings, last = heap[--run->running];
    uint64_t task = heap[0].task;
    size_t at = 0;

    for (size_t child = 1; child < run->running; at = child, child = 2 * child + 1) {
        child += child + 1 < run->running && heap[child + 1].time < heap[child].time;
        if (last.time <= heap[child].time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return task;
}

static void note_wait(struct run *run, const struct job *job)
{
    double *longest = &run->outcome.of[job->stream].longest_wait;

    *longest = fmax(*longest, hours_of(run->now - job->submitted));
}

static bool start_all(struct run *run)
{
    lsched_assignment next = {.size = sizeof next};
    size_t before = run->running;

    while (check(run, lsched_next(run->s, &next)) == LSCHED_OK) {
        struct job *job = &run->jobs[next.task - 1];

        job->token = next.token;
        note_wait(run, job);
        run->outcome.of[job->stream].started++;
        run->outcome.of[job->stream].core_hours += run->world->streams[job->stream].cores *
                                                   hours_of(earlier(job->run, run->end - run->now));
        push_ending(run, (struct ending){run->now + job->run, next.task});
    }
    return run->running > before;
}

static void advance(struct run *run)
{
    int64_t next = earlier(run->end, lsched_next_deadline(run->s));

    if (next <= run->now)
        give_up("the next deadline is not in the future");
    for (int i = 0; run->world->streams[i].cores > 0; i++)
        next = earlier(next, run->of[i].next);
    run->now = run->running > 0 ? earlier(next, run->endings[0].time) : next;
    check(run, lsched_set_time(run->s, run->now));
    while (run->running > 0 && run->endings[0].time <= run->now) {
        uint64_t task = pop_ending(run), token = run->jobs[task - 1].token;

        check(run, lsched_task_finished(run->s, task, token, 0));
        check(run, lsched_task_retrieved(run->s, task, token));
    }
}

struct outcome run_world(const struct world *world, uint64_t seed)
{
    struct run run = {.world = world, .end = ns_of(world->hours)};
    int cores = set_up(&run);

    for (int i = 0; i < MOST; i++) {
        run.of[i].random = random_below(&seed, UINT32_MAX);
        run.of[i].next = ns_of(world->streams[i].from);
    }
    while (run.now < run.end) {
        do
            submit_all_due(&run);
        while (start_all(&run));
        advance(&run);
    }
    check(&run, lsched_audit(run.s));

    for (size_t i = 0; i < run.job_count; i++) {
        char *why = run.outcome.of[run.jobs[i].stream].why;

        if (run.jobs[i].token == 0 && *why == '\0') {
            note_wait(&run, &run.jobs[i]);
            check(&run, lsched_task_explain(run.s, i + 1, why, LSCHED_MESSAGE_SIZE));
        }
    }
    for (int i = 0; i < MOST; i++)
        run.outcome.busy += 100 * run.outcome.of[i].core_hours / (cores * world->hours);
    lsched_destroy(run.s);
    free(run.jobs);
    free(run.endings);
    return run.outcome;
}

static bool is_same(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* Its shares among its siblings', times its parent's part. */
static double part_of(const struct world *world, const char *name)
{
    const struct group *account = world->accounts;
    double siblings = 0;

    if (name == NULL)
        return 1;
    while (!is_same(account->name, name))
        account++;
    for (const struct group *other = world->accounts; other->name != NULL; other++)
        siblings += is_same(other->parent, account->parent) ? fmax(other->shares, 1) : 0;
    return part_of(world, account->parent) * fmax(account->shares, 1) / siblings;
}

double work_of(const struct world *world, const struct outcome *outcome, const char *account)
{
    double core_hours = 0;

    for (int i = 0; i < MOST; i++)
        core_hours += is_same(world->streams[i].account, account) ? outcome->of[i].core_hours : 0;
    return core_hours;
}

double error_of_shares(const struct world *world, const struct outcome *outcome)
{
    double all = 0, worst = 0;

    for (int i = 0; i < MOST; i++)
        all += outcome->of[i].core_hours;
    for (const struct stream *stream = world->streams; stream->cores > 0; stream++) {
        double part = work_of(world, outcome, stream->account) / all;

        worst = fmax(worst, 100 * fabs(part - part_of(world, stream->account)));
    }
    return worst;
}

static void print_name(const char *key, const char *name)
{
    if (name != NULL)
        printf(" %s=%s", key, name);
}

static void print_number(const char *key, double number)
{
    if (number != 0)
        printf(" %s=%.3g", key, number);
}

static void print_groups(const char *kind, const struct group *group)
{
    for (; group->name != NULL; group++) {
        printf("    %s %s", kind, group->name);
        print_name("parent", group->parent);
        print_number("priority", group->priority);
        print_number("shares", group->shares);
        print_number("cores", group->cores);
        print_number("gpus", group->gpus);
        print_number("running", group->running);
        putchar('\n');
    }
}

void print_world(const struct world *world, const struct outcome *outcome)
{
    printf("    %.0f hours, placement %d%s, %.1f%% busy\n", world->hours, world->placement,
           world->short_first ? ", short first" : "", outcome->busy);
    for (const struct machines *kind = world->machines; kind->count > 0; kind++) {
        printf("    %d x cores=%d", kind->count, kind->cores);
        print_number("memory", kind->memory);
        print_number("gpus", kind->gpus);
        print_name("label", kind->label);
        putchar('\n');
    }
    print_groups("QOS", world->qoses);
    print_groups("account", world->accounts);
    for (int i = 0; world->streams[i].cores > 0; i++) {
        const struct stream *stream = &world->streams[i];

        printf("    cores=%d", stream->cores);
        print_number("memory", stream->memory);
        print_number("gpus", stream->gpus);
        print_number("exclusive", stream->exclusive);
        print_name("label", stream->label);
        print_name("qos", stream->qos);
        print_name("account", stream->account);
        print_number("priority", stream->priority);
        print_number("count", stream->count);
        print_number("depth", stream->depth);
        print_number("every", stream->every);
        print_number("from", stream->from);
        printf(" run=%.2g-%.2g%s: %d started, %.0f core-hours, waits %.2f h\n", stream->run.least,
               stream->run.most, stream->dated ? " dated" : "", outcome->of[i].started,
               outcome->of[i].core_hours, outcome->of[i].longest_wait);
        if (*outcome->of[i].why != '\0')
            printf("        %s\n", outcome->of[i].why);
    }
}
