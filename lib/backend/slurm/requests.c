#include "backend/slurm/requests.h"

#include <inttypes.h>

static void ask_for_snapshot(struct requests *requests)
{
    requests->are_open = true;
    lsched__pace_want(requests->pace, requests->pace->begun + 1);
    lsched__pace_hurry(requests->pace, 0);
}

static void answer_done(struct requests *requests, struct slurm_job *slurm_job)
{
    lsched_backend *backend = requests->context->backend;
    struct job *job = &slurm_job->job;

    if (job->action == LSCHED_ACTION_HOLD)
        lsched__job_pending(backend, job, LSCHED_WAIT_HELD,
                            job->native_id[0] != '\0' ? REASON_HELD
                                                      : "held, and not submitted yet");
    else if (job->action == LSCHED_ACTION_RELEASE && job->wait == LSCHED_WAIT_HELD)
        lsched__job_pending(backend, job, LSCHED_WAIT_TURN, "released");
    else if (job->action == LSCHED_ACTION_SUSPEND || job->action == LSCHED_ACTION_RESUME)
        job->suspended = job->action == LSCHED_ACTION_SUSPEND;
    lsched__job_answer(backend, job, LSCHED_ANSWER_DONE, NULL);
    lsched__pace_quicken(requests->pace);
}

/* A job that Slurm does not have yet is held by the options that it will be sent with. */
static void answer_unsent(struct requests *requests, struct slurm_job *job)
{
    if (lsched__job_answer_by_state(requests->context->backend, &job->job))
        return;
    if (job->phase == PHASE_READY)
        lsched__jobs_make_fresh(requests->jobs, job);
    answer_done(requests, job);
}

void lsched__requests_add(struct requests *requests, struct slurm_job *job)
{
    enum lsched_job_action action = job->job.action;

    if (!job->job.started && (action == LSCHED_ACTION_HOLD || action == LSCHED_ACTION_RELEASE))
        job->hold_wish = action;
    if (lsched__phase_traits(job->phase)->is_unsent)
        answer_unsent(requests, job);
    else
        ask_for_snapshot(requests);
}

static void review(struct requests *requests, struct slurm_job *job, const char *failure)
{
    lsched_backend *backend = requests->context->backend;

    if (lsched__phase_traits(job->phase)->is_unsent) {
        answer_unsent(requests, job);
    } else if (failure != NULL) {
        lsched__job_answer(backend, &job->job, LSCHED_ANSWER_UNREACHABLE, failure);
    } else if (!lsched__jobs_is_listed(requests->jobs, job) || job->phase != PHASE_FOLLOWED) {
        requests->are_open = true;
        if (job->history.missed_at_ns == 0) /* It is on its way, and not gone. */
            ask_for_snapshot(requests);
    } else if (job->listing.wait == 0 && !job->job.started) {
        if (job->job.action == LSCHED_ACTION_HOLD || job->job.action == LSCHED_ACTION_RELEASE)
            lsched__job_answer(backend, &job->job, LSCHED_ANSWER_WRONG_STATE, "it is starting");
        else
            lsched__job_answer_by_state(backend, &job->job);
    } else if (job->listing.wait != 0 && job->job.started) { /* It started during the snapshot. */
        ask_for_snapshot(requests);
    } else if (!lsched__job_answer_by_state(backend, &job->job)) {
        job->is_cleared = true;
        requests->cleared++;
    }
}

void lsched__requests_review(struct requests *requests, const char *failure)
{
    requests->cleared = 0;
    if (!requests->are_open)
        return;
    requests->are_open = false;
    requests->cleared_at_ns = requests->context->now_ns;
    for (struct slurm_job *job = requests->jobs->all; job != NULL; job = job->hh.next) {
        job->is_cleared = false;
        if (job->job.action != 0)
            review(requests, job, failure);
    }
}

static struct slurm_job *first_cleared(const struct requests *requests)
{
    struct slurm_job *job = requests->cleared > 0 ? requests->jobs->followed : NULL;

    while (job != NULL && !(job->is_cleared && job->phase == PHASE_FOLLOWED))
        job = job->next;
    return job;
}

bool lsched__requests_are_busy(const struct requests *requests)
{
    return requests->activity.running > 0 || first_cleared(requests) != NULL;
}

static int64_t due(const struct activity *activity)
{
    const struct requests *requests = CONTAINER_OF(activity, struct requests, activity);

    return activity->running == 0 && first_cleared(requests) != NULL ? 0 : LSCHED_NEVER;
}

/* An administrator's plain "hold" is one that the job's owner cannot release. */
static void prepare(struct activity *activity, size_t slot, struct command_draft *draft)
{
    static const char commands[][20] = {[LSCHED_ACTION_HOLD] = "scontrol uhold",
                                        [LSCHED_ACTION_RELEASE] = "scontrol release",
                                        [LSCHED_ACTION_SUSPEND] = "scontrol suspend",
                                        [LSCHED_ACTION_RESUME] = "scontrol resume",
                                        [LSCHED_ACTION_SIGNAL] = "scancel --full"};
    struct requests *requests = CONTAINER_OF(activity, struct requests, activity);
    struct slurm_job *job = first_cleared(requests);

    (void)slot;
    lsched__draft_add(draft, commands[job->job.action]);
    if (job->job.action == LSCHED_ACTION_SIGNAL) {
        lsched__text_format(&draft->words, "--signal=%d", job->job.action_signal);
        lsched__text_end_word(&draft->words);
    }
    lsched__draft_add(draft, job->job.native_id);
    job->is_cleared = false;
    requests->cleared--;
    requests->sent = job->handle;
}

static enum lsched_job_answer answer_in(const struct command *command)
{
    struct span errors = lsched__text_span(&command->errors);

    if (command->result != COMMAND_REFUSED || lsched__classify_refusal(errors) == REFUSAL_OUTAGE)
        return LSCHED_ANSWER_UNREACHABLE;
    return lsched__span_contains(errors, "denied") || lsched__span_contains(errors, "user id")
               ? LSCHED_ANSWER_DENIED
               : LSCHED_ANSWER_WRONG_STATE;
}

static void finish(struct activity *activity, size_t slot, struct command *command)
{
    struct requests *requests = CONTAINER_OF(activity, struct requests, activity);
    struct slurm_context *context = requests->context;
    struct slurm_job *job = lsched__jobs_find(requests->jobs, requests->sent);

    (void)slot;
    if (job != NULL && job->job.action != 0) {
        if (command->result == COMMAND_SUCCEEDED)
            answer_done(requests, job);
        else
            lsched__job_answer(context->backend, &job->job, answer_in(command),
                               command->complaint.message);
    }
    /* Ids grow old, and polls must go on, however slowly Slurm takes the rest. */
    if (requests->cleared > 0 &&
        context->now_ns - requests->cleared_at_ns > context->options.poll_interval_ns) {
        requests->cleared = 0;
        ask_for_snapshot(requests);
    }
}

void lsched__requests_init(struct requests *requests, struct slurm_context *context,
                           struct poll_pace *pace, struct job_table *jobs)
{
    *requests = (struct requests){.activity = {.due = due, .prepare = prepare, .finish = finish},
                                  .context = context,
                                  .pace = pace,
                                  .jobs = jobs};
}
