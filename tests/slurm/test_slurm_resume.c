/* A driver that takes over attempts, on a Slurm that keeps every job pending. That their jobs are
 * found again is tested on the cluster, in tests/python/test_slurm.py. */
#include "slurm/stand_ins.h"
#include "support/faulty_allocator.h"

static lsched *s;
static lsched_driver *driver;
static lsched_driver_event event = {.size = sizeof event};
static lsched_driver_options options = {.size = sizeof options, .flags = LSCHED_DRIVER_RESUMABLE};

/* Tasks 1 to 3 have the tokens 1 to 3, and 2 is being cancelled. Task 4 is queued. */
static void begin(const char *name)
{
    lsched_worker_spec worker = {.size = sizeof worker,
                                 .id = 1,
                                 .flags = LSCHED_WORKER_BATCH_QUEUE,
                                 .total.millicores = 9000};
    lsched_assignment assignment = {.size = sizeof assignment};

    make_stand_ins();
    start_on_stand_ins((lsched_slurm_options){.name = name});
    assert_ok(lsched_create(NULL, &s, NULL));
    assert_ok(lsched_worker_add(s, &worker));
    for (lsched_task_spec task = {.size = sizeof task, .id = 1}; task.id <= 4; task.id++) {
        assert_ok(lsched_task_submit(s, &task));
        if (task.id < 4)
            assert_ok(lsched_next(s, &assignment));
    }
    assert_ok(lsched_task_cancel(s, 2));
    options.allocator = NULL;
    driver = NULL;
}

static void end(void)
{
    assert_ok(lsched_audit(s));
    lsched_driver_destroy(driver);
    lsched_destroy(s);
}

static void expect_assignment(uint64_t task, uint32_t state, uint32_t flags)
{
    assert_ok(lsched_driver_next(driver, 0, &event));
    assert_int_equal(event.kind, LSCHED_DRIVER_ASSIGNED);
    assert_int_equal(event.task, task);
    assert_int_equal(event.assignment->token, task);
    assert_int_equal(event.state, state);
    assert_int_equal(event.flags, flags);
}

static void expect_end(uint64_t task, uint32_t state)
{
    do
        assert_ok(lsched_driver_next(driver, PATIENCE_NS, &event));
    while (event.update == NULL || event.update->kind != LSCHED_UPDATE_ENDED);
    assert_int_equal(event.task, task);
    assert_int_equal(event.state, state);
}

static void attempts_come_first_and_each_ends_once_it_is_answered(void **state)
{
    const lsched_job_spec job = {.size = sizeof job, .argv = (const char *[]){"true", NULL}};

    (void)state;
    begin("run");
    assert_ok(lsched_driver_create(s, host.backend, &options, &driver, NULL));
    assert_status(lsched_driver_start(driver, 1, &job), LSCHED_E_STALE);
    assert_ok(lsched_task_failed(s, 3, 3));
    expect_assignment(1, LSCHED_TASK_ASSIGNED, LSCHED_DRIVER_EVENT_RESUMED);
    expect_assignment(2, LSCHED_TASK_CANCELLING, LSCHED_DRIVER_EVENT_RESUMED);
    expect_assignment(3, LSCHED_TASK_FAILED, LSCHED_DRIVER_EVENT_RESUMED);
    expect_assignment(4, LSCHED_TASK_ASSIGNED, 0);
    assert_status(lsched_driver_next(driver, 0, &event), LSCHED_NONE);

    assert_ok(lsched_driver_abandon(driver, 1, NULL));
    expect_end(1, LSCHED_TASK_FAILED);
    assert_ok(lsched_driver_start(driver, 2, &job));
    expect_end(2, LSCHED_TASK_CANCELLED);
    assert_ok(lsched_driver_abandon(driver, 3, NULL));
    expect_end(3, LSCHED_TASK_FAILED);
    assert_int_equal(stats().submissions, 0);
    end();
}

static void a_victim_is_stopped_though_its_event_was_taken_before(void **state)
{
    const lsched_job_spec job = {.size = sizeof job, .argv = (const char *[]){"true", NULL}};
    lsched_qos_spec urgent = {.size = sizeof urgent, .name = "urgent", .priority = 1};
    lsched_task_spec task = {
        .size = sizeof task, .id = 5, .qos = "urgent", .request.millicores = 7000};
    lsched_assignment assignment = {.size = sizeof assignment};
    lsched_event decision = {.size = sizeof decision};

    (void)state;
    begin("run");
    assert_ok(lsched_task_set_preemptible(s, 1, 1, 1));
    assert_ok(lsched_qos_add(s, &urgent));
    assert_ok(lsched_task_cancel(s, 4));
    assert_ok(lsched_task_submit(s, &task));
    assert_status(lsched_next(s, &assignment), LSCHED_NONE);
    assert_ok(lsched_next_event(s, &decision));

    assert_ok(lsched_driver_create(s, host.backend, &options, &driver, NULL));
    expect_assignment(1, LSCHED_TASK_ASSIGNED, LSCHED_DRIVER_EVENT_RESUMED);
    assert_ok(lsched_driver_start(driver, 1, &job));
    expect_end(1, LSCHED_TASK_QUEUED);
    assert_int_equal(event.update->outcome, LSCHED_OUTCOME_PREEMPTED);
    end();
}

static void a_backend_with_no_name_is_refused(void **state)
{
    lsched_error error;

    (void)state;
    begin(NULL);
    assert_status(lsched_driver_create(s, host.backend, &options, &driver, &error), LSCHED_E_STATE);
    assert_contains(error.message, "a backend with a name");
    end();
}

static void every_allocation_of_taking_over_fails_in_turn(void **state)
{
    struct faulty_allocator faulty;
    long fail_at = 0;

    (void)state;
    begin("run");
    options.allocator = &faulty.allocator;
    while (driver == NULL) {
        faulty_allocator_init(&faulty);
        faulty.fail_at = ++fail_at;
        if (lsched_driver_create(s, host.backend, &options, &driver, NULL) != LSCHED_OK)
            assert_true(faulty.failures == 1 && faulty.live == 0);
    }
    assert_true(fail_at > 5);
    expect_assignment(1, LSCHED_TASK_ASSIGNED, LSCHED_DRIVER_EVENT_RESUMED);
    end();
}

/* State folders keep what follows from a key, so later releases must make the same one. */
static void the_key_of_a_job_is_fixed(void **state)
{
    lsched_job_spec job = {.size = sizeof job, .argv = (const char *[]){"echo", "a", NULL}};

    (void)state;
    begin("run");
    assert_ok(lsched_driver_create(s, host.backend, &options, &driver, NULL));
    expect_assignment(1, LSCHED_TASK_ASSIGNED, LSCHED_DRIVER_EVENT_RESUMED);
    assert_ok(lsched_driver_start(driver, 1, &job));
    job.id = 99;
    job.key = "task-1.1-c3b52dce2de29995";
    assert_status(lsched_backend_submit(host.backend, &job), LSCHED_E_EXISTS);
    end();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(attempts_come_first_and_each_ends_once_it_is_answered),
        slurm_test(a_victim_is_stopped_though_its_event_was_taken_before),
        slurm_test(a_backend_with_no_name_is_refused),
        slurm_test(every_allocation_of_taking_over_fails_in_turn),
        slurm_test(the_key_of_a_job_is_fixed),
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
