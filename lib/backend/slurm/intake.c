#include "backend/slurm/intake.h"

/* False if memory ran out. */
static bool make_ready(struct intake *intake, struct slurm_job *job)
{
    struct plan *plan = intake->plan;
    lsched_error why;
    lsched_status status =
        lsched__plan_job(plan, intake->planner, &intake->discovery->cluster, &job->job, &why);

    if (status == LSCHED_OK && job->goes_elsewhere)
        lsched__plan_elsewhere(plan, intake->planner, &intake->discovery->cluster);
    if (status == LSCHED_OK && job->hold_wish != 0)
        status = lsched__plan_hold(plan, job->hold_wish == LSCHED_ACTION_HOLD, &why);
    if (status != LSCHED_OK) {
        lsched__progress_withdraw(intake->progress, job, LSCHED_OUTCOME_NOT_STARTED, why.message);
        return true;
    }
    lsched__text_clear(intake->words);
    lsched__plan_write(plan, false, intake->words);

    lsched_backend *backend = intake->context->backend;
    struct qos_throttle *throttle = lsched__jobs_throttle(intake->jobs, plan->queue);
    struct array_batch *batch =
        throttle != NULL ? lsched__batch_for(&intake->jobs->ready, intake->words, throttle) : NULL;
    if (batch == NULL)
        return false;
    lsched__jobs_make_ready(intake->jobs, job, batch);
    if (batch->throttle->ready > lsched__throttle_room(batch->throttle, backend) &&
        job->job.wait == 0)
        lsched__job_pending(backend, &job->job, LSCHED_WAIT_TURN,
                            "not submitted yet: the window of its QOS and partition is full");
    return true;
}

/* Adopts a job that an earlier host has submitted, or this one. It stays unchecked until a snapshot
 * can tell. */
static void check(struct intake *intake, struct slurm_job *job)
{
    const char *state_directory = intake->context->state_directory;
    struct job_record record;

    if (!intake->snapshot->knows_old_jobs) {
        lsched__pace_want(intake->pace, intake->pace->complete + 1);
        return;
    }
    if (job->throttle == NULL && /* If it is adopted, it takes a place in the window too. */
        lsched__plan_job(intake->plan, intake->planner, &intake->discovery->cluster, &job->job,
                         NULL) == LSCHED_OK)
        job->throttle = lsched__jobs_throttle(intake->jobs, intake->plan->queue);
    lsched__record_read(state_directory, job->tag, &record);
    if (record.bar == BAR_UNTIL_LIFTED && !job->job.cancelling)
        lsched__record_lift_bar(state_directory, job->tag);
    if (record.runs > 0 || lsched__tag_set_has(&intake->snapshot->seen, job->tag)) {
        lsched__jobs_search(intake->jobs, job);
        lsched__pace_hurry(intake->pace, intake->context->now_ns);
    } else {
        lsched__jobs_make_fresh(intake->jobs, job);
    }
}

/* False if memory ran out. */
static bool move_on(struct intake *intake, struct slurm_job *job)
{
    if (job->phase == PHASE_UNCHECKED)
        check(intake, job);
    if (job->phase != PHASE_FRESH)
        return true;
    if (!job->job.cancelling)
        return make_ready(intake, job);
    lsched__progress_withdraw(intake->progress, job, LSCHED_OUTCOME_CANCELLED, NULL);
    return true;
}

static void pass_on_failed_discovery(struct intake *intake)
{
    const char *cause = intake->discovery->cause.message;

    for (struct slurm_job *job = intake->jobs->fresh, *next; job != NULL; job = next) {
        next = job->next;
        if (intake->discovery->is_final)
            lsched__jobs_end_as(intake->jobs, job, LSCHED_OUTCOME_NOT_STARTED, cause);
        else
            lsched__job_pending(intake->context->backend, &job->job, LSCHED_WAIT_TURN, cause);
    }
}

static int64_t next_look_ns(const struct intake *intake)
{
    if (intake->arrivals != intake->jobs->arrivals ||
        intake->discovery_rounds != intake->discovery->rounds ||
        intake->complete_snapshot != intake->pace->complete)
        return 0;
    return intake->retry_at_ns != 0 ? intake->retry_at_ns : LSCHED_NEVER;
}

int64_t lsched__intake_due(const struct intake *intake)
{
    return intake->jobs->fresh != NULL ? next_look_ns(intake) : LSCHED_NEVER;
}

void lsched__intake_step(struct intake *intake)
{
    struct slurm_context *context = intake->context;
    bool knows_cluster = intake->discovery->discovered_at_ns != 0;

    if (next_look_ns(intake) > context->now_ns)
        return;
    if (!knows_cluster && intake->discovery_rounds != intake->discovery->rounds)
        pass_on_failed_discovery(intake);
    intake->arrivals = intake->jobs->arrivals;
    intake->discovery_rounds = intake->discovery->rounds;
    intake->complete_snapshot = intake->pace->complete;
    intake->retry_at_ns = 0;

    if (intake->jobs->fresh != NULL)
        lsched__discovery_renew_if_old(intake->discovery, context->now_ns);
    if (!knows_cluster)
        return;
    for (struct slurm_job *job = intake->jobs->fresh, *next; job != NULL; job = next) {
        next = job->next;
        if (!move_on(intake, job)) {
            context->lacked_memory = true;
            intake->retry_at_ns = context->now_ns + context->options.poll_interval_ns;
            return;
        }
    }
}
