/* Polling, submitting and renicing where the test cluster cannot be made to behave as needed. */
#include "slurm/stand_ins.h"

#include <stdio.h>
#include <stdlib.h>

static void submit_many(uint64_t count)
{
    for (uint64_t id = 0; id < count; id++)
        submit(id, "true", (lsched_job_spec){.priority = -(int64_t)id});
}

static void start_with_a_pending_job(lsched_slurm_options options)
{
    start_on_stand_ins(options);
    submit_many(1);
    run_until(waits_for(0, "Priority"));
}

/* Both bounds hold however slowly the snapshot is taken. */
static void assert_rest_after_a_snapshot(int64_t milliseconds)
{
    lsched_job_update update = {.size = sizeof update};
    int64_t before_ns = clock_ns(), rest_ns = milliseconds * LSCHED_MILLISECOND;

    take_snapshot();
    while (lsched_backend_next_update(host.backend, &update) == LSCHED_OK)
        continue;

    int64_t timeout_ns = lsched_backend_timeout_ns(host.backend);
    assert_true(timeout_ns <= rest_ns && timeout_ns >= rest_ns - (clock_ns() - before_ns));
}

static void polls_grow_rarer_while_nothing_changes_and_stop_when_idle(void **state)
{
    static const int64_t rests[] = {15000, 22500, 33750, 50625, 60000};
    lsched_slurm_options defaults = {.size = sizeof defaults, .command_directory = "."};

    (void)state;
    make_stand_ins();
    assert_ok(lsched_slurm_create(&defaults, &host.backend, NULL));
    assert_int_equal(lsched_backend_timeout_ns(host.backend), LSCHED_NEVER);
    for (uint64_t id = 0; id < 50; id++)
        submit_with(id, "true", NULL);
    run_until(waits_for(49, "Priority"));
    assert_int_equal(stats().polls, 1);
    for (size_t i = 0; i < COUNT(rests); i++)
        assert_rest_after_a_snapshot(rests[i]);
    show_jobs_as("RUNNING|0:0|0:01|50000|0|0|@|None");
    assert_rest_after_a_snapshot(10000);
    show_jobs_as(COMPLETED_ROW);
    take_snapshot();
    run_until_all_end();
    assert_int_equal(lsched_backend_timeout_ns(host.backend), LSCHED_NEVER);
    assert_status(lsched_backend_wait(host.backend, LSCHED_NEVER), LSCHED_NONE);
    assert_int_equal(host.jobs[0].last.run_time_ns, 7 * LSCHED_SECOND);
}

static void a_poll_that_overruns_its_period_is_followed_by_a_rest(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("squeue", "date +%s%N >>times; sleep 0.2; usual; date +%s%N >>times");
    start_with_a_pending_job((lsched_slurm_options){.poll_interval_ns = 100 * LSCHED_MILLISECOND});
    run_polls(1);
    assert_true(strtoll(shell("set -- $(cat times); echo $(($3 - $2))"), NULL, 10) >=
                100 * LSCHED_MILLISECOND);
}

static void a_failed_poll_changes_nothing_and_is_reported_once(void **state)
{
    lsched_slurm_job listed;
    size_t count;

    (void)state;
    make_stand_ins();
    start_with_a_pending_job((lsched_slurm_options){0});
    stand_in("squeue", "usual | sed s/PENDING/COMPLETED/; echo 'it broke' >&2; exit 1");
    run_until(stats().failed_commands >= 3);
    assert_string_equal(host.jobs[0].kinds, "P");
    assert_string_equal(host.notices, "it broke\n");
    assert_ok(lsched_slurm_list_jobs(host.backend, &listed, sizeof listed, 1, &count));
    assert_true(count == 1 && listed.priority == 50000);
    assert_string_equal(listed.state, "PENDING");
}

static void unreadable_lines_are_skipped_and_reported(void **state)
{
    (void)state;
    make_stand_ins();
    add_accounting();
    stand_in("squeue", "echo 'Maintenance on Monday'; usual");
    start_with_a_pending_job((lsched_slurm_options){0});
    assert_contains(host.notices, "from squeue: Maintenance on Monday");

    /* A row that may be ours proves nothing absent, so nothing is looked up or sent. */
    show_jobs_as("garbled|@|");
    run_polls(2);
    assert_int_equal(stats().lookups, 0);

    start_on_stand_ins((lsched_slurm_options){.name = "run", .state_directory = "state"});
    submit(0, "true", (lsched_job_spec){.key = "new"});
    run_until(stats().skipped_lines >= 4);
    assert_int_equal(stats().submissions, 0);
    show_jobs_as(PENDING_ROW);
    run_until(waits_for(0, "Priority"));
}

static void a_snapshot_begun_before_a_submission_does_not_miss_the_job(void **state)
{
    (void)state;
    make_stand_ins();
    add_accounting();
    start_with_a_pending_job((lsched_slurm_options){0});
    stand_in("squeue", "usual; touch begun; until [ -e go ]; do sleep 0.01; done");
    run_until(*shell("ls begun 2>/dev/null; true"));
    submit_with(1, "true", NULL);
    run_until(waits_for(1, "submitted"));
    write_file("go", "");
    run_until(waits_for(1, "Priority"));
    assert_int_equal(stats().lookups, 0);
}

static void sacct_is_believed_only_about_our_own_job(void **state)
{
    (void)state;
    make_stand_ins();
    add_accounting();
    start_on_stand_ins((lsched_slurm_options){0});
    submit_many(4);
    run_until(waits_for(3, "Priority"));
    stand_in("sacct", "read -r id comment <jobs; id=${id%_*}; echo 'a banner'\n"
                      "echo \"${id}_0|OUT_OF_MEMORY|0:125|00:01:00|libsched|$comment\"\n"
                      "echo \"${id}_1|FAILED|4:0|00:01:00|libsched|\"\n"
                      "echo \"${id}_2|COMPLETED|0:0|00:01:00|libsched|another's\"\n"
                      "echo \"${id}_3|COMPLETED|0:0|00:01:00|another|\"");
    show_jobs_as("");
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_OUT_OF_MEMORY, -1, 0);
    assert_string_equal(host.jobs[0].kinds, "PSE");
    assert_outcome(1, LSCHED_OUTCOME_FAILED, 4, 0);
    assert_outcome(2, LSCHED_OUTCOME_LOST, -1, 0);
    assert_outcome(3, LSCHED_OUTCOME_LOST, -1, 0);
    assert_contains(host.notices, "from sacct: a banner");
}

static void end_with(const char *record, const char *row)
{
    make_stand_ins();
    start_with_a_pending_job((lsched_slurm_options){.state_directory = "state"});
    shell("read -r id comment <jobs; cd state; ln -s $id:0 ${comment#*:}.0;"
          "ln -s %s ${comment#*:}.0.end",
          record);
    show_jobs_as(row);
    run_until_all_end();
}

static void a_recorded_success_counts_unless_slurm_may_have_stopped_the_job(void **state)
{
    (void)state;
    end_with("stopped-exit:0:9", "");
    assert_outcome(0, LSCHED_OUTCOME_KILLED, -1, 15);
    end_with("stopped-exit:0:9", "TIMEOUT|0:15|10:00|1|0|0|@|TimeLimit");
    assert_outcome(0, LSCHED_OUTCOME_TIMED_OUT, -1, 15);
    end_with("exit:0:599", "TIMEOUT|0:15|10:00|1|0|0|@|TimeLimit");
    assert_outcome(0, LSCHED_OUTCOME_TIMED_OUT, -1, 15);
    end_with("exit:0:9", "OUT_OF_MEMORY|0:125|10:00|1|0|0|@|None");
    assert_outcome(0, LSCHED_OUTCOME_OUT_OF_MEMORY, -1, 0);

    /* The controller missed its end. */
    end_with("exit:0:9", "TIMEOUT|0:15|10:00|1|0|0|@|TimeLimit");
    assert_outcome(0, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_int_equal(host.jobs[0].last.run_time_ns, 9 * LSCHED_SECOND);
}

static void a_job_that_was_called_lost_cannot_start_afterwards(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("sbatch", "cat >script; usual \"$@\"");
    start_on_stand_ins((lsched_slurm_options){.state_directory = "state"});
    show_jobs_as("");
    submit_with(0, "echo ran", NULL);
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_LOST, -1, 0);
    assert_string_equal(shell("SLURM_JOB_ID=1 bash -p script; echo $?"), "117");
    assert_string_equal(shell("rm state/*; SLURM_JOB_ID=1 bash -p script"), "ran");
}

static void a_late_copy_of_a_cancelled_job_cannot_start_until_its_key_is_used_again(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("sbatch", "cat >script; echo Socket timed out >&2; exit 1");
    start_on_stand_ins((lsched_slurm_options){.name = "run", .state_directory = "state"});
    submit(0, "echo ran", (lsched_job_spec){.key = "key"});
    run_until(waits_for(0, "timed out"));
    assert_ok(lsched_backend_cancel(host.backend, 0));
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_string_equal(shell("SLURM_JOB_ID=1 bash -p script; echo $?"), "117");

    submit(0, "echo ran", (lsched_job_spec){.key = "key"});
    run_until(waits_for(0, "timed out"));
    assert_string_equal(shell("SLURM_JOB_ID=2 bash -p script"), "ran");
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
}

static void an_array_is_halved_until_the_site_takes_it(void **state)
{
    (void)state;
    make_stand_ins();
    add_accounting();
    stand_in("sbatch", "case $* in *--array=0-???\\ *)\n"
                       "  echo \"$*\" >>calls; echo Invalid job array specification >&2; exit 1\n"
                       "esac; usual \"$@\"");
    start_on_stand_ins((lsched_slurm_options){.max_commands = 1});
    show_jobs_as(COMPLETED_ROW);
    submit_many(301);
    run_until_all_end();
    assert_outcome(300, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_string_equal(shell("grep -o 'array=[^ ]*' calls | cut -d- -f2 | xargs"),
                        "299 149 74 74 74 74");
    assert_int_equal(stats().submissions, 7);
}

static void a_lost_submission_is_searched_for_twice_and_sent_again(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("sbatch", "[ -e tried ] && usual \"$@\"; touch tried");
    start_on_stand_ins((lsched_slurm_options){0});
    submit_many(1);
    run_until(waits_for(0, "sbatch printed no job id"));
    run_until(stats().submissions == 2);
    assert_true(stats().polls >= 2);
    run_until(waits_for(0, "Priority"));
}

static void without_a_state_folder_a_late_twin_is_cancelled(void **state)
{
    (void)state;
    make_stand_ins();
    start_with_a_pending_job((lsched_slurm_options){0});
    shell("read -r id comment <jobs; echo 1 $comment >>jobs");
    run_until(*shell("cat cancels"));
    assert_string_equal(shell("head -n 1 cancels"), "--quiet 1");
}

static void a_cancel_is_repeated_until_the_job_is_gone(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("scancel", "usual \"$@\"; exit 8");
    start_with_a_pending_job((lsched_slurm_options){0});
    submit_with(1, "true", NULL);
    assert_ok(lsched_backend_cancel_all(host.backend));
    run_until(stats().failed_commands >= 2);
    assert_outcome(1, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_int_equal(stats().submissions, 1);
    assert_string_equal(host.notices, "scancel exited with status 8\n");
    assert_false(has_ended(0));
    show_jobs_as("");
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_CANCELLED, -1, 0);
}

/* The stand-in applies no update, so every round sends the same. */
static const char *nice_values_of_a_round(lsched_slurm_options options, const char *row)
{
    make_stand_ins();
    show_jobs_as(row);
    stand_in("scontrol", "[ $# = 0 ] && cat >next-round && mv next-round updates || usual \"$@\"");
    start_on_stand_ins(options);
    submit_many(5);
    run_until(waits_for(4, "Priority"));
    run_until(stats().renices == 0 || *shell("cat updates"));
    return shell("sed 's/.*_\\(.\\) Nice=/\\1:/' updates | xargs");
}

static void renicing_keeps_within_its_caps(void **state)
{
    (void)state;
    assert_string_equal(nice_values_of_a_round((lsched_slurm_options){0}, PENDING_ROW),
                        "1:10 2:20 3:30 4:40");
    assert_string_equal(
        nice_values_of_a_round(
            (lsched_slurm_options){.nice_spread = 100, .max_nice = 250, .max_renices = 3},
            PENDING_ROW),
        "1:100 2:200 3:250");
    assert_string_equal(nice_values_of_a_round((lsched_slurm_options){.held_priority = 20000},
                                               "PENDING|0:0|0:00|20000|7|0|@|Priority"),
                        "");
    assert_contains(host.notices, "at priority 20000 with nice 7, state PENDING, reason Priority");
}

static void an_old_nice_range_is_clamped_with_one_warning(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("scontrol", "usual \"$@\"; [ $# != 0 ] || tail -n 1 updates | grep -q =10000 ||\n"
                         "{ echo 'scontrol: error: Invalid nice value' >&2; exit 1; }");
    start_on_stand_ins((lsched_slurm_options){.nice_spread = 6000});
    submit_many(3);
    run_until(strstr(shell("cat updates"), "Nice=10000") != NULL);
    run_polls(2);
    assert_string_equal(shell("grep -c Nice=12000 updates"), "1");
    assert_string_equal(host.notices,
                        "this Slurm refuses a large nice, so 10000 is now the most\n");
}

static void calls_are_spared_where_the_controller_rations_them(void **state)
{
    (void)state;
    make_stand_ins();
    shell("echo 'SlurmctldParameters = rl_enable,rl_refill_rate=4' >>config");
    start_on_stand_ins((lsched_slurm_options){.poll_interval_ns = LSCHED_SECOND});
    submit_many(9);
    run_until(stats().renices > 0);
    assert_int_equal(stats().renices, 2);
    for (uint64_t id = 2; id < 5; id++)
        assert_ok(lsched_backend_cancel(host.backend, id));
    run_until(*shell("cat cancels"));
    assert_string_equal(shell("head -n 1 cancels | sed 's/[0-9]*_/N_/'"),
                        "--quiet --ctld N_[4,3,2]");
}

static void a_link_that_nfs_makes_and_denies_is_still_a_claim(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("sbatch", "cat >script; usual \"$@\"");
    start_on_stand_ins((lsched_slurm_options){.state_directory = "state"});
    submit_with(0, "echo ran", NULL);
    run_until(waits_for(0, "Priority"));
    shell("sed -i 's,\"$lsched_claim\" 2>/dev/null &&,& false \\&\\&,' script && grep -q 'false "
          "&&' script");
    assert_string_equal(shell("SLURM_JOB_ID=1 bash -p script"), "ran");
    assert_string_equal(shell("SLURM_JOB_ID=1 bash -p script; echo $?"), "117");
}

static void a_job_that_is_cancelled_while_sbatch_hangs_cannot_start(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("sbatch", "cat >next; mv next script; until [ -e go ]; do sleep 0.01; done");
    start_on_stand_ins((lsched_slurm_options){.state_directory = "state"});
    submit_with(0, "echo ran", NULL);
    run_until(stats().submissions == 1);
    await_shell("[ -e script ]");
    assert_ok(lsched_backend_cancel(host.backend, 0));
    assert_ok(lsched_backend_step(host.backend));
    assert_string_equal(shell("SLURM_JOB_ID=1 bash -p script; echo $?"), "117");
}

static uint64_t releases_for(lsched_slurm_options options, const char *reason, uint64_t awaited)
{
    char row[128];

    snprintf(row, sizeof row, "PENDING|0:0|0:00|0|0|0|@|%s", reason);
    make_stand_ins();
    show_jobs_as(row);
    options.poll_interval_ns = options.max_poll_interval_ns = LSCHED_MILLISECOND;
    start_on_stand_ins(options);
    submit_many(1);
    run_until(waits_for(0, reason) && stats().releases >= awaited);
    run_polls(70); /* Past the time of one more. */
    return stats().releases;
}

static void only_slurms_own_holds_are_freed_and_not_for_ever(void **state)
{
    (void)state;
    assert_int_equal(releases_for((lsched_slurm_options){0}, "BadConstraints", 3), 3);
    assert_int_equal(host.jobs[0].last.wait, LSCHED_WAIT_NEVER);
    assert_int_equal(
        releases_for((lsched_slurm_options){.max_releases = 1}, "launch failed requeued held", 1),
        1);
    assert_int_equal(releases_for((lsched_slurm_options){0}, "JobHeldUser", 0), 0);
    assert_int_equal(
        releases_for((lsched_slurm_options){.flags = LSCHED_SLURM_NO_RELEASE}, "BadConstraints", 0),
        0);
}

static void no_more_commands_run_at_once_than_allowed(void **state)
{
    (void)state;
    make_stand_ins();
    stand_in("sbatch", "until [ -e go ]; do sleep 0.01; done; usual \"$@\"");
    start_on_stand_ins((lsched_slurm_options){.max_commands = 2, .max_array_size = 1});
    submit_many(5);
    run_until(stats().submissions > 0);
    assert_status(lsched_backend_wait(host.backend, 50 * LSCHED_MILLISECOND), LSCHED_NONE);
    assert_int_equal(stats().submissions, 2);
    write_file("go", "");
    run_until(waits_for(4, "Priority"));
}

static void the_slow_reports_are_asked_for_side_by_side(void **state)
{
    (void)state;
    make_stand_ins();
    add_accounting();
    stand_in("sacctmgr", ": >asked.$4\n"
                         "until [ -e asked.qos ] && [ -e asked.user ]; do sleep 0.01; done");
    start_with_a_pending_job((lsched_slurm_options){0});
    assert_int_equal(stats().failed_commands, 0);
}

static void an_answer_to_a_discovery_that_has_failed_is_dropped(void **state)
{
    lsched_slurm_cluster cluster = {.size = sizeof cluster};

    (void)state;
    make_stand_ins();
    stand_in("scontrol", "case $* in *partition) [ -e go ] || kill -9 $$ ;; esac; usual \"$@\"");
    stand_in("sinfo", "until [ -e go ]; do sleep 0.01; done; echo 'n|p|4|1|0|'");
    start_on_stand_ins((lsched_slurm_options){0});
    assert_status(lsched_slurm_discover(host.backend, PATIENCE_NS, NULL), LSCHED_E_SYSTEM);
    write_file("go", "");
    assert_ok(lsched_slurm_discover(host.backend, PATIENCE_NS, &cluster));
    assert_int_equal(cluster.nodes, 1);
}

static void a_slurm_that_is_too_old_gets_no_jobs(void **state)
{
    (void)state;
    make_stand_ins();
    write_file("config", "SLURM_VERSION = 19.05.8\n");
    start_on_stand_ins((lsched_slurm_options){0});
    submit_many(1);
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(host.jobs[0].last.message, "older than 20.02");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(polls_grow_rarer_while_nothing_changes_and_stop_when_idle),
        slurm_test(a_poll_that_overruns_its_period_is_followed_by_a_rest),
        slurm_test(a_failed_poll_changes_nothing_and_is_reported_once),
        slurm_test(unreadable_lines_are_skipped_and_reported),
        slurm_test(a_snapshot_begun_before_a_submission_does_not_miss_the_job),
        slurm_test(sacct_is_believed_only_about_our_own_job),
        slurm_test(a_recorded_success_counts_unless_slurm_may_have_stopped_the_job),
        slurm_test(a_job_that_was_called_lost_cannot_start_afterwards),
        slurm_test(a_late_copy_of_a_cancelled_job_cannot_start_until_its_key_is_used_again),
        slurm_test(an_array_is_halved_until_the_site_takes_it),
        slurm_test(a_lost_submission_is_searched_for_twice_and_sent_again),
        slurm_test(without_a_state_folder_a_late_twin_is_cancelled),
        slurm_test(a_cancel_is_repeated_until_the_job_is_gone),
        slurm_test(renicing_keeps_within_its_caps),
        slurm_test(calls_are_spared_where_the_controller_rations_them),
        slurm_test(a_link_that_nfs_makes_and_denies_is_still_a_claim),
        slurm_test(a_job_that_is_cancelled_while_sbatch_hangs_cannot_start),
        slurm_test(an_old_nice_range_is_clamped_with_one_warning),
        slurm_test(only_slurms_own_holds_are_freed_and_not_for_ever),
        slurm_test(no_more_commands_run_at_once_than_allowed),
        slurm_test(the_slow_reports_are_asked_for_side_by_side),
        slurm_test(an_answer_to_a_discovery_that_has_failed_is_dropped),
        slurm_test(a_slurm_that_is_too_old_gets_no_jobs),
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
