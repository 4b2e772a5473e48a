/* Clusters on which some plausible rule starves a task, skews the shares or idles the cores. */
#include "world.h"

#include <math.h>

/* clang-format off */
#define MINUTES .run = {100 / 3600.0, 500 / 3600.0, false}
#define AN_HOUR .run = {0.5, 1.5, false}
#define HOURS(least, most) .run = {least, most, false}
#define SKEWED .run = {10 / 3600.0, 1, true}
#define FOR_EVER HOURS(1e5, 1e5)
#define NODES(n) {.count = n, .cores = 16}
#define GPU_NODE {.count = 1, .cores = 16, .gpus = 2}
#define URGENT {{.name = "gpu", .priority = 10}}
#define SMALL {.cores = 1, AN_HOUR, .depth = 100}
#define ACCOUNTS_A_B {{.name = "a"}, {.name = "b"}}

enum dating {
    BOTH_WAYS, /* Without time limits, and then with one on every task. */
    AS_WRITTEN
};

/* The world's last stream is watched. */
static const struct wait_case {
    const char *name;
    enum dating dating;
    double within, within_if_dated; /* Hours. Backfilling may use the time limits up. */
    double busy;
    struct world world;
} waits[] = {
    {"50 whole workers of 200", BOTH_WAYS, 2, 3.5, 90,
     {8, .machines = {NODES(200)},
      .streams = {SMALL, {.cores = 16, HOURS(20, 24), .priority = 9, .count = 50, .from = 2}}}},
    {"behind an account of middling tasks", BOTH_WAYS, 0.75, 0.75, 90,
     {4, .machines = {NODES(20)}, .accounts = ACCOUNTS_A_B,
      .streams = {{.cores = 4, MINUTES, .account = "a", .depth = 160},
                  {.cores = 1, MINUTES, .account = "b", .depth = 80},
                  {.cores = 16, MINUTES, .account = "b", .count = 1, .from = 2}}}},
    {"behind an urgent GPU backlog elsewhere", BOTH_WAYS, 2, 3.5, 95,
     {12, .machines = {NODES(20), GPU_NODE}, .qoses = URGENT,
      .streams = {{.cores = 1, .gpus = 1, AN_HOUR, .qos = "gpu", .depth = 20}, SMALL,
                  {.cores = 16, AN_HOUR, .priority = 9, .count = 1, .from = 2}}}},
    {"behind a GPU backlog on the one machine", BOTH_WAYS, 0.75, 0.75, 90,
     {4, .machines = {GPU_NODE},
      .streams = {{.cores = 2, .gpus = 1, MINUTES, .priority = 9, .depth = 20},
                  {.cores = 1, MINUTES, .depth = 8},
                  {.cores = 12, MINUTES, .priority = 5, .count = 1, .from = 1}}}},
    {"beside a pool that is stuck for a day", BOTH_WAYS, 0.75, 0.75, 95,
     {4, .machines = {{4, 16, .label = "a"}, {4, 16, .label = "b"}},
      .streams = {{.cores = 16, HOURS(24, 25), .label = "a", .priority = 9, .depth = 8},
                  {.cores = 1, MINUTES, .label = "b", .depth = 16},
                  {.cores = 16, MINUTES, .label = "b", .count = 1, .from = 1}}}},
    {"400 urgent GPU tasks on a full cluster", BOTH_WAYS, 2, 3.5, 85,
     {8, .machines = {{100, 32, .gpus = 4}}, .qoses = URGENT,
      .streams = {SMALL, {.cores = 8, .gpus = 1, AN_HOUR, .qos = "gpu", .count = 400, .from = 2}}}},
    {"for memory and GPUs, which different tasks take", BOTH_WAYS, 0.75, 0.75, 0,
     {4, .machines = {{2, 16, .memory = 64, .gpus = 2}},
      .streams = {{.cores = 1, .memory = 16, MINUTES, .depth = 8},
                  {.cores = 1, .gpus = 1, MINUTES, .depth = 8},
                  {.cores = 2, .memory = 64, .gpus = 2, MINUTES, .priority = 9, .count = 1,
                   .from = 1}}}},
    {"under a limit of one running task", BOTH_WAYS, 7, 7, 95,
     {24, .machines = {NODES(4)}, .qoses = {{.name = "one", .running = 1}},
      .streams = {{.cores = 1, HOURS(5, 6), .qos = "one", .priority = 5, .depth = 4}, SMALL,
                  {.cores = 16, AN_HOUR, .qos = "one", .priority = 9, .count = 1, .from = 2}}}},
    {"one machine of three-hour tasks", BOTH_WAYS, 4, 4, 80,
     {16, .machines = {NODES(1)},
      .streams = {{.cores = 1, HOURS(2, 3), .depth = 20},
                  {.cores = 16, AN_HOUR, .priority = 9, .count = 1, .from = 4}}}},
    {"urgent, behind a long task that has reserved", BOTH_WAYS, 2, 3.5, 0,
     {8, .machines = {NODES(1)},
      .streams = {SMALL, {.cores = 16, HOURS(20, 24), .priority = 1, .count = 1, .from = 2},
                  {.cores = 16, MINUTES, .priority = 99, .count = 1, .from = 2.2}}}},
    {"under a limit whose room comes free for another worker", BOTH_WAYS, 9, 9, 90,
     {24, .machines = {{4, 16, .label = "a"}, {1, 16, .label = "b"}},
      .qoses = {{.name = "one", .running = 1}},
      .streams = {{.cores = 1, AN_HOUR, .label = "a", .qos = "one", .depth = 4}, SMALL,
                  {.cores = 16, AN_HOUR, .label = "b", .qos = "one", .priority = 9, .count = 1,
                   .from = 2}}}},
    {"overtaken on a worker that urgent tasks never leave", BOTH_WAYS, 2, 3.5, 95,
     {12, .machines = {GPU_NODE, NODES(4)}, .qoses = URGENT,
      .streams = {{.cores = 1, .gpus = 1, MINUTES, .qos = "gpu", .depth = 20}, SMALL,
                  {.cores = 16, AN_HOUR, .priority = 9, .count = 1, .from = 2}}}},
    {"urgent tasks settle on the worker that it has reserved", BOTH_WAYS, 6, 7, 85,
     {16, .machines = {NODES(4)}, .qoses = {{.name = "one", .priority = 1, .running = 1}},
      .streams = {SMALL, {.cores = 1, AN_HOUR, .qos = "one", .depth = 4, .from = 2.5},
                  {.cores = 16, AN_HOUR, .priority = 9, .count = 1, .from = 2}}}},
    {"passed by its own account, while another has the reservation", AS_WRITTEN, 9, 0, 90,
     {48, .machines = {NODES(1)}, .accounts = {{.name = "a", .shares = 20}, {.name = "b"}},
      .streams = {{.cores = 5, AN_HOUR, .dated = true, .account = "a", .depth = 8},
                  {.cores = 1, MINUTES, .dated = true, .account = "b", .depth = 8},
                  {.cores = 8, AN_HOUR, .dated = true, .account = "b", .priority = 9, .count = 1,
                   .from = 6}}}},
    {"under a limit that a starved task has claimed", BOTH_WAYS, 6, 6, 0,
     {24, .machines = {NODES(1)}, .qoses = {{.name = "one", .running = 1}},
      .streams = {{.cores = 1, MINUTES, .depth = 4},
                  {.cores = 16, AN_HOUR, .qos = "one", .priority = 1, .count = 1, .from = 1},
                  {.cores = 1, AN_HOUR, .priority = 2, .depth = 4, .from = 1.05},
                  {.cores = 16, AN_HOUR, .qos = "one", .priority = 3, .count = 1, .from = 2}}}},
    {"under a limit that a starved task has reserved", BOTH_WAYS, 4, 4, 0,
     {24, .machines = {NODES(2), GPU_NODE}, .qoses = {{.name = "some", .cores = 20}},
      .streams = {{.cores = 1, .gpus = 1, AN_HOUR, .priority = 2, .depth = 4},
                  {.cores = 4, .gpus = 2, AN_HOUR, .qos = "some", .priority = 1, .count = 1,
                   .from = 1},
                  {.cores = 1, AN_HOUR, .qos = "some", .depth = 4},
                  {.cores = 16, AN_HOUR, .qos = "some", .priority = 3, .count = 1, .from = 6}}}},
    {"under a limit whose only slot a starved task has reserved", BOTH_WAYS, 12, 12, 0,
     {48, .machines = {NODES(2), GPU_NODE}, .qoses = {{.name = "one", .running = 1}},
      .streams = {{.cores = 1, .gpus = 1, AN_HOUR, .priority = 2, .depth = 4},
                  {.cores = 1, .gpus = 1, AN_HOUR, .qos = "one", .priority = 1, .count = 1,
                   .from = 1},
                  {.cores = 1, MINUTES, .qos = "one", .count = 60, .from = 2}}}},
    {"for a worker too, behind that starved task", BOTH_WAYS, 9, 9, 0,
     {48, .machines = {GPU_NODE}, .qoses = {{.name = "one", .running = 1}},
      .streams = {{.cores = 1, .gpus = 1, AN_HOUR, .priority = 2, .depth = 4},
                  {.cores = 1, .gpus = 1, AN_HOUR, .qos = "one", .priority = 1, .count = 1,
                   .from = 1},
                  {.cores = 1, MINUTES, .qos = "one", .depth = 2},
                  {.cores = 16, AN_HOUR, .qos = "one", .priority = 3, .count = 1, .from = 12}}}},
    {"under a limit of one day-long task, for a worker of day-long tasks", BOTH_WAYS, 72, 72, 0,
     {240, .machines = {{1, 16, .label = "a"}, {1, 16, .label = "b"}},
      .qoses = {{.name = "one", .running = 1}},
      .streams = {{.cores = 1, HOURS(22, 24), .label = "a", .qos = "one", .depth = 2},
                  {.cores = 16, HOURS(22, 24), .label = "b", .depth = 2, .from = 8},
                  {.cores = 16, AN_HOUR, .label = "b", .qos = "one", .priority = 9, .count = 1,
                   .from = 10}}}},
    {"behind a chain of reservations for half the GPUs", AS_WRITTEN, 5, 0, 0,
     {24, .machines = {{1, 16, .gpus = 4}},
      .streams = {{.cores = 1, MINUTES, .depth = 16},
                  {.cores = 12, .gpus = 2, AN_HOUR, .depth = 1},
                  {.cores = 16, .gpus = 4, MINUTES, .count = 1, .from = 4}}}},
    {"most workers have a task with two days to go", AS_WRITTEN, 1, 0, 95,
     {4, .machines = {NODES(20), GPU_NODE}, .qoses = URGENT,
      .streams = {{.cores = 9, HOURS(40, 45), .dated = true, .priority = 99, .count = 19},
                  {.cores = 8, .gpus = 2, AN_HOUR, .dated = true, .qos = "gpu", .depth = 5},
                  {.cores = 1, MINUTES, .dated = true, .depth = 100},
                  {.cores = 16, MINUTES, .dated = true, .priority = 9, .count = 1, .from = 1}}}},
    {"endless tasks on three workers of four", AS_WRITTEN, 5, 0, 93,
     {24, .machines = {NODES(4)},
      .streams = {{.cores = 9, FOR_EVER, .priority = 99, .count = 3}, SMALL,
                  {.cores = 16, AN_HOUR, .priority = 9, .count = 1, .from = 2}}}},
    {"an endless task on the one machine", AS_WRITTEN, INFINITY, 0, 93,
     {48, .machines = {NODES(1)},
      .streams = {{.cores = 1, FOR_EVER, .priority = 99, .count = 1}, SMALL,
                  {.cores = 16, AN_HOUR, .priority = 9, .count = 1, .from = 2}}}},
};

/* Every stream is a backlog. These are tried on one worker and on twenty, both ways. */
static const struct mix {
    const char *name;
    struct world world;
} mixes[] = {
    {"1 and 4", {.machines = {{1, 8, .gpus = 0}}, .accounts = ACCOUNTS_A_B,
                 .streams = {{1, .account = "a"}, {4, .account = "b"}}}},
    {"1 and 16", {.machines = {NODES(1)}, .accounts = ACCOUNTS_A_B,
                  .streams = {{1, .account = "a"}, {16, .account = "b"}}}},
    {"1 and 8, at 1:3", {.machines = {NODES(1)},
                         .accounts = {{.name = "a"}, {.name = "b", .shares = 3}},
                         .streams = {{1, .account = "a"}, {8, .account = "b"}}}},
    {"two labs", {.machines = {NODES(1)},
                  .accounts = {{.name = "x"}, {.name = "y"}, {"a", .parent = "x"},
                               {"b", .parent = "x"}, {"c", .parent = "y"}},
                  .streams = {{1, .account = "a"}, {3, .account = "b"}, {8, .account = "c"}}}},
};

static const struct share_case {
    const char *name;
    double error, busy;
    struct world world;
} shares[] = {
    {"1 and 8 on 100 workers", 6, 95,
     {12, .machines = {NODES(100)}, .accounts = ACCOUNTS_A_B,
      .streams = {{1, HOURS(1 / 6.0, 0.5), .account = "a"},
                  {8, HOURS(1 / 6.0, 0.5), .account = "b"}}}},
    {"a sibling of small tasks, while the other lab's large ones idle cores", 6, 85,
     {240, .machines = {{8, 8, .gpus = 0}},
      .accounts = {{.name = "x"}, {.name = "y"}, {"a", "x", .shares = 2}, {"b", "y", .shares = 2},
                   {"c", "x", .shares = 3}, {"d", "y", .shares = 1}},
      .streams = {{8, AN_HOUR, .account = "a"}, {4, HOURS(0.1, 0.3), .account = "b"},
                  {3, AN_HOUR, .account = "c"}, {1, HOURS(1, 2), .account = "d"}}}},
    {"short tasks of 4 and long ones of 1, with time limits", 6, 90,
     {96, .machines = {NODES(4)}, .accounts = ACCOUNTS_A_B,
      .streams = {{1, HOURS(1, 2), .dated = true, .account = "a"},
                  {4, HOURS(0.1, 0.3), .dated = true, .account = "b"}}}},
    {"short whole workers up to a limit, which is the share too", 4, 85,
     {96, .machines = {NODES(4)},
      .accounts = {{.name = "a", .shares = 3}, {.name = "b", .shares = 2, .cores = 16},
                   {.name = "c", .shares = 3}},
      .streams = {{1, HOURS(1, 3), .dated = true, .account = "a"},
                  {16, HOURS(0.1, 0.3), .dated = true, .account = "b"},
                  {5, HOURS(1, 3), .dated = true, .account = "c"}}}},
    {"two sizes each", 6, 85,
     {24, .machines = {{20, 32, .gpus = 0}},
      .accounts = {{.name = "a"}, {.name = "b"}, {.name = "c"}},
      .streams = {{1, SKEWED, .account = "a"}, {32, SKEWED, .account = "a"},
                  {2, SKEWED, .account = "b"}, {24, SKEWED, .account = "b"},
                  {8, SKEWED, .account = "c"}, {16, SKEWED, .account = "c"}}}},
};
/* clang-format on */

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void check_wait(struct tally *tally, uint64_t seed, const struct wait_case *wait, bool dated)
{
    struct world world = wait->world;
    double within = dated ? wait->within_if_dated : wait->within;
    char name[200];
    int last = 0;

    snprintf(name, sizeof name, "wait: %s%s", wait->name, dated ? ", with time limits" : "");
    if (!is_wanted(tally, name))
        return;
    for (int i = 0; world.streams[i].cores > 0; last = i++)
        world.streams[i].dated |= dated;

    struct outcome got = run_world(&world, seed);
    double longest =
        got.of[last].started == world.streams[last].count ? got.of[last].longest_wait : INFINITY;

    if (!record(tally, longest <= within && got.busy >= wait->busy, name, seed,
                "waits %.2f h (at most %g), %.1f%% busy (at least %g)", longest, within, got.busy,
                wait->busy))
        print_world(&world, &got);
}

/* Each backlog could fill the cluster. The first account has it to itself for ten minutes. */
static void check_shares(struct tally *tally, uint64_t seed, struct share_case share)
{
    struct world *world = &share.world;
    char name[200];

    snprintf(name, sizeof name, "shares: %s", share.name);
    if (!is_wanted(tally, name))
        return;
    for (struct stream *stream = world->streams; stream->cores > 0; stream++) {
        stream->depth = world->machines->count * world->machines->cores / stream->cores + 8;
        stream->from = stream->account[0] == 'a' ? 0 : 1 / 6.0;
    }

    struct outcome got = run_world(world, seed);
    double error = error_of_shares(world, &got);

    if (!record(tally, error <= share.error && got.busy >= share.busy, name, seed,
                "off by %.1f points (at most %g), %.1f%% busy (at least %g)", error, share.error,
                got.busy, share.busy))
        print_world(world, &got);
}

static void check_mix(struct tally *tally, uint64_t seed, const struct mix *mix, int workers,
                      bool dated)
{
    static const struct stream undated_time = {MINUTES}, dated_time = {SKEWED};
    char name[100];
    struct share_case share = {name, workers == 1 ? 8 : 6, workers == 1 ? 90 : 95, mix->world};

    snprintf(name, sizeof name, "%s on %d x %d cores%s", mix->name, workers,
             mix->world.machines->cores, dated ? ", with time limits" : "");
    share.world.hours = workers == 1 ? 96 : 24;
    share.world.machines->count = workers;
    for (struct stream *stream = share.world.streams; stream->cores > 0; stream++) {
        stream->run = dated ? dated_time.run : undated_time.run;
        stream->dated = dated;
    }
    check_shares(tally, seed, share);
}

void check_cases(struct tally *tally, uint64_t seed)
{
    for (const struct wait_case *wait = waits; wait < waits + COUNT(waits); wait++) {
        check_wait(tally, seed, wait, false);
        if (wait->dating == BOTH_WAYS)
            check_wait(tally, seed, wait, true);
    }
    for (const struct mix *mix = mixes; mix < mixes + COUNT(mixes); mix++) {
        for (int dated = 0; dated <= 1; dated++) {
            check_mix(tally, seed, mix, 1, dated);
            check_mix(tally, seed, mix, 20, dated);
        }
    }
    for (size_t i = 0; i < COUNT(shares); i++)
        check_shares(tally, seed, shares[i]);
}
