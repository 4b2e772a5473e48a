/* Puts eligible tasks in the index, each in the way that its reservations call for. */
#ifndef LSCHED_POLICY_FILING_H
#define LSCHED_POLICY_FILING_H

#include "index/task_index.h"
#include "policy/policy.h"

void lsched__task_filing(const struct policy *policy, const struct task *task,
                         struct filing *filing);

/* Adds a task if it is eligible. It is not in the index. */
void lsched__file_task(struct policy *policy, struct task *task);

/* The same for one that has just been submitted. While nothing else could start, such a *newcomer*
 * stays out of the index: on a cluster with room it starts before anything has to find it there. */
void lsched__file_submitted(struct policy *policy, struct task *task);

static inline void file_newcomer(struct policy *policy)
{
    struct task *newcomer = policy->newcomer;

    policy->newcomer = NULL;
    if (newcomer != NULL)
        lsched__file_task(policy, newcomer);
}

/* Whether no task in the index has room in its limits, or is found in some other way. */
static inline bool nothing_filed_competes(const struct policy *policy)
{
    return list_is_empty(&policy->index.with_open) && policy->reservations == 0 &&
           list_is_empty(&policy->index.shards[SHARD_PARKED]);
}

/* Removes a task if it is there. Call it before changing the task. */
void lsched__unfile_task(struct policy *policy, struct task *task);

/* Files a task again, if it is there, as parked or not and with a pass or not. */
void lsched__refile_task(struct policy *policy, struct task *task, bool parked, bool has_pass);

/* After a change to its reservations. */
static inline void refile_task(struct policy *policy, struct task *task)
{
    lsched__refile_task(policy, task, task->parked, task->has_pass);
}

/* Builds the index, which was dropped. False if memory ran out. */
bool lsched__build_index(struct policy *policy);

/* The same, given all queued tasks and none that is parked. Oldest first is the cheapest order. */
bool lsched__build_index_of(struct policy *policy, struct task *const *tasks, size_t count);

/* Lists the account as one in which some task may outrank an owner, if that is so. */
static inline void note_contest(struct policy *policy, struct account *peers)
{
    if (peers->highest_priority > heap_least(&peers->owners))
        list_append_once(&policy->contested, &peers->contested);
}

#endif
