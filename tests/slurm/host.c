#include "slurm/host.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

#define LONGEST_WAIT_NS (120 * LSCHED_SECOND)

struct host host;

static int descriptors_at_start;

int host_set_up(void **state)
{
    descriptors_at_start = count_open_descriptors();
    return enter_temporary_folder(state);
}

void stop_backend(void)
{
    lsched_backend_destroy(host.backend);
    host.backend = NULL;
}

int host_tear_down(void **state)
{
    stop_backend();
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    assert_int_equal(count_open_descriptors(), descriptors_at_start);
    return leave_temporary_folder(state);
}

void start_backend(lsched_slurm_options options)
{
    lsched_error error;

    stop_backend();
    memset(&host, 0, sizeof host);
    options.size = sizeof options;
    if (options.poll_interval_ns == 0)
        options.poll_interval_ns = 100 * LSCHED_MILLISECOND;
    if (lsched_slurm_create(&options, &host.backend, &error) != LSCHED_OK)
        fail_msg("%s", error.message);
}

lsched_status try_submit(uint64_t id, const char *command, lsched_job_spec spec)
{
    const char *const argv[] = {"/bin/sh", "-c", command, NULL};

    spec.size = sizeof spec;
    spec.id = id;
    spec.argv = command != NULL ? argv : spec.argv;
    return lsched_backend_submit(host.backend, &spec);
}

void submit(uint64_t id, const char *command, lsched_job_spec spec)
{
    host.jobs[id] = (struct history){0};
    if (try_submit(id, command, spec) != LSCHED_OK)
        fail_msg("%s", lsched_backend_last_error(host.backend));
}

void submit_with(uint64_t id, const char *command, const char *sbatch_options)
{
    submit(id, command, (lsched_job_spec){.sbatch_options = sbatch_options});
}

int64_t clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * LSCHED_SECOND + now.tv_nsec;
}

static void keep(const lsched_job_update *update)
{
    if (update->kind == LSCHED_UPDATE_NOTICE) {
        size_t used = strlen(host.notices);
        snprintf(host.notices + used, sizeof host.notices - used, "%s\n", update->message);
        return;
    }
    assert_true(update->id < MOST_JOBS && !has_ended(update->id));

    struct history *history = &host.jobs[update->id];
    if (update->kind == LSCHED_UPDATE_ANSWER) {
        assert_int_equal(history->answer, 0);
        history->answer = update->answer;
        memcpy(host.answer_text, update->message, sizeof host.answer_text);
        return;
    }

    size_t length = strlen(history->kinds);
    if (update->kind != LSCHED_UPDATE_PENDING || history->last.kind != LSCHED_UPDATE_PENDING) {
        assert_true(length + 1 < sizeof history->kinds);
        history->kinds[length] = "?PSRE"[update->kind];
    }
    history->last = *update;
}

static void give_up(const char *awaited)
{
    for (int id = 0; id < MOST_JOBS; id++) {
        const struct history *history = &host.jobs[id];
        if (history->kinds[0] != '\0')
            print_message("job %d: %s, %s\n", id, history->kinds, history->last.message);
    }
    fail_msg("still not %s\n%s", awaited, host.notices);
}

void turn(int64_t since_ns, const char *awaited)
{
    struct pollfd watched = {.fd = lsched_backend_descriptor(host.backend), .events = POLLIN};
    int64_t timeout_ns = lsched_backend_timeout_ns(host.backend);
    lsched_job_update update = {.size = sizeof update};

    if (clock_ns() - since_ns > LONGEST_WAIT_NS)
        give_up(awaited);
    /* What is awaited may be a file, which wakes nobody. */
    poll(&watched, 1,
         timeout_ns > LSCHED_SECOND
             ? 1000
             : (int)((timeout_ns + LSCHED_MILLISECOND - 1) / LSCHED_MILLISECOND));

    lsched_status status = lsched_backend_step(host.backend);
    if (status != LSCHED_E_NO_MEMORY || !host.may_lack_memory)
        assert_ok(status);
    while (lsched_backend_next_update(host.backend, &update) == LSCHED_OK)
        keep(&update);
}

bool has_started(uint64_t id)
{
    return host.jobs[id].last.kind == LSCHED_UPDATE_STARTED;
}

bool has_ended(uint64_t id)
{
    return host.jobs[id].last.kind == LSCHED_UPDATE_ENDED;
}

bool waits_for(uint64_t id, const char *reason)
{
    const lsched_job_update *last = &host.jobs[id].last;

    return last->kind == LSCHED_UPDATE_PENDING && strstr(last->message, reason) != NULL;
}

void run_until_all_end(void)
{
    run_until(lsched_backend_job_count(host.backend) == 0);
}

uint32_t control(uint64_t id, enum lsched_job_action action, int signal)
{
    host.jobs[id].answer = 0;
    assert_ok(lsched_backend_control(host.backend, id, action, signal));
    run_until(host.jobs[id].answer != 0);
    return host.jobs[id].answer;
}

lsched_job_info info_of(uint64_t id)
{
    lsched_job_info info = {.size = sizeof info};

    assert_ok(lsched_backend_get_job(host.backend, id, &info));
    return info;
}

lsched_slurm_stats stats(void)
{
    lsched_slurm_stats counts = {.size = sizeof counts};

    assert_ok(lsched_slurm_get_stats(host.backend, &counts));
    return counts;
}

/* Until that many polls begun after now are over, whether or not they succeed. */
void run_polls(int count)
{
    uint64_t last = stats().polls + (uint64_t)count;

    run_until(stats().polls > last);
}

void take_snapshot(void)
{
    uint64_t ticket;

    assert_ok(lsched_slurm_request_snapshot(host.backend, &ticket));
    assert_ok(lsched_slurm_await_snapshot(host.backend, ticket, LONGEST_WAIT_NS));
}

void assert_outcome(uint64_t id, enum lsched_job_outcome outcome, int exit_code, int signal)
{
    const lsched_job_update *last = &host.jobs[id].last;

    if (last->outcome != outcome || last->exit_code != exit_code || last->signal != signal)
        fail_msg("job %d: %s, status %d, signal %d (%s); expected %s, %d, %d", (int)id,
                 lsched_job_outcome_name(last->outcome), last->exit_code, last->signal,
                 last->message, lsched_job_outcome_name(outcome), exit_code, signal);
}

const char *shell(const char *format, ...)
{
    static char output[65536];
    char command[8192];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);

    FILE *pipe = popen(command, "r");
    assert_non_null(pipe);
    size_t length = fread(output, 1, sizeof output - 1, pipe);
    output[length - (length > 0 && output[length - 1] == '\n')] = '\0';
    if (pclose(pipe) != 0)
        fail_msg("%s failed: %s", command, output);
    return output;
}

void await_shell(const char *condition)
{
    shell("n=0; until %s; do [ $((n += 1)) -lt 1200 ] || exit 1; sleep 0.1; done", condition);
}

void administer(const char *verb)
{
    assert_string_equal(
        shell("cd \"$LSCHED_CLUSTER\" && echo %s >admin-request && head -n 1 admin-reply", verb),
        "ok");
}
