/* When enough will have been given back, if tasks run to their time limits.
 *
 * Releases sit in three heaps around a cursor: those before it, at it and after it. The answer
 * moves little between events, so finding it again moves few of them, however many there are. */
#ifndef LSCHED_POLICY_RELEASE_PROFILE_H
#define LSCHED_POLICY_RELEASE_PROFILE_H

#include "base/heap.h"
#include "model/room.h"

enum zone {
    SOONER, /* Keyed by minus the deadline, so that the latest is on top. */
    AT_CURSOR,
    LATER,
    ZONES
};

/* What one task will give back, and when. */
struct release {
    const struct claim *claim;
    int64_t deadline;
    uint32_t slot;
    enum zone zone;
};

struct release_profile {
    int64_t cursor; /* 0 when nothing is before it or at it. */
    size_t count;
    struct heap zones[ZONES];
    struct holdings before; /* Of the zone SOONER. */
    struct holdings by;     /* Of SOONER and AT_CURSOR together. */
};

/* Makes room for one more release. */
bool lsched__profile_reserve(struct release_profile *profile, const lsched_allocator *allocator);
void lsched__profile_free(struct release_profile *profile, const lsched_allocator *allocator);

void lsched__profile_add(struct release_profile *profile, struct release *release);
void lsched__profile_remove(struct release_profile *profile, struct release *release);

/* The first deadline by which what has gone suffices, which is then in `by`; 0 if nothing has to
 * go, and LSCHED_NEVER if no deadline does. */
int64_t lsched__profile_find(struct release_profile *profile,
                             bool (*suffices)(const void *context, const struct holdings *gone),
                             const void *context);

#endif
