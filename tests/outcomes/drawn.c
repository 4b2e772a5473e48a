/* Clusters drawn from a seed: mixed hardware, labels, limits and backlogs, with time limits on all
 * tasks, on some or on none. Where a fixed bound would mean nothing, the same work under `strict`,
 * which starves nobody, and under `greedy`, which idles nothing, gives the measure. */
#include "world.h"

#include "bench/random.h"

#include <limits.h>
#include <math.h>

struct draw {
    uint64_t random;
    struct world world;
    int kinds, streams, cores;
    int dated_in_4;     /* How many streams in four have time limits. */
    double longest_run; /* In hours. */
};

static const char *const labels[] = {"red", "green", "blue"};
static const char *const users[] = {"ana", "bo", "cy", "di"};

static int below(struct draw *d, int bound)
{
    return (int)random_below(&d->random, (uint32_t)bound);
}

static bool one_in(struct draw *d, int n)
{
    return below(d, n) == 0;
}

#define PICK(d, ...) ((int[]){__VA_ARGS__}[below(d, sizeof(int[]){__VA_ARGS__} / sizeof(int))])

static struct draw begin(uint64_t seed, int most_kinds)
{
    struct draw d = {.random = seed};

    d.kinds = 1 + below(&d, most_kinds);
    d.dated_in_4 = PICK(&d, 0, 0, 2, 4, 4);
    d.world.placement = one_in(&d, 2) ? LSCHED_PLACEMENT_PACK : (enum lsched_placement)below(&d, 4);
    for (int i = 0; i < d.kinds; i++) {
        struct machines *kind = &d.world.machines[i];

        kind->count = PICK(&d, 1, 1, 2, 3, 5, 8);
        kind->cores = PICK(&d, 8, 16, 16, 32);
        kind->memory = kind->cores * PICK(&d, 2, 4, 8);
        kind->gpus = PICK(&d, 0, 0, 0, 2, 4);
        kind->label = labels[i % 3];
        d.cores += kind->count * kind->cores;
    }
    return d;
}

static void draw_run_time(struct draw *d, struct stream *stream)
{
    static const struct run_time times[] = {
        {0.1, 0.3, false}, {0.5, 1.5, false}, {0.05, 2, true}, {1, 2, false}};

    stream->run = times[below(d, 4)];
    stream->dated = below(d, 4) < d->dated_in_4;
    d->longest_run = fmax(d->longest_run, stream->run.most);
}

/* A request that fits some kind of machine. A large one takes half of it or more. */
static struct stream *add_stream(struct draw *d, bool large)
{
    const struct machines *kind = &d->world.machines[below(d, d->kinds)];
    struct stream *stream = &d->world.streams[d->streams++];

    stream->cores = large ? kind->cores * PICK(d, 2, 3, 4, 4) / 4 : PICK(d, 1, 1, 1, 2, 3, 4);
    if (one_in(d, 2))
        stream->memory =
            large ? kind->memory * PICK(d, 2, 4) / 4 : stream->cores * PICK(d, 1, 2, 4);
    if (kind->gpus > 0 && one_in(d, 2))
        stream->gpus = large ? kind->gpus / (double)PICK(d, 1, 2) : PICK(d, 1, 2, 4, 4) / 4.0;
    if (large && (stream->memory > 0 || stream->gpus > 0) && one_in(d, 3))
        stream->cores = 2;
    stream->exclusive = large && one_in(d, 8);
    stream->label = one_in(d, 3) ? kind->label : NULL;
    draw_run_time(d, stream);
    return stream;
}

static void add_backlogs(struct draw *d)
{
    for (int i = 2 + below(d, 4); i > 0; i--) {
        bool large = d->streams > 0 && one_in(d, 2);

        add_stream(d, large)->depth = large ? PICK(d, 1, 4, 16) : PICK(d, 4, 16, 64);
    }
}

/* Two labs or none, with users that may have limits. No task alone breaks one. */
static void add_accounts(struct draw *d, int count, bool with_limits)
{
    struct group *account = d->world.accounts;
    bool labs = count > 2 && one_in(d, 2);

    if (labs) {
        *account++ = (struct group){.name = "north", .shares = PICK(d, 1, 1, 2)};
        *account++ = (struct group){.name = "south"};
    }
    for (int i = 0; i < count; i++, account++) {
        *account = (struct group){.name = users[i], .shares = PICK(d, 1, 1, 2, 3)};
        account->parent = labs ? d->world.accounts[i % 2].name : NULL;
        if (with_limits && one_in(d, 4))
            account->cores = 32 + below(d, d->cores);
    }
}

/* Of the same priority as the built-in one. */
static void add_limited_qos(struct draw *d)
{
    struct group *qos = d->world.qoses;

    *qos = (struct group){.name = "limited"};
    if (one_in(d, 2))
        qos->running = PICK(d, 1, 2, 6, 20);
    else
        qos->cores = 32 + below(d, d->cores / 2);
    qos->gpus = one_in(d, 3) ? 4 : 0;
    for (int i = 0; i < d->streams; i++)
        d->world.streams[i].qos = one_in(d, 3) ? qos->name : NULL;
}

/* One large task comes late, and is then watched. */
static struct stream *add_latecomer(struct draw *d)
{
    struct stream *stream = add_stream(d, true);

    stream->count = 1;
    stream->from = 6 + below(d, 600) / 100.0;
    stream->qos = one_in(d, 3) ? d->world.qoses->name : NULL;
    d->world.hours = 48;
    return stream;
}

static void check_latecomer(struct tally *tally, const char *name, uint64_t seed,
                            const struct draw *d, double within)
{
    struct outcome got = run_world(&d->world, seed);
    double wait = got.of[d->streams - 1].longest_wait;

    if (!record(tally, wait <= within, name, seed, "waits %.2f h (at most %g)", wait, within))
        print_world(&d->world, &got);
}

/* No task runs for over two hours, or has a time limit of over three. So it takes three hours to
 * empty a limit, and three more for a worker. */
#define DRAIN 3.0

static void the_most_urgent_task_waits_for_one_drain(struct tally *tally, const char *name,
                                                     uint64_t seed)
{
    struct draw d = begin(seed, 3);

    add_backlogs(&d);
    add_limited_qos(&d);
    add_accounts(&d, 3, true);
    for (int i = 0; i < d.streams; i++)
        d.world.streams[i].account = users[below(&d, 3)];
    d.world.qoses[1] = (struct group){.name = "urgent", .priority = 1};

    struct stream *late = add_latecomer(&d);
    late->qos = "urgent";
    late->account = users[below(&d, 3)];
    check_latecomer(tally, name, seed, &d, 2 * DRAIN);
}

static void a_new_account_gets_its_turn(struct tally *tally, const char *name, uint64_t seed)
{
    struct draw d = begin(seed, 3);

    add_backlogs(&d);
    add_limited_qos(&d);
    add_accounts(&d, 3, true);
    for (int i = 0; i < d.streams; i++)
        d.world.streams[i].account = users[below(&d, 3)];
    add_latecomer(&d); /* The root's own tasks have used nothing. */
    check_latecomer(tally, name, seed, &d, 4 * DRAIN);
}

static void a_high_priority_counts(struct tally *tally, const char *name, uint64_t seed)
{
    struct draw d = begin(seed, 3);

    add_backlogs(&d);
    add_limited_qos(&d);
    for (int i = 0; i < d.streams; i++)
        d.world.streams[i].priority = below(&d, 3);
    add_latecomer(&d)->priority = 3;
    check_latecomer(tally, name, seed, &d, 3 * DRAIN);
}

/* A few small tasks that outrank it run at all times, too few to be on every worker. */
static void a_trickle_of_urgent_tasks_starves_nobody(struct tally *tally, const char *name,
                                                     uint64_t seed)
{
    struct draw d = begin(seed, 1);

    d.world.machines->count += 3;
    add_backlogs(&d);

    struct stream *urgent = &d.world.streams[d.streams++];

    *urgent = (struct stream){.cores = 1, .qos = "urgent", .priority = 2, .depth = 8};
    urgent->from = below(&d, 10);
    draw_run_time(&d, urgent);
    d.world.qoses[0] = (struct group){.name = "urgent", .priority = below(&d, 2)};
    d.world.qoses->running = 1 + below(&d, 3);

    struct stream *late = add_latecomer(&d);
    late->priority = 1;
    late->qos = NULL;
    check_latecomer(tally, name, seed, &d, 5 * DRAIN);
}

static double longest_wait(const struct outcome *outcome)
{
    double longest = 0;

    for (int i = 0; i < MOST; i++)
        longest = fmax(longest, outcome->of[i].longest_wait);
    return longest;
}

static struct outcome run_under(struct world world, enum lsched_order order, uint64_t seed)
{
    world.order = order;
    return run_world(&world, seed);
}

/* With one account and one priority, all that ranks a task is its age. */
static void overtaking_pays_and_costs_little(struct tally *tally, const char *name, uint64_t seed)
{
    struct draw d = begin(seed, 3);

    add_backlogs(&d);
    if (one_in(&d, 2))
        add_limited_qos(&d);
    for (int i = 0; i < d.streams; i++)
        d.world.streams[i].depth = (d.world.streams[i].depth + 3) / 4;
    d.world.hours = 120;

    struct outcome got = run_world(&d.world, seed);
    struct outcome strict = run_under(d.world, LSCHED_ORDER_STRICT, seed);
    double wait = longest_wait(&got), within = 2 * longest_wait(&strict) + 2 * DRAIN;

    if (!record(tally, wait <= within && got.busy >= strict.busy - 10, name, seed,
                "waits %.2f h (at most %.2f), %.1f%% busy (strict %.1f%%)", wait, within, got.busy,
                strict.busy))
        print_world(&d.world, &got);
}

/* `strict` keeps the shares exactly, and idles many cores for it. Filling those may give one
 * account more than its share, but should take little from another. */
static void shares_hold_whatever_the_sizes(struct tally *tally, const char *name, uint64_t seed)
{
    struct draw d = begin(seed, 1);
    const struct machines *kind = d.world.machines;
    int accounts = 2 + below(&d, 3);

    add_accounts(&d, accounts, false);
    for (int i = 0; i < accounts || (i < 6 && one_in(&d, 2)); i++) {
        struct stream *stream = &d.world.streams[d.streams++];

        stream->cores =
            one_in(&d, 2) ? PICK(&d, 1, 1, 2, 3, 4) : kind->cores * PICK(&d, 1, 2, 3, 4) / 4;
        stream->account = users[i % accounts];
        stream->depth = d.cores / stream->cores + 1;
        stream->from = i > 0 ? 1 : 0; /* The first fills the cluster, and has to give it back. */
        draw_run_time(&d, stream);
    }
    d.world.hours = 240;

    struct outcome got = run_world(&d.world, seed);
    struct outcome strict = run_under(d.world, LSCHED_ORDER_STRICT, seed);
    double least_part = INFINITY;

    for (int i = 0; i < accounts; i++)
        least_part = fmin(least_part,
                          work_of(&d.world, &got, users[i]) / work_of(&d.world, &strict, users[i]));

    int fewest = INT_MAX;
    for (int i = 0; i < d.streams; i++)
        fewest = got.of[i].started < fewest ? got.of[i].started : fewest;

    if (!record(tally, least_part >= 0.7 && fewest >= 5 && got.busy >= strict.busy - 10, name, seed,
                "an account gets %.2f of what it does under strict (at least 0.7), a stream starts "
                "%d tasks (at least 5), %.1f%% busy (strict %.1f%%)",
                least_part, fewest, got.busy, strict.busy))
        print_world(&d.world, &got);
}

void check_drawn(struct tally *tally, uint64_t seed)
{
    static const struct {
        const char *name;
        void (*check)(struct tally *tally, const char *name, uint64_t seed);
    } checks[] = {
        {"urgent QOS", the_most_urgent_task_waits_for_one_drain},
        {"new account", a_new_account_gets_its_turn},
        {"high priority", a_high_priority_counts},
        {"trickle", a_trickle_of_urgent_tasks_starves_nobody},
        {"by age", overtaking_pays_and_costs_little},
        {"shares", shares_hold_whatever_the_sizes},
    };

    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
        if (is_wanted(tally, checks[i].name))
            checks[i].check(tally, checks[i].name, seed);
    }
}
