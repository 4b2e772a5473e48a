/* Which tasks took far more or far less memory than they asked for. */
#ifndef RUN_ADVICE_H
#define RUN_ADVICE_H

#include "run.h"

/* Takes in an attempt that has succeeded. One that failed may have stopped short of its peak. */
void advice_note(struct run *run, const struct attempt *attempt);

void advice_report(struct run *run);

#endif
