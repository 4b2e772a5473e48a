/* A small scheduler that has some of everything. version-1.snapshot was saved from it. */
#ifndef TESTS_SNAPSHOT_BUSY_H
#define TESTS_SNAPSHOT_BUSY_H

#include "snapshot/saving.h"

#define BUSY_SAVED_AT SECONDS(1200)

enum busy_worker {
    LARGE_WORKER = 1,
    GPU_WORKER,
    SPOT_WORKER,
    CLUSTER,
    DRAINED_WORKER
};

enum busy_task {
    DONE_TASK = 1,
    FAILED_TASK,
    CANCELLED_TASK,
    RUNNING_TASK,
    UNRETRIEVED_TASK,
    WIDE_TASK, /* It has reserved the large worker, */
    OVERTAKER, /* as this one started there. */
    GPU_TASK,
    VICTIM,
    URGENT_TASK, /* It is promised the victim's room. */
    CANCELLING_TASK,
    PENDING_TASK, /* On the cluster's queue. */
    RETRIED_TASK,
    DECLINED_TASK,
    DEPENDENT_TASK,
    STARVED_TASK, /* Of an input. */
    HELD_TASK,
    LICENSED_TASK,
    GREEDY_TASK, /* It has reserved the licences, */
    LATE_TASK    /* as this one took one. */
};

lsched *make_busy_scheduler(const lsched_allocator *allocator);

#endif
