#include "backend/slurm/verdict.h"

#include "backend/slurm/pace.h"
#include "backend/slurm/script.h"
#include "base/invariant.h"

#include <errno.h>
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
    history_take_new_id(&verdict->history, trial->evidence->slurm.boots);
    return true;
}

/* Of the copies of a job, the one with the claim is the job. False unless that is another. */
static bool follow_the_claim(struct trial *trial)
{
    return trial->record->runs > 0 && follow(trial, trial->record->owner);
}

static void note_absence(struct trial *trial)
{
    if (trial->verdict.history.missed_at_ns == 0)
        trial->verdict.history.missed_at_ns = trial->evidence->now_ns;
}

/* A new claim is a sign of life, however long the job has been missed. */
static void note_claims(struct trial *trial)
{
    struct job_history *history = &trial->verdict.history;

    if (trial->record->runs <= history->claims)
        return;
    history->claims = trial->record->runs;
    if (history->missed_at_ns != 0)
        history->missed_at_ns = trial->evidence->now_ns;
}

static bool has_been_missed_for(const struct trial *trial, int64_t ns)
{
    return trial->evidence->snapshot_begun_ns - trial->verdict.history.missed_at_ns >= ns;
}

/* Nobody is asked about a job while polls fail, so the wait for an answer starts over after them.
 */
static bool is_overdue(const struct trial *trial, bool lacks_answer)
{
    const struct evidence *evidence = trial->evidence;
    int64_t patience_ns = evidence->patience_ns * (lacks_answer ? PATIENCE_WITH_SLURM : 1);

    return has_been_missed_for(trial, patience_ns) &&
           (!lacks_answer || evidence->snapshot_begun_ns - evidence->last_blind_ns >= patience_ns);
}

/* Whether the record has a run that has not ended, and that no requeue is known to have stopped. */
static bool has_open_run(const struct trial *trial)
{
    return trial->record->runs > trial->verdict.history.requeued_runs && !trial->record->has_ended;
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

    if (record->runs > 0 && strcmp(record->owner, verdict->id) != 0) /* It is only a copy's. */
        return;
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
    else if (verdict->history.is_over_budget && exited_with(&end, EXIT_NO_REQUEUES_LEFT))
        end = end_as(LSCHED_OUTCOME_CANCELLED, NULL);
    if (end.outcome != LSCHED_OUTCOME_NOT_STARTED &&
        (trial->record->runs > verdict->history.requeued_runs || implies_a_run(&end)))
        verdict->has_started = true;
    if (trial->record->has_ended && trial->record->runs > verdict->history.requeued_runs) {
        end.cpu_time_ns = trial->record->end.cpu_time_ns;
        end.peak_memory_bytes = trial->record->end.peak_memory_bytes;
        if (trial->record->end.run_time_ns > 0)
            end.run_time_ns = trial->record->end.run_time_ns;
    }
    verdict->action = VERDICT_END;
    verdict->end = end;

    /* Only while a run is left to bar. A success implies a claim, even if none shows yet. */
    uint32_t claims = trial->record->runs;
    if (claims == 0 && end.outcome == LSCHED_OUTCOME_SUCCEEDED)
        claims = 1;
    verdict->needs_bar =
        trial->evidence->has_state_directory && claims <= trial->job->job.spec.max_requeues;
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

/* Whether there could be a record that the command exited so, and there is none. */
static bool lacks_record_of(const struct trial *trial, const struct job_end *end)
{
    return trial->evidence->has_state_directory &&
           !(trial->record->has_ended && exited_with(&trial->record->end, end->exit_code));
}

/* Besides a duplicate's status: execve's errno, and the shell's for a script that it cannot open.
 * slurmd deletes the script of a job that it takes for dead, and can so mistake one that is just
 * starting when it is asked for its jobs, as it is by a controller that has restarted. */
bool lsched__may_be_false_start(const struct job_end *end)
{
    return exited_with(end, EXIT_DUPLICATE) || exited_with(end, ENOENT) || exited_with(end, 127);
}

/* For a false start of a job that has claimed nothing, which can safely be sent again. One that
 * took long is not: it may well have run, on a node with a folder of its own by that name. */
static void relaunch(struct trial *trial, const struct job_end *end)
{
    struct verdict *verdict = &trial->verdict;

    if (trial->job->job.cancelling) {
        conclude(trial, end_as(LSCHED_OUTCOME_CANCELLED, NULL));
    } else if (verdict->history.false_starts >= trial->evidence->max_relaunches ||
               end->run_time_ns > SLURM_OVERHEAD_NS) {
        conclude(trial,
                 end_as(LSCHED_OUTCOME_NOT_STARTED,
                        "it failed and left no claim: the node could not execute its script, "
                        "or does not share the state folder"));
    } else {
        if (verdict->has_started)
            report_requeue(verdict);
        follow(trial, "");
        verdict->history.false_starts++;
        verdict->needs_bar = true;
        verdict->action = VERDICT_RELAUNCH;
    }
}

/* Two ends are doubted for a while if a run has claimed and not ended. A job that gives up for want
 * of requeues has had one, so that status may be the command's, whose record will show. And a
 * killed controller can lose a cancel and start the job, which the next snapshot will show. */
static bool is_too_early_for(struct trial *trial, const struct job_end *end)
{
    bool is_cancel = end->outcome == LSCHED_OUTCOME_CANCELLED;

    if (!has_open_run(trial) || !(is_cancel || exited_with(end, EXIT_NO_REQUEUES_LEFT)))
        return false;
    note_absence(trial);
    return !has_been_missed_for(trial, is_cancel ? 1 : trial->evidence->patience_ns);
}

/* Acts on an end that Slurm shows, or follows the copy that ran. False if the status may not be the
 * command's, and only the records can tell more. */
static bool settle(struct trial *trial, const struct job_end *end)
{
    if (follow_the_claim(trial))
        return true;
    if (lsched__may_be_false_start(end) && lacks_record_of(trial, end)) {
        if (!is_unclaimed(trial) || trial->record->bar == BAR_FOR_GOOD)
            return false;
        relaunch(trial, end);
        return true;
    }
    if (is_too_early_for(trial, end))
        return true;
    if (exited_with(end, EXIT_NO_REQUEUES_LEFT) && lacks_record_of(trial, end)) {
        trial->verdict.history.is_over_budget |= trial->job->is_adopted; /* Only it knew. */
        count_requeued_runs(trial, trial->record->runs);
    }
    conclude(trial, reconcile(trial, *end));
    return true;
}

/* Absence */

static bool has_restarted(const struct trial *trial)
{
    return trial->verdict.history.known_boots != trial->evidence->boots;
}

static bool may_have_restarted(const struct trial *trial)
{
    return trial->evidence->discovered_at_ns < trial->verdict.history.missed_at_ns;
}

/* A job that has claimed nothing can safely be sent again. But an array task that a person cancels
 * vanishes just like one that a killed controller forgets, so that takes a restart as evidence.
 * From Slurm 23.11 a reconfiguration looks like a restart, but no array is forgotten in part. */
static void judge_unclaimed(struct trial *trial, bool sacct_failed)
{
    bool is_cancelling = trial->job->job.cancelling;

    if (trial->verdict.history.has_left_its_array) {
        conclude(trial, end_as(LSCHED_OUTCOME_CANCELLED,
                               is_cancelling ? NULL : "cancelled in Slurm before it started"));
        return;
    }
    if (has_restarted(trial) && !is_cancelling && (!sacct_failed || is_overdue(trial, true))) {
        follow(trial, "");
        trial->verdict.action = VERDICT_SEARCH;
        return;
    }
    trial->verdict.wants_discovery = may_have_restarted(trial);
    if (is_overdue(trial, sacct_failed || may_have_restarted(trial)))
        conclude(trial, is_cancelling
                            ? end_as(LSCHED_OUTCOME_CANCELLED, NULL)
                            : end_as(LSCHED_OUTCOME_LOST,
                                     "lost: Slurm has no record of it, and it never started"));
}

/* For an adopted id that nothing knows. Until the cluster is discovered, sacct is not asked. */
static void judge_stranger(struct trial *trial, bool sacct_failed)
{
    trial->verdict.wants_discovery = trial->evidence->discovered_at_ns == 0;
    if (!(sacct_failed || trial->verdict.wants_discovery) || is_overdue(trial, true))
        conclude(trial,
                 end_as(LSCHED_OUTCOME_LOST, "lost: nothing knows that id as a job of this run"));
}

/* For when Slurm has nothing more to say. A run that was requeued is not the job's last word,
 * unless an earlier host has barred the next. A cancelled array task that never ran leaves no
 * trace; but one that has claimed may have outrun the cancel, and show in the next snapshot. */
static void judge_by_record(struct trial *trial, bool sacct_failed)
{
    const struct job_record *record = trial->record;
    bool was_sent_cancel = trial->job->was_sent_cancel;
    bool is_last = record->runs > trial->verdict.history.requeued_runs || record->bar != BAR_NONE;

    if (trial->job->is_adopted && !trial->job->has_tag)
        judge_stranger(trial, sacct_failed);
    else if (record->has_ended && is_last &&
             !(was_sent_cancel && record->end.outcome == LSCHED_OUTCOME_KILLED))
        conclude(trial, record->end);
    else if (was_sent_cancel && (!has_open_run(trial) || is_overdue(trial, false)))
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
    note_absence(trial);
    verdict->history.has_left_its_array |= trial->evidence->slurm.array_is_known;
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
    verdict->history.restarts = row->restarts; /* A killed controller's count may go back. */
    if (row->stage == ROW_ENDED) {
        if (!settle(trial, &row->end))
            judge_absence(trial, true);
        return;
    }
    verdict->history.missed_at_ns = 0;
    verdict->history.has_left_its_array = false;
    verdict->history.known_boots = trial->evidence->slurm.boots;
    verdict->has_started |= row->stage == ROW_RUNNING;
    verdict->action = VERDICT_LIVE;
}

/* A row without a comment may be that of another job that was given the same id, which takes a
 * restart of the controller. Once there is a claim, such a row is asked only why the job was
 * stopped. */
static bool is_believable(const struct trial *trial, const struct job_row *row)
{
    const struct job_record *record = trial->record;
    const struct job_end *end = &row->end;

    if (row->has_tag || !trial->evidence->has_state_directory)
        return true;
    if (record->runs == 0)
        return end->outcome != LSCHED_OUTCOME_SUCCEEDED && !has_restarted(trial) &&
               !may_have_restarted(trial);
    if (end->exit_code >= 0) /* If it was ours, the script has left a record, which will show. */
        return false;
    return !record->has_ended || record->runs == trial->verdict.history.requeued_runs ||
           record->end.run_time_ns <= end->run_time_ns + LSCHED_SECOND;
}

static void judge_lookup(struct trial *trial, const struct job_row *row, bool sacct_failed)
{
    ASSERT(row == NULL || row->stage == ROW_ENDED);
    if (follow_the_claim(trial)) /* A copy has claimed since the snapshot. */
        return;
    if (row == NULL || !is_believable(trial, row) || !settle(trial, &row->end))
        judge_by_record(trial, sacct_failed);
}

/* A claim is a start, and a calm end is the job's own result. All else waits for Slurm: a run that
 * follows a requeue, and a failure that the site may answer with one (RequeueExit). */
static void judge_record_alone(struct trial *trial)
{
    const struct job_record *record = trial->record;

    if (record->runs != trial->verdict.history.requeued_runs + 1)
        return;
    follow_the_claim(trial);
    if (record->has_ended && record->is_calm &&
        (record->end.outcome == LSCHED_OUTCOME_SUCCEEDED || trial->job->job.spec.max_requeues == 0))
        conclude(trial, record->end);
    else if (!record->has_ended || record->end.outcome != LSCHED_OUTCOME_NOT_STARTED)
        trial->verdict.has_started = true;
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
    note_claims(&trial);
    if (slurm->witness == WITNESS_NONE)
        judge_record_alone(&trial);
    else if (slurm->witness != WITNESS_SQUEUE)
        judge_lookup(&trial, slurm->row, slurm->witness == WITNESS_SACCT_FAILED);
    else if (slurm->row != NULL)
        judge_squeue_row(&trial, slurm->row);
    else
        judge_absence(&trial, slurm->id_is_in_use);
    return trial.verdict;
}
