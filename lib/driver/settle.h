/* From how a job ended to what becomes of its task. */
#ifndef LSCHED_DRIVER_SETTLE_H
#define LSCHED_DRIVER_SETTLE_H

#include <libsched/task.h>

/* As lsched_driver_settle(), but a failure leaves its message with the scheduler. */
lsched_status lsched__settle(lsched *s, uint64_t task, uint64_t token, uint32_t outcome,
                             const lsched_requeue *retry, uint32_t *state);

/* `if_forgotten` is for schedulers that forget a task as soon as it ends. */
uint32_t lsched__driver_state_of(lsched *s, uint64_t task, uint32_t if_forgotten);

#endif
