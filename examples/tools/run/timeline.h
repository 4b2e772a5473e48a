/* What ran when, in the Trace Event format. All of these do nothing without --timeline. */
#ifndef RUN_TIMELINE_H
#define RUN_TIMELINE_H

#include "run.h"

enum track {
    TRACK_TASKS,
    TRACK_MOVES,
    TRACK_COUNT
};

bool timeline_open(struct run *run);

/* Adds a span, by the monotonic clock. */
void timeline_add(struct run *run, const struct task *task, enum track track, int64_t start_ns,
                  int64_t end_ns, const char *outcome);

bool timeline_close(struct run *run);

#endif
