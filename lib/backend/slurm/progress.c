#include "backend/slurm/progress.h"

#include "backend/slurm/placement.h"
#include "base/error.h"
#include "base/wide.h"

#include <stdlib.h>
#include <string.h>

static struct evidence gather(const struct progress *progress, const struct slurm_job *job,
                              const struct testimony *slurm)
{
    const struct slurm_context *context = progress->context;
    const struct discovery *discovery = progress->discovery;
    struct evidence evidence = {
        .slurm = *slurm,
        .has_state_directory = context->state_directory != NULL && job->has_tag,
        .has_accounting = discovery->cluster.summary.has_accounting,
        .boots = discovery->boots,
        .discovered_at_ns = discovery->discovered_at_ns,
        .last_blind_ns = progress->pace->last_blind_ns,
        .snapshot_begun_ns = progress->pace->begun_ns,
        .now_ns = context->now_ns,
        .max_relaunches = context->options.max_releases,
        /* A file server may take a minute to show a new record, which is the default here. */
        .patience_ns = max64(SEARCH_TIME_NS, context->options.max_poll_interval_ns)};

    if (job->has_tag && lsched__verdict_needs_record(job, slurm))
        lsched__record_read(context->state_directory, job->tag, &evidence.record);
    return evidence;
}

static void report_wait(const struct progress *progress, struct slurm_job *job,
                        const struct job_row *row)
{
    const struct slurm_context *context = progress->context;
    bool has_choices = job->has_choices || lsched__span_contains(row->partitions, ",");
    struct span slurms_reason = row->reason;
    lsched_slurm_job *listing = &job->listing;
    lsched_error reason;

    listing->wait = lsched__classify_reason(slurms_reason, has_choices);
    if (!has_choices && !(context->options.flags & LSCHED_SLURM_NO_PLACEMENT) &&
        lsched__is_alone_over_limit(&progress->discovery->cluster, row))
        listing->wait = LSCHED_WAIT_NEVER;
    if (lsched__classify_hold(slurms_reason) == HOLD_BAD_CONSTRAINTS &&
        job->releases >= context->options.max_releases)
        listing->wait = LSCHED_WAIT_NEVER;
    lsched__say(&reason, "%.*s", SPAN_ARGS(slurms_reason));
    lsched__job_pending(context->backend, &job->job, listing->wait,
                        strcmp(reason.message, "None") == 0 ? REASON_SUBMITTED : reason.message);
}

/* While a job completes, or is back in the queue, Slurm still shows where it last ran. */
static void note_whereabouts(struct job *job, const struct job_row *row)
{
    if (row->stage == ROW_PENDING && job->started)
        return;
    if (row->start_time_ns != 0 || row->stage == ROW_PENDING)
        job->start_time_ns = row->start_time_ns;
    if (job->started && row->node.length > 0 && !lsched__span_is(row->node, "n/a"))
        lsched__span_copy(row->node, job->node, sizeof job->node);
    job->suspended = lsched__row_is_suspended(row);
}

static void list(const struct progress *progress, struct slurm_job *job, const struct job_row *row)
{
    job->listed_in = progress->pace->begun;
    job->array_mark = row->stage == ROW_PENDING ? row->array_mark : 0;
    job->listing =
        (lsched_slurm_job){.id = job->job.spec.id, .priority = row->priority, .nice = row->nice};
    memcpy(job->listing.native_id, row->id, sizeof row->id);
    lsched__span_copy(row->state, job->listing.state, sizeof job->listing.state);
    lsched__span_copy(row->reason, job->listing.reason, sizeof job->listing.reason);
    if (row->stage != ROW_PENDING)
        return;
    report_wait(progress, job, row);

    /* If it vanishes, a restart counts as the cause only if it came after the last one we knew. */
    if (progress->context->state_directory != NULL)
        lsched__discovery_renew_if_old(progress->discovery, progress->context->now_ns);
}

/* Gives a verdict that holds. If the claim that it needs is taken, the record was not up to date;
 * and being refused a link mostly makes the file server's client look again. */
static struct verdict reach_verdict(const struct progress *progress, const struct slurm_job *job,
                                    const struct testimony *slurm, struct job_record *record)
{
    for (int tries = 0; tries < 2; tries++) {
        struct evidence evidence = gather(progress, job, slurm);
        struct verdict verdict = lsched__verdict(job, &evidence);
        *record = evidence.record;
        enum claim_bar bar =
            verdict.end.outcome == LSCHED_OUTCOME_LOST ? BAR_FOR_GOOD : BAR_UNTIL_LIFTED;
        if (!verdict.needs_bar || lsched__record_bar(progress->context->state_directory, job->tag,
                                                     evidence.record.runs, bar))
            return verdict;
    }
    return (struct verdict){.history = job->history, .action = VERDICT_WAIT};
}

/* From "exceeded memory limit (363876352 > 104857600)"; else 0. The kill leaves no other measure.
 */
static int64_t bytes_in_use(const char *words)
{
    const char *limit = strstr(words, "memory limit (");
    int64_t bytes = limit != NULL ? strtoll(strchr(limit, '(') + 1, NULL, 10) : 0;

    return bytes <= LSCHED_MAX_AMOUNT ? bytes : 0;
}

/* With OverMemoryKill, Slurm shows a job that it has killed for its memory as merely killed. */
static void end(const struct progress *progress, struct slurm_job *job, struct job_end how,
                const struct job_record *record)
{
    bool may_be_memory = how.outcome == LSCHED_OUTCOME_OUT_OF_MEMORY ||
                         how.outcome == LSCHED_OUTCOME_KILLED ||
                         (how.outcome == LSCHED_OUTCOME_FAILED && !record->is_calm) ||
                         (how.outcome == LSCHED_OUTCOME_CANCELLED && !job->was_sent_cancel);
    lsched_error words;

    if (may_be_memory && lsched__record_says_out_of_memory(progress->context->state_directory,
                                                           job->tag, record, &words)) {
        how.peak_memory_bytes = max64(how.peak_memory_bytes, bytes_in_use(words.message));
        how.outcome = LSCHED_OUTCOME_OUT_OF_MEMORY;
        how.detail = words.message;
    }
    lsched__jobs_end(progress->jobs, job, &how);
}

enum verdict_action lsched__progress(const struct progress *progress, struct slurm_job *job,
                                     const struct testimony *slurm)
{
    const struct slurm_context *context = progress->context;

    /* A late copy of a job that an earlier host withdrew is wanted after all. */
    if (job->phase == PHASE_UNCHECKED && !job->job.cancelling && context->state_directory != NULL)
        lsched__record_lift_bar(context->state_directory, job->tag);

    struct job_record record;
    struct verdict verdict = reach_verdict(progress, job, slurm, &record);
    if (verdict.has_new_id)
        lsched__jobs_follow(progress->jobs, job, verdict.id, verdict.history.known_boots);
    job->history = verdict.history;
    for (uint32_t i = 0; i < verdict.requeues; i++)
        lsched__job_requeued(context->backend, &job->job);
    if (verdict.has_started) {
        lsched__job_started(context->backend, &job->job);
        job->hold_wish = LSCHED_ACTION_RELEASE; /* Should it have to be sent again. */
    }
    if (job->job.started && record.runs > job->history.requeued_runs && record.start_time_ns != 0) {
        job->job.start_time_ns = record.start_time_ns;
        memcpy(job->job.node, record.node, sizeof record.node);
    } else if (slurm->row != NULL && strcmp(slurm->row->id, job->job.native_id) == 0)
        note_whereabouts(&job->job, slurm->row);
    if (verdict.wants_discovery)
        lsched__discovery_renew(progress->discovery);

    switch (verdict.action) {
    case VERDICT_WAIT:
    case VERDICT_LOOK_UP:
        break;
    case VERDICT_LIVE:
        if (slurm->row != NULL)
            list(progress, job, slurm->row);
        break;
    case VERDICT_SEARCH:
        lsched__job_pending(context->backend, &job->job, LSCHED_WAIT_TURN,
                            "forgotten by Slurm in a restart; it will be submitted again");
        break;
    case VERDICT_RELAUNCH:
        lsched__record_lift_bar(context->state_directory, job->tag);
        lsched__job_pending(context->backend, &job->job, LSCHED_WAIT_TURN,
                            "its launch failed; it will be submitted again");
        break;
    case VERDICT_SEND_AGAIN:
        if (job->is_adopted)
            lsched__progress_withdraw(progress, job, LSCHED_OUTCOME_LOST,
                                      "lost: it never ran, and its command is not known here");
        else
            lsched__jobs_make_fresh(progress->jobs, job);
        break;
    case VERDICT_END:
        end(progress, job, verdict.end, &record);
        break;
    }
    return verdict.action;
}

bool lsched__progress_must_bar(const struct progress *progress, const struct slurm_job *job)
{
    return job->may_have_copy && progress->context->state_directory != NULL;
}

void lsched__progress_withdraw(const struct progress *progress, struct slurm_job *job,
                               enum lsched_job_outcome outcome, const char *detail)
{
    if (!lsched__progress_must_bar(progress, job) ||
        lsched__record_bar(progress->context->state_directory, job->tag, 0, BAR_UNTIL_LIFTED))
        lsched__jobs_end_as(progress->jobs, job, outcome, detail);
    else
        lsched__jobs_search(progress->jobs, job);
}
