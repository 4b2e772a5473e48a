/* Getting ready: each of these says what is wrong and gives false. */
#ifndef RUN_SETUP_H
#define RUN_SETUP_H

#include "run.h"

/* Finds the shell and the folders, and makes the backend for helpers. */
bool set_up_surroundings(struct run *run);

/* Makes the backend, the scheduler with its workers and its QOSes, and the driver. */
bool set_up_scheduling(struct run *run);

/* On Slurm, a QOS that we were not told about is the site's and has no limits of ours. */
bool require_qos(struct run *run, const char *name, struct problem *problem);

#endif
