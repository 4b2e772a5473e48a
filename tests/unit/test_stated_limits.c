/* Each stated limit can be reached, and one more is refused. What has no limit can be large. */
#include "support/faulty_allocator.h"
#include "support/story.h"

#include <stdio.h>

static void names_have_up_to_127_bytes(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    char name[LSCHED_NAME_SIZE + 1] = {0};

    memset(name, 'x', LSCHED_NAME_SIZE);
    assert_refused(s, lsched_qos_add(s, QOS(.name = name)), INVALID, "longer than 127 bytes");
    assert_refused(s, lsched_account_add(s, ACCOUNT(.name = name)), INVALID,
                   "longer than 127 bytes");
    assert_refused(s, lsched_resource_define(s, name, 0, NULL), INVALID, "longer than 127 bytes");

    name[LSCHED_NAME_SIZE - 1] = '\0';
    add_qos(s, .name = name);
    add_account(s, .name = name);
    submit(s, .id = 1, .qos = name, .account = name);
    assert_string_equal(task_info(s, 1).qos, name);
    assert_string_equal(task_info(s, 1).account, name);
}

static void twelve_resources_can_be_named(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    uint32_t defined = 0, found;

    for (char name[] = "a"; name[0] < 'a' + LSCHED_MAX_NAMED; name[0]++)
        assert_ok(lsched_resource_define(s, name, 0, &defined));
    assert_refused(s, lsched_resource_define(s, "more", 0, NULL), INVALID, "the most is 12");
    assert_ok(lsched_resource_find(s, "l", &found));
    assert_true(found == defined && found == LSCHED_MAX_RESOURCES - 1);

    add_worker(s, .id = 1, .total = {.millicores = CORES(2), .named[11] = 1});
    submit_copies(s, 2, TASK(.id = 1, .request.named[11] = 1));
    assert_int_equal(start_all(s), 1);
}

static void the_largest_amounts_can_be_scheduled(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_FILL_IN));
    const lsched_resources most = {.millicores = LSCHED_MAX_MILLI,
                                   .memory_bytes = LSCHED_MAX_AMOUNT};

    add_worker(s, .id = 1, .total = most);
    submit(s, .id = 1, .request.millicores = LSCHED_MAX_MILLI);
    submit(s, .id = 2, .request = most);
    assert_int_equal(start_next(s).grant.memory_bytes, LSCHED_MAX_AMOUNT);
    assert_nothing_starts(s);
    finish(s, 1);
    assert_starts(s, 2);
}

static void a_worker_has_up_to_64_gpus_and_a_batch_queue_any_number(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    assert_refused(s, lsched_worker_add(s, WORKER(.id = 1, .total.milligpus = GPUS(65))), INVALID,
                   "65 GPUs; the most is 64");
    add_worker(s, .id = 1, .total = {.millicores = CORES(1), .milligpus = GPUS(64)});
    add_worker(s, .id = 2, .flags = LSCHED_WORKER_BATCH_QUEUE,
               .total = {.millicores = CORES(1), .milligpus = GPUS(5000)});
    submit(s, .id = 1, .request.milligpus = GPUS(64));
    submit(s, .id = 2, .request.milligpus = GPUS(5000));
    assert_int_equal(start_next(s).gpu_devices, UINT64_MAX);
    assert_int_equal(start_next(s).worker, 2);
}

static void a_list_has_up_to_256_labels(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    char names[LSCHED_MAX_LABELS + 1][16];
    const char *labels[LSCHED_MAX_LABELS + 1];

    for (int i = 0; i <= LSCHED_MAX_LABELS; i++) {
        snprintf(names[i], sizeof *names, "label%d", i);
        labels[i] = names[i];
    }
    assert_refused(s, lsched_task_submit(s, TASK(.id = 1, .labels = labels, .label_count = 257)),
                   INVALID, "257 labels are too many");
    add_worker(s, .id = 1, .total.millicores = CORES(2), .labels = labels, .label_count = 256);
    submit(s, .id = 1, .labels = labels + 1, .label_count = 256);
    submit(s, .id = 2, .labels = labels, .label_count = 256);
    assert_starts(s, 2);
    assert_nothing_starts(s);
    assert_int_equal(reasons_of(s, 1), BY(NO_MATCHING_WORKER));
}

static void a_task_has_bounded_preferences_retries_and_dependencies(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    uint64_t ids[LSCHED_MAX_PREFERRED + 1];

    for (uint64_t i = 0; i <= LSCHED_MAX_PREFERRED; i++)
        ids[i] = 101 + i;
    assert_refused(s, lsched_task_submit(s, TASK(.id = 1, .preferred = ids, .preferred_count = 65)),
                   INVALID, "65 preferred workers");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 1, .failure_retries = 65536)), INVALID,
                   "failure_retries is 65536");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 1, .loss_retries = 65536)), INVALID,
                   "loss_retries is 65536");
    assert_refused(s,
                   lsched_task_submit(s, TASK(.id = 1, .dependencies = ids,
                                              .dependency_count = LSCHED_MAX_DEPENDENCIES + 1)),
                   INVALID, "16777217 dependencies");

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    add_worker(s, .id = 164, .total.millicores = CORES(1));
    submit(s, .id = 1, .preferred = ids, .preferred_count = 64,
           .failure_retries = LSCHED_MAX_RETRIES);
    for (uint32_t attempt = 1; attempt <= LSCHED_MAX_RETRIES + 1; attempt++) {
        lsched_assignment assignment = start_next(s);
        assert_true(assignment.worker == 164 && assignment.attempt == attempt);
        assert_ok(lsched_task_requeue(s, 1, assignment.token, NULL));
    }
    assert_state(s, 1, FAILED);
}

static void accounts_go_32_levels_deep_with_a_limit_on_each(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_RESERVE_AT_ONCE));
    char names[LSCHED_MAX_ACCOUNT_DEPTH + 1][16] = {""};

    for (int level = 1; level <= LSCHED_MAX_ACCOUNT_DEPTH; level++) {
        snprintf(names[level], sizeof *names, "level%d", level);
        add_account(s, .name = names[level], .parent = names[level - 1],
                    .limit.resources.millicores = CORES(1 + level));
    }
    add_account(s, .name = "top");
    assert_refused(s, lsched_account_add(s, ACCOUNT(.name = "more", .parent = "level32")), INVALID,
                   "more than 32 levels");
    assert_refused(s,
                   lsched_account_update(s, ACCOUNT(.name = "level1", .parent = "top"),
                                         LSCHED_ACCOUNT_SET_PARENT),
                   INVALID, "more than 32 levels");

    add_qos(s, .name = "capped", .limit.max_running = 9, .per_account.max_running = 9);
    add_worker(s, .id = 1, .total.millicores = CORES(100));
    submit_copies(s, 3, TASK(.id = 1, .qos = "capped", .account = "level32"));
    assert_int_equal(start_all(s), 2);
    assert_int_equal(reasons_of(s, 3), BY(LIMIT));
}

/* A manager lives long, and may never use the same label, account or id twice. */
static void memory_does_not_grow_with_what_has_come_and_gone(void **state)
{
    static struct faulty_allocator counting;
    long live_early = 0;

    faulty_allocator_init(&counting);
    lsched *s = open_scheduler(state, OPTIONS(.allocator = &counting.allocator));
    for (uint64_t id = 1; id <= 3000; id++) {
        char name[32];
        const char *const labels[] = {name};

        snprintf(name, sizeof name, "job%d", (int)id);
        add_qos(s, .name = name);
        add_account(s, .name = name);
        add_worker(s, .id = id, .total.millicores = CORES(1), .labels = labels, .label_count = 1);
        submit(s, .id = id, .qos = name, .account = name, .labels = labels, .label_count = 1,
               .time_limit_ns = LSCHED_HOUR);
        assert_starts(s, id);
        finish_and_retrieve(s, id);
        assert_ok(lsched_task_forget(s, id));
        assert_ok(lsched_worker_remove(s, id));
        assert_ok(lsched_account_remove(s, name));
        assert_ok(lsched_qos_remove(s, name));
        live_early = id == 1000 ? counting.live : live_early;
    }
    assert_true(counting.live <= live_early);
}

/* Recursion this deep would overflow the usual stack of 8 MiB. */
enum {
    CHAIN = 300000
};

static lsched *open_with_a_chain(void **state, uint32_t flags)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = flags));

    add_worker(s, .id = 1, .total.millicores = CORES(4));
    submit(s, .id = 1);
    for (uint64_t last = 1; last < CHAIN; last++)
        submit(s, .id = last + 1, .dependencies = &last, .dependency_count = 1);
    return s;
}

static void a_long_chain_runs_one_task_at_a_time(void **state)
{
    lsched *s = open_with_a_chain(state, LSCHED_OPT_AUTO_FORGET);

    for (uint64_t id = 1; id <= CHAIN; id++) {
        assert_starts(s, id);
        assert_nothing_starts(s);
        finish_and_retrieve(s, id);
    }
    assert_int_equal(count_tasks(s, NULL), 0);
}

static void a_failure_runs_down_a_long_chain(void **state)
{
    lsched *s = open_with_a_chain(state, 0);

    assert_ok(lsched_task_cancel(s, 1));
    assert_int_equal(stats_of(s).tasks[LSCHED_TASK_FAILED], CHAIN - 1);
    for (uint64_t count = 1; count < CHAIN; count++) {
        lsched_event event = take_event(s);
        assert_true(event.kind == LSCHED_EVENT_DEPENDENCY_FAILED &&
                    event.other_task == event.task - 1);
    }
    assert_int_equal(take_event(s).kind, 0);
}

static void a_task_may_wait_for_very_many(void **state)
{
    enum {
        MANY = 50000
    };
    static uint64_t ids[MANY];
    lsched *s = open_scheduler(state, NULL);

    for (uint64_t i = 0; i < MANY; i++)
        ids[i] = 1 + i;
    add_worker(s, .id = 1, .total.millicores = CORES(1));
    submit_copies(s, MANY, TASK(.id = 1));
    submit(s, .id = MANY + 1, .priority = 1, .dependencies = ids, .dependency_count = MANY);
    for (uint64_t id = 1; id <= MANY + 1; id++) {
        assert_starts(s, id);
        finish_and_retrieve(s, id);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(names_have_up_to_127_bytes),
        story(twelve_resources_can_be_named),
        story(the_largest_amounts_can_be_scheduled),
        story(a_worker_has_up_to_64_gpus_and_a_batch_queue_any_number),
        story(a_list_has_up_to_256_labels),
        story(a_task_has_bounded_preferences_retries_and_dependencies),
        story(accounts_go_32_levels_deep_with_a_limit_on_each),
        story(memory_does_not_grow_with_what_has_come_and_gone),
        story(a_long_chain_runs_one_task_at_a_time),
        story(a_failure_runs_down_a_long_chain),
        story(a_task_may_wait_for_very_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
