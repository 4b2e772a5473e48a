/* Feeds of changes of state. */
#include "support/faulty_allocator.h"
#include "support/story.h"

#define INTO(state) (1u << LSCHED_TASK_##state)
#define EVERY_STATE (2 * INTO(CANCELLED) - 1)

static lsched_feed *open_feed(lsched *s, uint32_t states)
{
    lsched_feed *feed;

    assert_ok(lsched_feed_open(s, states, &feed));
    return feed;
}

static lsched_change take_step(lsched_feed *feed, uint64_t task, const char *from, const char *to)
{
    lsched_change change = {.size = sizeof change};

    assert_ok(lsched_feed_next(feed, &change));
    assert_int_equal(change.task, task);
    assert_string_equal(lsched_state_name(change.old_state), from);
    assert_string_equal(lsched_state_name(change.state), to);
    return change;
}

#define assert_step(feed, task, from, to) take_step(feed, task, #from, #to)

static size_t count_waiting(lsched_feed *feed)
{
    size_t count;

    assert_ok(lsched_feed_peek(feed, NULL, sizeof(lsched_change), 0, &count));
    return count;
}

static void close_empty(lsched_feed *feed)
{
    assert_status(lsched_feed_next(feed, SIZED(lsched_change, .task = 0)), LSCHED_NONE);
    lsched_feed_close(feed);
}

static void each_feed_lists_the_steps_that_it_asked_for(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    lsched_feed *all = open_feed(s, EVERY_STATE), *ends = open_feed(s, 0);

    add_worker(s, .id = 9, .total.millicores = CORES(1));
    submit(s, .id = 1);
    uint64_t first = start_next(s).token;
    at_second(s, 5);
    assert_ok(lsched_task_requeue(s, 1, first, NULL));
    uint64_t second = start_next(s).token;
    assert_ok(lsched_task_started(s, 1, second));
    finish_and_retrieve(s, 1);

    lsched_change requeued = assert_step(ends, 1, ASSIGNED, QUEUED);
    assert_true(requeued.token == first && requeued.worker == 9 && requeued.time_ns == SECONDS(5));
    assert_int_equal(assert_step(ends, 1, WAITING_RETRIEVAL, DONE).token, second);
    close_empty(ends);

    assert_int_equal(assert_step(all, 1, QUEUED, ASSIGNED).token, first);
    assert_step(all, 1, ASSIGNED, QUEUED);
    assert_int_equal(assert_step(all, 1, QUEUED, ASSIGNED).token, second);
    assert_step(all, 1, ASSIGNED, RUNNING);
    assert_step(all, 1, RUNNING, WAITING_RETRIEVAL);
    assert_step(all, 1, WAITING_RETRIEVAL, DONE);
    close_empty(all);
}

static void ends_that_nobody_asked_for_are_listed_though_forgotten(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_AUTO_FORGET));

    add_worker(s, .id = 9, .total.millicores = CORES(1));
    submit(s, .id = 1, .flags = LSCHED_TASK_FLAG_NO_LOSS_RETRIES);
    submit(s, .id = 2, .dependencies = (uint64_t[]){1}, .dependency_count = 1);
    assert_starts(s, 1);

    lsched_feed *feed = open_feed(s, 0);
    assert_ok(lsched_worker_remove(s, 9));
    assert_int_equal(assert_step(feed, 1, ASSIGNED, FAILED).worker, 9);
    lsched_change dependent = assert_step(feed, 2, QUEUED, FAILED);
    assert_true(dependent.worker == 0 && dependent.token == 0);
    close_empty(feed);
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_TOO_MANY_LOSSES);
}

static void a_refused_batch_leaves_no_trace(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    lsched_feed *feed = open_feed(s, EVERY_STATE);
    const uint64_t cancelled[] = {1};
    const lsched_task_spec batch[] = {
        *TASK(.id = 2, .dependencies = cancelled, .dependency_count = 1),
        *TASK(.id = 3, .qos = "absent")};

    submit(s, .id = 1);
    assert_ok(lsched_task_cancel(s, 1));
    assert_step(feed, 1, QUEUED, CANCELLED);
    assert_status(lsched_task_submit_many(s, batch, sizeof *batch, 2), LSCHED_E_UNKNOWN_QOS);
    assert_int_equal(count_waiting(feed), 0);
    assert_ok(lsched_task_submit(s, batch));
    assert_step(feed, 2, QUEUED, FAILED);
    close_empty(feed);
}

/* Read more slowly than it is written, the ring wraps round and grows many times. */
static void peeking_takes_nothing_and_order_is_kept(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_AUTO_FORGET));
    lsched_feed *feed = open_feed(s, 0);
    lsched_change changes[2];
    uint64_t oldest = 1;
    size_t count;

    for (uint64_t id = 1; id <= 300; id++) {
        submit(s, .id = id);
        assert_ok(lsched_task_cancel(s, id));
        if (id % 3 != 0)
            continue;
        assert_ok(lsched_feed_peek(feed, changes, sizeof *changes, 2, &count));
        assert_int_equal(count, id - oldest + 1);
        assert_true(changes[0].task == oldest && changes[1].task == oldest + 1);
        assert_ok(lsched_feed_skip(feed, 2));
        oldest += 2;
    }
    assert_int_equal(count_waiting(feed), 100);
    assert_ok(lsched_feed_skip(feed, SIZE_MAX));
    close_empty(feed);
}

static void a_feed_may_outlive_its_scheduler(void **state)
{
    lsched *s;

    (void)state;
    assert_ok(lsched_create(NULL, &s, NULL));
    lsched_feed *feed = open_feed(s, 0);
    submit_copies(s, 2, TASK(.id = 1));
    assert_ok(lsched_task_cancel(s, 1));
    lsched_destroy(s);
    assert_status(lsched_feed_next(feed, NULL), LSCHED_E_INVALID);
    assert_step(feed, 1, QUEUED, CANCELLED);
    close_empty(feed);
}

static void bad_calls_are_refused(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    lsched_feed *feed = open_feed(s, 0), *other = feed;
    lsched_change change = {0};
    size_t count;

    submit(s, .id = 1);
    assert_ok(lsched_task_cancel(s, 1));
    assert_refused(s, lsched_feed_open(s, 0, NULL), INVALID, "feed is NULL");
    assert_refused(s, lsched_feed_open(s, 1u << 31, &other), UNSUPPORTED, "states");
    assert_null(other);
    assert_refused(s, lsched_feed_next(feed, NULL), INVALID, "lsched_change");
    assert_refused(s, lsched_feed_next(feed, &change), INVALID, "size");
    assert_refused(s, lsched_feed_peek(feed, NULL, sizeof change, 1, &count), INVALID, "NULL");
    assert_refused(s, lsched_feed_peek(feed, &change, 0, 1, &count), INVALID, "size");
    assert_refused(s, lsched_feed_peek(feed, &change, sizeof change, 1, NULL), INVALID, "count");
    assert_step(feed, 1, QUEUED, CANCELLED);
    close_empty(feed);

    assert_status(lsched_feed_open(NULL, 0, &other), LSCHED_E_INVALID);
    assert_status(lsched_feed_next(NULL, &change), LSCHED_E_INVALID);
    assert_status(lsched_feed_peek(NULL, &change, sizeof change, 1, &count), LSCHED_E_INVALID);
    assert_status(lsched_feed_skip(NULL, 1), LSCHED_E_INVALID);
    lsched_feed_close(NULL);
}

/* After a refusal the host finds memory, and repeats the call. */
#define MAY_FAIL(call)                                                                             \
    for (lsched_status status; (status = (call)) != LSCHED_OK; faulty->fail_at = 0)                \
    assert_true(status == LSCHED_E_NO_MEMORY && faulty->fail_at != 0)

/* Nobody reads the feed, and each attempt takes the longest way that needs no memory. */
static void run_short_of_memory(struct faulty_allocator *faulty, uint64_t tasks)
{
    lsched_assignment assignment = {.size = sizeof assignment};
    lsched_feed *feed;
    lsched *s;

    MAY_FAIL(lsched_create(OPTIONS(.allocator = &faulty->allocator), &s, NULL));
    MAY_FAIL(lsched_worker_add(s, WORKER(.id = 1, .total.millicores = CORES(100))));
    MAY_FAIL(lsched_task_submit(s, TASK(.id = 1)));
    MAY_FAIL(lsched_feed_open(s, EVERY_STATE, &feed));
    for (uint64_t id = 2; id <= tasks; id++)
        MAY_FAIL(lsched_task_submit(s, TASK(.id = id)));
    for (uint64_t id = 1; id <= tasks; id++)
        MAY_FAIL(lsched_next(s, &assignment));

    long failures = faulty->failures;
    faulty->fail_at = faulty->calls + 1;
    faulty->keep_failing = true;
    for (uint64_t id = 1; id <= tasks; id++) {
        assert_ok(lsched_task_started(s, id, token_of(s, id)));
        finish(s, id);
        assert_ok(lsched_task_requeue(s, id, token_of(s, id), NULL));
        assert_ok(lsched_task_cancel(s, id));
    }
    faulty->failures = failures;

    for (uint64_t id = 1; id <= tasks; id++)
        assert_step(feed, id, QUEUED, ASSIGNED);
    for (uint64_t id = 1; id <= tasks; id++) {
        assert_step(feed, id, ASSIGNED, RUNNING);
        assert_step(feed, id, RUNNING, WAITING_RETRIEVAL);
        assert_step(feed, id, WAITING_RETRIEVAL, QUEUED);
        assert_step(feed, id, QUEUED, CANCELLED);
    }
    close_empty(feed);
    lsched_destroy(s);
    assert_int_equal(faulty->live, 0);
}

static void no_change_is_lost_when_memory_runs_out(void **state)
{
    struct faulty_allocator faulty;

    (void)state;
    for (uint64_t tasks = 1; tasks <= 12; tasks++) {
        long turn = 0;
        do {
            faulty_allocator_init(&faulty);
            faulty.fail_at = ++turn;
            run_short_of_memory(&faulty, tasks);
        } while (faulty.failures > 0);
        assert_true(turn > 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(each_feed_lists_the_steps_that_it_asked_for),
        story(ends_that_nobody_asked_for_are_listed_though_forgotten),
        story(a_refused_batch_leaves_no_trace),
        story(peeking_takes_nothing_and_order_is_kept),
        cmocka_unit_test(a_feed_may_outlive_its_scheduler),
        story(bad_calls_are_refused),
        cmocka_unit_test(no_change_is_lost_when_memory_runs_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
