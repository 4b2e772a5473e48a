/* Every allocation fails in turn in a tour of vetoes, data, slots, categories, preemption and
 * demand. */
#include "support/tour.h"

enum {
    WORKERS = 6,
    SHARED = 1, /* Data. */
    TEMPORARY = 2,
    LARGE = 3
};

static void set_up(struct tour *tour, lsched *s)
{
    MAY_FAIL(lsched_resource_define(s, "fpga", 0, NULL));
    MAY_FAIL(lsched_qos_add(s, QOS(.name = "scavenger", .priority = -1, .min_run_time_ns = 5,
                                   .flags = LSCHED_QOS_PREEMPTIBLE)));
    MAY_FAIL(lsched_category_add(s, CATEGORY(.name = "align", .flags = LSCHED_CATEGORY_LEARN,
                                             .request.memory_bytes = GIB(4))));
    MAY_FAIL(lsched_data_add(s, DATA(.id = SHARED, .bytes = GIB(5))));
    MAY_FAIL(lsched_data_add(s, DATA(.id = TEMPORARY, .flags = LSCHED_DATA_TEMPORARY)));
    MAY_FAIL(lsched_data_add(s, DATA(.id = LARGE, .bytes = GIB(8))));
    for (uint64_t id = 1; id <= WORKERS; id++) {
        MAY_FAIL(lsched_worker_add(s, WORKER(.id = id, .max_unretrieved = 3,
                                             .total = {.millicores = CORES(4),
                                                       .memory_bytes = GIB(16),
                                                       .disk_bytes = GIB(10),
                                                       .named = {4}},
                                             .max_request.memory_bytes = GIB(12))));
        MAY_FAIL(lsched_data_add_replica(s, SHARED, id));
        MAY_FAIL(lsched_worker_set_slots(s, id, id == 1 ? "a" : "b", 1, 1));
    }
    MAY_FAIL(lsched_worker_pause(s, 5, "transfers", SECONDS(1)));
    MAY_FAIL(lsched_worker_pause(s, 6, "blocklist", 0));
}

static void submit_tasks(struct tour *tour, lsched *s)
{
    for (uint64_t id = 1; id <= 4; id++) {
        MAY_FAIL(lsched_task_submit(s, TASK(.id = id, .category = "align", INPUTS(SHARED))));
        MAY_FAIL(lsched_task_submit(s, TASK(.id = 10 + id, .qos = "scavenger", .worker = 4)));
        MAY_FAIL(lsched_task_submit(s, TASK(.id = 20 + id, .slot = id < 3 ? "a" : "c")));
    }
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 30, INPUTS(TEMPORARY), .min_memory_bytes = GIB(1))));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 31, LOCAL_INPUTS(TEMPORARY), .category = "align")));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 32, INPUTS(LARGE, TEMPORARY))));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 33, INPUTS(LARGE), .not_after_ns = SECONDS(2))));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 34, INPUTS(LARGE), .min_worker_life_ns = 9)));
}

static void ask(struct tour *tour, lsched *s)
{
    lsched_demand demand = {.size = sizeof demand};
    lsched_reason_counts counts = {.size = sizeof counts};
    lsched_task_spec task = {.size = sizeof task};
    lsched_worker_spec worker = {.size = sizeof worker};
    const char *const labels[] = {"ssd"};
    uint64_t workers[WORKERS];
    size_t count;

    MAY_FAIL(lsched_get_demand(s, NULL, &demand));
    assert_int_equal(demand.tasks, 14);
    MAY_FAIL(
        lsched_workers_needed(s,
                              WORKER(.total = {.millicores = CORES(2), .memory_bytes = GIB(16)},
                                     .labels = labels, .label_count = 1),
                              workers));
    assert_int_equal(workers[0], 3);
    MAY_FAIL(lsched_count_reasons(s, NULL, &counts));
    assert_int_equal(counts.tasks[LSCHED_REASON_DATA], 3);
    MAY_FAIL(lsched_task_candidates(s, 1, workers, WORKERS, &count));
    assert_int_equal(count, 4);
    MAY_FAIL(lsched_task_get_spec(s, 32, &task));
    assert_int_equal(task.input_count, 2);
    MAY_FAIL(lsched_worker_update(s, WORKER(.id = 1, .labels = labels, .label_count = 1),
                                  LSCHED_WORKER_SET_LABELS));
    MAY_FAIL(lsched_worker_get_spec(s, 1, &worker));
    assert_int_equal(worker.label_count, 1);
}

static void overrule(struct tour *tour, lsched *s)
{
    lsched_assignment result = {.size = sizeof result};

    MAY_FAIL(lsched_task_assign(s, 21, 1, 0, &result));
    MAY_FAIL(lsched_task_assign(s, 34, 6, LSCHED_ASSIGN_FORCE, &result));
    MAY_FAIL(lsched_task_assign(s, 23, 6, LSCHED_ASSIGN_FORCE, &result));
    MAY_FAIL(lsched_task_adopt(s, ATTEMPT(.task = 23, .worker = 5, .token = 500), -1));
    MAY_FAIL(lsched_task_update(
        s, TASK(.id = 24, .slot = "d", INPUTS(SHARED), .category = "align", .not_after_ns = 99),
        LSCHED_TASK_SET_SLOT | LSCHED_TASK_SET_INPUTS | LSCHED_TASK_SET_CATEGORY |
            LSCHED_TASK_SET_NOT_AFTER));
    schedule(tour, s);

    MAY_FAIL(lsched_task_decline(s, 1, token_of(s, 1), 0));
    MAY_FAIL(lsched_task_decline(s, 2, token_of(s, 2), SECONDS(1)));
    MAY_FAIL(lsched_task_regrant(s, 3, token_of(s, 3), AMOUNTS(.named = {1}), NULL));
    MAY_FAIL(lsched_category_update(
        s, CATEGORY(.name = "align", .request = {.memory_bytes = GIB(3), .named = {1}}),
        LSCHED_CATEGORY_SET_REQUEST));
    MAY_FAIL(lsched_data_add_replica(s, TEMPORARY, 2));
    CANNOT_FAIL(lsched_set_time(s, SECONDS(3)));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 40, .worker = 4, .request.millicores = CORES(3))));
    schedule(tour, s);
    assert_state(s, 33, FAILED);
    assert_int_equal(reasons_of(s, 40), BY(PREEMPTION));
}

static void give_everything_back(struct tour *tour, lsched *s)
{
    const lsched_requeue *out_of_memory = REQUEUE(.cause = LSCHED_CAUSE_OUT_OF_MEMORY);

    for (uint64_t id = 12; id <= 14; id++)
        CANNOT_FAIL(lsched_task_stopped(s, id, token_of(s, id)));
    CANNOT_FAIL(lsched_task_set_preemptible(s, 21, token_of(s, 21), 1));
    CANNOT_FAIL(lsched_task_regrant(s, 3, token_of(s, 3), AMOUNTS(.memory_bytes = 1), NULL));
    CANNOT_FAIL(lsched_task_measured(s, 3, token_of(s, 3), AMOUNTS(.memory_bytes = GIB(1))));
    CANNOT_FAIL(lsched_task_finished(s, 3, token_of(s, 3), 0));
    CANNOT_FAIL(lsched_task_requeue(s, 4, token_of(s, 4), out_of_memory));
    CANNOT_FAIL(lsched_task_finished(s, 34, token_of(s, 34), 0));
    CANNOT_FAIL(lsched_task_finished(s, 21, token_of(s, 21), 0));
    CANNOT_FAIL(lsched_task_retrieved(s, 21, token_of(s, 21)));
    CANNOT_FAIL(lsched_task_undo(s, 30, token_of(s, 30)));
    CANNOT_FAIL(lsched_worker_unpause(s, 6, "blocklist"));
    CANNOT_FAIL(lsched_worker_set_slots(s, 3, "b", 0, 0));
    CANNOT_FAIL(lsched_data_resize(s, SHARED, GIB(4)));
    CANNOT_FAIL(lsched_data_remove_replica(s, SHARED, 3));
    CANNOT_FAIL(lsched_data_remove_replica(s, TEMPORARY, 2));
    schedule(tour, s);
    assert_state(s, 40, ASSIGNED);

    for (uint64_t id = 1; id <= WORKERS; id++)
        CANNOT_FAIL(lsched_worker_remove(s, id));
    for (const uint64_t *id = IDS(1, 2, 3, 4, 31, 32, 34, 0); *id != 0; id++)
        CANNOT_FAIL(lsched_task_cancel(s, *id));
    CANNOT_FAIL(lsched_data_remove(s, LARGE));
    CANNOT_FAIL(lsched_category_remove(s, "align"));
}

static void route(struct tour *tour, lsched *s)
{
    set_up(tour, s);
    submit_tasks(tour, s);
    ask(tour, s);
    overrule(tour, s);
    give_everything_back(tour, s);
}

static void one_failed_allocation_changes_nothing(void **state)
{
    (void)state;
    fail_each_allocation(route, false);
}

static void resources_are_given_back_after_memory_has_run_out(void **state)
{
    (void)state;
    fail_each_allocation(route, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_failed_allocation_changes_nothing),
        cmocka_unit_test(resources_are_given_back_after_memory_has_run_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
