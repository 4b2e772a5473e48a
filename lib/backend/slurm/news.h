/* Learns of starts and ends from the state folder, between polls.
 *
 * Jobs announce their records in a folder that the host keeps empty. So a look is one listing of
 * next to nothing, however many jobs are in flight, and each announcement costs a few requests. An
 * announcement that goes astray costs only time, as the next poll finds the record anyway. */
#ifndef LSCHED_BACKEND_SLURM_NEWS_H
#define LSCHED_BACKEND_SLURM_NEWS_H

#include "backend/slurm/progress.h"

struct news {
    const struct slurm_context *context;
    struct poll_pace *pace;
    const struct job_table *jobs;
    const struct progress *progress;

    int64_t looked_at_ns;
    int64_t stirred_at_ns; /* When a job was last submitted, or announced something. */
    uint64_t submissions;  /* As counted then. */
    int64_t swept_at_ns;
    bool is_sweeping;
};

int64_t lsched__news_due(const struct news *news);

/* Does nothing unless it is due. */
void lsched__news_step(struct news *news);

#endif
