/* The folder for what is under way: tasks' output until it is shown, the Slurm backend's state, and
 * marks that tell a later run what a killed one left. With a log it is LOG.state. */
#ifndef RUN_WORKSPACE_H
#define RUN_WORKSPACE_H

#include "run.h"

/* Names the run and makes the folder. If an earlier run left it, that run's local processes are
 * ended, and its Slurm jobs are noted for adoption, under its name. */
bool workspace_open(struct run *run);

/* Removes the folder, unless a later run needs it. */
void workspace_close(struct run *run);

#endif
