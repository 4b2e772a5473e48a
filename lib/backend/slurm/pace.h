/* When the next snapshot of the queue is taken, and the numbers of those so far.
 *
 * A controller serves everybody, so polls are rare, and rarer still while nothing changes. Yet most
 * parts have a reason to want one sooner. They say so here, beneath them all, and snapshot.c obeys.
 */
#ifndef LSCHED_BACKEND_SLURM_PACE_H
#define LSCHED_BACKEND_SLURM_PACE_H

#include "backend/slurm/context.h"

/* A controller that comes back answers squeue before it has worked off the sbatch calls that timed
 * out. So a tag counts as absent only when two snapshots this far apart both lack it. */
#define SEARCH_TIME_NS (3 * LSCHED_SECOND)

struct poll_pace {
    const struct slurm_context *context;
    uint64_t begun; /* Snapshots are numbered from 1. */
    uint64_t complete;
    uint64_t wanted;
    int64_t begun_ns;
    int64_t rest_since_ns;
    int64_t rest_ns;
    int64_t nudge_at_ns, next_nudge_ns;
    int64_t hurry_at_ns;   /* When someone needs a poll, however long the rest. */
    bool is_unreachable;   /* Nothing is submitted until a snapshot is complete. */
    int64_t last_blind_ns; /* When it last was, or a snapshot could not show what is absent. */
};

void lsched__pace_init(struct poll_pace *pace, const struct slurm_context *context);

/* Has a snapshot begun at that time or soon after, if any is needed. */
void lsched__pace_hurry(struct poll_pace *pace, int64_t at_ns);

/* Likewise, but for one that can wait: such calls add at most one poll to each usual one. */
void lsched__pace_nudge(struct poll_pace *pace, int64_t at_ns);

/* Goes back to the shortest usual rest, as something is about to change. */
void lsched__pace_quicken(struct poll_pace *pace);

/* Has polls go on, even with no job to follow, until the snapshot of that number is complete. */
void lsched__pace_want(struct poll_pace *pace, uint64_t number);

void lsched__pace_lose_contact(struct poll_pace *pace);

/* When a snapshot that is needed may begin. */
int64_t lsched__pace_due(const struct poll_pace *pace);

/* The life of a snapshot. `complete` is left out if it fails. */
void lsched__pace_begin(struct poll_pace *pace);
void lsched__pace_complete(struct poll_pace *pace, bool is_whole);
void lsched__pace_end(struct poll_pace *pace, bool has_changed);

/* The rest is counted from the end of a round, lookups included, so that slow rounds do not run
 * back to back. */
void lsched__pace_rest_from_now(struct poll_pace *pace);

#endif
