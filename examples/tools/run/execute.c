#include "execute.h"

#include "attempt.h"
#include "console.h"
#include "mover.h"
#include "plan.h"
#include "progress.h"
#include "report.h"
#include "signals.h"
#include "updates.h"

#include <poll.h>
#include <stdio.h>

/* Jobs on Slurm go on without us, and what has not been recorded is adopted by the next run. */
static bool must_leave(const struct run *run)
{
    return interruptions() > 1 || (run->options.slurm && terminal_is_gone() && !run->stopping);
}

static void on_pending(struct run *run, const struct update *update, struct progress *progress)
{
    const lsched_job_update *job = &update->job;
    struct problem problem;

    progress->pending = update->task;
    snprintf(progress->pending_reason, sizeof progress->pending_reason, "%s", job->message);
    if (job->wait == LSCHED_WAIT_NEVER) {
        complain(&problem, 0, "Slurm would never start it: %s", job->message);
        lsched_driver_abandon(run->driver, update->assignment.token, problem.message);
    } else if (job->wait == LSCHED_WAIT_HELD) {
        complain(&problem, 0, "job %s is held: %s", job->native_id, job->message);
        report_remark(run, task_on_line(&run->file, update->task), problem.message);
    }
}

static void on_end(struct run *run, const struct update *update)
{
    struct attempt attempt = attempt_end(run, update);

    if (must_leave(run) && !attempt_succeeded(&attempt))
        return;
    if (run->mover != NULL)
        mover_add(run, &attempt);
    else
        attempt_conclude(run, &attempt);
}

static void on_job_update(struct run *run, const struct update *update, struct progress *progress)
{
    const lsched_job_update *job = &update->job;

    if (job->kind == LSCHED_UPDATE_NOTICE)
        say("warning: %s", job->message);
    else if (job->kind == LSCHED_UPDATE_PENDING)
        on_pending(run, update, progress);
    else if (job->kind == LSCHED_UPDATE_ENDED)
        on_end(run, update);
}

static void on_update(struct run *run, const struct update *update, struct progress *progress)
{
    if (update->kind == LSCHED_DRIVER_ASSIGNED)
        attempt_start(run, task_on_line(&run->file, update->task), &update->assignment);
    else if (update->kind == LSCHED_DRIVER_UPDATE)
        on_job_update(run, update, progress);
    else if (update->kind == LSCHED_DRIVER_DECISION && !run->stopping &&
             update->decision.kind == LSCHED_EVENT_DEPENDENCY_FAILED)
        set_fate(run, task_on_line(&run->file, update->task), FATE_SKIPPED);
}

static void stop_if_asked(struct run *run)
{
    if (run->stopping || !(run->is_broken || interruptions() > 0 || terminal_is_gone()))
        return;
    run->stopping = true;
    lsched_driver_stop(run->driver);
    if (interruptions() > 0)
        say("stopping the tasks; interrupt again to leave at once");
}

static int64_t sooner(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static void sleep_until_due(const struct run *run, int64_t timeout_ns)
{
    struct pollfd watched[] = {{.fd = signals_descriptor(), .events = POLLIN},
                               {.fd = lsched_backend_descriptor(run->backend), .events = POLLIN},
                               {.fd = lsched_backend_descriptor(run->helpers), .events = POLLIN}};

    timeout_ns = sooner(timeout_ns, lsched_driver_timeout_ns(run->driver));
    timeout_ns = sooner(timeout_ns, lsched_backend_timeout_ns(run->helpers));
    timeout_ns = sooner(timeout_ns, LSCHED_HOUR);
    poll(watched, COUNT_OF(watched),
         (int)((timeout_ns + LSCHED_MILLISECOND - 1) / LSCHED_MILLISECOND));
    if (watched[0].revents != 0)
        signals_drain();
}

static void tend_jobs(void *run)
{
    updates_put_by(run);
}

void execute(struct run *run)
{
    struct progress progress = {0};
    bool is_holding = run->adopts;

    console_meanwhile(tend_jobs, run);
    while (!must_leave(run)) {
        struct update update;
        stop_if_asked(run);

        lsched_status status = updates_take(run, &update);
        if (status < 0) {
            run->is_broken = true;
            say("%s", lsched_driver_last_error(run->driver));
            break;
        }
        if (status == LSCHED_OK)
            on_update(run, &update, &progress);

        bool has_moved = mover_step(run);
        int64_t until_redraw_ns = progress_update(run, &progress);
        if (status == LSCHED_OK || has_moved || run->first_update != NULL)
            continue;
        if (is_holding) {
            is_holding = false;
            run->is_broken |= !plan_release(run);
        } else if (lsched_driver_is_idle(run->driver) && !mover_is_busy(run->mover)) {
            break;
        } else {
            sleep_until_due(run, until_redraw_ns);
        }
    }
    console_meanwhile(NULL, NULL);
    updates_discard(run);
    console_erase();
}
