/* Large tasks do not starve, and accounts get their shares. */
#include "support/story.h"

#include <stdbool.h>
#include <stdio.h>

enum {
    LARGE = 50,
    FIRST_SMALL = 100
};

/* Tasks 1 to 4 fill four cores, with time limits of 1 to 4 s if asked. A large task waits. */
static lsched *open_with_a_large_task_waiting(void **state, bool time_limits)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_RESERVE_AT_ONCE));

    add_worker(s, .id = 1, .total.millicores = CORES(4));
    for (int64_t i = 1; i <= 4; i++)
        submit(s, .id = (uint64_t)i, .time_limit_ns = time_limits ? SECONDS(i) : 0);
    submit(s, .id = LARGE, .request.millicores = CORES(4));
    assert_int_equal(start_all(s), 4);
    return s;
}

static void small_tasks_do_not_starve_a_large_one(void **state)
{
    lsched *s = open_with_a_large_task_waiting(state, false);

    submit_copies(s, 100, TASK(.id = FIRST_SMALL));
    for (int64_t second = 1; second <= 4; second++) {
        at_second(s, second);
        finish(s, (uint64_t)second);
        assert_starts(s, second < 4 ? 0 : LARGE);
    }
}

static void a_task_is_backfilled_only_if_it_ends_in_time(void **state)
{
    lsched *s = open_with_a_large_task_waiting(state, true);

    submit(s, .id = 104, .time_limit_ns = SECONDS(4));
    at_second(s, 1);
    finish(s, 1);
    assert_nothing_starts(s);
    assert_int_equal(reasons_of(s, 104), BY(RESERVATION));
    assert_int_equal(worker_info(s, 1).reserved_for, LARGE);

    submit(s, .id = 102, .time_limit_ns = SECONDS(2));
    assert_starts(s, 102);
}

static void small_tasks_do_not_starve_a_large_one_under_the_same_limit(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_RESERVE_AT_ONCE));

    add_worker(s, .id = 1, .total.millicores = CORES(1000));
    add_account(s, .name = "ana", .limit.resources.millicores = CORES(2));
    submit_copies(s, 20, TASK(.id = 1, .account = "ana"));
    assert_int_equal(start_all(s), 2);
    submit(s, .id = LARGE, .account = "ana", .priority = 1, .request.millicores = CORES(2));

    at_second(s, 1);
    finish(s, 1);
    assert_nothing_starts(s);
    assert_int_equal(account_info(s, "ana").load.reserved_for, LARGE);
    at_second(s, 2);
    finish(s, 2);
    assert_starts(s, LARGE);
}

static void a_burst_of_free_cores_is_split_between_accounts(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_account(s, .name = "ana");
    add_account(s, .name = "ben");
    submit_copies(s, 1000, TASK(.id = 1, .account = "ana"));
    submit_copies(s, 1000, TASK(.id = 1001, .account = "ben"));
    add_worker(s, .id = 1, .total.millicores = CORES(100));

    assert_int_equal(start_all(s), 100);
    assert_int_equal(account_info(s, "ana").load.running, 50);
    assert_int_equal(account_info(s, "ben").load.running, 50);
}

/* Enough accounts to fill several forks of the index, which empty as the accounts finish. */
static void many_accounts_take_turns(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    for (uint64_t i = 0; i < 100; i++) {
        char name[16];

        snprintf(name, sizeof name, "user%d", (int)i);
        add_account(s, .name = name);
        submit_copies(s, 2, TASK(.id = 1 + 2 * i, .account = name));
    }
    add_worker(s, .id = 1, .total.millicores = CORES(1));
    for (uint64_t turn = 0; turn < 200; turn++) {
        uint64_t id = 1 + 2 * (turn % 100) + turn / 100;

        assert_starts(s, id);
        at_second(s, 1 + (int64_t)turn);
        finish_and_retrieve(s, id);
        assert_ok(lsched_audit(s));
    }
}

enum {
    MOST_RUNNING = 80
};

/* Ana and ben always have one-core tasks queued, which run for up to 500 s. */
struct cluster {
    lsched *s;
    int64_t second;
    uint64_t last_id, random;
    uint64_t running[MOST_RUNNING];
    int64_t ends_at[MOST_RUNNING];
};

static void top_up(struct cluster *cluster, const char *account)
{
    while (account_info(cluster->s, account).load.queued < 100)
        submit(cluster->s, .id = ++cluster->last_id, .account = account);
}

static void start_what_fits(struct cluster *cluster)
{
    for (size_t slot = 0; slot < MOST_RUNNING; slot++) {
        if (cluster->running[slot] != 0)
            continue;
        cluster->running[slot] = start_next(cluster->s).task;
        if (cluster->running[slot] == 0)
            return;
        cluster->random = cluster->random * UINT64_C(6364136223846793005) + 1;
        cluster->ends_at[slot] = cluster->second + 1 + (int64_t)(cluster->random >> 33) % 500;
    }
}

static void run_one_second(struct cluster *cluster)
{
    at_second(cluster->s, ++cluster->second);
    for (size_t slot = 0; slot < MOST_RUNNING; slot++) {
        if (cluster->running[slot] != 0 && cluster->ends_at[slot] == cluster->second) {
            finish_and_retrieve(cluster->s, cluster->running[slot]);
            cluster->running[slot] = 0;
        }
    }
    top_up(cluster, "ana");
    top_up(cluster, "ben");
    start_what_fits(cluster);
}

static struct cluster open_cluster(void **state, const lsched_account_spec *ana, uint64_t seed)
{
    struct cluster cluster = {
        .s = open_scheduler(state, NULL), .last_id = FIRST_SMALL, .random = seed};

    for (uint64_t id = 1; id <= MOST_RUNNING / 4; id++)
        add_worker(cluster.s, .id = id, .total.millicores = CORES(4));
    assert_ok(lsched_account_add(cluster.s, ana));
    add_account(cluster.s, .name = "ben");
    return cluster;
}

static double core_seconds(lsched *s, const char *account)
{
    lsched_usage usage = account_usage(s, account);

    return lsched_tally_seconds(&usage.used[LSCHED_RESOURCE_CORES], LSCHED_CORE);
}

static void usage_follows_shares_and_an_idle_account_goes_first(void **state)
{
    struct cluster cluster = open_cluster(state, ACCOUNT(.name = "ana", .shares = 3), 1);
    lsched *s = cluster.s;

    add_account(s, .name = "idle");
    while (cluster.second < 10000)
        run_one_second(&cluster);
    double ratio = core_seconds(s, "ana") / core_seconds(s, "ben");
    assert_true(ratio > 3 * 0.95 && ratio < 3 * 1.05);

    submit(s, .id = 1, .account = "idle");
    finish(s, cluster.running[0]);
    assert_starts(s, 1);
}

static bool is_queued(lsched *s, uint64_t id)
{
    return task_info(s, id).state == LSCHED_TASK_QUEUED;
}

static uint64_t first_queued(lsched *s, const char *account)
{
    uint64_t id = 0;
    size_t count;

    assert_ok(lsched_task_list(s, FILTER(.states = 1u << LSCHED_TASK_QUEUED, .account = account),
                               &id, 1, &count));
    return id;
}

static void a_large_task_starts_in_bounded_time_under_fair_share(void **state)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        int64_t quota = seed % 2 == 0 ? CORES(40) : 0;
        struct cluster cluster =
            open_cluster(state, ACCOUNT(.name = "ana", .limit.resources.millicores = quota), seed);
        while (cluster.second < 1000)
            run_one_second(&cluster);

        /* Nothing can overtake it until it is the first of its account. */
        submit(cluster.s, .id = LARGE, .account = "ana", .request.millicores = CORES(4));
        while (is_queued(cluster.s, LARGE) && first_queued(cluster.s, "ana") != LARGE)
            run_one_second(&cluster);
        for (int waited = 0; waited < 1200 && is_queued(cluster.s, LARGE); waited++)
            run_one_second(&cluster);
        assert_state(cluster.s, LARGE, ASSIGNED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(small_tasks_do_not_starve_a_large_one),
        story(a_task_is_backfilled_only_if_it_ends_in_time),
        story(small_tasks_do_not_starve_a_large_one_under_the_same_limit),
        story(a_burst_of_free_cores_is_split_between_accounts),
        story(many_accounts_take_turns),
        story(usage_follows_shares_and_an_idle_account_goes_first),
        story(a_large_task_starts_in_bounded_time_under_fair_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
