/* Time and tokens across a restart. That all else is as it was is for the simulation to show. */
#include "snapshot/saving.h"

#include <stdlib.h>

#define TOKEN_GAP (UINT64_C(1) << 40)

static lsched *open_with_worker(void **state, const lsched_options *options, int64_t cores)
{
    lsched *s = open_scheduler(state, options);

    add_worker(s, .id = 1, .total.millicores = CORES(cores));
    return s;
}

static void time_passes_while_it_is_down(void **state)
{
    lsched *s = open_with_worker(state, OPTIONS(.now_ns = SECONDS(900)), 4);

    submit(s, .id = 1, .time_limit_ns = SECONDS(100));
    submit(s, .id = 2, .not_before_ns = SECONDS(1000));
    assert_starts(s, 1);
    s = restart(state, RESTORE(.elapsed_ns = SECONDS(300)));
    assert_int_equal(stats_of(s).now_ns, SECONDS(1200));
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_TIME_LIMIT);
    assert_starts(s, 2);
}

static void a_clock_that_starts_again_moves_every_time(void **state)
{
    lsched *s = open_with_worker(state, OPTIONS(.now_ns = SECONDS(900)), 4);

    add_worker(s, .id = 2, .flags = LSCHED_WORKER_DRAINING, .end_ns = SECONDS(2000));
    submit(s, .id = 1, .time_limit_ns = SECONDS(600));
    submit(s, .id = 2, .not_before_ns = SECONDS(1400), .not_after_ns = SECONDS(1600));
    assert_starts(s, 1);
    s = restart(state, RESTORE(.elapsed_ns = SECONDS(300), .now_ns = SECONDS(20)));

    lsched_usage usage = account_usage(s, "");
    assert_true(lsched_tally_seconds(&usage.used[LSCHED_RESOURCE_CORES], LSCHED_CORE) == 300);
    assert_true(lsched_tally_seconds(&usage.billed, LSCHED_CORE) == 300);
    assert_int_equal(stats_of(s).now_ns, SECONDS(20));
    assert_int_equal(task_info(s, 1).started_ns, SECONDS(-280));
    assert_int_equal(take_event(s).time_ns, SECONDS(-280));
    assert_int_equal(worker_info(s, 2).end_ns, SECONDS(820));
    assert_nothing_starts(s);
    assert_int_equal(lsched_next_deadline(s), SECONDS(220));
    at_second(s, 220);
    assert_int_equal(lsched_next_deadline(s), SECONDS(320));
    at_second(s, 320);
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_TIME_LIMIT);
    assert_int_equal(lsched_next_deadline(s), SECONDS(420) + 1);
}

static void what_ended_before_the_new_clock_began_stays_ended(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.now_ns = SECONDS(900)));

    add_worker(s, .id = 1, .total.millicores = CORES(1), .end_ns = SECONDS(1000));
    submit(s, .id = 1, .not_after_ns = SECONDS(950));
    assert_starts(s, 1);
    restart(state, RESTORE(.flags = LSCHED_RESTORE_CLOCK_AT_ZERO, .elapsed_ns = SECONDS(200)));
    s = restart(state, NULL);
    assert_ok(lsched_task_requeue(s, 1, token_of(s, 1), NULL));
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_EXPIRED);
    submit(s, .id = 2);
    assert_nothing_starts(s);
}

static void what_the_new_clock_cannot_reach_never_comes(void **state)
{
    lsched *s = open_with_worker(state, NULL, 1);

    submit(s, .id = 1, .time_limit_ns = LSCHED_NEVER - 5);
    submit(s, .id = 2, .not_before_ns = LSCHED_NEVER - 5, .not_after_ns = LSCHED_NEVER - 3);
    assert_starts(s, 1);
    assert_ok(lsched_worker_pause(s, 1, "repair", LSCHED_NEVER - 5));
    restart(state, RESTORE(.now_ns = LSCHED_DAY));
    s = restart(state, NULL);
    assert_nothing_starts(s);
    assert_int_equal(lsched_next_deadline(s), LSCHED_NEVER);
}

static void short_first_keeps_its_turns_on_a_new_clock(void **state)
{
    lsched *s = open_with_worker(
        state, OPTIONS(.flags = LSCHED_OPT_SHORT_FIRST, .now_ns = 30 * LSCHED_DAY), 4);

    submit(s, .id = 1, .time_limit_ns = SECONDS(60));
    submit(s, .id = 2);
    s = restart(state, RESTORE(.elapsed_ns = LSCHED_HOUR, .now_ns = 1));
    submit(s, .id = 3, .time_limit_ns = SECONDS(60));
    assert_starts(s, 1);
    assert_starts(s, 3);
    assert_starts(s, 2);
}

static void timers_that_ring_together_keep_their_order(void **state)
{
    lsched *s = open_with_worker(state, NULL, 40);

    submit_copies(s, 40, TASK(.id = 1, .time_limit_ns = SECONDS(10)));
    start_all(s);
    for (uint64_t id = 3; id <= 40; id += 7)
        finish(s, id);

    struct saved saved = save(s, NULL);
    lsched *copy = restore(saved, RESTORE(.elapsed_ns = SECONDS(10)));
    at_second(s, 10);
    for (int left = 34; left > 0; left--)
        assert_int_equal(take_event(copy).task, take_event(s).task);
    assert_int_equal(take_event(copy).kind, 0);
    lsched_destroy(copy);
    free(saved.bytes);
}

static uint64_t next_token_after(struct saved saved, const lsched_restore_options *options)
{
    lsched *s = restore(saved, options);
    uint64_t token = start_next(s).token;

    lsched_destroy(s);
    return token;
}

static void no_token_that_was_given_out_since_comes_again(void **state)
{
    lsched *s = open_with_worker(state, NULL, 4);

    submit_copies(s, 2, TASK(.id = 1));
    assert_int_equal(start_next(s).token, 1);

    struct saved saved = save(s, NULL);
    assert_int_equal(next_token_after(saved, NULL), 2 + TOKEN_GAP);
    assert_int_equal(next_token_after(saved, RESTORE(.elapsed_ns = 777)), 779 + TOKEN_GAP);
    assert_int_equal(next_token_after(saved, RESTORE(.first_token = 9)), 2 + TOKEN_GAP);
    assert_int_equal(next_token_after(saved, RESTORE(.first_token = 4 * TOKEN_GAP)), 4 * TOKEN_GAP);
    assert_int_equal(next_token_after(saved, RESTORE(.flags = LSCHED_RESTORE_NO_TOKEN_GAP)), 2);
    free(saved.bytes);
}

static void an_attempt_that_began_after_the_snapshot_is_adopted(void **state)
{
    lsched *s = open_with_worker(state, NULL, 1);

    submit_copies(s, 2, TASK(.id = 1, .time_limit_ns = SECONDS(100)));

    struct saved saved = save(s, NULL);
    lsched_assignment reported = start_next(s);
    lsched_destroy(s);
    s = *state = restore(saved, RESTORE(.elapsed_ns = SECONDS(30), .now_ns = SECONDS(5)));
    free(saved.bytes);
    assert_status(lsched_task_finished(s, 1, reported.token, 0), LSCHED_E_STALE);
    assert_ok(lsched_task_adopt(s, &reported, SECONDS(-25)));
    assert_nothing_starts(s);
    assert_int_equal(lsched_next_deadline(s), SECONDS(75));
    assert_ok(lsched_task_finished(s, 1, reported.token, 0));
    assert_starts(s, 2);
}

static void tasks_that_have_ended_can_be_left_behind(void **state)
{
    lsched *s = open_with_worker(state, NULL, 1);

    submit_copies(s, 2, TASK(.id = 1));
    submit(s, .id = 3, .not_after_ns = SECONDS(1));
    assert_ok(lsched_task_cancel(s, 1));
    s = restart(state, RESTORE(.flags = LSCHED_RESTORE_AUTO_FORGET, .elapsed_ns = SECONDS(2)));
    assert_int_equal(count_tasks(s, NULL), 1);
    assert_int_equal(take_event(s).task, 3);
    assert_ok(lsched_task_cancel(s, 2));
    assert_int_equal(count_tasks(s, NULL), 0);
}

static int note_largest_piece(void *largest, const void *bytes, size_t count)
{
    (void)bytes;
    if (count > *(size_t *)largest)
        *(size_t *)largest = count;
    return 0;
}

static void a_large_one_is_written_in_pieces_and_keeps_its_order(void **state)
{
    const uint64_t tasks = 70000, stride = 48271; /* Ids in no order. */
    lsched *s = open_with_worker(state, NULL, (int64_t)tasks);
    size_t largest = 0;

    for (uint64_t i = 0; i < tasks; i++)
        submit(s, .id = 1 + i * stride % tasks);
    assert_ok(lsched_save(s, SAVE(.write = note_largest_piece, .context = &largest)));
    assert_true(largest > 60000 && largest < 70000);
    s = restart(state, NULL);
    for (uint64_t i = 0; i < tasks; i++)
        assert_starts(s, 1 + i * stride % tasks);
}

static void a_buffer_that_is_too_small_is_not_overrun(void **state)
{
    lsched *s = open_with_worker(state, NULL, 1);
    struct saved whole = save(s, NULL);
    char buffer[32];
    size_t count;

    memset(buffer, '?', sizeof buffer);
    assert_ok(lsched_save_to_buffer(s, NULL, buffer, sizeof buffer - 1, &count));
    assert_int_equal(count, whole.count);
    assert_memory_equal(buffer, whole.bytes, sizeof buffer - 1);
    assert_int_equal(buffer[sizeof buffer - 1], '?');
    free(whole.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(time_passes_while_it_is_down),
        story(a_clock_that_starts_again_moves_every_time),
        story(what_ended_before_the_new_clock_began_stays_ended),
        story(what_the_new_clock_cannot_reach_never_comes),
        story(short_first_keeps_its_turns_on_a_new_clock),
        story(timers_that_ring_together_keep_their_order),
        story(no_token_that_was_given_out_since_comes_again),
        story(an_attempt_that_began_after_the_snapshot_is_adopted),
        story(tasks_that_have_ended_can_be_left_behind),
        story(a_large_one_is_written_in_pieces_and_keeps_its_order),
        story(a_buffer_that_is_too_small_is_not_overrun),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
