#include "policy/release_profile.h"

bool lsched__profile_reserve(struct release_profile *profile, const lsched_allocator *allocator)
{
    for (int zone = 0; zone < ZONES; zone++) {
        if (!heap_reserve(&profile->zones[zone], allocator, profile->count + 1))
            return false;
    }
    return true;
}

void lsched__profile_free(struct release_profile *profile, const lsched_allocator *allocator)
{
    for (int zone = 0; zone < ZONES; zone++)
        lsched__free(allocator, profile->zones[zone].entries);
}

static void count_release(struct release_profile *profile, const struct release *release,
                          int64_t sign)
{
    if (release->zone == SOONER)
        holdings_change(&profile->before, release->claim, true, sign);
    if (release->zone != LATER)
        holdings_change(&profile->by, release->claim, true, sign);
}

static void add_to_zone(struct release_profile *profile, struct release *release, enum zone zone)
{
    release->zone = zone;
    lsched__heap_push(&profile->zones[zone],
                      zone == SOONER ? -release->deadline : release->deadline, &release->slot);
    count_release(profile, release, 1);
    profile->count++;
}

void lsched__profile_add(struct release_profile *profile, struct release *release)
{
    if (release->deadline == profile->cursor)
        add_to_zone(profile, release, AT_CURSOR);
    else
        add_to_zone(profile, release, release->deadline < profile->cursor ? SOONER : LATER);
}

void lsched__profile_remove(struct release_profile *profile, struct release *release)
{
    lsched__heap_remove(&profile->zones[release->zone], &release->slot);
    count_release(profile, release, -1);
    profile->count--;
}

static struct release *top_of(const struct release_profile *profile, enum zone zone)
{
    const struct heap *heap = &profile->zones[zone];

    return heap->count > 0 ? CONTAINER_OF(heap->entries[0].slot, struct release, slot) : NULL;
}

/* Moves the releases at the cursor from one zone to another. */
static void shift(struct release_profile *profile, enum zone from, enum zone to)
{
    for (struct release *release;
         (release = top_of(profile, from)) != NULL && release->deadline == profile->cursor;) {
        lsched__profile_remove(profile, release);
        add_to_zone(profile, release, to);
    }
}

/* Moves the cursor to the nearest deadline in the zone `toward`. */
static void step(struct release_profile *profile, enum zone toward)
{
    const struct release *nearest = top_of(profile, toward);

    shift(profile, AT_CURSOR, toward == LATER ? SOONER : LATER);
    profile->cursor = nearest != NULL ? nearest->deadline : 0;
    shift(profile, toward, AT_CURSOR);
}

int64_t lsched__profile_find(struct release_profile *profile,
                             bool (*suffices)(const void *context, const struct holdings *gone),
                             const void *context)
{
    while (profile->cursor != 0 && suffices(context, &profile->before))
        step(profile, SOONER);
    while (!suffices(context, &profile->by)) {
        if (profile->zones[LATER].count == 0)
            return LSCHED_NEVER;
        step(profile, LATER);
    }
    return profile->cursor;
}
