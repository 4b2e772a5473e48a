/* Each task runs as it would locally, so it gets its own time limit, status and measures. */
#include "bundle/runner.h"

#include "bundle/folder.h"
#include "console.h"
#include "files.h"
#include "signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIGNAL_SPREAD_MS = 1000
};

static bool died_of(const lsched_job_update *end, int number)
{
    return end->signal == number || end->exit_code == 128 + number;
}

/* False if the whole job is being ended, since only Slurm knows why. */
static bool run_job(lsched_backend *backend, const lsched_job_spec *job, lsched_job_update *end)
{
    if (lsched_backend_submit(backend, job) != LSCHED_OK) {
        *end = (lsched_job_update){.outcome = LSCHED_OUTCOME_NOT_STARTED, .exit_code = -1};
        snprintf(end->message, sizeof end->message, "%s", lsched_backend_last_error(backend));
        return true;
    }
    for (*end = (lsched_job_update){.size = sizeof *end}; end->kind != LSCHED_UPDATE_ENDED;) {
        if (interruptions() > 0)
            lsched_backend_cancel_all(backend);
        lsched_backend_wait(backend, LSCHED_SECOND);
        lsched_backend_next_update(backend, end);
    }

    /* Slurm signals a job's processes one by one. If the task was first, our turn is about to
     * come, and the next task must not be claimed meanwhile. */
    if (end->outcome != LSCHED_OUTCOME_TIMED_OUT &&
        (died_of(end, SIGTERM) || died_of(end, SIGKILL)))
        poll(&(struct pollfd){.fd = signals_descriptor(), .events = POLLIN}, 1, SIGNAL_SPREAD_MS);
    return interruptions() == 0;
}

static bool run_seats(lsched_backend *backend, const char *folder, struct fields *tasks)
{
    const char *node = getenv("SLURMD_NODENAME");
    bool ok = true;

    for (size_t seat = 0; ok && has_field(tasks) && interruptions() == 0; seat++) {
        lsched_job_update end;
        lsched_job_spec job;
        const char **lists = take_job(tasks, &job);
        int failure = seat_claim(folder, seat, node != NULL ? node : "");
        if (failure == 0 && run_job(backend, &job, &end) && !seat_write_end(folder, seat, &end))
            failure = errno;
        if (failure != 0 && failure != EEXIST)
            ok = fail("cannot write in %s: %s", folder, strerror(failure));
        free(lists);
    }
    return ok && interruptions() == 0;
}

int run_bundle(const char *folder)
{
    struct fields tasks = read_fields(path_of("%s/tasks", folder).text);
    lsched_local_options options = {.size = sizeof options, .grace_ns = take_number(&tasks)};
    lsched_backend *backend = NULL;
    lsched_error error;
    bool ok = (tasks.bytes != NULL || fail("cannot read %s/tasks: %s", folder, strerror(errno))) &&
              (signals_catch() || fail("cannot catch signals: %s", strerror(errno))) &&
              (lsched_local_create(&options, &backend, &error) == LSCHED_OK ||
               fail("%s", error.message)) &&
              run_seats(backend, folder, &tasks);

    lsched_backend_destroy(backend);
    free(tasks.bytes);
    return ok ? 0 : 1;
}
