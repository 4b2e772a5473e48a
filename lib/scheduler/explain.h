/* All the reasons for which a task waits, in one line. */
#ifndef LSCHED_SCHEDULER_EXPLAIN_H
#define LSCHED_SCHEDULER_EXPLAIN_H

#include "scheduler/handle.h"

/* For a queued task. `worker`, unless NULL, is the only one to consider. */
lsched_status lsched__explain(lsched *s, const struct task *task, struct worker *worker,
                              lsched_error *line);

#endif
