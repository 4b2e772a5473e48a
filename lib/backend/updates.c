/* Turns what a kind of backend reports into the updates that the host takes. */
#include "backend/backend.h"

#include "base/error.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utlist.h>

const char *lsched_job_outcome_name(uint32_t outcome)
{
    static const char names[][16] = {"unknown",   "succeeded", "failed",        "killed",
                                     "cancelled", "timed out", "out of memory", "node failed",
                                     "preempted", "requeued",  "lost",          "not started"};

    return names[outcome < sizeof names / sizeof *names ? outcome : 0];
}

static void note_update(lsched_backend *backend, struct job *job)
{
    if (job->prev == NULL)
        DL_APPEND(backend->updated, job);
}

static void set_held_back(lsched_backend *backend, struct job *job, bool is_held_back)
{
    backend->held_back += (size_t)is_held_back - (size_t)job->is_held_back;
    job->is_held_back = is_held_back;
}

void lsched__job_pending(lsched_backend *backend, struct job *job, enum lsched_job_wait wait,
                         const char *reason)
{
    lsched_error message;

    lsched__say(&message, "%s", reason);
    if (job->started || (job->wait == wait && strcmp(job->message.message, message.message) == 0))
        return;
    job->wait = wait;
    job->message = message;
    job->wait_is_untold = true;
    set_held_back(backend, job, strcmp(reason, REASON_SUBMITTED) != 0);
    note_update(backend, job);
}

void lsched__job_started(lsched_backend *backend, struct job *job)
{
    if (job->started)
        return;
    job->started = true;
    set_held_back(backend, job, false);
    note_update(backend, job);
}

void lsched__job_requeued(lsched_backend *backend, struct job *job)
{
    job->attempt++;
    job->started = job->suspended = false;
    job->start_time_ns = 0;
    job->node[0] = '\0';
    job->wait = 0;
    job->wait_is_untold = false;
    note_update(backend, job);
}

enum lsched_job_state lsched__job_state(const struct job *job)
{
    if (job->ended)
        return LSCHED_JOB_STATE_ENDED;
    if (!job->started)
        return LSCHED_JOB_STATE_PENDING;
    return job->suspended ? LSCHED_JOB_STATE_SUSPENDED : LSCHED_JOB_STATE_RUNNING;
}

void lsched__job_answer(lsched_backend *backend, struct job *job, enum lsched_job_answer answer,
                        const char *why)
{
    static const char words[][12] = {"", "held", "released", "suspended", "resumed", "signalled"};
    lsched_error text;

    if (job->action == 0)
        return;
    if (answer == LSCHED_ANSWER_DONE)
        lsched__say(&text, "%s", words[job->action]);
    else
        lsched__say(&text, "it cannot be %s: %.160s", words[job->action], why);
    lsched__span_copy(lsched__span(text.message), job->answer_text, sizeof job->answer_text);
    job->answer = answer;
    job->action = 0;
    note_update(backend, job);
}

bool lsched__job_answer_by_state(lsched_backend *backend, struct job *job)
{
    enum lsched_job_action action = job->action;
    bool is_for_pending = action == LSCHED_ACTION_HOLD || action == LSCHED_ACTION_RELEASE;

    if (is_for_pending == job->started)
        lsched__job_answer(backend, job, LSCHED_ANSWER_WRONG_STATE,
                           job->started ? "it has started" : "it has not started");
    else if (action == LSCHED_ACTION_SIGNAL && job->suspended)
        lsched__job_answer(backend, job, LSCHED_ANSWER_WRONG_STATE, "it is suspended");
    else if (action == (job->suspended ? LSCHED_ACTION_SUSPEND : LSCHED_ACTION_RESUME))
        lsched__job_answer(backend, job, LSCHED_ANSWER_DONE, NULL);
    return job->action == 0;
}

void lsched__job_ended(lsched_backend *backend, struct job *job, const struct job_end *end)
{
    const char *name = lsched_job_outcome_name(end->outcome);

    if (end->detail != NULL)
        lsched__say(&job->message, "%s", end->detail);
    else if (end->outcome == LSCHED_OUTCOME_FAILED && end->exit_code > 0)
        lsched__say(&job->message, "exited with status %d", end->exit_code);
    else if (end->outcome == LSCHED_OUTCOME_KILLED)
        lsched__say(&job->message, "killed by signal %d", end->signal);
    else
        lsched__say(&job->message, "%s", name);
    lsched__job_answer(backend, job, LSCHED_ANSWER_WRONG_STATE, "it has ended");
    if (!job->started)
        job->start_time_ns = 0;
    job->ended = true;
    set_held_back(backend, job, false);
    job->outcome = end->outcome;
    job->exit_code = end->exit_code;
    job->signal = end->signal;
    job->run_time_ns = end->run_time_ns;
    job->cpu_time_ns = end->cpu_time_ns;
    job->peak_memory_bytes = end->peak_memory_bytes;
    note_update(backend, job);
}

void lsched__notice(lsched_backend *backend, const char *format, ...)
{
    char message[2 * LSCHED_MESSAGE_SIZE];
    va_list arguments;

    if (backend->notice_count == MAX_NOTICES) {
        backend->dropped_notices++;
        return;
    }
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    lsched__say(&backend->notices[(backend->first_notice + backend->notice_count++) % MAX_NOTICES],
                "%s", message);
}

static void take_notice(lsched_backend *backend, lsched_job_update *update)
{
    update->kind = LSCHED_UPDATE_NOTICE;
    if (backend->notice_count == 0) {
        snprintf(update->message, sizeof update->message, "%zu more warnings were dropped",
                 backend->dropped_notices);
        backend->dropped_notices = 0;
        return;
    }
    snprintf(update->message, sizeof update->message, "%s",
             backend->notices[backend->first_notice].message);
    backend->first_notice = (backend->first_notice + 1) % MAX_NOTICES;
    backend->notice_count--;
}

/* The first thing that the host has not been told, or 0. Only an attempt that ran is requeued. */
static uint32_t next_kind(const struct job *job)
{
    if (job->told_attempt < job->attempt)
        return job->told_started ? LSCHED_UPDATE_REQUEUED : LSCHED_UPDATE_STARTED;
    if (job->started && !job->told_started)
        return LSCHED_UPDATE_STARTED;
    if (job->answer != 0)
        return LSCHED_UPDATE_ANSWER;
    if (job->ended)
        return LSCHED_UPDATE_ENDED;
    return job->wait_is_untold && !job->started ? LSCHED_UPDATE_PENDING : 0;
}

static void take_job_update(struct job *job, lsched_job_update *update)
{
    const char *message = job->message.message;

    update->kind = next_kind(job);
    if (update->kind == LSCHED_UPDATE_PENDING) {
        job->wait_is_untold = false;
        update->wait = job->wait;
    } else if (update->kind == LSCHED_UPDATE_STARTED) {
        job->told_started = true;
        message = "started";
    } else if (update->kind == LSCHED_UPDATE_REQUEUED) {
        job->told_started = false;
        job->told_attempt++;
        message = "requeued";
    } else if (update->kind == LSCHED_UPDATE_ANSWER) {
        update->answer = job->answer;
        job->answer = 0;
        message = job->answer_text;
    } else {
        update->outcome = job->outcome;
        update->exit_code = job->exit_code;
        update->signal = job->signal;
        update->run_time_ns = job->run_time_ns;
        update->cpu_time_ns = job->cpu_time_ns;
        update->peak_memory_bytes = job->peak_memory_bytes;
    }
    if (job->started && job->told_started && job->told_attempt == job->attempt) {
        update->start_time_ns = job->start_time_ns;
        memcpy(update->node, job->node, sizeof update->node);
    }
    update->id = job->spec.id;
    update->requeues = job->told_attempt - 1;
    memcpy(update->native_id, job->native_id, sizeof update->native_id);
    memcpy(update->message, message, strlen(message) + 1);
}

struct job *lsched__take_update(lsched_backend *backend, lsched_job_update *update)
{
    struct job *job = backend->updated;

    if (job == NULL || backend->notice_count > 0 || backend->dropped_notices > 0) {
        take_notice(backend, update);
        return NULL;
    }
    take_job_update(job, update);
    if (update->kind == LSCHED_UPDATE_ENDED || next_kind(job) == 0) {
        DL_DELETE(backend->updated, job);
        job->prev = NULL;
    }
    return job;
}
