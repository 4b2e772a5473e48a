#include "backend/slurm/job_table.h"

#include "backend/slurm/job_tag.h"
#include "base/invariant.h"

#include <stdio.h>
#include <utlist.h>

void lsched__jobs_init(struct job_table *jobs, const struct slurm_context *context,
                       struct poll_pace *pace)
{
    *jobs =
        (struct job_table){.context = context,
                           .pace = pace,
                           .ready = {.backend = context->backend, .allocator = context->allocator}};
}

void lsched__jobs_free(struct job_table *jobs)
{
    const lsched_allocator *allocator = jobs->context->allocator;

    HASH_CLEAR(adopted_hh, jobs->adopted);
    HASH_CLEAR(hh, jobs->all);
    lsched__batches_free(&jobs->ready);
}

struct slurm_job *lsched__jobs_find(const struct job_table *jobs, uint64_t tag)
{
    struct slurm_job *job;

    HASH_FIND(hh, jobs->all, &tag, sizeof tag, job);
    if (job == NULL)
        HASH_FIND(adopted_hh, jobs->adopted, &tag, sizeof tag, job);
    return job;
}

/* The count that a job of a queue is in, or NULL. */
static size_t *tally_of(const struct slurm_job *job)
{
    if (job->throttle == NULL)
        return NULL;
    if (job->phase == PHASE_READY)
        return &job->throttle->ready;
    return job->phase == PHASE_SENDING || lsched__phase_traits(job->phase)->is_expected
               ? &job->throttle->sent
               : NULL;
}

static void set_phase(struct slurm_job *job, enum job_phase phase)
{
    size_t *tally = tally_of(job);

    if (tally != NULL)
        --*tally;
    job->phase = phase;
    if ((tally = tally_of(job)) != NULL)
        ++*tally;
}

/* A job that stays on its list keeps its place there, so a walk over the list may move it. */
static void enter(struct job_table *jobs, struct slurm_job *job, enum job_phase phase,
                  struct slurm_job **list)
{
    ASSERT(lsched__phase_traits(job->phase)->next & 1u << phase);
    ASSERT((job->batch != NULL) == (job->phase == PHASE_READY));
    ASSERT(job->lookup == LOOKUP_NONE);
    set_phase(job, phase);
    job->may_have_copy |= phase == PHASE_UNCHECKED || phase == PHASE_SEARCHING;
    if (job->list == list)
        return;
    if (job->list != NULL)
        DL_DELETE(*job->list, job);
    if (job->batch != NULL)
        lsched__batch_drop_if_empty(&jobs->ready, job->batch);
    job->batch = NULL;
    job->list = list;
    if (list == NULL)
        return;
    DL_APPEND(*list, job);
    jobs->arrivals += list == &jobs->fresh;
}

static bool add(struct job_table *jobs, struct slurm_job *job, uint64_t handle)
{
    const lsched_allocator *allocator = jobs->context->allocator;

    job->handle = handle;
    HASH_ADD(hh, jobs->all, handle, sizeof job->handle, job);
    if (!HASH_ADDED(job))
        return false;
    job->sequence = jobs->added++;
    return true;
}

struct qos_throttle *lsched__jobs_throttle(struct job_table *jobs, const char *queue)
{
    return lsched__throttle_for(&jobs->ready.throttles, queue, jobs->context->allocator);
}

bool lsched__jobs_add(struct job_table *jobs, struct slurm_job *job)
{
    if (!add(jobs, job, job->tag))
        return false;
    job->has_tag = true;
    enter(jobs, job, job->job.spec.key != NULL ? PHASE_UNCHECKED : PHASE_FRESH, &jobs->fresh);
    return true;
}

bool lsched__jobs_adopt(struct job_table *jobs, struct slurm_job *job, const char *id,
                        uint64_t boots)
{
    if (!add(jobs, job, lsched__job_tag_of_id(id)))
        return false;
    job->is_adopted = true;
    lsched__jobs_follow(jobs, job, id, boots);
    return true;
}

bool lsched__jobs_learn_tag(struct job_table *jobs, struct slurm_job *job, uint64_t tag)
{
    const lsched_allocator *allocator = jobs->context->allocator;

    ASSERT(job->is_adopted && !job->has_tag);
    job->tag = tag;
    HASH_ADD(adopted_hh, jobs->adopted, tag, sizeof job->tag, job);
    job->has_tag = job->adopted_hh.tbl != NULL;
    return job->has_tag;
}

void lsched__jobs_make_fresh(struct job_table *jobs, struct slurm_job *job)
{
    ASSERT(job->job.native_id[0] == '\0');
    enter(jobs, job, PHASE_FRESH, &jobs->fresh);
}

void lsched__jobs_make_ready(struct job_table *jobs, struct slurm_job *job,
                             struct array_batch *batch)
{
    ASSERT(!job->job.cancelling);
    job->throttle = batch->throttle;
    enter(jobs, job, PHASE_READY, &batch->jobs);
    job->batch = batch;
    lsched__batch_disorder(batch);
}

void lsched__jobs_send(struct job_table *jobs, struct slurm_job *job, struct slurm_job **list)
{
    ASSERT(!job->job.cancelling);
    enter(jobs, job, PHASE_SENDING, list);
}

void lsched__jobs_follow(struct job_table *jobs, struct slurm_job *job, const char *id,
                         uint64_t boots)
{
    enter(jobs, job, *id != '\0' ? PHASE_FOLLOWED : PHASE_SEARCHING, &jobs->followed);
    snprintf(job->job.native_id, sizeof job->job.native_id, "%s", id);
    job->known_since = jobs->pace->begun;
    history_take_new_id(&job->history, boots);
    lsched__pace_quicken(jobs->pace);
}

void lsched__jobs_search(struct job_table *jobs, struct slurm_job *job)
{
    lsched__jobs_follow(jobs, job, "", 0);
}

void lsched__jobs_end(struct job_table *jobs, struct slurm_job *job, const struct job_end *end)
{
    const lsched_allocator *allocator = jobs->context->allocator;

    if (job->throttle != NULL && job->phase == PHASE_FOLLOWED)
        lsched__throttle_end_delay(job->throttle); /* It has made room under a submit limit. */
    enter(jobs, job, PHASE_ENDED, NULL);
    if (job->is_adopted && job->has_tag)
        HASH_DELETE(adopted_hh, jobs->adopted, job);
    HASH_DEL(jobs->all, job);
    jobs->ended_tags[job->tag % ENDED_TAG_SLOTS] = job->tag;
    lsched__job_ended(jobs->context->backend, &job->job, end);
}

void lsched__jobs_end_as(struct job_table *jobs, struct slurm_job *job,
                         enum lsched_job_outcome outcome, const char *detail)
{
    lsched__jobs_end(jobs, job,
                     &(struct job_end){.outcome = outcome, .exit_code = -1, .detail = detail});
}

bool lsched__jobs_has_just_ended(const struct job_table *jobs, uint64_t tag)
{
    return jobs->ended_tags[tag % ENDED_TAG_SLOTS] == tag;
}

bool lsched__jobs_is_listed(const struct job_table *jobs, const struct slurm_job *job)
{
    return job->listed_in != 0 && job->listed_in == jobs->pace->complete;
}
