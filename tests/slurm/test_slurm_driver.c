/* A driver on a Slurm that keeps every job pending: the window, capacity, QOSes and reasons. */
#include "slurm/stand_ins.h"

#include <stdio.h>
#include <stdlib.h>

static lsched *s;
static lsched_driver *driver;
static const char *options_of[MOST_JOBS];
static uint64_t assigned;

/* A cluster of 4 cores and a GPU. The worker has that, or fewer cores. */
static void begin(lsched_driver_options options, int64_t cores)
{
    lsched_slurm_cluster cluster = {.size = sizeof cluster};

    make_stand_ins();
    stand_in("sbatch", "cat >>scripts; usual \"$@\"");
    write_file("nodes", "n|p|4|1000|0|gpu:1\n");
    start_on_stand_ins((lsched_slurm_options){.qos = "cpu", .gpu_qos = "gpu", .max_commands = 1});
    assert_ok(lsched_slurm_discover(host.backend, PATIENCE_NS, &cluster));

    lsched_worker_spec worker = {
        .size = sizeof worker, .id = 1, .flags = LSCHED_WORKER_BATCH_QUEUE, .total = cluster.total};
    worker.total.millicores = cores * LSCHED_CORE;
    options.size = sizeof options;
    assert_ok(lsched_create(NULL, &s, NULL));
    assert_ok(lsched_worker_add(s, &worker));
    assert_ok(lsched_driver_create(s, host.backend, &options, &driver, NULL));
    memset(options_of, 0, sizeof options_of);
    assigned = 0;
}

static void end(void)
{
    lsched_driver_destroy(driver);
    lsched_destroy(s);
}

static void add_tasks(uint64_t first, uint64_t last, lsched_task_spec task)
{
    task.size = sizeof task;
    task.request.millicores = LSCHED_CORE;
    for (task.id = first; task.id <= last; task.id++)
        assert_ok(lsched_task_submit(s, &task));
}

static void drive(int64_t since_ns)
{
    lsched_driver_event event = {.size = sizeof event};
    char name[32];

    assert_true(clock_ns() - since_ns < PATIENCE_NS);
    if (lsched_driver_next(driver, 10 * LSCHED_MILLISECOND, &event) != LSCHED_OK ||
        event.kind != LSCHED_DRIVER_ASSIGNED)
        return;
    snprintf(name, sizeof name, "task-%d", (int)event.task);

    const char *const argv[] = {name, NULL};
    lsched_job_spec job = {
        .size = sizeof job, .argv = argv, .sbatch_options = options_of[event.task]};
    assert_ok(lsched_driver_start(driver, event.assignment->token, &job));
    assigned++;
}

static void drive_through_polls(void)
{
    uint64_t last = stats().polls + 6;

    for (int64_t since_ns = clock_ns(); stats().polls < last;)
        drive(since_ns);
}

static const char *sent(void)
{
    return shell("grep -o 'task-[0-9]*' scripts | cut -d- -f2 | xargs");
}

static void jobs_that_slurm_holds_back_do_not_keep_out_those_of_another_queue(void **state)
{
    (void)state;
    begin((lsched_driver_options){.window = 5}, 4);
    add_tasks(1, 40, (lsched_task_spec){0});
    add_tasks(41, 41, (lsched_task_spec){.request.milligpus = LSCHED_GPU});
    add_tasks(42, 43, (lsched_task_spec){0});
    options_of[43] = "-p other";
    drive_through_polls();
    assert_string_equal(sent(), "1 2 3 4 5 41 43");
    end();
}

static void a_cap_or_a_bound_on_looking_ahead_is_kept(void **state)
{
    (void)state;
    begin((lsched_driver_options){0}, 3);
    add_tasks(1, 40, (lsched_task_spec){0});
    drive_through_polls();
    assert_string_equal(sent(), "1 2 3");
    end();

    begin((lsched_driver_options){.window = 2, .max_in_flight = 7}, 4);
    add_tasks(1, 40, (lsched_task_spec){0});
    drive_through_polls();
    assert_int_equal(assigned, 7);
    end();
}

static void late_tasks_do_not_wait_behind_all_that_were_assigned_ahead(void **state)
{
    (void)state;
    begin((lsched_driver_options){.window = 2, .batch = 2}, 4);
    assert_ok(
        lsched_account_add(s, &(lsched_account_spec){sizeof(lsched_account_spec), .name = "late"}));
    add_tasks(1, 40, (lsched_task_spec){0});
    drive_through_polls();
    add_tasks(41, 41, (lsched_task_spec){.account = "late"});
    add_tasks(42, 42, (lsched_task_spec){.priority = 1});
    drive_through_polls();

    stand_in("squeue", "usual | sed '1,2s/PENDING/COMPLETED/'");
    drive_through_polls();
    assert_string_equal(sent(), "1 2 42 41");
    end();
}

static void only_a_mapped_qos_reaches_slurm(void **state)
{
    (void)state;
    begin((lsched_driver_options){0}, 4);
    assert_ok(lsched_qos_add(s, &(lsched_qos_spec){sizeof(lsched_qos_spec), .name = "ours"}));
    assert_ok(lsched_qos_add(s, &(lsched_qos_spec){sizeof(lsched_qos_spec), .name = "short"}));
    assert_ok(lsched_driver_map_qos(driver, "short", "debug"));
    assert_ok(lsched_driver_map_qos(driver, "ours", "ours"));
    assert_ok(lsched_driver_map_qos(driver, "ours", NULL));
    assert_status(lsched_driver_map_qos(driver, NULL, "x"), LSCHED_E_INVALID);
    add_tasks(1, 1, (lsched_task_spec){.qos = "ours"});
    add_tasks(2, 3, (lsched_task_spec){.qos = "short"});
    options_of[3] = "-q own";
    drive_through_polls();
    assert_string_equal(shell("grep -o 'qos=[a-z]*' calls | xargs"), "qos=cpu qos=debug qos=own");
    end();
}

static void why_and_explain_give_slurms_reason(void **state)
{
    lsched_blocker blocker;
    char text[LSCHED_MESSAGE_SIZE];
    size_t count;

    (void)state;
    begin((lsched_driver_options){.window = 1}, 4);
    add_tasks(1, 2, (lsched_task_spec){0});
    add_tasks(3, 3, (lsched_task_spec){.flags = LSCHED_TASK_FLAG_HELD});
    drive_through_polls();
    assert_ok(lsched_driver_why(driver, 1, &blocker, sizeof blocker, 1, &count));
    assert_true(count == 1 && blocker.reason == LSCHED_REASON_JOB_PENDING);
    snprintf(text, sizeof text, "task 1 is pending as job %s: Priority",
             shell("cut -d' ' -f1 jobs"));
    assert_string_equal(blocker.text, text);
    assert_ok(lsched_driver_explain(driver, 2, text, sizeof text));
    assert_contains(text, "the window of its QOS and partition is full");
    assert_ok(lsched_driver_why(driver, 3, &blocker, sizeof blocker, 1, &count));
    assert_true(count == 1 && blocker.reason == LSCHED_REASON_HELD);
    assert_status(lsched_driver_explain(driver, 9, text, sizeof text), LSCHED_E_NOT_FOUND);
    end();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(jobs_that_slurm_holds_back_do_not_keep_out_those_of_another_queue),
        slurm_test(a_cap_or_a_bound_on_looking_ahead_is_kept),
        slurm_test(late_tasks_do_not_wait_behind_all_that_were_assigned_ahead),
        slurm_test(only_a_mapped_qos_reaches_slurm),
        slurm_test(why_and_explain_give_slurms_reason),
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
