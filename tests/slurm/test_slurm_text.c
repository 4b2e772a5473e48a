/* The pure parts of the Slurm backend: reading Slurm's output, tags, and the rule for nice. */
#include "slurm/host.h"

#include "backend/slurm/job_tag.h"
#include "backend/slurm/nice.h"
#include "backend/slurm/output.h"

#include <stdio.h>

struct pending {
    int64_t priority;
    int64_t nice;
};

/* Applies one round, as Slurm would, and gives how many values changed. */
static int renice(struct pending *jobs, size_t count, int64_t spread)
{
    struct nice_walk walk = {.spread = spread};
    int changes = 0;

    for (struct pending *job = jobs; job < jobs + count; job++) {
        int64_t nice = lsched__next_nice(&walk, job->priority, job->nice);
        changes += nice != job->nice;
        *job = (struct pending){job->priority + job->nice - nice, nice};
    }
    return changes;
}

static void nice_follows_the_rule_and_then_rests(void **state)
{
    struct {
        int64_t spread;
        size_t count;
        struct pending jobs[4];
        int64_t expected[4];
    } cases[] = {
        {0, 0, {{0, 0}}, {0}},
        {10, 1, {{4294000111, 10000}}, {0}},
        {10,
         4,
         {{4294000111, 10000}, {4294000111, 10000}, {4294000111, 10000}, {4294000111, 10000}},
         {0, 10, 20, 30}},
        {10, 3, {{4294000113, 0}, {4294000112, 1}, {4294000111, 99}}, {0, 1, 99}},
        {10, 3, {{4294000144, 0}, {4294000122, 20}, {4294000111, 30}}, {0, 20, 30}},
        {10, 3, {{4000, 0}, {3000, 999}, {2000, 1998}}, {0, 9, 18}},
        {10, 3, {{4000, 0}, {3000, 500}, {2000, 2000}}, {0, 0, 510}},
        {0, 3, {{4000, 0}, {5000, 0}, {6000, 0}}, {0, 1010, 2020}},
        {1, 4, {{4000, 0}, {5000, 0}, {6000, 0}, {3000, 0}}, {0, 1001, 2002, 0}},
        {10, 4, {{15, 0}, {15, 0}, {15, 0}, {15, 0}}, {0, 10, 14, 14}}, /* Slurm's floor is 1. */
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        renice(cases[i].jobs, cases[i].count, cases[i].spread);
        for (size_t j = 0; j < cases[i].count; j++)
            assert_int_equal(cases[i].jobs[j].nice, cases[i].expected[j]);
        assert_int_equal(renice(cases[i].jobs, cases[i].count, cases[i].spread), 0);
    }
}

static void draining_a_queue_does_not_renice_it_each_time(void **state)
{
    struct pending jobs[1000];
    int changes = 0;

    (void)state;
    for (size_t i = 0; i < COUNT(jobs); i++)
        jobs[i] = (struct pending){4294000000 - (int64_t)i, 10000};
    for (size_t first = 0; first < COUNT(jobs); first++) {
        changes += renice(jobs + first, COUNT(jobs) - first, 10);
        for (size_t i = first + 1; i < COUNT(jobs); i++)
            assert_true(jobs[i].priority < jobs[i - 1].priority && jobs[i].nice >= 0);
    }
    assert_true(changes < 100000);
}

struct ending {
    const char *fields;
    enum lsched_job_outcome outcome;
    int exit_code;
    int signal;
};

static void assert_ending(const struct job_row *row, const struct ending *expected)
{
    assert_int_equal(row->stage, ROW_ENDED);
    assert_int_equal(row->end.outcome, expected->outcome);
    assert_int_equal(row->end.exit_code, expected->exit_code);
    assert_int_equal(row->end.signal, expected->signal);
    assert_int_equal(row->end.run_time_ns, LSCHED_DAY + 62 * LSCHED_SECOND);
}

static void endings_are_read_in_the_spelling_of_each_version(void **state)
{
    static const struct ending in_squeue[] = {
        {"COMPLETED|0", LSCHED_OUTCOME_SUCCEEDED, 0, 0},
        {"FAILED|768", LSCHED_OUTCOME_FAILED, 3, 0},
        {"FAILED|3:0", LSCHED_OUTCOME_FAILED, 3, 0},
        {"FAILED|35072", LSCHED_OUTCOME_FAILED, 137, 0},
        {"FAILED|9", LSCHED_OUTCOME_KILLED, -1, 9},
        {"FAILED|139", LSCHED_OUTCOME_KILLED, -1, 11}, /* With a core file. */
        {"FAILED|0:9", LSCHED_OUTCOME_KILLED, -1, 9},
        {"CANCELLED|15", LSCHED_OUTCOME_CANCELLED, -1, 15},
        {"TIMEOUT|0:0", LSCHED_OUTCOME_TIMED_OUT, -1, 0},
        {"OUT_OF_MEMORY|0:125", LSCHED_OUTCOME_OUT_OF_MEMORY, -1, 0},
        {"DEADLINE|1", LSCHED_OUTCOME_TIMED_OUT, -1, 0},
        {"FAILED|1", LSCHED_OUTCOME_KILLED, -1, 1},
        {"BOOT_FAIL|0:0", LSCHED_OUTCOME_NODE_FAILED, -1, 0},
    };
    static const struct ending in_sacct[] = {
        {"CANCELLED by 1234|0:0", LSCHED_OUTCOME_CANCELLED, -1, 0},
        {"OUT_OF_MEMORY|0:0", LSCHED_OUTCOME_OUT_OF_MEMORY, -1, 0},
        {"FAILED|0:0", LSCHED_OUTCOME_FAILED, 128, 0},
        {"DEADLINE|0:0", LSCHED_OUTCOME_TIMED_OUT, -1, 0},
    };
    char line[256];
    struct job_row row;

    (void)state;
    for (size_t i = 0; i < COUNT(in_squeue); i++) {
        snprintf(line, sizeof line, "7|%s|1-00:01:02|1|0|0|(null)|None", in_squeue[i].fields);
        assert_true(lsched__read_squeue_row(lsched__span(line), &row));
        assert_ending(&row, &in_squeue[i]);
    }
    for (size_t i = 0; i < COUNT(in_sacct); i++) {
        snprintf(line, sizeof line, "7_1|%s|1-00:01:02|run|", in_sacct[i].fields);
        assert_true(lsched__read_sacct_row(lsched__span(line), &row));
        assert_ending(&row, &in_sacct[i]);
    }
}

static void a_row_is_read_whole_or_not_at_all(void **state)
{
    static const char line[] =
        "12_2|EXPEDITING|0|INVALID|4294901757|-5|1|lsched:00000000000000ff+3|odd | reason";
    static const char *const unreadable[] = {"Welcome to the cluster",
                                             "68_[3-5%2]|PENDING|0|0:00|1|0|0||None",
                                             "-1|PENDING|0|0:00|1|0|0||None",
                                             "0|PENDING|0|0:00|1|0|0||None",
                                             "1||0|0:00|1|0|0||None",
                                             "1|FAILED|x|0:00|1|0|0||None",
                                             "1|PENDING|0|0:00|99999999999|0|0||None",
                                             "1|PENDING|0|0:00|1|99999999999|0||None"};
    struct job_row row;

    (void)state;
    assert_true(lsched__read_squeue_row(lsched__span(line), &row));
    assert_string_equal(row.id, "12_2");
    assert_int_equal(row.stage, ROW_CHANGING);
    assert_true(row.priority == 4294901757 && row.nice == -5 && row.restarts == 1);
    assert_true(row.has_tag && row.tag == 0x101);
    assert_true(lsched__span_is(row.reason, "odd | reason"));

    for (size_t length = 0; length < (size_t)(strstr(line, "|odd") - line); length++)
        assert_false(lsched__read_squeue_row((struct span){line, length}, &row));
    for (size_t i = 0; i < COUNT(unreadable); i++)
        assert_false(lsched__read_squeue_row(lsched__span(unreadable[i]), &row));
    assert_false(lsched__read_sacct_row(lsched__span("7.batch|FAILED|3:0|00:00:01|batch|"), &row));
}

static void the_job_id_is_found_among_a_sites_other_words(void **state)
{
    static const char *const with[] = {"42", "42;cluster7\r\n", "Quota: 17 of 20\n\n42\nBye 9\n",
                                       "Submitted batch job 42 on cluster c3\n"};
    static const char *const without[] = {"", "Welcome to 42\n", "42x\n", "-42\n"};
    int64_t id;

    (void)state;
    for (size_t i = 0; i < COUNT(with); i++)
        assert_true(lsched__read_sbatch_id(lsched__span(with[i]), &id) && id == 42);
    for (size_t i = 0; i < COUNT(without); i++)
        assert_false(lsched__read_sbatch_id(lsched__span(without[i]), &id));
}

static void assert_refusal(const char *errors, enum refusal expected)
{
    assert_int_equal(lsched__classify_refusal(lsched__span(errors)), expected);
}

#define FAILED "sbatch: error: Batch job submission failed: "
#define POLICY                                                                                     \
    "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"

static void refusals_that_may_pass_are_told_from_the_rest(void **state)
{
    (void)state;
    assert_refusal("QOSMaxSubmitJobPerUserLimit\n" POLICY, REFUSAL_SUBMIT_LIMIT);
    assert_refusal("AssocGrpSubmitJobsLimit\n" POLICY, REFUSAL_SUBMIT_LIMIT);
    assert_refusal("QOSMaxCpuPerJobLimit\n" POLICY, REFUSAL_PERMANENT);
    assert_refusal("Requested node configuration is not available", REFUSAL_WRONG_PLACE);
    assert_refusal("Invalid job array specification", REFUSAL_TOO_LARGE);
    assert_refusal("Pathname of a file, directory or other parameter too long", REFUSAL_TOO_LARGE);
    assert_refusal("Unable to contact slurm controller (connect failure)", REFUSAL_OUTAGE);
    assert_refusal("Socket timed out on send/recv operation", REFUSAL_OUTAGE);
    assert_refusal("Resource temporarily unavailable", REFUSAL_OUTAGE);

    assert_refusal(FAILED "Unexpected missing socket error", REFUSAL_OUTAGE);
    assert_refusal("Slurm job queue full, sleeping and retrying\n" FAILED
                   "MaxJobCount limit reached",
                   REFUSAL_SUBMIT_LIMIT);
    assert_refusal("Reached jobs per hour limit\n" FAILED POLICY, REFUSAL_SUBMIT_LIMIT);

    /* A site's own words come before Slurm's verdict. */
    assert_refusal("Name an account and try again\n" FAILED "Invalid account", REFUSAL_PERMANENT);
    assert_refusal("/scratch is temporarily slow\nQOSMaxCpuPerJobLimit\n" FAILED POLICY,
                   REFUSAL_PERMANENT);
    assert_refusal("Welcome\n" FAILED "Socket timed out on send/recv operation", REFUSAL_OUTAGE);
    assert_refusal("Socket timed out on send/recv operation\n" FAILED "Unspecified error",
                   REFUSAL_OUTAGE);
}

static void reasons_mean_waiting_held_or_never(void **state)
{
    static const struct {
        const char *reason;
        enum lsched_job_wait wait;
        enum stuck_hold hold;
    } cases[] = {
        {"Priority", LSCHED_WAIT_TURN, HOLD_NONE},
        {"QOSGrpCpuLimit", LSCHED_WAIT_TURN, HOLD_NONE},
        {"QOSMaxJobsPerUserLimit", LSCHED_WAIT_TURN, HOLD_NONE},
        {"ReqNodeNotAvail, UnavailableNodes:held2", LSCHED_WAIT_TURN, HOLD_NONE},
        {"SomethingNew", LSCHED_WAIT_TURN, HOLD_NONE},
        {"JobHeldUser", LSCHED_WAIT_HELD, HOLD_NONE},
        {"JobHeldAdmin", LSCHED_WAIT_HELD, HOLD_NONE},
        {"launch failure limit exceeded requeued held", LSCHED_WAIT_HELD, HOLD_NONE},
        {"launch failed requeued held", LSCHED_WAIT_HELD, HOLD_LAUNCH_FAILED},
        {"user env retrieval failed requeued held", LSCHED_WAIT_HELD, HOLD_LAUNCH_FAILED},
        {"BadConstraints", LSCHED_WAIT_HELD, HOLD_BAD_CONSTRAINTS},
        {"Job's QOS not permitted to use this partition (gpu allows gpu-qos not normal)",
         LSCHED_WAIT_NEVER, HOLD_NONE},
        {"PartitionTimeLimit", LSCHED_WAIT_NEVER, HOLD_NONE},
        {"Reservation r1 was deleted", LSCHED_WAIT_HELD, HOLD_NONE},
        {"Reservation r1 is invalid", LSCHED_WAIT_NEVER, HOLD_NONE},
        {"job requeued in special exit state", LSCHED_WAIT_HELD, HOLD_NONE},
        {"uid 7 not in group permitted to use this partition (p). groups allowed: g",
         LSCHED_WAIT_NEVER, HOLD_NONE},
        {"QOSMaxWallDurationPerJobLimit", LSCHED_WAIT_NEVER, HOLD_NONE},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(lsched__classify_reason(lsched__span(cases[i].reason), false),
                         cases[i].wait);
        assert_int_equal(lsched__classify_hold(lsched__span(cases[i].reason)), cases[i].hold);
    }
}

static void a_comment_gives_each_task_its_tag_back(void **state)
{
    struct tag_comment comment = {0};
    uint64_t tags[1000], tag;
    size_t count = 0;

    (void)state;
    for (;; count++) { /* Runs of three, one of which wraps around. */
        tags[count] = count / 3 * UINT64_C(0x9e3779b97f4a7c15) + count % 3 - 1;
        if (!lsched__comment_add(&comment, tags[count]))
            break;
    }
    assert_true(count > 100 && strlen(comment.text) <= 1024);
    for (size_t task = 0; task < count; task++)
        assert_true(lsched__comment_tag(lsched__span(comment.text), task, &tag) &&
                    tag == tags[task]);
    assert_false(lsched__comment_tag(lsched__span(comment.text), count, &tag));
    assert_false(lsched__comment_tag(lsched__span("lsched:00ff"), 0, &tag));
    assert_false(lsched__comment_tag(lsched__span("lsched:000000000000000g"), 0, &tag));
    assert_false(lsched__comment_tag(lsched__span("lsched:00000000000000ff+-1"), 0, &tag));
}

/* A host that is upgraded must still find the jobs that it left. */
static void the_tag_of_a_key_never_changes(void **state)
{
    (void)state;
    assert_int_equal(lsched__job_tag_of("run", "key"), UINT64_C(0x83b6ed7d8ff0fb89));
    assert_int_not_equal(lsched__job_tag_of("run", "key"), lsched__job_tag_of("runk", "ey"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nice_follows_the_rule_and_then_rests),
        cmocka_unit_test(draining_a_queue_does_not_renice_it_each_time),
        cmocka_unit_test(endings_are_read_in_the_spelling_of_each_version),
        cmocka_unit_test(a_row_is_read_whole_or_not_at_all),
        cmocka_unit_test(the_job_id_is_found_among_a_sites_other_words),
        cmocka_unit_test(refusals_that_may_pass_are_told_from_the_rest),
        cmocka_unit_test(reasons_mean_waiting_held_or_never),
        cmocka_unit_test(a_comment_gives_each_task_its_tag_back),
        cmocka_unit_test(the_tag_of_a_key_never_changes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
