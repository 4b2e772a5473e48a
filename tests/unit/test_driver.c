/* The driver, between a real scheduler and real processes. */
#define _GNU_SOURCE

#include "support/faulty_allocator.h"
#include "support/processes.h"
#include "support/testing.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SLEEP "exec sleep 600"
#define UNTIL_GO "until [ -e go ]; do sleep 0.01; done"

static struct faulty_allocator faulty;
static lsched *s;
static lsched_backend *backend;
static lsched_driver *driver;
static lsched_driver_event event = {.size = sizeof event};

static void destroy_all(void)
{
    lsched_driver_destroy(driver);
    lsched_backend_destroy(backend);
    lsched_destroy(s);
    driver = NULL, backend = NULL, s = NULL;
    assert_int_equal(faulty.live, 0);
}

struct plan {
    uint32_t scheduler_flags, worker_flags;
    lsched_driver_options driver;
};

/* One worker with 8 cores and 3 GPUs. */
static lsched_status create(struct plan plan)
{
    lsched_options options = {
        .size = sizeof options, .flags = plan.scheduler_flags, .allocator = &faulty.allocator};
    lsched_local_options local = {.size = sizeof local, .allocator = &faulty.allocator};
    lsched_worker_spec worker = {.size = sizeof worker, .flags = plan.worker_flags, .id = 1};

    destroy_all();
    worker.total = (lsched_resources){.millicores = 8 * LSCHED_CORE, .milligpus = 3 * LSCHED_GPU};
    plan.driver.size = sizeof plan.driver;
    plan.driver.allocator = &faulty.allocator;

    lsched_status status = lsched_create(&options, &s, NULL);
    if (status == LSCHED_OK)
        status = lsched_worker_add(s, &worker);
    if (status == LSCHED_OK)
        status = lsched_local_create(&local, &backend, NULL);
    return status == LSCHED_OK ? lsched_driver_create(s, backend, &plan.driver, &driver, NULL)
                               : status;
}

static int set_up(void **state)
{
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("HIP_VISIBLE_DEVICES");
    unsetenv("ROCR_VISIBLE_DEVICES");
    unsetenv("OMP_NUM_THREADS");
    faulty_allocator_init(&faulty);
    assert_ok(create((struct plan){0}));
    return enter_temporary_folder(state);
}

static int tear_down(void **state)
{
    if (s != NULL)
        assert_ok(lsched_audit(s));
    destroy_all();
    return leave_temporary_folder(state);
}

static void submit(lsched_task_spec task)
{
    task.size = sizeof task;
    assert_ok(lsched_task_submit(s, &task));
}

static uint64_t await_assignment(uint64_t task)
{
    do
        assert_ok(lsched_driver_next(driver, PATIENCE_NS, &event));
    while (event.kind != LSCHED_DRIVER_ASSIGNED);
    assert_int_equal(event.task, task);
    return event.assignment->token;
}

static void await_update(uint32_t kind)
{
    do
        assert_ok(lsched_driver_next(driver, PATIENCE_NS, &event));
    while (event.kind != LSCHED_DRIVER_UPDATE || event.update->kind != kind);
}

static lsched_status try_start(uint64_t token, const char *script)
{
    lsched_job_spec job = {.size = sizeof job, .argv = SHELL_ARGV(script), .stdout_path = "out"};

    return lsched_driver_start(driver, token, &job);
}

static uint64_t start(uint64_t task, const char *script)
{
    uint64_t token = await_assignment(task);

    assert_ok(try_start(token, script));
    return token;
}

static void expect_end(uint32_t outcome, uint32_t state)
{
    await_update(LSCHED_UPDATE_ENDED);
    assert_string_equal(lsched_job_outcome_name(event.update->outcome),
                        lsched_job_outcome_name(outcome));
    assert_string_equal(lsched_state_name(event.state), lsched_state_name(state));
}

static void expect_idle(void)
{
    lsched_status status;

    while ((status = lsched_driver_next(driver, PATIENCE_NS, &event)) == LSCHED_OK)
        assert_int_equal(event.kind, LSCHED_DRIVER_DECISION);
    assert_status(status, LSCHED_NONE);
    assert_true(lsched_driver_is_idle(driver));
    assert_true(lsched_driver_timeout_ns(driver) == LSCHED_NEVER);
}

static void task_runs_after_its_dependency(void **state)
{
    (void)state;
    submit((lsched_task_spec){.id = 1});
    submit((lsched_task_spec){.id = 2, .dependencies = (uint64_t[]){1}, .dependency_count = 1});
    assert_int_equal(lsched_driver_timeout_ns(driver), 0);
    start(1, "echo first >file");
    await_update(LSCHED_UPDATE_STARTED);
    assert_int_equal(event.state, LSCHED_TASK_RUNNING);
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);
    start(2, "cat file");
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);
    assert_string_equal(await_text("out"), "first\n");
    expect_idle();
}

static void failures_and_losses_use_their_own_retries(void **state)
{
    (void)state;
    for (uint32_t forget = 0; forget <= 1; forget++) {
        assert_ok(create((struct plan){.scheduler_flags = forget * LSCHED_OPT_AUTO_FORGET}));
        submit((lsched_task_spec){.id = 1, .failure_retries = 1, .loss_retries = 1});
        start(1, "exit 3");
        expect_end(LSCHED_OUTCOME_FAILED, LSCHED_TASK_QUEUED);
        start(1, "true");
        await_update(LSCHED_UPDATE_STARTED);
        assert_true(wait(NULL) > 0);
        expect_end(LSCHED_OUTCOME_LOST, LSCHED_TASK_QUEUED);
        start(1, "kill -KILL $$");
        expect_end(LSCHED_OUTCOME_KILLED, LSCHED_TASK_FAILED);
        expect_idle();
    }
}

static void job_gets_the_time_limit_of_its_task(void **state)
{
    (void)state;
    submit((lsched_task_spec){.id = 1,
                              .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES,
                              .time_limit_ns = 30 * LSCHED_MILLISECOND});
    start(1, SLEEP);
    expect_end(LSCHED_OUTCOME_TIMED_OUT, LSCHED_TASK_FAILED);
}

static void driver_wakes_for_a_delay_but_not_for_a_task_that_cannot_start(void **state)
{
    lsched_stats stats = {.size = sizeof stats};

    (void)state;
    submit((lsched_task_spec){.id = 1, .request.millicores = 9 * LSCHED_CORE});
    submit((lsched_task_spec){.id = 2, .not_before_ns = 50 * LSCHED_MILLISECOND});
    start(2, "true");
    assert_ok(lsched_get_stats(s, &stats));
    assert_true(stats.now_ns >= 50 * LSCHED_MILLISECOND);
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);
    expect_idle();
}

static void job_that_cannot_start_fails_without_a_retry(void **state)
{
    lsched_job_spec job = {.size = sizeof job};

    (void)state;
    submit((lsched_task_spec){.id = 1});
    uint64_t token = await_assignment(1);
    assert_status(lsched_driver_start(driver, token, &job), LSCHED_E_INVALID);
    assert_contains(lsched_driver_last_error(driver), "argv");
    job.argv = (const char *const[]){"./absent", NULL};
    assert_ok(lsched_driver_start(driver, token, &job));
    assert_status(lsched_driver_start(driver, token, &job), LSCHED_E_STATE);
    expect_end(LSCHED_OUTCOME_NOT_STARTED, LSCHED_TASK_FAILED);
    assert_status(lsched_driver_start(driver, token, &job), LSCHED_E_STALE);
}

static void abandoned_attempt_ends_with_the_reason(void **state)
{
    (void)state;
    for (uint64_t id = 1; id <= 2; id++) {
        submit((lsched_task_spec){.id = id});
        uint64_t token = id == 1 ? await_assignment(id) : start(id, SLEEP);
        assert_ok(lsched_driver_abandon(driver, token, "no input"));
        assert_status(try_start(token, "true"), LSCHED_E_STALE);
        expect_end(LSCHED_OUTCOME_NOT_STARTED, LSCHED_TASK_FAILED);
        assert_string_equal(event.update->message, "no input");
    }
    expect_idle();
}

static void cancel_works_at_every_stage(void **state)
{
    (void)state;
    submit((lsched_task_spec){.id = 1});
    assert_ok(lsched_task_cancel(s, 1));

    submit((lsched_task_spec){.id = 2});
    uint64_t token = await_assignment(2);
    assert_ok(lsched_task_cancel(s, 2));
    assert_ok(lsched_task_cancel(s, 2));
    assert_status(try_start(token, "true"), LSCHED_E_STALE);
    expect_end(LSCHED_OUTCOME_CANCELLED, LSCHED_TASK_CANCELLED);

    submit((lsched_task_spec){.id = 3});
    start(3, SLEEP);
    await_update(LSCHED_UPDATE_STARTED);
    assert_ok(lsched_task_cancel(s, 3));
    expect_end(LSCHED_OUTCOME_CANCELLED, LSCHED_TASK_CANCELLED);
    assert_int_equal(event.update->signal, SIGTERM);
    expect_idle();
}

static void stop_ends_what_runs_and_leaves_the_queue(void **state)
{
    lsched_task_info info = {.size = sizeof info};

    (void)state;
    for (uint64_t id = 1; id <= 2; id++)
        submit((lsched_task_spec){.id = id, .request.millicores = 8 * LSCHED_CORE});
    start(1, SLEEP);
    await_update(LSCHED_UPDATE_STARTED);
    assert_ok(lsched_driver_stop(driver));
    expect_end(LSCHED_OUTCOME_CANCELLED, LSCHED_TASK_CANCELLED);
    expect_idle();
    assert_ok(lsched_task_get(s, 2, &info));
    assert_int_equal(info.state, LSCHED_TASK_QUEUED);
}

static void removing_the_worker_ends_its_jobs(void **state)
{
    (void)state;
    for (int stops = 0; stops <= 1; stops++) {
        assert_ok(create((struct plan){0}));
        submit((lsched_task_spec){.id = 1});
        start(1, SLEEP);
        await_update(LSCHED_UPDATE_STARTED);
        assert_ok(lsched_worker_remove(s, 1));
        if (stops)
            assert_ok(lsched_driver_stop(driver));
        expect_end(LSCHED_OUTCOME_CANCELLED, LSCHED_TASK_QUEUED);
        expect_idle();
    }
}

/* An attempt that the host settles, or leaves unsettled, must not hide the one that it preempts. */
static void preempted_task_starts_again_only_when_its_job_is_gone(void **state)
{
    lsched_requeue how = {.size = sizeof how, .cause = LSCHED_CAUSE_PREEMPTION};

    (void)state;
    for (int settles = 0; settles <= 1; settles++) {
        assert_ok(create((struct plan){.driver.flags = LSCHED_DRIVER_HOST_SETTLES}));
        submit((lsched_task_spec){.id = 1});
        uint64_t ended = start(1, "true");
        expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_RUNNING);
        submit((lsched_task_spec){.id = 2, .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES});
        uint64_t token = start(2, "trap 'echo >termed' TERM; echo >ready; " UNTIL_GO);
        await_update(LSCHED_UPDATE_STARTED);
        await_text("ready");

        if (settles)
            assert_ok(lsched_task_finished(s, 1, ended, 0));
        assert_ok(lsched_task_requeue(s, 2, token, &how));
        assert_status(lsched_driver_next(driver, 0, &event), LSCHED_NONE);
        await_text("termed");
        assert_status(lsched_driver_next(driver, 0, &event), LSCHED_NONE);
        write_text("go", "");
        expect_end(LSCHED_OUTCOME_CANCELLED, LSCHED_TASK_QUEUED);
        await_assignment(2);
        assert_int_equal(unlink("ready") + unlink("termed") + unlink("go"), 0);
    }
}

static void decision_comes_with_the_state_of_its_task(void **state)
{
    (void)state;
    for (uint32_t forget = 0; forget <= 1; forget++) {
        assert_ok(create((struct plan){.scheduler_flags = forget * LSCHED_OPT_AUTO_FORGET}));
        submit((lsched_task_spec){.id = 1});
        submit((lsched_task_spec){.id = 2, .dependencies = (uint64_t[]){1}, .dependency_count = 1});
        assert_ok(lsched_task_cancel(s, 1));
        assert_ok(lsched_driver_next(driver, 0, &event));
        assert_int_equal(event.decision->kind, LSCHED_EVENT_DEPENDENCY_FAILED);
        assert_int_equal(event.task, 2);
        assert_int_equal(event.state, LSCHED_TASK_FAILED);
    }
}

static void full_window_is_refilled_in_batches(void **state)
{
    uint64_t tokens[4];

    (void)state;
    assert_ok(create((struct plan){.driver = {.window = 4, .batch = 2}}));
    for (uint64_t id = 1; id <= 8; id++)
        submit((lsched_task_spec){.id = id});
    for (uint64_t id = 1; id <= 4; id++)
        tokens[id - 1] = await_assignment(id);
    for (int i = 0; i < 2; i++) {
        assert_status(lsched_driver_next(driver, 0, &event), LSCHED_NONE);
        assert_ok(try_start(tokens[i], "true"));
        expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);
    }
    await_assignment(5);
    await_assignment(6);
    assert_status(lsched_driver_next(driver, 0, &event), LSCHED_NONE);
}

static void host_may_settle_attempts_itself(void **state)
{
    (void)state;
    assert_ok(create((struct plan){.driver.flags = LSCHED_DRIVER_HOST_SETTLES}));
    for (uint64_t id = 1; id <= 2; id++)
        submit((lsched_task_spec){.id = id, .request.millicores = 8 * LSCHED_CORE});
    uint64_t token = start(1, "true");
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_RUNNING);
    expect_idle();
    assert_ok(lsched_task_finished(s, 1, token, 0));
    await_assignment(2);
}

static const char *settings_of(uint64_t id, int64_t millicores, int64_t gpus, const char *own)
{
    lsched_job_spec job = {
        .size = sizeof job,
        .argv = SHELL_ARGV("echo \"${OMP_NUM_THREADS-unset} ${CUDA_VISIBLE_DEVICES-unset}"
                           "${HIP_VISIBLE_DEVICES+ hip=$HIP_VISIBLE_DEVICES}"
                           "${ROCR_VISIBLE_DEVICES+ rocr=$ROCR_VISIBLE_DEVICES}\""),
        .environment = (const char *const[]){own, NULL},
        .stdout_path = "out"};

    submit((lsched_task_spec){
        .id = id, .request = {.millicores = millicores, .milligpus = gpus * LSCHED_GPU}});
    assert_ok(lsched_driver_start(driver, await_assignment(id), &job));
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);
    return await_text("out");
}

static void job_is_told_its_cores_and_devices(void **state)
{
    (void)state;
    submit((lsched_task_spec){.id = 1, .request.milligpus = LSCHED_GPU});
    await_assignment(1); /* It keeps device 0. */
    assert_string_equal(settings_of(2, 500, 0, NULL), "1 \n");
    assert_string_equal(settings_of(3, 2500, 2, NULL), "3 1,2\n");
    assert_string_equal(settings_of(4, 0, 1, "OMP_NUM_THREADS=7"), "7 1\n");
    assert_string_equal(settings_of(5, 0, 1, "CUDA_VISIBLE_DEVICES=9"), "1 9\n");
    setenv("OMP_NUM_THREADS", "5", 1);
    setenv("CUDA_VISIBLE_DEVICES", "6,GPU-ab12,4", 1);
    assert_string_equal(settings_of(6, 0, 2, NULL), "5 GPU-ab12,4\n");

    setenv("CUDA_VISIBLE_DEVICES", "6", 1);
    submit((lsched_task_spec){.id = 7, .request.milligpus = LSCHED_GPU});
    assert_status(try_start(await_assignment(7), "true"), LSCHED_E_NEVER);
}

static void job_sees_only_its_own_amd_devices(void **state)
{
    (void)state;
    submit((lsched_task_spec){.id = 1, .request.milligpus = LSCHED_GPU});
    await_assignment(1); /* It keeps device 0. */
    setenv("ROCR_VISIBLE_DEVICES", "4,6,7", 1);
    assert_string_equal(settings_of(2, 0, 2, NULL), "1 0,1 rocr=6,7\n");
    assert_string_equal(settings_of(3, 500, 0, NULL), "1  rocr=\n");
    setenv("HIP_VISIBLE_DEVICES", "2,0,1", 1);
    assert_string_equal(settings_of(4, 0, 1, NULL), "1 0 hip=0 rocr=4,6,7\n");
    assert_string_equal(settings_of(5, 500, 0, NULL), "1  hip= rocr=4,6,7\n");
    assert_string_equal(settings_of(6, 0, 1, "HIP_VISIBLE_DEVICES=9"), "1 0 hip=9 rocr=4,6,7\n");
}

static void environment_can_be_left_alone(void **state)
{
    (void)state;
    assert_ok(create((struct plan){.driver.flags = LSCHED_DRIVER_NO_ENVIRONMENT}));
    assert_string_equal(settings_of(1, 2000, 1, NULL), "unset unset\n");
    assert_ok(create((struct plan){.worker_flags = LSCHED_WORKER_BATCH_QUEUE}));
    assert_string_equal(settings_of(1, 2000, 1, NULL), "2 unset\n");
}

static double core_seconds(void)
{
    lsched_usage usage = {.size = sizeof usage};

    assert_ok(lsched_account_get_usage(s, NULL, &usage));
    return lsched_tally_seconds(&usage.used[LSCHED_RESOURCE_CORES], LSCHED_CORE);
}

static void time_in_a_batch_queue_is_not_charged(void **state)
{
    (void)state;
    assert_ok(create((struct plan){.worker_flags = LSCHED_WORKER_BATCH_QUEUE}));
    submit((lsched_task_spec){.id = 1});
    uint64_t token = await_assignment(1);
    assert_ok(lsched_set_time(s, LSCHED_HOUR));
    assert_ok(try_start(token, UNTIL_GO));
    await_update(LSCHED_UPDATE_STARTED);
    assert_ok(lsched_set_time(s, LSCHED_HOUR + LSCHED_MINUTE));
    write_text("go", "");
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);
    assert_int_equal((int)(core_seconds() + 0.5), 60);
}

static void ignore(int signal)
{
    (void)signal;
}

static void waiting_ends_with_the_timeout_or_a_signal(void **state)
{
    struct itimerval timer = {.it_interval.tv_usec = 2000, .it_value.tv_usec = 2000};

    (void)state;
    submit((lsched_task_spec){.id = 1});
    start(1, UNTIL_GO);
    await_update(LSCHED_UPDATE_STARTED);
    assert_status(lsched_driver_next(driver, LSCHED_MILLISECOND, &event), LSCHED_NONE);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &timer, NULL);
    lsched_status interrupted = lsched_driver_next(driver, LSCHED_NEVER, &event);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_status(interrupted, LSCHED_NONE);
    assert_false(lsched_driver_is_idle(driver));
    write_text("go", "");
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);
}

static void bad_calls_are_refused(void **state)
{
    lsched_driver_options options = {.size = sizeof options, .window = 2, .batch = 3};
    lsched_driver *other = NULL;
    lsched_error error;

    (void)state;
    assert_status(lsched_driver_create(s, backend, &options, &other, &error), LSCHED_E_INVALID);
    assert_string_equal(error.message, "a batch of 3 is larger than the window of 2");
    options.flags = 4;
    assert_status(lsched_driver_create(s, backend, &options, &other, NULL), LSCHED_E_UNSUPPORTED);
    assert_status(lsched_driver_create(NULL, backend, NULL, &other, NULL), LSCHED_E_INVALID);
    submit((lsched_task_spec){.id = 1});
    start(1, "true");
    assert_status(lsched_driver_create(s, backend, NULL, &other, NULL), LSCHED_E_STATE);
    assert_null(other);

    assert_status(lsched_driver_next(driver, -1, &event), LSCHED_E_INVALID);
    assert_status(lsched_driver_next(driver, 0, NULL), LSCHED_E_INVALID);
    assert_status(lsched_driver_abandon(driver, 0, NULL), LSCHED_E_STALE);
    assert_status(lsched_driver_next(NULL, 0, &event), LSCHED_E_INVALID);
    assert_status(lsched_driver_abandon(NULL, 1, NULL), LSCHED_E_INVALID);
    assert_status(lsched_driver_stop(NULL), LSCHED_E_INVALID);
    assert_true(lsched_driver_timeout_ns(NULL) == LSCHED_NEVER);
}

/* After a refusal the host finds memory, and repeats the call. */
static bool must_repeat(lsched_status status)
{
    if (status != LSCHED_E_NO_MEMORY) {
        assert_ok(status);
        return false;
    }
    assert_true(faulty.failures > 0);
    faulty.fail_at = 0;
    assert_ok(lsched_audit(s));
    return true;
}

static void run_two_tasks_short_of_memory(void)
{
    lsched_task_spec task = {.size = sizeof task, .request.milligpus = 2 * LSCHED_GPU};
    lsched_status status = create((struct plan){0});

    if (status != LSCHED_OK) {
        assert_status(status, LSCHED_E_NO_MEMORY);
        return;
    }
    for (task.id = 1; task.id <= 2;)
        task.id += !must_repeat(lsched_task_submit(s, &task));
    for (int done = 0; done < 2;) {
        if (must_repeat(lsched_driver_next(driver, PATIENCE_NS, &event)))
            continue;
        while (event.kind == LSCHED_DRIVER_ASSIGNED &&
               must_repeat(try_start(event.assignment->token, "echo >>ran")))
            continue;
        if (event.update != NULL && event.update->kind == LSCHED_UPDATE_PENDING)
            must_repeat(LSCHED_E_NO_MEMORY);
        if (event.update != NULL && event.update->kind == LSCHED_UPDATE_ENDED) {
            assert_int_equal(event.state, LSCHED_TASK_DONE);
            assert_int_equal(event.assignment->attempt, 1);
            done++;
        }
    }
    assert_string_equal(await_text("ran"), "\n\n");
    unlink("ran");
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    for (int keep_failing = 0; keep_failing <= 1; keep_failing++) {
        long turn = 0;
        do {
            faulty.keep_failing = keep_failing;
            faulty.fail_at = ++turn;
            faulty.calls = faulty.failures = 0;
            run_two_tasks_short_of_memory();
        } while (faulty.failures > 0);
        assert_true(turn > 15);
    }
    faulty.fail_at = 0;
}

static void stopping_needs_no_memory(void **state)
{
    (void)state;
    submit((lsched_task_spec){.id = 1});
    start(1, SLEEP);
    await_update(LSCHED_UPDATE_STARTED);
    faulty.fail_at = faulty.calls + 1;
    faulty.keep_failing = true;
    assert_ok(lsched_driver_stop(driver));
    expect_end(LSCHED_OUTCOME_CANCELLED, LSCHED_TASK_CANCELLED);
    faulty.fail_at = 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void submit_scavenger(uint64_t id)
{
    lsched_qos_spec qos = {
        .size = sizeof qos, .name = "scavenger", .priority = -1, .flags = LSCHED_QOS_PREEMPTIBLE};

    assert_ok(lsched_qos_add(s, &qos));
    submit((lsched_task_spec){.id = id,
                              .qos = qos.name,
                              .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES |
                                       LSCHED_TASK_FLAG_NO_LOSS_RETRIES});
}

/* It must come with no wait, since nothing else would wake the host. */
static void preempt_for(uint64_t id)
{
    submit((lsched_task_spec){.id = id, .request.millicores = 8 * LSCHED_CORE});
    assert_ok(lsched_driver_next(driver, 0, &event));
    assert_int_equal(event.kind, LSCHED_DRIVER_DECISION);
    assert_true(event.decision->kind == LSCHED_EVENT_PREEMPT && event.decision->other_task == id);
}

static void victim_is_stopped_and_runs_again_at_no_cost(void **state)
{
    (void)state;
    submit_scavenger(1);
    start(1, "echo $$ >pid; " SLEEP);
    await_update(LSCHED_UPDATE_STARTED);
    await_text("pid");

    preempt_for(2);
    expect_end(LSCHED_OUTCOME_PREEMPTED, LSCHED_TASK_QUEUED);
    start(2, "! kill -0 $(cat pid) 2>&1");
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);
    start(1, "true");
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);
    expect_idle();
}

static void victim_that_has_no_job_yet_survives_being_abandoned(void **state)
{
    (void)state;
    submit_scavenger(1);
    uint64_t token = await_assignment(1);

    preempt_for(2);
    assert_status(try_start(token, "true"), LSCHED_E_STALE);
    assert_ok(lsched_driver_abandon(driver, token, lsched_driver_last_error(driver)));
    expect_end(LSCHED_OUTCOME_PREEMPTED, LSCHED_TASK_QUEUED);
    await_assignment(2);
}

static void victim_can_be_cancelled_while_it_stops(void **state)
{
    (void)state;
    submit_scavenger(1);
    start(1, SLEEP);
    await_update(LSCHED_UPDATE_STARTED);

    preempt_for(2);
    assert_ok(lsched_task_cancel(s, 1));
    expect_end(LSCHED_OUTCOME_CANCELLED, LSCHED_TASK_CANCELLED);
    await_assignment(2);
}

static void category_learns_from_the_jobs(void **state)
{
    lsched_category_spec category = {.size = sizeof category,
                                     .name = "a",
                                     .flags = LSCHED_CATEGORY_LEARN,
                                     .request.memory_bytes = LSCHED_GIB};
    lsched_worker_spec worker = {.size = sizeof worker, .id = 2};
    (void)state;

    worker.total = (lsched_resources){.millicores = LSCHED_CORE, .memory_bytes = LSCHED_GIB};
    assert_ok(lsched_worker_add(s, &worker));
    assert_ok(lsched_category_add(s, &category));
    for (uint64_t id = 1; id <= 2; id++)
        submit((lsched_task_spec){
            .id = id, .category = "a", .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES});
    start(1, "dd if=/dev/zero of=/dev/null bs=80M count=1 2>&1");
    expect_end(LSCHED_OUTCOME_SUCCEEDED, LSCHED_TASK_DONE);

    uint64_t token = await_assignment(2);
    assert_int_equal(event.assignment->grant.memory_bytes, 128 * LSCHED_MIB);
    assert_ok(lsched_driver_settle(driver, 2, token, LSCHED_OUTCOME_OUT_OF_MEMORY, NULL, NULL));
    await_assignment(2);
    assert_int_equal(event.assignment->grant.memory_bytes, 256 * LSCHED_MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(task_runs_after_its_dependency),
        TEST(failures_and_losses_use_their_own_retries),
        TEST(job_gets_the_time_limit_of_its_task),
        TEST(driver_wakes_for_a_delay_but_not_for_a_task_that_cannot_start),
        TEST(job_that_cannot_start_fails_without_a_retry),
        TEST(abandoned_attempt_ends_with_the_reason),
        TEST(cancel_works_at_every_stage),
        TEST(victim_is_stopped_and_runs_again_at_no_cost),
        TEST(victim_that_has_no_job_yet_survives_being_abandoned),
        TEST(victim_can_be_cancelled_while_it_stops),
        TEST(category_learns_from_the_jobs),
        TEST(stop_ends_what_runs_and_leaves_the_queue),
        TEST(removing_the_worker_ends_its_jobs),
        TEST(preempted_task_starts_again_only_when_its_job_is_gone),
        TEST(decision_comes_with_the_state_of_its_task),
        TEST(full_window_is_refilled_in_batches),
        TEST(host_may_settle_attempts_itself),
        TEST(job_is_told_its_cores_and_devices),
        TEST(job_sees_only_its_own_amd_devices),
        TEST(environment_can_be_left_alone),
        TEST(time_in_a_batch_queue_is_not_charged),
        TEST(waiting_ends_with_the_timeout_or_a_signal),
        TEST(bad_calls_are_refused),
        TEST(every_allocation_may_fail),
        TEST(stopping_needs_no_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
