/* Calls on many tasks do all or nothing, and lists fill no more than they are given. */
#include "support/story.h"

static lsched *open_with_cores(void **state, int64_t cores)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(cores), .disk_bytes = GIB(100)});
    return s;
}

static void a_batch_may_depend_on_its_earlier_tasks_only(void **state)
{
    lsched *s = open_with_cores(state, 2);
    const uint64_t first[] = {1};
    const lsched_task_spec dependent = {.id = 2, .dependencies = first, .dependency_count = 1};
    const lsched_task_spec backwards[] = {dependent, {.id = 1}},
                           forwards[] = {{.id = 1}, dependent};

    assert_refused(s, lsched_task_submit_many(s, backwards, sizeof dependent, 2), NOT_FOUND,
                   "element 0: task 2 depends on task 1");
    assert_ok(lsched_task_submit_many(s, forwards, sizeof dependent, 2));
    assert_int_equal(start_all(s), 1);
    finish_and_retrieve(s, 1);
    assert_starts(s, 2);
}

static void one_bad_task_takes_back_the_whole_batch(void **state)
{
    lsched *s = open_with_cores(state, 2);
    const uint64_t cancelled[] = {9};
    lsched_task_spec specs[] = {{.id = 1, .dependencies = cancelled, .dependency_count = 1},
                                {.id = 2, .account = "ana", .not_before_ns = SECONDS(5)},
                                {.id = 1, .account = "ana"}};

    add_account(s, .name = "ana", .limit.max_queued = 1);
    submit(s, .id = 9);
    assert_ok(lsched_task_cancel(s, 9));
    assert_refused(s, lsched_task_submit_many(s, specs, sizeof *specs, 3), EXISTS,
                   "element 2: task 1 already exists");
    specs[2].id = 3;
    assert_refused(s, lsched_task_submit_many(s, specs, sizeof *specs, 3), QUEUE_FULL,
                   "element 2: task 3");
    assert_int_equal(take_event(s).kind, 0);
    assert_int_equal(lsched_next_deadline(s), LSCHED_NEVER);

    assert_ok(lsched_task_submit_many(s, specs, sizeof *specs, 2));
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_DEPENDENCY_FAILED);
}

static void next_many_stops_at_its_capacity_or_when_nothing_can_start(void **state)
{
    lsched *s = open_with_cores(state, 3);
    lsched_assignment got[2];
    size_t count;

    submit_copies(s, 5, TASK(.id = 1));
    assert_ok(lsched_next_many(s, got, sizeof *got, 2, &count));
    assert_true(count == 2 && got[0].task == 1 && got[1].task == 2 && got[1].size == sizeof *got);
    assert_ok(lsched_next_many(s, got, sizeof *got, 2, &count));
    assert_true(count == 1 && got[0].task == 3);
    assert_status(lsched_next_many(s, got, sizeof *got, 2, &count), LSCHED_NONE);
    assert_int_equal(count, 0);
}

static void tasks_are_finished_and_retrieved_all_together_or_not_at_all(void **state)
{
    lsched *s = open_with_cores(state, 2);

    submit_copies(s, 2, TASK(.id = 1, .request.disk_bytes = GIB(4)));
    assert_int_equal(start_all(s), 2);
    const uint64_t ids[] = {1, 2}, tokens[] = {token_of(s, 1), token_of(s, 2)};
    const uint64_t same_id[] = {1, 1}, same_token[] = {tokens[0], tokens[0]};
    const int64_t disks[] = {GIB(1), LSCHED_DISK_AS_GRANTED}, bad_disks[] = {0, -7};

    assert_refused(s, lsched_task_finished_many(s, ids, same_token, NULL, 2), STALE, "task 2");
    assert_refused(s, lsched_task_finished_many(s, same_id, same_token, NULL, 2), INVALID,
                   "task 1 is listed twice");
    assert_refused(s, lsched_task_finished_many(s, ids, tokens, bad_disks, 2), INVALID,
                   "task 2 is -7");
    assert_ok(lsched_task_finished_many(s, ids, tokens, disks, 1));
    assert_refused(s, lsched_task_retrieved_many(s, ids, tokens, 2), STATE, "task 2 is ASSIGNED");
    assert_ok(lsched_task_finished_many(s, ids + 1, tokens + 1, disks + 1, 1));
    assert_int_equal(worker_info(s, 1).used.disk_bytes, GIB(5));
    assert_ok(lsched_task_retrieved_many(s, ids, tokens, 2));
    assert_int_equal(stats_of(s).tasks[LSCHED_TASK_DONE], 2);
}

static void only_an_empty_batch_needs_no_arrays(void **state)
{
    lsched *s = open_with_cores(state, 1);
    const uint64_t one[] = {1};

    assert_ok(lsched_task_submit_many(s, NULL, 0, 0));
    assert_ok(lsched_task_finished_many(s, NULL, NULL, NULL, 0));
    assert_ok(lsched_task_retrieved_many(s, NULL, NULL, 0));
    assert_refused(s, lsched_task_submit_many(s, NULL, sizeof(lsched_task_spec), 1), INVALID,
                   "is NULL");
    assert_refused(s, lsched_task_submit_many(s, TASK(.id = 1), 0, 1), INVALID,
                   "sizeof(lsched_task_spec)");
    assert_refused(s, lsched_task_finished_many(s, NULL, one, NULL, 1), INVALID, "ids is NULL");
    assert_refused(s, lsched_task_retrieved_many(s, one, NULL, 1), INVALID, "tokens is NULL");
}

static void a_short_list_gets_the_first_and_the_full_count(void **state)
{
    lsched *s = open_with_cores(state, 1);
    lsched_account_info account;
    lsched_qos_info qos;
    uint64_t ids[3] = {0};
    size_t count;

    add_worker(s, .id = 2);
    assert_ok(lsched_worker_list(s, ids, 1, &count));
    assert_true(count == 2 && ids[0] == 1 && ids[1] == 0);

    for (uint64_t id = 1; id <= 5; id++)
        submit(s, .id = id, .priority = (int64_t)id);
    assert_ok(lsched_task_list(s, NULL, ids, 2, &count));
    assert_true(count == 5 && ids[0] == 5 && ids[1] == 4 && ids[2] == 0);

    add_account(s, .name = "ana");
    add_qos(s, .name = "gpu");
    assert_ok(lsched_account_list(s, &account, sizeof account, 1, &count));
    assert_true(count == 2 && account.name[0] == '\0');
    assert_ok(lsched_qos_list(s, &qos, sizeof qos, 1, &count));
    assert_true(count == 2 && qos.name[0] == '\0');
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_batch_may_depend_on_its_earlier_tasks_only),
        story(one_bad_task_takes_back_the_whole_batch),
        story(next_many_stops_at_its_capacity_or_when_nothing_can_start),
        story(tasks_are_finished_and_retrieved_all_together_or_not_at_all),
        story(only_an_empty_batch_needs_no_arrays),
        story(a_short_list_gets_the_first_and_the_full_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
