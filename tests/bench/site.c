/* mixed and everything: a site that uses many features at once, and whose tasks have run times. */
#include "bench.h"

#include <stdio.h>

enum {
    POOLS = 4,
    FEATURES = 3,
    QOSES = 4,
    USERS_PER_LAB = 10,
    MEAN_WORKER_CORES = 37,
    EVENTS_PER_REPLACEMENT = 50
};

static const char *const pools[POOLS] = {"north", "south", "east", "west"};
static const char *const features[FEATURES] = {"avx512", "ssd", "infiniband"};
static const char *const qoses[QOSES] = {"normal", "long", "high", "debug"};

/* Users and labs keep their ratio to the workers: 2,000 and 200 for 10,000. */
static uint32_t user_count(const struct cluster *c)
{
    uint64_t users = c->settings.workers / 5;
    return users < USERS_PER_LAB ? USERS_PER_LAB : users < USERS ? (uint32_t)users : USERS;
}

static int64_t percent_of_cores(const struct cluster *c, int64_t percent)
{
    return (int64_t)c->settings.workers * MEAN_WORKER_CORES * LSCHED_CORE * percent / 100;
}

static void add_qoses(struct cluster *c)
{
    static const int64_t percent[QOSES] = {80, 25, 15, 3};
    for (int q = 0; q < QOSES; q++) {
        lsched_qos_spec spec = {.size = sizeof spec, .name = qoses[q], .priority = q >= 2};
        spec.limit.resources.millicores = percent_of_cores(c, percent[q]);
        CALL(c, lsched_qos_add, &spec);
    }
}

/* With limits, a user may have twice an equal part, and a lab half as much again as one. */
static void add_labs(struct cluster *c, bool limited)
{
    int64_t part = limited ? percent_of_cores(c, 100) / user_count(c) : 0;
    name_text lab = "";
    for (uint32_t user = 1; user <= user_count(c); user++) {
        lsched_account_spec spec = {.size = sizeof spec, .name = lab};
        if ((user - 1) % USERS_PER_LAB == 0) {
            snprintf(lab, sizeof lab, "lab%u", user / USERS_PER_LAB);
            spec.limit.resources.millicores = part * USERS_PER_LAB * 3 / 2;
            CALL(c, lsched_account_add, &spec);
        }
        snprintf(c->user_names[user], sizeof(name_text), "user%u", user);
        spec.name = c->user_names[user];
        spec.parent = lab;
        spec.limit.resources.millicores = 2 * part;
        CALL(c, lsched_account_add, &spec);
    }
}

static void add_site_worker(struct cluster *c, uint64_t id, bool everything)
{
    static const int64_t cores[] = {16, 32, 64}, gibibytes[] = {64, 256, 256};
    uint64_t random = c->settings.seed << 32 | id;
    uint32_t size = random_below(&random, 3);
    const char *labels[1 + FEATURES] = {pools[random_below(&random, POOLS)]};
    lsched_worker_spec spec = {.size = sizeof spec, .id = id, .labels = labels, .label_count = 1};

    spec.total.millicores = cores[size] * LSCHED_CORE;
    spec.total.memory_bytes = gibibytes[size] * LSCHED_GIB;
    for (int f = 0; f < FEATURES; f++) {
        if (random_below(&random, 2) == 0)
            labels[spec.label_count++] = features[f];
    }
    if (everything && size == 1)
        spec.total.milligpus = 4 * LSCHED_GPU;
    if (everything && random_below(&random, 4) == 0)
        spec.end_ns =
            c->now_ns + 12 * LSCHED_HOUR + random_below(&c->random, 86400) * LSCHED_SECOND;
    CALL(c, lsched_worker_add, &spec);
}

static void set_up_site(struct cluster *c, bool everything)
{
    add_qoses(c);
    add_labs(c, everything);
    for (uint64_t id = 1; id <= c->settings.workers; id++)
        add_site_worker(c, id, everything);
}

void set_up_mixed(struct cluster *c)
{
    set_up_site(c, false);
}

void set_up_everything(struct cluster *c)
{
    c->ids = zeroed(MAX_SLOTS, sizeof *c->ids);
    set_up_site(c, true);
}

/* From 1 minute to 2 hours, and 30 minutes on average. */
static int64_t run_time(uint64_t task)
{
    int64_t seconds = random_below(&task, 7140);
    return LSCHED_MINUTE + seconds * random_below(&task, 1000) * LSCHED_MILLISECOND;
}

static uint64_t describe_site_task(struct cluster *c, uint32_t slot)
{
    static const uint8_t qos_by_tenth[] = {0, 0, 0, 0, 0, 0, 1, 1, 2, 3};
    uint64_t random = c->settings.seed << SLOT_BITS | slot;
    uint32_t users = user_count(c), set = random_below(&random, 12);
    int64_t cores = INT64_C(1) << random_below(&random, 5);
    lsched_task_spec *spec = &c->spec;

    /* The busiest tenth of the users have a third of the tasks, and are spread over the labs. */
    uint32_t rank = random_below(&random, 1 + random_below(&random, users));
    spec->account = c->user_names[1 + rank * 7 % users];
    spec->qos = qoses[qos_by_tenth[random_below(&random, 10)]];
    spec->request.millicores = cores * LSCHED_CORE;
    spec->request.memory_bytes = cores * LSCHED_GIB << random_below(&random, 4);

    /* Each pool by itself, and with one or two features. */
    c->own_labels[0] = pools[set % POOLS];
    c->own_labels[1] = features[set % FEATURES];
    c->own_labels[2] = features[(set + 1) % FEATURES];
    spec->labels = c->own_labels;
    spec->label_count = 1 + set / POOLS;
    return random;
}

void describe_mixed(struct cluster *c, uint32_t slot)
{
    describe_site_task(c, slot);
}

/* One task in ten needs a GPU, one prefers a worker, and one depends on another. */
void describe_everything(struct cluster *c, uint32_t slot)
{
    uint64_t random = describe_site_task(c, slot);
    lsched_task_spec *spec = &c->spec;
    int64_t run = run_time(spec->id);

    spec->time_limit_ns = run + run / 1000 * (1 + random_below(&c->random, 2000));
    spec->request.milligpus = random_below(&random, 10) == 0 ? LSCHED_GPU : 0;
    c->id_lists[0] = 1 + random_below(&random, (uint32_t)c->settings.workers);
    spec->preferred = &c->id_lists[0];
    spec->preferred_count = random_below(&random, 10) == 0;
    spec->dependencies = &c->ids[slot > 0 ? random_below(&random, slot) : 0];
    spec->dependency_count = slot > 0 && random_below(&random, 10) == 0;
    c->ids[slot] = spec->id;
}

static void push_ending(struct cluster *c, struct ending ending)
{
    size_t at = c->ending_count++;
    if (at == c->ending_capacity)
        c->endings = grown(c->endings, &c->ending_capacity, sizeof *c->endings);
    for (; at > 0 && ending.time_ns < c->endings[(at - 1) / 2].time_ns; at = (at - 1) / 2)
        c->endings[at] = c->endings[(at - 1) / 2];
    c->endings[at] = ending;
}

static struct ending pop_ending(struct cluster *c)
{
    if (c->ending_count == 0)
        die("no task is running; give more --workers or --queued");
    struct ending first = c->endings[0], last = c->endings[--c->ending_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < c->ending_count; at = child) {
        child += child + 1 < c->ending_count &&
                 c->endings[child + 1].time_ns < c->endings[child].time_ns;
        if (last.time_ns <= c->endings[child].time_ns)
            break;
        c->endings[at] = c->endings[child];
    }
    c->endings[at] = last;
    return first;
}

void end_the_next_task(struct cluster *c)
{
    struct attempt old;
    lsched_status status;

    while (c->running_count > 0) {
        struct attempt started = c->running[--c->running_count];
        push_ending(c, (struct ending){c->now_ns + run_time(started.task), started});
    }
    /* An attempt whose worker was replaced is over already. */
    do {
        struct ending ending = pop_ending(c);
        old = ending.attempt;
        CALL(c, lsched_set_time, c->now_ns = ending.time_ns);
        status = lsched_task_finished(c->s, old.task, old.token, LSCHED_DISK_AS_GRANTED);
    } while (status == LSCHED_E_STALE);
    after(c, "lsched_task_finished", status);
    CALL(c, lsched_task_retrieved, old.task, old.token);
    CALL(c, lsched_task_forget, old.task);
    submit(c, slot_of(old.task));
    schedule(c);
}

void end_the_next_task_or_worker(struct cluster *c)
{
    if (++c->changes % EVENTS_PER_REPLACEMENT == 0) {
        uint64_t id = 1 + random_below(&c->random, (uint32_t)c->settings.workers);
        CALL(c, lsched_worker_remove, id);
        add_site_worker(c, id, true);
        take_events(c);
    }
    end_the_next_task(c);
}
