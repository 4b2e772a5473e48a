/* Terms that one task or one worker sets: fill-in, times, and bounds. */
#include "support/story.h"

static lsched *open_with_a_worker(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1,
               .total = {.millicores = CORES(10), .memory_bytes = GIB(20), .disk_bytes = GIB(100)},
               .outside = {.millicores = CORES(2), .memory_bytes = GIB(4), .disk_bytes = GIB(20)});
    return s;
}

static void one_task_is_filled_in_from_total_less_outside(void **state)
{
    lsched *s = open_with_a_worker(state);

    submit(s, .id = 1, .request.millicores = CORES(2), .flags = LSCHED_TASK_FLAG_FILL_IN);
    submit(s, .id = 2, .request.millicores = CORES(2));
    lsched_resources grant = start_next(s).grant;
    assert_true(grant.memory_bytes == GIB(4) && grant.disk_bytes == GIB(20));
    assert_int_equal(start_next(s).grant.memory_bytes, 0);
}

static void a_floor_is_waited_for_and_then_exceeded(void **state)
{
    lsched *s = open_with_a_worker(state);

    submit(s, .id = 1, .request.memory_bytes = GIB(14));
    submit(s, .id = 2, .request.millicores = CORES(4), .min_memory_bytes = GIB(3));
    submit(s, .id = 3, .min_memory_bytes = GIB(3));
    assert_int_equal(start_all(s), 1);
    assert_says(s, 2, "task 2 needs 3 GiB of memory; worker 1 has 2 GiB of 20 GiB free");
    finish(s, 1);
    assert_int_equal(start_next(s).grant.memory_bytes, GIB(8));
    assert_int_equal(start_next(s).grant.memory_bytes, GIB(3));
}

static void fill_in_cuts_to_nothing_only_where_no_worker_has_some(void **state)
{
    lsched *s = open_with_a_worker(state);

    add_worker(s, .id = 2,
               .total = {.millicores = CORES(16), .memory_bytes = GIB(16), .disk_bytes = GIB(16)});
    submit(s, .id = 1, .request.memory_bytes = GIB(16));
    submit_copies(s, 2, TASK(.id = 2, .flags = LSCHED_TASK_FLAG_FILL_IN));
    assert_starts_on(s, 1, 1);
    assert_starts_on(s, 2, 2);
    assert_int_equal(task_info(s, 2).used.memory_bytes, GIB(1));
    assert_ok(lsched_worker_drain(s, 2));
    assert_starts_on(s, 3, 1);
    assert_int_equal(task_info(s, 3).used.memory_bytes, 0);
}

static void unretrieved_results_close_a_worker(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(1), .max_unretrieved = 2);
    submit_copies(s, 4, TASK(.id = 1));
    for (uint64_t id = 1; id <= 2; id++) {
        assert_starts(s, id);
        finish(s, id);
    }
    assert_nothing_starts(s);
    assert_says(s, 3,
                "task 3 needs a worker; worker 1 takes none while 2 or more wait for retrieval");
    retrieve(s, 1);
    assert_starts(s, 3);
    finish(s, 3);
    assert_nothing_starts(s);
    assert_ok(lsched_worker_update(s, WORKER(.id = 1), LSCHED_WORKER_SET_MAX_UNRETRIEVED));
    assert_starts(s, 4);
}

static void an_overcommitted_worker_bounds_each_task(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(12), .memory_bytes = GIB(8)},
               .max_request.millicores = CORES(4));
    submit(s, .id = 1, .request.millicores = CORES(5));
    submit(s, .id = 2, .request.memory_bytes = GIB(8), .flags = LSCHED_TASK_FLAG_FILL_IN);
    assert_starts(s, 2);
    assert_int_equal(task_info(s, 2).used.millicores, CORES(4));
    assert_says(
        s, 1, "task 1 needs 5 cores; worker 1, which comes closest, allows at most 4 for one task");
    assert_refused(s, lsched_task_regrant(s, 2, token_of(s, 2), AMOUNTS(.millicores = 4001), NULL),
                   NO_ROOM, "cores");
    assert_ok(lsched_worker_update(s, WORKER(.id = 1), LSCHED_WORKER_SET_MAX_REQUEST));
    assert_starts(s, 1);
}

static void assert_expires(lsched *s, uint64_t id)
{
    lsched_event event = take_event(s);

    assert_true(event.kind == LSCHED_EVENT_EXPIRED && event.task == id);
    assert_state(s, id, FAILED);
}

static void a_task_fails_if_it_is_queued_after_its_time(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    submit_copies(s, 3, TASK(.id = 1, .not_after_ns = SECONDS(5)));
    submit(s, .id = 4, .dependencies = IDS(2), .dependency_count = 1);
    assert_int_equal(start_all(s), 1);
    assert_int_equal(lsched_next_deadline(s), SECONDS(5) + 1);
    at_second(s, 5);
    assert_ok(lsched_task_update(s, TASK(.id = 3), LSCHED_TASK_SET_NOT_AFTER));
    assert_int_equal(take_event(s).kind, 0);

    assert_ok(lsched_set_time(s, SECONDS(5) + 1));
    assert_expires(s, 2);
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_DEPENDENCY_FAILED);
    assert_state(s, 1, ASSIGNED);
    assert_state(s, 3, QUEUED);
    assert_ok(lsched_task_undo(s, 1, token_of(s, 1)));
    assert_expires(s, 1);
    submit(s, .id = 5, .not_after_ns = SECONDS(5));
    assert_expires(s, 5);
}

static void a_task_may_need_its_worker_to_live_on(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(2), .end_ns = SECONDS(100));
    submit_copies(s, 2, TASK(.id = 1, .min_worker_life_ns = SECONDS(60)));
    at_second(s, 40);
    assert_int_equal(start_next(s).time_limit_ns, 0);
    assert_ok(lsched_set_time(s, SECONDS(40) + 1));
    assert_nothing_starts(s);
    assert_says(s, 2, "task 2 needs a worker; each one is draining or ends too soon");
    assert_ok(lsched_task_update(s, TASK(.id = 2, .min_worker_life_ns = SECONDS(59)),
                                 LSCHED_TASK_SET_WORKER_LIFE));
    assert_starts(s, 2);
}

static void bad_terms_are_refused(void **state)
{
    lsched *s = open_scheduler(state, NULL);

#define try_submit(...) lsched_task_submit(s, TASK(.id = 1, __VA_ARGS__))
    assert_refused(s, try_submit(.not_after_ns = -1), INVALID, "not_after_ns");
    assert_refused(s, try_submit(.min_worker_life_ns = -1), INVALID, "min_worker_life_ns");
    assert_refused(s, try_submit(.min_millicores = -1), INVALID, "min_millicores");
    assert_refused(s, try_submit(.min_memory_bytes = LSCHED_MAX_AMOUNT + 1), INVALID,
                   "min_memory_bytes");
    assert_refused(s, try_submit(.min_disk_bytes = -1), INVALID, "min_disk_bytes");
    assert_refused(s, lsched_worker_add(s, WORKER(.id = 1, .max_request.disk_bytes = -1)), INVALID,
                   "disk");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(one_task_is_filled_in_from_total_less_outside),
        story(a_floor_is_waited_for_and_then_exceeded),
        story(fill_in_cuts_to_nothing_only_where_no_worker_has_some),
        story(unretrieved_results_close_a_worker),
        story(an_overcommitted_worker_bounds_each_task),
        story(a_task_fails_if_it_is_queued_after_its_time),
        story(a_task_may_need_its_worker_to_live_on),
        story(bad_terms_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
