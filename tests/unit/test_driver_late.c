/* The driver, when the scheduler's books and the real jobs are out of step: a job dies slowly after
 * its grant was taken back, or the host is slow to hear of an end. */
#define _GNU_SOURCE

#include "support/faulty_allocator.h"
#include "support/processes.h"
#include "support/story.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define STUBBORN "trap '' TERM; echo >ready; until [ -e go ]; do sleep 0.01; done"

static struct faulty_allocator faulty;
static lsched *s;
static lsched_backend *backend;
static lsched_driver *driver;
static lsched_driver_event event = {.size = sizeof event};

static const lsched_resources machine = {
    .millicores = CORES(8), .memory_bytes = GIB(8), .milligpus = GPUS(2)};

static void destroy_all(void)
{
    if (s != NULL)
        assert_ok(lsched_audit(s));
    lsched_driver_destroy(driver);
    lsched_backend_destroy(backend);
    lsched_destroy(s);
    driver = NULL, backend = NULL, s = NULL;
    assert_int_equal(faulty.live, 0);
}

static void create(lsched_driver_options options)
{
    destroy_all();
    unlink("ready");
    unlink("go");
    faulty_allocator_init(&faulty);
    options.size = sizeof options;
    options.allocator = &faulty.allocator;
    assert_ok(
        lsched_create(OPTIONS(.flags = LSCHED_OPT_AUTO_FORGET, .reserve_after_ns = 1), &s, NULL));
    add_worker(s, .id = 1, .total = machine);
    assert_ok(
        lsched_local_create(SIZED(lsched_local_options, .grace_ns = LSCHED_HOUR), &backend, NULL));
    assert_ok(lsched_driver_create(s, backend, &options, &driver, NULL));
}

static int set_up(void **state)
{
    int result = enter_temporary_folder(state);

    unsetenv("CUDA_VISIBLE_DEVICES");
    create((lsched_driver_options){0});
    return result;
}

static int tear_down(void **state)
{
    destroy_all();
    return leave_temporary_folder(state);
}

static uint64_t expect_assignment(uint64_t task)
{
    assert_ok(lsched_driver_next(driver, 0, &event));
    assert_int_equal(event.kind, LSCHED_DRIVER_ASSIGNED);
    assert_int_equal(event.task, task);
    return event.assignment->token;
}

static void expect_nothing(void)
{
    assert_status(lsched_driver_next(driver, 0, &event), LSCHED_NONE);
}

static void expect_update(uint32_t kind)
{
    assert_ok(lsched_driver_next(driver, PATIENCE_NS, &event));
    assert_int_equal(event.kind, LSCHED_DRIVER_UPDATE);
    assert_int_equal(event.update->kind, kind);
}

static void expect_end(uint32_t state)
{
    expect_update(LSCHED_UPDATE_ENDED);
    assert_string_equal(lsched_state_name(event.state), lsched_state_name(state));
}

static void hand_over(uint64_t token, const char *script)
{
    const lsched_job_spec *job =
        SIZED(lsched_job_spec, .argv = SHELL_ARGV(script), .time_limit_ns = LSCHED_NEVER);

    assert_ok(lsched_driver_start(driver, token, job));
}

static uint64_t start(uint64_t task, const char *script)
{
    uint64_t token = expect_assignment(task);

    hand_over(token, script);
    expect_update(LSCHED_UPDATE_STARTED);
    return token;
}

static uint64_t start_stubborn(uint64_t task)
{
    uint64_t token = start(task, STUBBORN);

    await_text("ready");
    return token;
}

static void let_it_die(uint32_t state)
{
    write_text("go", "");
    expect_end(state);
}

static void others_run_while_a_preempted_job_dies(void **state)
{
    (void)state;
    submit(s, .id = 1, .request.millicores = CORES(6));
    uint64_t token = start_stubborn(1);
    assert_ok(lsched_task_requeue(s, 1, token, REQUEUE(.cause = LSCHED_CAUSE_PREEMPTION)));
    submit_copies(s, 5, TASK(.id = 2, .request.millicores = CORES(2)));
    for (uint64_t id = 2; id <= 6; id++) {
        token = expect_assignment(id);
        expect_nothing();
        hand_over(token, "true");
        expect_update(LSCHED_UPDATE_STARTED);
        expect_end(LSCHED_TASK_DONE);
    }
    expect_nothing();
    assert_state(s, 1, QUEUED);
    let_it_die(LSCHED_TASK_QUEUED);
    expect_assignment(1);
    assert_int_equal(event.assignment->attempt, 2);
}

static void a_task_waits_for_its_own_job_though_there_is_room(void **state)
{
    (void)state;
    submit(s, .id = 1);
    assert_ok(lsched_task_requeue(s, 1, start_stubborn(1), NULL));
    expect_nothing();
    assert_false(lsched_driver_is_idle(driver));
    let_it_die(LSCHED_TASK_QUEUED);
    expect_assignment(1);
}

static void set_up_limits(void)
{
    uint32_t licence;

    assert_ok(lsched_resource_define(s, "licence", LSCHED_RESOURCE_FLAG_SHARED, &licence));
    assert_ok(lsched_resource_set_total(s, licence, 1));
    assert_ok(lsched_worker_set_slots(s, 1, "two", 2, 0));
    assert_ok(lsched_worker_set_slots(s, 1, "one", 1, 0));
    add_qos(s, .name = "one", .limit.max_running = 1);
    add_qos(s, .name = "each", .per_account.resources.millicores = CORES(1));
    add_account(s, .name = "lab", .limit.resources.memory_bytes = GIB(1));
    add_account(s, .name = "ana", .parent = "lab");
    add_account(s, .name = "ben", .parent = "lab");
}

static void nothing_that_a_dying_job_uses_is_given_out(void **state)
{
    static const struct {
        lsched_task_spec dying, waits, runs;
    } cases[] = {
        {{.request.memory_bytes = GIB(5)},
         {.request.memory_bytes = GIB(4)},
         {.request.memory_bytes = GIB(3)}},
        {{.request.milligpus = GPUS(1)}, {.request.milligpus = 1}, {.request.milligpus = GPUS(1)}},
        {{.request.milligpus = 600}, {.request.milligpus = 500}, {.request.milligpus = 400}},
        {{.request.named = {1}}, {.request.named = {1}}, {0}},
        {{.slot = "one"}, {.slot = "one"}, {.slot = "two"}},
        {{.qos = "one"}, {.qos = "one"}, {.qos = "each"}},
        {{.qos = "each", .account = "ana"},
         {.qos = "each", .account = "ana"},
         {.qos = "each", .account = "ben"}},
        {{.account = "ana", .request.memory_bytes = GIB(1)},
         {.account = "ben", .request.memory_bytes = 1},
         {.account = "ben"}},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        lsched_task_spec tasks[] = {cases[i].dying, cases[i].waits, cases[i].runs};
        for (uint64_t id = 1; id <= 3; id++) {
            tasks[id - 1].size = sizeof *tasks;
            tasks[id - 1].id = id;
        }
        create((lsched_driver_options){0});
        set_up_limits();
        assert_ok(lsched_task_submit(s, &tasks[0]));
        assert_ok(lsched_task_failed(s, 1, start_stubborn(1)));
        assert_ok(lsched_task_submit_many(s, &tasks[1], sizeof *tasks, 2));
        expect_assignment(3);
        expect_nothing();
        let_it_die(LSCHED_TASK_FAILED);
        expect_assignment(2);
    }
}

static void a_dying_job_takes_one_slot_even_if_memory_is_short(void **state)
{
    lsched_status status;
    long turn = 0;

    (void)state;
    assert_ok(lsched_worker_set_slots(s, 1, "two", 2, 0));
    submit(s, .id = 1, .slot = "two");
    assert_ok(lsched_task_failed(s, 1, start_stubborn(1)));
    submit_copies(s, 2, TASK(.id = 2, .slot = "two"));
    do {
        faulty.fail_at = faulty.calls + ++turn;
        status = lsched_driver_next(driver, 0, &event);
    } while (status == LSCHED_E_NO_MEMORY);
    faulty.fail_at = 0;
    assert_ok(status);
    assert_int_equal(event.task, 2);
    expect_nothing();
    let_it_die(LSCHED_TASK_FAILED);
    expect_assignment(3);
}

static void a_dying_job_uses_the_grant_that_it_was_started_with(void **state)
{
    const lsched_resources six = {.millicores = CORES(6)}, one = {.millicores = CORES(1)};

    (void)state;
    submit(s, .id = 1);
    uint64_t token = expect_assignment(1);
    assert_ok(lsched_task_regrant(s, 1, token, &six, NULL));
    hand_over(token, STUBBORN);
    assert_ok(lsched_task_regrant(s, 1, token, &one, NULL));
    expect_update(LSCHED_UPDATE_STARTED);
    assert_int_equal(event.assignment->grant.millicores, CORES(6));
    await_text("ready");
    assert_ok(lsched_task_failed(s, 1, token));
    submit(s, .id = 2, .request.millicores = CORES(3));
    submit(s, .id = 3, .request.millicores = CORES(2));
    expect_assignment(3);
    expect_nothing();
    let_it_die(LSCHED_TASK_FAILED);
    expect_assignment(2);
}

static void data_is_wanted_only_while_it_has_no_replica(void **state)
{
    const uint64_t one = 1;

    (void)state;
    assert_ok(lsched_data_add(s, SIZED(lsched_data_spec, .id = 1, .flags = LSCHED_DATA_TEMPORARY)));
    submit(s, .id = 1);
    submit(s, .id = 2, .flags = LSCHED_TASK_FLAG_HELD, .inputs = &one, .input_count = 1,
           .dependencies = &one, .dependency_count = 1);
    start(1, "true");
    expect_end(LSCHED_TASK_DONE);
    assert_ok(lsched_data_add_replica(s, 1, 1));
    expect_nothing();

    assert_ok(lsched_data_remove_replica(s, 1, 1));
    assert_ok(lsched_driver_next(driver, 0, &event));
    assert_int_equal(event.kind, LSCHED_DRIVER_DECISION);
    assert_int_equal(event.decision->kind, LSCHED_EVENT_DATA_WANTED);
    expect_nothing();
}

static void an_exclusive_task_shares_with_no_dying_job(void **state)
{
    (void)state;
    for (uint32_t first = 0; first <= 1; first++) {
        create((lsched_driver_options){0});
        submit(s, .id = 1, .flags = first * LSCHED_TASK_FLAG_EXCLUSIVE);
        assert_ok(lsched_task_failed(s, 1, start_stubborn(1)));
        submit(s, .id = 2, .flags = (1 - first) * LSCHED_TASK_FLAG_EXCLUSIVE);
        expect_nothing();
        let_it_die(LSCHED_TASK_FAILED);
        expect_assignment(2);
    }
}

static void a_dying_job_counts_on_the_worker_that_replaces_its_own(void **state)
{
    (void)state;
    submit(s, .id = 1, .request.millicores = CORES(7));
    start_stubborn(1);
    assert_ok(lsched_worker_remove(s, 1));
    assert_ok(lsched_task_cancel(s, 1));
    add_worker(s, .id = 2, .total = machine);
    submit_copies(s, 2, TASK(.id = 2));

    assert_ok(lsched_driver_next(driver, 0, &event));
    assert_int_equal(event.decision->kind, LSCHED_EVENT_REQUEUED);
    assert_int_equal(event.state, LSCHED_TASK_CANCELLED);
    expect_assignment(2);
    expect_nothing();
    let_it_die(LSCHED_TASK_CANCELLED);
    expect_assignment(3);
}

static void looking_past_a_dying_job_may_run_out_of_memory(void **state)
{
    lsched_status status;
    long turn = 0;

    (void)state;
    submit(s, .id = 1);
    assert_ok(lsched_task_requeue(s, 1, start_stubborn(1), NULL));
    submit(s, .id = 2);
    faulty.keep_failing = true;
    do {
        assert_state(s, 1, QUEUED);
        assert_state(s, 2, QUEUED);
        faulty.fail_at = faulty.calls + ++turn;
    } while ((status = lsched_driver_next(driver, 0, &event)) == LSCHED_E_NO_MEMORY);
    assert_ok(status);
    assert_int_equal(event.task, 2);
    assert_true(turn > 5);
}

static void the_end_of_a_forgotten_task_has_the_state_that_the_host_gave_it(void **state)
{
    (void)state;
    submit(s, .id = 1);
    start_stubborn(1);
    finish_and_retrieve(s, 1);
    submit(s, .id = 1, .flags = LSCHED_TASK_FLAG_HELD);
    let_it_die(LSCHED_TASK_DONE);
}

static void await_zombie(void)
{
    siginfo_t info;
    id_t pid = (id_t)strtol(event.update->native_id, NULL, 10);

    assert_int_equal(waitid(P_PID, pid, &info, WEXITED | WNOWAIT), 0);
}

/* Two jobs end in time, but the host is busy past their limits after it has heard of the first. */
static void no_time_limit_comes_after_the_end(void **state)
{
    (void)state;
    for (uint32_t host_settles = 0; host_settles <= 1; host_settles++) {
        create((lsched_driver_options){.flags = host_settles * LSCHED_DRIVER_HOST_SETTLES});
        submit_copies(s, 2, TASK(.id = 1, .time_limit_ns = LSCHED_HOUR));
        for (uint64_t id = 1; id <= 2; id++)
            hand_over(expect_assignment(id), "true");
        for (uint64_t id = 1; id <= 2; id++) {
            expect_update(LSCHED_UPDATE_STARTED);
            await_zombie();
        }
        expect_end(host_settles ? LSCHED_TASK_RUNNING : LSCHED_TASK_DONE);
        assert_ok(lsched_set_time(s, LSCHED_DAY));
        expect_end(host_settles ? LSCHED_TASK_RUNNING : LSCHED_TASK_DONE);
        expect_nothing();
    }
}

static void the_time_limit_of_a_job_that_still_runs_is_told(void **state)
{
    (void)state;
    submit(s, .id = 1, .time_limit_ns = LSCHED_HOUR);
    start_stubborn(1);
    assert_ok(lsched_set_time(s, LSCHED_DAY));
    assert_ok(lsched_driver_next(driver, 0, &event));
    assert_int_equal(event.decision->kind, LSCHED_EVENT_TIME_LIMIT);
    assert_int_equal(event.state, LSCHED_TASK_RUNNING);
}

static void a_full_window_sleeps_though_a_reservation_is_due(void **state)
{
    (void)state;
    create((lsched_driver_options){.window = 2});
    submit(s, .id = 1);
    submit(s, .id = 2, .request.millicores = CORES(8));
    submit(s, .id = 3);
    expect_assignment(1);
    expect_assignment(3);
    expect_nothing();
    assert_true(lsched_driver_timeout_ns(driver) > 0);
}

static const char *settled_as(uint64_t token, uint32_t outcome, const lsched_requeue *retry)
{
    uint32_t state;

    assert_ok(lsched_driver_settle(driver, 1, token, outcome, retry, &state));
    return lsched_state_name(state);
}

static uint64_t run_to_its_end(void)
{
    uint64_t token = start(1, "true");

    expect_end(LSCHED_TASK_RUNNING);
    return token;
}

static void the_host_may_settle_later_by_the_same_rules(void **state)
{
    const lsched_requeue *larger = REQUEUE(.request.memory_bytes = GIB(2));

    (void)state;
    create((lsched_driver_options){.flags = LSCHED_DRIVER_HOST_SETTLES});
    submit(s, .id = 1);
    assert_string_equal(settled_as(run_to_its_end(), LSCHED_OUTCOME_LOST, NULL), "QUEUED");
    assert_int_equal(task_info(s, 1).losses, 1);
    assert_string_equal(settled_as(run_to_its_end(), LSCHED_OUTCOME_OUT_OF_MEMORY, larger),
                        "QUEUED");
    assert_int_equal(task_info(s, 1).request.memory_bytes, GIB(2));

    uint64_t token = run_to_its_end();
    assert_status(lsched_driver_settle(driver, 1, token, 0, NULL, NULL), LSCHED_E_INVALID);
    assert_string_equal(lsched_driver_last_error(driver), "there is no outcome 0");
    assert_status(lsched_driver_settle(NULL, 1, token, 1, NULL, NULL), LSCHED_E_INVALID);
    finish(s, 1);
    assert_status(lsched_driver_settle(driver, 1, token - 1, LSCHED_OUTCOME_SUCCEEDED, NULL, NULL),
                  LSCHED_E_STALE);
    assert_string_equal(settled_as(token, LSCHED_OUTCOME_SUCCEEDED, larger), "DONE");

    submit(s, .id = 1);
    token = run_to_its_end();
    assert_ok(lsched_task_cancel(s, 1));
    assert_string_equal(settled_as(token, LSCHED_OUTCOME_SUCCEEDED, NULL), "CANCELLED");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(others_run_while_a_preempted_job_dies),
        TEST(a_task_waits_for_its_own_job_though_there_is_room),
        TEST(nothing_that_a_dying_job_uses_is_given_out),
        TEST(a_dying_job_takes_one_slot_even_if_memory_is_short),
        TEST(a_dying_job_uses_the_grant_that_it_was_started_with),
        TEST(data_is_wanted_only_while_it_has_no_replica),
        TEST(an_exclusive_task_shares_with_no_dying_job),
        TEST(a_dying_job_counts_on_the_worker_that_replaces_its_own),
        TEST(looking_past_a_dying_job_may_run_out_of_memory),
        TEST(the_end_of_a_forgotten_task_has_the_state_that_the_host_gave_it),
        TEST(no_time_limit_comes_after_the_end),
        TEST(the_time_limit_of_a_job_that_still_runs_is_told),
        TEST(a_full_window_sleeps_though_a_reservation_is_due),
        TEST(the_host_may_settle_later_by_the_same_rules),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
