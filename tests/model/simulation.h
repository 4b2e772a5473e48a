/* Feeds the library and the reference the same random calls, and demands the same answers. */
#ifndef TESTS_MODEL_SIMULATION_H
#define TESTS_MODEL_SIMULATION_H

#include "model/choices.h"
#include "model/reference/state.h"

#include <stdio.h>

enum scale {
    SCALE_SMALL, /* A few workers and tens of tasks, so that rules collide often. */
    SCALE_LARGE  /* Enough tasks, workers and accounts to give every index several levels. */
};

struct outcome {
    uint64_t steps;
    uint64_t rare[RARE_PATHS];
    char failure[2 * LSCHED_MESSAGE_SIZE]; /* The first disagreement. */
};

/* Runs one history, and adds its counts to `outcome`. If `trace` is not NULL, each call that
 * changes something is written to it as a C statement. Returns whether the two agreed. */
bool simulate(struct choices *choices, enum scale scale, FILE *trace, struct outcome *outcome);

#endif
