/* A program that uses DRMAA, in a session on this machine and in a folder of its own. */
#ifndef TESTS_DRMAA_CLIENT_H
#define TESTS_DRMAA_CLIENT_H

#include "support/processes.h"
#include "support/testing.h"

#include <drmaa.h>

#define PATIENCE 60 /* Seconds. */
#define WHY diagnosis, sizeof diagnosis
#define LIST(...) ((const char *[]){__VA_ARGS__, NULL})
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_session, close_session)

#define assert_code(call, code)                                                                    \
    assert_string_equal(drmaa_strerror(call), drmaa_strerror(DRMAA_ERRNO_##code))
#define assert_done(call) assert_code(call, SUCCESS)

extern char diagnosis[DRMAA_ERROR_STRING_BUFFER];
extern drmaa_job_template_t *template;

struct id {
    char text[32];
};

int open_session(void **state);
int close_session(void **state);

void set(const char *name, const char *value);

/* Makes the template run a shell command. */
void set_command(const char *command);
struct id submit(const char *command);

/* Reaps a job, and says how it ended: "exit 3", "SIGTERM", "aborted" or "unknown". */
const char *end_of(const char *id);

int state_of(const char *id);
void await_state(const char *id, int state);

#endif
