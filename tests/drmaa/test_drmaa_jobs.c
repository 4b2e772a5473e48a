/* Jobs through DRMAA, on real processes. .ci/threads runs this under ThreadSanitizer too. */
#define _GNU_SOURCE

#include "drmaa/client.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define UNTIL_GO "until [ -e go ]; do sleep 0.01; done"

static void each_way_to_end_is_told_apart(void **state)
{
    (void)state;
    struct id good = submit("true"), bad = submit("exit 3");
    assert_string_equal(end_of(good.text), "exit 0");
    assert_string_equal(end_of(bad.text), "exit 3");
    assert_int_equal(state_of(good.text), DRMAA_PS_DONE);
    assert_int_equal(state_of(bad.text), DRMAA_PS_FAILED);
    assert_code(drmaa_wait(good.text, NULL, 0, NULL, 0, NULL, WHY), INVALID_JOB);
    assert_done(drmaa_synchronize(LIST(good.text), 0, 1, WHY));
    assert_string_equal(end_of(submit("kill -USR2 $$").text), "SIGUSR2");

    set(DRMAA_WCT_HLIMIT, "1");
    assert_string_equal(end_of(submit("trap 'exit 0' TERM; sleep 600 & wait").text), "SIGTERM");
    set(DRMAA_WD, "absent");
    assert_string_equal(end_of(submit("true").text), "aborted");
}

static void usage_has_times_and_memory(void **state)
{
    drmaa_attr_values_t *usage;
    char all[1024] = "", entry[256];

    (void)state;
    struct id id = submit("dd if=/dev/zero of=/dev/null bs=256M count=1; exit 2");
    assert_done(drmaa_wait(id.text, NULL, 0, NULL, PATIENCE, &usage, WHY));
    while (drmaa_get_next_attr_value(usage, entry, sizeof entry) == DRMAA_ERRNO_SUCCESS)
        snprintf(all + strlen(all), sizeof all - strlen(all), "%s;", entry);
    drmaa_release_attr_values(usage);
    assert_contains(all, "outcome=failed;message=exited with status 2;submission_time=");
    assert_contains(all, ";walltime=");
    assert_contains(all, ";cpu=");
    assert_contains(all, ";mem=2");
}

static void paths_have_their_placeholders_filled_in(void **state)
{
    char here[256], expected[512];

    (void)state;
    setenv("HOME", getcwd(here, sizeof here), 1);
    mkdir("100%", 0700);
    write_text("100%/in", "from input\n");
    set(DRMAA_WD, DRMAA_PLACEHOLDER_HD "/100%");
    set(DRMAA_INPUT_PATH, "somehost:in");
    set(DRMAA_OUTPUT_PATH, ":" DRMAA_PLACEHOLDER_WD "/%x.out");
    set(DRMAA_ERROR_PATH, DRMAA_PLACEHOLDER_HD "/a:b");
    set(DRMAA_JOB_NAME, "named");
    assert_done(drmaa_set_vector_attribute(template, DRMAA_V_ENV, LIST("WORDS=it's  $this"), WHY));
    assert_string_equal(end_of(submit("cat; echo \"$WORDS\"; pwd >&2").text), "exit 0");
    assert_string_equal(await_text("100%/named.out"), "from input\nit's  $this\n");
    snprintf(expected, sizeof expected, "%s/100%%\n", here);
    assert_string_equal(await_text("a:b"), expected);

    set(DRMAA_JOIN_FILES, "y");
    set(DRMAA_NATIVE_SPECIFICATION, "--open-mode=append");
    end_of(submit("echo joined >&2").text);
    assert_string_equal(await_text("100%/named.out"), "from input\nit's  $this\njoined\n");
}

static void a_job_whose_files_cannot_be_opened_is_aborted(void **state)
{
    static const char *const paths[] = {DRMAA_INPUT_PATH, DRMAA_OUTPUT_PATH, DRMAA_ERROR_PATH};

    (void)state;
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        set(paths[i], ":absent/file");
        assert_string_equal(end_of(submit("touch ran").text), "aborted");
        set(paths[i], ":/dev/null");
        assert_string_equal(end_of(submit("exit 2").text), "exit 2");
    }
    assert_int_not_equal(access("ran", F_OK), 0);
}

static void output_without_a_name_gets_the_one_that_sbatch_gives(void **state)
{
    char path[64];

    (void)state;
    snprintf(path, sizeof path, "slurm-%s.out", submit("echo both >&2").text);
    assert_string_equal(await_text(path), "both\n");
    mkdir("logs", 0700);
    set(DRMAA_ERROR_PATH, ":logs");
    snprintf(path, sizeof path, "logs/slurm-%s.err", submit("echo apart >&2").text);
    assert_string_equal(await_text(path), "apart\n");

    set(DRMAA_WD, "later");
    set(DRMAA_JOIN_FILES, "y");
    set(DRMAA_JS_STATE, DRMAA_SUBMISSION_STATE_HOLD);
    struct id id = submit("echo made");
    mkdir("later", 0700);
    assert_done(drmaa_control(id.text, DRMAA_CONTROL_RELEASE, WHY));
    snprintf(path, sizeof path, "later/slurm-%s.out", id.text);
    assert_string_equal(await_text(path), "made\n");
}

static void native_options_win_over_attributes_and_those_over_the_category(void **state)
{
    (void)state;
    set(DRMAA_JOB_CATEGORY, "wide");
    end_of(submit("echo 1").text);
    set(DRMAA_OUTPUT_PATH, ":attribute");
    end_of(submit("echo 2").text);
    set(DRMAA_NATIVE_SPECIFICATION, "-o native --gres=gpu:8 --mem=4T");
    end_of(submit("echo 3").text);
    assert_string_equal(await_text("category"), "1\n");
    assert_string_equal(await_text("attribute"), "2\n");
    assert_string_equal(await_text("native"), "3\n");
}

static void bulk_jobs_know_their_index(void **state)
{
    drmaa_job_ids_t *ids;
    char id[16];
    int count, stat, sum = 0;

    (void)state;
    set_command("echo $SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_MAX; exit " DRMAA_PLACEHOLDER_INCR);
    set(DRMAA_OUTPUT_PATH, ":out." DRMAA_PLACEHOLDER_INCR);
    assert_done(drmaa_run_bulk_jobs(&ids, template, 2, 9, 3, WHY));
    assert_done(drmaa_get_num_job_ids(ids, &count));
    assert_int_equal(count, 3);
    drmaa_release_job_ids(ids);
    assert_done(drmaa_synchronize(LIST(DRMAA_JOB_IDS_SESSION_ALL), PATIENCE, 0, WHY));
    assert_string_equal(await_text("out.5"), "5/8\n");

    while (drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, id, sizeof id, &stat, 0, NULL, WHY) ==
           DRMAA_ERRNO_SUCCESS) {
        assert_done(drmaa_wexitstatus(&stat, stat, WHY));
        sum += stat;
    }
    assert_int_equal(sum, 2 + 5 + 8);
    assert_contains(diagnosis, "no job left");
}

static void jobs_are_controlled_as_their_state_allows(void **state)
{
    (void)state;
    set(DRMAA_JS_STATE, DRMAA_SUBMISSION_STATE_HOLD);
    struct id id = submit("sleep 600"), idle = submit("true");
    assert_int_equal(state_of(id.text), DRMAA_PS_USER_ON_HOLD);
    assert_code(drmaa_wait(id.text, NULL, 0, NULL, DRMAA_TIMEOUT_NO_WAIT, NULL, WHY), EXIT_TIMEOUT);
    assert_code(drmaa_synchronize(LIST(id.text), 0, 1, WHY), EXIT_TIMEOUT);
    assert_code(drmaa_control(id.text, DRMAA_CONTROL_SUSPEND, WHY), SUSPEND_INCONSISTENT_STATE);
    assert_done(drmaa_control(id.text, DRMAA_CONTROL_RELEASE, WHY));

    await_state(id.text, DRMAA_PS_RUNNING);
    assert_code(drmaa_control(id.text, DRMAA_CONTROL_HOLD, WHY), HOLD_INCONSISTENT_STATE);
    assert_code(drmaa_control(id.text, DRMAA_CONTROL_RELEASE, WHY), RELEASE_INCONSISTENT_STATE);
    assert_code(drmaa_control(id.text, DRMAA_CONTROL_RESUME, WHY), RESUME_INCONSISTENT_STATE);
    assert_done(drmaa_control(DRMAA_JOB_IDS_SESSION_ALL, DRMAA_CONTROL_SUSPEND, WHY));
    assert_int_equal(state_of(id.text), DRMAA_PS_USER_SUSPENDED);
    assert_done(drmaa_control(id.text, DRMAA_CONTROL_RESUME, WHY));
    assert_int_equal(state_of(id.text), DRMAA_PS_RUNNING);

    assert_done(drmaa_control(DRMAA_JOB_IDS_SESSION_ALL, DRMAA_CONTROL_TERMINATE, WHY));
    assert_string_equal(end_of(id.text), "SIGTERM");
    assert_string_equal(end_of(idle.text), "aborted");
}

static void jobs_wait_for_room_for_their_time_and_for_others(void **state)
{
    char text[64];
    struct tm soon;

    (void)state;
    set(DRMAA_NATIVE_SPECIFICATION, "-c 4096");
    struct id first = submit(UNTIL_GO "; exit 1"), second = submit("test -e go");
    await_state(first.text, DRMAA_PS_RUNNING);
    assert_int_equal(state_of(second.text), DRMAA_PS_QUEUED_ACTIVE);
    snprintf(text, sizeof text, "--dependency=afterok:%s", first.text);
    set(DRMAA_NATIVE_SPECIFICATION, text);
    struct id doomed = submit("true");
    write_text("go", "");
    assert_string_equal(end_of(second.text), "exit 0");
    assert_string_equal(end_of(doomed.text), "aborted");
    assert_string_equal(end_of(submit("true").text), "aborted");

    time_t start = time(NULL) + 2;
    strftime(text, sizeof text, "%Y/%m/%d %T +00:00", gmtime_r(&start, &soon));
    set(DRMAA_START_TIME, text);
    snprintf(text, sizeof text, "-d afterok:%s", second.text);
    set(DRMAA_NATIVE_SPECIFICATION, text);
    assert_string_equal(end_of(submit("date +%s >began").text), "exit 0");
    assert_true(strtoll(await_text("began"), NULL, 10) >= start);
}

static void jobs_outlast_their_session(void **state)
{
    (void)state;
    struct id id = submit(UNTIL_GO "; exit 4");
    assert_done(drmaa_exit(WHY));
    write_text("go", "");
    assert_done(drmaa_init("local", WHY));
    assert_code(drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, 0, NULL, WHY), INVALID_JOB);
    assert_string_equal(end_of(id.text), "exit 4");
}

enum {
    THREADS = 8,
    JOBS_EACH = 10
};

/* Each reaps any job, and so mostly another thread's. */
static void *submit_and_reap(void *reaped)
{
    char id[16];
    int state, stat;

    for (int i = 0; i < JOBS_EACH; i++) {
        drmaa_set_attribute(template, DRMAA_JOB_NAME, "shared", NULL, 0);
        drmaa_run_job(id, sizeof id, template, NULL, 0);
        drmaa_job_ps(id, &state, NULL, 0);
        drmaa_control(id, DRMAA_CONTROL_RELEASE, NULL, 0);
        drmaa_control(DRMAA_JOB_IDS_SESSION_ALL, DRMAA_CONTROL_RELEASE, NULL, 0);
        if (drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, id, sizeof id, &stat, PATIENCE, NULL, NULL, 0) ==
            0)
            *(int *)reaped += stat == 0;
    }
    return NULL;
}

static void many_threads_reap_each_job_once(void **state)
{
    pthread_t threads[THREADS];
    int reaped[THREADS] = {0};

    (void)state;
    set_command("true");
    set(DRMAA_JS_STATE, DRMAA_SUBMISSION_STATE_HOLD);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, submit_and_reap, &reaped[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(reaped[i], JOBS_EACH);
    }
    assert_code(drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, 0, NULL, WHY), INVALID_JOB);
}

static void *wait_for_ever(void *code)
{
    *(int *)code = drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, DRMAA_TIMEOUT_WAIT_FOREVER,
                              NULL, NULL, 0);
    return NULL;
}

static void closing_the_session_ends_the_waits_of_other_threads(void **state)
{
    pthread_t thread;
    int code = 0;

    (void)state;
    set(DRMAA_JS_STATE, DRMAA_SUBMISSION_STATE_HOLD);
    submit("true");
    assert_int_equal(pthread_create(&thread, NULL, wait_for_ever, &code), 0);
    assert_code(drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, 1, NULL, WHY), EXIT_TIMEOUT);
    assert_done(drmaa_exit(WHY));
    pthread_join(thread, NULL);
    assert_code(code, NO_ACTIVE_SESSION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_way_to_end_is_told_apart),
        TEST(usage_has_times_and_memory),
        TEST(paths_have_their_placeholders_filled_in),
        TEST(a_job_whose_files_cannot_be_opened_is_aborted),
        TEST(output_without_a_name_gets_the_one_that_sbatch_gives),
        TEST(native_options_win_over_attributes_and_those_over_the_category),
        TEST(bulk_jobs_know_their_index),
        TEST(jobs_are_controlled_as_their_state_allows),
        TEST(jobs_wait_for_room_for_their_time_and_for_others),
        TEST(jobs_outlast_their_session),
        TEST(many_threads_reap_each_job_once),
        TEST(closing_the_session_ends_the_waits_of_other_threads),
    };

    setenv("LSCHED_DRMAA_CATEGORY_wide", "--output=category -c 2", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
