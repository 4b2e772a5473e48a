/* A host for the Slurm tests: it drives one backend from a poll loop and keeps what it is told.
 * Each test runs in a fresh folder, which is the working directory. */
#ifndef TESTS_SLURM_HOST_H
#define TESTS_SLURM_HOST_H

#include "support/processes.h"
#include "support/testing.h"

#include <stdbool.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MOST_JOBS 1001 /* Tests use ids below this. */

#define slurm_test(test) cmocka_unit_test_setup_teardown(test, host_set_up, host_tear_down)

struct history {
    char kinds[16];         /* A letter an update: Pending, Started, Requeued, Ended; no PP. */
    lsched_job_update last; /* Not counting notices and answers. */
    uint32_t answer;
};

struct host {
    lsched_backend *backend;
    struct history jobs[MOST_JOBS];
    char notices[16384]; /* A line each. */
    char answer_text[LSCHED_MESSAGE_SIZE];
    bool may_lack_memory;
};

extern struct host host;

int host_set_up(void **state);

/* Also checks that no descriptor or child is left. */
int host_tear_down(void **state);

/* Runs the tests, or only those that match the first argument. */
#define run_tests_named_by(argv, tests)                                                            \
    (cmocka_set_test_filter((argv)[1]), cmocka_run_group_tests(tests, NULL, NULL))

/* Replaces the backend, and forgets all updates. Polls are quick unless the options say otherwise.
 */
void start_backend(lsched_slurm_options options);
void stop_backend(void);

/* Submits a shell command; the spec gives the rest. */
lsched_status try_submit(uint64_t id, const char *command, lsched_job_spec spec);
void submit(uint64_t id, const char *command, lsched_job_spec spec);
void submit_with(uint64_t id, const char *command, const char *sbatch_options);

int64_t clock_ns(void);

/* One turn of the loop. Fails the test when one wait, begun at that time, has gone on too long. */
void turn(int64_t since_ns, const char *awaited);

#define run_until(condition)                                                                       \
    for (int64_t since_ns = clock_ns(); !(condition);)                                             \
    turn(since_ns, #condition)

bool has_started(uint64_t id);
bool has_ended(uint64_t id);
bool waits_for(uint64_t id, const char *reason);
void run_until_all_end(void);

/* Waits for the answer, and gives it. Its words are left in host.answer_text. */
uint32_t control(uint64_t id, enum lsched_job_action action, int signal);
lsched_job_info info_of(uint64_t id);

void run_polls(int count);
void take_snapshot(void);
lsched_slurm_stats stats(void);
void assert_outcome(uint64_t id, enum lsched_job_outcome outcome, int exit_code, int signal);

/* Runs a shell command, which must succeed. The output, less its last newline, lasts until the next
 * call. */
__attribute__((format(printf, 1, 2))) const char *shell(const char *format, ...);

/* Waits for a shell condition without stepping the backend. */
void await_shell(const char *condition);

/* Asks the cluster's administrator; see cluster-admin.bash. */
void administer(const char *verb);

/* A command that logs its run in the file `runs`, and ends when the file `go` exists. */
#define RUN_UNTIL_GO "echo run >>runs; until [ -e go ]; do sleep 0.1; done"

#endif
