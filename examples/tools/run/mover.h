/* Takes each attempt's folder from scratch to the results, while other tasks run. */
#ifndef RUN_MOVER_H
#define RUN_MOVER_H

#include "run.h"

struct mover *mover_create(void);
void mover_destroy(struct mover *mover);

/* The attempt keeps only its disk once that is measured, and is concluded when its files have
 * moved. */
void mover_add(struct run *run, const struct attempt *ended);

/* Does what can be done without waiting for run->helpers, and says whether anything happened. */
bool mover_step(struct run *run);

/* Accepts NULL. */
bool mover_is_busy(const struct mover *mover);

#endif
