/* What a host can learn of its jobs and do to them, on a real cluster with accounting. */
#include "slurm/host.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static bool is_in_state(uint64_t id, enum lsched_job_state state)
{
    return info_of(id).state == state;
}

static const char *in_squeue(uint64_t id, const char *format)
{
    return shell("squeue -h -j %s -o '%s'", info_of(id).native_id, format);
}

static void a_job_can_be_read_held_and_released(void **state)
{
    int64_t before_ns = time(NULL) * LSCHED_SECOND;

    (void)state;
    start_backend((lsched_slurm_options){0});
    submit_with(0, RUN_UNTIL_GO, "-w c2");
    submit_with(1, "true", "--begin=now+1hour");
    submit_with(2, "true", "--hold");
    assert_string_equal(info_of(0).reason, "not submitted yet");
    assert_int_equal(control(0, LSCHED_ACTION_HOLD, 0), LSCHED_ANSWER_DONE);
    run_until(waits_for(1, "BeginTime") && waits_for(2, "JobHeldUser"));
    assert_string_equal(in_squeue(0, "%r"), "JobHeldUser");
    assert_int_equal(control(0, LSCHED_ACTION_SIGNAL, SIGUSR1), LSCHED_ANSWER_WRONG_STATE);
    assert_string_equal(host.answer_text, "it cannot be signalled: it has not started");

    assert_string_equal(info_of(1).reason, "BeginTime");
    assert_true(info_of(1).start_time_ns >= before_ns + LSCHED_HOUR);
    assert_int_equal(control(1, LSCHED_ACTION_HOLD, 0), LSCHED_ANSWER_DONE);
    assert_int_equal(info_of(1).wait, LSCHED_WAIT_HELD);
    assert_string_equal(in_squeue(1, "%r"), "JobHeldUser");

    assert_int_equal(control(0, LSCHED_ACTION_RELEASE, 0), LSCHED_ANSWER_DONE);
    assert_int_equal(control(2, LSCHED_ACTION_RELEASE, 0), LSCHED_ANSWER_DONE);
    run_until(has_started(0) && has_ended(2));
    assert_true(is_in_state(0, LSCHED_JOB_STATE_RUNNING));
    assert_string_equal(info_of(0).node, "c2");
    assert_true(info_of(0).start_time_ns >= before_ns &&
                info_of(0).start_time_ns <= time(NULL) * LSCHED_SECOND);
    assert_int_equal(control(0, LSCHED_ACTION_HOLD, 0), LSCHED_ANSWER_WRONG_STATE);

    assert_ok(lsched_backend_cancel_all(host.backend));
    assert_status(lsched_backend_control(host.backend, 1, LSCHED_ACTION_HOLD, 0), LSCHED_E_STATE);
    run_until_all_end();
    assert_string_equal(host.jobs[0].last.node, "c2");
}

static void a_running_job_can_be_signalled_and_where_slurm_allows_suspended(void **state)
{
    lsched_slurm_cluster cluster = {.size = sizeof cluster};

    (void)state;
    start_backend((lsched_slurm_options){0});
    submit_with(0, "trap 'touch heard' USR2; " RUN_UNTIL_GO "; exit 4", NULL);
    run_until(has_started(0) && access("runs", F_OK) == 0);
    assert_int_equal(control(0, LSCHED_ACTION_RESUME, 0), LSCHED_ANSWER_DONE);
    assert_int_equal(control(0, LSCHED_ACTION_SIGNAL, SIGUSR2), LSCHED_ANSWER_DONE);
    await_shell("[ -e heard ]");
    assert_ok(lsched_slurm_discover(host.backend, 0, &cluster));
    if (cluster.version_major >= 26 || *shell("[ -O \"$SLURM_CONF\" ] && echo administers; true")) {
        assert_int_equal(control(0, LSCHED_ACTION_SUSPEND, 0), LSCHED_ANSWER_DONE);
    } else {
        assert_int_equal(control(0, LSCHED_ACTION_SUSPEND, 0), LSCHED_ANSWER_DENIED);
        assert_contains(host.answer_text, "it cannot be suspended: Access/permission denied");
        administer("suspend-all");
    }
    run_until(is_in_state(0, LSCHED_JOB_STATE_SUSPENDED));
    assert_int_equal(control(0, LSCHED_ACTION_SIGNAL, SIGUSR2), LSCHED_ANSWER_WRONG_STATE);
    administer("resume-all");
    shell("touch go");
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_FAILED, 4, 0);
}

static void a_signal_for_the_batch_script_reaches_the_command_once(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){0});
    submit_with(0, "trap 'echo >>heard' USR1; trap 'sleep 1; exit 6' ALRM; " RUN_UNTIL_GO, NULL);
    run_until(has_started(0) && access("runs", F_OK) == 0);
    shell("scancel --batch --signal=USR1 %s", info_of(0).native_id);
    await_shell("[ -e heard ]");
    shell("scancel --full --signal=USR1 %s", info_of(0).native_id);
    await_shell("[ $(wc -l <heard) -gt 1 ]");
    shell("scancel --batch --signal=ALRM %s", info_of(0).native_id);
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_FAILED, 6, 0);
    assert_string_equal(shell("wc -l <heard"), "2");
}

/* tail keeps a line that has no end in memory. */
#define HOLD_MEMORY(size, seconds) "{ head -c " size " /dev/zero; sleep " seconds "; } | tail"

static void what_a_job_used_is_reported_and_so_is_using_too_much(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.state_directory = "100%"});
    submit_with(0, "true", NULL);
    submit_with(1, HOLD_MEMORY("50M", "1.25"), "--mem=200");
    submit_with(2, "until set -- $(cat /proc/$$/stat); [ $((${14} + ${15})) -ge 10 ]; do :; done",
                NULL);
    submit_with(3, HOLD_MEMORY("200M", "100"), "--mem=60");
    submit_with(4, HOLD_MEMORY("200M", "100"), "--mem=60 --output=own");
    submit_with(5, "kill -9 $$", NULL);
    run_until_all_end();

    const lsched_job_update *quick = &host.jobs[0].last, *large = &host.jobs[1].last;
    assert_true(quick->run_time_ns > 0 && large->run_time_ns >= 1250 * LSCHED_MILLISECOND);
    assert_true(quick->run_time_ns % LSCHED_SECOND != 0 || large->run_time_ns % LSCHED_SECOND != 0);
    assert_true(large->peak_memory_bytes >= 50 * LSCHED_MIB &&
                large->peak_memory_bytes < 70 * LSCHED_MIB);
    assert_true(host.jobs[2].last.cpu_time_ns >= 100 * LSCHED_MILLISECOND &&
                quick->cpu_time_ns < 100 * LSCHED_MILLISECOND);
    for (uint64_t id = 3; id <= 4; id++) {
        assert_int_equal(host.jobs[id].last.outcome, LSCHED_OUTCOME_OUT_OF_MEMORY);
        assert_contains(host.jobs[id].last.message, "exceeded memory limit");
        assert_in_range(host.jobs[id].last.peak_memory_bytes, 60 * LSCHED_MIB, 300 * LSCHED_MIB);
    }
    assert_outcome(5, LSCHED_OUTCOME_KILLED, -1, 9);
}

static void starts_and_ends_are_noticed_without_asking_slurm(void **state)
{
    (void)state;
    start_backend(
        (lsched_slurm_options){.state_directory = "state", .poll_interval_ns = LSCHED_HOUR});
    take_snapshot();
    submit_with(0, RUN_UNTIL_GO "; exit 3", "-w c2");
    run_until(has_started(0));
    assert_string_equal(info_of(0).node, "c2");
    shell("touch go");
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_FAILED, 3, 0);
    for (uint64_t id = 1; id <= 2; id++) {
        submit_with(id, "true", NULL);
        run_until_all_end();
        assert_string_equal(host.jobs[id].kinds, "PSE");
    }
    assert_int_equal(stats().polls, 1);
    /* The last end may be read in its record before it is announced. A later sweep takes that. */
    assert_string_equal(shell("find state -type f ! -name '*.end'"), "");
    assert_string_equal(shell("find state -type f | tail -n +2"), "");
}

static void a_cancelled_array_task_stays_cancelled_across_a_restart(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.state_directory = "state", .sbatch_options = "--hold"});
    for (uint64_t id = 0; id < 3; id++)
        submit_with(id, "true", NULL);
    run_until(waits_for(2, "JobHeldUser"));
    administer("stop-controller");
    administer("start-controller");
    shell("scancel %s", info_of(1).native_id);
    run_until(has_ended(1));
    assert_outcome(1, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_int_equal(stats().submissions, 1);
    assert_ok(lsched_backend_cancel_all(host.backend));
    run_until_all_end();
}

static size_t list_earlier(lsched_slurm_earlier_job jobs[4])
{
    size_t count;

    assert_ok(lsched_slurm_list_earlier_jobs(host.backend, jobs, sizeof *jobs, 4, &count));
    return count;
}

static void a_later_host_lists_adopts_and_cancels_without_keys(void **state)
{
    lsched_slurm_options options = {.name = "later", .state_directory = "state"};
    char ids[4][LSCHED_NATIVE_ID_SIZE], stranger[LSCHED_NATIVE_ID_SIZE];
    lsched_slurm_earlier_job jobs[4];

    (void)state;
    start_backend((lsched_slurm_options){.name = "other"});
    submit(0, "true", (lsched_job_spec){.name = "later", .sbatch_options = "--hold"});
    run_until(waits_for(0, "JobHeldUser"));
    memcpy(stranger, info_of(0).native_id, sizeof stranger);

    start_backend(options);
    submit(0, RUN_UNTIL_GO "; exit 3", (lsched_job_spec){.name = "align|sample 7\n"});
    submit_with(1, "true", "--hold");
    submit_with(2, "exit 200", NULL);
    submit(3, "exit 5", (lsched_job_spec){.name = "quick"});
    run_until(has_started(0) && waits_for(1, "JobHeldUser") && has_ended(2) && has_ended(3));
    assert_string_equal(in_squeue(0, "%j"), "align_sample 7");
    for (size_t i = 0; i < COUNT(ids); i++)
        memcpy(ids[i], host.jobs[i].last.native_id, sizeof ids[i]);
    await_shell("[ -z \"$(squeue -h -t failed -n later,quick)\" ]");

    start_backend(options);
    take_snapshot();
    assert_int_equal(list_earlier(jobs), 2);
    size_t named = strcmp(jobs[0].native_id, ids[0]) != 0;
    assert_string_equal(jobs[named].name, "align_sample 7");
    assert_int_equal(jobs[named].state, LSCHED_JOB_STATE_RUNNING);
    assert_string_equal(jobs[!named].native_id, ids[1]);
    for (uint64_t id = 0; id < 3; id++)
        assert_ok(lsched_slurm_adopt(host.backend, id, ids[id]));
    assert_status(lsched_slurm_adopt(host.backend, 9, ids[0]), LSCHED_E_EXISTS);
    assert_status(lsched_slurm_adopt(host.backend, 9, "1;x"), LSCHED_E_INVALID);
    assert_int_equal(list_earlier(jobs), 0);
    assert_ok(lsched_slurm_adopt(host.backend, 4, stranger));
    assert_ok(lsched_backend_cancel(host.backend, 4));
    assert_ok(lsched_backend_cancel(host.backend, 1));
    shell("touch go");
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_FAILED, 3, 0);
    assert_outcome(1, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_outcome(2, LSCHED_OUTCOME_FAILED, 200, 0); /* From the folder: sacct would say 72. */
    assert_outcome(4, LSCHED_OUTCOME_LOST, -1, 0);
    assert_string_equal(shell("squeue -h -j %s -o %%T; scancel %s", stranger, stranger), "PENDING");
    assert_int_equal(stats().submissions, 0);

    start_backend((lsched_slurm_options){.name = "later"});
    assert_ok(lsched_slurm_adopt(host.backend, 3, ids[3]));
    run_until_all_end();
    assert_outcome(3, LSCHED_OUTCOME_FAILED, 5, 0);
}

static void a_job_can_have_a_comment_a_dependency_and_a_plain_id(void **state)
{
    char after[64], longest[LSCHED_MAX_COMMENT_BYTES + 2] = {0};

    (void)state;
    start_backend((lsched_slurm_options){.name = "run"});
    memset(longest, 'x', sizeof longest - 1);
    assert_status(try_submit(0, "true", (lsched_job_spec){.slurm_comment = longest}),
                  LSCHED_E_INVALID);
    submit(0, RUN_UNTIL_GO, (lsched_job_spec){.slurm_comment = "a|b @c\n"});
    submit(1, RUN_UNTIL_GO, (lsched_job_spec){.slurm_comment = longest + 1});
    submit(2, "true", (lsched_job_spec){.flags = LSCHED_JOB_NO_ARRAY});
    submit(3, "true", (lsched_job_spec){0});
    run_until(has_started(0) && has_started(1) && has_ended(2));
    assert_contains(in_squeue(0, "%k"), "@run a_b @c_");
    assert_contains(shell("scontrol show job %s", info_of(1).native_id), longest + 1);
    assert_null(strchr(host.jobs[2].last.native_id, '_'));

    snprintf(after, sizeof after, "afterok:%s", info_of(0).native_id);
    submit(4, "test -e go", (lsched_job_spec){.slurm_dependency = after});
    run_until(waits_for(4, "Dependency"));
    write_text("go", "");
    run_until_all_end();
    for (uint64_t id = 0; id <= 4; id++)
        assert_outcome(id, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(a_job_can_be_read_held_and_released),
        slurm_test(a_running_job_can_be_signalled_and_where_slurm_allows_suspended),
        slurm_test(a_job_can_have_a_comment_a_dependency_and_a_plain_id),
        slurm_test(a_signal_for_the_batch_script_reaches_the_command_once),
        slurm_test(what_a_job_used_is_reported_and_so_is_using_too_much),
        slurm_test(starts_and_ends_are_noticed_without_asking_slurm),
        slurm_test(a_later_host_lists_adopts_and_cancels_without_keys),
        slurm_test(a_cancelled_array_task_stays_cancelled_across_a_restart),
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
