/* Every allocation of a tour of the core API fails in turn. */
#include "support/tour.h"

#include <stdio.h>

/* More of each than fit in one node of the index. */
enum {
    WORKERS = 36,
    ACCOUNTS = 10,
    BACKLOG = 40,
    FIRST_IN_BACKLOG = 100
};

static const char *const labels[] = {"ssd", "east", "avx"};

static void set_up_policy(struct tour *tour, lsched *s)
{
    uint32_t licence;

    MAY_FAIL(lsched_resource_define(s, "licence", LSCHED_RESOURCE_FLAG_SHARED, &licence));
    MAY_FAIL(lsched_resource_set_total(s, licence, 2));
    MAY_FAIL(lsched_qos_add(s, QOS(.name = "gpu", .priority = 1, .per_account.max_running = 2)));
    MAY_FAIL(lsched_qos_set_defaults(s, NULL, "gpu"));
    for (int i = 0; i < ACCOUNTS; i++) {
        char name[LSCHED_NAME_SIZE];
        snprintf(name, sizeof name, "user%d", i);
        MAY_FAIL(lsched_account_add(s, ACCOUNT(.name = name, .limit.max_running = 4)));
        MAY_FAIL(lsched_task_submit(s, TASK(.id = 50 + (uint64_t)i, .account = name)));
    }
}

static void add_workers_and_tasks(struct tour *tour, lsched *s)
{
    lsched_task_spec backlog[BACKLOG];
    const uint64_t first[] = {1};

    for (int64_t i = 1; i <= WORKERS; i++)
        MAY_FAIL(lsched_worker_add(s, WORKER(.id = (uint64_t)i, .labels = labels,
                                             .label_count = (size_t)i % 4,
                                             .total = {.millicores = CORES(1) + i,
                                                       .memory_bytes = GIB(64 - i),
                                                       .milligpus = GPUS(i % 2)})));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 1, .priority = 9, .time_limit_ns = SECONDS(5))));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 2, .dependencies = first, .dependency_count = 1)));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 3, .worker = 7, .not_before_ns = SECONDS(3))));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 4, .labels = labels, .label_count = 1,
                                        .any_labels = labels + 1, .any_label_count = 2,
                                        .request = {.milligpus = 500, .named = {1}})));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 5, .flags = LSCHED_TASK_FLAG_HELD, .preferred = first,
                                        .preferred_count = 1)));
    for (int64_t i = 0; i < BACKLOG; i++)
        backlog[i] = *TASK(.id = FIRST_IN_BACKLOG + (uint64_t)i, .account = "user0",
                           .request = {.millicores = CORES(1) - i, .memory_bytes = GIB(i)});
    MAY_FAIL(lsched_task_submit_many(s, backlog, sizeof *backlog, BACKLOG));
}

static void change_everything(struct tour *tour, lsched *s)
{
    const lsched_usage usage = {.size = sizeof usage, .billed.low = 7};
    const uint64_t preferred[] = {3, 4};
    size_t count;

    MAY_FAIL(lsched_task_update(s,
                                TASK(.id = FIRST_IN_BACKLOG + 20, .qos = "gpu", .account = "user1",
                                     .labels = labels + 2, .label_count = 1, .priority = 3,
                                     .preferred = preferred, .preferred_count = 2),
                                0xff));
    MAY_FAIL(lsched_task_hold(s, FIRST_IN_BACKLOG + 21));
    MAY_FAIL(lsched_task_release(s, 5));
    MAY_FAIL(lsched_worker_update(
        s, WORKER(.id = 3, .total.millicores = CORES(4), .labels = labels + 1, .label_count = 2),
        LSCHED_WORKER_SET_TOTAL | LSCHED_WORKER_SET_LABELS));
    MAY_FAIL(lsched_worker_drain(s, 30));
    MAY_FAIL(lsched_worker_resume(s, 30));
    MAY_FAIL(lsched_worker_drain(s, 30));
    MAY_FAIL(lsched_account_update(s, ACCOUNT(.name = "user0", .parent = "user1", .shares = 2),
                                   LSCHED_ACCOUNT_SET_PARENT | LSCHED_ACCOUNT_SET_SHARES));
    MAY_FAIL(lsched_qos_update(s, QOS(.name = "gpu", .max_time_limit_ns = SECONDS(60)),
                               LSCHED_QOS_SET_PRIORITY | LSCHED_QOS_SET_MAX_TIME_LIMIT));
    MAY_FAIL(lsched_resource_set_weight(s, LSCHED_RESOURCE_GPUS, LSCHED_GPU, CORES(8)));
    MAY_FAIL(lsched_account_set_usage(s, "user2", &usage));
    MAY_FAIL(lsched_qos_set_usage(s, "gpu", &usage));
    MAY_FAIL(lsched_task_list(s, FILTER(.reasons = BY(LIMIT)), (uint64_t[1]){0}, 1, &count));
    MAY_FAIL(lsched_task_why(s, FIRST_IN_BACKLOG + 30, NULL, sizeof(lsched_blocker), 0, &count));
    MAY_FAIL(lsched_set_time(s, SECONDS(10)));
}

static void give_everything_back(struct tour *tour, lsched *s)
{
    const uint64_t ids[] = {52, 53}, tokens[] = {token_of(s, 52), token_of(s, 53)};
    const lsched_requeue *later_with_a_gpu =
        REQUEUE(.delay_ns = SECONDS(1), .request.milligpus = GPUS(1));

    CANNOT_FAIL(lsched_task_started(s, 1, token_of(s, 1)));
    CANNOT_FAIL(lsched_task_finished(s, 1, token_of(s, 1), GIB(1)));
    CANNOT_FAIL(lsched_task_retrieved(s, 1, token_of(s, 1)));
    CANNOT_FAIL(lsched_task_forget(s, 1));
    CANNOT_FAIL(lsched_task_finished_many(s, ids, tokens, NULL, 2));
    CANNOT_FAIL(lsched_task_retrieved_many(s, ids, tokens, 2));
    CANNOT_FAIL(lsched_task_undo(s, 54, token_of(s, 54)));
    MAY_FAIL(lsched_task_requeue(s, 55, token_of(s, 55), later_with_a_gpu));
    CANNOT_FAIL(lsched_task_requeue(s, 58, token_of(s, 58), REQUEUE(.delay_ns = 1)));
    CANNOT_FAIL(lsched_task_failed(s, 56, token_of(s, 56)));
    CANNOT_FAIL(lsched_task_cancel(s, 57));
    CANNOT_FAIL(lsched_task_stopped(s, 57, token_of(s, 57)));
    CANNOT_FAIL(lsched_task_cancel(s, FIRST_IN_BACKLOG + 30));
    CANNOT_FAIL(lsched_account_remove(s, "user7"));
    for (uint64_t id = 1; id <= WORKERS; id += 2)
        CANNOT_FAIL(lsched_worker_remove(s, id));
}

static void route(struct tour *tour, lsched *s)
{
    set_up_policy(tour, s);
    add_workers_and_tasks(tour, s);
    schedule(tour, s);
    change_everything(tour, s);
    schedule(tour, s);
    give_everything_back(tour, s);
    schedule(tour, s);
}

static void one_failed_allocation_changes_nothing(void **state)
{
    (void)state;
    fail_each_allocation(route, false);
}

static void resources_are_given_back_after_memory_has_run_out(void **state)
{
    (void)state;
    fail_each_allocation(route, true);
}

/* Under `strict`, the answer depends on the head, which only the index can find. */
static void a_question_that_needs_memory_can_be_asked_again(void **state)
{
    static struct faulty_allocator faulty;
    char text[LSCHED_MESSAGE_SIZE];
    size_t count;

    faulty_allocator_init(&faulty);
    lsched *s = open_scheduler(
        state, OPTIONS(.order = LSCHED_ORDER_STRICT, .allocator = &faulty.allocator));
    add_worker(s, .id = 1, .total.millicores = CORES(2));
    submit(s, .id = 1);
    submit(s, .id = 2, .request.millicores = CORES(2));
    submit(s, .id = 3);
    assert_starts(s, 1);
    for (uint64_t id = 2; id < 200; id++)
        add_worker(s, .id = id, .total.millicores = CORES(1));

    faulty.fail_at = faulty.calls + 1;
    faulty.keep_failing = true;
    assert_status(lsched_task_explain(s, 3, text, sizeof text), LSCHED_E_NO_MEMORY);
    assert_status(lsched_task_list(s, FILTER(.reasons = BY(RESERVATION)), NULL, 0, &count),
                  LSCHED_E_NO_MEMORY);
    assert_int_equal(count_tasks(s, NULL), 3);
    faulty.fail_at = 0;
    assert_int_equal(reasons_of(s, 3), BY(RESERVATION));
}

/* Draining sets aside room for its event, so that the last release on the worker needs none. */
static void a_drain_that_cannot_be_reported_is_refused(void **state)
{
    static struct faulty_allocator faulty;

    faulty_allocator_init(&faulty);
    lsched *s = open_scheduler(state, OPTIONS(.allocator = &faulty.allocator));
    add_worker(s, .id = 7);
    faulty.fail_at = faulty.calls + 1;
    assert_refused(s, lsched_worker_drain(s, 7), NO_MEMORY, "worker 7");
    assert_int_equal(take_event(s).kind, 0);
    assert_ok(lsched_worker_drain(s, 7));
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_WORKER_DRAINED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_failed_allocation_changes_nothing),
        cmocka_unit_test(resources_are_given_back_after_memory_has_run_out),
        story(a_question_that_needs_memory_can_be_asked_again),
        story(a_drain_that_cannot_be_reported_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
