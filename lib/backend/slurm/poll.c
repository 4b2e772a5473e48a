/* Takes snapshots of the queue with squeue, and asks sacct about jobs that have left it. */
#include "backend/slurm/adapter.h"

#include "backend/slurm/script.h"
#include "base/wide.h"

#include <string.h>

/* Even a hurried poll leaves the controller this long a rest. */
#define SHORTEST_REST_NS LSCHED_SECOND
#define MOST_IN_A_LOOKUP 500

void lsched__slurm_hurry(struct slurm *slurm, int64_t at_ns)
{
    slurm->hurry_at_ns = min64(slurm->hurry_at_ns, at_ns);
}

/* The rest is counted from the end of a round, so that slow rounds do not run back to back. */
static int64_t poll_due(const struct slurm *slurm)
{
    bool is_needed = slurm->followed != NULL || slurm->wanted_snapshot > slurm->complete_snapshot ||
                     (slurm->is_unreachable && slurm->groups != NULL);
    int64_t shortest = min64(SHORTEST_REST_NS, slurm->options.poll_interval_ns);

    if (!is_needed || slurm->wants_lookup || lsched__slurm_is_running(slurm, &lsched__poll) ||
        lsched__slurm_is_running(slurm, &lsched__lookup))
        return LSCHED_NEVER;
    if (slurm->begun_snapshot == 0)
        return 0;
    return min64(slurm->rest_since_ns + slurm->rest_ns,
                 max64(slurm->hurry_at_ns, slurm->rest_since_ns + shortest));
}

static void prepare_poll(struct slurm *slurm, struct slot *slot)
{
    (void)slot;
    lsched__slurm_add_words(
        slurm, "squeue --me --all --noheader --array --states=all --Format=" SQUEUE_FORMAT);
    lsched__text_add(&slurm->words, "--name=");
    lsched__slurm_add_words(slurm, slurm->planner.name);
    slurm->begun_snapshot++;
    slurm->snapshot_begun_ns = slurm->now_ns;
    slurm->hurry_at_ns = LSCHED_NEVER;
    slurm->stats.polls++;
}

static void skip_line(struct slurm *slurm, const struct command *command, struct span line)
{
    /* A site's banner would otherwise be reported at every poll. */
    uint64_t count = ++slurm->stats.skipped_lines;

    if ((count & (count - 1)) == 0)
        lsched__notice(&slurm->backend, "skipped unreadable line %" PRIu64 " from %s: %.*s", count,
                       command->name, SPAN_ARGS(line));
}

/* A job that was sent twice has two rows. The one to follow has the claim, or else is furthest on,
 * or else is the one that we know. 0 for one that is known not to have the claim. */
static int rank(const struct slurm *slurm, const struct slurm_job *job, const struct row *row)
{
    bool is_known = strcmp(row->id, job->job.native_id) == 0;
    bool was_dropped = row->stage == ROW_ENDED && row->end.outcome == LSCHED_OUTCOME_CANCELLED;
    struct record record;

    lsched__record_read(is_known ? NULL : slurm->state_directory, job->token, &record);
    if (record.runs > 0)
        return strcmp(record.owner, row->id) == 0 ? 8 : 0;
    return (was_dropped ? 1 : row->stage == ROW_PENDING ? 3 : 5) + is_known;
}

static void match(struct slurm *slurm, struct slurm_job *job, const struct row *row)
{
    int row_rank = rank(slurm, job, row);
    const struct row *twin = row_rank <= job->row_rank ? row : job->row_rank > 0 ? &job->row : NULL;

    /* With a state folder a twin is harmless, and cancelling it might hit one that has just won. */
    if (twin != NULL && twin->stage != ROW_ENDED &&
        (slurm->state_directory == NULL || row_rank == 0 || job->job.cancelling))
        lsched__slurm_cancel_id(slurm, twin->id);
    if (row_rank > job->row_rank) {
        job->row = *row;
        job->row_rank = row_rank;
    }
}

/* Ids share the set with the tokens, under a name that no run can have. */
static uint64_t token_of_id(const char *id)
{
    return lsched__token_of("", id);
}

/* Gives whether the snapshot can be trusted to show that a job is absent. */
static bool read_rows(struct slurm *slurm, const struct command *command)
{
    struct span rest = lsched__text_span(&command->output), line;
    bool is_whole = true;
    struct slurm_job *job;
    struct row row;

    while (lsched__span_next_line(&rest, &line)) {
        if (!lsched__read_squeue_row(line, &row)) {
            skip_line(slurm, command, line);
            is_whole &= !lsched__span_contains(line, COMMENT_PREFIX);
        } else if (row.has_token) {
            lsched__token_set_add(&slurm->seen, row.token);
            lsched__token_set_add(&slurm->seen, token_of_id(row.id));
            HASH_FIND(hh, slurm->by_token, &row.token, sizeof row.token, job);
            if (job != NULL && job->phase != PHASE_SENDING)
                match(slurm, job, &row);
        }
    }
    return is_whole;
}

/* Gives whether anything changed. */
static bool apply_rows(struct slurm *slurm, bool is_whole)
{
    bool has_changed = false;

    for (struct slurm_job *job = slurm->by_token, *next; job != NULL; job = next) {
        bool has_row = job->row_rank > 0;
        next = job->hh.next;
        job->row_rank = 0;
        job->is_listed = false;
        if (has_row) {
            has_changed |= lsched__slurm_saw(slurm, job);
        } else if (job->list == &slurm->followed && job->known_since < slurm->begun_snapshot &&
                   is_whole) {
            lsched__slurm_missed(
                slurm, job, lsched__token_set_has(&slurm->seen, token_of_id(job->job.native_id)));
            has_changed = true;
        }
    }
    return has_changed;
}

/* With a state folder, missing a job that an earlier host sent only makes a harmless twin. */
static void note_old_jobs(struct slurm *slurm)
{
    if (slurm->first_snapshot_ns == 0)
        slurm->first_snapshot_ns = slurm->now_ns;
    slurm->knows_old_jobs |= slurm->state_directory != NULL ||
                             slurm->snapshot_begun_ns >= slurm->first_snapshot_ns + SEARCH_TIME_NS;
    if (!slurm->knows_old_jobs && slurm->fresh != NULL)
        lsched__slurm_hurry(slurm, slurm->first_snapshot_ns + SEARCH_TIME_NS);
}

/* Gives whether anything changed. */
static bool apply_snapshot(struct slurm *slurm, const struct command *command)
{
    size_t lines = lsched__span_count_lines(lsched__text_span(&command->output));
    struct token_set seen;

    if (!lsched__token_set_init(&seen, &slurm->backend.allocator, 2 * lines)) {
        slurm->lacked_memory = true;
        return false;
    }
    lsched__free(&slurm->backend.allocator, slurm->seen.slots);
    slurm->seen = seen;

    bool is_whole = read_rows(slurm, command), has_changed = apply_rows(slurm, is_whole);
    if (is_whole)
        note_old_jobs(slurm);
    slurm->plan_at_ns = 0; /* Jobs with keys go on, or ask for another snapshot. */
    lsched__slurm_plan_control(slurm);
    slurm->complete_snapshot = slurm->begun_snapshot;
    if (slurm->is_unreachable)
        slurm->last_complaint.message[0] = '\0';
    slurm->is_unreachable = false;
    return has_changed;
}

static void finish_poll(struct slurm *slurm, struct slot *slot)
{
    bool has_changed = false;

    slurm->rest_since_ns = slurm->now_ns;
    lsched__text_clear(&slurm->to_cancel); /* Its ids may be other jobs' by now. */
    lsched__text_clear(&slurm->to_adjust);
    if (slot->command.result == COMMAND_SUCCEEDED) {
        has_changed = apply_snapshot(slurm, &slot->command);
    } else {
        lsched__slurm_complain(slurm, &slot->command);
        slurm->is_unreachable = true;
    }
    slurm->rest_ns = has_changed ? slurm->options.poll_interval_ns
                                 : min64(slurm->rest_ns + slurm->rest_ns / 2,
                                         slurm->options.max_poll_interval_ns);
}

const struct activity lsched__poll = {poll_due, prepare_poll, finish_poll};

static int64_t lookup_due(const struct slurm *slurm)
{
    return slurm->wants_lookup && !lsched__slurm_is_running(slurm, &lsched__lookup) ? 0
                                                                                    : LSCHED_NEVER;
}

static void prepare_lookup(struct slurm *slurm, struct slot *slot)
{
    size_t count = 0;

    (void)slot;
    lsched__slurm_add_words(slurm,
                            "sacct --allocations --noheader --parsable2 --format=" SACCT_FORMAT);
    slurm->wants_lookup = false;
    for (struct slurm_job *job = slurm->followed; job != NULL; job = job->next) {
        if (job->wants_lookup && count < MOST_IN_A_LOOKUP) {
            lsched__text_format(&slurm->words, "%s%s",
                                count++ > 0 ? "," : "--jobs=", job->job.native_id);
            job->wants_lookup = false;
            job->is_in_lookup = true;
        }
        slurm->wants_lookup |= job->wants_lookup;
    }
    lsched__text_end_word(&slurm->words);
    slurm->stats.lookups++;
}

/* Sites need not store comments. Where they do, the token must match as well as the id. */
static struct slurm_job *job_of(const struct slurm *slurm, const struct row *row)
{
    if (!lsched__span_is(row->name, slurm->planner.name))
        return NULL;
    for (struct slurm_job *job = slurm->followed; job != NULL; job = job->next) {
        if (job->is_in_lookup && strcmp(job->job.native_id, row->id) == 0 &&
            (!row->has_comment || (row->has_token && row->token == job->token)))
            return job;
    }
    return NULL;
}

static void finish_lookup(struct slurm *slurm, struct slot *slot)
{
    bool has_failed = slot->command.result != COMMAND_SUCCEEDED;
    struct span rest = lsched__text_span(&slot->command.output), line;
    struct slurm_job *job, *next;
    struct row row;

    slurm->rest_since_ns = slurm->now_ns;
    if (has_failed)
        lsched__slurm_complain(slurm, &slot->command);
    while (!has_failed && lsched__span_next_line(&rest, &line)) {
        if (!lsched__read_sacct_row(line, &row)) {
            if (!lsched__span_contains(line, "_[")) /* An array's tasks that never started. */
                skip_line(slurm, &slot->command, line);
        } else if (row.stage == ROW_ENDED && (job = job_of(slurm, &row)) != NULL) {
            job->is_in_lookup = false;
            lsched__slurm_looked_up(slurm, job, &row, false);
        }
    }
    for (job = slurm->followed; job != NULL; job = next) {
        next = job->next;
        if (job->is_in_lookup) {
            job->is_in_lookup = false;
            lsched__slurm_looked_up(slurm, job, NULL, has_failed);
        }
    }
}

const struct activity lsched__lookup = {lookup_due, prepare_lookup, finish_lookup};
