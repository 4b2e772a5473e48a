/* Works out what has become of a job, from its row in squeue or sacct and from its records. */
#include "backend/slurm/adapter.h"

#include "backend/slurm/script.h"
#include "base/error.h"
#include "base/wide.h"

#include <string.h>

/* How much longer to wait for Slurm to answer than for a record to show. */
#define PATIENCE_WITH_SLURM 10

/* More than Slurm needs to start a script and to signal all of its processes. */
#define SLURM_OVERHEAD_NS (30 * LSCHED_SECOND)

static struct record record_of(const struct slurm *slurm, const struct slurm_job *job)
{
    struct record record;

    lsched__record_read(slurm->state_directory, job->token, &record);
    return record;
}

/* Reports the runs that requeues have cut short, until none are left to the job. */
static void count_requeued_runs(struct slurm *slurm, struct slurm_job *job, int64_t runs)
{
    for (; job->requeued_runs < runs && !job->is_over_budget; job->requeued_runs++) {
        lsched__job_started(&slurm->backend, &job->job);
        job->is_over_budget = job->requeued_runs >= job->job.spec.max_requeues;
        if (!job->is_over_budget)
            lsched__job_requeued(&slurm->backend, &job->job);
    }
}

/* Slurm counts a failed launch as a requeue too. Only the records tell that nothing ran. */
static void note_requeue(struct slurm *slurm, struct slurm_job *job, int64_t restarts)
{
    struct record record = record_of(slurm, job);
    uint32_t attempt = job->job.attempt;

    job->restarts = restarts;
    if (slurm->state_directory != NULL)
        restarts = record.runs - (record.runs > 0 && record.restarts >= restarts);
    count_requeued_runs(slurm, job, restarts);
    if (job->job.started && job->job.attempt == attempt && !job->is_over_budget)
        lsched__job_requeued(&slurm->backend, &job->job);
}

static bool implies_a_run(const struct job_end *end)
{
    return end->run_time_ns > 0 || end->signal != 0 || end->exit_code >= 0 ||
           end->outcome == LSCHED_OUTCOME_OUT_OF_MEMORY || end->outcome == LSCHED_OUTCOME_PREEMPTED;
}

static void conclude(struct slurm *slurm, struct slurm_job *job, struct job_end end,
                     const struct record *record)
{
    count_requeued_runs(slurm, job, (int64_t)record->runs - 1);
    if (job->is_over_budget && !job->job.cancelling)
        end = (struct job_end){.outcome = LSCHED_OUTCOME_REQUEUED,
                               .exit_code = -1,
                               .detail = "requeued by Slurm, and not allowed to run again"};
    if (end.outcome != LSCHED_OUTCOME_NOT_STARTED &&
        (record->runs > job->requeued_runs || implies_a_run(&end)))
        lsched__job_started(&slurm->backend, &job->job);
    lsched__slurm_end(slurm, job, &end);
}

static bool exited_with(const struct job_end *end, int status)
{
    return end->outcome == LSCHED_OUTCOME_FAILED && end->exit_code == status;
}

/* A controller that was killed can miss a job's end, and show it as running until it is cancelled
 * or its time is up. The record alone does not prove that, as a command that Slurm stops may exit
 * before the script has had its own signal. */
static bool was_over_long_before(const struct slurm_job *job, const struct job_end *end,
                                 const struct record *record)
{
    return (end->outcome == LSCHED_OUTCOME_CANCELLED || end->outcome == LSCHED_OUTCOME_TIMED_OUT ||
            end->outcome == LSCHED_OUTCOME_NODE_FAILED ||
            end->outcome == LSCHED_OUTCOME_PREEMPTED) &&
           record->has_ended && record->end.outcome != LSCHED_OUTCOME_KILLED &&
           record->restarts >= job->restarts &&
           end->run_time_ns > record->end.run_time_ns + SLURM_OVERHEAD_NS;
}

/* Slurm knows why it stopped a job; the record knows better how a job ended by itself. */
static struct job_end reconcile(const struct slurm *slurm, const struct slurm_job *job,
                                struct job_end end, const struct record *record)
{
    bool ended_by_itself =
        end.outcome == LSCHED_OUTCOME_FAILED || end.outcome == LSCHED_OUTCOME_KILLED;

    if (was_over_long_before(job, &end, record))
        return record->end;
    if (record->has_ended && ended_by_itself && record->end.outcome != LSCHED_OUTCOME_SUCCEEDED &&
        record->end.outcome != LSCHED_OUTCOME_KILLED)
        return record->end;
    if (slurm->state_directory != NULL && record->runs == 0 && exited_with(&end, EXIT_CANNOT_CLAIM))
        return (struct job_end){.outcome = LSCHED_OUTCOME_NOT_STARTED,
                                .exit_code = -1,
                                .detail = "the state folder cannot be written on the node"};
    if (!record->has_ended && exited_with(&end, EXIT_CANNOT_SET_UP))
        end.detail = "exited as it does when its directory or an output file cannot be opened";
    return end;
}

/* Whether the script gave that status instead of running the command. */
static bool stood_back(const struct slurm *slurm, const struct job_end *end,
                       const struct record *record, int status)
{
    return slurm->state_directory != NULL && exited_with(end, status) &&
           !(record->has_ended && exited_with(&record->end, status));
}

/* Ends a job as Slurm says that it ended, or follows the twin that ran. False if this was the end
 * of a duplicate and only the records can tell more. */
static bool settle(struct slurm *slurm, struct slurm_job *job, const struct job_end *end)
{
    struct record record = record_of(slurm, job);

    if (record.runs > 0 && strcmp(record.owner, job->job.native_id) != 0) {
        lsched__slurm_follow(slurm, job, record.owner);
        return true;
    }
    if (stood_back(slurm, end, &record, EXIT_DUPLICATE))
        return false;
    if (stood_back(slurm, end, &record, EXIT_NO_REQUEUES_LEFT))
        count_requeued_runs(slurm, job, record.runs);
    conclude(slurm, job, reconcile(slurm, job, *end, &record), &record);
    return true;
}

static void report_wait(struct slurm *slurm, struct slurm_job *job)
{
    lsched_slurm_job *listing = &job->listing;
    lsched_error reason;

    listing->wait = lsched__classify_reason(job->row.reason);
    if (lsched__classify_hold(job->row.reason) == HOLD_BAD_CONSTRAINTS &&
        job->releases >= slurm->options.max_releases)
        listing->wait = LSCHED_WAIT_NEVER;
    lsched__say(&reason, "%.*s", SPAN_ARGS(job->row.reason));
    lsched__job_pending(&slurm->backend, &job->job, listing->wait,
                        strcmp(reason.message, "None") == 0 ? REASON_SUBMITTED : reason.message);
}

static void list(struct slurm_job *job)
{
    const struct row *row = &job->row;

    job->is_listed = true;
    job->listing =
        (lsched_slurm_job){.id = job->job.spec.id, .priority = row->priority, .nice = row->nice};
    memcpy(job->listing.native_id, row->id, sizeof row->id);
    lsched__span_copy(row->state, job->listing.state, sizeof job->listing.state);
    lsched__span_copy(row->reason, job->listing.reason, sizeof job->listing.reason);
}

bool lsched__slurm_saw(struct slurm *slurm, struct slurm_job *job)
{
    const struct row *row = &job->row;
    bool has_changed = !lsched__span_is(row->state, job->listing.state);

    if (job->phase != PHASE_FOLLOWED || strcmp(row->id, job->job.native_id) != 0)
        lsched__slurm_follow(slurm, job, row->id);
    if (row->restarts > job->restarts)
        note_requeue(slurm, job, row->restarts);
    if (row->stage == ROW_ENDED) {
        if (!settle(slurm, job, &row->end))
            lsched__slurm_missed(slurm, job, true);
        return true;
    }
    job->missed_at_ns = 0;
    job->known_boots = slurm->boots;
    if (row->stage == ROW_PENDING && slurm->state_directory != NULL)
        lsched__slurm_want_cluster(slurm, slurm->now_ns); /* Keeps that count fresh. */
    list(job);
    if (row->stage == ROW_PENDING)
        report_wait(slurm, job);
    else if (row->stage == ROW_RUNNING)
        lsched__job_started(&slurm->backend, &job->job);
    return has_changed;
}

static bool has_been_missed_for(const struct slurm *slurm, const struct slurm_job *job, int64_t ns)
{
    return slurm->snapshot_begun_ns - job->missed_at_ns >= ns;
}

void lsched__slurm_missed(struct slurm *slurm, struct slurm_job *job, bool id_is_in_use)
{
    struct record record = record_of(slurm, job);

    if (record.runs > 0 && strcmp(record.owner, job->job.native_id) != 0) {
        lsched__slurm_follow(slurm, job, record.owner);
        id_is_in_use = false;
    }
    if (job->missed_at_ns == 0)
        job->missed_at_ns = slurm->now_ns;
    if (job->phase == PHASE_SEARCHING) {
        if (has_been_missed_for(slurm, job, SEARCH_TIME_NS))
            lsched__slurm_move(slurm, job, PHASE_FRESH, &slurm->fresh);
    } else if (slurm->cluster.summary.has_accounting && !id_is_in_use) {
        job->wants_lookup = slurm->wants_lookup = true;
    } else {
        lsched__slurm_looked_up(slurm, job, NULL, false);
    }
}

/* Without a claim, a success under this id is that of another job that was given the id again. */
static bool is_believable(const struct slurm *slurm, const struct row *row,
                          const struct record *record)
{
    return row->has_token || slurm->state_directory == NULL || record->runs > 0 ||
           row->end.outcome != LSCHED_OUTCOME_SUCCEEDED;
}

/* A file server may take a minute to show a new record, which is the default here. */
static bool is_overdue(const struct slurm *slurm, const struct slurm_job *job, bool lacks_answer)
{
    int64_t patience = max64(SEARCH_TIME_NS, slurm->options.max_poll_interval_ns);

    return has_been_missed_for(slurm, job, patience * (lacks_answer ? PATIENCE_WITH_SLURM : 1));
}

static void give_up_unclaimed(struct slurm *slurm, struct slurm_job *job)
{
    if (!lsched__record_forbid_start(slurm->state_directory, job->token))
        return;
    if (job->job.cancelling)
        lsched__slurm_end_as(slurm, job, LSCHED_OUTCOME_CANCELLED, NULL);
    else
        lsched__slurm_end_as(slurm, job, LSCHED_OUTCOME_LOST,
                             "lost: Slurm has no record of it, and it never started");
}

/* A job that has claimed nothing can safely be sent again. But an array task that a person cancels
 * vanishes just like one that a killed controller forgets, so that takes a restart as evidence. */
static void miss_unclaimed(struct slurm *slurm, struct slurm_job *job, bool sacct_failed)
{
    bool may_have_restarted = slurm->discovered_at_ns < job->missed_at_ns;

    if (job->known_boots != slurm->boots && !job->job.cancelling && !sacct_failed) {
        lsched__slurm_follow(slurm, job, NULL);
        lsched__job_pending(&slurm->backend, &job->job, LSCHED_WAIT_TURN,
                            "forgotten by Slurm in a restart; it will be submitted again");
        return;
    }
    slurm->wants_discovery |= may_have_restarted;
    if (is_overdue(slurm, job, sacct_failed || may_have_restarted))
        give_up_unclaimed(slurm, job);
}

void lsched__slurm_looked_up(struct slurm *slurm, struct slurm_job *job, const struct row *row,
                             bool sacct_failed)
{
    struct record record = record_of(slurm, job);
    struct job_end end = {.outcome = LSCHED_OUTCOME_CANCELLED, .exit_code = -1};

    if (row != NULL && is_believable(slurm, row, &record) && settle(slurm, job, &row->end))
        return;
    if (record.has_ended && record.runs > job->requeued_runs &&
        !(job->was_sent_cancel && record.end.outcome == LSCHED_OUTCOME_KILLED)) {
        conclude(slurm, job, record.end, &record);
    } else if (job->was_sent_cancel) { /* A cancelled array task that never ran leaves no trace. */
        conclude(slurm, job, end, &record);
    } else if (slurm->state_directory != NULL && record.runs == 0) {
        miss_unclaimed(slurm, job, sacct_failed);
    } else if (is_overdue(slurm, job, sacct_failed)) {
        end.outcome = LSCHED_OUTCOME_LOST;
        end.detail = "lost: nothing records how it ended";
        conclude(slurm, job, end, &record);
    }
}
