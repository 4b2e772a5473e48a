/* Reports on attempts that come late, cross a cancel, or ask for another try. */
#include "support/story.h"

static void a_requeue_changes_only_what_it_states(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1,
               .total = {.millicores = CORES(8), .memory_bytes = GIB(16), .milligpus = GPUS(1)});
    submit(s, .id = 1, .time_limit_ns = SECONDS(60),
           .request = {.millicores = CORES(4), .memory_bytes = GIB(1), .milligpus = GPUS(1)});
    assert_ok(
        lsched_task_requeue(s, 1, start_next(s).token, REQUEUE(.request.memory_bytes = GIB(2))));

    lsched_assignment second = start_next(s);
    assert_int_equal(second.grant.millicores, CORES(4));
    assert_int_equal(second.grant.memory_bytes, GIB(2));
    assert_int_equal(second.grant.milligpus, GPUS(1));
    assert_int_equal(second.time_limit_ns, SECONDS(60));
    assert_ok(lsched_task_requeue(
        s, 1, second.token,
        REQUEUE(.time_limit_ns = SECONDS(120), .request.stated = LSCHED_STATED_GPUS)));

    lsched_assignment third = start_next(s);
    assert_int_equal(third.grant.memory_bytes, GIB(2));
    assert_int_equal(third.grant.milligpus, 0);
    assert_int_equal(third.time_limit_ns, SECONDS(120));
}

static void cores_are_still_filled_in_after_a_request_is_read_and_given_back(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_FILL_IN));

    add_worker(s, .id = 1, .total = {.millicores = CORES(8), .memory_bytes = GIB(16)});
    submit(s, .id = 1, .request.memory_bytes = GIB(4));
    assert_int_equal(start_next(s).grant.millicores, CORES(2));

    lsched_resources request = task_info(s, 1).request;
    request.memory_bytes *= 2;
    assert_ok(lsched_task_requeue(s, 1, token_of(s, 1), REQUEUE(.request = request)));
    assert_int_equal(start_next(s).grant.millicores, CORES(4));
}

static void any_end_of_an_attempt_confirms_a_cancel(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(4));
    submit_copies(s, 4, TASK(.id = 1));
    assert_int_equal(start_all(s), 4);
    for (uint64_t id = 1; id <= 4; id++)
        assert_ok(lsched_task_cancel(s, id));

    finish_with_disk(s, 1, GIB(1));
    assert_ok(lsched_task_failed(s, 2, token_of(s, 2)));
    assert_ok(lsched_task_requeue(s, 3, token_of(s, 3), REQUEUE(.delay_ns = 1)));
    assert_ok(lsched_task_undo(s, 4, token_of(s, 4)));
    assert_int_equal(stats_of(s).tasks[LSCHED_TASK_CANCELLED], 4);
    assert_int_equal(stats_of(s).used.millicores, 0);
    assert_int_equal(stats_of(s).used.disk_bytes, 0);
}

static void a_report_on_a_forgotten_task_is_stale(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_AUTO_FORGET));

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    submit(s, .id = 1);
    uint64_t token = start_next(s).token;
    finish_and_retrieve(s, 1);
    assert_refused(s, lsched_task_retrieved(s, 1, token), STALE, "no task 1");
}

static void tokens_from_before_a_restart_are_stale(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.first_token = 1000)), *refused;
    lsched_error error;

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    submit(s, .id = 1);
    assert_int_equal(start_next(s).token, 1000);
    assert_refused(s, lsched_task_finished(s, 1, 1, 0), STALE, "token 1 ");

    assert_status(lsched_create(OPTIONS(.first_token = UINT64_MAX), &refused, &error),
                  LSCHED_E_INVALID);
    assert_contains(error.message, "first_token is 18446744073709551615");
}

static void assert_explained(lsched *s, uint64_t id, const char *expected)
{
    char text[LSCHED_MESSAGE_SIZE];

    assert_ok(lsched_task_explain(s, id, text, sizeof text));
    assert_string_equal(text, expected);
}

static void a_task_that_the_scheduler_failed_says_why(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    size_t count;

    add_worker(s, .id = 1, .total.millicores = CORES(2));
    submit(s, .id = 1, .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES);
    submit(s, .id = 2, .flags = LSCHED_TASK_FLAG_NO_LOSS_RETRIES);
    submit(s, .id = 3, .dependencies = (uint64_t[]){1}, .dependency_count = 1);
    assert_int_equal(start_all(s), 2);
    assert_ok(lsched_task_requeue(s, 1, token_of(s, 1), NULL));
    assert_ok(lsched_worker_remove(s, 1));

    assert_explained(s, 1, "task 1 is FAILED: it failed with no retry left");
    assert_explained(s, 2, "task 2 is FAILED: its worker was lost with no retry left");
    assert_explained(s, 3, "task 3 is FAILED: a task that it depends on did not end DONE");
    assert_refused(s,
                   lsched_task_list(s, FILTER(.states = 1u << LSCHED_TASK_FAILED, .account = ""),
                                    NULL, 0, &count),
                   INVALID, "have ended have no QOS or account");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_requeue_changes_only_what_it_states),
        story(cores_are_still_filled_in_after_a_request_is_read_and_given_back),
        story(any_end_of_an_attempt_confirms_a_cancel),
        story(a_report_on_a_forgotten_task_is_stale),
        story(tokens_from_before_a_restart_are_stale),
        story(a_task_that_the_scheduler_failed_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
