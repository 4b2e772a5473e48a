/* Order, holds, requeues and adoption, on a real cluster. */
#include "slurm/host.h"

#include <signal.h>
#include <stdio.h>

static lsched_slurm_job listed(uint64_t id)
{
    lsched_slurm_job jobs[16];
    size_t count;

    assert_ok(lsched_slurm_list_jobs(host.backend, jobs, sizeof *jobs, COUNT(jobs), &count));
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].id == id)
            return jobs[i];
    }
    return (lsched_slurm_job){.priority = -1};
}

static bool are_in_order(const uint64_t *ids, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (listed(ids[i]).priority <= 0 || listed(ids[i]).priority >= listed(ids[i - 1]).priority)
            return false;
    }
    return true;
}

static void pending_jobs_start_in_the_wanted_order(void **state)
{
    static const uint64_t order[] = {4, 2, 5, 1, 3};
    char command[64];

    (void)state;
    start_backend((lsched_slurm_options){.sbatch_options = "-p long -c 16"});
    submit_with(0, RUN_UNTIL_GO, NULL);
    run_until(has_started(0));
    for (uint64_t id = 1; id <= 5; id++) {
        snprintf(command, sizeof command, "printf %d >>order", (int)id);
        submit_with(id, command, id == 5 ? "--nice=3" : NULL);
    }
    submit_with(6, "true", "--hold");
    run_until(listed(1).wait != 0 && listed(5).wait != 0 && listed(6).wait != 0);
    run_polls(2);
    assert_int_equal(stats().renices, 0);

    for (size_t i = 0; i < COUNT(order); i++)
        assert_ok(lsched_backend_set_priority(host.backend, order[i], 10 - (int64_t)i));
    run_until(are_in_order(order, COUNT(order)));
    uint64_t renices = stats().renices;
    run_polls(2);
    assert_int_equal(stats().renices, renices);
    assert_int_equal(listed(0).nice + listed(6).nice, 0);
    assert_int_equal(listed(6).wait, LSCHED_WAIT_HELD);
    assert_int_equal(stats().releases, 0);

    shell("scontrol update JobId=%s Nice=77", listed(0).native_id);
    take_snapshot();
    assert_int_equal(listed(0).nice, 77);

    assert_ok(lsched_backend_cancel(host.backend, 6));
    shell("touch go");
    run_until_all_end();
    assert_string_equal(shell("cat order"), "42513");
}

static void submit_waiting(uint64_t id, int64_t priority, const char *options)
{
    char key[] = {(char)('a' + id), '\0'};

    submit(id, "true",
           (lsched_job_spec){.key = key, .priority = priority, .sbatch_options = options});
}

static void only_the_nice_that_kept_an_order_is_taken_back(void **state)
{
    lsched_slurm_options options = {
        .name = "equal", .state_directory = "state", .sbatch_options = "--begin=now+1hour"};

    (void)state;
    for (int64_t life = 0; life < 2; life++) { /* The second adopts the jobs. */
        start_backend(options);
        submit_waiting(0, 0, "--nice=3");
        submit_waiting(1, 0, NULL);
        assert_ok(lsched_backend_set_priority(host.backend, 0, life));
        run_until(listed(0).wait != 0 && listed(1).wait != 0);
    }
    run_until(listed(1).nice > 0);
    assert_int_equal(listed(0).nice, 3);

    assert_ok(lsched_backend_set_priority(host.backend, 0, 0));
    run_until(listed(1).nice == 0);
    shell("scontrol update JobId=%s Nice=77", listed(1).native_id);
    run_polls(3);
    assert_int_equal(listed(0).nice, 3);
    assert_int_equal(listed(1).nice, 77);
    assert_ok(lsched_backend_cancel_all(host.backend));
    run_until_all_end();
}

static void a_job_held_for_bad_constraints_is_freed(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.sbatch_options = "-p long -c 16", .max_releases = 100});
    submit_with(0, RUN_UNTIL_GO, NULL);
    run_until(has_started(0));
    submit_with(1, "true", "-C big");
    run_until(listed(1).wait != 0);

    administer("drop-feature");
    shell("touch go");
    await_shell("squeue -h -o %r | grep -q BadConstraints");
    administer("restore-feature");
    run_until_all_end();
    assert_outcome(1, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_true(stats().releases >= 1);
    assert_contains(host.notices, "stuck at priority 0 with nice 0, state PENDING, reason BadCon");
}

static void a_job_held_after_a_failed_launch_is_freed_and_runs_once(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.state_directory = "state"});
    shell("touch go ~/fail-prolog");
    submit_with(0, RUN_UNTIL_GO, "-w c1");
    run_until(waits_for(0, "launch failed requeued held"));
    assert_int_equal(host.jobs[0].last.wait, LSCHED_WAIT_HELD);
    shell("rm ~/fail-prolog");
    administer("resume-c1");
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_string_equal(shell("cat runs"), "run");
}

static void requeue(uint64_t id)
{
    shell("scontrol requeue %s", host.jobs[id].last.native_id);
}

static void a_requeue_is_a_new_attempt_only_if_retries_allow(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.name = "requeue", .state_directory = "state"});
    submit(0, RUN_UNTIL_GO, (lsched_job_spec){.max_requeues = 1});
    submit_with(1, RUN_UNTIL_GO, NULL);
    submit_with(2, RUN_UNTIL_GO, NULL);
    run_until(has_started(0) && has_started(1) && has_started(2));
    await_shell("[ -e runs ] && [ $(wc -l <runs) = 3 ]");

    requeue(1);
    run_until(has_ended(1));
    assert_outcome(1, LSCHED_OUTCOME_REQUEUED, -1, 0);

    /* With the host away, the job itself has to refuse. */
    requeue(0);
    requeue(2);
    await_shell("[ $(wc -l <runs) = 4 ] && squeue -h -t failed -n requeue | grep -q .");
    shell("touch go");
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_string_equal(host.jobs[0].kinds, "PSRSE");
    assert_int_equal(host.jobs[0].last.requeues, 1);
    assert_outcome(2, LSCHED_OUTCOME_REQUEUED, -1, 0);
    assert_string_equal(shell("wc -l <runs"), "4");
}

static void slurms_own_reasons_for_stopping_a_job_are_reported(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){0});
    submit_with(0, RUN_UNTIL_GO, "-p long -c 16");
    submit_with(1, RUN_UNTIL_GO, "-p cpu -w c1");
    submit_with(2, RUN_UNTIL_GO, "-p gpu -t 5");
    submit_with(3, "exit 137", "-p gpu");
    submit_with(4, "kill -SEGV $$", "-p gpu");
    submit(5, "true", (lsched_job_spec){.directory = "missing", .sbatch_options = "-p gpu"});
    run_until(has_started(1)); /* The next must wait for its node until it is too late. */
    submit_with(7, "true", "-p cpu -w c1 -c 16 -t 1 --deadline=now+65");
    run_until(has_started(0) && has_started(2) && has_ended(7));
    shell("scontrol update JobId=%s EndTime=now+1", host.jobs[2].last.native_id);
    submit_with(6, "true", "-p urgent -c 16");
    administer("fail-c1");
    run_until_all_end();

    assert_int_equal(host.jobs[0].last.outcome, LSCHED_OUTCOME_PREEMPTED);
    assert_int_equal(host.jobs[1].last.outcome, LSCHED_OUTCOME_NODE_FAILED);
    assert_int_equal(host.jobs[2].last.outcome, LSCHED_OUTCOME_TIMED_OUT);
    assert_outcome(3, LSCHED_OUTCOME_FAILED, 137, 0);
    assert_outcome(4, LSCHED_OUTCOME_KILLED, -1, 11);
    assert_int_equal(host.jobs[5].last.outcome, LSCHED_OUTCOME_FAILED);
    assert_contains(host.jobs[5].last.message, "directory");
    assert_outcome(7, LSCHED_OUTCOME_TIMED_OUT, -1, 0);
    assert_string_equal(host.jobs[7].kinds, "PE");
}

static void a_signal_that_the_command_handles_does_not_end_the_job(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){0});
    submit_with(0, "trap 'touch go' USR1; " RUN_UNTIL_GO "; exit 4", NULL);
    submit_with(1, "touch begun; exec sleep 600", NULL);
    run_until(has_started(0) && has_started(1));
    await_shell("[ -e runs ] && [ -e begun ]");
    shell("scancel --full --signal=USR1 %s %s", host.jobs[0].last.native_id,
          host.jobs[1].last.native_id);
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_FAILED, 4, 0);
    assert_outcome(1, LSCHED_OUTCOME_KILLED, -1, SIGUSR1);
}

static void a_job_that_slurm_accepts_but_cannot_start_is_reported(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){0});
    submit_with(0, "true", "-p cpu --hold");
    run_until(waits_for(0, "JobHeldUser"));
    shell("scontrol update JobId=%s NumNodes=3 && scontrol release %s", listed(0).native_id,
          listed(0).native_id);
    run_until(host.jobs[0].last.wait == LSCHED_WAIT_NEVER);
    assert_contains(host.jobs[0].last.message, "Partition");
    assert_ok(lsched_backend_cancel_all(host.backend));
    run_until_all_end();
}

static void submit_keyed(uint64_t first_id, int count)
{
    char key[16];

    for (int i = 0; i < count; i++) {
        snprintf(key, sizeof key, "key %d", i);
        submit(first_id + (uint64_t)i, i == 0 ? "echo run >>runs; exit 5" : RUN_UNTIL_GO,
               (lsched_job_spec){.key = key});
    }
}

static void restart_and_adopt(lsched_slurm_options options)
{
    start_backend(options);
    submit_keyed(0, 3);
    assert_status(try_submit(9, "true", (lsched_job_spec){.key = "key 1"}), LSCHED_E_EXISTS);
    run_until(has_ended(0) && has_started(1) && has_started(2));

    start_backend(options);
    submit_keyed(10, 4);
    assert_ok(lsched_backend_cancel(host.backend, 12));
    run_until(has_started(11) && has_ended(12) && has_started(13));
    shell("touch go");
    run_until_all_end();

    assert_outcome(10, LSCHED_OUTCOME_FAILED, 5, 0);
    assert_outcome(11, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_int_equal(host.jobs[12].last.outcome, LSCHED_OUTCOME_CANCELLED);
    assert_int_equal(stats().submissions, 1);
    assert_string_equal(shell("squeue -h -r -t all -n %s | wc -l", options.name), "4");
}

static void a_restarted_host_adopts_its_jobs(void **state)
{
    (void)state;
    restart_and_adopt((lsched_slurm_options){.name = "adopt", .state_directory = "state"});
}

static void a_restarted_host_adopts_its_jobs_without_a_state_folder(void **state)
{
    (void)state;
    restart_and_adopt((lsched_slurm_options){.name = "adopt-bare"});
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(pending_jobs_start_in_the_wanted_order),
        slurm_test(only_the_nice_that_kept_an_order_is_taken_back),
        slurm_test(a_job_held_for_bad_constraints_is_freed),
        slurm_test(a_job_held_after_a_failed_launch_is_freed_and_runs_once),
        slurm_test(a_requeue_is_a_new_attempt_only_if_retries_allow),
        slurm_test(a_signal_that_the_command_handles_does_not_end_the_job),
        slurm_test(a_job_that_slurm_accepts_but_cannot_start_is_reported),
        slurm_test(a_restarted_host_adopts_its_jobs),
        slurm_test(a_restarted_host_adopts_its_jobs_without_a_state_folder),
        slurm_test(slurms_own_reasons_for_stopping_a_job_are_reported), /* Takes a node down. */
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
