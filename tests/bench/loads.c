/* The loads: what their workers have, what their tasks ask for, and their limits. */
#include "bench.h"

#define MEMORY_SIZES 100000
#define PINNED_TASKS 10000
#define PINNED_EVERY 20

/* A job being drawn. The random numbers are the same each time for the same slot and seed. */
struct draw {
    const struct settings *settings;
    uint32_t slot;
    uint64_t random;
    struct job *job;
};

static uint32_t below(struct draw *d, uint32_t bound)
{
    return random_below(&d->random, bound);
}

lsched_resources worker_total(const struct settings *settings)
{
    int64_t cores = settings->load->worker_cores != 0 ? settings->load->worker_cores : WORKER_CORES;
    return (lsched_resources){.millicores = cores * LSCHED_CORE,
                              .memory_bytes = cores * 4 * LSCHED_GIB,
                              .disk_bytes = cores * 16 * LSCHED_GIB};
}

uint32_t tasks_with_spare_room(const struct settings *settings)
{
    return (uint32_t)(settings->workers * WORKER_CORES * 95 / 100);
}

uint32_t group_of_user(uint32_t user)
{
    return (user - 1) / (USERS / GROUPS);
}

/* A part of the cluster, but never so little that the largest task could not run. */
static int64_t part_of_cluster(const struct settings *settings, int64_t parts)
{
    int64_t cores = (int64_t)settings->workers * WORKER_CORES / parts;
    return (cores > WORKER_CORES ? cores : WORKER_CORES) * LSCHED_CORE;
}

/* Half of the users may have half of an equal part; the others twice, so the cluster fills. */
int64_t user_limit_millicores(const struct settings *settings, uint32_t user)
{
    if (settings->load->limits == LIMITS_NONE || user == 0)
        return 0;
    if (settings->load->limits == LIMITS_ONE_USER)
        return LSCHED_CORE;
    return part_of_cluster(settings, user % 2 == 0 ? USERS * 2 : USERS / 2);
}

/* A quarter of the tasks are urgent and go first, so a tenth of the cluster is never enough. */
int64_t urgent_limit_millicores(const struct settings *settings)
{
    return settings->load->limits == LIMITS_USERS_AND_QOS ? part_of_cluster(settings, 10) : 0;
}

static void one_core(struct draw *d)
{
    d->job->millicores = LSCHED_CORE;
}

static void one_core_or_too_large(struct draw *d)
{
    bool fits = d->slot < tasks_with_spare_room(d->settings);
    d->job->millicores = (fits ? 1 : WORKER_CORES + 1) * LSCHED_CORE;
}

static void one_core_or_backlog(struct draw *d)
{
    one_core(d);
    d->job->user = d->slot < tasks_with_spare_room(d->settings) ? 0 : 1;
}

static void user_and_cores(struct draw *d)
{
    d->job->user = 1 + below(d, USERS);
    d->job->millicores = LSCHED_CORE << below(d, 5);
}

static void shapes(struct draw *d)
{
    user_and_cores(d);
    d->job->memory_bytes = LSCHED_GIB << 2 * below(d, 3);
}

static void distinct(struct draw *d)
{
    user_and_cores(d);
    d->job->memory_bytes = 128 * LSCHED_MIB + below(d, MEMORY_SIZES) * 160 * LSCHED_KIB;
}

static void distinct_in_two_qoses(struct draw *d)
{
    distinct(d);
    d->job->urgent = below(d, 4) == 0;
}

static void two_distinct(struct draw *d)
{
    distinct(d);
    d->job->disk_bytes = 512 * LSCHED_MIB + below(d, MEMORY_SIZES) * 640 * LSCHED_KIB;
}

static void three_distinct(struct draw *d)
{
    two_distinct(d);
    d->job->millicores = 100 + below(d, 8 * LSCHED_CORE);
}

static void opposed(struct draw *d)
{
    int64_t millicores = 1 + below(d, WORKER_CORES * LSCHED_CORE - 1);
    d->job->user = 1 + below(d, USERS);
    d->job->millicores = millicores;
    d->job->memory_bytes = (WORKER_CORES * LSCHED_CORE - millicores) * 4 * LSCHED_MIB;
}

static void labelled(struct draw *d)
{
    shapes(d);
    d->job->labels = 1 + below(d, LABEL_SETS);
}

static void some_pinned(struct draw *d)
{
    shapes(d);
    if (d->slot % PINNED_EVERY == 0 && d->slot / PINNED_EVERY < PINNED_TASKS)
        d->job->worker = (uint32_t)(1 + d->slot / PINNED_EVERY % d->settings->workers);
}

static void any_time_limit(struct draw *d)
{
    d->job->time_limit_ns = 30 * LSCHED_MINUTE + below(d, 12600000) * LSCHED_MILLISECOND;
}

static void distinct_time_limits(struct draw *d)
{
    shapes(d);
    any_time_limit(d);
}

static void mostly_one_core(struct draw *d)
{
    d->job->millicores = (below(d, 1000) == 0 ? 100 : 1) * LSCHED_CORE;
    any_time_limit(d);
}

/* Sizes that do not add up to a worker leave gaps, in which small tasks overtake large ones. */
static void odd_sizes(struct draw *d)
{
    d->job->user = 1 + below(d, USERS);
    d->job->millicores = (below(d, 2) == 0 ? 1 : 2 + below(d, 11)) * LSCHED_CORE;
    any_time_limit(d);
}

static void shapes_of_nobody(struct draw *d)
{
    shapes(d);
    d->job->user = 0;
}

static void as_described(struct draw *d)
{
    (void)d;
}

void job_of_slot(const struct settings *settings, uint32_t slot, struct job *job)
{
    struct draw d = {settings, slot, settings->seed << SLOT_BITS | slot, job};
    *job = (struct job){0};
    settings->load->draw(&d);
}

#define NEARLY_FULL                                                                                \
    .workers = 10000, .events = 200000, .warmup = 100000, .spare_room = true, .scannable = true
#define FULL .workers = 10000, .queued = 200000, .users = USERS
#define USUAL FULL, .events = 100000, .warmup = 100000
#define HARD FULL, .events = 10000, .warmup = 10000

#define SITE                                                                                       \
    .workers = 10000, .queued = 200000, .events = 100000, .warmup = 100000, .own_cluster = true,   \
    .own_clock = true

const struct load loads[] = {
    {"mixed", "three sizes of worker, 12 label sets, 20 sizes, 4 limited QOSes, 2,000 uneven users",
     as_described, end_the_next_task, set_up_mixed, describe_mixed, SITE},
    {"everything",
     "mixed, with limits, time limits, GPUs, preferences, dependencies and workers that go",
     as_described, end_the_next_task_or_worker, set_up_everything, describe_everything, SITE},

    {"uniform", "16-core workers, 95% full of one-core tasks", one_core, NEARLY_FULL},
    {"nofit", "uniform; an event submits a 17-core task, schedules, cancels and forgets it",
     one_core_or_too_large, NEARLY_FULL, .event = offer_a_task_that_fits_nowhere},
    {"shapes", "a full cluster, 15 request shapes, 2,000 users in 50 accounts", shapes, USUAL,
     .scannable = true},
    {"distinct", "shapes, with 100,000 memory sizes", distinct, USUAL, .scannable = true},
    {"limits", "distinct, with a limit on each user and on a QOS of higher priority",
     distinct_in_two_qoses, USUAL, .limits = LIMITS_USERS_AND_QOS, .scannable = true},
    {"blocked", "uniform, beside a backlog that one account's limit blocks", one_core_or_backlog,
     NEARLY_FULL, .queued = 1000000, .users = 1, .limits = LIMITS_ONE_USER},

    {"distinct2", "distinct, with 100,000 disk sizes too", two_distinct, HARD, .scannable = true},
    {"distinct3", "distinct2, with 8,000 amounts of cores too", three_distinct, HARD,
     .scannable = true},
    {"opposed", "16,000 requests, in which more cores always mean less memory", opposed,
     .workers = 1000, .queued = 20000, .events = 1000, .warmup = 1000, .users = USERS,
     .scannable = true},
    {"submit-order", "distinct, without fair share, across 2,000 limited accounts", distinct, HARD,
     .option_flags = LSCHED_OPT_NO_FAIR_SHARE, .limits = LIMITS_USERS, .scannable = true},
    {"partitions", "shapes; each worker has one of 1,000 labels, and each task needs one", labelled,
     HARD, .labels = LABELS_DISJOINT},
    {"labels", "shapes; tasks need 1,000 sets of 10 labels, of which a worker has most", labelled,
     HARD, .labels = LABELS_OVERLAPPING, .scannable = true},
    {"pinned", "shapes, with 10,000 tasks that each need one particular worker", some_pinned, HARD},
    {"reservations", "time-limits; tasks run to their limits, and reservations are made at once",
     distinct_time_limits, HARD, .option_flags = LSCHED_OPT_RESERVE_AT_ONCE,
     .event = end_the_task_that_is_due, .own_clock = true},
    {"time-limits", "shapes, with time limits all different", distinct_time_limits, HARD,
     .time_limits = true},
    {"big-worker", "100,000 tasks with time limits on one worker, which large tasks reserve",
     mostly_one_core, .workers = 1, .queued = 200000, .events = 10000, .worker_cores = 110000,
     .option_flags = LSCHED_OPT_RESERVE_AT_ONCE, .time_limits = true},
    {"remove-workers", "shapes; an event removes a busy worker, takes the events and schedules",
     shapes, FULL, .event = remove_a_worker},
    {"move-accounts", "shapes; an event moves a user, with all its tasks, to the root", shapes,
     FULL, .events = 100, .event = move_an_account},
    {"first-uses",
     "shapes; the first time limit, disk, exclusive task, task with no cores and worker's end",
     shapes, FULL, .events = 1000, .event = use_something_new},

    {"reserved",
     "tasks of 1 to 12 cores that run to their time limits, so most workers are reserved",
     odd_sizes, USUAL, .event = end_the_task_that_is_due, .own_clock = true},
    {"data", "shapes; each task reads three of 100 data items a worker, and the host evicts",
     shapes, USUAL, .set_up = set_up_data, .describe = describe_inputs,
     .event = turn_a_reader_over},
    {"one-qos", "shapes, in a QOS with a limit that it does not reach", shapes, USUAL,
     .set_up = set_up_one_qos, .describe = describe_one_qos},
    {"qoses", "one-qos, with 1,000 limited QOSes, each for two users", shapes, USUAL,
     .set_up = set_up_qoses, .describe = describe_qos},
    {"tight-qoses", "qoses, of which one in ten is at its limit", shapes, USUAL,
     .set_up = set_up_tight_qoses, .describe = describe_qos},
    {"beside-pinned", "uniform, beside a running task for each worker that needs just that one",
     one_core, NEARLY_FULL, .set_up = set_up_pinned_tasks},
    {"new-worker", "uniform; an event adds a worker, schedules and removes it", one_core,
     NEARLY_FULL, .event = replace_an_idle_worker},
    {"new-beside-pinned", "new-worker, on the cluster of beside-pinned", one_core, NEARLY_FULL,
     .set_up = set_up_pinned_tasks, .event = replace_an_idle_worker},
    {"own-accounts", "shapes; each task has an account, which comes and goes with it",
     shapes_of_nobody, USUAL, .describe = describe_own_account},
    {"dependencies", "shapes; each task that queues depends on the one before", shapes, FULL,
     .events = 1, .describe = describe_dependency},
    {"preferred", "shapes; each task prefers one worker", shapes, USUAL,
     .describe = describe_preferred},
    {"own-labels",
     "labels; each task accepts any of two labels that workers have, or one of its own", shapes,
     .workers = 1000, .queued = 20000, .events = 1000, .users = USERS, .labels = LABELS_OVERLAPPING,
     .describe = describe_own_labels},
};

const size_t load_count = sizeof loads / sizeof *loads;
