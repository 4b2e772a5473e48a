/* What `why` and `explain` say, word for word. */
#include "support/story.h"

/* Submits a task, and checks what is said of it. */
#define assert_waits(s, expected, ...)                                                             \
    do {                                                                                           \
        const lsched_task_spec *spec = TASK(__VA_ARGS__);                                          \
        assert_ok(lsched_task_submit(s, spec));                                                    \
        assert_says(s, spec->id, expected);                                                        \
    } while (0)

static lsched *open_with_a_worker(void **state, const lsched_options *options)
{
    lsched *s = open_scheduler(state, options);

    add_worker(s, .id = 9,
               .total = {.millicores = CORES(8), .memory_bytes = GIB(8), .milligpus = GPUS(16)});
    return s;
}

static void a_blocker_has_the_figures_and_the_sentence(void **state)
{
    lsched *s = open_with_a_worker(state, NULL);
    const lsched_blocker expected = {
        .size = sizeof expected,
        .reason = LSCHED_REASON_LIMIT,
        .scope = LSCHED_SCOPE_QOS_ACCOUNT,
        .resource = LSCHED_RESOURCE_GPUS,
        .needed = GPUS(2),
        .available = GPUS(1),
        .total = GPUS(8),
        .qos = "gpu",
        .account = "ana",
        .text = "task 7 needs 2 GPUs; QOS \"gpu\" has 1 of 8 free for account \"ana\""};
    lsched_blocker blockers[2];
    size_t count;

    add_qos(s, .name = "gpu", .per_account.resources.milligpus = GPUS(8));
    add_account(s, .name = "ana");
    submit(s, .id = 6, .qos = "gpu", .account = "ana", .request.milligpus = GPUS(7));
    submit(s, .id = 7, .qos = "gpu", .account = "ana", .request.milligpus = GPUS(2));
    assert_int_equal(start_all(s), 1);

    assert_ok(lsched_task_why(s, 7, blockers, sizeof *blockers, 2, &count));
    assert_int_equal(count, 1);
    assert_string_equal(blockers[0].text, expected.text);
    assert_memory_equal(&blockers[0], &expected, sizeof expected);
}

static void a_task_that_does_not_wait_is_said_to_be_in_its_state(void **state)
{
    lsched *s = open_with_a_worker(state, NULL);

    assert_waits(s, "task 1 can start", .id = 1);
    assert_starts(s, 1);
    assert_says(s, 1, "task 1 is ASSIGNED on worker 9");
    finish(s, 1);
    assert_says(s, 1, "task 1 is WAITING_RETRIEVAL on worker 9");
    retrieve(s, 1);
    assert_says(s, 1, "task 1 is DONE");
    assert_int_equal(reasons_of(s, 1), 0);
}

static void a_tasks_own_reasons_are_joined_in_one_line(void **state)
{
    lsched *s = open_with_a_worker(state, NULL);
    const uint64_t first[] = {1};

    at_second(s, 10);
    assert_waits(s, "task 1 is held", .id = 1, .flags = LSCHED_TASK_FLAG_HELD);
    assert_waits(s, "task 2 may not start for another 0:01:30", .id = 2,
                 .not_before_ns = SECONDS(100));
    assert_waits(s, "task 3 may not start for another 0.001s", .id = 3,
                 .not_before_ns = SECONDS(10) + 1);
    assert_waits(s, "task 4 waits for a time that never comes", .id = 4,
                 .not_before_ns = LSCHED_NEVER);
    assert_waits(s, "task 5 is held. The task also waits for task 1", .id = 5,
                 .flags = LSCHED_TASK_FLAG_HELD, .dependencies = first, .dependency_count = 1);
}

static void a_missing_worker_is_described(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    const char *const all[] = {"ssd", "avx"}, *const any[] = {"east", "west"};

    assert_waits(s, "task 1 needs a worker; there is no such worker", .id = 1);
    assert_waits(s, "task 2 needs worker 9; there is no such worker", .id = 2, .worker = 9);
    assert_waits(
        s,
        "task 3 needs a worker labelled \"avx\" and \"ssd\", and also \"east\" or \"west\"; "
        "there is no such worker",
        .id = 3, .labels = all, .label_count = 2, .any_labels = any, .any_label_count = 2);

    add_worker(s, .id = 9, .flags = LSCHED_WORKER_DRAINING);
    assert_says(s, 1, "task 1 needs a worker; each one is draining or ends too soon");
    assert_says(s, 2, "task 2 needs worker 9; it is draining or ends too soon");
}

static void a_worker_that_is_too_small_or_too_busy_is_named(void **state)
{
    lsched *s = open_with_a_worker(state, NULL);

    submit(s, .id = 1, .request = {.millicores = 7500, .memory_bytes = GIB(7)});
    assert_starts(s, 1);
    assert_waits(s,
                 "task 2 needs 1 core; worker 9 has 0.5 of 8 free. "
                 "The task also needs 1.5 GiB of memory; worker 9 has 1 GiB of 8 GiB free",
                 .id = 2, .request.memory_bytes = 1536 * LSCHED_MIB);
    assert_waits(s, "task 3 needs 9 cores; worker 9, which comes closest, has only 8", .id = 3,
                 .request.millicores = CORES(9));
    assert_waits(s, "task 4 needs 1 GiB of disk; worker 9, which comes closest, has none", .id = 4,
                 .request.disk_bytes = GIB(1));
}

static void a_shortage_that_rounding_would_hide_is_given_exactly(void **state)
{
    lsched *s = open_with_a_worker(state, NULL);

    add_qos(s, .name = "short", .max_time_limit_ns = SECONDS(1));
    assert_waits(
        s,
        "task 1 needs 8589934593 B of memory; worker 9, which comes closest, has only 8589934592 B",
        .id = 1, .request.memory_bytes = GIB(8) + 1);
    assert_waits(s,
                 "task 2 has a time limit of 1000000001 ns; QOS \"short\" allows at most "
                 "1000000000 ns for one task",
                 .id = 2, .qos = "short", .time_limit_ns = SECONDS(1) + 1);
}

static void parts_of_gpus_are_not_added_up(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 9, .total = {.millicores = CORES(8), .milligpus = GPUS(2)});
    submit_copies(s, 3, TASK(.id = 1, .request.milligpus = 600));
    assert_int_equal(start_all(s), 2);
    assert_says(s, 3, "task 3 needs 0.6 GPUs; worker 9 has at most 0.4 free on any one device");
}

static void sole_use_is_explained_from_both_sides(void **state)
{
    lsched *s = open_with_a_worker(state, NULL);

    submit_copies(s, 2, TASK(.id = 1, .flags = LSCHED_TASK_FLAG_EXCLUSIVE));
    assert_starts(s, 1);
    assert_says(s, 2, "task 2 needs a worker to itself; worker 9 is busy");
    assert_waits(s, "task 3 needs a worker; worker 9 runs an exclusive task; task 2 is ahead of it",
                 .id = 3);
}

static void the_bounds_of_a_qos_are_quoted(void **state)
{
    lsched *s = open_with_a_worker(state, NULL);

    add_qos(s, .name = "small",
            .max_request = {.millicores = CORES(2), .stated = LSCHED_STATED_GPUS},
            .max_time_limit_ns = LSCHED_HOUR);
    add_qos(s, .name = "gpu", .min_request.milligpus = GPUS(1));
    assert_waits(s, "task 1 needs 4 cores; QOS \"small\" allows at most 2 for one task", .id = 1,
                 .qos = "small", .request.millicores = CORES(4));
    assert_waits(s, "task 2 needs 1 GPU; QOS \"small\" allows none", .id = 2, .qos = "small",
                 .request.milligpus = GPUS(1));
    assert_waits(
        s,
        "task 3 has a time limit of 1-00:00:00; QOS \"small\" allows at most 1:00:00 for one task",
        .id = 3, .qos = "small", .time_limit_ns = LSCHED_DAY);
    assert_waits(
        s, "task 4 asks for unlimited time; QOS \"small\" allows at most 1:00:00 for one task",
        .id = 4, .qos = "small", .time_limit_ns = LSCHED_NEVER);
    assert_waits(s, "task 5 asks for 0 GPUs; QOS \"gpu\" requires at least 1", .id = 5,
                 .qos = "gpu");
}

static void each_limit_is_named_by_its_owner(void **state)
{
    lsched *s = open_with_a_worker(state, NULL);

    add_account(s, .name = "lab", .limit.resources.millicores = CORES(2));
    add_account(s, .name = "ana", .parent = "lab");
    add_account(s, .name = "gone", .limit.flags = LSCHED_LIMIT_NO_RUNNING);
    assert_ok(lsched_resource_define(s, "matlab", LSCHED_RESOURCE_FLAG_SHARED, NULL));
    assert_waits(s, "task 1 needs 3 cores; account \"lab\" allows at most 2", .id = 1,
                 .account = "ana", .request.millicores = CORES(3));
    assert_waits(s, "task 2 needs a slot to run in; account \"gone\" allows none", .id = 2,
                 .account = "gone");
    assert_waits(s, "task 3 needs 2 of \"matlab\"; the scheduler has none", .id = 3,
                 .request.named = {2});
    assert_ok(lsched_resource_set_total(s, LSCHED_RESOURCE_NAMED, 1));
    assert_says(s, 3, "task 3 needs 2 of \"matlab\"; the scheduler has only 1");

    assert_ok(lsched_qos_update(s, QOS(.per_account.max_running = 1), LSCHED_QOS_SET_PER_ACCOUNT));
    submit_copies(s, 2, TASK(.id = 4));
    assert_int_equal(start_all(s), 1);
    assert_says(
        s, 5,
        "task 5 needs a slot to run in; the built-in QOS has 0 of 1 free for the root account");
}

/* Task 1 runs on half of the cores; task 2 needs them all, and task 3 would overtake it. */
static void queue_behind_a_large_task(lsched *s, int64_t cores, const char *account)
{
    submit(s, .id = 1, .account = account, .request.millicores = CORES(cores / 2));
    submit(s, .id = 2, .account = account, .request.millicores = CORES(cores));
    submit(s, .id = 3, .account = account);
    assert_int_equal(start_all(s), 1);
}

static void a_reservation_names_its_holder(void **state)
{
    lsched *s = open_with_a_worker(state, OPTIONS(.flags = LSCHED_OPT_RESERVE_AT_ONCE));
    queue_behind_a_large_task(s, 8, NULL);
    assert_says(s, 3, "task 3 fits only worker 9, which is reserved for task 2");

    s = open_with_a_worker(state, OPTIONS(.order = LSCHED_ORDER_STRICT));
    queue_behind_a_large_task(s, 8, NULL);
    assert_says(s, 3, "task 3 waits behind task 2, which has no room yet");

    s = open_with_a_worker(state, OPTIONS(.flags = LSCHED_OPT_RESERVE_AT_ONCE));
    add_account(s, .name = "ana", .limit.resources.millicores = CORES(4));
    queue_behind_a_large_task(s, 4, "ana");
    assert_says(s, 2, "task 2 needs 4 cores; account \"ana\" has 2 of 4 free");
    assert_says(s, 3,
                "task 3 needs 1 core; account \"ana\" has 0 of 4 free, not counting what is "
                "reserved for task 2");
    assert_waits(s,
                 "task 4 needs 3 cores; account \"ana\" has 0 of 4 free, not counting what is "
                 "reserved for task 2",
                 .id = 4, .account = "ana", .request.millicores = CORES(3));
}

static void reasons_that_do_not_fit_the_line_are_counted(void **state)
{
    lsched *s = open_with_a_worker(state, NULL);
    uint64_t ids[1000];
    size_t count;

    for (uint64_t i = 0; i < 1000; i++)
        ids[i] = 1000 + i;
    submit_copies(s, 1000, TASK(.id = 1000));
    submit(s, .id = 1, .dependencies = ids, .dependency_count = 1000);
    submit(s, .id = 2, .dependencies = ids, .dependency_count = 14);

    assert_contains(explanation(s, 1), "waits for task 1012. There are 987 more reasons");
    assert_contains(explanation(s, 2), "waits for task 1012. There is 1 more reason");
    assert_ok(lsched_task_why(s, 1, NULL, 0, 0, &count));
    assert_int_equal(count, 1000);
}

static void a_short_buffer_gets_whole_characters(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    const char *const labels[] = {"\xc3\xa9t\xc3\xa9"};
    char text[sizeof "task 1 needs a worker labelled \"" + 1];

    submit(s, .id = 1, .labels = labels, .label_count = 1);
    assert_ok(lsched_task_explain(s, 1, text, sizeof text));
    assert_string_equal(text, "task 1 needs a worker labelled \"");
}

static void the_library_knows_its_version_and_the_names_of_its_constants(void **state)
{
    (void)state;
    assert_int_equal(lsched_version(), LSCHED_VERSION);
    assert_string_equal(lsched_reason_name(LSCHED_REASON_HELD), "HELD");
    assert_string_equal(lsched_reason_name(LSCHED_REASON_RESERVATION), "RESERVATION");
    assert_string_equal(lsched_reason_name(UINT32_MAX), "UNKNOWN");
    assert_string_equal(lsched_state_name(UINT32_MAX), "UNKNOWN");
    assert_string_equal(lsched_status_name((lsched_status)-99), "unknown status");
    for (int status = LSCHED_E_CORRUPT; status <= LSCHED_NONE; status++)
        assert_contains(lsched_status_name((lsched_status)status), "LSCHED_");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_blocker_has_the_figures_and_the_sentence),
        story(a_task_that_does_not_wait_is_said_to_be_in_its_state),
        story(a_tasks_own_reasons_are_joined_in_one_line),
        story(a_missing_worker_is_described),
        story(a_worker_that_is_too_small_or_too_busy_is_named),
        story(a_shortage_that_rounding_would_hide_is_given_exactly),
        story(parts_of_gpus_are_not_added_up),
        story(sole_use_is_explained_from_both_sides),
        story(the_bounds_of_a_qos_are_quoted),
        story(each_limit_is_named_by_its_owner),
        story(a_reservation_names_its_holder),
        story(reasons_that_do_not_fit_the_line_are_counted),
        story(a_short_buffer_gets_whole_characters),
        cmocka_unit_test(the_library_knows_its_version_and_the_names_of_its_constants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
