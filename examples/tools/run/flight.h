/* What people are shown of an attempt, from its handing over to its conclusion. */
#ifndef RUN_FLIGHT_H
#define RUN_FLIGHT_H

#include "run.h"

struct flight {
    enum phase phase;
    uint64_t token;        /* Of its assignment, or its bundle's. */
    struct bundle *bundle; /* NULL if it is a job by itself. */
    int64_t started_ns;    /* Since 1970, once it runs. */
    char job[LSCHED_NATIVE_ID_SIZE];
    char node[LSCHED_NAME_SIZE];
    char reason[LSCHED_NAME_SIZE]; /* While it is pending: the backend's, if it has given one. */
};

struct flight *flight_begin(struct run *run, const struct task *task, uint64_t token);
void flight_enter(struct run *run, struct flight *flight, enum phase phase);

/* Takes in news of the attempt's job: that it is pending, or has started. */
void flight_follow(struct run *run, struct flight *flight, const lsched_job_update *update);

/* Does nothing if the task has no attempt under way. */
void flight_end(struct run *run, const struct task *task);

#endif
