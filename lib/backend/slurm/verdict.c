#include "backend/slurm/verdict.h"

#include "backend/slurm/pace.h"
#include "backend/slurm/script.h"
#include "base/invariant.h"

#include <stdio.h>
#include <string.h>

/* How much longer to wait for Slurm to answer than for a record to show. */
#define PATIENCE_WITH_SLURM 10

/* More than Slurm needs to start a script and to signal all of its processes. */
#define SLURM_OVERHEAD_NS (30 * LSCHED_SECOND)

/* A verdict in the making. Its id and history are the job's, as corrected so far. */
struct trial {
    const struct slurm_job *job;
    const struct evidence *evidence;
    const struct job_record *record;
    struct verdict verdict;
};

static struct job_end end_as(enum lsched_job_outcome outcome, const char *detail)
{
    return (struct job_end){.outcome = outcome, .exit_code = -1, .detail = detail};
}

static bool exited_with(const struct job_end *end, int status)
{
    return end->outcome == LSCHED_OUTCOME_FAILED && end->exit_code == status;
}

static bool is_unclaimed(const struct trial *trial)
{
    return trial->evidence->has_state_directory && trial->record->runs == 0;
}

/* False if that is its id already. */
static bool follow(struct trial *trial, const char *id)
{
    struct verdict *verdict = &trial->verdict;

    if (strcmp(id, verdict->id) == 0)
        return false;
    verdict->has_new_id = true;
    snprintf(verdict->id, sizeof verdict->id, "%s", id);
    history_take_new_id(&verdict->history, trial->evidence->boots);
    return true;
}

/* Of the copies of a job, the one with the claim is the job. False unless that is another. */
static bool follow_the_claim(struct trial *trial)
{
    return trial->record->runs > 0 && follow(trial, trial->record->owner);
}

/* Requeues */

static void report_requeue(struct verdict *verdict)
{
    verdict->requeues++;
    verdict->has_started = false;
}

/* Reports the runs that requeues have cut short, until none are left to the job. */
static void count_requeued_runs(struct trial *trial, int64_t runs)
{
    struct job_history *history = &trial->verdict.history;

    for (; history->requeued_runs < runs && !history->is_over_budget; history->requeued_runs++) {
        trial->verdict.has_started = true;
        history->is_over_budget = history->requeued_runs >= trial->job->job.spec.max_requeues;
        if (!history->is_over_budget)
            report_requeue(&trial->verdict);
    }
}

/* Slurm counts a failed launch as a requeue too. Only the records tell that nothing ran. */
static void note_requeue(struct trial *trial, int64_t restarts)
{
    const struct job_record *record = trial->record;
    struct verdict *verdict = &trial->verdict;

    verdict->history.restarts = restarts;
    if (trial->evidence->has_state_directory)
        restarts = record->runs - (record->runs > 0 && record->restarts >= restarts);
    count_requeued_runs(trial, restarts);
    if (verdict->has_started && verdict->requeues == 0 && !verdict->history.is_over_budget)
        report_requeue(verdict);
}

/* Ends */

static bool implies_a_run(const struct job_end *end)
{
    return end->run_time_ns > 0 || end->signal != 0 || end->exit_code >= 0 ||
           end->outcome == LSCHED_OUTCOME_OUT_OF_MEMORY || end->outcome == LSCHED_OUTCOME_PREEMPTED;
}

static void conclude(struct trial *trial, struct job_end end)
{
    struct verdict *verdict = &trial->verdict;

    count_requeued_runs(trial, (int64_t)trial->record->runs - 1);
    if (verdict->history.is_over_budget && !trial->job->job.cancelling)
        end = end_as(LSCHED_OUTCOME_REQUEUED, "requeued by Slurm, and not allowed to run again");
    if (end.outcome != LSCHED_OUTCOME_NOT_STARTED &&
        (trial->record->runs > verdict->history.requeued_runs || implies_a_run(&end)))
        verdict->has_started = true;
    verdict->action = VERDICT_END;
    verdict->end = end;
}

/* A controller that was killed can miss a job's end, and show it as running until it is cancelled
 * or its time is up. The record alone does not prove that, as a command that Slurm stops may exit
 * before the script has had its own signal. */
static bool was_over_long_before(const struct trial *trial, const struct job_end *end)
{
    const struct job_record *record = trial->record;

    return (end->outcome == LSCHED_OUTCOME_CANCELLED || end->outcome == LSCHED_OUTCOME_TIMED_OUT ||
            end->outcome == LSCHED_OUTCOME_NODE_FAILED ||
            end->outcome == LSCHED_OUTCOME_PREEMPTED) &&
           record->has_ended && record->end.outcome != LSCHED_OUTCOME_KILLED &&
           record->restarts >= trial->verdict.history.restarts &&
           end->run_time_ns > record->end.run_time_ns + SLURM_OVERHEAD_NS;
}

/* Slurm knows why it stopped a job; the record knows better how a job ended by itself. */
static struct job_end reconcile(const struct trial *trial, struct job_end end)
{
    const struct job_record *record = trial->record;
    bool ended_by_itself =
        end.outcome == LSCHED_OUTCOME_FAILED || end.outcome == LSCHED_OUTCOME_KILLED;

    if (was_over_long_before(trial, &end))
        return record->end;
    if (record->has_ended && ended_by_itself && record->end.outcome != LSCHED_OUTCOME_SUCCEEDED &&
        record->end.outcome != LSCHED_OUTCOME_KILLED)
        return record->end;
    if (is_unclaimed(trial) && exited_with(&end, EXIT_CANNOT_CLAIM))
        return end_as(LSCHED_OUTCOME_NOT_STARTED, "the state folder cannot be written on the node");
    if (!record->has_ended && exited_with(&end, EXIT_CANNOT_SET_UP))
        end.detail = "exited as it does when its directory or an output file cannot be opened";
    return end;
}

/* Whether the script gave that status instead of running the command. */
static bool stood_back(const struct trial *trial, const struct job_end *end, int status)
{
    return trial->evidence->has_state_directory && exited_with(end, status) &&
           !(trial->record->has_ended && exited_with(&trial->record->end, status));
}

/* Ends a job as Slurm says that it ended, or follows the copy that ran. False if this was the end
 * of a duplicate and only the records can tell more. */
static bool settle(struct trial *trial, const struct job_end *end)
{
    if (follow_the_claim(trial))
        return true;
    if (stood_back(trial, end, EXIT_DUPLICATE))
        return false;
    if (stood_back(trial, end, EXIT_NO_REQUEUES_LEFT))
        count_requeued_runs(trial, trial->record->runs);
    conclude(trial, reconcile(trial, *end));
    return true;
}

/* Absence */

static bool has_been_missed_for(const struct trial *trial, int64_t ns)
{
    return trial->evidence->snapshot_begun_ns - trial->verdict.history.missed_at_ns >= ns;
}

static bool is_overdue(const struct trial *trial, bool lacks_answer)
{
    return has_been_missed_for(trial, trial->evidence->patience_ns *
                                          (lacks_answer ? PATIENCE_WITH_SLURM : 1));
}

/* A job that has claimed nothing can safely be sent again. But an array task that a person cancels
 * vanishes just like one that a killed controller forgets, so that takes a restart as evidence. */
static void judge_unclaimed(struct trial *trial, bool sacct_failed)
{
    struct verdict *verdict = &trial->verdict;
    bool is_cancelling = trial->job->job.cancelling;
    bool may_have_restarted = trial->evidence->discovered_at_ns < verdict->history.missed_at_ns;

    if (verdict->history.known_boots != trial->evidence->boots && !is_cancelling && !sacct_failed) {
        follow(trial, "");
        verdict->action = VERDICT_SEARCH;
        return;
    }
    verdict->wants_discovery = may_have_restarted;
    if (!is_overdue(trial, sacct_failed || may_have_restarted))
        return;
    verdict->action = VERDICT_END_UNSTARTED;
    verdict->end = is_cancelling ? end_as(LSCHED_OUTCOME_CANCELLED, NULL)
                                 : end_as(LSCHED_OUTCOME_LOST,
                                          "lost: Slurm has no record of it, and it never started");
}

/* For when Slurm has nothing more to say. */
static void judge_by_record(struct trial *trial, bool sacct_failed)
{
    const struct job_record *record = trial->record;
    bool was_sent_cancel = trial->job->was_sent_cancel;

    if (record->has_ended && record->runs > trial->verdict.history.requeued_runs &&
        !(was_sent_cancel && record->end.outcome == LSCHED_OUTCOME_KILLED))
        conclude(trial, record->end);
    else if (was_sent_cancel) /* A cancelled array task that never ran leaves no trace. */
        conclude(trial, end_as(LSCHED_OUTCOME_CANCELLED, NULL));
    else if (is_unclaimed(trial))
        judge_unclaimed(trial, sacct_failed);
    else if (is_overdue(trial, sacct_failed))
        conclude(trial, end_as(LSCHED_OUTCOME_LOST, "lost: nothing records how it ended"));
}

/* While another job has its id, sacct would answer about that one. */
static void judge_absence(struct trial *trial, bool id_is_in_use)
{
    struct verdict *verdict = &trial->verdict;

    if (follow_the_claim(trial))
        id_is_in_use = false;
    if (verdict->history.missed_at_ns == 0)
        verdict->history.missed_at_ns = trial->evidence->now_ns;
    if (verdict->id[0] == '\0')
        verdict->action =
            has_been_missed_for(trial, SEARCH_TIME_NS) ? VERDICT_SEND_AGAIN : VERDICT_WAIT;
    else if (trial->evidence->has_accounting && !id_is_in_use)
        verdict->action = VERDICT_LOOK_UP;
    else
        judge_by_record(trial, false);
}

/* Rows */

static void judge_squeue_row(struct trial *trial, const struct job_row *row)
{
    struct verdict *verdict = &trial->verdict;

    follow(trial, row->id);
    if (row->restarts > verdict->history.restarts)
        note_requeue(trial, row->restarts);
    if (row->stage == ROW_ENDED) {
        if (!settle(trial, &row->end))
            judge_absence(trial, true);
        return;
    }
    verdict->history.missed_at_ns = 0;
    verdict->history.known_boots = trial->evidence->boots;
    verdict->has_started |= row->stage == ROW_RUNNING;
    verdict->action = VERDICT_LIVE;
}

/* Without a claim, a success under this id is that of another job that was given the id again. */
static bool is_believable(const struct trial *trial, const struct job_row *row)
{
    return row->has_tag || !is_unclaimed(trial) || row->end.outcome != LSCHED_OUTCOME_SUCCEEDED;
}

static void judge_lookup(struct trial *trial, const struct job_row *row, bool sacct_failed)
{
    ASSERT(row == NULL || row->stage == ROW_ENDED);
    if (row == NULL || !is_believable(trial, row) || !settle(trial, &row->end))
        judge_by_record(trial, sacct_failed);
}

bool lsched__verdict_needs_record(const struct slurm_job *job, const struct testimony *slurm)
{
    const struct job_row *row = slurm->row;

    return row == NULL || row->stage == ROW_ENDED ||
           row->restarts > (strcmp(row->id, job->job.native_id) == 0 ? job->history.restarts : 0);
}

struct verdict lsched__verdict(const struct slurm_job *job, const struct evidence *evidence)
{
    const struct testimony *slurm = &evidence->slurm;
    struct trial trial = {.job = job,
                          .evidence = evidence,
                          .record = &evidence->record,
                          .verdict = {.history = job->history, .has_started = job->job.started}};

    ASSERT((job->job.native_id[0] != '\0') == (job->phase == PHASE_FOLLOWED));
    memcpy(trial.verdict.id, job->job.native_id, sizeof trial.verdict.id);
    if (slurm->witness != WITNESS_SQUEUE)
        judge_lookup(&trial, slurm->row, slurm->witness == WITNESS_SACCT_FAILED);
    else if (slurm->row != NULL)
        judge_squeue_row(&trial, slurm->row);
    else
        judge_absence(&trial, slurm->id_is_in_use);
    return trial.verdict;
}
