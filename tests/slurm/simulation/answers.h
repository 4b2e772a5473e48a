/* What the controller does for each of Slurm's commands, and what they print. */
#ifndef TESTS_SLURM_SIMULATION_ANSWERS_H
#define TESTS_SLURM_SIMULATION_ANSWERS_H

#include "base/text.h"

struct request {
    struct text line; /* Its words, each followed by a blank. */
    struct text input;
    int listed_boots; /* The controller's boots at the last squeue that the host had read. */
};

bool is_call_of(const struct request *request, const char *program);

/* Gives the complaint of a command that fails, or NULL. */
const char *answer(const struct request *request, struct text *output);

#endif
