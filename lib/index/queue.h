/* The state that the parts of the queue share.
 *
 *   lanes.h           eligible tasks, in trees under their accounts
 *   blocked_queues.h  the filters by which a limit hides what it has no room for
 *   worker_index.h          the workers that match a selector, in trees
 *   index.h           keeps those three in step with the books
 *   search.h          finds the first task that can start, or that is overtaken
 *   holds.h           who has reserved what;  reservation.h: the reserved worker
 *   placement.h       a task's worker and grant
 *   choose.h          one turn of `next`;  why.h: the reasons for which a task waits */
#ifndef LSCHED_INDEX_QUEUE_H
#define LSCHED_INDEX_QUEUE_H

#include "index/layout.h"
#include "model/release_profile.h"

#include <libsched/scheduler.h>

/* The reserved worker as other tasks see it. */
struct reserved_view {
    int64_t shadow; /* As lsched__release_profile_shadow() gives it. */
    struct room plain, spare;
};

struct queue {
    struct books *books;
    enum lsched_order order;
    enum lsched_placement placement;
    bool fill_in;
    int64_t reserve_after;
    uint64_t evaluations;

    /* The index. While it is not built, no task or worker is in it. */
    bool built;
    uint32_t dimensions; /* All that have been needed so far. */
    struct layout layout;
    struct forest tasks, workers;
    struct id_table members;
    struct list subqueues;
    struct list awake; /* The subqueues in which something may be able to start. */
    struct list worker_indexes;
    struct points worker_offers, quota_offers[3], offers_by_level[MAX_QUOTAS + 1]; /* Scratch. */

    /* Holds outlast the index. */
    uint64_t hold_serial;
    struct list pending_holds; /* By due time. */
    struct list reserved_holds;
    struct hold worker_hold;
    struct worker *reserved_worker;
    uint64_t reserved_devices;
    struct reserved_view view;
    bool review_holds; /* A worker or a limit changed, so a holder may be unable to run. */
    int64_t review_at; /* When a worker's end does the same, to a holder or to a stalled head. */
    bool stalled; /* Under `strict`: the last turn found a task, but the head stood before it. */
};

static inline bool has_holds(const struct queue *queue)
{
    return !list_is_empty(&queue->pending_holds) || !list_is_empty(&queue->reserved_holds);
}

/* The serial of the task's oldest hold. */
static inline int64_t task_seniority(const struct queue *queue, const struct task *task)
{
    uint64_t oldest = ENDLESS;

    if (!task->has_hold)
        return ENDLESS;
    if (queue->worker_hold.task == task)
        oldest = queue->worker_hold.serial;
    FOR_EACH_QUOTA (quota, task->class) {
        if (quota->hold.task == task && quota->hold.serial < oldest)
            oldest = quota->hold.serial;
    }
    return (int64_t)oldest;
}

/* Whether a hold keeps room from tasks of this QOS that have no hold as old. */
static inline bool hold_binds_qos(const struct hold *hold, const struct qos *qos)
{
    return hold->reserved && qos->set.priority <= hold->task->class->qos->set.priority;
}

static inline bool hold_binds(const struct queue *queue, const struct hold *hold,
                              const struct task *task)
{
    return hold_binds_qos(hold, task->class->qos) &&
           task_seniority(queue, task) > (int64_t)hold->serial;
}

#endif
