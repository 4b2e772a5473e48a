/* What a task holds in each state, and when it gives that back. */
#include "support/story.h"

static void finished_tasks_free_their_cores_and_keep_their_disk(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(16), .disk_bytes = GIB(100)});
    submit_copies(s, 32, TASK(.id = 1, .request.disk_bytes = GIB(1)));
    assert_int_equal(start_all(s), 16);
    for (uint64_t id = 1; id <= 16; id++)
        finish(s, id);

    assert_int_equal(start_all(s), 16);
    assert_int_equal(worker_info(s, 1).used.millicores, CORES(16));
    assert_int_equal(worker_info(s, 1).used.disk_bytes, GIB(32));
}

/* Of 10 GiB of disk, task 1 runs with 8, and task 2 waits for 4. */
static lsched *open_with_disk_running_short(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(4), .disk_bytes = GIB(10)});
    submit(s, .id = 1, .request.disk_bytes = GIB(8));
    submit(s, .id = 2, .request.disk_bytes = GIB(4));
    assert_int_equal(start_all(s), 1);
    return s;
}

static void unretrieved_results_keep_a_task_waiting_for_disk(void **state)
{
    lsched *s = open_with_disk_running_short(state);

    finish(s, 1);
    assert_nothing_starts(s);
    assert_int_equal(reasons_of(s, 2), BY(CAPACITY));
    retrieve(s, 1);
    assert_starts(s, 2);
}

static void measured_disk_replaces_the_grant(void **state)
{
    lsched *s = open_with_disk_running_short(state);

    finish_with_disk(s, 1, GIB(1));
    assert_starts(s, 2);
    assert_int_equal(worker_info(s, 1).used.disk_bytes, GIB(5));
}

static void a_disk_deficit_shows_and_blocks_only_tasks_that_need_disk(void **state)
{
    lsched *s = open_with_disk_running_short(state);

    finish_with_disk(s, 1, GIB(12));
    assert_int_equal(worker_info(s, 1).used.disk_bytes, GIB(12));
    assert_int_equal(worker_info(s, 1).free.disk_bytes, -GIB(2));

    submit(s, .id = 3);
    assert_starts(s, 3);
    assert_nothing_starts(s);
    retrieve(s, 1);
    assert_int_equal(worker_info(s, 1).used.disk_bytes, 0);
    assert_starts(s, 2);
}

static void filled_in_disk_does_not_idle_cores_after_tasks_finish(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_FILL_IN));

    add_worker(s, .id = 1,
               .total = {.millicores = CORES(16), .memory_bytes = GIB(64), .disk_bytes = GIB(160)});
    submit_copies(s, 32, TASK(.id = 1, .request.millicores = CORES(1)));
    assert_int_equal(start_all(s), 16);
    assert_int_equal(task_info(s, 1).used.disk_bytes, GIB(10));
    for (uint64_t id = 1; id <= 16; id++)
        finish_with_disk(s, id, LSCHED_MIB);

    assert_int_equal(start_all(s), 16);
}

static void fill_in_is_cut_to_what_a_growing_cache_leaves(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_FILL_IN));

    add_worker(s, .id = 1, .total = {.millicores = CORES(4), .disk_bytes = GIB(100)});
    submit_copies(s, 3, TASK(.id = 1, .request.millicores = CORES(1)));
    assert_int_equal(start_all(s), 3);
    assert_int_equal(worker_info(s, 1).used.disk_bytes, GIB(75));
    assert_ok(lsched_worker_update(s, WORKER(.id = 1, .outside.disk_bytes = GIB(10)),
                                   LSCHED_WORKER_SET_OUTSIDE));

    submit(s, .id = 4, .request.millicores = CORES(1));
    assert_int_equal(start_next(s).grant.disk_bytes, GIB(15));
}

static void a_worker_can_shrink_below_its_use(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    lsched_worker_spec *worker = WORKER(.id = 1, .total.millicores = CORES(4));

    worker->total.disk_bytes = GIB(100);
    assert_ok(lsched_worker_add(s, worker));
    submit(s, .id = 1, .request.disk_bytes = GIB(100));
    assert_starts(s, 1);
    worker->total.disk_bytes = GIB(99);
    assert_ok(lsched_worker_update(s, worker, LSCHED_WORKER_SET_TOTAL));

    submit(s, .id = 2, .request.disk_bytes = 1);
    submit(s, .id = 3);
    assert_starts(s, 3);
    assert_nothing_starts(s);
    assert_int_equal(reasons_of(s, 2), BY(CAPACITY));
}

static const lsched_resources some_of_everything = {
    .millicores = CORES(2), .memory_bytes = GIB(2), .disk_bytes = GIB(2), .milligpus = GPUS(2)};
static const lsched_resources half_of_that = {
    .millicores = CORES(1), .memory_bytes = GIB(1), .disk_bytes = GIB(1), .milligpus = GPUS(1)};

static void assert_all_zero(lsched_resources resources)
{
    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++)
        assert_int_equal(lsched_resources_get(&resources, r), 0);
}

static void assert_nothing_is_held(lsched *s)
{
    assert_all_zero(worker_info(s, 1).used);
    assert_all_zero(stats_of(s).used);
    assert_all_zero(account_info(s, NULL).load.used);
    assert_all_zero(qos_info(s, NULL).load.used);
    assert_int_equal(qos_info(s, NULL).load.running, 0);
    for (int i = 0; i < LSCHED_STATE_SLOTS; i++)
        assert_int_equal(worker_info(s, 1).tasks[i], 0);
}

static void cancelling_or_retrieving_results_leaves_every_counter_at_zero(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = some_of_everything);
    submit_copies(s, 2, TASK(.id = 1, .request = half_of_that));
    assert_int_equal(start_all(s), 2);
    finish(s, 1);
    finish(s, 2);

    assert_ok(lsched_task_cancel(s, 1));
    retrieve(s, 2);
    assert_state(s, 1, CANCELLED);
    assert_state(s, 2, DONE);
    assert_nothing_is_held(s);
}

static void a_cancelled_task_holds_its_grant_until_it_stops(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = some_of_everything);
    submit_copies(s, 2, TASK(.id = 1, .request = some_of_everything));
    uint64_t token = start_next(s).token;
    assert_ok(lsched_task_started(s, 1, token));

    assert_ok(lsched_task_cancel(s, 1));
    assert_ok(lsched_task_cancel(s, 1));
    assert_state(s, 1, CANCELLING);
    assert_nothing_starts(s);

    assert_ok(lsched_task_stopped(s, 1, token));
    assert_status(lsched_task_stopped(s, 1, token), LSCHED_E_STALE);
    assert_nothing_is_held(s);
    assert_starts(s, 2);
}

static void results_from_a_lost_worker_are_refused(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = some_of_everything);
    submit_copies(s, 2, TASK(.id = 1, .request = half_of_that));
    uint64_t running = start_next(s).token;
    uint64_t unretrieved = start_next(s).token;
    finish(s, 2);

    assert_ok(lsched_worker_remove(s, 1));
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_REQUEUED);
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_REQUEUED);
    add_worker(s, .id = 2, .total = some_of_everything);
    assert_int_equal(start_all(s), 2);
    finish(s, 2);

    uint64_t books = fingerprint(s);
    assert_status(lsched_task_finished(s, 1, running, 0), LSCHED_E_STALE);
    assert_status(lsched_task_retrieved(s, 2, unretrieved), LSCHED_E_STALE);
    assert_int_equal(fingerprint(s), books);
}

static void losses_spend_their_own_budget(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    submit(s, .id = 1, .failure_retries = 1, .loss_retries = 3);
    for (uint32_t attempt = 1; attempt <= 4; attempt++) {
        add_worker(s, .id = attempt, .total.millicores = CORES(1));
        assert_int_equal(start_next(s).attempt, attempt);
        assert_ok(lsched_worker_remove(s, attempt));
        assert_int_equal(take_event(s).kind,
                         attempt <= 3 ? LSCHED_EVENT_REQUEUED : LSCHED_EVENT_TOO_MANY_LOSSES);
    }
    assert_state(s, 1, FAILED);
    assert_int_equal(task_info(s, 1).losses, 3);
    assert_int_equal(task_info(s, 1).failures, 0);
}

static void a_reused_id_has_only_its_new_request(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    submit(s, .id = 1, .request.millicores = CORES(1));
    assert_nothing_starts(s);
    assert_ok(lsched_task_cancel(s, 1));
    assert_ok(lsched_task_forget(s, 1));
    submit(s, .id = 1, .request.millicores = CORES(4));

    add_worker(s, .id = 1, .total.millicores = CORES(2));
    assert_nothing_starts(s);
    add_worker(s, .id = 2, .total.millicores = CORES(4));
    assert_int_equal(start_next(s).grant.millicores, CORES(4));
    assert_nothing_starts(s);
}

static void a_worker_that_ends_too_soon_is_not_used(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(1), .end_ns = 5 * LSCHED_MINUTE);
    add_worker(s, .id = 2, .total.millicores = CORES(1), .end_ns = 60 * LSCHED_MINUTE);
    submit_copies(s, 2, TASK(.id = 1, .time_limit_ns = 30 * LSCHED_MINUTE));

    assert_int_equal(start_next(s).worker, 2);
    assert_nothing_starts(s);
}

static void an_idle_worker_is_drained_at_once_and_gets_nothing(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 9, .total.millicores = CORES(1));
    assert_ok(lsched_worker_drain(s, 9));
    lsched_event event = take_event(s);
    assert_int_equal(event.kind, LSCHED_EVENT_WORKER_DRAINED);
    assert_int_equal(event.worker, 9);

    submit(s, .id = 1);
    submit(s, .id = 2, .worker = 9);
    assert_nothing_starts(s);
    assert_int_equal(reasons_of(s, 2), BY(NO_MATCHING_WORKER));
}

static void a_worker_with_unretrieved_results_is_not_yet_drained(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    submit(s, .id = 1);
    assert_starts(s, 1);
    assert_ok(lsched_worker_drain(s, 1));
    finish(s, 1);
    assert_int_equal(take_event(s).kind, 0);

    retrieve(s, 1);
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_WORKER_DRAINED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(finished_tasks_free_their_cores_and_keep_their_disk),
        story(unretrieved_results_keep_a_task_waiting_for_disk),
        story(measured_disk_replaces_the_grant),
        story(a_disk_deficit_shows_and_blocks_only_tasks_that_need_disk),
        story(filled_in_disk_does_not_idle_cores_after_tasks_finish),
        story(fill_in_is_cut_to_what_a_growing_cache_leaves),
        story(a_worker_can_shrink_below_its_use),
        story(cancelling_or_retrieving_results_leaves_every_counter_at_zero),
        story(a_cancelled_task_holds_its_grant_until_it_stops),
        story(results_from_a_lost_worker_are_refused),
        story(losses_spend_their_own_budget),
        story(a_reused_id_has_only_its_new_request),
        story(a_worker_that_ends_too_soon_is_not_used),
        story(an_idle_worker_is_drained_at_once_and_gets_nothing),
        story(a_worker_with_unretrieved_results_is_not_yet_drained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
