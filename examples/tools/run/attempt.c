#include "attempt.h"

#include "console.h"
#include "formats/log_format.h"
#include "job.h"
#include "log.h"
#include "marks.h"
#include "report.h"
#include "timeline.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void attempt_start(struct run *run, const struct task *task, const lsched_assignment *assignment)
{
    uint64_t token = assignment->token;
    struct problem problem;
    struct job job;

    job_describe(run, task, &job);
    if (!mark_attempt(run, task)) {
        run->is_broken = true;
    } else if (run->options.scratch != NULL && mkdir(job.directory.text, 0777) != 0 &&
               errno != EEXIST) {
        complain(&problem, 0, "cannot make a folder in %s: %s", run->scratch.text, strerror(errno));
        lsched_driver_abandon(run->driver, token, problem.message);
    } else if (lsched_driver_start(run->driver, token, &job.spec) != LSCHED_OK) {
        lsched_driver_abandon(run->driver, token, lsched_driver_last_error(run->driver));
    }
}

void attempt_spoil(struct attempt *attempt, const char *outcome, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(attempt->end.message, sizeof attempt->end.message, format, arguments);
    va_end(arguments);
    attempt->outcome = outcome;
}

bool attempt_succeeded(const struct attempt *attempt)
{
    return strcmp(attempt->outcome, LOG_SUCCESS) == 0;
}

static void lose_output(struct run *run, struct attempt *attempt, const char *place, int failure)
{
    if (!run->is_broken)
        say("cannot write to %s: %s", place, strerror(failure));
    run->is_broken = true;
    if (attempt_succeeded(attempt))
        attempt_spoil(attempt, "output lost", "its output could not be written");
}

static void show_output(struct run *run, struct attempt *attempt, int stream, const char *name)
{
    int failure = console_copy(output_path(run, attempt->task, stream).text, stream);

    if (failure != 0)
        lose_output(run, attempt, name, failure);
}

struct attempt attempt_end(struct run *run, const struct update *update)
{
    uint32_t outcome = update->job.outcome;
    int64_t age_ns = read_clock(CLOCK_MONOTONIC) - update->seen_ns;
    struct attempt attempt = {.task = task_on_line(&run->file, update->task),
                              .assignment = update->assignment,
                              .end = update->job,
                              .outcome = outcome == LSCHED_OUTCOME_SUCCEEDED
                                             ? LOG_SUCCESS
                                             : lsched_job_outcome_name(outcome),
                              .ended_ns = read_clock(CLOCK_REALTIME) - age_ns,
                              .is_current = update->state != LSCHED_TASK_CANCELLED};

    /* The task had nowhere to complain of this, and may not have noticed. */
    if (is_full(run->workspace.text))
        lose_output(run, &attempt, run->workspace.text, ENOSPC);
    show_output(run, &attempt, STDOUT_FILENO, "standard output");
    show_output(run, &attempt, STDERR_FILENO, "standard error");
    timeline_add(run, attempt.task, TRACK_TASKS, update->seen_ns - attempt.end.run_time_ns,
                 update->seen_ns, attempt.outcome);
    return attempt;
}

/* The scheduler forgets a task's QOS when the task ends, as a cancelled one has. */
static const char *qos_of(struct run *run, const struct attempt *attempt)
{
    const char *own = task_read(attempt->task, &run->request)->qos;

    if (own != NULL)
        return own;
    if (attempt->assignment.grant.milligpus > 0 && run->options.gpu_qos != NULL)
        return run->options.gpu_qos;
    return run->options.cpu_qos;
}

/* Gives whether the task will run again. */
static bool settle(struct run *run, const struct attempt *attempt, bool was_adopted)
{
    /* --retries counts attempts, whoever was at fault. */
    lsched_requeue retry = {.size = sizeof retry, .cause = LSCHED_CAUSE_FAILURE};
    uint32_t outcome = attempt->end.outcome, state;

    if (was_adopted && outcome == LSCHED_OUTCOME_CANCELLED) {
        /* It was stopped with the earlier run, and this one is to finish it. */
        outcome = LSCHED_OUTCOME_PREEMPTED;
        retry.cause = LSCHED_CAUSE_PREEMPTION;
    } else if (!attempt_succeeded(attempt) &&
               (outcome == LSCHED_OUTCOME_SUCCEEDED || run->stopping)) {
        /* We spoilt it ourselves, or are leaving: it fails for good. */
        outcome = LSCHED_OUTCOME_CANCELLED;
    }
    return lsched_driver_settle(run->driver, attempt->assignment.task, attempt->assignment.token,
                                outcome, &retry, &state) == LSCHED_OK &&
           state == LSCHED_TASK_QUEUED;
}

void attempt_conclude(struct run *run, const struct attempt *attempt)
{
    const struct task *task = attempt->task;
    struct task_state *state = state_of(run, task);
    bool was_adopted = state->left_on_slurm;

    /* An attempt that is not in the log keeps its marks and its number, for the next run. */
    if (log_append(run, attempt, qos_of(run, attempt))) {
        clear_attempt(run, task);
        state->attempts++;
        state->left_on_slurm = false;
    } else {
        run->is_broken = true;
    }

    bool runs_again = attempt->is_current && settle(run, attempt, was_adopted);
    if (attempt_succeeded(attempt)) {
        set_fate(run, task, FATE_SUCCEEDED);
    } else if (!attempt->is_current && attempt->end.outcome == LSCHED_OUTCOME_CANCELLED) {
        set_fate(run, task, FATE_CANCELLED);
    } else if (runs_again) {
        report_retry(run, task, attempt->end.message);
    } else {
        report_failure(run, task, attempt->end.message);
    }
}
