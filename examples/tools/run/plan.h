/* The file's tasks in the scheduler, before anything starts. */
#ifndef RUN_PLAN_H
#define RUN_PLAN_H

#include "run.h"

/* Submits every task that is to run, and refuses one that never could. If the run adopts jobs, all
 * other tasks are held, so that what is on Slurm already counts against the limits first. */
bool plan_submit(struct run *run);
bool plan_release(struct run *run);

/* The dry run. */
bool plan_print(struct run *run);

#endif
