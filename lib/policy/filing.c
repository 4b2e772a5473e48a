#include "policy/filing.h"

#include "policy/rooms.h"

void lsched__task_filing(const struct policy *policy, const struct task *task,
                         struct filing *filing)
{
    const struct reservation *own = task_reservation(task);

    *filing = (struct filing){.role = task->has_pass ? ROLE_PASS : 0, .seniority = ENDLESS};
    if (task_has(task, PART_STANDING)) {
        filing->seniority = lsched__task_seniority(task);
        filing->role |= own != NULL && own->kind == ON_WORKER ? ROLE_OWNER : 0;
        filing->kind = own != NULL && own->kind == PROMISE ? SHARD_PROMISED : 0;
    }
    if (task->parked) {
        filing->kind = SHARD_PARKED;
        filing->role = own != NULL ? ROLE_OWNER : 0;
        filing->more_disk = lsched__inputs_lacking(policy->books, task, NULL);
    }
}

static void set_parked(struct task *task, bool parked)
{
    struct inputs_part *inputs = task_part(task, PART_INPUTS);

    if (inputs != NULL && parked != task->parked) {
        FOR_EACH_INPUT (input, inputs)
            input->data->parked_readers += parked ? 1 : SIZE_MAX;
    }
    task->parked = parked;
}

static void note_size(struct policy *policy, const struct task *task)
{
    struct qos *qos = task->class->qos;

    FOR_EACH_BIT (r, qos->set.limit.most.stated & task->nonzero) {
        if (task_amount(task, r) > qos->largest.of[r]) {
            qos->largest.of[r] = task_amount(task, r);
            quota_touch(policy->books, &qos->quota);
        }
    }
}

static inline void insert(struct policy *policy, struct task *task)
{
    struct filing filing;

    if (task->has_pass)
        start_view(policy, VIEW_RESERVED);
    lsched__task_filing(policy, task, &filing);
    lsched__index_add(&policy->index, task, &filing);
    index_drop_if_failed(&policy->index);
}

void lsched__file_task(struct policy *policy, struct task *task)
{
    if (!policy->index.built || !lsched__task_is_eligible(task))
        return;

    struct account *peers = peers_of(policy->books, task);

    task->has_pass = task_priority(task) > heap_least(&peers->owners);
    if (task_priority(task) > peers->highest_priority)
        peers->highest_priority = task_priority(task);
    if (task->has_pass)
        note_contest(policy, peers);
    note_size(policy, task);
    insert(policy, task);
}

void lsched__file_submitted(struct policy *policy, struct task *task)
{
    file_newcomer(policy);
    if (policy->index.built && nothing_filed_competes(policy) && lsched__task_is_eligible(task)) {
        policy->newcomer = task;
        policy->newcomer_was_tried = false;
    } else {
        lsched__file_task(policy, task);
    }
}

void lsched__unfile_task(struct policy *policy, struct task *task)
{
    if (policy->newcomer == task)
        policy->newcomer = NULL;
    if (task->parked)
        set_parked(task, false);
    task->has_pass = false;
    if (task->rank.leaf != NULL) {
        lsched__index_remove(&policy->index, task);
        index_drop_if_failed(&policy->index);
    }
}

void lsched__refile_task(struct policy *policy, struct task *task, bool parked, bool has_pass)
{
    if (task->rank.leaf == NULL)
        return;
    lsched__index_remove(&policy->index, task);
    set_parked(task, parked);
    task->has_pass = has_pass && !parked;
    if (index_drop_if_failed(&policy->index))
        insert(policy, task);
}

bool lsched__build_index(struct policy *policy)
{
    const struct books *books = policy->books;

    policy->newcomer = NULL;
    if (!lsched__index_open(&policy->index))
        return false;
    for (struct task *task = NULL;
         policy->index.built && (task = task_next(books, task)) != NULL;) {
        set_parked(task, false);
        lsched__file_task(policy, task);
    }
    return policy->index.built;
}

bool lsched__build_index_of(struct policy *policy, struct task *const *tasks, size_t count)
{
    if (!lsched__index_open(&policy->index))
        return false;
    for (size_t i = 0; i < count; i++)
        lsched__file_task(policy, tasks[i]);
    return policy->index.built;
}
