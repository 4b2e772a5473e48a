#include "stop.h"

#include "bundle/bundle.h"
#include "console.h"
#include "flight.h"
#include "output.h"
#include "signals.h"

bool must_leave(const struct run *run)
{
    return interruptions() > 1 || (run->options.slurm && terminal_is_gone() && !run->stopping);
}

/* A job that we take for pending may have started since, so it is cancelled only once it cannot. */
static void take_back_pending_jobs(struct run *run)
{
    for (size_t i = 0; i < run->file.count; i++) {
        const struct task *task = &run->file.tasks[i];
        const struct flight *flight = run->states[i].flight;
        if (flight != NULL && flight->phase == PHASE_PENDING && flight->bundle == NULL &&
            output_bar(run, task))
            lsched_task_cancel(run->scheduler, id_of(run, task));
    }
}

static void drain(struct run *run, const char *cause)
{
    size_t running = run->phases[PHASE_RUNNING];

    run->draining = true;
    for (size_t i = 0; i < run->node_count; i++)
        lsched_worker_drain(run->scheduler, i + 1);
    bundles_close(run);
    if (run->options.slurm)
        take_back_pending_jobs(run);
    if (running > 0)
        say("%s, so nothing more starts; waiting for %zu running task%s", cause, running,
            plural(running));
    else
        say("%s, so nothing more starts", cause);
}

void stop_if_asked(struct run *run)
{
    size_t failures = run->fates[FATE_FAILED], most = run->options.max_failures;

    if (run->stopping)
        return;
    if (run->is_broken || interruptions() > 0 || terminal_is_gone()) {
        run->stopping = true;
        bundles_close(run);
        lsched_driver_stop(run->driver);
        if (interruptions() > 0)
            say("stopping the tasks; interrupt again to leave at once");
    } else if (!run->draining && is_asked_to_drain()) {
        drain(run, "SIGUSR2 has come");
    } else if (!run->draining && most > 0 && failures >= most && run->fates[FATE_OPEN] > 0) {
        drain(run, path_of("%zu task%s failed", failures, failures == 1 ? " has" : "s have").text);
    }
}
