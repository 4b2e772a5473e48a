/* Loads that add one feature to a plain one, to show what that feature costs. */
#include "bench.h"

enum {
    QOSES = 1000,
    DATA_PER_WORKER = 100,
    INPUTS = 3,
    MOST_REPLICAS = 200 /* On one worker, beyond which the host evicts. */
};

static void add_limited_qos(struct cluster *c, const char *name, int64_t millicores)
{
    lsched_qos_spec spec = {.size = sizeof spec, .name = name};
    spec.limit.resources.millicores =
        millicores > WORKER_CORES * LSCHED_CORE ? millicores : WORKER_CORES * LSCHED_CORE;
    CALL(c, lsched_qos_add, &spec);
}

static int64_t all_millicores(const struct cluster *c)
{
    return (int64_t)c->settings.workers * WORKER_CORES * LSCHED_CORE;
}

void set_up_one_qos(struct cluster *c)
{
    add_limited_qos(c, c->label_names[0], 2 * all_millicores(c));
}

/* A QOS may have four times an equal part, or if it is tight half of one. */
static void add_many_qoses(struct cluster *c, bool some_tight)
{
    for (uint32_t q = 0; q < QOSES; q++)
        add_limited_qos(c, c->label_names[q],
                        all_millicores(c) / QOSES * (some_tight && q % 10 == 0 ? 1 : 8) / 2);
}

void set_up_qoses(struct cluster *c)
{
    add_many_qoses(c, false);
}

void set_up_tight_qoses(struct cluster *c)
{
    add_many_qoses(c, true);
}

void describe_one_qos(struct cluster *c, uint32_t slot)
{
    (void)slot;
    c->spec.qos = c->label_names[0];
}

void describe_qos(struct cluster *c, uint32_t slot)
{
    struct job job;

    job_of_slot(&c->settings, slot, &job);
    c->spec.qos = c->label_names[job.user % QOSES];
}

/* They never end, and take half a core each so that the others still fit. */
void set_up_pinned_tasks(struct cluster *c)
{
    lsched_task_spec spec = {.size = sizeof spec, .request.millicores = LSCHED_CORE / 2};
    lsched_worker_spec worker = {.size = sizeof worker, .total = worker_total(&c->settings)};
    lsched_assignment next = {.size = sizeof next};

    worker.total.millicores += spec.request.millicores;
    for (worker.id = 1; worker.id <= c->settings.workers; worker.id++) {
        spec.id = spec.worker = worker.id;
        CALL(c, lsched_worker_update, &worker, LSCHED_WORKER_SET_TOTAL);
        CALL(c, lsched_task_submit, &spec);
        CALL(c, lsched_next, &next);
    }
}

static const char *own_name(struct cluster *c, uint64_t number)
{
    char *digit = c->own_name;
    for (; number != 0; number >>= 5)
        *digit++ = (char)('A' + number % 32);
    *digit = '\0';
    return c->own_name;
}

void describe_own_account(struct cluster *c, uint32_t slot)
{
    lsched_account_spec spec = {.size = sizeof spec, .name = own_name(c, 1 + slot)};
    lsched_status status = lsched_account_remove(c->s, spec.name);

    if (status != LSCHED_E_UNKNOWN_ACCOUNT)
        after(c, "lsched_account_remove", status);
    CALL(c, lsched_account_add, &spec);
    c->spec.account = spec.name;
}

void describe_dependency(struct cluster *c, uint32_t slot)
{
    bool queues = slot >= c->settings.workers * WORKER_CORES / 4 && slot + 1 == c->slots;

    c->id_lists[0] = c->id_lists[1];
    c->id_lists[1] = c->spec.id;
    c->spec.dependencies = c->id_lists;
    c->spec.dependency_count = queues && c->running_count > 0 && c->step_ns == 0;
}

void describe_preferred(struct cluster *c, uint32_t slot)
{
    c->id_lists[0] = 1 + slot % c->settings.workers;
    c->spec.preferred = c->id_lists;
    c->spec.preferred_count = 1;
}

void describe_own_labels(struct cluster *c, uint32_t slot)
{
    c->own_labels[0] = c->label_names[slot % LABELS];
    c->own_labels[1] = c->label_names[slot / LABELS % LABELS];
    c->own_labels[2] = own_name(c, c->serial);
    c->spec.any_labels = c->own_labels;
    c->spec.any_label_count = 3;
}

static uint32_t data_count(const struct cluster *c)
{
    return (uint32_t)c->settings.workers * DATA_PER_WORKER;
}

/* Each item has from 1 MiB to 1 GiB, and starts on one worker. */
void set_up_data(struct cluster *c)
{
    lsched_data_spec spec = {.size = sizeof spec};

    for (spec.id = 1; spec.id <= data_count(c); spec.id++) {
        spec.bytes = (1 + random_below(&c->random, 1024)) * LSCHED_MIB;
        CALL(c, lsched_data_add, &spec);
        CALL(c, lsched_data_add_replica, spec.id, 1 + spec.id % c->settings.workers);
    }
}

/* One input is among the few that many tasks read. */
void describe_inputs(struct cluster *c, uint32_t slot)
{
    (void)slot;
    for (int i = 0; i < INPUTS; i++)
        c->id_lists[i] = 1 + random_below(&c->random, i == 0 ? DATA_PER_WORKER : data_count(c));
    c->spec.inputs = c->id_lists;
    c->spec.input_count = INPUTS;
}

/* The workers take turns at having their oldest replicas evicted. */
void turn_a_reader_over(struct cluster *c)
{
    lsched_replica_info oldest[INPUTS];
    uint64_t worker = 1 + c->changes++ % c->settings.workers;
    size_t count;

    CALL(c, lsched_replica_list, 0, worker, oldest, sizeof *oldest, INPUTS, &count);
    for (size_t i = 0; i < INPUTS && count > MOST_REPLICAS; i++) {
        if (oldest[i].users == 0)
            CALL(c, lsched_data_remove_replica, oldest[i].data, worker);
    }
    turn_one_task_over(c);
}
