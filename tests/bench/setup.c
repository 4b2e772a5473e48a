/* Builds the cluster of a load and fills it with tasks. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

#define MEAN_RUN_TIME (10 * LSCHED_MINUTE)

lsched_stats cluster_stats(struct cluster *c)
{
    lsched_stats stats = {.size = sizeof stats};
    CALL(c, lsched_get_stats, &stats);
    return stats;
}

static void add_accounts(struct cluster *c)
{
    bool grouped = c->settings.load->users == USERS;
    name_text group = "";
    for (uint32_t user = 1; user <= c->settings.load->users; user++) {
        lsched_account_spec spec = {.size = sizeof spec, .name = group};
        if (grouped && (user == 1 || group_of_user(user) != group_of_user(user - 1))) {
            snprintf(group, sizeof group, "group%u", group_of_user(user));
            CALL(c, lsched_account_add, &spec);
        }
        snprintf(c->user_names[user], sizeof(name_text), "user%u", user);
        spec.name = c->user_names[user];
        spec.parent = grouped ? group : NULL;
        spec.limit.resources.millicores = user_limit_millicores(&c->settings, user);
        CALL(c, lsched_account_add, &spec);
    }
}

static void add_urgent_qos(struct cluster *c)
{
    lsched_qos_spec spec = {.size = sizeof spec, .name = "urgent", .priority = 1};
    spec.limit.resources.millicores = urgent_limit_millicores(&c->settings);
    if (spec.limit.resources.millicores != 0)
        CALL(c, lsched_qos_add, &spec);
}

static size_t labels_of_bits(const struct cluster *c, uint32_t bits, const char **names)
{
    size_t count = 0;
    for (uint32_t label = 0; label < LABELS; label++)
        if (bits >> label & 1)
            names[count++] = c->label_names[label];
    return count;
}

static void name_label_sets(struct cluster *c)
{
    for (uint32_t label = 0; label < LABEL_SETS; label++)
        snprintf(c->label_names[label], sizeof(name_text), "label%u", label);
    for (uint32_t set = 1; set <= LABEL_SETS; set++) {
        c->label_sets[set].names[0] = c->label_names[set - 1];
        c->label_sets[set].count = 1;
        if (c->settings.load->labels == LABELS_OVERLAPPING)
            c->label_sets[set].count = labels_of_bits(c, set, c->label_sets[set].names);
    }
}

static size_t worker_labels(struct cluster *c, uint64_t worker, const char **names)
{
    if (c->settings.load->labels == LABELS_NONE)
        return 0;
    if (c->settings.load->labels == LABELS_DISJOINT) {
        names[0] = c->label_names[worker % LABEL_SETS];
        return 1;
    }
    /* Each label is there three times in four. */
    uint32_t bits = random_below(&c->random, 1 << LABELS);
    c->worker_labels[worker - 1] = bits | random_below(&c->random, 1 << LABELS);
    return labels_of_bits(c, c->worker_labels[worker - 1], names);
}

static void add_workers(struct cluster *c)
{
    const char *names[LABELS];
    lsched_worker_spec spec = {.size = sizeof spec, .labels = names};
    spec.total = worker_total(&c->settings);
    c->worker_labels = zeroed(c->settings.workers, sizeof *c->worker_labels);
    for (spec.id = 1; spec.id <= c->settings.workers; spec.id++) {
        spec.label_count = worker_labels(c, spec.id, names);
        CALL(c, lsched_worker_add, &spec);
    }
}

static uint64_t queued(const struct cluster *c)
{
    return c->slots - c->running_count;
}

/* Returns how many tasks started. */
static uint64_t add_tasks(struct cluster *c, uint64_t count)
{
    size_t running_before = c->running_count;
    if (c->slots + count >= MAX_SLOTS)
        die("a load holds fewer than %u tasks", MAX_SLOTS);
    for (; count > 0; count--)
        submit(c, c->slots++);
    schedule(c);
    return c->running_count - running_before;
}

/* In small batches, so that what runs is a fair sample of what is asked for. */
static void fill_workers(struct cluster *c)
{
    if (c->settings.load->spare_room) {
        add_tasks(c, tasks_with_spare_room(&c->settings));
        return;
    }
    uint64_t batch = c->settings.workers / 8 + 16;
    while (add_tasks(c, batch) > batch / 8 && queued(c) + batch < c->settings.queued)
        continue;
}

/* The few tasks that start in a gap meanwhile are counted against those that stay queued. */
static void fill_queue(struct cluster *c)
{
    size_t bytes_before = c->meter.bytes;
    uint64_t queued_before = queued(c);
    while (queued(c) < c->settings.queued)
        add_tasks(c, c->settings.queued - queued(c));
    if (queued(c) > queued_before)
        c->bytes_per_queued_task =
            ((double)c->meter.bytes - (double)bytes_before) / (double)(queued(c) - queued_before);
}

void cluster_set_up(struct cluster *c)
{
    lsched_allocator allocator = meter_allocator(&c->meter);
    lsched_options options = {
        .size = sizeof options, .flags = c->settings.load->option_flags, .allocator = &allocator};
    lsched_error error;
    if (lsched_create(&options, &c->s, &error) != LSCHED_OK)
        die("%s", error.message);

    c->random = ~c->settings.seed;
    c->spec = (lsched_task_spec){.size = sizeof c->spec, .loss_retries = LSCHED_MAX_RETRIES};
    name_label_sets(c);
    c->meter.clock = c->settings.clock;
    meter_restart(&c->meter);

    if (!c->settings.load->own_cluster) {
        add_accounts(c);
        add_urgent_qos(c);
        add_workers(c);
    }
    if (c->settings.load->set_up != NULL)
        c->settings.load->set_up(c);
    fill_workers(c);
    fill_queue(c);
    c->step_ns = MEAN_RUN_TIME / (int64_t)(c->running_count > 0 ? c->running_count : 1);
}

void cluster_tear_down(struct cluster *c)
{
    lsched_destroy(c->s);
    if (c->meter.bytes != 0)
        die("%zu bytes were not given back", c->meter.bytes);
    free(c->running);
    free(c->endings);
    free(c->ids);
    free(c->worker_labels);
    free(c->steps);
}
