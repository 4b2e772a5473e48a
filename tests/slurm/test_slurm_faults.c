/* The Slurm backend in a host that is short of everything, or that misuses it. */
#include "slurm/stand_ins.h"

#include "support/faulty_allocator.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static struct faulty_allocator faulty;

static void stop_failing(void)
{
    faulty.keep_failing = false;
}

/* A call that lacks memory changes nothing, so it can be repeated. */
static bool must_repeat(lsched_status status)
{
    if (status == LSCHED_E_NO_MEMORY)
        stop_failing();
    else
        assert_ok(status);
    return status == LSCHED_E_NO_MEMORY;
}

/* Lets a lasting shortage go on for a few refusals. */
static bool or_else_recover(bool is_done)
{
    if (faulty.failures > 3)
        stop_failing();
    return is_done;
}

static void use_every_call(void)
{
    lsched_slurm_options options = {.size = sizeof options,
                                    .allocator = &faulty.allocator,
                                    .name = "run",
                                    .state_directory = "state",
                                    .command_directory = ".",
                                    .poll_interval_ns = LSCHED_MILLISECOND};
    lsched_job_spec spec = {.size = sizeof spec, .argv = SHELL_ARGV("true"), .key = "key"};
    const char *line;

    host = (struct host){.may_lack_memory = true};
    while (must_repeat(lsched_slurm_create(&options, &host.backend, NULL)))
        assert_int_equal(faulty.live, 0);
    while (must_repeat(lsched_slurm_command_line(host.backend, &spec, &line)))
        assert_contains(lsched_backend_last_error(host.backend), "no memory");
    for (; spec.id < 3; spec.id++, spec.key = NULL) {
        while (must_repeat(lsched_backend_submit(host.backend, &spec)))
            assert_int_equal(lsched_backend_job_count(host.backend), spec.id);
    }
    assert_ok(lsched_backend_set_priority(host.backend, 2, 1));
    run_until(or_else_recover(waits_for(0, "Priority") && waits_for(1, "Priority") &&
                              waits_for(2, "Priority")));
    assert_ok(lsched_backend_cancel(host.backend, 1));
    run_until(or_else_recover(access("cancelled", F_OK) == 0));
    show_jobs_as("");
    run_until(or_else_recover(lsched_backend_job_count(host.backend) == 0));
    assert_outcome(0, LSCHED_OUTCOME_FAILED, 3, 0);
    assert_outcome(2, LSCHED_OUTCOME_FAILED, 3, 0);
    stop_backend();
    assert_int_equal(faulty.live, 0);
    assert_string_equal(shell("wc -l <jobs; : >jobs; rm cancelled"), "3");
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    make_stand_ins();
    add_accounting();
    write_file("partitions", "PartitionName=p State=UP\n");
    write_file("nodes", "n|p|1|1|0|\n");
    write_file("qoses", "q|||||\n");
    write_file("associations", "here|a|a|q|q\n");
    stand_in("scancel", ": >cancelled");
    stand_in("sacct", "while read -r id _; do echo \"$id|FAILED|3:0|00:00:01|run|\"; done <jobs");
    for (int keep_failing = 0; keep_failing <= 1; keep_failing++) {
        long fail_at = 0;
        do {
            faulty_allocator_init(&faulty);
            faulty.fail_at = ++fail_at;
            faulty.keep_failing = keep_failing;
            show_jobs_as(PENDING_ROW);
            use_every_call();
        } while (faulty.failures > 0);
        assert_true(fail_at > 30);
    }
}

static void cancelling_and_taking_updates_need_no_memory(void **state)
{
    (void)state;
    faulty_allocator_init(&faulty);
    start_on_stand_ins((lsched_slurm_options){.allocator = &faulty.allocator});
    submit_with(0, "true", NULL);
    long calls = faulty.calls;
    assert_ok(lsched_backend_cancel(host.backend, 0));
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_int_equal(faulty.calls, calls);
}

static void assert_a_job_gets_through(void)
{
    show_jobs_as(COMPLETED_ROW);
    submit_with(0, "true", NULL);
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
}

static void assert_not_started(const char *cause)
{
    submit_with(0, "true", NULL);
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(host.jobs[0].last.message, cause);
}

static void a_command_that_cannot_be_started_fails_the_job_with_the_cause(void **state)
{
    (void)state;
    start_on_stand_ins((lsched_slurm_options){0});
    assert_status(lsched_slurm_discover(host.backend, PATIENCE_NS, NULL), LSCHED_E_SYSTEM);
    assert_contains(lsched_backend_last_error(host.backend), "is Slurm installed?");
    assert_not_started("cannot run scontrol");

    make_stand_ins();
    shell("chmod -x sbatch");
    assert_not_started("cannot run sbatch: Permission denied");
    shell("chmod +x sbatch");
    assert_a_job_gets_through();
}

static void work_waits_out_a_shortage_of_descriptors(void **state)
{
    lsched_backend *other = NULL;
    struct rlimit before;

    (void)state;
    make_stand_ins();
    show_jobs_as(COMPLETED_ROW);
    getrlimit(RLIMIT_NOFILE, &before);
    for (int is_discovered = 0; is_discovered <= 1; is_discovered++) {
        for (rlim_t spare = 0; spare < 12; spare++) {
            start_on_stand_ins((lsched_slurm_options){0});
            if (is_discovered)
                assert_ok(lsched_slurm_discover(host.backend, PATIENCE_NS, NULL));
            submit_with(0, "true", NULL);
            rlim_t in_use = (rlim_t)lsched_backend_descriptor(host.backend) + 1;
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){in_use + spare, before.rlim_max});
            lsched_backend_step(host.backend);
            setrlimit(RLIMIT_NOFILE, &before);
            run_until_all_end();
            assert_outcome(0, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
            assert_true(spare > 0 || stats().failed_commands == 1);
        }
    }
    assert_string_equal(shell("wc -l <jobs"), "24");

    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
    lsched_status status = lsched_slurm_create(NULL, &other, NULL);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_status(status, LSCHED_E_SYSTEM);
}

static void do_nothing(int signal)
{
    (void)signal;
}

static void signals_interrupt_a_wait_and_harm_nothing(void **state)
{
    struct itimerval often = {{0, 500}, {0, 500}}, never = {{0, 0}, {0, 0}};

    (void)state;
    make_stand_ins();
    stand_in("sinfo", "until [ -e go ]; do sleep 0.01; done");
    start_on_stand_ins((lsched_slurm_options){.command_timeout_ns = LSCHED_DAY});
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    assert_status(lsched_slurm_discover(host.backend, LSCHED_NEVER, NULL), LSCHED_NONE);
    write_file("go", "");
    assert_a_job_gets_through();
    setitimer(ITIMER_REAL, &never, NULL);
    assert_int_equal(stats().failed_commands, 0);
}

static void statuses_reach_a_host_that_ignores_sigchld_and_sigpipe(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("sbatch", "[ -e refuse ] && exit 3; sh -c 'kill -PIPE $$' || usual \"$@\"");
    start_on_stand_ins((lsched_slurm_options){0});
    signal(SIGCHLD, SIG_IGN);
    signal(SIGPIPE, SIG_IGN); /* sbatch answers only if it does not inherit this. */
    assert_a_job_gets_through();
    write_file("refuse", "");
    assert_not_started("sbatch exited with status 3");
    signal(SIGPIPE, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
}

static void a_command_that_ignores_a_large_script_raises_no_sigpipe(void **state)
{
    static char command[LSCHED_MAX_JOB_BYTES / 2];

    (void)state;
    make_stand_ins();
    show_jobs_as(COMPLETED_ROW);
    start_on_stand_ins((lsched_slurm_options){0});
    memset(command, ' ', sizeof command - 1);
    submit_with(0, command, NULL);
    submit_with(1, command, NULL);
    run_until_all_end();
    assert_outcome(1, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_int_equal(stats().submissions, 2); /* Together they would make too large a script. */
}

static void the_hosts_other_children_are_left_alone(void **state)
{
    int status;

    (void)state;
    make_stand_ins();
    start_on_stand_ins((lsched_slurm_options){0});
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    assert_a_job_gets_through();
    assert_true(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
}

static void a_command_that_hangs_is_given_up_or_killed_with_the_backend(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("scontrol", "trap '' TERM; sleep 600 & echo $! >pid; wait");
    start_on_stand_ins((lsched_slurm_options){.command_timeout_ns = LSCHED_DAY});
    assert_status(lsched_slurm_discover(host.backend, 0, NULL), LSCHED_NONE);
    await_text("pid");
    stop_backend();
    await_death("pid");

    start_on_stand_ins((lsched_slurm_options){.command_timeout_ns = 50 * LSCHED_MILLISECOND});
    submit_with(0, "true", NULL);
    run_until(waits_for(0, "scontrol did not answer in time"));
    run_until(stats().failed_commands >= 2);
}

static void an_sbatch_that_is_cut_short_may_still_have_submitted(void **state)
{
    static const char *const endings[] = {"kill -9 $$", "yes >&2", "yes"};
    char body[64];

    (void)state;
    make_stand_ins();
    for (size_t i = 0; i < COUNT(endings); i++) {
        snprintf(body, sizeof body, "usual \"$@\"; %s", endings[i]);
        stand_in("sbatch", body);
        start_on_stand_ins((lsched_slurm_options){0});
        submit_with(0, "true", NULL);
        run_until(waits_for(0, i == 0 ? "sbatch was killed" : "sbatch printed too much"));
        run_until(waits_for(0, "Priority"));
        assert_int_equal(stats().submissions, 1);
    }
}

static void warnings_that_nobody_takes_are_counted_and_dropped(void **state)
{
    (void)state;
    make_stand_ins();
    start_on_stand_ins((lsched_slurm_options){.held_priority = 50000});
    for (uint64_t id = 0; id < 40; id++)
        submit_with(id, "true", NULL);
    run_until(waits_for(39, "Priority"));
    assert_contains(host.notices, "\n8 more warnings were dropped\n");
}

static void assert_options_refused(lsched_slurm_options options, lsched_status status,
                                   const char *cause)
{
    lsched_backend *backend = NULL;
    lsched_error error;

    options.size = sizeof options;
    assert_status(lsched_slurm_create(&options, &backend, &error), status);
    assert_contains(error.message, cause);
    assert_null(backend);
}

static void bad_options_are_refused_with_the_cause(void **state)
{
    static char long_text[5000];
    static const struct {
        lsched_slurm_options options;
        const char *cause;
    } cases[] = {
        {{.name = "a,b"}, "letters, digits"},
        {{.name = long_text}, "name is over 127 bytes"},
        {{.gpu_qos = long_text}, "QOS is over 127 bytes"},
        {{.state_directory = long_text}, "over 4095 bytes"},
        {{.sbatch_options = "--wrap=x"}, "--wrap is not allowed"},
        {{.sbatch_options = "-G 1"}, "cannot ask for GPUs"},
        {{.gpu_sbatch_options = "-J x"}, "only to single jobs"},
        {{.poll_interval_ns = 10}, "poll_interval_ns is 10"},
        {{.max_poll_interval_ns = LSCHED_SECOND}, "not from 10000000000 to a day"},
        {{.command_timeout_ns = -1}, "command_timeout_ns is -1"},
        {{.max_commands = 17}, "the most is 16"},
    };

    (void)state;
    memset(long_text, 'x', sizeof long_text - 1);
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_options_refused(cases[i].options, LSCHED_E_INVALID, cases[i].cause);
    assert_options_refused((lsched_slurm_options){.flags = 2}, LSCHED_E_UNSUPPORTED, "flags");
    assert_options_refused((lsched_slurm_options){.state_directory = "no/such"}, LSCHED_E_SYSTEM,
                           "no/such: No such file");
}

static void assert_failed(lsched_status status, lsched_status expected, const char *cause)
{
    assert_status(status, expected);
    assert_contains(lsched_backend_last_error(host.backend), cause);
}

static void bad_calls_are_refused_with_the_cause(void **state)
{
    static char huge[LSCHED_MAX_JOB_BYTES];
    static const char *const nameless[] = {"=x", NULL};
    static const struct {
        lsched_job_spec spec;
        const char *cause;
    } cases[] = {
        {{.environment = nameless}, "is not NAME=value"},
        {{.resources.memory_bytes = -1}, "memory_bytes is out of range"},
        {{.time_limit_ns = -1}, "time_limit_ns is negative"},
        {{.max_requeues = LSCHED_MAX_REQUEUES + 1}, "the most is 1000"},
        {{.stdout_path = huge}, "the most is 2097152"},
    };

    (void)state;
    memset(huge, 'x', sizeof huge - 1);
    start_on_stand_ins((lsched_slurm_options){0});
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_failed(try_submit(0, "true", cases[i].spec), LSCHED_E_INVALID, cases[i].cause);
    assert_failed(try_submit(0, NULL, (lsched_job_spec){0}), LSCHED_E_INVALID, "names no program");
    assert_failed(lsched_backend_cancel(host.backend, 5), LSCHED_E_NOT_FOUND, "no job 5");
    assert_failed(lsched_backend_wait(host.backend, -1), LSCHED_E_INVALID, "negative");
    assert_failed(lsched_slurm_await_snapshot(host.backend, 9, 0), LSCHED_E_NOT_FOUND, "ticket 9");
    assert_failed(lsched_slurm_request_snapshot(host.backend, NULL), LSCHED_E_INVALID, "is NULL");

    for (uint64_t id = 0; id < LSCHED_SLURM_MAX_JOBS; id++)
        assert_ok(try_submit(id, "true", (lsched_job_spec){0}));
    assert_failed(try_submit(0, "true", (lsched_job_spec){0}), LSCHED_E_EXISTS, "job 0 already");
    assert_failed(try_submit(LSCHED_SLURM_MAX_JOBS, "true", (lsched_job_spec){0}),
                  LSCHED_E_QUEUE_FULL, "100000 jobs");

    stop_backend();
    assert_ok(lsched_local_create(NULL, &host.backend, NULL));
    assert_failed(lsched_slurm_discover(host.backend, 0, NULL), LSCHED_E_INVALID, "not a Slurm");
}

static void a_null_backend_is_refused(void **state)
{
    const lsched_status statuses[] = {
        lsched_slurm_create(NULL, NULL, NULL), lsched_slurm_discover(NULL, 0, NULL),
        lsched_backend_submit(NULL, NULL),     lsched_backend_cancel(NULL, 0),
        lsched_backend_cancel_all(NULL),       lsched_backend_step(NULL),
        lsched_backend_wait(NULL, 0),          lsched_backend_next_update(NULL, NULL)};

    (void)state;
    for (size_t i = 0; i < COUNT(statuses); i++)
        assert_status(statuses[i], LSCHED_E_INVALID);
    assert_int_equal(lsched_backend_descriptor(NULL), -1);
    assert_int_equal(lsched_backend_timeout_ns(NULL), LSCHED_NEVER);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(every_allocation_may_fail),
        slurm_test(cancelling_and_taking_updates_need_no_memory),
        slurm_test(a_command_that_cannot_be_started_fails_the_job_with_the_cause),
        slurm_test(work_waits_out_a_shortage_of_descriptors),
        slurm_test(signals_interrupt_a_wait_and_harm_nothing),
        slurm_test(statuses_reach_a_host_that_ignores_sigchld_and_sigpipe),
        slurm_test(a_command_that_ignores_a_large_script_raises_no_sigpipe),
        slurm_test(the_hosts_other_children_are_left_alone),
        slurm_test(a_command_that_hangs_is_given_up_or_killed_with_the_backend),
        slurm_test(an_sbatch_that_is_cut_short_may_still_have_submitted),
        slurm_test(warnings_that_nobody_takes_are_counted_and_dropped),
        slurm_test(bad_options_are_refused_with_the_cause),
        slurm_test(bad_calls_are_refused_with_the_cause),
        cmocka_unit_test(a_null_backend_is_refused),
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
