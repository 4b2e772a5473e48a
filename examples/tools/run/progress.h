/* The progress display: a bar, and why the first queued task waits. */
#ifndef RUN_PROGRESS_H
#define RUN_PROGRESS_H

#include "run.h"

struct progress {
    int64_t due_ns;      /* Monotonic. */
    size_t first_queued; /* No task before this one is queued, */
    size_t retries;      /* unless there have been more retries than this. */
    uint64_t pending;    /* The task that the backend last said waits, and why. */
    char pending_reason[LSCHED_MESSAGE_SIZE];
};

/* Draws if that is due, and gives the time until it is due again. */
int64_t progress_update(struct run *run, struct progress *progress);

#endif
