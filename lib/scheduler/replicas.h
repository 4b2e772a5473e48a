/* Replicas coming and going, with all that follows for the tasks that read them. None of it needs
 * memory. */
#ifndef LSCHED_SCHEDULER_REPLICAS_H
#define LSCHED_SCHEDULER_REPLICAS_H

#include "model/inputs.h"
#include "scheduler/handle.h"

/* For one that is on its way. */
void lsched__replica_is_there(lsched *s, struct replica *replica);
/* The same for all that an active attempt reads. */
void lsched__inputs_are_there(lsched *s, const struct task *task);
/* Destroys it, even if attempts read it. */
void lsched__replica_is_gone(lsched *s, struct replica *replica);

/* Raises DATA_WANTED for what a queued task lacks, unless it waits for another task. */
void lsched__want_inputs(lsched *s, const struct task *task);

#endif
