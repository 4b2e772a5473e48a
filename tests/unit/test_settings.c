/* Settings read back as they were given, and an update changes only the fields that it names. */
#include "support/story.h"

static const lsched_limit roomy = {
    .max_running = 3,
    .max_queued = 4,
    .resources = {.millicores = CORES(5), .stated = LSCHED_STATED_CORES}};
static const lsched_limit closed = {.flags = LSCHED_LIMIT_NO_RUNNING | LSCHED_LIMIT_NO_QUEUED,
                                    .resources.stated = LSCHED_STATED_GPUS};

static void a_qos_reads_back_as_it_was_set(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    lsched_qos_info expected = {
        .size = sizeof expected,
        .flags = LSCHED_QOS_DENY_ON_LIMIT | LSCHED_QOS_UNBILLED,
        .name = "gpu",
        .priority = -2,
        .limit = roomy,
        .per_account = closed,
        .max_request = {.memory_bytes = GIB(6), .stated = LSCHED_STATED_MEMORY},
        .min_request = {.disk_bytes = GIB(7), .stated = LSCHED_STATED_DISK},
        .max_time_limit_ns = LSCHED_HOUR};

    add_qos(s, .name = "gpu", .flags = expected.flags, .priority = -2, .limit = roomy,
            .per_account = closed, .max_request.memory_bytes = GIB(6),
            .min_request.disk_bytes = GIB(7), .max_time_limit_ns = LSCHED_HOUR);
    lsched_qos_info info = qos_info(s, "gpu");
    assert_memory_equal(&info, &expected, sizeof info);

    assert_ok(lsched_qos_update(s, QOS(.name = "gpu"),
                                LSCHED_QOS_SET_USAGE_FACTOR | LSCHED_QOS_SET_LIMIT));
    expected.flags = LSCHED_QOS_DENY_ON_LIMIT;
    expected.usage_factor_milli = 1000;
    expected.limit = (lsched_limit){0};
    info = qos_info(s, "gpu");
    assert_memory_equal(&info, &expected, sizeof info);
}

static void an_account_reads_back_as_it_was_set(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    lsched_account_info expected = {
        .size = sizeof expected, .shares = 3, .name = "ana", .parent = "wet lab", .limit = roomy};

    add_account(s, .name = "wet lab");
    add_account(s, .name = "ana", .parent = "wet lab", .shares = 3, .limit = roomy);
    lsched_account_info info = account_info(s, "ana");
    assert_memory_equal(&info, &expected, sizeof info);

    assert_ok(lsched_account_update(s, ACCOUNT(.name = "ana", .limit = closed),
                                    LSCHED_ACCOUNT_SET_LIMIT));
    expected.limit = closed;
    info = account_info(s, "ana");
    assert_memory_equal(&info, &expected, sizeof info);
}

static void the_roots_limit_is_the_shared_totals(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    uint32_t licence;

    assert_ok(lsched_resource_define(s, "licence", LSCHED_RESOURCE_FLAG_SHARED, &licence));
    assert_ok(lsched_resource_set_total(s, licence, 7));
    assert_string_equal(lsched_resource_name(s, licence), "licence");
    assert_int_equal(account_info(s, NULL).limit.resources.named[0], 7);
}

static void the_callers_text_and_arrays_are_copied(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    char name[] = "ssd";
    const char *labels[] = {name};
    uint64_t preferred[] = {2};

    add_qos(s, .name = name);
    add_account(s, .name = name);
    submit(s, .id = 1, .qos = name, .account = name, .labels = labels, .label_count = 1,
           .preferred = preferred, .preferred_count = 1);
    name[0] = 'h';
    preferred[0] = 1;

    labels[0] = "ssd";
    for (uint64_t id = 1; id <= 2; id++)
        add_worker(s, .id = id, .total.millicores = CORES(1), .labels = labels, .label_count = 1);
    assert_int_equal(start_next(s).worker, 2);
    assert_string_equal(task_info(s, 1).qos, "ssd");
    assert_string_equal(task_info(s, 1).account, "ssd");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_qos_reads_back_as_it_was_set),
        story(an_account_reads_back_as_it_was_set),
        story(the_roots_limit_is_the_shared_totals),
        story(the_callers_text_and_arrays_are_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
