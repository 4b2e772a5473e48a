#include "backend/slurm/snapshot.h"

#include "base/invariant.h"

#include <string.h>

static int64_t due(const struct activity *activity)
{
    const struct snapshot *snapshot = CONTAINER_OF(activity, struct snapshot, activity);
    const struct poll_pace *pace = snapshot->pace;
    const struct discovery *discovery = snapshot->progress->discovery;
    bool is_needed = snapshot->jobs->followed != NULL || pace->wanted > pace->complete ||
                     (pace->is_unreachable && snapshot->jobs->ready.by_words != NULL);

    if (!is_needed || activity->running > 0 || lsched__lookup_is_busy(snapshot->lookup) ||
        lsched__requests_are_busy(snapshot->requests))
        return LSCHED_NEVER;
    /* An adopted job that is absent must be looked up, which takes knowing of accounting. */
    if (discovery->rounds == 0 && discovery->is_wanted && snapshot->jobs->followed != NULL)
        return LSCHED_NEVER;
    return lsched__pace_due(pace);
}

static void prepare(struct activity *activity, size_t slot, struct command_draft *draft)
{
    struct snapshot *snapshot = CONTAINER_OF(activity, struct snapshot, activity);

    (void)slot;
    lsched__draft_add(draft,
                      "squeue --me --all --noheader --array --states=all --Format=" SQUEUE_FORMAT);
    lsched__pace_begin(snapshot->pace);
    snapshot->boots = snapshot->progress->discovery->boots;
    snapshot->context->stats.polls++;
}

/* Of a job's rows, the one to follow has the claim, or else is furthest on, or else is the one that
 * we know. 0 for one that is known not to have the claim, or for which the job was sent again. */
static int rank(const char *state_directory, const struct slurm_job *job, const struct job_row *row)
{
    bool is_known = strcmp(row->id, job->job.native_id) == 0;
    bool was_dropped = row->stage == ROW_ENDED && row->end.outcome == LSCHED_OUTCOME_CANCELLED;
    struct job_record record;

    lsched__record_read(is_known ? NULL : state_directory, job->tag, &record);
    if (record.runs > 0)
        return strcmp(record.owner, row->id) == 0 ? 8 : 0;
    if (!is_known && job->history.false_starts > 0 && row->stage == ROW_ENDED &&
        lsched__may_be_false_start(&row->end))
        return 0;
    return (was_dropped ? 1 : row->stage == ROW_PENDING ? 3 : 5) + is_known;
}

static void match(struct snapshot *snapshot, struct slurm_job *job, const struct job_row *row)
{
    const char *state_directory = snapshot->context->state_directory;
    int row_rank = rank(state_directory, job, row);
    const struct job_row *twin = row_rank <= job->row_rank ? row
                                 : job->row_rank > 0       ? &job->row
                                                           : NULL;

    /* With a state folder a twin is harmless, and cancelling it might hit one that has just won. */
    if (twin != NULL && twin->stage != ROW_ENDED &&
        (state_directory == NULL || row_rank == 0 || job->job.cancelling))
        lsched__control_cancel(snapshot->control, twin->id);
    if (row_rank > job->row_rank) {
        job->row = *row;
        job->row_rank = row_rank;
    }
}

/* Gives whether the snapshot can be trusted to show that a job is absent. */
static bool read_rows(struct snapshot *snapshot, const struct command *command)
{
    struct span rest = lsched__text_span(&command->output), line;
    bool is_whole = true;
    struct job_row row;

    lsched__earlier_begin(snapshot->earlier);
    while (lsched__span_next_line(&rest, &line)) {
        if (!lsched__read_squeue_row(line, &row)) {
            bool may_be_ours = lsched__span_contains(line, COMMENT_PREFIX);
            /* The user's other jobs may be of kinds that we never submit. */
            if (may_be_ours || !lsched__span_contains(line, "\x1f"))
                lsched__runner_skip_line(snapshot->runner, command, line);
            is_whole &= !may_be_ours;
        } else if (row.has_tag) {
            struct slurm_job *job = lsched__jobs_find(snapshot->jobs, row.tag);
            if (job == NULL)
                job = lsched__earlier_meet(snapshot->earlier, &row);
            lsched__tag_set_add(&snapshot->seen, row.tag);
            lsched__tag_set_add(&snapshot->seen, lsched__job_tag_of_id(row.id));
            lsched__tag_set_add(&snapshot->seen, row.array_mark);
            if (job != NULL && lsched__phase_traits(job->phase)->takes_rows)
                match(snapshot, job, &row);
        }
    }
    return lsched__earlier_end(snapshot->earlier) && is_whole;
}

/* Gives whether anything changed. */
static bool apply_rows(struct snapshot *snapshot, bool is_whole)
{
    bool has_changed = false;

    for (struct slurm_job *job = snapshot->jobs->all, *next; job != NULL; job = next) {
        struct testimony squeue = {.witness = WITNESS_SQUEUE, .boots = snapshot->boots};
        next = job->hh.next;
        if (job->row_rank > 0) {
            squeue.row = &job->row;
            job->row_rank = 0;
            has_changed |= !lsched__span_is(job->row.state, job->listing.state);
        } else if (is_whole && lsched__phase_traits(job->phase)->is_expected &&
                   job->known_since < snapshot->pace->begun) {
            squeue.array_is_known = job->phase == PHASE_FOLLOWED &&
                                    job->listed_in + 1 == snapshot->pace->begun &&
                                    lsched__tag_set_has(&snapshot->seen, job->array_mark);
            squeue.id_is_in_use =
                lsched__tag_set_has(&snapshot->seen, lsched__job_tag_of_id(job->job.native_id));
        } else {
            continue;
        }

        enum verdict_action action = lsched__progress(snapshot->progress, job, &squeue);
        if (action == VERDICT_LOOK_UP)
            lsched__lookup_want(snapshot->lookup, job);
        has_changed |= action != VERDICT_LIVE;
    }
    return has_changed;
}

/* With a state folder, missing a job that an earlier host sent only makes a harmless twin. */
static void note_old_jobs(struct snapshot *snapshot)
{
    if (snapshot->first_whole_ns == 0)
        snapshot->first_whole_ns = snapshot->context->now_ns;

    int64_t certain_ns = snapshot->first_whole_ns + SEARCH_TIME_NS;
    snapshot->knows_old_jobs |=
        snapshot->context->state_directory != NULL || snapshot->pace->begun_ns >= certain_ns;
    if (!snapshot->knows_old_jobs && snapshot->jobs->fresh != NULL)
        lsched__pace_hurry(snapshot->pace, certain_ns);
}

/* Gives whether anything changed. */
static bool apply(struct snapshot *snapshot, const struct command *command)
{
    const lsched_allocator *allocator = snapshot->context->allocator;
    size_t lines = lsched__span_count_lines(lsched__text_span(&command->output));
    struct tag_set seen;

    if (!lsched__tag_set_init(&seen, allocator, 3 * lines)) {
        snapshot->context->lacked_memory = true;
        return false;
    }
    lsched__free(allocator, snapshot->seen.slots);
    snapshot->seen = seen;

    bool is_whole = read_rows(snapshot, command), has_changed = apply_rows(snapshot, is_whole);
    if (is_whole)
        note_old_jobs(snapshot);
    if (snapshot->pace->is_unreachable)
        lsched__runner_forget_complaint(snapshot->runner); /* The next outage is news again. */
    lsched__pace_complete(snapshot->pace, is_whole);
    lsched__control_plan(snapshot->control);
    lsched__requests_review(snapshot->requests, NULL);
    return has_changed;
}

static void finish(struct activity *activity, size_t slot, struct command *command)
{
    struct snapshot *snapshot = CONTAINER_OF(activity, struct snapshot, activity);
    bool has_changed = false;

    (void)slot;
    ASSERT(!lsched__lookup_is_busy(snapshot->lookup));
    lsched__control_forget(snapshot->control);
    if (command->result == COMMAND_SUCCEEDED) {
        has_changed = apply(snapshot, command);
    } else {
        snapshot->last_failed = snapshot->pace->begun;
        snapshot->failure = command->complaint;
        lsched__runner_complain(snapshot->runner, command);
        lsched__pace_lose_contact(snapshot->pace);
        lsched__requests_review(snapshot->requests, command->complaint.message);
    }
    lsched__pace_end(snapshot->pace, has_changed);
}

void lsched__snapshot_init(struct snapshot *snapshot)
{
    snapshot->activity = (struct activity){.due = due, .prepare = prepare, .finish = finish};
}

void lsched__snapshot_free(struct snapshot *snapshot)
{
    lsched__free(snapshot->context->allocator, snapshot->seen.slots);
}
