/* The ways in which a run ends early: it drains, it stops its tasks, or it leaves them. */
#ifndef RUN_STOP_H
#define RUN_STOP_H

#include "run.h"

/* Begins to drain or to stop, if a signal or a failure calls for that. */
void stop_if_asked(struct run *run);

/* Jobs on Slurm go on without us, and what has not been recorded is adopted by the next run. */
bool must_leave(const struct run *run);

#endif
