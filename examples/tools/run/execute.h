/* The event loop. */
#ifndef RUN_EXECUTE_H
#define RUN_EXECUTE_H

#include "run.h"

/* Runs the submitted tasks until none is left that can run, or the run is stopped. */
void execute(struct run *run);

#endif
