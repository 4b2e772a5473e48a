/* Updates from the driver. They are taken even while output is held up, so that time limits hold.
 */
#ifndef RUN_UPDATES_H
#define RUN_UPDATES_H

#include "run.h"

/* A driver's event, with copies of what it pointed to, since later ones may be taken while it is in
 * use. */
struct update {
    uint32_t kind;
    uint32_t state;
    uint64_t task;
    lsched_assignment assignment;
    lsched_job_update job;
    lsched_event decision;
    int64_t seen_ns; /* Monotonic. */
    struct update *next;
};

/* As lsched_driver_next() with no wait, but what has been put by comes first. */
lsched_status updates_take(struct run *run, struct update *update);

/* Lets the backend tend its jobs, and puts the events by. */
void updates_put_by(struct run *run);

void updates_discard(struct run *run);

#endif
