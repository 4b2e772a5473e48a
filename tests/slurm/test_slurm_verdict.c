/* The verdict on one job, case by case. Most of these cases take a killed controller or a slow file
 * server to arise, and the simulation meets some only once in thousands of histories. */
#include "support/testing.h"

#include "backend/slurm/verdict.h"

#include <stdio.h>

#define verdict_test(test) cmocka_unit_test_setup(test, set_up)

static struct slurm_job job;
static struct evidence evidence;
static struct job_row row;

/* Job 40 is followed, with a state folder, and has claimed nothing. */
static int set_up(void **state)
{
    (void)state;
    job = (struct slurm_job){
        .job.native_id = "40", .phase = PHASE_FOLLOWED, .history.known_boots = 1};
    evidence = (struct evidence){.has_state_directory = true,
                                 .boots = 1,
                                 .discovered_at_ns = 1,
                                 .snapshot_begun_ns = LSCHED_HOUR,
                                 .now_ns = LSCHED_HOUR,
                                 .max_relaunches = 1,
                                 .patience_ns = LSCHED_MINUTE};
    return 0;
}

static void pass(int64_t ns)
{
    evidence.snapshot_begun_ns = evidence.now_ns += ns;
}

static void rediscover(uint64_t boots)
{
    evidence.boots = boots;
    evidence.discovered_at_ns = evidence.now_ns;
}

static void claim(const char *owner)
{
    evidence.record.runs++;
    snprintf(evidence.record.owner, sizeof evidence.record.owner, "%s", owner);
}

static void record_exit(int status)
{
    evidence.record.has_ended = true;
    evidence.record.end =
        (struct job_end){.outcome = status == 0 ? LSCHED_OUTCOME_SUCCEEDED : LSCHED_OUTCOME_FAILED,
                         .exit_code = status,
                         .run_time_ns = 5 * LSCHED_SECOND};
}

/* Keeps the verdict's history for the next one. */
static struct verdict hear(enum witness witness, const struct job_row *said)
{
    evidence.slurm = (struct testimony){.witness = witness, .row = said, .boots = evidence.boots};

    struct verdict verdict = lsched__verdict(&job, &evidence);
    job.history = verdict.history;
    return verdict;
}

static struct verdict absent(void)
{
    return hear(WITNESS_SQUEUE, NULL);
}

static struct verdict squeue_shows(const char *state_exit_time, int restarts)
{
    static char line[128];

    snprintf(line, sizeof line, "40|%s|1|0|%d|lsched:0000000000000001|None", state_exit_time,
             restarts);
    assert_true(lsched__read_squeue_row(lsched__span(line), &row));
    return hear(WITNESS_SQUEUE, &row);
}

static struct verdict sacct_shows(const char *line)
{
    assert_true(lsched__read_sacct_row(lsched__span(line), &row));
    return hear(WITNESS_SACCT, &row);
}

static void assert_ends(struct verdict verdict, enum lsched_job_outcome outcome, int exit_code)
{
    assert_int_equal(verdict.action, VERDICT_END);
    assert_string_equal(lsched_job_outcome_name(verdict.end.outcome),
                        lsched_job_outcome_name(outcome));
    assert_int_equal(verdict.end.exit_code, exit_code);
}

static void a_job_that_waits_or_runs_costs_no_look_at_the_folder(void **state)
{
    (void)state;
    assert_int_equal(squeue_shows("RUNNING|0:0|0:01", 0).action, VERDICT_LIVE);
    assert_false(lsched__verdict_needs_record(&job, &evidence.slurm));
    row.restarts++;
    assert_true(lsched__verdict_needs_record(&job, &evidence.slurm));
}

static void a_vanished_job_is_sent_again_only_after_a_restart(void **state)
{
    (void)state;
    assert_true(absent().wants_discovery);
    rediscover(1);
    assert_int_equal(absent().action, VERDICT_WAIT);
    pass(LSCHED_MINUTE);
    assert_ends(absent(), LSCHED_OUTCOME_LOST, -1);
    assert_true(absent().needs_bar);
    rediscover(2);
    assert_int_equal(absent().action, VERDICT_SEARCH);
}

static void an_outage_does_not_use_up_the_wait_for_an_answer(void **state)
{
    (void)state;
    absent();
    pass(LSCHED_HOUR);
    evidence.last_blind_ns = evidence.now_ns - LSCHED_MINUTE;
    assert_int_equal(absent().action, VERDICT_WAIT);
    pass(9 * LSCHED_MINUTE);
    assert_ends(absent(), LSCHED_OUTCOME_LOST, -1);
}

static void a_forgotten_job_is_sent_again_even_if_sacct_stays_down(void **state)
{
    (void)state;
    absent();
    rediscover(2);
    assert_int_equal(hear(WITNESS_SACCT_FAILED, NULL).action, VERDICT_WAIT);
    pass(10 * LSCHED_MINUTE);
    assert_int_equal(hear(WITNESS_SACCT_FAILED, NULL).action, VERDICT_SEARCH);
}

static void a_job_is_barred_at_its_end_if_it_could_run_once_more(void **state)
{
    (void)state;
    assert_true(squeue_shows("CANCELLED|0:0|0:00", 0).needs_bar);
    assert_false(squeue_shows("COMPLETED|0:0|0:05", 0).needs_bar);
    claim("40");
    assert_false(squeue_shows("FAILED|3:0|0:05", 0).needs_bar);
    job.job.spec.max_requeues = 1;
    assert_true(squeue_shows("COMPLETED|0:0|0:05", 0).needs_bar);
}

static void a_false_start_is_repeated_within_bounds(void **state)
{
    (void)state;
    assert_ends(squeue_shows("FAILED|2:0|9:00", 0), LSCHED_OUTCOME_NOT_STARTED, -1);
    assert_int_equal(squeue_shows("FAILED|2:0|0:00", 0).action, VERDICT_RELAUNCH);
    assert_ends(squeue_shows("FAILED|2:0|0:00", 0), LSCHED_OUTCOME_NOT_STARTED, -1);
    evidence.has_state_directory = false;
    assert_ends(squeue_shows("FAILED|2:0|0:00", 0), LSCHED_OUTCOME_FAILED, 2);
}

static void a_status_that_may_be_the_scripts_waits_for_the_record(void **state)
{
    static const int statuses[] = {2, 116, 117, 127};
    char fields[32];

    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) {
        set_up(state);
        claim("40");
        snprintf(fields, sizeof fields, "FAILED|%d:0|0:05", statuses[i]);
        assert_int_equal(squeue_shows(fields, 0).action, VERDICT_WAIT);
        record_exit(statuses[i]);
        assert_ends(squeue_shows(fields, 0), LSCHED_OUTCOME_FAILED, statuses[i]);
    }
}

static void a_job_with_no_requeues_left_is_not_said_to_have_failed(void **state)
{
    (void)state;
    claim("40");
    assert_ends(squeue_shows("FAILED|116:0|0:00", 1), LSCHED_OUTCOME_REQUEUED, -1);
    job.job.cancelling = true;
    assert_ends(squeue_shows("FAILED|116:0|0:00", 1), LSCHED_OUTCOME_CANCELLED, -1);
}

static void a_job_that_has_outrun_its_cancel_is_not_over(void **state)
{
    (void)state;
    job.job.cancelling = job.was_sent_cancel = true;
    claim("40");
    assert_int_equal(squeue_shows("CANCELLED|0:0|0:00", 0).action, VERDICT_WAIT);
    assert_int_equal(absent().action, VERDICT_WAIT);
    pass(LSCHED_MINUTE);
    assert_ends(absent(), LSCHED_OUTCOME_CANCELLED, -1);
}

static void a_job_that_has_just_claimed_is_not_lost(void **state)
{
    (void)state;
    absent();
    pass(LSCHED_HOUR);
    claim("40");
    assert_int_equal(absent().action, VERDICT_WAIT);
    pass(LSCHED_MINUTE);
    assert_ends(absent(), LSCHED_OUTCOME_LOST, -1);
}

static void a_copy_that_claims_during_a_lookup_is_followed(void **state)
{
    (void)state;
    job.job.cancelling = job.was_sent_cancel = true;
    claim("41");

    struct verdict verdict = hear(WITNESS_SACCT, NULL);
    assert_true(verdict.has_new_id && verdict.action == VERDICT_WAIT);
    assert_string_equal(verdict.id, "41");
}

static void a_row_without_a_tag_may_be_another_jobs(void **state)
{
    const char *cancelled = "40|CANCELLED by 7|0:0|00:00:01|run|";

    (void)state;
    absent();
    assert_int_equal(sacct_shows(cancelled).action, VERDICT_WAIT);
    rediscover(1);
    assert_ends(sacct_shows(cancelled), LSCHED_OUTCOME_CANCELLED, -1);
    rediscover(2);
    assert_int_equal(sacct_shows(cancelled).action, VERDICT_SEARCH);

    claim("40");
    absent();
    assert_int_equal(sacct_shows("40|COMPLETED|0:0|00:00:05|run|").action, VERDICT_WAIT);
    record_exit(3);
    assert_ends(sacct_shows("40|COMPLETED|0:0|00:00:05|run|"), LSCHED_OUTCOME_FAILED, 3);
    assert_ends(sacct_shows(cancelled), LSCHED_OUTCOME_FAILED, 3);
    assert_ends(sacct_shows("40|OUT_OF_MEMORY|0:125|00:00:05|run|"), LSCHED_OUTCOME_OUT_OF_MEMORY,
                -1);
}

static void the_requeue_of_a_copy_is_not_the_jobs(void **state)
{
    (void)state;
    claim("39");
    assert_false(squeue_shows("PENDING|0:0|0:00", 1).history.is_over_budget);
}

static void a_requeue_that_the_controller_forgot_does_not_hide_the_result(void **state)
{
    (void)state;
    squeue_shows("PENDING|0:0|0:00", 1);
    claim("40");
    record_exit(0);
    assert_ends(squeue_shows("TIMEOUT|0:15|10:00", 0), LSCHED_OUTCOME_SUCCEEDED, 0);
}

static void a_result_that_an_earlier_host_sealed_outlasts_a_requeue(void **state)
{
    (void)state;
    job.job.spec.max_requeues = 1;
    claim("40");
    record_exit(0);
    evidence.record.bar = BAR_UNTIL_LIFTED;
    assert_ends(squeue_shows("FAILED|117:0|0:00", 1), LSCHED_OUTCOME_SUCCEEDED, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        verdict_test(a_job_that_waits_or_runs_costs_no_look_at_the_folder),
        verdict_test(a_vanished_job_is_sent_again_only_after_a_restart),
        verdict_test(an_outage_does_not_use_up_the_wait_for_an_answer),
        verdict_test(a_forgotten_job_is_sent_again_even_if_sacct_stays_down),
        verdict_test(a_job_is_barred_at_its_end_if_it_could_run_once_more),
        verdict_test(a_false_start_is_repeated_within_bounds),
        verdict_test(a_status_that_may_be_the_scripts_waits_for_the_record),
        verdict_test(a_job_with_no_requeues_left_is_not_said_to_have_failed),
        verdict_test(a_job_that_has_outrun_its_cancel_is_not_over),
        verdict_test(a_job_that_has_just_claimed_is_not_lost),
        verdict_test(a_copy_that_claims_during_a_lookup_is_followed),
        verdict_test(a_row_without_a_tag_may_be_another_jobs),
        verdict_test(the_requeue_of_a_copy_is_not_the_jobs),
        verdict_test(a_requeue_that_the_controller_forgot_does_not_hide_the_result),
        verdict_test(a_result_that_an_earlier_host_sealed_outlasts_a_requeue),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
