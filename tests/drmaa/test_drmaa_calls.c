/* What DRMAA's calls say to a program that gets them wrong. */
#define _GNU_SOURCE

#include "drmaa/client.h"

#include <stdio.h>
#include <stdlib.h>

static void without_a_session_only_the_library_itself_can_be_asked(void **state)
{
    drmaa_job_template_t *other;
    drmaa_attr_names_t *names;
    drmaa_attr_values_t *values;
    drmaa_job_ids_t *ids;
    unsigned major, minor;
    char text[64];
    int number;

    (void)state;
    assert_code(drmaa_init("local", WHY), ALREADY_ACTIVE_SESSION);
    assert_done(drmaa_get_contact(text, sizeof text, WHY));
    assert_string_equal(text, "local");
    assert_done(drmaa_exit(WHY));

    const int codes[] = {drmaa_exit(WHY),
                         drmaa_allocate_job_template(&other, WHY),
                         drmaa_set_attribute(template, DRMAA_WD, "/", WHY),
                         drmaa_get_attribute(template, DRMAA_WD, text, sizeof text, WHY),
                         drmaa_set_vector_attribute(template, DRMAA_V_ARGV, LIST("a"), WHY),
                         drmaa_get_vector_attribute(template, DRMAA_V_ARGV, &values, WHY),
                         drmaa_get_attribute_names(&names, WHY),
                         drmaa_get_vector_attribute_names(&names, WHY),
                         drmaa_run_job(text, sizeof text, template, WHY),
                         drmaa_run_bulk_jobs(&ids, template, 1, 2, 1, WHY),
                         drmaa_control("1", DRMAA_CONTROL_HOLD, WHY),
                         drmaa_job_ps("1", &number, WHY),
                         drmaa_synchronize(LIST("1"), 0, 0, WHY),
                         drmaa_wait("1", NULL, 0, NULL, 0, NULL, NULL, 0)};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        assert_code(codes[i], NO_ACTIVE_SESSION);
    assert_contains(diagnosis, "drmaa_init");

    assert_done(drmaa_get_contact(text, sizeof text, WHY));
    assert_string_equal(text, "slurm,local");
    assert_done(drmaa_get_DRM_system(text, sizeof text, WHY));
    assert_contains(text, "Slurm");
    assert_done(drmaa_get_DRMAA_implementation(text, sizeof text, WHY));
    assert_contains(text, lsched_version_string());
    assert_done(drmaa_version(&major, &minor, WHY));
    assert_true(major == 1 && minor == 0);
}

static void wrong_contacts_and_settings_are_named(void **state)
{
    static const char *const settings[][3] = {
        {"LSCHED_DRMAA_TIMEOUT", "soon", "LSCHED_DRMAA_TIMEOUT"},
        {"LSCHED_DRMAA_POLL", "0", "LSCHED_DRMAA_POLL"},
        {"LSCHED_DRMAA_LOG", "absent/log", "absent/log"},
        {"LSCHED_DRMAA_STATE", "/dev/null/state", "/dev/null/state"},
        {"LSCHED_DRMAA_GPU_OPTIONS", "--array=1-2", "--array"}};
    char contact[8];

    (void)state;
    assert_done(drmaa_exit(WHY));
    assert_code(drmaa_init("sge", WHY), INVALID_CONTACT_STRING);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        setenv(settings[i][0], settings[i][1], 1);
        assert_code(drmaa_init(NULL, WHY), DRMS_INIT_FAILED);
        assert_contains(diagnosis, settings[i][2]);
        unsetenv(settings[i][0]);
    }
    setenv("LSCHED_DRMAA_CONTACT", "pbs", 1);
    assert_code(drmaa_init("", WHY), DEFAULT_CONTACT_STRING_ERROR);
    setenv("LSCHED_DRMAA_CONTACT", "Local", 1);
    assert_done(drmaa_init(NULL, WHY));
    assert_done(drmaa_get_contact(contact, sizeof contact, WHY));
    assert_string_equal(contact, "local");
    unsetenv("LSCHED_DRMAA_CONTACT");
}

static void a_machine_without_slurm_refuses_jobs_and_says_why(void **state)
{
    char path[4096], id[16];

    (void)state;
    set_command("true");
    assert_done(drmaa_exit(WHY));
    snprintf(path, sizeof path, "%s", getenv("PATH"));
    setenv("PATH", "/absent", 1);
    assert_done(drmaa_init("slurm", WHY));
    assert_code(drmaa_run_job(id, sizeof id, template, WHY), DENIED_BY_DRM);
    assert_contains(diagnosis, "No such file");
    assert_code(drmaa_control("junk", DRMAA_CONTROL_HOLD, WHY), INVALID_JOB);
    assert_done(drmaa_exit(WHY));
    setenv("PATH", path, 1);
}

static void bad_attributes_are_refused_and_change_nothing(void **state)
{
    static const struct {
        const char *name, *value;
        int code;
    } cases[] = {{"drmaa_colour", "red", DRMAA_ERRNO_INVALID_ARGUMENT},
                 {DRMAA_TRANSFER_FILES, "io", DRMAA_ERRNO_INVALID_ARGUMENT},
                 {DRMAA_V_ARGV, "a", DRMAA_ERRNO_INVALID_ARGUMENT},
                 {DRMAA_WD, NULL, DRMAA_ERRNO_INVALID_ARGUMENT},
                 {DRMAA_JS_STATE, "held", DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE},
                 {DRMAA_JOIN_FILES, "1", DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE},
                 {DRMAA_BLOCK_EMAIL, "y", DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE},
                 {DRMAA_START_TIME, "25:00", DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT},
                 {DRMAA_DEADLINE_TIME, "tomorrow", DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT},
                 {DRMAA_WCT_HLIMIT, "1h", DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT}};
    char value[16];

    (void)state;
    set(DRMAA_WCT_HLIMIT, "1:30");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(drmaa_set_attribute(template, cases[i].name, cases[i].value, WHY),
                         cases[i].code);
        assert_contains(diagnosis, cases[i].name);
    }
    assert_done(drmaa_get_attribute(template, DRMAA_WCT_HLIMIT, value, sizeof value, WHY));
    assert_string_equal(value, "1:30");
    assert_done(drmaa_get_attribute(template, DRMAA_JS_STATE, value, sizeof value, WHY));
    assert_string_equal(value, DRMAA_SUBMISSION_STATE_ACTIVE);
    assert_code(drmaa_set_vector_attribute(template, DRMAA_V_ENV, LIST("A=1", "B"), WHY),
                INVALID_ATTRIBUTE_FORMAT);
    assert_code(drmaa_set_vector_attribute(template, DRMAA_WD, LIST("/"), WHY), INVALID_ARGUMENT);
}

static void templates_that_make_no_job_are_refused_when_run(void **state)
{
    static const char *const natives[][2] = {{"--clusters=other", "--clusters"},
                                             {"--array=1-3", "--array"},
                                             {"--mem=lots", "--mem"},
                                             {"--time=soon", "--time"},
                                             {"-l h_rt=5", "-l"},
                                             {"--bogus", "--bogus"},
                                             {"--qos=any --partiton=gpu", "--partiton"},
                                             {"--open-mode=x", "--open-mode"},
                                             {"-c 2 -- x", "\"--\""},
                                             {"--comment='a", "quote"},
                                             {"--dependency=singleton", "only afterok"}};
    drmaa_job_ids_t *ids;
    char id[16];

    (void)state;
    assert_code(drmaa_run_job(id, sizeof id, template, WHY), INVALID_ATTRIBUTE_VALUE);
    assert_contains(diagnosis, DRMAA_REMOTE_COMMAND);
    set_command("true");
    for (size_t i = 0; i < sizeof natives / sizeof *natives; i++) {
        set(DRMAA_NATIVE_SPECIFICATION, natives[i][0]);
        assert_code(drmaa_run_job(id, sizeof id, template, WHY), INVALID_ATTRIBUTE_VALUE);
        assert_contains(diagnosis, natives[i][1]);
    }
    set(DRMAA_NATIVE_SPECIFICATION, "");
    assert_code(drmaa_run_bulk_jobs(&ids, template, 2, 1, 1, WHY), INVALID_ARGUMENT);
    assert_code(drmaa_run_bulk_jobs(&ids, template, 1, 2, 0, WHY), INVALID_ARGUMENT);
    assert_code(drmaa_run_bulk_jobs(&ids, template, 0, INT32_MAX, 1, WHY), INVALID_ARGUMENT);

    set(DRMAA_JOB_CATEGORY, "big");
    assert_code(drmaa_run_bulk_jobs(&ids, template, 1, 2, 1, WHY), INVALID_ATTRIBUTE_VALUE);
    assert_contains(diagnosis, "LSCHED_DRMAA_CATEGORY_big");
    set(DRMAA_JOB_CATEGORY, "");
    set(DRMAA_START_TIME, "2099/01/02 00:00");
    set(DRMAA_DEADLINE_TIME, "2099/01/01 00:00");
    assert_code(drmaa_run_job(id, sizeof id, template, WHY), CONFLICTING_ATTRIBUTE_VALUES);
    assert_code(drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, 0, NULL, WHY), INVALID_JOB);
}

/* The buffer is on the heap and no larger than it is said to be, for the sanitizers to watch. */
/* Not among the tests of jobs: ThreadSanitizer's vfork() is a fork(), which hides a failed exec. */
static void a_missing_command_is_aborted_unless_a_shell_opens_its_input(void **state)
{
    struct id id;

    (void)state;
    set(DRMAA_INPUT_PATH, ":/dev/null");
    set(DRMAA_REMOTE_COMMAND, "./absent");
    assert_done(drmaa_run_job(id.text, sizeof id.text, template, WHY));
    assert_string_equal(end_of(id.text), "exit 127");
    set(DRMAA_INPUT_PATH, "");
    assert_done(drmaa_run_job(id.text, sizeof id.text, template, WHY));
    assert_string_equal(end_of(id.text), "aborted");
}

static void short_buffers_cut_text_but_never_an_id(void **state)
{
    drmaa_attr_values_t *values;
    drmaa_job_ids_t *ids;
    char *three = malloc(3), id[16];

    (void)state;
    set_command("echo >ran");
    set(DRMAA_JOB_NAME, "lengthy");
    assert_done(drmaa_get_attribute(template, DRMAA_JOB_NAME, three, 3, WHY));
    assert_string_equal(three, "le");
    assert_code(drmaa_get_attribute(template, DRMAA_JOB_NAME, three, 0, three, 3),
                INVALID_ARGUMENT);
    assert_string_equal(three, "th");
    assert_code(drmaa_init("sge", three, 0), INVALID_CONTACT_STRING);
    assert_done(drmaa_get_DRMAA_implementation(three, 3, WHY));
    assert_done(drmaa_wtermsig(three, 3, 9, WHY));
    assert_string_equal(three, "SI");

    assert_done(drmaa_get_vector_attribute(template, DRMAA_V_ARGV, &values, WHY));
    assert_done(drmaa_get_next_attr_value(values, three, 3));
    assert_done(drmaa_get_next_attr_value(values, three, 3));
    assert_string_equal(three, "ec");
    assert_code(drmaa_get_next_attr_value(values, three, 3), NO_MORE_ELEMENTS);
    drmaa_release_attr_values(values);

    assert_code(drmaa_run_job(three, 3, template, WHY), INVALID_ARGUMENT);
    assert_code(drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, 0, NULL, WHY), INVALID_JOB);
    assert_done(drmaa_run_bulk_jobs(&ids, template, 1, 1, 1, WHY));
    assert_code(drmaa_get_next_job_id(ids, three, 3), INVALID_ARGUMENT);
    assert_done(drmaa_get_next_job_id(ids, id, sizeof id));
    drmaa_release_job_ids(ids);
    assert_code(drmaa_wait(id, three, 3, NULL, PATIENCE, NULL, WHY), INVALID_ARGUMENT);
    assert_string_equal(end_of(id), "exit 0");
    free(three);
}

static void null_and_nonsense_are_invalid_arguments(void **state)
{
    drmaa_job_ids_t *ids;
    char text[16];
    int number;

    (void)state;
    const int codes[] = {drmaa_allocate_job_template(NULL, WHY),
                         drmaa_delete_job_template(NULL, WHY),
                         drmaa_set_attribute(NULL, DRMAA_WD, "", WHY),
                         drmaa_set_attribute(template, NULL, "", WHY),
                         drmaa_get_attribute(template, DRMAA_WD, NULL, 9, WHY),
                         drmaa_set_vector_attribute(template, DRMAA_V_ARGV, NULL, WHY),
                         drmaa_get_vector_attribute(template, DRMAA_V_ARGV, NULL, WHY),
                         drmaa_get_attribute_names(NULL, WHY),
                         drmaa_get_next_attr_name(NULL, text, sizeof text),
                         drmaa_get_num_job_ids(NULL, &number),
                         drmaa_run_job(NULL, 99, template, WHY),
                         drmaa_run_job(text, sizeof text, NULL, WHY),
                         drmaa_run_bulk_jobs(NULL, template, 1, 1, 1, WHY),
                         drmaa_run_bulk_jobs(&ids, NULL, 1, 1, 1, WHY),
                         drmaa_control(NULL, DRMAA_CONTROL_HOLD, WHY),
                         drmaa_control("1", 5, WHY),
                         drmaa_control("1", -1, WHY),
                         drmaa_job_ps(NULL, &number, WHY),
                         drmaa_job_ps("1", NULL, WHY),
                         drmaa_synchronize(NULL, 0, 0, WHY),
                         drmaa_synchronize(LIST("1"), -2, 0, WHY),
                         drmaa_wait(NULL, NULL, 0, NULL, 0, NULL, WHY),
                         drmaa_wifexited(NULL, 0, WHY),
                         drmaa_wtermsig(NULL, 9, 9, WHY),
                         drmaa_version(NULL, NULL, WHY)};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        assert_code(codes[i], INVALID_ARGUMENT);
    drmaa_release_job_ids(NULL);

    assert_code(drmaa_job_ps("7", &number, WHY), INVALID_JOB);
    assert_code(drmaa_control("", DRMAA_CONTROL_TERMINATE, WHY), INVALID_JOB);
    assert_code(drmaa_synchronize(LIST("7"), 0, 0, WHY), INVALID_JOB);
    assert_code(drmaa_wait(DRMAA_JOB_IDS_SESSION_ALL, NULL, 0, NULL, 0, NULL, WHY), INVALID_JOB);
}

static void every_listed_attribute_can_be_read_and_every_code_has_words(void **state)
{
    drmaa_attr_names_t *names;
    char name[DRMAA_ATTR_BUFFER], value[DRMAA_ATTR_BUFFER];
    int count;

    (void)state;
    assert_done(drmaa_get_attribute_names(&names, WHY));
    while (drmaa_get_next_attr_name(names, name, sizeof name) == DRMAA_ERRNO_SUCCESS)
        assert_done(drmaa_get_attribute(template, name, value, sizeof value, WHY));
    assert_done(drmaa_get_num_attr_names(names, &count));
    assert_int_equal(count, 17);
    drmaa_release_attr_names(names);
    assert_done(drmaa_get_vector_attribute_names(&names, WHY));
    assert_done(drmaa_get_num_attr_names(names, &count));
    assert_int_equal(count, 3);
    drmaa_release_attr_names(names);

    for (int code = -1; code <= DRMAA_ERRNO_NO_MORE_ELEMENTS; code++) {
        for (int other = -1; other < code; other++)
            assert_string_not_equal(drmaa_strerror(code), drmaa_strerror(other));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(without_a_session_only_the_library_itself_can_be_asked),
        TEST(wrong_contacts_and_settings_are_named),
        TEST(a_machine_without_slurm_refuses_jobs_and_says_why),
        TEST(bad_attributes_are_refused_and_change_nothing),
        TEST(templates_that_make_no_job_are_refused_when_run),
        TEST(a_missing_command_is_aborted_unless_a_shell_opens_its_input),
        TEST(short_buffers_cut_text_but_never_an_id),
        TEST(null_and_nonsense_are_invalid_arguments),
        TEST(every_listed_attribute_can_be_read_and_every_code_has_words),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
