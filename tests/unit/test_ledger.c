/* The ledger: exact usage, billing, decay and restarts. */
#include "support/story.h"

__extension__ typedef unsigned __int128 u128;

static void assert_tally(lsched_tally tally, int64_t amount, int64_t ns)
{
    u128 expected = (u128)(uint64_t)amount * (uint64_t)ns;

    assert_int_equal(tally.high, (uint64_t)(expected >> 64));
    assert_int_equal(tally.low, (uint64_t)expected);
}

static lsched_usage qos_usage(lsched *s, const char *name)
{
    lsched_usage usage = {.size = sizeof usage};

    assert_ok(lsched_qos_get_usage(s, name, &usage));
    return usage;
}

static void usage_follows_what_each_state_holds(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(4), .disk_bytes = GIB(10)});
    add_account(s, .name = "ana");
    submit(s, .id = 1, .account = "ana", .request = {.millicores = CORES(2), .disk_bytes = GIB(4)});
    assert_starts(s, 1);
    at_second(s, 100);
    finish(s, 1);
    at_second(s, 150);
    retrieve(s, 1);
    at_second(s, 1000);

    lsched_usage usages[] = {account_usage(s, "ana"), account_usage(s, NULL), qos_usage(s, NULL)};
    for (const lsched_usage *usage = usages; usage < usages + 3; usage++) {
        assert_true(lsched_tally_seconds(&usage->used[LSCHED_RESOURCE_CORES], LSCHED_CORE) == 200);
        assert_true(lsched_tally_seconds(&usage->used[LSCHED_RESOURCE_DISK], LSCHED_GIB) == 600);
    }
}

static void a_petabyte_held_for_ten_years_is_counted_exactly(void **state)
{
    const int64_t petabyte = 1024 * LSCHED_TIB, decade = 3653 * LSCHED_DAY;
    lsched *s = open_scheduler(state, OPTIONS(.half_life_ns = LSCHED_NEVER));

    assert_ok(lsched_resource_set_weight(s, LSCHED_RESOURCE_DISK, LSCHED_GIB, LSCHED_CORE));
    add_worker(s, .id = 1, .total = {.millicores = CORES(1), .disk_bytes = petabyte});
    submit(s, .id = 1, .request.disk_bytes = petabyte);
    assert_starts(s, 1);
    finish(s, 1);
    assert_ok(lsched_set_time(s, decade));

    assert_tally(account_usage(s, NULL).used[LSCHED_RESOURCE_DISK], petabyte, decade);
    assert_tally(account_usage(s, NULL).billed, CORES(petabyte / LSCHED_GIB), decade);
}

/* Ana runs one GPU task under the QOS "half" from second 0 to 100. */
static lsched *open_after_a_gpu_task(void **state, int64_t half_life_ns)
{
    lsched *s = open_scheduler(state, OPTIONS(.half_life_ns = half_life_ns));

    assert_ok(lsched_resource_set_weight(s, LSCHED_RESOURCE_GPUS, LSCHED_GPU, CORES(7)));
    add_worker(s, .id = 1, .total = {.millicores = CORES(1), .milligpus = GPUS(1)});
    add_qos(s, .name = "half", .usage_factor_milli = 500);
    add_account(s, .name = "ana");
    add_account(s, .name = "ben");
    submit(s, .id = 1, .account = "ana", .qos = "half", .request.milligpus = GPUS(1));
    assert_starts(s, 1);
    at_second(s, 100);
    finish_and_retrieve(s, 1);
    return s;
}

static void billing_applies_weights_and_the_usage_factor(void **state)
{
    lsched *s = open_after_a_gpu_task(state, 0);

    assert_tally(account_usage(s, "ana").billed, CORES(1 + 7) / 2, SECONDS(100));
    assert_tally(qos_usage(s, "half").billed, CORES(1 + 7) / 2, SECONDS(100));
}

static void billed_usage_halves_in_a_half_life_and_the_rest_stays(void **state)
{
    lsched *s = open_after_a_gpu_task(state, LSCHED_DAY);

    assert_ok(lsched_set_time(s, LSCHED_DAY));
    lsched_usage usage = account_usage(s, "ana");
    double billed = lsched_tally_seconds(&usage.billed, LSCHED_CORE);
    assert_true(billed > 199.9 && billed < 200.1);
    assert_tally(usage.used[LSCHED_RESOURCE_GPUS], GPUS(1), SECONDS(100));
}

/* Tick by tick this would take 10^11 steps. */
static void a_leap_of_centuries_under_a_short_half_life_returns(void **state)
{
    lsched *s = open_after_a_gpu_task(state, LSCHED_SECOND);

    submit(s, .id = 2, .account = "ben");
    assert_starts(s, 2);
    assert_ok(lsched_set_time(s, LSCHED_NEVER - 1));

    lsched_usage busy = account_usage(s, "ben");
    double billed = lsched_tally_seconds(&busy.billed, LSCHED_CORE);
    assert_true(billed > 1.4 && billed < 1.5); /* A half-life over the logarithm of 2. */
    assert_tally(account_usage(s, "ana").billed, 0, 0);
}

static void usage_can_be_carried_over_a_restart(void **state)
{
    lsched *s = open_after_a_gpu_task(state, 0);
    lsched_usage of_ana = account_usage(s, "ana"), of_qos = qos_usage(s, "half");

    s = open_scheduler(state, NULL);
    add_qos(s, .name = "half");
    add_account(s, .name = "ana");
    add_account(s, .name = "ben");
    assert_ok(lsched_account_set_usage(s, "ana", &of_ana));
    assert_ok(lsched_qos_set_usage(s, "half", &of_qos));

    lsched_usage read_back[] = {account_usage(s, "ana"), qos_usage(s, "half")};
    assert_memory_equal(&read_back[0], &of_ana, sizeof of_ana);
    assert_memory_equal(&read_back[1], &of_qos, sizeof of_qos);

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    submit(s, .id = 1, .account = "ana");
    submit(s, .id = 2, .account = "ben");
    assert_starts(s, 2);
}

static void waiting_in_a_batch_queue_is_not_usage(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .flags = LSCHED_WORKER_BATCH_QUEUE, .total.millicores = CORES(100));
    submit(s, .id = 1, .time_limit_ns = SECONDS(60));
    uint64_t token = start_next(s).token;
    at_second(s, 1000);
    assert_ok(lsched_task_started(s, 1, token));
    at_second(s, 1010);

    assert_int_equal(take_event(s).kind, 0);
    assert_tally(account_usage(s, NULL).used[LSCHED_RESOURCE_CORES], CORES(1), SECONDS(10));
}

/* 2^8 of the largest amount come to 2^64. */
static void sums_beyond_64_bits_stop_at_the_top_and_come_back_exactly(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    for (uint64_t id = 1; id <= 256; id++) {
        add_worker(s, .id = id, .total = {.millicores = CORES(1), .disk_bytes = LSCHED_MAX_AMOUNT});
        submit(s, .id = id, .request.disk_bytes = LSCHED_MAX_AMOUNT);
    }
    assert_int_equal(start_all(s), 256);
    assert_int_equal(stats_of(s).total.disk_bytes, INT64_MAX);
    assert_int_equal(stats_of(s).used.disk_bytes, INT64_MAX);
    assert_int_equal(qos_info(s, NULL).load.used.disk_bytes, INT64_MAX);

    for (uint64_t id = 2; id <= 256; id++)
        finish_and_retrieve(s, id);
    assert_int_equal(stats_of(s).used.disk_bytes, LSCHED_MAX_AMOUNT);
}

static void huge_results_on_one_worker_do_not_wrap_round_to_room(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(256), .disk_bytes = GIB(1)});
    submit_copies(s, 256, TASK(.id = 1));
    assert_int_equal(start_all(s), 256);
    for (uint64_t id = 1; id <= 256; id++)
        lsched_task_finished(s, id, token_of(s, id), LSCHED_MAX_AMOUNT);

    submit(s, .id = 300, .request.disk_bytes = 1);
    assert_nothing_starts(s);
    assert_true(worker_info(s, 1).free.disk_bytes < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(usage_follows_what_each_state_holds),
        story(a_petabyte_held_for_ten_years_is_counted_exactly),
        story(billing_applies_weights_and_the_usage_factor),
        story(billed_usage_halves_in_a_half_life_and_the_rest_stays),
        story(a_leap_of_centuries_under_a_short_half_life_returns),
        story(usage_can_be_carried_over_a_restart),
        story(waiting_in_a_batch_queue_is_not_usage),
        story(sums_beyond_64_bits_stop_at_the_top_and_come_back_exactly),
        story(huge_results_on_one_worker_do_not_wrap_round_to_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
