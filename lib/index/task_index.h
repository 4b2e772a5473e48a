/* Keeps the index in step with the books.
 *
 * The index can always be built again from the books. So it is simply dropped when memory runs out
 * inside it, and none of the calls that update it can fail. */
#ifndef LSCHED_INDEX_TASK_INDEX_H
#define LSCHED_INDEX_TASK_INDEX_H

#include "index/account_node.h"

/* How the policy wants a task to be found. */
struct filing {
    uint32_t role;
    uint32_t kind;     /* SHARD_PROMISED, SHARD_PARKED or neither. */
    int64_t seniority; /* ENDLESS for none. */
    int64_t more_disk; /* Beside its request. */
};

/* `index` is zeroed. */
void lsched__index_init(struct index *index, struct books *books, struct offerer offerer);

/* Makes it built, and empty. False if memory ran out. */
bool lsched__index_open(struct index *index);

void lsched__index_drop(struct index *index);

/* Drops the index if memory has run out in it, since its last answers were then wrong. Gives
 * whether it is still built. */
static inline bool index_drop_if_failed(struct index *index)
{
    if (index->effort.failed)
        lsched__index_drop(index);
    return index->built;
}

/* The tag under which a task that has not ended finds its workers; NULL if memory ran out. The
 * index is built. The tag lasts until a task is added or removed, or this is called again. */
const struct tag *lsched__index_tag(struct index *index, const struct task *task);

/* The index is built, and the task is not in it. */
void lsched__index_add(struct index *index, struct task *task, const struct filing *filing);

/* Removes a task that is there. Call it before changing the task. */
void lsched__index_remove(struct index *index, struct task *task);

/* The point that a task should have under a tag. */
void lsched__index_point(const struct tag *tag, const struct task *task,
                         const struct filing *filing, int64_t *point);

/* Destroys a class that has no tasks left. */
void lsched__index_remove_class(struct index *index, struct task_class *task_class);

/* Destroys the idle selectors that are no longer worth keeping. */
void lsched__index_trim_selectors(struct index *index);

/* The sums of a lane's requests, which are kept from the first call on; NULL if memory ran out. */
const u128 *lsched__lane_sums(struct index *index, struct lane *lane);

#endif
