/* A job's state, and changing it. */
#include "selection.h"

#include <stdlib.h>
#include <string.h>

/* A job that was terminated should not be called running. But Slurm may give it long to die. */
#define DYING_PATIENCE_NS (5 * LSCHED_SECOND)

static const struct action {
    enum lsched_job_action ours;
    int wrong_state;
} actions[] = {
    [DRMAA_CONTROL_SUSPEND] = {LSCHED_ACTION_SUSPEND, DRMAA_ERRNO_SUSPEND_INCONSISTENT_STATE},
    [DRMAA_CONTROL_RESUME] = {LSCHED_ACTION_RESUME, DRMAA_ERRNO_RESUME_INCONSISTENT_STATE},
    [DRMAA_CONTROL_HOLD] = {LSCHED_ACTION_HOLD, DRMAA_ERRNO_HOLD_INCONSISTENT_STATE},
    [DRMAA_CONTROL_RELEASE] = {LSCHED_ACTION_RELEASE, DRMAA_ERRNO_RELEASE_INCONSISTENT_STATE}};

static int state_of(struct session *session, const struct record *record)
{
    if (record->outcome != 0)
        return record->outcome == LSCHED_OUTCOME_SUCCEEDED ? DRMAA_PS_DONE : DRMAA_PS_FAILED;

    uint32_t state = session->place->kind->state(session->place, record);
    if (state == LSCHED_JOB_STATE_SUSPENDED)
        return record->is_suspended ? DRMAA_PS_USER_SUSPENDED : DRMAA_PS_SYSTEM_SUSPENDED;
    if (state == LSCHED_JOB_STATE_RUNNING ||
        (state == LSCHED_JOB_STATE_ENDED && record->has_started))
        return DRMAA_PS_RUNNING;
    if (record->is_held ||
        (record->wait == LSCHED_WAIT_HELD && strstr(record_message(record), "JobHeldUser") != NULL))
        return DRMAA_PS_USER_ON_HOLD;
    if (record->wait == LSCHED_WAIT_HELD || record->wait == LSCHED_WAIT_NEVER)
        return DRMAA_PS_SYSTEM_ON_HOLD;
    return DRMAA_PS_QUEUED_ACTIVE;
}

static int read_state(struct session *session, const char *id, int *state, struct diagnosis why)
{
    int64_t deadline_ns = deadline_after(DYING_PATIENCE_NS);
    struct record *record;

    if (state == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the place for the state is NULL");
    TRY(select_job(session, id, &record, why));
    while (record->is_cancelled && record->outcome == 0 &&
           session_await(session, deadline_ns, (struct diagnosis){0}) == DRMAA_ERRNO_SUCCESS)
        continue;
    *state = state_of(session, record);
    return DRMAA_ERRNO_SUCCESS;
}

static int await_answer(struct session *session, const struct record *record, int64_t deadline_ns,
                        struct diagnosis why)
{
    int code = session_await(session, deadline_ns, why);

    if (code == DRMAA_ERRNO_EXIT_TIMEOUT)
        return FAIL(why, DRM_COMMUNICATION_FAILURE, "Slurm does not answer about job %s",
                    record->id);
    return code;
}

/* The standard calls it an error to release a job that is not held, or resume one that runs. */
static const char *objection(struct session *session, const struct record *record,
                             enum lsched_job_action action)
{
    int state = state_of(session, record);

    if (record->outcome != 0)
        return "it has ended";
    if (record->is_cancelled)
        return "it is being terminated";
    if (action == LSCHED_ACTION_RELEASE && state != DRMAA_PS_USER_ON_HOLD &&
        state != DRMAA_PS_SYSTEM_ON_HOLD)
        return "it is not held";
    if (action == LSCHED_ACTION_RESUME && state != DRMAA_PS_USER_SUSPENDED &&
        state != DRMAA_PS_SYSTEM_SUSPENDED)
        return "it is not suspended";
    return NULL;
}

static void ask(struct session *session, struct record *record, enum lsched_job_action action,
                struct reply *reply)
{
    const char *refused = objection(session, record, action);

    if (refused == NULL) {
        record->action = action;
        record->reply = reply;
        if (session->place->kind->control(session->place, record) == LSCHED_OK) {
            session_ring(session);
            return;
        }
        record->action = 0;
        record->reply = NULL;
        refused = lsched_backend_last_error(session->place->backend);
    }
    reply->answer = LSCHED_ANSWER_WRONG_STATE;
    snprintf(reply->message, sizeof reply->message, "%.199s", refused);
}

/* All are asked before any answer is awaited, so that one look at the queue serves them all. */
static int act(struct session *session, struct selection jobs, const struct action *action,
               bool is_for_all, struct reply *replies, struct diagnosis why)
{
    int64_t deadline_ns = deadline_after(session->patience_ns);

    for (size_t i = 0; i < jobs.count; i++) {
        while (jobs.records[i]->action != 0) /* Another thread's. */
            TRY(await_answer(session, jobs.records[i], deadline_ns, why));
        ask(session, jobs.records[i], action->ours, &replies[i]);
    }
    for (size_t i = 0; i < jobs.count; i++) {
        const struct reply *reply = &replies[i];
        const char *id = jobs.records[i]->id;

        deadline_ns = deadline_after(session->patience_ns);
        while (reply->answer == 0)
            TRY(await_answer(session, jobs.records[i], deadline_ns, why));
        if (reply->answer == LSCHED_ANSWER_DONE ||
            (reply->answer == LSCHED_ANSWER_WRONG_STATE && is_for_all))
            continue;
        explain(why, "job %s: %s", id, reply->message);
        if (reply->answer == LSCHED_ANSWER_WRONG_STATE)
            return action->wrong_state;
        return reply->answer == LSCHED_ANSWER_DENIED ? DRMAA_ERRNO_AUTH_FAILURE
                                                     : DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE;
    }
    return DRMAA_ERRNO_SUCCESS;
}

static int apply(struct session *session, struct selection jobs, int action, bool is_for_all,
                 struct diagnosis why)
{
    if (action == DRMAA_CONTROL_TERMINATE) {
        for (size_t i = 0; i < jobs.count; i++)
            session_cancel(session, jobs.records[i]);
        return DRMAA_ERRNO_SUCCESS;
    }

    struct reply *replies = calloc(jobs.count + 1, sizeof *replies);
    if (replies == NULL)
        return OUT_OF_MEMORY(why);

    int code = act(session, jobs, &actions[action], is_for_all, replies, why);
    for (size_t i = 0; i < jobs.count; i++) {
        if (jobs.records[i]->reply == &replies[i])
            jobs.records[i]->reply = NULL;
    }
    free(replies);
    return code;
}

static int control(struct session *session, const char *id, int action, struct diagnosis why)
{
    struct selection jobs;

    if (id == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the job's id is NULL");
    if (action < DRMAA_CONTROL_SUSPEND || action > DRMAA_CONTROL_TERMINATE)
        return FAIL(why, INVALID_ARGUMENT, "%d is no action", action);

    int code = select_jobs(session, (const char *const[]){id, NULL}, &jobs, why);
    if (code == DRMAA_ERRNO_SUCCESS)
        code = apply(session, jobs, action, strcmp(id, DRMAA_JOB_IDS_SESSION_ALL) == 0, why);
    free(jobs.records);
    return code;
}

int drmaa_job_ps(const char *job_id, int *remote_ps, char *error_diagnosis, size_t error_diag_len)
{
    IN_SESSION(read_state(session, job_id, remote_ps, DIAGNOSIS));
}

int drmaa_control(const char *jobid, int action, char *error_diagnosis, size_t error_diag_len)
{
    IN_SESSION(control(session, jobid, action, DIAGNOSIS));
}
