/* The terms on which a task waits: what it asks for, and under which QOS, account and selector.
 * A submit, an update and a requeue all prepare new terms, which may fail, and then apply them. */
#ifndef LSCHED_SCHEDULER_TASK_CHANGE_H
#define LSCHED_SCHEDULER_TASK_CHANGE_H

#include "scheduler/handle.h"

#define ALL_TASK_FLAGS (2 * LSCHED_TASK_FLAG_NO_LOSS_RETRIES - 1)
#define ALL_TASK_FIELDS (2 * LSCHED_TASK_SET_PREFERRED - 1)

struct task_change {
    const lsched_task_spec *spec;
    uint32_t fields; /* Of the spec that count: `LSCHED_TASK_SET_*` bits. */
    struct amounts request;
    struct task_class *class; /* With one use counted for these terms. */
    uint64_t *preferred;
};

/* Checks the spec and gets all the memory needed, changing nothing that shows. The task has no
 * class if it is being submitted. On success, apply the terms or discard them. */
lsched_status lsched__task_change_prepare(lsched *s, struct task *task,
                                          const lsched_task_spec *spec, uint32_t fields,
                                          struct task_change *change);

/* For a task that is not in the queue yet. */
void lsched__task_change_apply(lsched *s, struct task *task, const struct task_change *change);

/* For a queued task. */
void lsched__task_change(lsched *s, struct task *task, const struct task_change *change);

void lsched__task_change_discard(lsched *s, const struct task_change *change);

static inline lsched_status refuse_no_memory(lsched *s, uint64_t task_id)
{
    return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for task %" PRIu64, task_id);
}

#endif
