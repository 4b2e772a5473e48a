/* A blocked task wakes for its real reason, and costs nothing until then. */
#include "support/story.h"

static void set_quota(lsched *s, const char *account, int64_t millicores)
{
    assert_ok(
        lsched_account_update(s, ACCOUNT(.name = account, .limit.resources.millicores = millicores),
                              LSCHED_ACCOUNT_SET_LIMIT));
}

/* Task 1, of `owner`, fills the worker. Task 2 waits under a quota that has room. */
static lsched *open_with_a_full_worker(void **state, const char *owner)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(4));
    add_account(s, .name = "ana", .limit.resources.millicores = CORES(8));
    add_account(s, .name = "ben", .limit.resources.millicores = CORES(8));
    submit(s, .id = 1, .account = owner, .request.millicores = CORES(4));
    assert_starts(s, 1);
    submit(s, .id = 2, .account = "ana", .request.millicores = CORES(4));
    assert_nothing_starts(s);
    return s;
}

static void a_task_under_a_roomy_quota_wakes_when_any_task_frees_the_worker(void **state)
{
    const char *const owners[] = {"ana", "ben", NULL};

    for (size_t i = 0; i < 3; i++) {
        lsched *s = open_with_a_full_worker(state, owners[i]);
        assert_int_equal(reasons_of(s, 2), BY(CAPACITY));
        finish(s, 1);
        assert_starts(s, 2);
    }
}

static void raising_a_quota_does_not_wake_a_task_that_lacks_capacity(void **state)
{
    lsched *s = open_with_a_full_worker(state, "ana");
    uint64_t visits = stats_of(s).index_visits;

    set_quota(s, "ana", CORES(100));
    assert_nothing_starts(s);
    assert_true(stats_of(s).index_visits - visits <= 1); /* The filter of the limit. */
}

enum {
    SMALL_BACKLOG = 100,
    LARGE_BACKLOG = 100000,
    FIRST_BLOCKED = 1000,
    ROUNDS = 50
};

/* Task 1 takes all of ana's quota, and a backlog of many sizes waits behind it. */
static lsched *open_with_a_backlog(void **state, uint64_t backlog)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(64), .memory_bytes = GIB(64)});
    add_account(s, .name = "ana", .limit.resources.millicores = CORES(1));
    add_account(s, .name = "ben");
    submit(s, .id = 1, .account = "ana");
    for (uint64_t i = 0; i < backlog; i++)
        submit(s, .id = FIRST_BLOCKED + i, .account = "ana",
               .request.memory_bytes = (int64_t)(i * 7919 % 1000) * LSCHED_MIB);
    assert_int_equal(start_all(s), 1);
    return s;
}

static uint64_t visits_while_others_come_and_go(void **state, uint64_t backlog)
{
    lsched *s = open_with_a_backlog(state, backlog);
    lsched_stats before = stats_of(s);

    for (uint64_t id = 2; id < 2 + ROUNDS; id++) {
        add_worker(s, .id = id, .total = {.millicores = CORES(8), .memory_bytes = GIB(8)});
        assert_nothing_starts(s);
        submit(s, .id = id, .account = "ben");
        assert_starts(s, id);
        finish_and_retrieve(s, id);
        assert_nothing_starts(s);
    }
    assert_int_equal(count_tasks(s, FILTER(.reasons = BY(LIMIT), .account = "ana")), backlog);
    return stats_of(s).index_visits - before.index_visits;
}

/* The logarithm of the large backlog is 2.5 times that of the small one. */
static void assert_logarithmic(uint64_t small_visits, uint64_t large_visits)
{
    assert_true(small_visits > 0);
    assert_true(2 * large_visits <= 5 * small_visits);
}

static void a_backlog_behind_a_limit_costs_nothing_while_others_come_and_go(void **state)
{
    uint64_t small_visits = visits_while_others_come_and_go(state, SMALL_BACKLOG);

    assert_logarithmic(small_visits, visits_while_others_come_and_go(state, LARGE_BACKLOG));
}

static uint64_t visits_to_wake_one(void **state, uint64_t backlog)
{
    lsched *s = open_with_a_backlog(state, backlog);
    lsched_stats before = stats_of(s);

    finish(s, 1);
    assert_starts(s, FIRST_BLOCKED);
    assert_nothing_starts(s);
    return stats_of(s).index_visits - before.index_visits;
}

static void room_for_one_task_wakes_one_task(void **state)
{
    uint64_t small_visits = visits_to_wake_one(state, SMALL_BACKLOG);

    assert_logarithmic(small_visits, visits_to_wake_one(state, LARGE_BACKLOG));
}

static void a_task_with_two_reasons_starts_when_both_clear_in_either_order(void **state)
{
    for (int limit_first = 0; limit_first <= 1; limit_first++) {
        lsched *s = open_scheduler(state, NULL);
        add_worker(s, .id = 1, .total.millicores = CORES(1));
        add_account(s, .name = "ana", .limit.resources.millicores = CORES(1));
        submit_copies(s, 2, TASK(.id = 1, .account = "ana"));
        assert_int_equal(start_all(s), 1);
        assert_int_equal(reasons_of(s, 2), BY(LIMIT) | BY(CAPACITY));

        for (int step = 0; step < 2; step++) {
            assert_nothing_starts(s);
            if (step != limit_first)
                set_quota(s, "ana", CORES(2));
            else
                add_worker(s, .id = 2, .total.millicores = CORES(1));
            assert_int_equal(reasons_of(s, 2), step ? 0 : limit_first ? BY(CAPACITY) : BY(LIMIT));
        }
        assert_starts(s, 2);
    }
}

/* Task 1 has the only GPU, task 2 has two cores, and a backlog waits for the GPU. A search of that
 * reads more nodes the longer it is. */
static uint64_t visits_beside_a_gpu_backlog(void **state, size_t backlog, void (*event)(lsched *s))
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(4), .milligpus = GPUS(1)});
    submit(s, .id = 1, .request.milligpus = GPUS(1));
    submit(s, .id = 2, .request.millicores = CORES(2));
    submit_copies(s, backlog, TASK(.id = 3, .request.milligpus = GPUS(1)));
    assert_int_equal(start_all(s), 2);

    uint64_t visits = stats_of(s).index_visits;
    event(s);
    return stats_of(s).index_visits - visits;
}

static int wakes_the_gpu_backlog(void **state, void (*event)(lsched *s))
{
    uint64_t small_visits = visits_beside_a_gpu_backlog(state, SMALL_BACKLOG, event);

    return visits_beside_a_gpu_backlog(state, LARGE_BACKLOG, event) > small_visits;
}

static void free_cores(lsched *s)
{
    finish(s, 2);
    assert_nothing_starts(s);
}

static void free_the_gpu(lsched *s)
{
    finish(s, 1);
    assert_starts(s, 3);
}

static void free_cores_do_not_wake_tasks_that_wait_for_a_gpu(void **state)
{
    assert_false(wakes_the_gpu_backlog(state, free_cores));
    assert_true(wakes_the_gpu_backlog(state, free_the_gpu));
}

static void update_to_the_same(lsched *s)
{
    assert_ok(lsched_worker_update(s, WORKER(.id = 1, .total = worker_info(s, 1).total),
                                   LSCHED_WORKER_SET_TOTAL | LSCHED_WORKER_SET_OUTSIDE |
                                       LSCHED_WORKER_SET_END | LSCHED_WORKER_SET_LABELS));
    assert_nothing_starts(s);
}

static void an_update_that_changes_nothing_wakes_nothing(void **state)
{
    assert_false(wakes_the_gpu_backlog(state, update_to_the_same));
}

static void a_task_that_needs_a_label_starts_when_its_worker_resumes(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    const char *const labels[] = {"avx512"};

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    submit(s, .id = 1, .labels = labels, .label_count = 1);
    assert_nothing_starts(s);
    add_worker(s, .id = 2, .total.millicores = CORES(1), .flags = LSCHED_WORKER_DRAINING,
               .labels = labels, .label_count = 1);
    assert_nothing_starts(s);
    assert_int_equal(reasons_of(s, 1), BY(NO_MATCHING_WORKER));

    assert_ok(lsched_worker_resume(s, 2));
    assert_int_equal(start_next(s).worker, 2);
}

static void tasks_that_fit_nowhere_hide_nothing_behind_them(void **state)
{
    for (uint32_t order = LSCHED_ORDER_BACKFILL; order <= LSCHED_ORDER_STRICT; order++) {
        lsched *s = open_scheduler(state, OPTIONS(.order = order));
        add_worker(s, .id = 1, .total.millicores = CORES(4));
        submit_copies(s, 20000, TASK(.id = 1, .priority = 100, .request.millicores = CORES(8)));
        submit(s, .id = 20001);

        uint64_t visits = stats_of(s).index_visits;
        assert_starts(s, 20001);
        assert_true(stats_of(s).index_visits - visits < 100); /* They fill over 600 leaves. */
    }
}

static void a_task_starts_when_outside_load_ends(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(8), .outside.millicores = CORES(6));
    submit(s, .id = 1, .request.millicores = CORES(4));
    assert_nothing_starts(s);
    assert_int_equal(reasons_of(s, 1), BY(CAPACITY));

    assert_ok(lsched_worker_update(s, WORKER(.id = 1), LSCHED_WORKER_SET_OUTSIDE));
    assert_starts(s, 1);
}

static void a_finished_task_frees_a_limits_gpus_but_not_its_disk(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    const lsched_resources request = {.milligpus = GPUS(8), .disk_bytes = GIB(4)};

    add_worker(s, .id = 1,
               .total = {.millicores = CORES(8), .milligpus = GPUS(16), .disk_bytes = GIB(100)});
    add_qos(s, .name = "gpu", .limit.resources = {.milligpus = GPUS(8), .disk_bytes = GIB(10)});
    submit_copies(s, 3, TASK(.id = 1, .qos = "gpu", .request = request));
    assert_int_equal(start_all(s), 1);

    finish(s, 1);
    assert_starts(s, 2);
    assert_int_equal(qos_info(s, "gpu").load.used.disk_bytes, GIB(8));
    finish(s, 2);
    assert_nothing_starts(s);
    assert_int_equal(reasons_of(s, 3), BY(LIMIT));
    retrieve(s, 1);
    assert_starts(s, 3);
}

static void a_full_gpu_default_leaves_cpu_tasks_and_chosen_qoses_alone(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(8), .milligpus = GPUS(8)});
    add_qos(s, .name = "normal");
    add_qos(s, .name = "gpu", .limit = {.max_running = 1});
    add_qos(s, .name = "urgent");
    assert_ok(lsched_qos_set_defaults(s, "normal", "gpu"));
    submit_copies(s, 2, TASK(.id = 1, .request.milligpus = GPUS(1)));
    submit(s, .id = 3);
    submit(s, .id = 4, .qos = "urgent", .request.milligpus = GPUS(1));
    submit(s, .id = 5, .qos = "urgent");

    assert_int_equal(start_all(s), 4);
    assert_int_equal(reasons_of(s, 2), BY(LIMIT));
    assert_string_equal(task_info(s, 2).qos, "gpu");
    assert_string_equal(task_info(s, 3).qos, "normal");
    assert_string_equal(task_info(s, 4).qos, "urgent");
    assert_string_equal(task_info(s, 5).qos, "urgent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_task_under_a_roomy_quota_wakes_when_any_task_frees_the_worker),
        story(raising_a_quota_does_not_wake_a_task_that_lacks_capacity),
        story(a_backlog_behind_a_limit_costs_nothing_while_others_come_and_go),
        story(room_for_one_task_wakes_one_task),
        story(a_task_with_two_reasons_starts_when_both_clear_in_either_order),
        story(free_cores_do_not_wake_tasks_that_wait_for_a_gpu),
        story(an_update_that_changes_nothing_wakes_nothing),
        story(a_task_that_needs_a_label_starts_when_its_worker_resumes),
        story(tasks_that_fit_nowhere_hide_nothing_behind_them),
        story(a_task_starts_when_outside_load_ends),
        story(a_finished_task_frees_a_limits_gpus_but_not_its_disk),
        story(a_full_gpu_default_leaves_cpu_tasks_and_chosen_qoses_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
