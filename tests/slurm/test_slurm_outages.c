/* No job runs twice and none goes missing unreported, whatever befalls a real controller. */
#include "slurm/stand_ins.h"

#include <stdio.h>

/* Each gets an sbatch of its own. It logs its runs in a file named after it. */
static void submit_logged(uint64_t first, uint64_t end, const char *options)
{
    char command[128];

    for (uint64_t id = first; id < end; id++) {
        snprintf(command, sizeof command, "echo run >>runs.%d; " RUN_UNTIL_GO, (int)id);
        submit_with(id, command, options);
    }
}

static void assert_each_ran_once(uint64_t first, uint64_t end)
{
    await_shell("[ -z \"$(squeue -h)\" ]"); /* Twins too. */
    for (uint64_t id = first; id < end; id++) {
        assert_outcome(id, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
        assert_string_equal(shell("cat runs.%d", (int)id), "run");
    }
}

static void ride_out(const char *outage, const char *recovery, const char *state_directory)
{
    lsched_slurm_job job;
    size_t count;

    start_backend((lsched_slurm_options){
        .state_directory = state_directory, .max_array_size = 1, .max_commands = 6});
    submit_logged(0, 1, NULL);
    run_until(has_started(0));
    take_snapshot(); /* Leaves no command running. */

    administer(outage);
    submit_logged(1, 5, NULL);
    assert_ok(lsched_backend_step(host.backend));
    assert_int_equal(stats().submissions, 5);
    assert_int_equal(stats().failed_commands, 0); /* The step did not wait for them to fail. */
    run_until(stats().failed_commands >= 5);
    assert_string_equal(host.jobs[0].kinds, "PS");
    assert_ok(lsched_slurm_list_jobs(host.backend, &job, sizeof job, 1, &count));
    assert_string_equal(job.state, "RUNNING");
    shell("touch go");
    administer(recovery);
    run_until_all_end();
    assert_each_ran_once(0, 5);
}

static void jobs_ride_out_a_stopped_controller(void **state)
{
    (void)state;
    ride_out("stop-controller", "start-controller", "state");
}

static void jobs_ride_out_a_frozen_controller(void **state)
{
    (void)state;
    ride_out("freeze-controller", "thaw-controller", "state");
}

static void jobs_ride_out_a_frozen_controller_without_a_state_folder(void **state)
{
    (void)state;
    ride_out("freeze-controller", "thaw-controller", NULL);
}

/* A job that makes a false start is sent again, and so held again. */
static bool has_ended_once_released(uint64_t id)
{
    if (waits_for(id, "JobHeldUser"))
        shell("scontrol release %s || true", host.jobs[id].last.native_id);
    return has_ended(id);
}

/* Whether the kill itself loses jobs is a matter of timing, so the saved state is set back too. */
static void
jobs_that_a_killed_controller_forgot_are_sent_again_and_their_ids_not_trusted(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.state_directory = "state"});
    submit_logged(0, 1, NULL);
    run_until(has_started(0));
    administer("save-state");
    submit_logged(1, 2, "--hold");
    run_until(waits_for(1, "JobHeldUser"));
    submit_logged(2, 4, "--hold");
    run_until(waits_for(3, "JobHeldUser"));

    administer("kill-controller");
    administer("restore-state");
    administer("start-controller");
    assert_string_equal(shell("sbatch --parsable --hold -J libsched -o /dev/null --wrap=true"),
                        host.jobs[1].last.native_id);
    assert_ok(lsched_backend_cancel(host.backend, 1));
    submit_logged(4, 6, NULL); /* They get the ids of 2 and 3. */
    run_until(waits_for(3, "forgotten by Slurm"));
    run_until(has_ended(1) && waits_for(2, "JobHeldUser") && waits_for(3, "JobHeldUser"));
    assert_outcome(1, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_string_equal(shell("squeue -h -t PD -j %s | wc -l", host.jobs[1].last.native_id), "1");

    shell("touch go && scancel %s", host.jobs[1].last.native_id);
    run_until(has_ended_once_released(2) && has_ended_once_released(3));
    run_until_all_end();
    assert_each_ran_once(0, 1);
    assert_each_ran_once(2, 6);
}

static void an_array_task_that_a_person_cancels_is_not_sent_again(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.state_directory = "state"});
    submit_logged(0, 3, "--hold");
    run_until(waits_for(1, "JobHeldUser"));
    shell("scancel %s", host.jobs[1].last.native_id);
    run_until(has_ended(1));
    assert_outcome(1, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_contains(host.jobs[1].last.message, "before it started");
    assert_int_equal(stats().submissions, 1);
    assert_ok(lsched_backend_cancel_all(host.backend));
    run_until_all_end();
}

static void release_onto(const char *node)
{
    shell("scontrol update JobId=%s ReqNodeList=%s && scontrol release Name=again",
          host.jobs[0].last.native_id, node);
}

static void a_job_that_a_killed_controller_starts_again_does_not_run_again(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.name = "again", .state_directory = "state"});
    submit(0, "echo run >>runs.0", (lsched_job_spec){.sbatch_options = "-H", .max_requeues = 3});
    run_until(waits_for(0, "JobHeldUser"));
    administer("save-state");

    /* The first job after a restart may make a false start, and the backend is not stepped here. */
    shell("sbatch -Q -J first -o /dev/null -w c1 --wrap=true");
    await_shell("[ -z \"$(squeue -h -n first)\" ]");

    /* Two nodes, since one would refuse to start the same job twice. */
    release_onto("c1");
    await_shell("squeue -h -t completed -n again | grep -q .");
    administer("kill-controller");
    administer("restore-state");
    administer("start-controller");
    release_onto("c2");
    await_shell("squeue -h -t failed -n again | grep -q .");
    run_until_all_end();
    assert_each_ran_once(0, 1);
    assert_string_equal(host.jobs[0].kinds, "PSE");
}

static void replace_sbatch(const char *script)
{
    shell("for c in scontrol sinfo squeue scancel; do ln -s \"$(command -v $c)\" $c; done");
    write_file("sbatch", script);
}

/* As when a request that timed out arrives after it was repeated. The copy runs first. */
static void of_a_job_that_is_submitted_twice_only_one_runs(void **state)
{
    (void)state;
    replace_sbatch("#!/bin/sh\ncat >script\nsbatch \"$@\" <script >copy\n"
                   "until [ -e runs ]; do sleep 0.1; done\nsbatch \"$@\" <script\n");
    start_backend((lsched_slurm_options){
        .name = "twice", .state_directory = "state", .command_directory = "."});
    submit_logged(0, 1, NULL);
    run_until(waits_for(0, "submitted"));
    await_shell("squeue -h -t failed -n twice | grep -q .");
    shell("touch go");
    run_until_all_end();
    assert_each_ran_once(0, 1);
    assert_string_equal(host.jobs[0].last.native_id, shell("cat copy"));
}

/* slurmd can delete the script of a job that starts just as a restarted controller asks the nodes
 * for their jobs. A missing interpreter fails in the same way, with execve's ENOENT as the status.
 */
static void a_job_whose_script_could_not_be_executed_is_sent_again(void **state)
{
    (void)state;
    replace_sbatch(
        "#!/bin/sh\ncase $* in *once*) [ -e tried ] && exec sbatch \"$@\"; touch tried ;;\n"
        "*always*) ;; *) exec sbatch \"$@\" ;; esac\n"
        "sed '1s|.*|#!/missing|' | sbatch \"$@\"\n");
    start_backend((lsched_slurm_options){
        .state_directory = "state", .command_directory = ".", .max_releases = 1});
    shell("touch go");
    submit_logged(0, 1, "--wckey=once");
    submit_logged(1, 2, "--wckey=always");
    submit_with(2, "exit 2", NULL);
    run_until_all_end();
    assert_each_ran_once(0, 1);
    assert_outcome(1, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(host.jobs[1].last.message, "could not execute its script");
    assert_outcome(2, LSCHED_OUTCOME_FAILED, 2, 0);
    assert_int_equal(stats().submissions, 5);
}

static void a_job_that_cannot_make_its_claim_does_not_run(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.state_directory = "state"});
    shell("rmdir state");
    submit_with(0, "touch ran", NULL);
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(host.jobs[0].last.message, "state folder");
    shell("[ ! -e ran ]");
}

static void results_outlast_a_cluster_that_keeps_no_accounts(void **state)
{
    static const char *const commands[] = {"true", "exit 137", "kill -9 $$"};
    lsched_slurm_options options = {.name = "outlast", .state_directory = "state"};

    (void)state;
    for (int life = 0; life < 2; life++) {
        start_backend(options);
        for (uint64_t id = 0; id < COUNT(commands); id++)
            submit(id, commands[id], (lsched_job_spec){.key = commands[id]});
        if (life == 0) {
            run_until(waits_for(0, "submitted"));
            await_shell("[ -z \"$(squeue -h -t all -n outlast)\" ]");
        }
        run_until_all_end();
        assert_outcome(0, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
        assert_outcome(1, LSCHED_OUTCOME_FAILED, 137, 0);
        assert_outcome(2, LSCHED_OUTCOME_KILLED, -1, 9);
        assert_int_equal(stats().submissions, life == 0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(of_a_job_that_is_submitted_twice_only_one_runs),
        slurm_test(a_job_whose_script_could_not_be_executed_is_sent_again),
        slurm_test(a_job_that_cannot_make_its_claim_does_not_run),
        slurm_test(results_outlast_a_cluster_that_keeps_no_accounts),
        slurm_test(an_array_task_that_a_person_cancels_is_not_sent_again),
        slurm_test(jobs_ride_out_a_stopped_controller),
        slurm_test(jobs_ride_out_a_frozen_controller),
        slurm_test(jobs_ride_out_a_frozen_controller_without_a_state_folder),
        slurm_test(jobs_that_a_killed_controller_forgot_are_sent_again_and_their_ids_not_trusted),
        slurm_test(a_job_that_a_killed_controller_starts_again_does_not_run_again),
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
