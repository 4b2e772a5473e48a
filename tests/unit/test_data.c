/* Inputs, their replicas, and temporary data. */
#include "support/story.h"

/* Each has 8 cores and 120 GiB of disk. */
static lsched *open_with_workers(void **state, uint64_t count)
{
    lsched *s = open_scheduler(state, NULL);

    for (uint64_t id = 1; id <= count; id++)
        add_worker(s, .id = id, .total = {.millicores = CORES(8), .disk_bytes = GIB(120)});
    return s;
}

static lsched_data_info data_info(lsched *s, uint64_t id)
{
    lsched_data_info info = {.size = sizeof info};

    assert_ok(lsched_data_get(s, id, &info));
    return info;
}

/* All zero if there is none. */
static lsched_replica_info replica_info(lsched *s, uint64_t data, uint64_t worker)
{
    lsched_replica_info info = {0};
    size_t count;

    assert_ok(lsched_replica_list(s, data, worker, &info, sizeof info, 1, &count));
    return info;
}

static void assert_wanted_once(lsched *s, uint64_t data, uint64_t task)
{
    lsched_event event = take_event(s);

    assert_int_equal(event.kind, LSCHED_EVENT_DATA_WANTED);
    assert_int_equal(event.data, data);
    assert_int_equal(event.task, task);
    assert_int_equal(take_event(s).kind, 0);
}

static void eight_tasks_that_share_100_gib_run_on_a_disk_of_120(void **state)
{
    lsched *s = open_with_workers(state, 1);

    add_data(s, .id = 1, .bytes = GIB(100));
    submit_copies(s, 8, TASK(.id = 1, .request.disk_bytes = GIB(1), INPUTS(1, 1)));
    assert_int_equal(start_all(s), 8);
    assert_int_equal(worker_info(s, 1).used.disk_bytes, GIB(108));
    assert_int_equal(task_info(s, 1).used.disk_bytes, GIB(1));
    assert_true(replica_info(s, 1, 1).users == 8 && data_info(s, 1).readers == 8);

    for (uint64_t id = 1; id <= 8; id++)
        finish_and_retrieve(s, id);
    assert_true(replica_info(s, 1, 1).users == 0 && data_info(s, 1).readers == 0);
    assert_true(worker_info(s, 1).replica_bytes == GIB(100) &&
                stats_of(s).used.disk_bytes == GIB(100));
    assert_ok(lsched_data_remove(s, 1));
    assert_int_equal(stats_of(s).used.disk_bytes, 0);
}

static void fill_in_shares_the_disk_that_replicas_leave(void **state)
{
    lsched *s = open_with_workers(state, 1);

    add_data(s, .id = 1, .bytes = GIB(100));
    submit_copies(s, 8, TASK(.id = 1, .flags = LSCHED_TASK_FLAG_FILL_IN, INPUTS(1)));
    for (int i = 0; i < 8; i++)
        assert_int_equal(start_next(s).grant.disk_bytes, GIB(20) / 8);
}

static void a_task_goes_to_the_fitting_worker_that_has_most_bytes_when_it_starts(void **state)
{
    lsched *s = open_with_workers(state, 4);

    for (uint64_t id = 1; id <= 3; id++)
        add_data(s, .id = id, .bytes = GIB(id == 3 ? 5 : 3));
    submit_copies(s, 3, TASK(.id = 1, .request.millicores = CORES(8), INPUTS(1, 2, 3)));
    assert_ok(lsched_data_add_replica(s, 3, 3));
    assert_ok(lsched_data_add_replica(s, 1, 4));
    assert_ok(lsched_data_add_replica(s, 2, 4));
    assert_starts_on(s, 1, 4);
    assert_starts_on(s, 2, 3);
    assert_starts_on(s, 3, 1);
}

/* Inputs with more than 16 replicas are looked up another way, and more than 8 such in a third. */
static void the_best_holder_is_found_among_many(void **state)
{
    lsched *s = open_with_workers(state, 40);

    for (uint64_t data = 1; data <= 10; data++) {
        add_data(s, .id = data, .bytes = GIB(1));
        for (uint64_t worker = 1; worker <= 40; worker++)
            if (worker == 37 || worker % 10 + 1 != data)
                assert_ok(lsched_data_add_replica(s, data, worker));
    }
    submit(s, .id = 1, INPUTS(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    assert_starts_on(s, 1, 37);
}

static void a_replica_on_its_way_arrives_or_is_dropped(void **state)
{
    lsched *s = open_with_workers(state, 1);

    add_data(s, .id = 1, .bytes = GIB(10));
    submit_copies(s, 2, TASK(.id = 1, INPUTS(1)));
    assert_int_equal(start_all(s), 2);
    assert_true(replica_info(s, 1, 1).flags == LSCHED_REPLICA_ARRIVING &&
                data_info(s, 1).replicas == 0);
    assert_ok(lsched_task_undo(s, 1, token_of(s, 1)));
    assert_int_equal(worker_info(s, 1).replica_bytes, GIB(10));
    assert_ok(lsched_task_undo(s, 2, token_of(s, 2)));
    assert_int_equal(worker_info(s, 1).replica_bytes, 0);

    assert_ok(lsched_task_started(s, 1, start_next(s).token));
    assert_true(replica_info(s, 1, 1).flags == 0 && data_info(s, 1).replicas == 1);
    assert_ok(lsched_task_requeue(s, 1, token_of(s, 1), NULL));
    assert_int_equal(worker_info(s, 1).replica_bytes, GIB(10));
}

static void inputs_that_fit_nowhere_hide_nothing_and_wake_on_eviction(void **state)
{
    lsched *s = open_with_workers(state, 1);

    add_data(s, .id = 1, .bytes = GIB(100));
    add_data(s, .id = 2, .bytes = GIB(30));
    assert_ok(lsched_data_add_replica(s, 1, 1));
    submit(s, .id = 1, INPUTS(2));
    submit(s, .id = 2, INPUTS(1, 2));
    submit(s, .id = 3, INPUTS(1));
    assert_starts(s, 3);
    assert_nothing_starts(s);
    assert_says(s, 1, "task 1 needs 30 GiB of disk; worker 1 has 20 GiB of 120 GiB free");
    assert_says(s, 2,
                "task 2 needs 130 GiB of disk; worker 1, which comes closest, has only 120 GiB");

    finish(s, 3);
    assert_ok(lsched_data_remove_replica(s, 1, 1));
    assert_starts(s, 1);
    assert_nothing_starts(s);
    assert_ok(lsched_data_resize(s, 1, GIB(90)));
    assert_starts(s, 2);
    assert_int_equal(worker_info(s, 1).free.disk_bytes, 0);
}

static void replicas_are_listed_in_the_order_to_evict_them(void **state)
{
    lsched *s = open_with_workers(state, 1);
    lsched_replica_info infos[3];
    size_t count;

    for (uint64_t id = 1; id <= 3; id++) {
        add_data(s, .id = id, .bytes = GIB(50));
        assert_ok(lsched_data_add_replica(s, id, 1));
    }
    assert_int_equal(worker_info(s, 1).free.disk_bytes, -GIB(30));
    submit(s, .id = 1, INPUTS(1));
    assert_starts(s, 1);
    assert_ok(lsched_replica_list(s, 0, 1, infos, sizeof *infos, 3, &count));
    assert_true(count == 3 && infos[0].data == 2 && infos[1].data == 3 && infos[2].data == 1);
    assert_true(infos[0].users == 0 && infos[2].users == 1);
}

static void a_missing_temporary_input_is_wanted_once_and_wakes_its_readers(void **state)
{
    lsched *s = open_with_workers(state, 2);

    add_data(s, .id = 5, .bytes = GIB(2), .flags = LSCHED_DATA_TEMPORARY);
    assert_int_equal(take_event(s).kind, 0);
    submit_copies(s, 9, TASK(.id = 1, INPUTS(5)));
    assert_nothing_starts(s);
    assert_wanted_once(s, 5, 1);
    assert_int_equal(reasons_of(s, 9), BY(DATA));
    assert_says(s, 9, "task 9 waits for data 5, which no worker has");

    uint64_t evaluations = stats_of(s).evaluations;
    add_worker(s, .id = 3, .total = {.millicores = CORES(1), .disk_bytes = GIB(9)});
    assert_nothing_starts(s);
    assert_true(stats_of(s).evaluations <= evaluations + 1 && take_event(s).kind == 0);

    assert_ok(lsched_data_add_replica(s, 5, 2));
    for (uint64_t id = 1; id <= 8; id++)
        assert_starts_on(s, id, 2);
    assert_starts_on(s, 9, 3);
}

static void a_lost_worker_takes_its_replicas_with_it(void **state)
{
    lsched *s = open_with_workers(state, 3);

    add_data(s, .id = 5, .bytes = GIB(2), .flags = LSCHED_DATA_TEMPORARY);
    assert_ok(lsched_data_add_replica(s, 5, 1));
    assert_ok(lsched_data_add_replica(s, 5, 2));
    submit(s, .id = 1, INPUTS(5));
    assert_ok(lsched_worker_remove(s, 1));
    assert_true(take_event(s).kind == 0 && stats_of(s).used.disk_bytes == GIB(2));

    assert_starts_on(s, 1, 2);
    assert_ok(lsched_worker_remove(s, 2));
    assert_int_equal(take_event(s).kind + take_event(s).kind,
                     LSCHED_EVENT_REQUEUED + LSCHED_EVENT_DATA_WANTED);
    assert_true(take_event(s).kind == 0 && stats_of(s).used.disk_bytes == 0);
    assert_nothing_starts(s);
    assert_int_equal(reasons_of(s, 1), BY(DATA));
}

static void data_is_not_wanted_while_its_maker_is_awaited(void **state)
{
    lsched *s = open_with_workers(state, 1);

    add_data(s, .id = 5, .flags = LSCHED_DATA_TEMPORARY);
    submit(s, .id = 1);
    submit(s, .id = 2, INPUTS(5), .dependencies = IDS(1), .dependency_count = 1);
    assert_int_equal(start_all(s), 1);
    assert_int_equal(take_event(s).kind, 0);
    finish_and_retrieve(s, 1);
    assert_wanted_once(s, 5, 2);

    assert_ok(lsched_task_cancel(s, 2));
    submit(s, .id = 3, INPUTS(5));
    assert_wanted_once(s, 5, 3);
}

static void a_local_input_is_never_sent(void **state)
{
    lsched *s = open_with_workers(state, 3);

    add_data(s, .id = 1, .bytes = GIB(1));
    add_data(s, .id = 2, .bytes = GIB(1));
    submit(s, .id = 1, LOCAL_INPUTS(1, 2));
    assert_ok(lsched_data_add_replica(s, 1, 2));
    assert_says(s, 1, "task 1 waits for data 2, which no worker has");
    assert_ok(lsched_data_add_replica(s, 2, 3));
    assert_nothing_starts(s);
    assert_says(s, 1, "task 1 needs a worker that has data 1 and data 2; there is no such worker");
    assert_ok(lsched_data_add_replica(s, 1, 3));
    assert_starts_on(s, 1, 3);
}

static void a_queued_task_can_be_given_other_inputs(void **state)
{
    lsched *s = open_with_workers(state, 1);

    add_data(s, .id = 1, .flags = LSCHED_DATA_TEMPORARY);
    add_data(s, .id = 2, .bytes = 7);
    submit(s, .id = 1, INPUTS(1));
    assert_ok(lsched_task_update(s, TASK(.id = 1, INPUTS(2)), LSCHED_TASK_SET_INPUTS));
    assert_ok(lsched_data_remove(s, 1));
    assert_starts(s, 1);
    assert_int_equal(worker_info(s, 1).replica_bytes, 7);
}

static void bad_data_is_refused(void **state)
{
    lsched *s = open_with_workers(state, 1);
    size_t count;

    add_data(s, .id = 1, .bytes = LSCHED_MAX_AMOUNT);
    submit(s, .id = 4, INPUTS(1));
    assert_refused(s, lsched_data_add(s, NULL), INVALID, "NULL");
    assert_refused(s, lsched_data_add(s, DATA(.id = 0)), INVALID, "cannot be 0");
    assert_refused(s, lsched_data_add(s, DATA(.id = 1)), EXISTS, "data 1 already exists");
    assert_refused(s, lsched_data_add(s, DATA(.id = 2, .flags = 2)), UNSUPPORTED, "flags");
    assert_refused(s, lsched_data_add(s, DATA(.id = 2, .bytes = -1)), INVALID, "bytes");
    assert_refused(s, lsched_data_resize(s, 1, LSCHED_MAX_AMOUNT + 1), INVALID, "bytes");
    assert_refused(s, lsched_data_resize(s, 2, 1), NOT_FOUND, "data 2");
    assert_refused(s, lsched_data_remove(s, 1), IN_USE, "data 1 is an input of task 4");
    assert_refused(s, lsched_data_add_replica(s, 1, 2), NOT_FOUND, "worker 2");
    assert_refused(s, lsched_data_remove_replica(s, 2, 1), NOT_FOUND, "data 2");
    assert_refused(s, lsched_data_get(s, 1, NULL), INVALID, "NULL");
    assert_refused(s, lsched_data_list(s, NULL, 1, &count), INVALID, "NULL");
    assert_refused(s, lsched_replica_list(s, 0, 0, NULL, sizeof(lsched_replica_info), 0, &count),
                   INVALID, "name data, a worker or both");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 5, INPUTS(1, 2))), NOT_FOUND, "data 2");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 5, LOCAL_INPUTS(2))), NOT_FOUND, "data 2");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 5, .input_count = 1)), INVALID, "NULL");
    assert_refused(s, lsched_task_update(s, TASK(.id = 4, INPUTS(2)), LSCHED_TASK_SET_INPUTS),
                   NOT_FOUND, "data 2");
}

static void the_replicas_on_one_worker_stop_at_2_to_the_62_bytes(void **state)
{
    lsched *s = open_with_workers(state, 1);

    for (uint64_t id = 1; id <= 64; id++) {
        add_data(s, .id = id, .bytes = LSCHED_MAX_AMOUNT);
        assert_ok(lsched_data_add_replica(s, id, 1));
    }
    add_data(s, .id = 65, .bytes = 1);
    assert_refused(s, lsched_data_add_replica(s, 65, 1), INVALID, "worker 1");
    add_data(s, .id = 66);
    assert_ok(lsched_data_add_replica(s, 66, 1));
    assert_refused(s, lsched_data_resize(s, 66, 1), INVALID, "worker 1");
}

static void a_task_can_have_the_most_inputs_of_either_kind(void **state)
{
    static uint64_t ids[LSCHED_MAX_INPUTS + 1];
    lsched *s = open_with_workers(state, 1);

    for (size_t i = 0; i <= LSCHED_MAX_INPUTS; i++)
        ids[i] = i + 1;
    assert_refused(
        s,
        lsched_task_submit(s, TASK(.id = 1, .inputs = ids, .input_count = LSCHED_MAX_INPUTS + 1)),
        INVALID, "the most is 1048576");
    assert_refused(s,
                   lsched_task_submit(s, TASK(.id = 1, .local_inputs = ids,
                                              .local_input_count = LSCHED_MAX_LOCAL_INPUTS + 1)),
                   INVALID, "the most is 256");

    for (uint64_t id = 1; id <= LSCHED_MAX_INPUTS; id++)
        add_data(s, .id = id, .bytes = 1);
    submit(s, .id = 1, .inputs = ids, .input_count = LSCHED_MAX_INPUTS);
    submit(s, .id = 2, .local_inputs = ids, .local_input_count = LSCHED_MAX_LOCAL_INPUTS);
    assert_int_equal(start_all(s), 1);
    finish(s, 1);
    assert_starts(s, 2);
    assert_int_equal(worker_info(s, 1).replica_bytes, LSCHED_MAX_INPUTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(eight_tasks_that_share_100_gib_run_on_a_disk_of_120),
        story(fill_in_shares_the_disk_that_replicas_leave),
        story(a_task_goes_to_the_fitting_worker_that_has_most_bytes_when_it_starts),
        story(the_best_holder_is_found_among_many),
        story(a_replica_on_its_way_arrives_or_is_dropped),
        story(inputs_that_fit_nowhere_hide_nothing_and_wake_on_eviction),
        story(replicas_are_listed_in_the_order_to_evict_them),
        story(a_missing_temporary_input_is_wanted_once_and_wakes_its_readers),
        story(a_lost_worker_takes_its_replicas_with_it),
        story(data_is_not_wanted_while_its_maker_is_awaited),
        story(a_local_input_is_never_sent),
        story(a_queued_task_can_be_given_other_inputs),
        story(bad_data_is_refused),
        story(the_replicas_on_one_worker_stop_at_2_to_the_62_bytes),
        story(a_task_can_have_the_most_inputs_of_either_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
