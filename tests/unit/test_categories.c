/* Amounts from a category, and memory learned from peaks. */
#include "support/story.h"

#define MIB(count) ((count)*LSCHED_MIB)

static lsched *open_with_align(void **state, uint32_t flags, int64_t memory_bytes)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(8), .memory_bytes = GIB(20)});
    add_category(s, .name = "align", .flags = flags, .request.memory_bytes = memory_bytes);
    return s;
}

static lsched_category_info align(lsched *s)
{
    lsched_category_info info = {.size = sizeof info};

    assert_ok(lsched_category_get(s, "align", &info));
    return info;
}

static void measure(lsched *s, uint64_t id, int64_t peak)
{
    assert_ok(lsched_task_measured(s, id, token_of(s, id), AMOUNTS(.memory_bytes = peak)));
}

static void run_with_peak(lsched *s, uint64_t id, int64_t peak)
{
    submit(s, .id = id, .category = "align", .priority = 1);
    assert_starts(s, id);
    measure(s, id, peak);
    finish_and_retrieve(s, id);
}

static void run_out_of_memory_with(lsched *s, uint64_t id, int64_t grant)
{
    assert_int_equal(start_next(s).grant.memory_bytes, grant);
    assert_ok(
        lsched_task_requeue(s, id, token_of(s, id), REQUEUE(.cause = LSCHED_CAUSE_OUT_OF_MEMORY)));
}

static void a_task_takes_only_what_it_does_not_state(void **state)
{
    lsched *s = open_with_align(state, 0, GIB(16));

    submit(s, .id = 1, .category = "align", .request.millicores = CORES(2));
    submit(s, .id = 2, .category = "align", .request.stated = LSCHED_STATED_MEMORY);
    lsched_resources first = start_next(s).grant, second = start_next(s).grant;
    assert_true(first.millicores == CORES(2) && first.memory_bytes == GIB(16));
    assert_true(second.millicores == CORES(1) && second.memory_bytes == 0);
    assert_true(task_info(s, 1).request.memory_bytes == 0 &&
                task_info(s, 1).needs.memory_bytes == GIB(16));
}

static void one_call_changes_the_whole_queue_and_no_grant(void **state)
{
    lsched *s = open_with_align(state, 0, GIB(16));

    submit_copies(s, 9, TASK(.id = 1, .category = "align"));
    assert_int_equal(start_all(s), 1);
    assert_ok(lsched_category_update(s, CATEGORY(.name = "align", .request.memory_bytes = GIB(1)),
                                     LSCHED_CATEGORY_SET_REQUEST));
    assert_int_equal(start_all(s), 4);
    assert_int_equal(task_info(s, 1).used.memory_bytes, GIB(16));
    assert_ok(lsched_task_requeue(s, 1, token_of(s, 1), NULL));
    assert_int_equal(start_next(s).grant.memory_bytes, GIB(1));

    assert_ok(lsched_task_update(s, TASK(.id = 9), LSCHED_TASK_SET_CATEGORY));
    assert_true(task_info(s, 9).needs.memory_bytes == 0 && align(s).tasks == 8);
}

static void memory_follows_the_largest_peak_up_to_what_is_stated(void **state)
{
    lsched *s = open_with_align(state, LSCHED_CATEGORY_LEARN, GIB(16));
    const int64_t peaks[] = {1, MIB(64), MIB(64) + 1, MIB(10), GIB(3), GIB(17)};
    const int64_t sizes[] = {MIB(64), MIB(64), MIB(128), MIB(128), GIB(3), GIB(16)};

    submit(s, .id = 98, .category = "align");
    submit(s, .id = 99, .category = "align", .request.memory_bytes = MIB(100));
    assert_int_equal(task_info(s, 98).needs.memory_bytes, GIB(16));
    for (size_t i = 0; i < sizeof peaks / sizeof *peaks; i++) {
        run_with_peak(s, 1 + i, peaks[i]);
        assert_int_equal(task_info(s, 98).needs.memory_bytes, sizes[i]);
        assert_int_equal(task_info(s, 99).needs.memory_bytes, i < 2 ? MIB(64) : MIB(100));
    }
    assert_int_equal(align(s).peak_memory_bytes, GIB(17));
}

static void nothing_is_learned_from_a_failure_or_without_the_flag(void **state)
{
    lsched *s = open_with_align(state, 0, GIB(16));

    submit(s, .id = 9, .category = "align");
    assert_starts(s, 9);
    measure(s, 9, GIB(5));
    assert_ok(lsched_task_requeue(s, 9, token_of(s, 9), NULL));
    run_with_peak(s, 1, GIB(2));
    assert_int_equal(task_info(s, 9).needs.memory_bytes, GIB(16));
    assert_ok(lsched_category_update(s, CATEGORY(.name = "align", .flags = LSCHED_CATEGORY_LEARN),
                                     LSCHED_CATEGORY_SET_LEARN));
    assert_int_equal(task_info(s, 9).needs.memory_bytes, GIB(2));
    assert_ok(
        lsched_category_update(s, CATEGORY(.name = "align"), LSCHED_CATEGORY_SET_PEAK_MEMORY));
    assert_int_equal(task_info(s, 9).needs.memory_bytes, GIB(16));
}

static void running_out_doubles_for_free_until_the_stated_amount(void **state)
{
    lsched *s = open_with_align(state, LSCHED_CATEGORY_LEARN, GIB(16));

    run_with_peak(s, 1, GIB(3));
    submit(s, .id = 2, .category = "align", .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES);
    run_out_of_memory_with(s, 2, GIB(3));
    run_out_of_memory_with(s, 2, GIB(6));
    run_out_of_memory_with(s, 2, GIB(12));
    assert_int_equal(task_info(s, 2).failures, 0);
    run_out_of_memory_with(s, 2, GIB(16));
    assert_state(s, 2, FAILED);
    assert_int_equal(take_event(s).kind, LSCHED_EVENT_TOO_MANY_FAILURES);

    submit(s, .id = 3, .category = "align");
    assert_int_equal(task_info(s, 3).needs.memory_bytes, GIB(3));
}

static void with_nothing_stated_doubling_stops_at_the_worker(void **state)
{
    lsched *s = open_with_align(state, LSCHED_CATEGORY_LEARN, 0);

    run_with_peak(s, 1, GIB(12));
    submit(s, .id = 2, .category = "align");
    run_out_of_memory_with(s, 2, GIB(12));
    run_out_of_memory_with(s, 2, GIB(20));
    assert_int_equal(task_info(s, 2).failures, 1);
}

static void doubling_stops_at_what_could_be_granted(void **state)
{
    lsched *s = open_with_align(state, LSCHED_CATEGORY_LEARN, 0);

    run_with_peak(s, 1, GIB(12));
    add_qos(s, .name = "small", .limit.resources.memory_bytes = GIB(14));
    add_worker(s, .id = 2, .total = {.millicores = CORES(1), .memory_bytes = GIB(20)},
               .outside.memory_bytes = GIB(2));
    add_worker(s, .id = 3, .total = {.millicores = CORES(1), .memory_bytes = GIB(64)},
               .max_request.memory_bytes = GIB(16));

    const lsched_task_spec specs[] = {{.qos = "small"}, {.worker = 2}, {.worker = 3}};
    const int64_t most[] = {GIB(14), GIB(18), GIB(16)};
    for (size_t i = 0; i < sizeof specs / sizeof *specs; i++) {
        submit(s, .id = 2 + i, .category = "align", .qos = specs[i].qos, .worker = specs[i].worker,
               .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES);
        run_out_of_memory_with(s, 2 + i, GIB(12));
        run_out_of_memory_with(s, 2 + i, most[i]);
        assert_state(s, 2 + i, FAILED);
    }
}

static void doubling_goes_on_to_a_larger_worker(void **state)
{
    lsched *s = open_with_align(state, LSCHED_CATEGORY_LEARN, 0);

    run_with_peak(s, 1, GIB(12));
    submit(s, .id = 2, .category = "align", .request.millicores = CORES(2));
    assert_starts(s, 2);
    add_worker(s, .id = 2, .total = {.millicores = CORES(2), .memory_bytes = GIB(40)});
    add_worker(s, .id = 3, .total = {.millicores = CORES(1), .memory_bytes = GIB(99)});
    assert_ok(
        lsched_task_requeue(s, 2, token_of(s, 2), REQUEUE(.cause = LSCHED_CAUSE_OUT_OF_MEMORY)));
    run_out_of_memory_with(s, 2, GIB(24));
    assert_int_equal(task_info(s, 2).failures, 0);
    assert_int_equal(task_info(s, 2).needs.memory_bytes, GIB(40));
}

static void with_nothing_known_a_retry_gets_its_whole_worker(void **state)
{
    lsched *s = open_with_align(state, LSCHED_CATEGORY_LEARN, 0);

    submit(s, .id = 1, .category = "align");
    run_out_of_memory_with(s, 1, 0);
    assert_int_equal(start_next(s).grant.memory_bytes, GIB(20));
}

static void a_peak_is_not_rounded_beyond_every_worker(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total = {.millicores = CORES(1), .memory_bytes = MIB(1000)});
    add_category(s, .name = "align", .flags = LSCHED_CATEGORY_LEARN);
    run_with_peak(s, 1, MIB(990));
    submit(s, .id = 2, .category = "align");
    assert_int_equal(start_next(s).grant.memory_bytes, MIB(1000));
    assert_int_equal(align(s).peak_memory_bytes, MIB(990));
}

static void running_out_without_learning_is_a_failure(void **state)
{
    lsched *s = open_with_align(state, 0, GIB(2));

    submit(s, .id = 1, .category = "align");
    run_out_of_memory_with(s, 1, GIB(2));
    run_out_of_memory_with(s, 1, GIB(2));
    assert_int_equal(task_info(s, 1).failures, 2);
}

static void bad_categories_are_refused(void **state)
{
    lsched *s = open_with_align(state, 0, GIB(1));

#define add(...) lsched_category_add(s, CATEGORY(__VA_ARGS__))
    submit(s, .id = 1, .category = "align");
    assert_refused(s, add(.name = "align"), EXISTS, "category \"align\" already exists");
    assert_refused(s, add(.name = NULL), INVALID, "name");
    assert_refused(s, add(.name = "b", .flags = 2), UNSUPPORTED, "flags");
    assert_refused(s, add(.name = "b", .request.disk_bytes = -1), INVALID, "disk");
    assert_refused(s, add(.name = "b", .peak_memory_bytes = -1), INVALID, "peak_memory_bytes");
    assert_refused(s, lsched_category_update(s, CATEGORY(.name = "Align"), 1), NOT_FOUND, "Align");
    assert_refused(s, lsched_category_update(s, CATEGORY(.name = "align"), 8), UNSUPPORTED,
                   "fields");
    assert_refused(s, lsched_category_get(s, "align", NULL), INVALID, "NULL");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 2, .category = "b")), NOT_FOUND, "\"b\"");
    assert_refused(s, lsched_category_remove(s, "align"), IN_USE, "has tasks");

    uint64_t token = start_next(s).token;
    assert_refused(s, lsched_task_measured(s, 1, token, NULL), INVALID, "peak");
    assert_refused(s, lsched_task_measured(s, 1, token, AMOUNTS(.memory_bytes = -1)), INVALID,
                   "memory");
    finish_and_retrieve(s, 1);
    assert_refused(s, lsched_task_measured(s, 1, token, AMOUNTS(.memory_bytes = 1)), STALE,
                   "task 1");
    assert_ok(lsched_category_remove(s, "align"));
    assert_refused(s, lsched_category_remove(s, "align"), NOT_FOUND, "align");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_task_takes_only_what_it_does_not_state),
        story(one_call_changes_the_whole_queue_and_no_grant),
        story(memory_follows_the_largest_peak_up_to_what_is_stated),
        story(nothing_is_learned_from_a_failure_or_without_the_flag),
        story(running_out_doubles_for_free_until_the_stated_amount),
        story(with_nothing_stated_doubling_stops_at_the_worker),
        story(doubling_stops_at_what_could_be_granted),
        story(doubling_goes_on_to_a_larger_worker),
        story(with_nothing_known_a_retry_gets_its_whole_worker),
        story(a_peak_is_not_rounded_beyond_every_worker),
        story(running_out_without_learning_is_a_failure),
        story(bad_categories_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
