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

void job_of_slot(const struct settings *settings, uint32_t slot, struct job *job)
{
    struct draw d = {settings, slot, settings->seed << SLOT_BITS | slot, job};
    *job = (struct job){0};
    settings->load->draw(&d);
}

#define NEARLY_FULL .workers = 10000, .events = 200000, .spare_room = true, .scannable = true
#define FULL .workers = 10000, .queued = 200000, .users = USERS
#define USUAL FULL, .events = 100000
#define HARD FULL, .events = 10000

const struct load loads[] = {
    {"uniform", "16-core workers, 95% full of one-core tasks", one_core, NEARLY_FULL},
    {"nofit", "uniform; an event submits a 17-core task, schedules, cancels and forgets it",
     one_core_or_too_large, NEARLY_FULL, .event = EVENT_NO_FIT},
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
     .workers = 1000, .queued = 20000, .events = 1000, .users = USERS, .scannable = true},
    {"submit-order", "distinct, without fair share, across 2,000 limited accounts", distinct, HARD,
     .option_flags = LSCHED_OPT_NO_FAIR_SHARE, .limits = LIMITS_USERS, .scannable = true},
    {"partitions", "shapes; each worker has one of 1,000 labels, and each task needs one", labelled,
     HARD, .labels = LABELS_DISJOINT},
    {"labels", "shapes; tasks need 1,000 sets of 10 labels, of which a worker has most", labelled,
     .workers = 1000, .queued = 50000, .events = 2000, .users = USERS,
     .labels = LABELS_OVERLAPPING},
    {"pinned", "shapes, with 10,000 tasks that each need one particular worker", some_pinned, HARD},
    {"reservations", "time-limits; tasks run to their limits, and reservations are made at once",
     distinct_time_limits, HARD, .option_flags = LSCHED_OPT_RESERVE_AT_ONCE,
     .event = EVENT_DEADLINE},
    {"time-limits", "shapes, with time limits all different", distinct_time_limits, HARD,
     .time_limits = true},
    {"big-worker", "100,000 tasks with time limits on one worker, which large tasks reserve",
     mostly_one_core, .workers = 1, .queued = 200000, .events = 10000, .worker_cores = 110000,
     .option_flags = LSCHED_OPT_RESERVE_AT_ONCE, .time_limits = true},
    {"remove-workers", "shapes; an event removes a busy worker, takes the events and schedules",
     shapes, HARD, .event = EVENT_REMOVE_WORKER},
    {"rebuild", "shapes; an event moves a user to the root, which rebuilds the whole index", shapes,
     FULL, .events = 10, .event = EVENT_MOVE_ACCOUNT},
};

const size_t load_count = sizeof loads / sizeof *loads;
