/* Keeps the index in step with the books.
 *
 * The index can always be built again from the books. So it is simply dropped when memory runs out
 * inside it or when its shape must change, and none of the calls that update it can fail. */
#ifndef LSCHED_INDEX_INDEX_H
#define LSCHED_INDEX_INDEX_H

#include "index/queue.h"

/* `queue` is zeroed, apart from its books and options. */
void lsched__index_init(struct queue *queue);

void lsched__index_drop(struct queue *queue);

/* Builds it if it was dropped. False if memory ran out. */
bool lsched__index_build(struct queue *queue);

/* False, having dropped the index, if memory has run out in it: the last answers were wrong. */
static inline bool index_drop_if_failed(struct queue *queue)
{
    if (queue->tasks.failed || queue->workers.failed)
        lsched__index_drop(queue);
    return queue->built;
}

/* Takes in the changes that the books have listed. The index is built. */
void lsched__index_catch_up(struct queue *queue);

/* Adds a task if it is eligible. It is not in the index. */
void lsched__index_add_task(struct queue *queue, struct task *task);

/* Removes a task if it is there. Call it before changing the task. */
void lsched__index_remove_task(struct queue *queue, struct task *task);

/* Destroys a class that has no tasks left. */
void lsched__index_remove_class(struct queue *queue, struct task_class *class);

/* Destroys the idle selectors that are no longer worth keeping. */
void lsched__index_trim_selectors(struct queue *queue);

/* For a new worker, or around a change of its labels. */
void lsched__index_add_worker(struct queue *queue, struct worker *worker);
void lsched__index_remove_worker(struct queue *queue, struct worker *worker);

/* After a change to anything of a worker but what its tasks hold. */
void lsched__index_reshape_worker(struct queue *queue, struct worker *worker);

/* After a change to an account's limit or to a QOS's per-account limit. Without fair share, these
 * decide which lanes there are. */
void lsched__index_relimit(struct queue *queue, const struct limit *before,
                           const struct limit *after);

#endif
