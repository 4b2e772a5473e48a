/* Declined assignments and paused workers. */
#include "support/story.h"

static lsched *open_with_workers(void **state, uint64_t count, int64_t cores)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_RESERVE_AT_ONCE));

    for (uint64_t id = 1; id <= count; id++)
        add_worker(s, .id = id, .total.millicores = CORES(cores));
    return s;
}

static void a_declined_task_tries_the_other_workers_at_no_cost(void **state)
{
    lsched *s = open_with_workers(state, 3, 1);

    submit(s, .id = 1);
    for (uint64_t worker = 1; worker <= 3; worker++) {
        assert_starts_on(s, 1, worker);
        decline(s, 1, 0);
    }
    assert_nothing_starts(s);
    assert_true(task_info(s, 1).attempts == 0 && stats_of(s).used.millicores == 0);
    assert_int_equal(reasons_of(s, 1), BY(DECLINED));
    assert_says(s, 1, "task 1 fits worker 1, but is declined there until the worker changes");
}

static void a_declined_task_keeps_its_rank_and_hides_nothing(void **state)
{
    for (uint32_t order = LSCHED_ORDER_BACKFILL; order <= LSCHED_ORDER_STRICT; order++) {
        lsched *s = open_scheduler(state, OPTIONS(.order = order));

        add_worker(s, .id = 1, .total.millicores = CORES(1));
        submit_copies(s, 3, TASK(.id = 1));
        assert_starts(s, 1);
        decline(s, 1, 0);
        assert_starts(s, 2);
        finish(s, 2);
        assert_starts(s, 1);
    }
}

static void a_delay_ends_on_time_and_not_with_a_change(void **state)
{
    lsched *s = open_with_workers(state, 1, 1);

    submit_copies(s, 2, TASK(.id = 1));
    assert_starts(s, 1);
    decline(s, 1, SECONDS(5));
    assert_starts(s, 2);
    finish_and_retrieve(s, 2);
    assert_nothing_starts(s);
    assert_int_equal(lsched_next_deadline(s), SECONDS(5));
    assert_says(s, 1, "task 1 fits worker 1, but is declined there for another 5s");
    assert_ok(lsched_set_time(s, SECONDS(5) - 1));
    assert_nothing_starts(s);
    at_second(s, 5);
    assert_starts(s, 1);

    decline(s, 1, LSCHED_NEVER);
    assert_nothing_starts(s);
    assert_int_equal(lsched_next_deadline(s), LSCHED_NEVER);
    assert_says(s, 1, "task 1 fits worker 1, but is declined there");
}

#define assert_ends_the_veto(s, call)                                                              \
    do {                                                                                           \
        decline(s, 1, 0);                                                                          \
        assert_nothing_starts(s);                                                                  \
        assert_ok(call);                                                                           \
        assert_starts(s, 1);                                                                       \
    } while (0)

static void each_change_of_the_worker_ends_a_veto(void **state)
{
    lsched *s = open_with_workers(state, 1, 4);

    add_data(s, .id = 1);
    submit(s, .id = 1);
    submit(s, .id = 2, .request.millicores = CORES(2));
    assert_int_equal(start_all(s), 2);
    assert_ends_the_veto(s, lsched_worker_update(s, WORKER(.id = 1), LSCHED_WORKER_SET_LABELS));
    assert_ends_the_veto(s, lsched_worker_set_slots(s, 1, "a", 1, 0));
    assert_ends_the_veto(s, lsched_data_add_replica(s, 1, 1));
    assert_ends_the_veto(s, lsched_data_remove_replica(s, 1, 1));
    assert_ok(lsched_worker_pause(s, 1, "busy", 0));
    assert_ends_the_veto(s, lsched_worker_unpause(s, 1, "busy"));
    assert_ends_the_veto(
        s, lsched_task_regrant(s, 2, token_of(s, 2), AMOUNTS(.millicores = CORES(1)), NULL));
    assert_ends_the_veto(s, lsched_task_finished(s, 2, token_of(s, 2), 0));
    assert_ends_the_veto(s, lsched_task_retrieved(s, 2, token_of(s, 2)));
}

/* Else a host that declines everything would never leave its loop. */
static void one_veto_does_not_end_another(void **state)
{
    lsched *s = open_with_workers(state, 2, 1);
    size_t offers = 0;

    submit_copies(s, 3, TASK(.id = 1));
    for (uint64_t id; offers < 99 && (id = start_next(s).task) != 0; offers++)
        decline(s, id, 0);
    assert_int_equal(offers, 6);
}

static void a_declined_task_keeps_its_reservation(void **state)
{
    lsched *s = open_with_workers(state, 1, 2);

    submit(s, .id = 1);
    submit(s, .id = 2, .request.millicores = CORES(2));
    submit(s, .id = 3);
    assert_int_equal(start_all(s), 1);
    assert_int_equal(task_info(s, 2).reserved_worker, 1);
    finish(s, 1);
    assert_starts(s, 2);
    decline(s, 2, SECONDS(5));
    assert_nothing_starts(s);
    assert_says(s, 3, "task 3 fits only worker 1, which is reserved for task 2");
    at_second(s, 5);
    assert_starts(s, 2);

    /* But not for longer than an hour from the first veto. */
    decline(s, 2, LSCHED_HOUR - SECONDS(5));
    assert_nothing_starts(s);
    at_second(s, 3600);
    assert_starts(s, 2);
    decline(s, 2, 1);
    assert_starts(s, 3);
}

static void a_veto_goes_with_its_task_or_its_worker(void **state)
{
    lsched *s = open_with_workers(state, 1, 1);

    submit(s, .id = 1);
    assert_starts(s, 1);
    decline(s, 1, SECONDS(9));
    assert_ok(lsched_worker_remove(s, 1));
    add_worker(s, .id = 1, .total.millicores = CORES(1));
    assert_starts(s, 1);

    decline(s, 1, SECONDS(9));
    assert_ok(lsched_task_cancel(s, 1));
    assert_ok(lsched_task_forget(s, 1));
    assert_int_equal(lsched_next_deadline(s), LSCHED_NEVER);
    submit(s, .id = 1);
    assert_starts(s, 1);

    assert_ok(lsched_task_cancel(s, 1));
    decline(s, 1, 0);
    assert_state(s, 1, CANCELLED);
}

static void a_worker_waits_for_the_last_of_its_pauses(void **state)
{
    lsched *s = open_with_workers(state, 1, 1);
    lsched_pause_info pauses[3];
    size_t count;

    submit(s, .id = 1);
    assert_ok(lsched_worker_pause(s, 1, "transfers", SECONDS(9)));
    assert_ok(lsched_worker_pause(s, 1, "blocklist", 0));
    assert_ok(lsched_worker_pause(s, 1, "transfers", SECONDS(4)));
    assert_ok(lsched_worker_list_pauses(s, 1, pauses, sizeof *pauses, 3, &count));
    assert_true(count == 2 && pauses[0].until_ns == SECONDS(4) && pauses[1].until_ns == 0);
    assert_string_equal(pauses[1].reason, "blocklist");
    assert_int_equal(worker_info(s, 1).flags, LSCHED_WORKER_PAUSED);
    assert_nothing_starts(s);
    assert_int_equal(lsched_next_deadline(s), SECONDS(4));
    assert_says(s, 1,
                "task 1 fits worker 1, which is paused (\"transfers\") for another 4s. The task "
                "also fits worker 1, which is paused (\"blocklist\")");

    at_second(s, 4);
    assert_ok(lsched_worker_unpause(s, 1, "no such reason"));
    assert_nothing_starts(s);
    assert_ok(lsched_worker_unpause(s, 1, "blocklist"));
    assert_ok(lsched_worker_pause(s, 1, "over already", SECONDS(4)));
    assert_int_equal(worker_info(s, 1).flags, 0);
    assert_starts(s, 1);
}

static void pausing_and_draining_are_apart(void **state)
{
    lsched *s = open_with_workers(state, 1, 1);

    submit(s, .id = 1);
    assert_ok(lsched_worker_pause(s, 1, "a", 0));
    assert_int_equal(take_event(s).kind, 0);
    assert_ok(lsched_worker_drain(s, 1));
    assert_ok(lsched_worker_resume(s, 1));
    assert_nothing_starts(s);
    assert_ok(lsched_worker_drain(s, 1));
    assert_ok(lsched_worker_unpause(s, 1, "a"));
    assert_nothing_starts(s);
    assert_ok(lsched_worker_resume(s, 1));
    assert_starts(s, 1);
}

static void bad_vetoes_and_pauses_are_refused(void **state)
{
    lsched *s = open_with_workers(state, 1, 1);
    char name[LSCHED_NAME_SIZE + 1] = {0};
    size_t count;

    submit(s, .id = 1);
    uint64_t token = start_next(s).token;
    assert_refused(s, lsched_task_decline(s, 1, token, -1), INVALID, "delay_ns");
    decline(s, 1, 0);
    assert_refused(s, lsched_task_decline(s, 1, token, 0), STALE, "task 1");
    submit(s, .id = 2);
    token = start_next(s).token;
    assert_ok(lsched_task_started(s, 2, token));
    assert_refused(s, lsched_task_decline(s, 2, token, 0), STATE, "RUNNING");

    memset(name, 'x', LSCHED_NAME_SIZE);
    assert_refused(s, lsched_worker_pause(s, 1, name, 0), INVALID, "longer than 127 bytes");
    assert_refused(s, lsched_worker_pause(s, 1, "", 0), INVALID, "reason");
    assert_refused(s, lsched_worker_pause(s, 1, "a", -1), INVALID, "until_ns");
    assert_refused(s, lsched_worker_pause(s, 7, "a", 0), NOT_FOUND, "worker 7");
    assert_refused(s, lsched_worker_unpause(s, 1, NULL), INVALID, "reason");
    assert_refused(s, lsched_worker_list_pauses(s, 1, NULL, sizeof(lsched_pause_info), 1, &count),
                   INVALID, "NULL");
    assert_refused(s, lsched_worker_add(s, WORKER(.id = 2, .flags = LSCHED_WORKER_PAUSED)),
                   UNSUPPORTED, "flags");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_declined_task_tries_the_other_workers_at_no_cost),
        story(a_declined_task_keeps_its_rank_and_hides_nothing),
        story(a_delay_ends_on_time_and_not_with_a_change),
        story(each_change_of_the_worker_ends_a_veto),
        story(one_veto_does_not_end_another),
        story(a_declined_task_keeps_its_reservation),
        story(a_veto_goes_with_its_task_or_its_worker),
        story(a_worker_waits_for_the_last_of_its_pauses),
        story(pausing_and_draining_are_apart),
        story(bad_vetoes_and_pauses_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
