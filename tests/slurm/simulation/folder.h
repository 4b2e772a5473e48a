/* The state folder, on a file server that shows the host a node's links late. */
#ifndef TESTS_SLURM_SIMULATION_FOLDER_H
#define TESTS_SLURM_SIMULATION_FOLDER_H

#include "slurm/simulation/world.h"

#define STATE_FOLDER "/state"

void folder_begin(void);

/* Some go astray. */
void folder_announce(const char *tag, uint32_t run, bool is_end);

/* For the nodes. False if the name is taken, and NULL if it is not. */
bool folder_link(const char *name, const char *content);
const char *folder_read(const char *name);

#endif
