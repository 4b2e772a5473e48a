#include "attempt.h"

#include "advice.h"
#include "bundle/bundle.h"
#include "console.h"
#include "flight.h"
#include "formats/log_format.h"
#include "job.h"
#include "log.h"
#include "marks.h"
#include "memory.h"
#include "mover.h"
#include "output.h"
#include "queue.h"
#include "report.h"
#include "stages.h"
#include "stop.h"
#include "timeline.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool attempt_prepare(struct run *run, const struct task *task, const char *seat,
                     struct problem *problem)
{
    if (!mark_attempt(run, task, seat)) {
        run->is_broken = true;
        return complain(problem, 0, "cannot write in %s", run->workspace.text);
    }
    if (!state_of(run, task)->left_on_slurm)
        output_prepare(run, task);
    return run->options.scratch == NULL || mkdir(scratch_path(run, task).text, 0777) == 0 ||
           errno == EEXIST ||
           complain(problem, 0, "cannot make a folder in %s: %s", run->scratch.text,
                    strerror(errno));
}

void attempt_withdraw(struct run *run, const struct task *task)
{
    if (run->options.scratch != NULL)
        rmdir(scratch_path(run, task).text);
    output_clear(run, task);
    clear_attempt(run, task);
    state_of(run, task)->left_on_slurm = false;
    flight_end(run, task);
    queue_review(run, task);
}

void attempt_start(struct run *run, const struct task *task, const lsched_assignment *assignment)
{
    uint64_t token = assignment->token;
    struct problem problem;
    struct job job;

    flight_begin(run, task, token);
    job_describe(run, task, false, &job);
    job_set_memory(&job, assignment->grant.memory_bytes);
    if (!attempt_prepare(run, task, NULL, &problem))
        lsched_driver_abandon(run->driver, token, problem.message);
    else if (lsched_driver_start(run->driver, token, &job.spec) != LSCHED_OK)
        lsched_driver_abandon(run->driver, token, lsched_driver_last_error(run->driver));
    job_free(&job);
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

static bool is_victim(const struct run *run, uint64_t task)
{
    lsched_task_info info = {.size = sizeof info};

    return lsched_task_get(run->scheduler, task, &info) == LSCHED_OK &&
           (info.flags & LSCHED_TASK_FLAG_PREEMPTED) != 0;
}

struct attempt attempt_of(const struct run *run, const struct update *update)
{
    int64_t age_ns = read_clock(CLOCK_MONOTONIC) - update->seen_ns;

    struct attempt attempt = {.task = task_with_id(&run->file, update->task),
                              .assignment = update->assignment,
                              .end = update->job,
                              .ended_ns = read_clock(CLOCK_REALTIME) - age_ns,
                              .holds_grant = update->state != LSCHED_TASK_CANCELLED,
                              .was_stopped = update->state == LSCHED_TASK_CANCELLED,
                              .gave_way = is_victim(run, update->assignment.task)};

    /* It ran into our bar before the cancel reached it. */
    if (attempt.was_stopped && attempt.end.outcome == LSCHED_OUTCOME_NOT_STARTED)
        attempt.end.outcome = LSCHED_OUTCOME_CANCELLED;
    return attempt;
}

static void show_output(struct run *run, struct attempt *attempt)
{
    const char *place;
    int failure = output_show(run, attempt->task, &place);

    if (failure == 0)
        return;
    if (!run->is_broken)
        say("cannot write to %s: %s", place, strerror(failure));
    run->is_broken = true;
    if (attempt_succeeded(attempt))
        attempt_spoil(attempt, "output lost", "its output could not be written");
}

/* Before it had reached Slurm or the system. Thousands may wait in the backend, and a record of
 * each would say nothing. */
static bool was_taken_back(const struct run *run, const struct attempt *attempt)
{
    const struct task_state *state = state_of(run, attempt->task);

    return attempt->was_stopped && attempt->end.outcome == LSCHED_OUTCOME_CANCELLED &&
           attempt->end.native_id[0] == '\0' && state->flight->bundle == NULL &&
           !state->left_on_slurm && !must_leave(run);
}

void attempt_end(struct run *run, struct attempt *attempt)
{
    uint32_t outcome = attempt->end.outcome;
    int64_t ended_ns = attempt->ended_ns - read_clock(CLOCK_REALTIME) + read_clock(CLOCK_MONOTONIC);

    if (was_taken_back(run, attempt)) {
        attempt_withdraw(run, attempt->task);
        return;
    }
    attempt->outcome =
        outcome == LSCHED_OUTCOME_SUCCEEDED ? LOG_SUCCESS : lsched_job_outcome_name(outcome);
    show_output(run, attempt);
    timeline_add(run, attempt->task, TRACK_TASKS, ended_ns - attempt->end.run_time_ns, ended_ns,
                 attempt->outcome);
    if (must_leave(run) && !attempt_succeeded(attempt))
        return;
    if (run->mover != NULL)
        mover_add(run, attempt);
    else
        attempt_conclude(run, attempt);
}

/* The scheduler forgets a task's QOS when the task ends, as a cancelled one has. */
static const char *qos_of(struct run *run, const struct attempt *attempt)
{
    const char *own = own_qos(run, task_read(attempt->task, &run->request));

    if (own != NULL)
        return own;
    if (attempt->assignment.grant.milligpus > 0 && run->options.gpu_qos != NULL)
        return run->options.gpu_qos;
    return run->options.cpu_qos;
}

/* Decides whether a task that did not succeed runs again, and charges it the retry. */
static bool grant_retry(struct run *run, const struct attempt *attempt)
{
    struct task_state *state = state_of(run, attempt->task);
    uint32_t outcome = attempt->end.outcome;

    /* If the job succeeded, we spoilt it ourselves. */
    if (attempt->was_stopped || run->stopping || run->draining ||
        outcome == LSCHED_OUTCOME_SUCCEEDED || outcome == LSCHED_OUTCOME_NOT_STARTED)
        return false;

    /* An adopted job was stopped with the earlier run, and this one is to finish it. */
    if (outcome == LSCHED_OUTCOME_CANCELLED)
        return state->left_on_slurm;
    if (attempt->gave_way || memory_was_our_guess(run, attempt))
        return true;
    if (state->retries == run->options.retries)
        return false;
    state->retries++;
    return true;
}

static void settle(struct run *run, const lsched_assignment *assignment, uint32_t outcome)
{
    lsched_requeue retry = {.size = sizeof retry, .cause = LSCHED_CAUSE_PREEMPTION};

    lsched_driver_settle(run->driver, assignment->task, assignment->token, outcome, &retry, NULL);
}

void attempt_requeue(struct run *run, const lsched_assignment *assignment)
{
    settle(run, assignment, LSCHED_OUTCOME_PREEMPTED);
}

static void record(struct run *run, const struct attempt *attempt)
{
    const struct task *task = attempt->task;
    struct task_state *state = state_of(run, task);

    /* An attempt that is not in the log keeps its marks and its number, for the next run. */
    if (log_append(run, attempt, qos_of(run, attempt))) {
        output_clear(run, task);
        clear_attempt(run, task);
        state->attempts++;
        state->left_on_slurm = false;
    } else {
        run->is_broken = true;
    }
    for (uint32_t i = 0; i < COUNT_OF(run->held); i++)
        run->held[i] += (double)lsched_resources_get(&attempt->assignment.grant, i) *
                        (double)attempt->end.run_time_ns / LSCHED_SECOND;
    if (attempt_succeeded(attempt)) {
        memory_learn(run, attempt);
        advice_note(run, attempt);
    }
}

static void conclude_failure(struct run *run, const struct attempt *attempt)
{
    bool runs_again = grant_retry(run, attempt);
    struct output_files files = output_keep(run, attempt, runs_again);

    record(run, attempt);
    if (runs_again && attempt->holds_grant)
        attempt_requeue(run, &attempt->assignment);
    if (runs_again) {
        memory_raise_if_short(run, attempt);
        report_retry(run, attempt, &files);
    } else {
        set_fate(run, attempt->task, FATE_FAILED);
        report_failure(run, attempt, &files);
    }
}

void attempt_conclude(struct run *run, const struct attempt *attempt)
{
    const struct task *task = attempt->task;
    struct task_state *state = state_of(run, task);
    struct bundle *bundle = state->flight->bundle;
    bool succeeded = attempt_succeeded(attempt);

    if (succeeded || (attempt->was_stopped && attempt->end.outcome == LSCHED_OUTCOME_CANCELLED)) {
        record(run, attempt);
        set_fate(run, task, succeeded ? FATE_SUCCEEDED : FATE_CANCELLED);
    } else {
        conclude_failure(run, attempt);
    }
    flight_end(run, task);
    if (bundle != NULL)
        bundle_leave(run, bundle);

    if (attempt->holds_grant && state->fate != FATE_OPEN)
        settle(run, &attempt->assignment,
               succeeded ? LSCHED_OUTCOME_SUCCEEDED : LSCHED_OUTCOME_CANCELLED);
    else
        queue_review(run, task);
    if (state->fate != FATE_OPEN && state->fate != FATE_CANCELLED && !run->stopping)
        stages_pass_on(run, task, queue_review);
}
