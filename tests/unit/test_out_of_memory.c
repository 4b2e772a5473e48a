/* Every allocation of a tour of the core API fails in turn. */
#include "support/faulty_allocator.h"
#include "support/story.h"

#include <stdio.h>

/* More of each than fit in one node of the index. */
enum {
    WORKERS = 36,
    ACCOUNTS = 10,
    BACKLOG = 40,
    FIRST_IN_BACKLOG = 100
};

struct tour {
    struct faulty_allocator faulty;
    lsched *s;
    long fail_at;
    size_t calls;
    uint64_t *books; /* The fingerprint before each call, as a tour without failures noted it. */
};

/* Looks at the scheduler without counting or failing the allocations that this takes. */
static uint64_t inspect(struct tour *tour)
{
    long calls = tour->faulty.calls, fail_at = tour->faulty.fail_at;

    tour->faulty.fail_at = 0;
    assert_ok(lsched_audit(tour->s));
    uint64_t books = fingerprint(tour->s);
    tour->faulty.calls = calls;
    tour->faulty.fail_at = fail_at;
    return books;
}

enum {
    MOST_CALLS = 400
};

static void before_call(struct tour *tour)
{
    assert_true(++tour->calls < MOST_CALLS);
    if (tour->fail_at == 0)
        tour->books[tour->calls] = inspect(tour);
    tour->faulty.fail_at = tour->fail_at;
}

/* After a failure, the call is let through once, so that the tour can go on. */
static bool must_repeat(struct tour *tour, lsched_status status, bool may_make_holds)
{
    if (status != LSCHED_E_NO_MEMORY) {
        assert_true(status >= LSCHED_OK);
        return false;
    }
    assert_true(tour->faulty.fail_at != 0);
    assert_contains(lsched_last_error(tour->s), "memory");
    /* With every later allocation failing too, a look at each failure would take too long. */
    if (tour->faulty.failures == 1 && !may_make_holds)
        assert_int_equal(inspect(tour), tour->books[tour->calls]);
    tour->faulty.fail_at = 0;
    return true;
}

#define MAY_FAIL(call)                                                                             \
    for (before_call(tour); must_repeat(tour, call, false);)                                       \
    continue

#define CANNOT_FAIL(call)                                                                          \
    do {                                                                                           \
        before_call(tour);                                                                         \
        assert_ok(call);                                                                           \
    } while (0)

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

static void schedule(struct tour *tour, lsched *s)
{
    lsched_assignment assignment = {.size = sizeof assignment};
    lsched_status status;

    do {
        before_call(tour);
        while (must_repeat(tour, status = lsched_next(s, &assignment), true))
            continue;
    } while (status == LSCHED_OK);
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

/* Returns a hash of the final books and of every event. */
static uint64_t take_tour(struct tour *tour)
{
    const lsched_options *options = OPTIONS(.allocator = &tour->faulty.allocator);
    lsched_error error;

    tour->faulty.fail_at = tour->fail_at;
    while (lsched_create(options, &tour->s, &error) != LSCHED_OK) {
        assert_true(tour->s == NULL && tour->faulty.live == 0 && tour->faulty.fail_at != 0);
        assert_contains(error.message, "memory");
        tour->faulty.fail_at = 0;
    }
    set_up_policy(tour, tour->s);
    add_workers_and_tasks(tour, tour->s);
    schedule(tour, tour->s);
    change_everything(tour, tour->s);
    schedule(tour, tour->s);
    give_everything_back(tour, tour->s);
    schedule(tour, tour->s);

    uint64_t hash = inspect(tour);
    for (lsched_event event = take_event(tour->s); event.kind != 0; event = take_event(tour->s))
        hash += event.kind * (event.task + 1000 * event.worker);
    lsched_destroy(tour->s);
    assert_int_equal(tour->faulty.live, 0);
    return hash;
}

static void fail_each_allocation(bool keep_failing)
{
    uint64_t books[MOST_CALLS];
    struct tour clean = {.books = books};

    faulty_allocator_init(&clean.faulty);
    uint64_t expected = take_tour(&clean);
    assert_true(clean.faulty.calls > 100);

    for (long fail_at = 1; fail_at <= clean.faulty.calls; fail_at++) {
        struct tour tour = {.fail_at = fail_at, .books = books};
        faulty_allocator_init(&tour.faulty);
        tour.faulty.keep_failing = keep_failing;
        assert_int_equal(take_tour(&tour), expected);
        assert_true(tour.faulty.failures > 0);
    }
}

static void one_failed_allocation_changes_nothing(void **state)
{
    (void)state;
    fail_each_allocation(false);
}

static void resources_are_given_back_after_memory_has_run_out(void **state)
{
    (void)state;
    fail_each_allocation(true);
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
