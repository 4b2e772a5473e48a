/* Cancels, releases and renices jobs. Every id comes from the snapshot that has just matched it
 * with its token. */
#include "backend/slurm/adapter.h"

#include "backend/slurm/nice.h"
#include "base/wide.h"

#include <string.h>
#include <utlist.h>

#define MOST_IN_A_CANCEL 1000
#define LARGEST_NICE 2147483645
#define LARGEST_OLD_NICE 10000 /* Up to Slurm 15. */

void lsched__slurm_cancel_id(struct slurm *slurm, const char *id)
{
    lsched__text_add_bytes(&slurm->to_cancel, id, strlen(id) + 1);
}

/* An ordinary user may not release BadConstraints, but any update clears it. Each try waits four
 * times as long as the last, since the cause may take a while to pass. */
static void release(struct slurm *slurm, struct slurm_job *job, enum stuck_hold hold)
{
    const char *id = job->job.native_id;

    if (job->releases >= slurm->options.max_releases || slurm->now_ns < job->next_release_ns)
        return;
    if (hold == HOLD_LAUNCH_FAILED)
        lsched__text_format(&slurm->to_adjust, "release %s\nupdate JobId=%s StartTime=now\n", id,
                            id);
    else
        lsched__text_format(&slurm->to_adjust, "update JobId=%s Nice=%" PRId64 "\n", id,
                            job->listing.nice);
    job->releases++;
    job->next_release_ns =
        slurm->now_ns + (slurm->options.poll_interval_ns << 2 * min64(job->releases, 4));
    slurm->stats.releases++;
}

static void call_stuck(struct slurm *slurm, struct slurm_job *job)
{
    const lsched_slurm_job *seen = &job->listing;

    if (!job->was_called_stuck)
        lsched__notice(&slurm->backend,
                       "job %" PRIu64 " (%s) is stuck at priority %" PRId64 " with nice %" PRId64
                       ", state %s, reason %s",
                       seen->id, seen->native_id, seen->priority, seen->nice, seen->state,
                       seen->reason);
    job->was_called_stuck = true;
}

/* Gives whether a pending job takes part in the order. */
static bool tend(struct slurm *slurm, struct slurm_job *job)
{
    const lsched_slurm_job *seen = &job->listing;
    enum stuck_hold hold = lsched__classify_hold(lsched__span(seen->reason));
    bool is_low = seen->priority <= slurm->options.held_priority;

    if (hold == HOLD_NONE && seen->wait == LSCHED_WAIT_HELD)
        return false;
    if (is_low || (seen->priority == 1 && seen->nice > job->own_nice))
        call_stuck(slurm, job);
    if (hold != HOLD_NONE && seen->priority == 0)
        release(slurm, job, hold);
    return !is_low;
}

static int64_t nice_in_order(const struct slurm *slurm, const struct slurm_job *job,
                             struct nice_walk *walk)
{
    const lsched_slurm_job *seen = &job->listing;
    int64_t largest = slurm->has_old_nice_range ? LARGEST_OLD_NICE : LARGEST_NICE;
    int64_t added = lsched__next_nice(walk, seen->priority, seen->nice - job->own_nice);

    return min64(job->own_nice + min64(max64(added, 0), slurm->options.max_nice), largest);
}

/* With no order to keep, nice that we added would only let newer jobs and other users' overtake.
 * Nice from anyone else stays. */
static int64_t nice_among_equals(struct slurm_job *job)
{
    job->was_reniced &= job->listing.nice != job->own_nice;
    return job->was_reniced ? job->own_nice : job->listing.nice;
}

static void renice(struct slurm *slurm, struct slurm_job *order, bool priorities_differ)
{
    struct nice_walk walk = {.spread = slurm->options.nice_spread};
    uint32_t count = 0;

    LL_SORT2(order, lsched__slurm_compare, next_in_order);
    for (struct slurm_job *job = order; job != NULL && count < slurm->options.max_renices;
         job = job->next_in_order) {
        const lsched_slurm_job *seen = &job->listing;
        int64_t nice =
            priorities_differ ? nice_in_order(slurm, job, &walk) : nice_among_equals(job);
        if (nice != seen->nice) {
            lsched__text_format(&slurm->to_adjust, "update JobId=%s Nice=%" PRId64 "\n",
                                seen->native_id, nice);
            job->was_reniced = true;
            count++;
        }
    }
    slurm->stats.renices += count;
}

void lsched__slurm_plan_control(struct slurm *slurm)
{
    /* A snapshot taken amid adjustments would only have them sent twice. */
    bool may_adjust = !lsched__slurm_is_running(slurm, &lsched__adjustment);
    bool priorities_differ = false;
    struct slurm_job *order = NULL;

    for (struct slurm_job *job = slurm->followed; job != NULL; job = job->next) {
        if (!job->is_listed)
            continue;
        if (job->job.cancelling || job->is_over_budget) {
            lsched__slurm_cancel_id(slurm, job->job.native_id);
            if (!job->was_sent_cancel)
                slurm->cancelled_at_ns = slurm->now_ns;
            job->was_sent_cancel = true;
        } else if (job->listing.wait != 0 && may_adjust && tend(slurm, job)) {
            priorities_differ |=
                order != NULL && order->job.spec.priority != job->job.spec.priority;
            LL_PREPEND2(order, job, next_in_order);
        }
    }
    renice(slurm, order, priorities_differ);
    slurm->lacked_memory |= slurm->to_cancel.failed || slurm->to_adjust.failed;
}

static int64_t due_if_any(const struct slurm *slurm, const struct text *work,
                          const struct activity *activity)
{
    return work->length > 0 && !lsched__slurm_is_running(slurm, activity) ? 0 : LSCHED_NEVER;
}

static int64_t cancellation_due(const struct slurm *slurm)
{
    return due_if_any(slurm, &slurm->to_cancel, &lsched__cancellation);
}

/* From the end, so that what is queued last does not start in the room that the first leave. */
static void prepare_cancellation(struct slurm *slurm, struct slot *slot)
{
    struct text *ids = &slurm->to_cancel;

    (void)slot;
    lsched__slurm_add_words(slurm, "scancel --quiet");
    for (size_t count = 0; count < MOST_IN_A_CANCEL && ids->length > 0; count++) {
        do
            ids->length--;
        while (ids->length > 0 && ids->data[ids->length - 1] != '\0');
        lsched__slurm_add_words(slurm, ids->data + ids->length);
    }
}

/* Whatever is left is cancelled again after the next poll. Polls are hurried only for a while, as
 * a job can take hours to leave a sick node. */
static void finish_cancellation(struct slurm *slurm, struct slot *slot)
{
    if (slot->command.result != COMMAND_SUCCEEDED) {
        lsched__slurm_complain(slurm, &slot->command);
        lsched__text_clear(&slurm->to_cancel);
    } else if (slurm->snapshot_begun_ns - slurm->cancelled_at_ns <
               slurm->options.poll_interval_ns) {
        lsched__slurm_hurry(slurm, slurm->now_ns);
    }
}

const struct activity lsched__cancellation = {cancellation_due, prepare_cancellation,
                                              finish_cancellation};

static int64_t adjustment_due(const struct slurm *slurm)
{
    return due_if_any(slurm, &slurm->to_adjust, &lsched__adjustment);
}

static void prepare_adjustment(struct slurm *slurm, struct slot *slot)
{
    (void)slot;
    lsched__slurm_add_words(slurm, "scontrol");
    lsched__text_add(&slurm->input, slurm->to_adjust.data);
    lsched__text_clear(&slurm->to_adjust);
}

static void finish_adjustment(struct slurm *slurm, struct slot *slot)
{
    struct span errors = lsched__text_span(&slot->command.errors);

    if (lsched__span_contains(errors, "nice value")) {
        if (!slurm->has_old_nice_range)
            lsched__notice(&slurm->backend,
                           "this Slurm refuses a large nice, so %d is now the most",
                           LARGEST_OLD_NICE);
        slurm->has_old_nice_range = true;
    } else if (slot->command.result != COMMAND_SUCCEEDED &&
               !lsched__span_contains(errors, "already finished")) {
        lsched__slurm_complain(slurm, &slot->command);
    }
}

const struct activity lsched__adjustment = {adjustment_due, prepare_adjustment, finish_adjustment};
