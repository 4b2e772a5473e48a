/* Checking the tasks before anything starts. */
#ifndef RUN_PLAN_H
#define RUN_PLAN_H

#include "run.h"

/* Submits every task that is to run, and refuses one that never could. */
bool plan_submit(struct run *run);

/* The dry run. */
bool plan_print(struct run *run);

#endif
