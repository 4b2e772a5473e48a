/* Decides what becomes of a fresh job: it is adopted, refused, or grouped with its like. */
#include "backend/slurm/adapter.h"

#include "backend/slurm/script.h"

#include <string.h>
#include <utlist.h>

static struct gate *gate_for(struct slurm *slurm, const char *qos)
{
    char name[LSCHED_NAME_SIZE];
    struct gate *gate = slurm->gates;

    lsched__span_copy(lsched__span(qos != NULL ? qos : ""), name, sizeof name);
    while (gate != NULL && strcmp(gate->qos, name) != 0)
        gate = gate->next;
    if (gate == NULL && (gate = lsched__calloc(&slurm->backend.allocator, 1, sizeof *gate))) {
        memcpy(gate->qos, name, strlen(name) + 1);
        gate->array_size = LSCHED_SLURM_MAX_JOBS;
        LL_PREPEND(slurm->gates, gate);
    }
    return gate;
}

/* For the plan in slurm->plan. NULL if memory ran out. */
static struct group *group_for_plan(struct slurm *slurm)
{
    const lsched_allocator *allocator = &slurm->backend.allocator;
    struct gate *gate = gate_for(slurm, lsched__options_text(&slurm->plan.options, OPTION_QOS));
    struct text *words = &slurm->words;
    struct group *group;

    lsched__text_clear(words);
    lsched__plan_write(&slurm->plan, &slurm->planner, false, words);
    if (gate == NULL || words->failed)
        return NULL;
    HASH_FIND(hh, slurm->groups, words->data, (unsigned)words->length, group);
    if (group != NULL ||
        (group = lsched__calloc(allocator, 1, sizeof *group + words->length)) == NULL)
        return group;
    group->gate = gate;
    group->length = words->length;
    memcpy(group->words, words->data, words->length);
    HASH_ADD_KEYPTR(hh, slurm->groups, group->words, (unsigned)group->length, group);
    if (HASH_ADDED(group))
        return group;
    lsched__free(allocator, group);
    return NULL;
}

/* False if memory ran out. */
static bool make_ready(struct slurm *slurm, struct slurm_job *job)
{
    lsched_error why;

    if (lsched__plan(&slurm->plan, &slurm->planner, &slurm->cluster, &job->job.spec, &why) !=
        LSCHED_OK) {
        lsched__slurm_end_as(slurm, job, LSCHED_OUTCOME_NOT_STARTED, why.message);
        return true;
    }

    struct group *group = group_for_plan(slurm);
    if (group == NULL)
        return false;
    lsched__slurm_move(slurm, job, PHASE_READY, &group->jobs);
    job->group = group;
    job->gate = group->gate;
    group->is_sorted = false;
    return true;
}

/* Whether an earlier host has submitted it, or this one. */
static bool exists(const struct slurm *slurm, const struct slurm_job *job)
{
    struct record record;

    if (lsched__token_set_has(&slurm->seen, job->token))
        return true;
    lsched__record_read(slurm->state_directory, job->token, &record);
    return record.runs > 0;
}

/* False if memory ran out. A job that has to wait stays fresh. */
static bool move_on(struct slurm *slurm, struct slurm_job *job)
{
    if (job->may_exist && !slurm->knows_old_jobs) {
        if (slurm->wanted_snapshot <= slurm->complete_snapshot)
            slurm->wanted_snapshot = slurm->complete_snapshot + 1;
        return true;
    }
    if (job->may_exist && exists(slurm, job)) {
        lsched__slurm_follow(slurm, job, NULL);
        lsched__slurm_hurry(slurm, slurm->now_ns);
        return true;
    }
    job->may_exist = false;
    if (!job->job.cancelling)
        return make_ready(slurm, job);
    lsched__slurm_end_as(slurm, job, LSCHED_OUTCOME_CANCELLED, NULL);
    return true;
}

void lsched__slurm_plan_fresh_jobs(struct slurm *slurm)
{
    slurm->plan_at_ns = LSCHED_NEVER;
    if (slurm->fresh != NULL)
        lsched__slurm_want_cluster(slurm, slurm->now_ns);
    if (slurm->discovered_at_ns == 0)
        return;
    for (struct slurm_job *job = slurm->fresh, *next; job != NULL; job = next) {
        next = job->next;
        if (!move_on(slurm, job)) {
            slurm->lacked_memory = true;
            slurm->plan_at_ns = slurm->now_ns + slurm->options.poll_interval_ns;
            return;
        }
    }
}
