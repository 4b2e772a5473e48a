#include "execute.h"

#include "attempt.h"
#include "bundle/bundle.h"
#include "console.h"
#include "flight.h"
#include "mover.h"
#include "progress.h"
#include "queue.h"
#include "report.h"
#include "signals.h"
#include "status/snapshot.h"
#include "stop.h"
#include "updates.h"

#include <poll.h>
#include <stdio.h>

static void on_pending(struct run *run, const struct task *task, const struct update *update)
{
    const lsched_job_update *job = &update->job;
    struct problem problem;

    if (job->wait == LSCHED_WAIT_NEVER) {
        complain(&problem, 0, "Slurm would never start it: %s", job->message);
        lsched_driver_abandon(run->driver, update->assignment.token, problem.message);
    } else if (job->wait == LSCHED_WAIT_HELD) {
        complain(&problem, 0, "job %s is held: %s", job->native_id, job->message);
        report_remark(run, task, problem.message);
    }
}

static void on_job_update(struct run *run, const struct update *update)
{
    const struct task *task = task_with_id(&run->file, update->task);
    uint32_t kind = update->job.kind;

    if (kind == LSCHED_UPDATE_PENDING)
        on_pending(run, task, update);
    if (state_of(run, task)->leads_bundle) {
        bundle_follow(run, task, update);
    } else if (kind == LSCHED_UPDATE_ENDED) {
        struct attempt attempt = attempt_of(run, update);
        attempt_end(run, &attempt);
    } else {
        flight_follow(run, state_of(run, task)->flight, &update->job);
    }
}

static void on_update(struct run *run, const struct update *update)
{
    if (update->kind == LSCHED_DRIVER_ASSIGNED) {
        const struct task *task = task_with_id(&run->file, update->task);
        if (!bundle_start(run, task, &update->assignment))
            attempt_start(run, task, &update->assignment);
    } else if (update->kind == LSCHED_DRIVER_UPDATE && update->job.kind == LSCHED_UPDATE_NOTICE) {
        say("warning: %s", update->job.message);
    } else if (update->kind == LSCHED_DRIVER_UPDATE) {
        on_job_update(run, update);
    }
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

/* Gives the time until there is more of that to do. */
static int64_t keep_people_informed(struct run *run, struct progress *progress, bool has_news)
{
    if (take_request_to_list())
        report_running(run);
    return sooner(progress_update(run, progress), snapshot_update(run, has_news));
}

void execute(struct run *run)
{
    struct progress progress = {0};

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
            on_update(run, &update);

        bool has_news = status == LSCHED_OK;
        has_news |= mover_step(run);
        has_news |= bundles_step(run);
        int64_t timeout_ns = keep_people_informed(run, &progress, has_news);
        if (has_news || run->first_update != NULL)
            continue;
        if (run->is_holding)
            queue_release_all(run);
        else if (lsched_driver_is_idle(run->driver) && !mover_is_busy(run->mover))
            break;
        else
            sleep_until_due(run, sooner(timeout_ns, bundles_timeout_ns(run)));
    }
    console_meanwhile(NULL, NULL);
    updates_discard(run);
    console_erase();
    report_stuck(run);
    for (size_t i = 0; i < run->file.count; i++)
        flight_end(run, &run->file.tasks[i]);
}
