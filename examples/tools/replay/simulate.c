/* Drives the scheduler with a made-up clock. The pool is one worker; job `i` is task `i + 1`. */
#include "replay.h"

#include <inttypes.h>
#include <stdlib.h>

struct ending {
    int64_t time;
    uint64_t task, token;
};

struct simulation {
    struct replay *replay;
    lsched *s;
    int64_t now;
    size_t submitted, started;
    struct ending *endings; /* A heap of the running jobs, with the soonest first. */
    size_t running;
};

static lsched_status check(const struct simulation *sim, lsched_status status)
{
    if (status < 0)
        die("%s", lsched_last_error(sim->s));
    return status;
}

static void push_ending(struct simulation *sim, struct ending ending)
{
    size_t place = sim->running++;
    for (; place > 0 && ending.time < sim->endings[(place - 1) / 2].time; place = (place - 1) / 2)
        sim->endings[place] = sim->endings[(place - 1) / 2];
    sim->endings[place] = ending;
}

static struct ending pop_ending(struct simulation *sim)
{
    struct ending *heap = sim->endings;
    struct ending soonest = heap[0], last = heap[--sim->running];
    size_t place = 0;
    for (size_t child = 1; child < sim->running; place = child, child = 2 * child + 1) {
        if (child + 1 < sim->running && heap[child + 1].time < heap[child].time)
            child++;
        if (last.time <= heap[child].time)
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return soonest;
}

static void create_pool(struct simulation *sim)
{
    const struct policy *policy = &sim->replay->policy;
    lsched_options options = {.size = sizeof options,
                              .flags = LSCHED_OPT_AUTO_FORGET | LSCHED_OPT_RESERVE_AT_ONCE,
                              .order = policy->order,
                              .half_life_ns = policy->half_life_ns};
    if (!policy->fair_share)
        options.flags |= LSCHED_OPT_NO_FAIR_SHARE;
    if (policy->short_first)
        options.flags |= LSCHED_OPT_SHORT_FIRST;
    lsched_error error;
    if (lsched_create(&options, &sim->s, &error) != LSCHED_OK)
        die("%s", error.message);

    lsched_worker_spec pool = {.size = sizeof pool, .id = 1};
    pool.total.millicores = policy->processors * LSCHED_CORE;
    check(sim, lsched_worker_add(sim->s, &pool));
}

/* As in Slurm, a user has one account in each of their groups. */
static const char *account_of(struct simulation *sim, const struct job *job, char *name)
{
    char group[LSCHED_NAME_SIZE];
    snprintf(name, LSCHED_NAME_SIZE, "user %" PRId64 " of group %" PRId64, job->user, job->group);
    lsched_account_info info = {.size = sizeof info};
    if (lsched_account_get(sim->s, name, &info) == LSCHED_OK)
        return name;

    snprintf(group, sizeof group, "group %" PRId64, job->group);
    lsched_account_spec parent = {.size = sizeof parent, .name = group};
    lsched_account_spec user = {.size = sizeof user, .name = name, .parent = group};
    if (lsched_account_get(sim->s, group, &info) != LSCHED_OK)
        check(sim, lsched_account_add(sim->s, &parent));
    check(sim, lsched_account_add(sim->s, &user));
    return name;
}

/* A user's limit spans all their groups, so no account can hold it: each user gets a QOS. */
static const char *qos_of(struct simulation *sim, const struct job *job, char *name)
{
    snprintf(name, LSCHED_NAME_SIZE, "user %" PRId64, job->user);
    lsched_qos_info info = {.size = sizeof info};
    if (lsched_qos_get(sim->s, name, &info) == LSCHED_OK)
        return name;

    lsched_qos_spec qos = {.size = sizeof qos, .name = name};
    qos.limit.resources.millicores = sim->replay->policy.user_limit * LSCHED_CORE;
    check(sim, lsched_qos_add(sim->s, &qos));
    return name;
}

/* LSCHED_NEVER if there is none. */
static int64_t next_arrival(const struct simulation *sim)
{
    const struct replay *replay = sim->replay;
    return sim->submitted < replay->job_count ? replay->jobs[sim->submitted].submit : LSCHED_NEVER;
}

static int64_t next_ending(const struct simulation *sim)
{
    return sim->running > 0 ? sim->endings[0].time : LSCHED_NEVER;
}

static void submit_job(struct simulation *sim)
{
    const struct job *job = &sim->replay->jobs[sim->submitted++];
    char account[LSCHED_NAME_SIZE], qos[LSCHED_NAME_SIZE];
    lsched_task_spec task = {.size = sizeof task, .id = sim->submitted};
    task.request.millicores = job->processors * LSCHED_CORE;
    task.time_limit_ns = job->estimate * LSCHED_SECOND;
    if (sim->replay->policy.fair_share)
        task.account = account_of(sim, job, account);
    if (sim->replay->policy.user_limit != 0)
        task.qos = qos_of(sim, job, qos);
    check(sim, lsched_task_submit(sim->s, &task));
}

static void end_job(struct simulation *sim)
{
    struct ending ending = pop_ending(sim);
    check(sim, lsched_task_finished(sim->s, ending.task, ending.token, 0));
    check(sim, lsched_task_retrieved(sim->s, ending.task, ending.token));
}

static void start_jobs(struct simulation *sim)
{
    lsched_assignment next = {.size = sizeof next};
    while (check(sim, lsched_next(sim->s, &next)) == LSCHED_OK) {
        struct job *job = &sim->replay->jobs[next.task - 1];
        job->start = sim->now;
        push_ending(sim, (struct ending){sim->now + job->run, next.task, next.token});
        sim->started++;
    }
}

static void advance_clock(struct simulation *sim)
{
    sim->now = next_arrival(sim) < next_ending(sim) ? next_arrival(sim) : next_ending(sim);
    if (sim->now > LOG_MAX_SECONDS)
        die("the replay runs past second %" PRId64 ", the last that it can count", LOG_MAX_SECONDS);
    check(sim, lsched_set_time(sim->s, sim->now * LSCHED_SECOND));

    /* These can only be jobs that reach their estimate, and they end in this second anyway. */
    lsched_event event = {.size = sizeof event};
    while (check(sim, lsched_next_event(sim->s, &event)) == LSCHED_OK)
        continue;
}

void simulate(struct replay *replay)
{
    struct simulation sim = {.replay = replay};
    sim.endings = allocate(replay->job_count, sizeof *sim.endings);
    create_pool(&sim);

    while (sim.running > 0 || sim.submitted < replay->job_count) {
        advance_clock(&sim);
        while (next_ending(&sim) == sim.now)
            end_job(&sim);
        while (next_arrival(&sim) == sim.now)
            submit_job(&sim);
        start_jobs(&sim);
    }
    if (sim.started != replay->job_count)
        die("%zu jobs never started", replay->job_count - sim.started);

    lsched_usage usage = {.size = sizeof usage};
    check(&sim, lsched_account_get_usage(sim.s, NULL, &usage));
    replay->processor_seconds =
        lsched_tally_seconds(&usage.used[LSCHED_RESOURCE_CORES], LSCHED_CORE);
    lsched_destroy(sim.s);
    free(sim.endings);
}
