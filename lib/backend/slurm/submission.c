#include "backend/slurm/submission.h"

#include "backend/slurm/job_tag.h"
#include "backend/slurm/script.h"
#include "base/invariant.h"

#include <stdio.h>
#include <string.h>

/* Every task reads the whole script, and Slurm refuses one of 4 MiB. */
#define FULL_SCRIPT_BYTES ((size_t)1 << 20)

/* By when a controller has usually tried to start a new job. */
#define SLURM_FIRST_LOOK_NS (3 * LSCHED_SECOND)

static int64_t due(const struct activity *activity)
{
    const struct submission *submission = CONTAINER_OF(activity, struct submission, activity);

    return submission->pace->is_unreachable ? LSCHED_NEVER
                                            : lsched__batches_due(&submission->jobs->ready);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t largest_array(const struct submission *submission)
{
    return submission->largest_array_for_ns == submission->discovery->discovered_at_ns
               ? submission->largest_array
               : submission->context->options.max_array_size;
}

static bool may_share_array(const lsched_job_spec *a, const lsched_job_spec *b)
{
    return ((a->flags | b->flags) & LSCHED_JOB_NO_ARRAY) == 0 &&
           strcmp(a->slurm_comment != NULL ? a->slurm_comment : "",
                  b->slurm_comment != NULL ? b->slurm_comment : "") == 0;
}

/* What follows the tags in the comment: see job_tag.h. */
static void write_comment_end(const lsched_job_spec *spec, const char *run, char *end, size_t size)
{
    const char *own = spec->slurm_comment;

    *end = '\0';
    if (spec->name != NULL || own != NULL)
        snprintf(end, size, "%c%s%s%s", COMMENT_RUN_MARK, run, own != NULL ? " " : "",
                 own != NULL ? own : "");
    lsched__make_listable(end);
}

/* Slurm explains some ends only on the job's standard error, so that is kept even if nobody has
 * asked for it. Slurm cannot open a path with a backslash. */
static bool needs_log(const struct submission *submission, const struct array_batch *batch)
{
    const char *folder = submission->context->state_directory;
    bool discards_output = false;

    for (const char *word = batch->words; word < batch->words + batch->length;
         word += strlen(word) + 1) {
        if (strncmp(word, "--error=", strlen("--error=")) == 0)
            return false;
        discards_output |= strcmp(word, "--output=/dev/null") == 0;
    }
    return discards_output && folder != NULL && strchr(folder, '\\') == NULL;
}

static void add_log_option(struct text *words, const char *folder, bool is_array)
{
    lsched__text_add(words, "--error=");
    for (; *folder != '\0'; folder++)
        lsched__text_add_bytes(words, *folder == '%' ? "%%" : folder, *folder == '%' ? 2 : 1);
    lsched__text_add(words, is_array ? "/%A_%a.log" : "/%j.log");
    lsched__text_end_word(words);
}

/* Writes the script and the comment for as many of the batch's first jobs as can go together. */
static size_t write_script(const struct submission *submission, const struct array_batch *batch,
                           bool has_log, struct text *script, struct tag_comment *comment)
{
    size_t most = smaller(smaller(batch->throttle->array_size, largest_array(submission)),
                          submission->discovery->cluster.summary.max_array_size);
    size_t count = 0;

    most = smaller(most, lsched__throttle_room(batch->throttle, submission->context->backend));
    lsched__script_begin(script, submission->context->state_directory, has_log);
    for (const struct slurm_job *job = batch->jobs; job != NULL; job = job->next) {
        if ((count > 0 && (count >= most || script->length >= FULL_SCRIPT_BYTES ||
                           !may_share_array(&batch->jobs->job.spec, &job->job.spec))) ||
            !lsched__comment_add(comment, job->tag))
            break;
        lsched__plan_read(submission->plan, &job->job.spec, NULL);
        lsched__script_add_task(script, count++, job->tag, &job->job, &submission->plan->own);
    }
    lsched__script_end(script);
    return count;
}

static struct span trap_for(const struct submission *submission, const struct slurm_job *job)
{
    const struct cluster *cluster = &submission->discovery->cluster;

    if (!cluster->has_plugins || job->was_tried_out || job->goes_elsewhere ||
        lsched__plan_job(submission->plan, submission->planner, cluster, &job->job, NULL) !=
            LSCHED_OK)
        return lsched__span("");
    return lsched__plan_trap(submission->plan, submission->planner, cluster);
}

/* One answer serves the whole batch. Gives the number of its jobs. */
static size_t draft_trial(const struct array_batch *batch, struct command_draft *draft)
{
    size_t count = 0;

    lsched__draft_add(draft, "sbatch --test-only");
    lsched__text_add(&draft->input, "#!/bin/bash\ntrue\n");
    for (const struct slurm_job *job = batch->jobs; job != NULL; job = job->next)
        count++;
    return count;
}

/* Gives how many of the batch's first jobs it is for. */
static size_t draft_submission(const struct submission *submission, const struct array_batch *batch,
                               struct command_draft *draft)
{
    char end[LSCHED_NAME_SIZE + LSCHED_MAX_COMMENT_BYTES + 2];
    bool has_log = needs_log(submission, batch);

    if (submission->context->state_directory != NULL)
        lsched__announcements_prepare(submission->context->state_directory);
    write_comment_end(&batch->jobs->job.spec, submission->context->name, end, sizeof end);

    struct tag_comment comment = {.kept_free = strlen(end)};
    size_t count = write_script(submission, batch, has_log, &draft->input, &comment);
    lsched__draft_add(draft, "sbatch");
    lsched__text_add(&draft->words, "--comment=");
    lsched__text_add(&draft->words, comment.text);
    lsched__text_add(&draft->words, end);
    lsched__text_end_word(&draft->words);
    if (count > 1) {
        lsched__text_format(&draft->words, "--array=0-%zu", count - 1);
        lsched__text_end_word(&draft->words);
    }
    if (has_log)
        add_log_option(&draft->words, submission->context->state_directory, count > 1);
    return count;
}

static void prepare(struct activity *activity, size_t slot, struct command_draft *draft)
{
    struct submission *submission = CONTAINER_OF(activity, struct submission, activity);
    struct array_batch *batch =
        lsched__batches_first(&submission->jobs->ready, submission->context->now_ns);
    struct sbatch_call *call = &submission->calls[slot];

    ASSERT(call->jobs == NULL);
    call->is_trial = trap_for(submission, batch->jobs).length > 0;
    call->count =
        call->is_trial ? draft_trial(batch, draft) : draft_submission(submission, batch, draft);
    call->throttle = batch->throttle;
    call->boots = submission->discovery->boots;
    lsched__text_add_bytes(&draft->words, batch->words, batch->length);

    lsched__throttle_begin_call(call->throttle);
    submission->context->stats.submissions++;
    for (size_t i = 0; i < call->count; i++) /* The batch may go with the last. */
        lsched__jobs_send(submission->jobs, batch->jobs, &call->jobs);
}

static void say_why_it_waits(const struct submission *submission, struct slurm_job *job,
                             const char *reason)
{
    lsched__job_pending(submission->context->backend, &job->job, LSCHED_WAIT_TURN, reason);
}

/* A driver with a full window looks for other work only once Slurm has given a reason for keeping a
 * job waiting. So that is asked for early. */
static void ask_why_they_wait(struct submission *submission)
{
    const struct slurm_context *context = submission->context;
    const lsched_backend *backend = context->backend;

    if (backend->window == 0 || HASH_COUNT(submission->jobs->all) < backend->window ||
        lsched__backend_is_held_back(backend))
        return;
    lsched__pace_nudge(submission->pace, context->now_ns + SLURM_FIRST_LOOK_NS);
}

static void accept_jobs(struct submission *submission, struct sbatch_call *call, int64_t id)
{
    char native_id[LSCHED_NATIVE_ID_SIZE];

    lsched__throttle_accepted(call->throttle, call->count);
    for (size_t task = 0; call->jobs != NULL; task++) {
        struct slurm_job *job = call->jobs;
        if (call->count > 1)
            snprintf(native_id, sizeof native_id, "%" PRId64 "_%zu", id, task);
        else
            snprintf(native_id, sizeof native_id, "%" PRId64, id);
        lsched__jobs_follow(submission->jobs, job, native_id, call->boots);
        if (job->hold_wish == LSCHED_ACTION_HOLD)
            lsched__job_pending(submission->context->backend, &job->job, LSCHED_WAIT_HELD,
                                REASON_HELD);
        else
            say_why_it_waits(submission, job, REASON_SUBMITTED);
        if (job->job.cancelling)
            lsched__pace_hurry(submission->pace, submission->context->now_ns);
    }
    ask_why_they_wait(submission);
}

static void fail_jobs(struct submission *submission, struct sbatch_call *call, const char *cause)
{
    while (call->jobs != NULL)
        lsched__progress_withdraw(submission->progress, call->jobs, LSCHED_OUTCOME_NOT_STARTED,
                                  cause);
}

/* They are planned anew, since the cluster's description may have changed meanwhile. */
static void put_jobs_back(struct submission *submission, struct sbatch_call *call)
{
    while (call->jobs != NULL)
        lsched__jobs_make_fresh(submission->jobs, call->jobs);
}

/* A full controller makes sbatch hang, which is why this counts as a refusal of the size too. */
static void doubt_jobs(struct submission *submission, struct sbatch_call *call, const char *cause)
{
    lsched__throttle_refused(call->throttle, call->count);
    lsched__throttle_delay(call->throttle, submission->context);
    lsched__pace_lose_contact(submission->pace);
    while (call->jobs != NULL) {
        say_why_it_waits(submission, call->jobs, cause);
        lsched__jobs_search(submission->jobs, call->jobs);
    }
}

/* A trial is stricter about nodes than a submission, which may be left pending for ever instead.
 * After any other refusal the real sbatch's words count. */
static void finish_trial(struct submission *submission, struct sbatch_call *call,
                         const struct command *command)
{
    struct span errors = lsched__text_span(&command->errors);
    struct span trap = trap_for(submission, call->jobs);
    enum refusal refusal = lsched__classify_refusal(errors);
    bool is_refused = command->result == COMMAND_REFUSED;
    bool is_answered = command->result == COMMAND_SUCCEEDED ||
                       command->result == COMMAND_UNAVAILABLE ||
                       (is_refused && refusal != REFUSAL_OUTAGE);
    bool is_trapped =
        trap.length > 0 &&
        (is_refused ? refusal == REFUSAL_WRONG_PLACE
                    : lsched__span_equals(lsched__read_trial_partition(errors), trap));

    if (!is_answered) {
        lsched__throttle_delay(call->throttle, submission->context);
        say_why_it_waits(submission, call->jobs, command->complaint.message);
    }
    for (struct slurm_job *job = call->jobs; job != NULL; job = job->next) {
        job->was_tried_out = is_answered;
        job->goes_elsewhere = is_trapped;
    }
    put_jobs_back(submission, call);
}

/* One other partition is tried. */
static bool send_elsewhere(struct submission *submission, struct sbatch_call *call)
{
    const struct cluster *cluster = &submission->discovery->cluster;

    if (call->jobs->goes_elsewhere ||
        lsched__plan_job(submission->plan, submission->planner, cluster, &call->jobs->job, NULL) !=
            LSCHED_OK ||
        !lsched__plan_elsewhere(submission->plan, submission->planner, cluster))
        return false;
    for (struct slurm_job *job = call->jobs; job != NULL; job = job->next)
        job->goes_elsewhere = true;
    put_jobs_back(submission, call);
    return true;
}

static void meet_refusal(struct submission *submission, struct sbatch_call *call,
                         const struct command *command)
{
    enum refusal refusal = lsched__classify_refusal(lsched__text_span(&command->errors));
    const char *cause = command->complaint.message;

    if (refusal == REFUSAL_OUTAGE) {
        doubt_jobs(submission, call, cause);
    } else if (refusal == REFUSAL_SUBMIT_LIMIT) {
        lsched__throttle_refused(call->throttle, call->count);
        if (call->count == 1) {
            lsched__throttle_delay(call->throttle, submission->context);
            say_why_it_waits(submission, call->jobs, cause);
        }
        put_jobs_back(submission, call);
    } else if (refusal == REFUSAL_TOO_LARGE && call->count > 1) {
        submission->largest_array = smaller(largest_array(submission), call->count / 2);
        submission->largest_array_for_ns = submission->discovery->discovered_at_ns;
        put_jobs_back(submission, call);
    } else if (refusal != REFUSAL_WRONG_PLACE || !send_elsewhere(submission, call)) {
        fail_jobs(submission, call, cause);
    }
}

static void finish(struct activity *activity, size_t slot, struct command *command)
{
    struct submission *submission = CONTAINER_OF(activity, struct submission, activity);
    struct sbatch_call *call = &submission->calls[slot];
    int64_t id;

    ASSERT(call->jobs != NULL); /* Nothing but this takes a job out of a call. */
    lsched__throttle_end_call(call->throttle);
    if (call->is_trial) {
        finish_trial(submission, call, command);
    } else if (command->result == COMMAND_SUCCEEDED) {
        if (lsched__read_sbatch_id(lsched__text_span(&command->output), &id))
            accept_jobs(submission, call, id);
        else
            doubt_jobs(submission, call, "sbatch printed no job id");
    } else if (command->result == COMMAND_REFUSED) {
        meet_refusal(submission, call, command);
    } else if (command->result == COMMAND_UNAVAILABLE) {
        fail_jobs(submission, call, command->complaint.message);
    } else if (command->result == COMMAND_PUT_OFF) {
        lsched__runner_complain(submission->runner, command);
        lsched__throttle_delay(call->throttle, submission->context);
        put_jobs_back(submission, call);
    } else {
        doubt_jobs(submission, call, command->complaint.message);
    }
}

void lsched__submission_init(struct submission *submission, struct slurm_context *context,
                             struct runner *runner, const struct discovery *discovery,
                             struct poll_pace *pace, struct job_table *jobs,
                             const struct progress *progress, const struct planner *planner,
                             struct plan *plan)
{
    *submission =
        (struct submission){.activity = {.due = due, .prepare = prepare, .finish = finish},
                            .context = context,
                            .runner = runner,
                            .discovery = discovery,
                            .pace = pace,
                            .jobs = jobs,
                            .progress = progress,
                            .planner = planner,
                            .plan = plan};
}
