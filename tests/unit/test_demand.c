/* What the queue could use. */
#include "support/story.h"

static lsched_demand demand_of(lsched *s, const char *qos)
{
    lsched_demand demand = {.size = sizeof demand};

    assert_ok(lsched_get_demand(s, qos, &demand));
    return demand;
}

static uint64_t count_workers(lsched *s, const lsched_worker_spec *shape)
{
    uint64_t workers;

    assert_ok(lsched_workers_needed(s, shape, &workers));
    return workers;
}

#define needed(s, ...) count_workers(s, WORKER(__VA_ARGS__))

static void demand_is_the_count_sum_and_largest_for_each_qos(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_qos(s, .name = "gpu");
    assert_int_equal(demand_of(s, NULL).tasks, 0);
    submit_copies(s, 3, TASK(.id = 1, .request.memory_bytes = GIB(5)));
    submit(s, .id = 4, .qos = "gpu", .request = {.millicores = CORES(4), .milligpus = GPUS(2)});

    lsched_demand all = demand_of(s, NULL);
    assert_true(all.tasks == 4 && all.total.millicores == CORES(7));
    assert_true(all.total.memory_bytes == GIB(15) && all.total.milligpus == GPUS(2));
    assert_true(all.largest.millicores == CORES(4) && all.largest.memory_bytes == GIB(5));
    assert_true(demand_of(s, "").tasks == 3 && demand_of(s, "").largest.millicores == CORES(1));
    assert_true(demand_of(s, "gpu").tasks == 1 && demand_of(s, "gpu").total.memory_bytes == 0);

    add_worker(s, .id = 1, .total = {.millicores = CORES(4), .milligpus = GPUS(2)});
    assert_starts(s, 4);
    assert_ok(lsched_task_cancel(s, 1));
    all = demand_of(s, NULL);
    assert_true(all.tasks == 2 && all.total.memory_bytes == GIB(10) &&
                all.largest.millicores == CORES(1));
}

/* One runs, and one task waits for each of six things. */
static lsched *open_with_every_wait(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    add_account(s, .name = "ana", .limit.resources.millicores = CORES(3));
    add_data(s, .id = 1, .flags = LSCHED_DATA_TEMPORARY);
    submit_copies(s, 2, TASK(.id = 1, .account = "ana"));
    submit(s, .id = 3, .account = "ana", .request.millicores = CORES(3));
    submit(s, .id = 4, .flags = LSCHED_TASK_FLAG_HELD);
    submit(s, .id = 5, .not_before_ns = SECONDS(5));
    submit(s, .id = 6, .dependencies = IDS(1), .dependency_count = 1);
    submit(s, .id = 7, INPUTS(1));
    assert_int_equal(start_all(s), 1);
    return s;
}

static void only_tasks_that_wait_for_workers_alone_count(void **state)
{
    lsched *s = open_with_every_wait(state);

    assert_true(demand_of(s, NULL).tasks == 1 && demand_of(s, NULL).total.millicores == CORES(1));
    assert_int_equal(needed(s, .total.millicores = CORES(1)), 1);
    at_second(s, 5);
    assert_ok(lsched_task_release(s, 4));
    assert_ok(lsched_data_add_replica(s, 1, 1));
    assert_int_equal(demand_of(s, NULL).tasks, 4);
    finish_and_retrieve(s, 1);
    assert_true(demand_of(s, NULL).tasks == 6 && demand_of(s, NULL).total.millicores == CORES(8));
}

static void every_reason_is_counted_in_one_call(void **state)
{
    lsched *s = open_with_every_wait(state);
    lsched_reason_counts counts = {.size = sizeof counts};
    const lsched_reason_counts expected = {.size = sizeof expected,
                                           .tasks = {[LSCHED_REASON_HELD] = 1,
                                                     [LSCHED_REASON_NOT_BEFORE] = 1,
                                                     [LSCHED_REASON_DEPENDENCY] = 1,
                                                     [LSCHED_REASON_DATA] = 1,
                                                     [LSCHED_REASON_LIMIT] = 1,
                                                     [LSCHED_REASON_TOO_LARGE] = 1,
                                                     [LSCHED_REASON_CAPACITY] = 5}};

    assert_ok(lsched_count_reasons(s, NULL, &counts));
    assert_memory_equal(&counts, &expected, sizeof counts);
    finish(s, 1);
    assert_ok(lsched_count_reasons(s, FILTER(.account = "ana"), &counts));
    assert_true(counts.tasks[0] == 1 && counts.tasks[LSCHED_REASON_TOO_LARGE] == 1 &&
                counts.tasks[LSCHED_REASON_HELD] == 0);
}

static void sums_stop_at_the_largest_number(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    submit_copies(s, 129, TASK(.id = 1, .request.disk_bytes = LSCHED_MAX_AMOUNT));
    assert_int_equal(demand_of(s, NULL).total.disk_bytes, INT64_MAX);
    for (uint64_t id = 1; id <= 127; id++)
        assert_ok(lsched_task_cancel(s, id));
    assert_int_equal(demand_of(s, NULL).total.disk_bytes, 2 * LSCHED_MAX_AMOUNT);
}

static void workers_are_counted_by_packing_and_not_by_sums(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    assert_int_equal(needed(s, .total.millicores = CORES(16)), 0);
    submit_copies(s, 10, TASK(.id = 1, .request.millicores = CORES(9)));
    submit_copies(s, 70, TASK(.id = 11, .request.memory_bytes = GIB(4)));
    assert_int_equal(needed(s, .total = {.millicores = CORES(16), .memory_bytes = GIB(64)}), 10);
    assert_int_equal(needed(s, .total = {.millicores = CORES(17), .memory_bytes = GIB(8)}), 35);
    assert_int_equal(needed(s, .total = {.millicores = CORES(8), .memory_bytes = GIB(64)}), 9);
    assert_int_equal(needed(s, .total.millicores = CORES(18), .outside.millicores = 1), 10);
}

static void limits_labels_and_devices_bound_the_workers_needed(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    const char *const ssd[] = {"ssd"};

    add_qos(s, .name = "five", .limit.max_running = 5);
    submit_copies(s, 100, TASK(.id = 1, .qos = "five"));
    submit_copies(s, 3, TASK(.id = 101, .labels = ssd, .label_count = 1));
    submit(s, .id = 104, .worker = 7);
    submit(s, .id = 105, .slot = "a");
    assert_int_equal(needed(s, .total.millicores = CORES(2)), 3);
    assert_int_equal(needed(s, .total.millicores = CORES(2), .labels = ssd, .label_count = 1), 4);
    submit_copies(s, 6, TASK(.id = 106, .request.milligpus = 600));
    assert_int_equal(needed(s, .total = {.millicores = CORES(64), .milligpus = GPUS(2)}), 3);
}

static void bad_questions_are_refused(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    uint64_t workers;

    assert_refused(s, lsched_get_demand(s, "gpu", SIZED(lsched_demand, .flags = 0)), UNKNOWN_QOS,
                   "gpu");
    assert_refused(s, lsched_get_demand(s, NULL, NULL), INVALID, "NULL");
    assert_refused(s, lsched_workers_needed(s, NULL, &workers), INVALID, "NULL");
    assert_refused(s, lsched_workers_needed(s, WORKER(), NULL), INVALID, "NULL");
    assert_refused(s, lsched_workers_needed(s, WORKER(.total.millicores = -1), &workers), INVALID,
                   "cores");
    assert_refused(s, lsched_count_reasons(s, NULL, NULL), INVALID, "NULL");
    assert_refused(
        s, lsched_count_reasons(s, FILTER(.qos = "gpu"), SIZED(lsched_reason_counts, .flags = 0)),
        UNKNOWN_QOS, "gpu");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(demand_is_the_count_sum_and_largest_for_each_qos),
        story(only_tasks_that_wait_for_workers_alone_count),
        story(every_reason_is_counted_in_one_call),
        story(sums_stop_at_the_largest_number),
        story(workers_are_counted_by_packing_and_not_by_sums),
        story(limits_labels_and_devices_bound_the_workers_needed),
        story(bad_questions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
