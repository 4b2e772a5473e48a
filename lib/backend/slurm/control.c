#include "backend/slurm/control.h"

#include "backend/slurm/nice.h"
#include "backend/slurm/state_folder.h"

#include <inttypes.h>
#include <string.h>
#include <utlist.h>

#define MOST_IN_A_CANCEL 1000
#define LARGEST_NICE 2147483645
#define LARGEST_OLD_NICE 10000 /* Up to Slurm 15. */

void lsched__control_cancel(struct control *control, const char *id)
{
    lsched__text_add_bytes(&control->to_cancel, id, strlen(id) + 1);
}

static bool is_on_its_way(const struct slurm_job *job)
{
    return job->has_tag && (job->phase == PHASE_SENDING || job->phase == PHASE_SEARCHING);
}

void lsched__control_note_cancel(struct control *control, const struct slurm_job *job)
{
    control->has_jobs_to_bar |= control->context->state_directory != NULL && is_on_its_way(job);
}

void lsched__control_bar(struct control *control)
{
    if (!control->has_jobs_to_bar)
        return;
    control->has_jobs_to_bar = false;
    for (const struct slurm_job *job = control->jobs->all; job != NULL; job = job->hh.next) {
        if (job->job.cancelling && is_on_its_way(job))
            lsched__record_bar(control->context->state_directory, job->tag, 0, BAR_UNTIL_LIFTED);
    }
}

void lsched__control_forget(struct control *control)
{
    lsched__text_clear(&control->to_cancel);
    lsched__text_clear(&control->to_adjust);
}

/* An ordinary user may not release BadConstraints, but any update clears it. Each try waits four
 * times as long as the last, since the cause may take a while to pass. */
static void release(struct control *control, struct slurm_job *job, enum stuck_hold hold)
{
    const char *id = job->job.native_id;

    if (job->releases >= control->context->options.max_releases ||
        control->context->now_ns < job->next_release_ns)
        return;
    if (hold == HOLD_LAUNCH_FAILED)
        lsched__text_format(&control->to_adjust, "release %s\nupdate JobId=%s StartTime=now\n", id,
                            id);
    else
        lsched__text_format(&control->to_adjust, "update JobId=%s Nice=%" PRId64 "\n", id,
                            job->listing.nice);
    job->releases++;
    job->next_release_ns = control->context->now_ns + (control->context->options.poll_interval_ns
                                                       << 2 * min64(job->releases, 4));
    control->context->stats.releases++;
}

static void call_stuck(struct control *control, struct slurm_job *job)
{
    const lsched_slurm_job *seen = &job->listing;

    if (!job->was_called_stuck)
        lsched__notice(control->context->backend,
                       "job %" PRIu64 " (%s) is stuck at priority %" PRId64 " with nice %" PRId64
                       ", state %s, reason %s",
                       seen->id, seen->native_id, seen->priority, seen->nice, seen->state,
                       seen->reason);
    job->was_called_stuck = true;
}

/* Gives whether a pending job takes part in the order. */
static bool tend(struct control *control, struct slurm_job *job)
{
    const lsched_slurm_job *seen = &job->listing;
    enum stuck_hold hold = lsched__classify_hold(lsched__span(seen->reason));
    bool is_low = seen->priority <= control->context->options.held_priority;

    if (hold == HOLD_NONE && seen->wait == LSCHED_WAIT_HELD)
        return false;
    if (is_low || (seen->priority == 1 && seen->nice > job->own_nice))
        call_stuck(control, job);
    if (hold != HOLD_NONE && seen->priority == 0)
        release(control, job, hold);
    return !is_low;
}

static int64_t nice_in_order(const struct control *control, const struct slurm_job *job,
                             struct nice_walk *walk)
{
    const lsched_slurm_job *seen = &job->listing;
    int64_t largest = control->has_old_nice_range ? LARGEST_OLD_NICE : LARGEST_NICE;
    int64_t added = lsched__next_nice(walk, seen->priority, seen->nice - job->own_nice);

    return min64(job->own_nice + min64(max64(added, 0), control->context->options.max_nice),
                 largest);
}

/* With no order to keep, nice that we added would only let newer jobs and other users' overtake.
 * Nice from anyone else stays. */
static int64_t nice_among_equals(struct slurm_job *job)
{
    job->was_reniced &= job->listing.nice != job->own_nice;
    return job->was_reniced ? job->own_nice : job->listing.nice;
}

/* Each is a call, and half of what a rate limit allows is left for submitting and cancelling. */
static int64_t most_renices(const struct control *control)
{
    const lsched_slurm_options *options = &control->context->options;
    int64_t rate = control->cluster->calls_a_second;

    if (rate == 0)
        return options->max_renices;
    return min64(max64(rate * (options->poll_interval_ns / LSCHED_SECOND) / 2, 1),
                 options->max_renices);
}

static void renice(struct control *control, struct slurm_job *order, bool priorities_differ)
{
    struct nice_walk walk = {.spread = control->context->options.nice_spread};
    int64_t most = most_renices(control);
    uint32_t count = 0;

    LL_SORT2(order, compare_urgency, next_in_order);
    for (struct slurm_job *job = order; job != NULL && count < most; job = job->next_in_order) {
        const lsched_slurm_job *seen = &job->listing;
        int64_t nice =
            priorities_differ ? nice_in_order(control, job, &walk) : nice_among_equals(job);
        if (nice != seen->nice) {
            lsched__text_format(&control->to_adjust, "update JobId=%s Nice=%" PRId64 "\n",
                                seen->native_id, nice);
            job->was_reniced = true;
            count++;
        }
    }
    control->context->stats.renices += count;
}

void lsched__control_plan(struct control *control)
{
    /* A snapshot taken amid adjustments would only have them sent twice. */
    bool may_adjust = control->adjustment.running == 0;
    bool priorities_differ = false;
    struct slurm_job *order = NULL;

    for (struct slurm_job *job = control->jobs->followed; job != NULL; job = job->next) {
        if (!lsched__jobs_is_listed(control->jobs, job))
            continue;
        if (job->job.cancelling || job->history.is_over_budget) {
            lsched__control_cancel(control, job->job.native_id);
            if (!job->was_sent_cancel)
                control->cancelled_at_ns = control->context->now_ns;
            job->was_sent_cancel = true;
        } else if (job->listing.wait != 0 && may_adjust && tend(control, job)) {
            priorities_differ |=
                order != NULL && order->job.spec.priority != job->job.spec.priority;
            LL_PREPEND2(order, job, next_in_order);
        }
    }
    renice(control, order, priorities_differ);
    control->context->lacked_memory |= control->to_cancel.failed || control->to_adjust.failed;
}

static int64_t cancellation_due(const struct activity *activity)
{
    const struct control *control = CONTAINER_OF(activity, struct control, cancellation);

    return control->to_cancel.length > 0 && activity->running == 0 ? 0 : LSCHED_NEVER;
}

/* The last of the ids, which is then gone. */
static const char *take_id(struct text *ids)
{
    do
        ids->length--;
    while (ids->length > 0 && ids->data[ids->length - 1] != '\0');
    return ids->data + ids->length;
}

/* Where calls are rationed, the tasks of an array go in one, as 4711_[9,8,5]. From Slurm 24.05
 * --ctld makes one call of all. */
static void add_grouped_ids(struct text *ids, struct command_draft *draft)
{
    struct span open = {0}; /* The array whose list is open. */

    for (size_t count = 0; count < MOST_IN_A_CANCEL && ids->length > 0; count++) {
        struct span task = lsched__span(take_id(ids)), array = lsched__span_cut(&task, '_');
        bool continues = task.length > 0 && lsched__span_equals(array, open);
        if (!continues && open.length > 0)
            lsched__draft_add(draft, "]");
        open = task.length > 0 ? array : (struct span){0};
        if (task.length == 0)
            lsched__draft_add(draft, array.start);
        else if (continues)
            lsched__text_format(&draft->words, ",%s", task.start);
        else
            lsched__text_format(&draft->words, "%.*s_[%s", SPAN_ARGS(array), task.start);
    }
    if (open.length > 0)
        lsched__draft_add(draft, "]");
}

/* From the end, so that what is queued last does not start in the room that the first leave. */
static void prepare_cancellation(struct activity *activity, size_t slot,
                                 struct command_draft *draft)
{
    struct control *control = CONTAINER_OF(activity, struct control, cancellation);
    struct text *ids = &control->to_cancel;

    (void)slot;
    lsched__draft_add(draft, "scancel --quiet");
    if (control->cluster->calls_a_second > 0) {
        if (control->cluster->summary.version_major >= 24)
            lsched__draft_add(draft, "--ctld");
        add_grouped_ids(ids, draft);
        return;
    }
    for (size_t count = 0; count < MOST_IN_A_CANCEL && ids->length > 0; count++)
        lsched__draft_add(draft, take_id(ids));
}

/* Whatever is left is cancelled again after the next poll. Polls are hurried only for a while, as
 * a job can take hours to leave a sick node. */
static void finish_cancellation(struct activity *activity, size_t slot, struct command *command)
{
    struct control *control = CONTAINER_OF(activity, struct control, cancellation);

    (void)slot;
    if (command->result != COMMAND_SUCCEEDED) {
        lsched__runner_complain(control->runner, command);
        lsched__text_clear(&control->to_cancel);
    } else if (control->pace->begun_ns - control->cancelled_at_ns <
               control->context->options.poll_interval_ns) {
        lsched__pace_hurry(control->pace, control->context->now_ns);
    }
}

static int64_t adjustment_due(const struct activity *activity)
{
    const struct control *control = CONTAINER_OF(activity, struct control, adjustment);

    return control->to_adjust.length > 0 && activity->running == 0 ? 0 : LSCHED_NEVER;
}

static void prepare_adjustment(struct activity *activity, size_t slot, struct command_draft *draft)
{
    struct control *control = CONTAINER_OF(activity, struct control, adjustment);

    (void)slot;
    lsched__draft_add(draft, "scontrol");
    lsched__text_add(&draft->input, control->to_adjust.data);
    lsched__text_clear(&control->to_adjust);
}

static void finish_adjustment(struct activity *activity, size_t slot, struct command *command)
{
    struct control *control = CONTAINER_OF(activity, struct control, adjustment);
    struct span errors = lsched__text_span(&command->errors);

    (void)slot;
    if (lsched__span_contains(errors, "nice value")) {
        if (!control->has_old_nice_range)
            lsched__notice(control->context->backend,
                           "this Slurm refuses a large nice, so %d is now the most",
                           LARGEST_OLD_NICE);
        control->has_old_nice_range = true;
    } else if (command->result != COMMAND_SUCCEEDED &&
               !lsched__span_contains(errors, "already finished")) {
        lsched__runner_complain(control->runner, command);
    }
}

void lsched__control_init(struct control *control, struct slurm_context *context,
                          struct runner *runner, struct poll_pace *pace,
                          const struct job_table *jobs, const struct cluster *cluster)
{
    *control = (struct control){.cancellation = {.due = cancellation_due,
                                                 .prepare = prepare_cancellation,
                                                 .finish = finish_cancellation},
                                .adjustment = {.due = adjustment_due,
                                               .prepare = prepare_adjustment,
                                               .finish = finish_adjustment},
                                .context = context,
                                .runner = runner,
                                .pace = pace,
                                .jobs = jobs,
                                .cluster = cluster,
                                .to_cancel.allocator = context->allocator,
                                .to_adjust.allocator = context->allocator};
}

void lsched__control_free(struct control *control)
{
    lsched__text_free(&control->to_cancel);
    lsched__text_free(&control->to_adjust);
}
