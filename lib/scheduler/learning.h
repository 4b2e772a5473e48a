/* A category's effect on its tasks' sizes. None of it needs memory. */
#ifndef LSCHED_SCHEDULER_LEARNING_H
#define LSCHED_SCHEDULER_LEARNING_H

#include "model/request.h"
#include "scheduler/handle.h"

/* After a change to the category. Its tasks have the parts that their new requests need. */
void lsched__category_resize_tasks(lsched *s, const struct category *category);

/* Takes in the peak of an attempt that has finished. */
void lsched__learn_from(lsched *s, const struct attempt *attempt);

/* Raises `sizing->retry_memory` for an attempt that ran out of memory, if its category learns.
 * Gives whether that was the library's guess, so that the task is not to blame. */
bool lsched__size_up(const struct books *books, const struct attempt *attempt,
                     struct sizing *sizing);

#endif
