/* Sends ready jobs to sbatch, as arrays where it can, and acts on the answer. */
#include "backend/slurm/adapter.h"

#include "backend/slurm/script.h"
#include "base/wide.h"

#include <stdio.h>
#include <utlist.h>

/* Every task reads the whole script, and Slurm refuses one of 4 MiB. */
#define FULL_SCRIPT_BYTES ((size_t)1 << 20)

static int64_t group_due(const struct group *group)
{
    const struct gate *gate = group->gate;

    return gate->has_refused && gate->sending > 0 ? LSCHED_NEVER : gate->backoff.until_ns;
}

static int64_t due(const struct slurm *slurm)
{
    int64_t earliest = LSCHED_NEVER;

    if (slurm->is_unreachable)
        return LSCHED_NEVER;
    for (struct group *group = slurm->groups; group != NULL && earliest > 0; group = group->hh.next)
        earliest = min64(earliest, group_due(group));
    return earliest;
}

/* Of the groups that are due, of which there is one, that with the most urgent job. */
static struct group *first_group(struct slurm *slurm)
{
    struct group *first = slurm->groups;

    for (struct group *group = slurm->groups; group != NULL; group = group->hh.next) {
        if (!group->is_sorted)
            DL_SORT(group->jobs, lsched__slurm_compare);
        group->is_sorted = true;
        if (group_due(group) <= slurm->now_ns &&
            (group_due(first) > slurm->now_ns ||
             lsched__slurm_compare(group->jobs, first->jobs) < 0))
            first = group;
    }
    return first;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Writes the script and the comment for as many of the group's first jobs as can go together. */
static size_t write_script(struct slurm *slurm, const struct group *group, struct comment *comment)
{
    size_t most = smaller(smaller(group->gate->array_size, slurm->largest_array),
                          slurm->cluster.summary.max_array_size);
    size_t count = 0;

    lsched__script_begin(&slurm->input, slurm->state_directory);
    for (const struct slurm_job *job = group->jobs; job != NULL; job = job->next) {
        if ((count > 0 && (count >= most || slurm->input.length >= FULL_SCRIPT_BYTES)) ||
            !lsched__comment_add(comment, job->token))
            break;
        lsched__plan_read(&slurm->plan, &job->job.spec, NULL);
        lsched__script_add_task(&slurm->input, count++, job->token, &job->job.spec,
                                &slurm->plan.own);
    }
    lsched__script_end(&slurm->input);
    return count;
}

static void prepare(struct slurm *slurm, struct slot *slot)
{
    struct group *group = first_group(slurm);
    struct comment comment = {0};

    slot->batch_size = write_script(slurm, group, &comment);
    lsched__slurm_add_words(slurm, "sbatch");
    lsched__text_add(&slurm->words, "--comment=");
    lsched__slurm_add_words(slurm, comment.text);
    if (slot->batch_size > 1) {
        lsched__text_format(&slurm->words, "--array=0-%zu", slot->batch_size - 1);
        lsched__text_end_word(&slurm->words);
    }
    lsched__text_add_bytes(&slurm->words, group->words, group->length);

    group->gate->sending++;
    slurm->stats.submissions++;
    for (size_t i = 0; i < slot->batch_size; i++) /* The group may go with the last. */
        lsched__slurm_move(slurm, group->jobs, PHASE_SENDING, &slot->batch);
}

static void accept_batch(struct slurm *slurm, struct slot *slot, int64_t id)
{
    struct gate *gate = slot->batch->gate;
    char native_id[LSCHED_NATIVE_ID_SIZE];

    gate->backoff = (struct backoff){0};
    if (slot->batch_size == gate->array_size)
        gate->array_size = smaller(2 * gate->array_size, LSCHED_SLURM_MAX_JOBS);
    for (size_t task = 0; slot->batch != NULL; task++) {
        struct slurm_job *job = slot->batch;
        if (slot->batch_size > 1)
            snprintf(native_id, sizeof native_id, "%" PRId64 "_%zu", id, task);
        else
            snprintf(native_id, sizeof native_id, "%" PRId64, id);
        lsched__slurm_follow(slurm, job, native_id);
        lsched__job_pending(&slurm->backend, &job->job, LSCHED_WAIT_TURN, REASON_SUBMITTED);
        if (job->job.cancelling)
            lsched__slurm_hurry(slurm, slurm->now_ns);
    }
}

static void fail_batch(struct slurm *slurm, struct slot *slot)
{
    while (slot->batch != NULL)
        lsched__slurm_end_as(slurm, slot->batch, LSCHED_OUTCOME_NOT_STARTED,
                             slot->command.complaint.message);
}

static void put_batch_back(struct slurm *slurm, struct slot *slot)
{
    while (slot->batch != NULL)
        lsched__slurm_move(slurm, slot->batch, PHASE_FRESH, &slurm->fresh);
}

static void halve(struct slot *slot)
{
    slot->batch->gate->array_size = (slot->batch_size + 1) / 2;
    slot->batch->gate->has_refused = true;
}

/* An array counts in full against a submit limit, so one larger than the limit would never get in.
 */
static void meet_submit_limit(struct slurm *slurm, struct slot *slot)
{
    struct slurm_job *job = slot->batch;

    halve(slot);
    if (slot->batch_size == 1) {
        lsched__slurm_back_off(slurm, &job->gate->backoff);
        lsched__job_pending(&slurm->backend, &job->job, LSCHED_WAIT_TURN,
                            slot->command.complaint.message);
    }
    put_batch_back(slurm, slot);
}

/* The jobs may exist, so they are searched for before they are sent again. A full controller makes
 * sbatch hang, which is why the array is halved too. */
static void doubt_batch(struct slurm *slurm, struct slot *slot)
{
    const char *cause = slot->command.result == COMMAND_SUCCEEDED ? "sbatch printed no job id"
                                                                  : slot->command.complaint.message;

    halve(slot);
    lsched__slurm_back_off(slurm, &slot->batch->gate->backoff);
    slurm->is_unreachable = true;
    while (slot->batch != NULL) {
        lsched__job_pending(&slurm->backend, &slot->batch->job, LSCHED_WAIT_TURN, cause);
        lsched__slurm_follow(slurm, slot->batch, NULL);
    }
}

static void meet_refusal(struct slurm *slurm, struct slot *slot)
{
    enum refusal refusal = lsched__classify_refusal(lsched__text_span(&slot->command.errors));

    if (refusal == REFUSAL_OUTAGE) {
        doubt_batch(slurm, slot);
    } else if (refusal == REFUSAL_SUBMIT_LIMIT) {
        meet_submit_limit(slurm, slot);
    } else if (refusal == REFUSAL_TOO_LARGE && slot->batch_size > 1) {
        slurm->largest_array = smaller(slurm->largest_array, slot->batch_size / 2);
        put_batch_back(slurm, slot);
    } else {
        fail_batch(slurm, slot);
    }
}

static void finish(struct slurm *slurm, struct slot *slot)
{
    const struct command *command = &slot->command;
    int64_t id;

    slot->batch->gate->sending--;
    if (command->result == COMMAND_SUCCEEDED &&
        lsched__read_sbatch_id(lsched__text_span(&command->output), &id)) {
        accept_batch(slurm, slot, id);
    } else if (command->result == COMMAND_REFUSED) {
        meet_refusal(slurm, slot);
    } else if (command->result == COMMAND_UNAVAILABLE) {
        fail_batch(slurm, slot);
    } else if (command->result == COMMAND_PUT_OFF) {
        lsched__slurm_complain(slurm, command);
        lsched__slurm_back_off(slurm, &slot->batch->gate->backoff);
        put_batch_back(slurm, slot);
    } else {
        doubt_batch(slurm, slot);
    }
}

const struct activity lsched__submission = {due, prepare, finish};
