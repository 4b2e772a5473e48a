#include "drmaa/client.h"

#include <poll.h>
#include <stdio.h>

char diagnosis[DRMAA_ERROR_STRING_BUFFER];
drmaa_job_template_t *template;

int open_session(void **state)
{
    assert_done(drmaa_init("local", WHY));
    assert_done(drmaa_allocate_job_template(&template, WHY));
    return enter_temporary_folder(state);
}

int close_session(void **state)
{
    drmaa_init("local", WHY); /* In case the test has closed it. */
    assert_done(drmaa_control(DRMAA_JOB_IDS_SESSION_ALL, DRMAA_CONTROL_TERMINATE, WHY));
    assert_done(drmaa_exit(WHY));
    assert_done(drmaa_delete_job_template(template, WHY));
    return leave_temporary_folder(state);
}

void set(const char *name, const char *value)
{
    assert_done(drmaa_set_attribute(template, name, value, WHY));
}

void set_command(const char *command)
{
    set(DRMAA_REMOTE_COMMAND, "sh");
    assert_done(drmaa_set_vector_attribute(template, DRMAA_V_ARGV, LIST("-c", command), WHY));
}

struct id submit(const char *command)
{
    struct id id;

    set_command(command);
    if (drmaa_run_job(id.text, sizeof id.text, template, WHY) != DRMAA_ERRNO_SUCCESS)
        fail_msg("%s", diagnosis);
    return id;
}

const char *end_of(const char *id)
{
    static char words[DRMAA_SIGNAL_BUFFER];
    int stat, exited, signaled, aborted, status;

    assert_done(drmaa_wait(id, NULL, 0, &stat, PATIENCE, NULL, WHY));
    assert_done(drmaa_wifexited(&exited, stat, WHY));
    assert_done(drmaa_wifsignaled(&signaled, stat, WHY));
    assert_done(drmaa_wifaborted(&aborted, stat, WHY));
    assert_done(drmaa_wexitstatus(&status, stat, WHY));
    assert_true(exited + signaled + aborted <= 1 && (exited || status != 0));
    if (exited)
        snprintf(words, sizeof words, "exit %d", status);
    else if (signaled)
        assert_done(drmaa_wtermsig(words, sizeof words, stat, WHY));
    else
        return aborted ? "aborted" : "unknown";
    return words;
}

int state_of(const char *id)
{
    int state;

    assert_done(drmaa_job_ps(id, &state, WHY));
    return state;
}

void await_state(const char *id, int state)
{
    for (int i = 0; i < 100 * PATIENCE && state_of(id) != state; i++)
        poll(NULL, 0, 10);
    assert_int_equal(state_of(id), state);
}
