/* A call with a bad argument gives a status and a message that names the value, and changes
 * nothing. test_refusals.c has the calls that are well formed but do not apply. */
#include "support/story.h"

#define BAD_BIT 0x100000u

/* Task 1 is ASSIGNED and task 2 is QUEUED. */
static lsched *open_in_use(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.now_ns = 500));

    assert_ok(lsched_resource_define(s, "licence", LSCHED_RESOURCE_FLAG_SHARED, NULL));
    add_worker(s, .id = 9, .total.millicores = CORES(1));
    add_qos(s, .name = "gpu");
    add_account(s, .name = "ana");
    submit_copies(s, 2, TASK(.id = 1, .qos = "gpu", .account = "ana"));
    assert_starts(s, 1);
    return s;
}

static void assert_not_created(const lsched_options *options, lsched_status status,
                               const char *part)
{
    lsched_error error;
    lsched *s = (lsched *)&error;

    assert_status(lsched_create(options, &s, &error), status);
    assert_null(s);
    assert_contains(error.message, part);
    assert_status(lsched_create(options, &s, NULL), status);
}

static void bad_options_create_nothing(void **state)
{
    (void)state;
    assert_not_created(&(lsched_options){0}, LSCHED_E_INVALID, "use sizeof(lsched_options)");
    assert_not_created(OPTIONS(.flags = BAD_BIT), LSCHED_E_UNSUPPORTED, "0x100000");
    assert_not_created(OPTIONS(.order = 3), LSCHED_E_INVALID, "order 3");
    assert_not_created(OPTIONS(.placement = 99), LSCHED_E_INVALID, "placement 99");
    assert_not_created(OPTIONS(.now_ns = -7), LSCHED_E_INVALID, "now_ns is -7");
    assert_not_created(OPTIONS(.reserve_after_ns = -7), LSCHED_E_INVALID, "reserve_after_ns is -7");
    assert_not_created(OPTIONS(.half_life_ns = 7), LSCHED_E_INVALID, "half_life_ns is 7");
    assert_not_created(OPTIONS(.allocator = SIZED(lsched_allocator, .flags = 0)), LSCHED_E_INVALID,
                       "allocate is NULL");
    assert_not_created(OPTIONS(.allocator = SIZED(lsched_allocator, .flags = 1)),
                       LSCHED_E_UNSUPPORTED, "0x1");
    assert_status(lsched_create(NULL, NULL, NULL), LSCHED_E_INVALID);
}

static void no_call_needs_a_handle_to_fail_cleanly(void **state)
{
    const lsched_status statuses[] = {
        lsched_set_time(NULL, 0),
        lsched_next(NULL, NULL),
        lsched_next_many(NULL, NULL, 0, 0, NULL),
        lsched_next_event(NULL, NULL),
        lsched_get_stats(NULL, NULL),
        lsched_audit(NULL),
        lsched_resource_define(NULL, "a", 0, NULL),
        lsched_resource_find(NULL, "a", NULL),
        lsched_resource_set_total(NULL, 0, 0),
        lsched_resource_set_weight(NULL, 0, 1, 1),
        lsched_task_submit(NULL, NULL),
        lsched_task_submit_many(NULL, NULL, 0, 0),
        lsched_task_update(NULL, NULL, 0),
        lsched_task_hold(NULL, 1),
        lsched_task_release(NULL, 1),
        lsched_task_started(NULL, 1, 1),
        lsched_task_finished(NULL, 1, 1, 0),
        lsched_task_finished_many(NULL, NULL, NULL, NULL, 0),
        lsched_task_retrieved(NULL, 1, 1),
        lsched_task_retrieved_many(NULL, NULL, NULL, 0),
        lsched_task_undo(NULL, 1, 1),
        lsched_task_requeue(NULL, 1, 1, NULL),
        lsched_task_failed(NULL, 1, 1),
        lsched_task_cancel(NULL, 1),
        lsched_task_stopped(NULL, 1, 1),
        lsched_task_forget(NULL, 1),
        lsched_task_get(NULL, 1, NULL),
        lsched_task_why(NULL, 1, NULL, 0, 0, NULL),
        lsched_task_explain(NULL, 1, NULL, 0),
        lsched_task_list(NULL, NULL, NULL, 0, NULL),
        lsched_worker_add(NULL, NULL),
        lsched_worker_update(NULL, NULL, 0),
        lsched_worker_drain(NULL, 1),
        lsched_worker_resume(NULL, 1),
        lsched_worker_remove(NULL, 1),
        lsched_worker_get(NULL, 1, NULL),
        lsched_worker_list(NULL, NULL, 0, NULL),
        lsched_qos_add(NULL, NULL),
        lsched_qos_update(NULL, NULL, 0),
        lsched_qos_remove(NULL, "a"),
        lsched_qos_set_defaults(NULL, NULL, NULL),
        lsched_qos_get(NULL, NULL, NULL),
        lsched_qos_get_account_load(NULL, NULL, NULL, NULL),
        lsched_qos_list(NULL, NULL, 0, 0, NULL),
        lsched_qos_get_usage(NULL, NULL, NULL),
        lsched_qos_set_usage(NULL, NULL, NULL),
        lsched_account_add(NULL, NULL),
        lsched_account_update(NULL, NULL, 0),
        lsched_account_remove(NULL, "a"),
        lsched_account_get(NULL, NULL, NULL),
        lsched_account_list(NULL, NULL, 0, 0, NULL),
        lsched_account_get_usage(NULL, NULL, NULL),
        lsched_account_set_usage(NULL, NULL, NULL),
    };

    (void)state;
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        assert_status(statuses[i], LSCHED_E_INVALID);
    assert_string_equal(lsched_last_error(NULL), "the scheduler is NULL");
    assert_int_equal(lsched_next_deadline(NULL), LSCHED_NEVER);
    assert_null(lsched_resource_name(NULL, 0));
    lsched_destroy(NULL);
}

/* `call` takes the struct as `given`, and is tried with none and with one that has no size. */
#define assert_needs_struct(s, type, call)                                                         \
    do {                                                                                           \
        type unsized = {0}, *given = NULL;                                                         \
        assert_refused(s, call, INVALID, "the " #type " is NULL");                                 \
        given = &unsized;                                                                          \
        assert_refused(s, call, INVALID, "is 0; use sizeof(" #type ")");                           \
    } while (0)

static void every_struct_must_be_there_and_have_its_size(void **state)
{
    lsched *s = open_in_use(state);

    assert_needs_struct(s, lsched_assignment, lsched_next(s, given));
    assert_needs_struct(s, lsched_event, lsched_next_event(s, given));
    assert_needs_struct(s, lsched_stats, lsched_get_stats(s, given));
    assert_needs_struct(s, lsched_task_spec, lsched_task_submit(s, given));
    assert_needs_struct(s, lsched_task_spec, lsched_task_update(s, given, 1));
    assert_needs_struct(s, lsched_task_info, lsched_task_get(s, 1, given));
    assert_needs_struct(s, lsched_worker_spec, lsched_worker_add(s, given));
    assert_needs_struct(s, lsched_worker_spec, lsched_worker_update(s, given, 1));
    assert_needs_struct(s, lsched_worker_info, lsched_worker_get(s, 9, given));
    assert_needs_struct(s, lsched_qos_spec, lsched_qos_add(s, given));
    assert_needs_struct(s, lsched_qos_spec, lsched_qos_update(s, given, 1));
    assert_needs_struct(s, lsched_qos_info, lsched_qos_get(s, "gpu", given));
    assert_needs_struct(s, lsched_account_spec, lsched_account_add(s, given));
    assert_needs_struct(s, lsched_account_spec, lsched_account_update(s, given, 1));
    assert_needs_struct(s, lsched_account_info, lsched_account_get(s, "ana", given));
    assert_needs_struct(s, lsched_usage, lsched_account_get_usage(s, "ana", given));
    assert_needs_struct(s, lsched_usage, lsched_account_set_usage(s, "ana", given));
    assert_needs_struct(s, lsched_usage, lsched_qos_get_usage(s, "gpu", given));
    assert_needs_struct(s, lsched_usage, lsched_qos_set_usage(s, "gpu", given));
    assert_refused(s, lsched_task_requeue(s, 1, token_of(s, 1), &(lsched_requeue){0}), INVALID,
                   "sizeof(lsched_requeue)");
    assert_refused(s, lsched_task_list(s, &(lsched_task_filter){0}, NULL, 0, &(size_t){0}), INVALID,
                   "sizeof(lsched_task_filter)");
}

static void a_struct_of_another_version_is_read_if_it_can_be(void **state)
{
    lsched *s = open_in_use(state);
    struct {
        lsched_task_spec known;
        uint64_t later;
    } larger = {.known = {.size = sizeof larger, .id = 3}, .later = 1};
    const lsched_task_spec smaller = {
        .size = offsetof(lsched_task_spec, priority), .id = 4, .priority = 7};

    assert_refused(s, lsched_task_submit(s, &larger.known), UNSUPPORTED, "sets a field at byte");
    larger.later = 0;
    assert_ok(lsched_task_submit(s, &larger.known));
    assert_ok(lsched_task_submit(s, &smaller));
    assert_int_equal(task_info(s, 4).priority, 0);
}

static void a_struct_of_another_version_is_filled_to_its_size(void **state)
{
    lsched *s = open_in_use(state);
    struct {
        lsched_stats known;
        uint64_t later;
    } larger = {.known.size = sizeof larger, .later = 7};
    lsched_stats smaller = {.size = offsetof(lsched_stats, assignments), .assignments = 7};

    assert_ok(lsched_get_stats(s, &larger.known));
    assert_int_equal(larger.later, 0);
    assert_ok(lsched_get_stats(s, &smaller));
    assert_int_equal(smaller.workers, 1);
    assert_int_equal(smaller.assignments, 7);

    lsched_assignment older = {.size = offsetof(lsched_assignment, grant), .grant.millicores = 7};
    finish(s, 1);
    assert_ok(lsched_next(s, &older));
    assert_int_equal(older.task, 2);
    assert_int_equal(older.grant.millicores, 7);
}

static void every_output_must_have_somewhere_to_go(void **state)
{
    lsched *s = open_in_use(state);
    lsched_assignment assignment;
    lsched_blocker blocker;
    size_t count;
    char text[1];

    assert_refused(s, lsched_next_many(s, &assignment, sizeof assignment, 1, NULL), INVALID,
                   "count is NULL");
    assert_refused(s, lsched_next_many(s, NULL, sizeof assignment, 1, &count), INVALID,
                   "lsched_assignment is NULL");
    assert_refused(s, lsched_next_many(s, &assignment, sizeof assignment, 0, &count), INVALID,
                   "is 0");
    assert_refused(s, lsched_next_many(s, &assignment, 3, 1, &count), INVALID, "is 3");
    assert_refused(s, lsched_task_why(s, 2, NULL, sizeof blocker, 1, &count), INVALID,
                   "lsched_blocker is NULL");
    assert_refused(s, lsched_task_why(s, 2, &blocker, 3, 1, &count), INVALID, "is 3");
    assert_refused(s, lsched_task_why(s, 2, NULL, 0, 0, NULL), INVALID, "count is NULL");
    assert_refused(s, lsched_task_explain(s, 2, NULL, 1), INVALID, "text is NULL");
    assert_refused(s, lsched_task_explain(s, 2, text, 0), INVALID, "text_size is 0");
    assert_refused(s, lsched_task_list(s, NULL, NULL, 1, &count), INVALID, "ids is NULL");
    assert_refused(s, lsched_task_list(s, NULL, NULL, 0, NULL), INVALID, "count is NULL");
    assert_refused(s, lsched_worker_list(s, NULL, 1, &count), INVALID, "ids is NULL");
    assert_refused(s, lsched_worker_list(s, NULL, 0, NULL), INVALID, "count is NULL");
    assert_refused(s, lsched_qos_list(s, NULL, sizeof(lsched_qos_info), 1, &count), INVALID,
                   "lsched_qos_info is NULL");
    assert_refused(s, lsched_account_list(s, NULL, 0, 0, NULL), INVALID, "count is NULL");
    assert_refused(s, lsched_qos_get_account_load(s, "gpu", "ana", NULL), INVALID,
                   "lsched_load is NULL");
    assert_refused(s, lsched_resource_find(s, "cores", NULL), INVALID, "is NULL");
}

static void unknown_bits_are_refused_everywhere(void **state)
{
    lsched *s = open_in_use(state);
    uint64_t token = token_of(s, 1);
    size_t count;

#define assert_unknown_bit(call) assert_refused(s, call, UNSUPPORTED, "unknown bits 0x100000")
    assert_unknown_bit(lsched_task_submit(s, TASK(.id = 3, .flags = BAD_BIT)));
    assert_unknown_bit(lsched_task_submit(s, TASK(.id = 3, .request.stated = BAD_BIT)));
    assert_unknown_bit(lsched_task_update(s, TASK(.id = 2), BAD_BIT));
    assert_unknown_bit(
        lsched_task_update(s, TASK(.id = 2, .flags = BAD_BIT), LSCHED_TASK_SET_REQUEST));
    assert_unknown_bit(lsched_task_requeue(s, 1, token, REQUEUE(.flags = BAD_BIT)));
    assert_unknown_bit(lsched_task_requeue(s, 1, token, REQUEUE(.reserved = BAD_BIT)));
    assert_unknown_bit(lsched_task_list(s, FILTER(.states = BAD_BIT), NULL, 0, &count));
    assert_unknown_bit(lsched_task_list(s, FILTER(.reasons = BAD_BIT), NULL, 0, &count));
    assert_unknown_bit(lsched_worker_add(s, WORKER(.id = 8, .flags = BAD_BIT)));
    assert_unknown_bit(lsched_worker_update(s, WORKER(.id = 9), BAD_BIT));
    assert_unknown_bit(lsched_qos_add(s, QOS(.name = "new", .flags = BAD_BIT)));
    assert_unknown_bit(lsched_qos_add(s, QOS(.name = "new", .per_account.flags = BAD_BIT)));
    assert_unknown_bit(lsched_qos_update(s, QOS(.name = "gpu"), BAD_BIT));
    assert_unknown_bit(lsched_account_add(s, ACCOUNT(.name = "new", .flags = BAD_BIT)));
    assert_unknown_bit(lsched_account_add(s, ACCOUNT(.name = "new", .reserved = BAD_BIT)));
    assert_unknown_bit(lsched_account_update(s, ACCOUNT(.name = "ana"), BAD_BIT));
    assert_unknown_bit(lsched_account_set_usage(s, "ana", SIZED(lsched_usage, .flags = BAD_BIT)));
    assert_unknown_bit(lsched_resource_define(s, "new", BAD_BIT, NULL));
}

static void assert_refused_wherever_amounts_go(lsched *s, lsched_resources bad, const char *part)
{
    const lsched_requeue *how = REQUEUE(.request = bad);

#define assert_invalid(call) assert_refused(s, call, INVALID, part)
    assert_invalid(lsched_task_submit(s, TASK(.id = 3, .request = bad)));
    assert_invalid(lsched_task_update(s, TASK(.id = 2, .priority = 1, .request = bad), 0xff));
    assert_invalid(lsched_task_requeue(s, 1, token_of(s, 1), how));
    assert_invalid(lsched_worker_add(s, WORKER(.id = 8, .total = bad)));
    assert_invalid(lsched_worker_update(s, WORKER(.id = 9, .outside = bad), 0xf));
    assert_invalid(lsched_qos_add(s, QOS(.name = "new", .limit.resources = bad)));
    assert_invalid(lsched_qos_add(s, QOS(.name = "new", .per_account.resources = bad)));
    assert_invalid(lsched_qos_add(s, QOS(.name = "new", .max_request = bad)));
    assert_invalid(
        lsched_qos_update(s, QOS(.name = "gpu", .priority = 1, .min_request = bad), 0xff));
    assert_invalid(lsched_account_add(s, ACCOUNT(.name = "new", .limit.resources = bad)));
    assert_invalid(
        lsched_account_update(s, ACCOUNT(.name = "ana", .shares = 2, .limit.resources = bad), 0x7));
}

static void bad_amounts_are_refused_everywhere(void **state)
{
    lsched *s = open_in_use(state);

    assert_refused_wherever_amounts_go(s, (lsched_resources){.memory_bytes = -7}, "-7 for memory");
    assert_refused_wherever_amounts_go(s, (lsched_resources){.millicores = LSCHED_MAX_MILLI + 1},
                                       "1099511627776 for cores");
    assert_refused_wherever_amounts_go(s, (lsched_resources){.disk_bytes = LSCHED_MAX_AMOUNT + 1},
                                       "72057594037927937 for disk");
    assert_refused_wherever_amounts_go(s, (lsched_resources){.named[1] = 1}, "named[1]");
    assert_refused_wherever_amounts_go(s, (lsched_resources){.stated = 1u << 6}, "named[2]");
}

static void bad_names_are_refused_everywhere(void **state)
{
    const struct {
        const char *name, *part;
    } cases[] = {{NULL, "is NULL"}, {"", "is empty"}, {"a\nb", "\"a?b\" has a control character"}};
    lsched *s = open_in_use(state);

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *name = cases[i].name, *part = cases[i].part;

        assert_invalid(lsched_qos_add(s, QOS(.name = name)));
        assert_invalid(lsched_account_add(s, ACCOUNT(.name = name)));
        assert_invalid(lsched_resource_define(s, name, 0, NULL));
        assert_invalid(lsched_worker_add(s, WORKER(.id = 8, .labels = &name, .label_count = 1)));
        assert_invalid(lsched_task_submit(s, TASK(.id = 3, .labels = &name, .label_count = 1)));
        assert_invalid(
            lsched_task_submit(s, TASK(.id = 3, .any_labels = &name, .any_label_count = 1)));
    }
    assert_refused(s, lsched_resource_find(s, NULL, &(uint32_t){0}), INVALID, "name is NULL");
}

static void bad_values_of_a_task_are_named(void **state)
{
    lsched *s = open_in_use(state);
    uint64_t token = token_of(s, 1);

    assert_refused(s, lsched_task_submit(s, TASK(.id = 0)), INVALID, "id cannot be 0");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 3, .request.milligpus = 1500)), INVALID,
                   "1500 milligpus");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 3, .time_limit_ns = -7)), INVALID,
                   "time_limit_ns is -7");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 3, .not_before_ns = -7)), INVALID,
                   "not_before_ns is -7");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 3, .label_count = 7)), INVALID,
                   "7 labels is NULL");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 3, .preferred_count = 1)), INVALID,
                   "preferred is NULL");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 3, .dependency_count = 1)), INVALID,
                   "dependencies is NULL");
    assert_refused(s, lsched_task_finished(s, 1, token, -7), INVALID, "disk_bytes of task 1 is -7");
    assert_refused(s, lsched_task_finished(s, 1, token, INT64_MAX), INVALID, "9223372036854775807");
    assert_refused(s, lsched_task_requeue(s, 1, token, REQUEUE(.cause = 7)), INVALID, "cause 7");
    assert_refused(s, lsched_task_requeue(s, 1, token, REQUEUE(.delay_ns = -7)), INVALID,
                   "delay_ns is -7");
    assert_refused(s, lsched_task_list(s, FILTER(.scope = 77), NULL, 0, &(size_t){0}), INVALID,
                   "scope 77");
}

static void bad_values_of_a_worker_are_named(void **state)
{
    lsched *s = open_in_use(state);

    assert_refused(s, lsched_worker_add(s, WORKER(.id = 0)), INVALID, "id cannot be 0");
    assert_refused(s, lsched_worker_add(s, WORKER(.id = 8, .total.milligpus = 1500)), INVALID,
                   "1500 milligpus");
    assert_refused(s, lsched_worker_add(s, WORKER(.id = 8, .total.named = {1})), INVALID,
                   "\"licence\", which belongs to the whole scheduler");
    assert_refused(s, lsched_worker_update(s, WORKER(.id = 9, .end_ns = -7), 0xf), INVALID,
                   "end_ns is -7");
}

static void bad_times_limits_and_weights_are_named(void **state)
{
    lsched *s = open_in_use(state);

    assert_refused(s, lsched_set_time(s, 499), INVALID, "back from 500 to 499");
    assert_refused(s, lsched_set_time(s, -7), INVALID, "now_ns is -7");
    assert_refused(s, lsched_set_time(s, LSCHED_NEVER), INVALID, "9223372036854775807");
    assert_refused(s, lsched_qos_add(s, QOS(.name = "new", .max_time_limit_ns = -7)), INVALID,
                   "max_time_limit_ns is -7");
    assert_refused(s, lsched_qos_add(s, QOS(.name = "new", .limit.max_running = UINT64_MAX)),
                   INVALID, "limit.max_running is 18446744073709551615");
    assert_refused(s, lsched_account_add(s, ACCOUNT(.name = "new", .limit.max_queued = UINT64_MAX)),
                   INVALID, "limit.max_queued is 18446744073709551615");
    assert_refused(s, lsched_resource_set_total(s, LSCHED_RESOURCE_CORES, 1), INVALID,
                   "\"cores\" belongs to workers");
    assert_refused(s, lsched_resource_set_total(s, LSCHED_RESOURCE_NAMED, -7), INVALID,
                   "\"licence\" is -7");
    assert_refused(s, lsched_resource_set_weight(s, 0, 0, 1), INVALID, "amount is 0");
    assert_refused(s, lsched_resource_set_weight(s, 0, 1, -7), INVALID, "weight is -7");
    assert_refused(s, lsched_qos_set_usage(s, "gpu", SIZED(lsched_usage, .used[7].low = 1)),
                   INVALID, "resource 7");
}

static void calls_without_a_handle_check_their_arguments_too(void **state)
{
    lsched_resources resources = {0};

    (void)state;
    assert_status(lsched_resources_set(NULL, 0, 1), LSCHED_E_INVALID);
    assert_status(lsched_resources_set(&resources, LSCHED_MAX_RESOURCES, 1), LSCHED_E_INVALID);
    assert_status(lsched_resources_set(&resources, 0, -1), LSCHED_E_INVALID);
    assert_int_equal(resources.stated, 0);
    assert_ok(lsched_resources_set(&resources, LSCHED_RESOURCE_GPUS, 0));
    assert_int_equal(resources.stated, LSCHED_STATED_GPUS);
    assert_int_equal(lsched_resources_get(&resources, LSCHED_MAX_RESOURCES), 0);
    assert_int_equal(lsched_resources_get(NULL, 0), 0);
    assert_true(lsched_tally_seconds(NULL, 1) == 0);
    assert_true(lsched_tally_seconds(&(lsched_tally){.low = 1}, 0) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_create_nothing),
        cmocka_unit_test(no_call_needs_a_handle_to_fail_cleanly),
        story(every_struct_must_be_there_and_have_its_size),
        story(a_struct_of_another_version_is_read_if_it_can_be),
        story(a_struct_of_another_version_is_filled_to_its_size),
        story(every_output_must_have_somewhere_to_go),
        story(unknown_bits_are_refused_everywhere),
        story(bad_amounts_are_refused_everywhere),
        story(bad_names_are_refused_everywhere),
        story(bad_values_of_a_task_are_named),
        story(bad_values_of_a_worker_are_named),
        story(bad_times_limits_and_weights_are_named),
        cmocka_unit_test(calls_without_a_handle_check_their_arguments_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
