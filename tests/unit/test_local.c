/* The local backend, on real processes. */
#define _GNU_SOURCE

#include "support/faulty_allocator.h"
#include "support/processes.h"
#include "support/testing.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SHORT_GRACE_NS (100 * LSCHED_MILLISECOND)

static lsched_backend *backend;
static struct faulty_allocator faulty;
static int descriptors_before;

static long looks; /* At one particular child. */

/* Takes the place of the C library's, to count. */
int waitid(idtype_t type, id_t id, siginfo_t *info, int options) // NOLINT(*-parameter-name)
{
    looks += type == P_PID;
    return (int)syscall(SYS_waitid, type, id, info, options, NULL);
}

static lsched_status create(int64_t grace_ns)
{
    lsched_local_options options = {sizeof options, 0, &faulty.allocator, grace_ns};

    lsched_backend_destroy(backend);
    backend = NULL;
    return lsched_local_create(&options, &backend, NULL);
}

static int set_up(void **state)
{
    descriptors_before = count_open_descriptors();
    faulty_allocator_init(&faulty);
    assert_ok(create(PATIENCE_NS));
    return enter_temporary_folder(state);
}

static int tear_down(void **state)
{
    lsched_backend_destroy(backend);
    backend = NULL;
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    assert_int_equal(faulty.live, 0);
    assert_int_equal(count_open_descriptors(), descriptors_before);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    return leave_temporary_folder(state);
}

static lsched_job_update await(uint32_t kind)
{
    lsched_job_update update = {.size = sizeof update};

    do {
        assert_ok(lsched_backend_wait(backend, PATIENCE_NS));
        assert_ok(lsched_backend_next_update(backend, &update));
    } while (update.kind != kind);
    return update;
}

static void submit(lsched_job_spec job)
{
    job.size = sizeof job;
    assert_ok(lsched_backend_submit(backend, &job));
}

static lsched_job_update run(lsched_job_spec job)
{
    submit(job);
    return await(LSCHED_UPDATE_ENDED);
}

static lsched_job_update start(const char *script)
{
    submit((lsched_job_spec){.id = 1, .argv = SHELL_ARGV(script)});
    return await(LSCHED_UPDATE_STARTED);
}

static void assert_end(lsched_job_update end, uint32_t outcome, int exit_code, int signal)
{
    assert_string_equal(lsched_job_outcome_name(end.outcome), lsched_job_outcome_name(outcome));
    assert_int_equal(end.exit_code, exit_code);
    assert_int_equal(end.signal, signal);
}

static void reports_how_each_job_ended(void **state)
{
    (void)state;
    assert_end(run((lsched_job_spec){.argv = SHELL_ARGV("true")}), LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_end(run((lsched_job_spec){.argv = SHELL_ARGV("exit 137")}), LSCHED_OUTCOME_FAILED, 137,
               0);
    assert_end(run((lsched_job_spec){.argv = SHELL_ARGV("kill -PIPE $$")}), LSCHED_OUTCOME_KILLED,
               -1, SIGPIPE);
    assert_true(lsched_backend_timeout_ns(backend) == LSCHED_NEVER);
}

static void statuses_survive_a_host_that_ignores_signals(void **state)
{
    signal(SIGCHLD, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    reports_how_each_job_ended(state);
}

static void job_that_the_host_reaped_is_lost(void **state)
{
    (void)state;
    lsched_job_update started = start("true");
    assert_int_equal(wait(NULL), strtol(started.native_id, NULL, 10));
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_LOST, -1, 0);
}

static void job_gets_its_environment_directory_and_no_input(void **state)
{
    (void)state;
    setenv("KEPT", "host", 1);
    setenv("CHANGED", "host", 1);
    mkdir("sub", 0700);
    run((lsched_job_spec){
        .argv = SHELL_ARGV("cat; echo $KEPT $CHANGED \"$NEW\" ${PWD##*/}; echo oops >&2"),
        .environment = (const char *const[]){"CHANGED=first", "NEW=a  $b", "CHANGED=job", NULL},
        .directory = "sub",
        .stdout_path = "out",
        .stderr_path = "../err"});
    assert_string_equal(await_text("sub/out"), "host job a  $b sub\n");
    assert_string_equal(await_text("err"), "oops\n");
}

static void output_is_merged_replaced_or_appended(void **state)
{
    lsched_job_spec job = {
        .argv = SHELL_ARGV("echo a; echo b >&2"), .stdout_path = "out", .stderr_path = "out"};

    (void)state;
    write_text("out", "something older\n");
    run(job);
    job.flags = LSCHED_JOB_APPEND;
    run(job);
    assert_string_equal(await_text("out"), "a\nb\na\nb\n");
}

static void assert_not_started(lsched_job_spec job, const char *cause)
{
    lsched_job_update end = run(job);

    assert_end(end, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(end.message, cause);
}

static void failed_spawn_names_its_cause(void **state)
{
    const char *const *argv = SHELL_ARGV("true");

    (void)state;
    mkfifo("unread", 0600);
    assert_not_started((lsched_job_spec){.argv = (const char *const[]){"./absent", NULL}},
                       "cannot run \"./absent\": No such file");
    assert_not_started((lsched_job_spec){.argv = argv, .directory = "absent"}, "cannot enter");
    assert_not_started((lsched_job_spec){.argv = argv, .stdout_path = "out", .stderr_path = "a/b"},
                       "a/b\": No such file");
    assert_not_started((lsched_job_spec){.argv = argv, .stdout_path = "unread"}, "cannot write");
}

static void time_limit_ends_the_job(void **state)
{
    (void)state;
    lsched_job_update end = run((lsched_job_spec){.argv = SHELL_ARGV("exec sleep 600"),
                                                  .time_limit_ns = 30 * LSCHED_MILLISECOND});
    assert_end(end, LSCHED_OUTCOME_TIMED_OUT, -1, SIGTERM);
    assert_true(end.run_time_ns >= 30 * LSCHED_MILLISECOND);
}

static void programs_under_a_dead_shell_get_their_grace(void **state)
{
    (void)state;
    start("(trap 'sleep 0.1; echo tidy >out; exit' TERM; echo >ready; while :; do :; done) & wait");
    await_text("ready");
    assert_ok(lsched_backend_cancel(backend, 1));
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_CANCELLED, -1, SIGTERM);
    assert_int_equal(access("out", F_OK), 0);
}

static void group_that_ignores_term_is_killed(void **state)
{
    (void)state;
    assert_ok(create(SHORT_GRACE_NS));
    start("trap '' TERM; sleep 600 & echo $! >pid; wait");
    await_text("pid");
    assert_ok(lsched_backend_cancel(backend, 1));
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_CANCELLED, -1, SIGKILL);
    await_death("pid");
}

static void programs_that_outlast_their_shell_may_finish(void **state)
{
    (void)state;
    for (int ignored = 0; ignored <= 1; ignored++) {
        signal(SIGCHLD, ignored ? SIG_IGN : SIG_DFL);
        assert_end(run((lsched_job_spec){.argv = SHELL_ARGV("(sleep 0.1; echo >late) & exit 3")}),
                   LSCHED_OUTCOME_FAILED, 3, 0);
        assert_int_equal(unlink("late"), 0);
    }
}

static void nothing_outlives_its_job_or_the_backend(void **state)
{
    (void)state;
    assert_ok(create(SHORT_GRACE_NS));
    start("sleep 600 & echo $! >left");
    assert_contains(await(LSCHED_UPDATE_NOTICE).message, "killed what \"sleep 600 &");
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    await_death("left");

    start("sleep 600 & echo $! >running; wait");
    await_text("running");
    assert_ok(create(0));
    await_death("running");
}

/* Each leaves the process group in its own way, and none heeds SIGTERM. */
#define DEAF "sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 600'"
static const char *const escapes[] = {"timeout 600 " DEAF, "setsid " DEAF,
                                      "(env -i setsid " DEAF " &)"};

static void assert_dead_by_now(void)
{
    char path[64], stat[256] = "";

    snprintf(path, sizeof path, "/proc/%ld/stat", strtol(await_text("pid"), NULL, 10));
    FILE *file = fopen(path, "r");
    if (file != NULL) {
        if (fgets(stat, sizeof stat, file) != NULL)
            assert_contains(stat, ") Z ");
        fclose(file);
    }
    assert_int_equal(unlink("pid"), 0);
}

static lsched_job_update start_escape(const char *escape, const char *then)
{
    char script[256];

    snprintf(script, sizeof script, "%s & until [ -s pid ]; do sleep 0.01; done; %s", escape, then);
    lsched_job_update started = start(script);
    await_text("pid");
    return started;
}

static void processes_that_left_the_group_end_with_their_job(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * sizeof escapes / sizeof *escapes; i++) {
        const char *escape = escapes[i / 2];
        signal(SIGCHLD, i % 2 ? SIG_IGN : SIG_DFL);
        assert_ok(create(SHORT_GRACE_NS));

        start_escape(escape, "exit 3");
        assert_contains(await(LSCHED_UPDATE_NOTICE).message, "killed what");
        assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_FAILED, 3, 0);
        assert_dead_by_now();

        start_escape(escape, "sleep 600");
        assert_ok(lsched_backend_cancel(backend, 1));
        assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_CANCELLED, -1, SIGTERM);
        assert_dead_by_now();

        lsched_job_update started = start_escape(escape, "sleep 600");
        assert_ok(lsched_local_end_orphans(backend, &(const char *){started.native_id}, 1, NULL));
        assert_dead_by_now();
        await(LSCHED_UPDATE_ENDED);

        start_escape(escape, "sleep 600");
        assert_ok(create(0));
        await_death("pid");
        assert_int_equal(unlink("pid"), 0);
    }
}

static void a_daemon_is_waited_for_however_quickly_it_detaches(void **state)
{
    (void)state;
    for (int i = 0; i < 20; i++) {
        run((lsched_job_spec){.argv =
                                  SHELL_ARGV("setsid -f sh -c '(sleep 0.02; echo >late) &' &")});
        assert_int_equal(unlink("late"), 0);
    }
}

static void strays_get_their_grace_and_other_jobs_are_left_alone(void **state)
{
    (void)state;
    submit((lsched_job_spec){
        .id = 2,
        .argv = SHELL_ARGV("setsid -w sh -c 'echo >other; until [ -e go ]; do sleep 0.01; done'")});
    await(LSCHED_UPDATE_STARTED);
    start("setsid sh -c \"trap 'sleep 0.1; echo >tidy; exit' TERM; echo >ready; while :; do sleep "
          "0.01; done\" & wait");
    await_text("other");
    await_text("ready");
    assert_ok(lsched_backend_cancel(backend, 1));
    assert_int_equal(await(LSCHED_UPDATE_ENDED).id, 1);
    assert_int_equal(access("tidy", F_OK), 0);
    write_text("go", "");
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_SUCCEEDED, 0, 0);
}

static void program_is_found_by_the_path_of_the_job_and_needs_no_first_line(void **state)
{
    lsched_job_spec job = {.argv = (const char *const[]){"tool", "a  b", NULL},
                           .environment = (const char *const[]){"PATH=/absent:bin", NULL},
                           .directory = "sub",
                           .stdout_path = "out"};

    (void)state;
    mkdir("sub", 0700);
    mkdir("sub/bin", 0700);
    write_text("sub/bin/tool", "echo \"$#: $1\"\n");
    assert_not_started(job, "Permission denied");
    chmod("sub/bin/tool", 0700);
    assert_end(run(job), LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_string_equal(await_text("sub/out"), "1: a  b\n");

    job.argv = (const char *const[]){"bin/tool", NULL};
    assert_end(run(job), LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_int_equal(truncate("sub/bin/tool", 4096), 0); /* Now it is no text. */
    assert_not_started(job, "Exec format error");

    job.argv = SHELL_ARGV("exit 4"); /* Only the host's PATH has it. */
    assert_end(run(job), LSCHED_OUTCOME_FAILED, 4, 0);
}

static void none_of_the_descriptors_of_the_host_reach_a_job(void **state)
{
    int leaky[] = {dup(0), dup(0), dup2(0, 200)};

    (void)state;
    for (int ignored = 0; ignored <= 1; ignored++) {
        signal(SIGCHLD, ignored ? SIG_IGN : SIG_DFL);
        run((lsched_job_spec){.argv = SHELL_ARGV("ls /proc/$$/fd; exit"), .stdout_path = "out"});
        assert_string_equal(await_text("out"), "0\n1\n2\n");
    }
    for (size_t i = 0; i < sizeof leaky / sizeof *leaky; i++)
        assert_int_equal(close(leaky[i]), 0);
}

/* As on RHEL 8. There is no way back, so this comes last. */
static void all_is_the_same_on_a_kernel_without_the_newer_calls(void **state)
{
    enum {
        PIDFD_OPEN = 434
    };
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, PIDFD_OPEN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        skip();
    assert_int_equal(syscall(PIDFD_OPEN, getpid(), 0), -1);
    reports_how_each_job_ended(state);
    none_of_the_descriptors_of_the_host_reach_a_job(state);
    processes_that_left_the_group_end_with_their_job(state);
}

static uint32_t control(uint32_t action, int signal)
{
    assert_ok(lsched_backend_control(backend, 1, action, signal));
    return await(LSCHED_UPDATE_ANSWER).answer;
}

static lsched_job_info info(void)
{
    lsched_job_info info = {.size = sizeof info};

    assert_ok(lsched_backend_get_job(backend, 1, &info));
    return info;
}

static void held_job_starts_only_once_it_is_released(void **state)
{
    char node[LSCHED_NAME_SIZE];

    (void)state;
    submit((lsched_job_spec){.id = 1, .argv = SHELL_ARGV("exec sleep 600")});
    assert_int_equal(control(LSCHED_ACTION_HOLD, 0), LSCHED_ANSWER_DONE);
    assert_int_equal(control(LSCHED_ACTION_HOLD, 0), LSCHED_ANSWER_DONE);
    assert_int_equal(control(LSCHED_ACTION_SUSPEND, 0), LSCHED_ANSWER_WRONG_STATE);
    assert_int_equal(run((lsched_job_spec){.id = 2, .argv = SHELL_ARGV("true")}).id, 2);
    assert_int_equal(info().state, LSCHED_JOB_STATE_PENDING);
    assert_int_equal(info().wait, LSCHED_WAIT_HELD);

    time_t before = time(NULL);
    assert_int_equal(control(LSCHED_ACTION_RELEASE, 0), LSCHED_ANSWER_DONE);
    assert_ok(lsched_backend_step(backend));
    assert_int_equal(info().state, LSCHED_JOB_STATE_RUNNING);
    assert_true(info().start_time_ns >= before * LSCHED_SECOND);
    gethostname(node, sizeof node);
    assert_string_equal(info().node, node);
    assert_int_equal(control(LSCHED_ACTION_HOLD, 0), LSCHED_ANSWER_WRONG_STATE);

    assert_ok(create(0));
    submit((lsched_job_spec){.id = 1, .argv = SHELL_ARGV("true")});
    control(LSCHED_ACTION_HOLD, 0);
    assert_ok(lsched_backend_cancel(backend, 1));
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_CANCELLED, -1, 0);
}

static void await_stopped(bool is_stopped)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%ld/stat", strtol(await_text("pid"), NULL, 10));
    for (int i = 0; (strstr(await_text(path), ") T ") != NULL) != is_stopped; i++) {
        assert_true(i < 6000);
        lsched_backend_wait(backend, 10 * LSCHED_MILLISECOND);
    }
}

static void suspending_stops_strays_and_the_clock(void **state)
{
    const int64_t limit_ns = 500 * LSCHED_MILLISECOND;

    (void)state;
    assert_ok(create(SHORT_GRACE_NS));
    start_escape(escapes[1], "wait");
    assert_int_equal(control(LSCHED_ACTION_SUSPEND, 0), LSCHED_ANSWER_DONE);
    assert_int_equal(info().state, LSCHED_JOB_STATE_SUSPENDED);
    await_stopped(true);
    assert_int_equal(control(LSCHED_ACTION_RESUME, 0), LSCHED_ANSWER_DONE);
    await_stopped(false);
    control(LSCHED_ACTION_SUSPEND, 0);
    assert_ok(lsched_backend_cancel(backend, 1));
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_CANCELLED, -1, SIGTERM);

    submit((lsched_job_spec){
        .id = 1, .argv = SHELL_ARGV("exec sleep 600"), .time_limit_ns = limit_ns});
    await(LSCHED_UPDATE_STARTED);
    control(LSCHED_ACTION_SUSPEND, 0);
    assert_status(lsched_backend_wait(backend, 2 * limit_ns), LSCHED_NONE);
    control(LSCHED_ACTION_RESUME, 0);
    lsched_job_update end = await(LSCHED_UPDATE_ENDED);
    assert_end(end, LSCHED_OUTCOME_TIMED_OUT, -1, SIGTERM);
    assert_true(end.run_time_ns >= limit_ns);
}

static void signal_reaches_the_command_and_its_strays(void **state)
{
    (void)state;
    start("trap 'wait; exit 7' USR1; setsid sh -c 'echo $$ >pid; exec sleep 600' & wait");
    await_text("pid");
    assert_int_equal(control(LSCHED_ACTION_SIGNAL, SIGUSR1), LSCHED_ANSWER_DONE);
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_FAILED, 7, 0);
}

#define FILL_64M "dd if=/dev/zero bs=64M count=1 2>/dev/null"

static void peak_memory_is_that_of_the_job_and_not_of_the_host(void **state)
{
    const size_t size = 256 * LSCHED_MIB;

    (void)state;
    for (int ignored = 0; ignored <= 1; ignored++) {
        signal(SIGCHLD, ignored ? SIG_IGN : SIG_DFL);
        lsched_job_update end =
            run((lsched_job_spec){.argv = SHELL_ARGV("dd if=/dev/zero bs=128M count=1; exit")});
        assert_int_equal(end.peak_memory_bytes / (16 * LSCHED_MIB), 8);
        assert_true(end.cpu_time_ns > 0);
    }
    signal(SIGCHLD, SIG_DFL);

    void *ballast =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    assert_true(run((lsched_job_spec){.argv = SHELL_ARGV("true")}).peak_memory_bytes <
                16 * LSCHED_MIB);

    /* Each dd keeps its block while nobody reads the rest of it. */
    start("for i in 1 2; do setsid " FILL_64M
          " | (head -c 1 >/dev/null; echo >full$i; sleep 600) & done; wait");
    await_text("full1");
    await_text("full2");
    assert_status(lsched_backend_wait(backend, 1100 * LSCHED_MILLISECOND), LSCHED_NONE);
    assert_ok(lsched_backend_cancel(backend, 1));
    assert_int_equal(await(LSCHED_UPDATE_ENDED).peak_memory_bytes / (32 * LSCHED_MIB), 4);
    munmap(ballast, size);
}

static void cpu_time_counts_children_that_nobody_waited_for(void **state)
{
    (void)state;
    lsched_job_update end = run((lsched_job_spec){.argv = SHELL_ARGV("sleep 0.3")});
    assert_true(end.cpu_time_ns < end.run_time_ns / 2);

    /* The limit is on processor time, so a busy machine changes nothing. */
    end = run((lsched_job_spec){
        .argv = SHELL_ARGV("setsid sh -c '(ulimit -t 1; while :; do :; done); sleep 1.5' &")});
    assert_int_equal((end.cpu_time_ns + LSCHED_SECOND / 2) / LSCHED_SECOND, 1);
}

static void cancel_comes_too_early_or_too_late(void **state)
{
    (void)state;
    submit((lsched_job_spec){.id = 1, .argv = SHELL_ARGV("echo >ran")});
    assert_ok(lsched_backend_cancel(backend, 1));
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_int_equal(access("ran", F_OK), -1);

    start("echo $$ >pid");
    await_death("pid");
    assert_ok(lsched_backend_cancel(backend, 1));
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_SUCCEEDED, 0, 0);
}

static void start_is_reported_before_an_end_of_the_same_step(void **state)
{
    (void)state;
    start("echo $$ >pid");
    await_death("pid");
    submit((lsched_job_spec){.id = 2, .argv = SHELL_ARGV("true")});
    assert_int_equal(await(LSCHED_UPDATE_STARTED).id, 2);
    assert_int_equal(await(LSCHED_UPDATE_ENDED).id, 1);
}

static void highest_priority_starts_first(void **state)
{
    (void)state;
    for (uint64_t id = 1; id <= 4; id++)
        submit((lsched_job_spec){.id = id, .argv = SHELL_ARGV("true"), .priority = id == 3});
    assert_ok(lsched_backend_set_priority(backend, 1, -1));
    for (const char *id = "3241"; *id != '\0'; id++)
        assert_int_equal(await(LSCHED_UPDATE_STARTED).id, *id - '0');
}

static void jobs_wait_out_a_shortage_of_descriptors_but_not_for_ever(void **state)
{
    lsched_job_spec job = {.argv = SHELL_ARGV("true"), .stdout_path = "out"};
    struct rlimit before, none;

    (void)state;
    getrlimit(RLIMIT_NOFILE, &before);
    none = (struct rlimit){3, before.rlim_max};
    submit(job);
    setrlimit(RLIMIT_NOFILE, &none);
    lsched_job_update pending = await(LSCHED_UPDATE_PENDING);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_contains(pending.message, "Too many open files");
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_SUCCEEDED, 0, 0);

    assert_ok(create(SHORT_GRACE_NS));
    setrlimit(RLIMIT_NOFILE, &none);
    assert_not_started(job, "Too many open files");
    setrlimit(RLIMIT_NOFILE, &before);
}

static void do_nothing(int signal)
{
    (void)signal;
}

static void signals_interrupt_waiting_and_lose_nothing(void **state)
{
    struct itimerval often = {{0, 1000}, {0, 1000}}, never = {{0, 0}, {0, 0}};
    lsched_job_update update = {.size = sizeof update};

    (void)state;
    start("until [ -e go ]; do sleep 0.01; done; exit 3");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    assert_status(lsched_backend_wait(backend, LSCHED_NEVER), LSCHED_NONE);
    write_text("go", "");
    while (lsched_backend_next_update(backend, &update) == LSCHED_NONE)
        lsched_backend_wait(backend, LSCHED_NEVER);
    setitimer(ITIMER_REAL, &never, NULL);
    assert_end(update, LSCHED_OUTCOME_FAILED, 3, 0);
}

static void orphans_are_ended_but_strangers_are_not(void **state)
{
    char stranger[LSCHED_NATIVE_ID_SIZE];
    size_t ended = 9;

    (void)state;
    assert_ok(create(SHORT_GRACE_NS));
    lsched_job_update started =
        start("sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 600' & wait");
    await_text("pid");

    memcpy(stranger, started.native_id, sizeof stranger);
    strchr(stranger, ':')[1] ^= 1; /* The same pid, begun at another time. */
    const char *const ids[] = {stranger, "", "12", "1:1:x", "junk", started.native_id, NULL};
    assert_ok(lsched_local_end_orphans(backend, ids, 5, &ended));
    assert_int_equal(ended, 0);
    assert_status(lsched_local_end_orphans(backend, ids, 7, &ended), LSCHED_E_INVALID);
    assert_status(lsched_backend_wait(backend, 0), LSCHED_NONE);

    assert_ok(lsched_local_end_orphans(backend, ids, 6, &ended));
    assert_int_equal(ended, 1);
    await_death("pid");
    assert_end(await(LSCHED_UPDATE_ENDED), LSCHED_OUTCOME_KILLED, -1, SIGTERM);
}

static void bad_options_are_refused(void **state)
{
    lsched_local_options options = {.size = sizeof options, .grace_ns = -1};
    lsched_backend *other = NULL;
    lsched_error error;

    (void)state;
    assert_status(lsched_local_create(&options, &other, &error), LSCHED_E_INVALID);
    assert_string_equal(error.message, "grace_ns is negative: -1");
    options.flags = 1;
    assert_status(lsched_local_create(&options, &other, &error), LSCHED_E_UNSUPPORTED);
    assert_status(lsched_local_end_orphans(NULL, NULL, 0, NULL), LSCHED_E_INVALID);
    assert_null(other);
}

static void use_every_call(void)
{
    lsched_job_spec job = {.size = sizeof job, .argv = SHELL_ARGV("true")};

    lsched_status status = create(SHORT_GRACE_NS);
    if (status == LSCHED_OK)
        status = lsched_local_end_orphans(backend, NULL, 0, NULL);
    if (status == LSCHED_OK)
        status = lsched_backend_submit(backend, &job);
    if (status != LSCHED_OK) {
        assert_status(status, LSCHED_E_NO_MEMORY);
        assert_int_equal(lsched_backend_job_count(backend), 0);
        return;
    }
    bool is_starved = faulty.keep_failing && faulty.fail_at == faulty.calls + 1;
    assert_int_equal(await(LSCHED_UPDATE_ENDED).outcome,
                     is_starved ? LSCHED_OUTCOME_NOT_STARTED : LSCHED_OUTCOME_SUCCEEDED);
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    for (int keep_failing = 0; keep_failing <= 1; keep_failing++) {
        faulty.keep_failing = keep_failing;
        faulty.fail_at = 0;
        do {
            faulty.fail_at++;
            faulty.calls = faulty.failures = 0;
            use_every_call();
        } while (faulty.failures > 0);
        assert_true(faulty.fail_at > 4);
    }
}

/* More jobs end at once than the poller names in one batch. */
static void a_step_looks_only_at_the_jobs_that_have_ended(void **state)
{
    pid_t pids[100];
    lsched_job_update update = {.size = sizeof update};
    siginfo_t info;

    (void)state;
    for (uint64_t id = 0; id < 100; id++) {
        submit((lsched_job_spec){.id = id, .argv = (const char *const[]){"sleep", "600", NULL}});
        pids[id] = (pid_t)strtol(await(LSCHED_UPDATE_STARTED).native_id, NULL, 10);
    }
    looks = 0;
    assert_ok(lsched_backend_step(backend));
    assert_int_equal(looks, 0);

    for (size_t id = 70; id-- > 0;) {
        assert_int_equal(kill(pids[id], SIGKILL), 0);
        assert_int_equal(waitid(P_PID, (id_t)pids[id], &info, WEXITED | WNOWAIT), 0);
    }
    looks = 0;
    assert_ok(lsched_backend_step(backend));
    assert_int_equal(looks, 70);
    for (int ended = 0; ended < 70; ended++) {
        assert_ok(lsched_backend_next_update(backend, &update));
        assert_end(update, LSCHED_OUTCOME_KILLED, -1, SIGKILL);
    }
    assert_int_equal(lsched_backend_job_count(backend), 30);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(reports_how_each_job_ended),
        TEST(statuses_survive_a_host_that_ignores_signals),
        TEST(job_that_the_host_reaped_is_lost),
        TEST(job_gets_its_environment_directory_and_no_input),
        TEST(output_is_merged_replaced_or_appended),
        TEST(failed_spawn_names_its_cause),
        TEST(time_limit_ends_the_job),
        TEST(programs_under_a_dead_shell_get_their_grace),
        TEST(group_that_ignores_term_is_killed),
        TEST(programs_that_outlast_their_shell_may_finish),
        TEST(nothing_outlives_its_job_or_the_backend),
        TEST(processes_that_left_the_group_end_with_their_job),
        TEST(a_daemon_is_waited_for_however_quickly_it_detaches),
        TEST(strays_get_their_grace_and_other_jobs_are_left_alone),
        TEST(program_is_found_by_the_path_of_the_job_and_needs_no_first_line),
        TEST(none_of_the_descriptors_of_the_host_reach_a_job),
        TEST(held_job_starts_only_once_it_is_released),
        TEST(suspending_stops_strays_and_the_clock),
        TEST(signal_reaches_the_command_and_its_strays),
        TEST(peak_memory_is_that_of_the_job_and_not_of_the_host),
        TEST(cpu_time_counts_children_that_nobody_waited_for),
        TEST(cancel_comes_too_early_or_too_late),
        TEST(start_is_reported_before_an_end_of_the_same_step),
        TEST(a_step_looks_only_at_the_jobs_that_have_ended),
        TEST(highest_priority_starts_first),
        TEST(jobs_wait_out_a_shortage_of_descriptors_but_not_for_ever),
        TEST(signals_interrupt_waiting_and_lose_nothing),
        TEST(orphans_are_ended_but_strangers_are_not),
        TEST(bad_options_are_refused),
        TEST(every_allocation_may_fail),
        TEST(all_is_the_same_on_a_kernel_without_the_newer_calls),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
