/* The driver's events. They are taken even while output is held up, so that time limits hold. */
#ifndef RUN_NEWS_H
#define RUN_NEWS_H

#include "run.h"

/* An event with copies of what it pointed to, since later ones may be taken while it is in use. */
struct news {
    uint32_t kind;
    uint32_t state;
    uint64_t task;
    lsched_assignment assignment;
    lsched_job_update update;
    lsched_event decision;
    int64_t seen_ns; /* Monotonic. */
    struct news *next;
};

/* As lsched_driver_next() with no wait, but what has been put by comes first. */
lsched_status news_take(struct run *run, struct news *news);

/* Lets the backend tend its jobs, and puts the events by. */
void news_put_by(struct run *run);

void news_discard(struct run *run);

#endif
