/* The way from the adapter to the controller and back, on which requests and answers are delayed
 * and lost. A request travels on after its command has given up, or the host has died. */
#ifndef TESTS_SLURM_SIMULATION_NETWORK_H
#define TESTS_SLURM_SIMULATION_NETWORK_H

#include <stdbool.h>

void network_tick(void);
bool network_is_idle(void);

/* Drops the requests that are still on their way. */
void network_end(void);

#endif
