/* Moving a Slurm job between its phases. */
#include "backend/slurm/adapter.h"

#include <stdio.h>
#include <utlist.h>

static void leave_list(struct slurm *slurm, struct slurm_job *job)
{
    const lsched_allocator *allocator = &slurm->backend.allocator;
    struct group *group = job->group;

    if (job->list != NULL)
        DL_DELETE(*job->list, job);
    job->list = NULL;
    job->group = NULL;
    if (group != NULL && group->jobs == NULL) {
        HASH_DEL(slurm->groups, group);
        lsched__free(allocator, group);
    }
}

void lsched__slurm_move(struct slurm *slurm, struct slurm_job *job, enum phase phase,
                        struct slurm_job **list)
{
    if (job->list != list) {
        leave_list(slurm, job);
        DL_APPEND(*list, job);
        job->list = list;
    }
    job->phase = phase;
    if (phase == PHASE_FRESH)
        slurm->plan_at_ns = 0;
}

void lsched__slurm_follow(struct slurm *slurm, struct slurm_job *job, const char *id)
{
    lsched__slurm_move(slurm, job, id != NULL ? PHASE_FOLLOWED : PHASE_SEARCHING, &slurm->followed);
    snprintf(job->job.native_id, sizeof job->job.native_id, "%s", id != NULL ? id : "");
    job->may_exist = false;
    job->known_since = slurm->begun_snapshot;
    job->known_boots = slurm->boots;
    job->missed_at_ns = 0;
    job->restarts = 0;
    slurm->rest_ns = slurm->options.poll_interval_ns;
}

void lsched__slurm_end(struct slurm *slurm, struct slurm_job *job, const struct job_end *end)
{
    const lsched_allocator *allocator = &slurm->backend.allocator;

    if (job->gate != NULL && job->phase == PHASE_FOLLOWED)
        job->gate->backoff = (struct backoff){0}; /* It has made room under a submit limit. */
    leave_list(slurm, job);
    HASH_DEL(slurm->by_token, job);
    lsched__job_ended(&slurm->backend, &job->job, end);
}

void lsched__slurm_end_as(struct slurm *slurm, struct slurm_job *job,
                          enum lsched_job_outcome outcome, const char *detail)
{
    lsched__slurm_end(slurm, job,
                      &(struct job_end){.outcome = outcome, .exit_code = -1, .detail = detail});
}

int lsched__slurm_compare(const struct slurm_job *a, const struct slurm_job *b)
{
    if (a->job.spec.priority != b->job.spec.priority)
        return a->job.spec.priority > b->job.spec.priority ? -1 : 1;
    return a->sequence < b->sequence ? -1 : 1;
}
