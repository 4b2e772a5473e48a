/* The host's own choice of worker and of grant, attempts that it adopts, and what it reads back. */
#include "support/story.h"

static lsched_assignment result;

/* Worker n has n cores and n GiB. */
static lsched *open_with_workers(void **state, int64_t count)
{
    lsched *s = open_scheduler(state, OPTIONS(.flags = LSCHED_OPT_RESERVE_AT_ONCE));

    for (int64_t n = count; n > 0; n--)
        add_worker(s, .id = (uint64_t)n, .total = {.millicores = CORES(n), .memory_bytes = GIB(n)});
    result = *ATTEMPT();
    return s;
}

/* The candidates' ids as the digits of one number. */
static uint64_t candidates(lsched *s, uint64_t id, size_t limit)
{
    uint64_t workers[9], digits = 0;
    size_t count;

    assert_ok(lsched_task_candidates(s, id, workers, limit, &count));
    for (size_t i = 0; i < count; i++)
        digits = 10 * digits + workers[i];
    return digits;
}

#define regrant(s, id, ...)                                                                        \
    lsched_task_regrant(s, id, token_of(s, id), AMOUNTS(__VA_ARGS__), &result)

static void candidates_come_best_first_whatever_the_rank(void **state)
{
    lsched *s = open_with_workers(state, 5);

    add_data(s, .id = 1, .bytes = 0);
    submit(s, .id = 1, .request.millicores = CORES(2), .priority = -1);
    submit(s, .id = 2, .preferred = IDS(4), .preferred_count = 1);
    submit(s, .id = 3, .flags = LSCHED_TASK_FLAG_HELD);
    submit(s, .id = 4, .request.millicores = CORES(6));
    assert_int_equal(candidates(s, 1, 9), 2345);
    assert_int_equal(candidates(s, 1, 2), 23);
    assert_int_equal(candidates(s, 1, 0), 0);
    assert_int_equal(candidates(s, 2, 9), 41235);
    assert_int_equal(candidates(s, 3, 9) + candidates(s, 4, 9), 0);

    assert_starts_on(s, 2, 4);
    assert_int_equal(candidates(s, 2, 9), 0);
    decline(s, 2, 0);
    assert_ok(lsched_worker_pause(s, 2, "a", 0));
    assert_int_equal(candidates(s, 2, 9), 135);
}

static void the_host_may_choose_any_worker_that_has_room(void **state)
{
    lsched *s = open_with_workers(state, 3);

    submit_copies(s, 2, TASK(.id = 1, .request.millicores = CORES(2)));
    assert_ok(lsched_task_assign(s, 2, 3, 0, &result));
    assert_true(result.task == 2 && result.worker == 3 && result.attempt == 1);
    assert_true(result.token == token_of(s, 2) && result.grant.millicores == CORES(2));
    assert_refused(s, lsched_task_assign(s, 1, 3, 0, &result), NO_ROOM,
                   "task 1 needs 2 cores; worker 3 has 1 of 3 free");
    assert_true(lsched_status_is_temporary(LSCHED_E_NO_ROOM));

    assert_ok(lsched_task_assign(s, 1, 3, LSCHED_ASSIGN_FORCE, &result));
    assert_int_equal(worker_info(s, 3).free.millicores, -CORES(1));
    finish(s, 2);
    assert_int_equal(worker_info(s, 3).free.millicores, CORES(1));
}

static void only_force_passes_a_limit_or_a_pause_and_nothing_passes_a_hold(void **state)
{
    lsched *s = open_with_workers(state, 2);

    add_qos(s, .name = "one", .limit.max_running = 1);
    submit_copies(s, 2, TASK(.id = 1, .qos = "one"));
    assert_starts_on(s, 1, 1);
    assert_refused(s, lsched_task_assign(s, 2, 2, 0, &result), NO_ROOM, "QOS \"one\" has 0 of 1");
    assert_ok(lsched_worker_pause(s, 2, "a", 0));
    submit(s, .id = 3);
    assert_refused(s, lsched_task_assign(s, 3, 2, 0, &result), NO_ROOM, "paused");
    assert_ok(lsched_task_assign(s, 2, 2, LSCHED_ASSIGN_FORCE, &result));
    assert_int_equal(qos_info(s, "one").load.running, 2);

    assert_ok(lsched_task_hold(s, 3));
    assert_refused(s, lsched_task_assign(s, 3, 2, LSCHED_ASSIGN_FORCE, &result), STATE, "is held");
    assert_refused(s, lsched_task_assign(s, 1, 2, 0, &result), STATE, "ASSIGNED");
}

static void a_grant_grows_into_free_room_and_shrinks_for_others(void **state)
{
    lsched *s = open_with_workers(state, 4);

    submit(s, .id = 1, .worker = 4, .request.memory_bytes = GIB(1));
    assert_starts(s, 1);
    assert_ok(regrant(s, 1, .memory_bytes = GIB(4)));
    assert_true(result.grant.memory_bytes == GIB(4) && result.grant.millicores == CORES(1));
    assert_int_equal(task_info(s, 1).request.memory_bytes, GIB(1));
    assert_refused(s, regrant(s, 1, .millicores = CORES(2), .memory_bytes = GIB(4) + 1), NO_ROOM,
                   "task 1 cannot have that much more of memory");

    submit(s, .id = 2, .worker = 4, .request.memory_bytes = GIB(4));
    assert_nothing_starts(s);
    assert_ok(regrant(s, 1, .stated = LSCHED_STATED_MEMORY));
    assert_starts(s, 2);
    assert_int_equal(stats_of(s).used.memory_bytes, GIB(4));
}

static void a_grant_does_not_grow_past_a_limit_or_into_a_reservation(void **state)
{
    lsched *s = open_with_workers(state, 4);

    add_account(s, .name = "ana", .limit.resources.memory_bytes = GIB(2));
    submit(s, .id = 1, .worker = 4, .account = "ana");
    assert_starts(s, 1);
    assert_ok(regrant(s, 1, .memory_bytes = GIB(2)));
    assert_refused(s, regrant(s, 1, .memory_bytes = GIB(2) + 1), NO_ROOM, "memory");

    submit(s, .id = 2, .worker = 4, .request.millicores = CORES(4));
    submit(s, .id = 3, .worker = 4);
    assert_nothing_starts(s);
    assert_refused(s, regrant(s, 1, .millicores = CORES(2)), NO_ROOM, "cores");
}

static void a_new_grant_keeps_the_devices_that_it_had(void **state)
{
    lsched *s = open_with_workers(state, 0);

    add_worker(s, .id = 1, .total = {.millicores = CORES(2), .milligpus = GPUS(3)});
    submit_copies(s, 2, TASK(.id = 1, .request.milligpus = GPUS(1)));
    assert_int_equal(start_all(s), 2);
    assert_ok(regrant(s, 1, .milligpus = GPUS(2)));
    assert_int_equal(result.gpu_devices, 0x5);
    assert_refused(s, regrant(s, 2, .milligpus = GPUS(2)), NO_ROOM, "gpus");
    assert_ok(regrant(s, 1, .milligpus = 250));
    assert_true(result.gpu_devices == 0x1 && worker_info(s, 1).gpu_used[0] == 250);
}

static void bad_choices_are_refused(void **state)
{
    lsched *s = open_with_workers(state, 1);
    uint64_t worker;
    size_t count;

    submit(s, .id = 1);
    assert_refused(s, lsched_task_candidates(s, 9, &worker, 1, &count), NOT_FOUND, "task 9");
    assert_refused(s, lsched_task_candidates(s, 1, NULL, 1, &count), INVALID, "NULL");
    assert_refused(s, lsched_task_assign(s, 1, 9, 0, &result), NOT_FOUND, "worker 9");
    assert_refused(s, lsched_task_assign(s, 1, 1, 2, &result), UNSUPPORTED, "flags");
    assert_refused(s, lsched_task_assign(s, 1, 1, 0, NULL), INVALID, "NULL");
    uint64_t token = start_next(s).token;
    assert_refused(s, lsched_task_regrant(s, 1, token, NULL, NULL), INVALID, "amounts");
    assert_refused(s, regrant(s, 1, .memory_bytes = -1), INVALID, "memory");
    assert_refused(s, regrant(s, 1, .milligpus = 1500), INVALID, "GPU");
    finish(s, 1);
    assert_refused(s, regrant(s, 1, .disk_bytes = 1), STALE, "WAITING_RETRIEVAL");
    assert_refused(s, lsched_task_set_preemptible(s, 1, token, 1), STALE, "WAITING_RETRIEVAL");
    assert_refused(s, lsched_task_measured(s, 1, token, AMOUNTS(.memory_bytes = 1)), STALE,
                   "WAITING_RETRIEVAL");
}

static void an_assignment_is_adopted_exactly_whatever_its_task_needs_by_then(void **state)
{
    lsched *s = open_with_workers(state, 2);

    submit(s, .id = 1);
    lsched_assignment given = start_next(s);
    assert_ok(lsched_task_undo(s, 1, given.token));
    assert_ok(lsched_task_update(s, TASK(.id = 1, .request.memory_bytes = GIB(1)),
                                 LSCHED_TASK_SET_REQUEST));
    assert_ok(lsched_task_adopt(s, &given, 0));
    assert_ok(lsched_task_get_assignment(s, 1, &result));
    assert_int_equal(result.grant.memory_bytes, 0);
    assert_memory_equal(&result, &given, sizeof given);
}

static void an_adopted_attempt_runs_whatever_it_waited_for(void **state)
{
    lsched *s = open_with_workers(state, 1);

    submit(s, .id = 1);
    submit(s, .id = 2, .flags = LSCHED_TASK_FLAG_HELD, .dependencies = IDS(1),
           .dependency_count = 1, .not_before_ns = SECONDS(99), .time_limit_ns = SECONDS(30));
    const lsched_assignment *found =
        ATTEMPT(.task = 2, .worker = 1, .token = 70, .attempt = 3, .grant.millicores = CORES(2));
    for (int twice = 0; twice < 2; twice++) {
        assert_ok(lsched_task_adopt(s, found, -SECONDS(10)));
        assert_state(s, 2, RUNNING);
        assert_int_equal(worker_info(s, 1).free.millicores, -CORES(1));
    }
    assert_true(task_info(s, 2).attempts == 3 && task_info(s, 2).started_ns == -SECONDS(10));
    assert_nothing_starts(s);
    assert_int_equal(lsched_next_deadline(s), SECONDS(20));
    assert_ok(lsched_task_finished(s, 2, 70, 0));
    assert_int_equal(start_next(s).token, 71);
}

static void a_later_attempt_replaces_an_earlier_one_at_no_cost(void **state)
{
    lsched *s = open_with_workers(state, 2);

    submit(s, .id = 1);
    lsched_assignment earlier = start_next(s);
    assert_ok(lsched_task_adopt(s, ATTEMPT(.task = 1, .worker = 2, .token = 9), 0));
    assert_true(worker_info(s, 1).used.millicores == 0 &&
                worker_info(s, 2).used.millicores == CORES(1));
    assert_true(task_info(s, 1).losses == 0 && task_info(s, 1).failures == 0);
    assert_refused(s, lsched_task_adopt(s, &earlier, 0), STALE, "is over");
    assert_refused(s, lsched_task_finished(s, 1, earlier.token, 0), STALE, "task 1");
    finish_and_retrieve(s, 1);
    assert_refused(s, lsched_task_adopt(s, ATTEMPT(.task = 1, .worker = 2, .token = 10), 0), STALE,
                   "task 1 is DONE");
}

/* Its worker shows that the input is there, whatever the books said. */
static void an_adopted_reader_brings_its_temporary_input(void **state)
{
    lsched *s = open_with_workers(state, 2);

    add_data(s, .id = 5, .flags = LSCHED_DATA_TEMPORARY);
    submit_copies(s, 2, TASK(.id = 1, LOCAL_INPUTS(5)));
    assert_ok(lsched_task_adopt(s, ATTEMPT(.task = 1, .worker = 2, .token = 9), 0));
    assert_starts_on(s, 2, 2);
}

static void bad_adoptions_are_refused(void **state)
{
    lsched *s = open_with_workers(state, 2);

#define adopt(started_ns, ...) lsched_task_adopt(s, ATTEMPT(__VA_ARGS__), started_ns)
    submit(s, .id = 1);
    assert_refused(s, lsched_task_adopt(s, NULL, 0), INVALID, "NULL");
    assert_refused(s, adopt(0, .task = 9, .worker = 1, .token = 5), NOT_FOUND, "task 9");
    assert_refused(s, adopt(0, .task = 1, .worker = 9, .token = 5), NOT_FOUND, "worker 9");
    assert_refused(s, adopt(0, .task = 1, .worker = 1), INVALID, "the token is 0");
    assert_refused(s, adopt(0, .task = 1, .worker = 1, .token = UINT64_C(1) << 63), INVALID,
                   "2^63");
    assert_refused(s, adopt(1, .task = 1, .worker = 1, .token = 5), INVALID, "after the present");
    assert_refused(s, adopt(0, .task = 1, .worker = 1, .token = 5, .time_limit_ns = -1), INVALID,
                   "time_limit_ns");
    assert_refused(s, adopt(0, .task = 1, .worker = 1, .token = 5, .gpu_devices = 1), INVALID,
                   "gpu_devices names 1");
    assert_ok(adopt(0, .task = 1, .worker = 1, .token = 5));
    assert_refused(s, adopt(0, .task = 1, .worker = 2, .token = 5), INVALID, "on worker 1, not 2");
}

static void the_attempt_under_way_can_be_read_back(void **state)
{
    lsched *s = open_with_workers(state, 1);

    submit(s, .id = 1, .time_limit_ns = 7, .request.disk_bytes = 0);
    assert_status(lsched_task_get_assignment(s, 1, &result), LSCHED_NONE);
    lsched_assignment given = start_next(s);
    assert_ok(lsched_task_get_assignment(s, 1, &result));
    assert_memory_equal(&result, &given, sizeof given);
    finish_with_disk(s, 1, 99);
    assert_ok(lsched_task_get_assignment(s, 1, &result));
    assert_true(result.grant.millicores == 0 && result.grant.disk_bytes == 99);
    assert_refused(s, lsched_task_get_assignment(s, 9, &result), NOT_FOUND, "task 9");
}

static void a_task_reads_back_as_it_was_submitted(void **state)
{
    lsched *s = open_with_workers(state, 0);
    const char *const labels[] = {"ssd", "east"};
    lsched_task_spec read = {.size = sizeof read};

    add_qos(s, .name = "q");
    add_account(s, .name = "ana");
    add_category(s, .name = "c", .request.disk_bytes = 5);
    add_data(s, .id = 7);
    add_data(s, .id = 8);
    submit(s, .id = 1);
    submit(s, .id = 2, .flags = LSCHED_TASK_FLAG_HELD | LSCHED_TASK_FLAG_FILL_IN, .priority = -3,
           .request.milligpus = 500, .time_limit_ns = 11, .not_before_ns = 12, .not_after_ns = 13,
           .min_worker_life_ns = 14, .min_memory_bytes = 15, .failure_retries = 16, .worker = 17,
           .qos = "q", .account = "ana", .category = "c", .slot = "p", .labels = labels,
           .label_count = 1, .any_labels = labels + 1, .any_label_count = 1, .preferred = IDS(18),
           .preferred_count = 1, .dependencies = IDS(1), .dependency_count = 1, INPUTS(7),
           LOCAL_INPUTS(8));
    assert_ok(lsched_task_get_spec(s, 2, &read));
    assert_int_equal(read.flags, LSCHED_TASK_FLAG_HELD | LSCHED_TASK_FLAG_FILL_IN);
    assert_true(read.priority == -3 && read.request.milligpus == 500);
    assert_true(read.request.millicores + read.request.memory_bytes + read.request.disk_bytes == 0);
    assert_true(read.time_limit_ns == 11 && read.not_before_ns == 12 && read.not_after_ns == 13);
    assert_true(read.min_worker_life_ns == 14 && read.min_memory_bytes == 15);
    assert_true(read.failure_retries == 16 && read.worker == 17);
    assert_string_equal(read.qos, "q");
    assert_string_equal(read.account, "ana");
    assert_string_equal(read.category, "c");
    assert_string_equal(read.slot, "p");
    assert_true(read.label_count == 1 && strcmp(read.labels[0], "ssd") == 0);
    assert_true(read.any_label_count == 1 && strcmp(read.any_labels[0], "east") == 0);
    assert_true(read.preferred_count == 1 && read.preferred[0] == 18);
    assert_true(read.dependency_count == 1 && read.dependencies[0] == 1);
    assert_true(read.input_count == 1 && read.inputs[0] == 7);
    assert_true(read.local_input_count == 1 && read.local_inputs[0] == 8);

    uint64_t before = fingerprint(s);
    assert_ok(lsched_task_update(s, &read, 2 * LSCHED_TASK_SET_WORKER_LIFE - 1));
    assert_int_equal(fingerprint(s), before);

    assert_ok(lsched_task_cancel(s, 2));
    assert_refused(s, lsched_task_get_spec(s, 2, &read), STATE, "CANCELLED");
    assert_refused(s, lsched_task_get_spec(s, 1, NULL), INVALID, "NULL");
}

static void workers_and_settings_read_back_as_they_were_set(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.order = LSCHED_ORDER_STRICT, .first_token = 50));
    lsched_worker_spec worker = {.size = sizeof worker};
    lsched_options options = {.size = sizeof options};
    lsched_resource_info resource = {.size = sizeof resource};
    const char *general, *gpu;

    add_worker(s, .id = 1, .total.millicores = 9000, .outside.millicores = 8, .end_ns = SECONDS(7),
               .max_unretrieved = 6, .max_request.millicores = 5000,
               .labels = (const char *const[]){"ssd"}, .label_count = 1);
    assert_ok(lsched_worker_get_spec(s, 1, &worker));
    assert_true(worker.total.millicores == 9000 && worker.outside.millicores == 8);
    assert_true(worker.end_ns == SECONDS(7) && worker.max_unretrieved == 6);
    assert_true(worker.max_request.millicores == 5000 && worker.label_count == 1);
    assert_string_equal(worker.labels[0], "ssd");
    assert_refused(s, lsched_worker_get_spec(s, 2, &worker), NOT_FOUND, "worker 2");

    submit(s, .id = 1);
    assert_starts(s, 1);
    at_second(s, 3);
    assert_ok(lsched_get_options(s, &options));
    assert_true(options.order == LSCHED_ORDER_STRICT && options.now_ns == SECONDS(3));
    assert_int_equal(options.first_token, 51);

    add_qos(s, .name = "gpu");
    assert_ok(lsched_qos_set_defaults(s, NULL, "gpu"));
    assert_ok(lsched_qos_get_defaults(s, &general, &gpu));
    assert_true(strcmp(general, "") == 0 && strcmp(gpu, "gpu") == 0);

    assert_ok(lsched_resource_define(s, "licence", LSCHED_RESOURCE_FLAG_SHARED, NULL));
    assert_ok(lsched_resource_set_total(s, LSCHED_RESOURCE_NAMED, 4));
    assert_ok(lsched_resource_get(s, LSCHED_RESOURCE_NAMED, &resource));
    assert_true(resource.flags == LSCHED_RESOURCE_FLAG_SHARED && resource.total == 4);
    assert_refused(s, lsched_resource_get(s, 5, &resource), NOT_FOUND, "5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(candidates_come_best_first_whatever_the_rank),
        story(the_host_may_choose_any_worker_that_has_room),
        story(only_force_passes_a_limit_or_a_pause_and_nothing_passes_a_hold),
        story(a_grant_grows_into_free_room_and_shrinks_for_others),
        story(a_grant_does_not_grow_past_a_limit_or_into_a_reservation),
        story(a_new_grant_keeps_the_devices_that_it_had),
        story(bad_choices_are_refused),
        story(an_adopted_attempt_runs_whatever_it_waited_for),
        story(a_later_attempt_replaces_an_earlier_one_at_no_cost),
        story(an_adopted_reader_brings_its_temporary_input),
        story(an_assignment_is_adopted_exactly_whatever_its_task_needs_by_then),
        story(bad_adoptions_are_refused),
        story(the_attempt_under_way_can_be_read_back),
        story(a_task_reads_back_as_it_was_submitted),
        story(workers_and_settings_read_back_as_they_were_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
