/* The progress display: a bar, and why the first task waits. Without a terminal, a line now and
 * then. */
#ifndef RUN_PROGRESS_H
#define RUN_PROGRESS_H

#include "run.h"

struct progress {
    int64_t due_ns;     /* Monotonic. */
    int64_t printed_ns; /* Since the run began. */
    size_t first_open;  /* No task before this one is open. */
};

/* Draws if that is due, and gives the time until it is due again. */
int64_t progress_update(struct run *run, struct progress *progress);

#endif
