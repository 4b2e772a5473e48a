/* The terms on which a task waits: what it asks for and reads, and under which QOS, account and
 * selector. A submit, an update and a requeue all prepare a change, which may fail, and then apply
 * it. */
#ifndef LSCHED_SCHEDULER_TASK_CHANGE_H
#define LSCHED_SCHEDULER_TASK_CHANGE_H

#include "model/inputs.h"
#include "model/request.h"
#include "scheduler/handle.h"

#define ALL_TASK_FLAGS (2 * LSCHED_TASK_FLAG_FILL_IN - 1)
#define ALL_TASK_FIELDS (2 * LSCHED_TASK_SET_WORKER_LIFE - 1)

struct task_change {
    const lsched_task_spec *spec;
    uint32_t fields; /* Of the spec that count: `LSCHED_TASK_SET_*` bits. */
    struct sizing sizing;
    struct amounts request;
    struct task_class *class; /* With one use counted for this change. */
    struct preferred_part *preferred;
    struct inputs_part *inputs;
};

/* Checks the spec and gets all the memory needed, changing nothing that shows. The task has no
 * class if it is being submitted. On success, apply the change or discard it. */
lsched_status lsched__task_change_prepare(lsched *s, struct task *task,
                                          const lsched_task_spec *spec, uint32_t fields,
                                          struct task_change *change);

/* For a task that is not in the queue yet. */
void lsched__task_change_apply(lsched *s, struct task *task, const struct task_change *change);
/* For a queued task. */
void lsched__task_change(lsched *s, struct task *task, const struct task_change *change);
void lsched__task_change_discard(lsched *s, const struct task_change *change);

#endif
