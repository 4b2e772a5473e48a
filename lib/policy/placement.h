/* The worker, devices and grant for a task that can start. */
#ifndef LSCHED_POLICY_PLACEMENT_H
#define LSCHED_POLICY_PLACEMENT_H

#include "index/queue.h"

struct placement {
    struct task *task;
    struct worker *worker;
    uint64_t devices;
    struct amounts grant;
};

/* False only if memory ran out in the index. */
bool lsched__place_task(struct queue *queue, struct task *task, struct placement *placement);

#endif
