/* A host that submits, cancels and reorders works through the public calls, runs short of memory,
 * and dies. It steps the backend only when that asks for it. */
#ifndef TESTS_SLURM_SIMULATION_HOST_H
#define TESTS_SLURM_SIMULATION_HOST_H

#include <stdbool.h>

void host_begin(void);
void host_tick(void);

/* Whether it has been told the end of every work that it still waits for. */
bool host_is_done(void);

void host_end(void);

#endif
