/* Pools of slots. */
#include "support/story.h"

#include <stdio.h>

#define CALL(...) TASK(.request.stated = LSCHED_STATED_CORES, __VA_ARGS__)

static lsched *open_with_two_workers(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    add_worker(s, .id = 2, .total.millicores = CORES(1));
    return s;
}

static void calls_take_slots_and_no_cores(void **state)
{
    lsched *s = open_with_two_workers(state);

    submit_copies(s, 5, CALL(.id = 1, .slot = "library a"));
    submit(s, .id = 9, .worker = 2);
    assert_starts(s, 9);
    assert_says(s, 1, "task 1 needs a worker with slots of \"library a\"; there is no such worker");

    assert_ok(lsched_worker_set_slots(s, 1, "library b", 4, 0));
    assert_ok(lsched_worker_set_slots(s, 2, "library a", 4, 0));
    assert_int_equal(start_all(s), 4);
    assert_int_equal(worker_info(s, 2).tasks[LSCHED_TASK_ASSIGNED], 5);
    assert_says(s, 5, "task 5 needs a slot of \"library a\"; worker 2 has 0 of 4 free");
    finish(s, 1);
    assert_starts_on(s, 5, 2);
}

static void a_slot_can_be_held_until_retrieval(void **state)
{
    lsched *s = open_with_two_workers(state);

    assert_ok(lsched_worker_set_slots(s, 1, "a", 1, LSCHED_SLOTS_UNTIL_RETRIEVED));
    submit_copies(s, 3, CALL(.id = 1, .slot = "a"));
    assert_int_equal(start_all(s), 1);
    finish(s, 1);
    assert_nothing_starts(s);
    retrieve(s, 1);
    assert_starts(s, 2);
    finish(s, 2);
    assert_ok(lsched_task_cancel(s, 2));
    assert_starts(s, 3);
}

static void fewer_slots_stop_nothing_that_runs(void **state)
{
    lsched *s = open_with_two_workers(state);
    lsched_slots_info info;
    size_t count;

    assert_ok(lsched_worker_set_slots(s, 1, "a", 2, 0));
    submit_copies(s, 3, CALL(.id = 1, .slot = "a"));
    assert_int_equal(start_all(s), 2);
    assert_ok(lsched_worker_set_slots(s, 1, "a", 0, 0));
    assert_ok(lsched_worker_list_slots(s, 1, &info, sizeof info, 1, &count));
    assert_true(count == 1 && info.total == 0 && info.used == 2 && strcmp(info.pool, "a") == 0);

    assert_ok(lsched_worker_set_slots(s, 1, "a", 1, 0));
    finish(s, 1);
    assert_nothing_starts(s);
    finish(s, 2);
    assert_starts(s, 3);
    finish(s, 3);
    assert_ok(lsched_worker_set_slots(s, 1, "a", 0, 0));
    assert_ok(lsched_worker_list_slots(s, 1, &info, sizeof info, 1, &count));
    assert_int_equal(count, 0);
}

static void there_may_be_any_number_of_pools(void **state)
{
    lsched *s = open_with_two_workers(state);
    char name[LSCHED_NAME_SIZE];

    for (uint64_t pool = 1; pool <= 1000; pool++) {
        snprintf(name, sizeof name, "library %d", (int)pool);
        submit_copies(s, 2, CALL(.id = 2 * pool, .slot = name));
        assert_ok(lsched_worker_set_slots(s, 1 + pool % 2, name, 1, 0));
    }
    for (uint64_t pool = 1; pool <= 1000; pool++)
        assert_starts_on(s, 2 * pool, 1 + pool % 2);
    assert_nothing_starts(s);
    finish(s, 1400);
    assert_starts(s, 1401);
}

static void a_queued_task_can_change_its_pool(void **state)
{
    lsched *s = open_with_two_workers(state);

    assert_ok(lsched_worker_set_slots(s, 2, "b", UINT32_MAX, 0));
    submit_copies(s, 2, CALL(.id = 1, .slot = "a"));
    assert_ok(lsched_task_update(s, TASK(.id = 1, .slot = "b"), LSCHED_TASK_SET_SLOT));
    assert_ok(lsched_task_update(s, TASK(.id = 2), LSCHED_TASK_SET_SLOT));
    assert_starts_on(s, 1, 2);
    assert_starts_on(s, 2, 1);
}

static void bad_slots_are_refused(void **state)
{
    lsched *s = open_with_two_workers(state);
    char name[LSCHED_NAME_SIZE + 1] = {0};

    memset(name, 'x', LSCHED_NAME_SIZE);
    assert_refused(s, lsched_worker_set_slots(s, 3, "a", 1, 0), NOT_FOUND, "worker 3");
    assert_refused(s, lsched_worker_set_slots(s, 1, NULL, 1, 0), INVALID, "pool");
    assert_refused(s, lsched_worker_set_slots(s, 1, name, 1, 0), INVALID, "longer than 127 bytes");
    assert_refused(s, lsched_worker_set_slots(s, 1, "a", 1, 2), UNSUPPORTED, "flags");
    assert_refused(s, lsched_worker_list_slots(s, 1, NULL, sizeof(lsched_slots_info), 0, NULL),
                   INVALID, "NULL");
    assert_refused(s, lsched_task_submit(s, CALL(.id = 1, .slot = name)), INVALID,
                   "longer than 127 bytes");
    assert_refused(s, lsched_task_submit(s, CALL(.id = 1, .slot = "")), INVALID, "empty");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(calls_take_slots_and_no_cores),      story(a_slot_can_be_held_until_retrieval),
        story(fewer_slots_stop_nothing_that_runs), story(there_may_be_any_number_of_pools),
        story(a_queued_task_can_change_its_pool),  story(bad_slots_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
