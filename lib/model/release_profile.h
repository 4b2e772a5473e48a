/* When a worker will have room for a request, if its tasks run to their time limits.
 *
 * Attempts with a deadline sit in three heaps around a cursor: those that end before it, at it and
 * after it. The answer moves little between events, so blocker it again moves few of them, however
 * many tasks the worker runs. */
#ifndef LSCHED_MODEL_RELEASE_PROFILE_H
#define LSCHED_MODEL_RELEASE_PROFILE_H

#include "model/attempt.h"

enum zone {
    SOONER, /* Keyed by minus the deadline, so that the latest is on top. */
    AT_CURSOR,
    LATER,
    ZONES
};

struct release_profile {
    int64_t cursor; /* 0 when nothing is before it or at it. */
    struct heap zones[ZONES];
    struct holdings before; /* Of the zone SOONER. */
    struct holdings by;     /* Of SOONER and AT_CURSOR together. */
};

/* What a waiting task needs of one worker. */
struct claim {
    struct amounts request;
    bool exclusive;
    uint64_t devices; /* The GPUs that it is to get; 0 if any will do. */
};

bool lsched__claim_fits(const struct claim *claim, const struct room *room);

/* Makes room for one more active attempt, and the release_profile itself if need be. */
bool lsched__release_profile_reserve(struct books *books, struct worker *worker);
void lsched__release_profile_free(struct books *books, struct release_profile *release_profile);

void lsched__release_profile_add(struct release_profile *release_profile, struct attempt *attempt);
void lsched__release_profile_remove(struct release_profile *release_profile,
                                    struct attempt *attempt);

/* The shadow time: when the claim first fits, with the room there will be then. That is 0 if it
 * only waits for results to be retrieved, and LSCHED_NEVER, with no room given, if no time does. */
int64_t lsched__release_profile_shadow(const struct books *books, struct worker *worker,
                                       const struct claim *claim, struct room *room);

#endif
