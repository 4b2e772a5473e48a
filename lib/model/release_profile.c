#include "model/release_profile.h"

bool lsched__claim_fits(const struct claim *claim, const struct room *room)
{
    for (uint64_t left = claim->devices; left != 0; left &= left - 1) {
        uint32_t d = (uint32_t)__builtin_ctzll(left);

        if (d >= room->device_count || room->devices[d] < device_share(claim->request.of[GPUS]))
            return false;
    }
    return room_fits(room, &claim->request, claim->exclusive);
}

bool lsched__release_profile_reserve(struct books *books, struct worker *worker)
{
    if (worker->release_profile == NULL)
        worker->release_profile =
            lsched__calloc(&books->allocator, 1, sizeof *worker->release_profile);
    if (worker->release_profile == NULL)
        return false;
    for (int zone = 0; zone < ZONES; zone++) {
        if (!lsched__heap_reserve(&worker->release_profile->zones[zone], &books->allocator,
                                  (size_t)worker->used.active + 1))
            return false;
    }
    return true;
}

void lsched__release_profile_free(struct books *books, struct release_profile *release_profile)
{
    for (int zone = 0; release_profile != NULL && zone < ZONES; zone++)
        lsched__free(&books->allocator, release_profile->zones[zone].entries);
    lsched__free(&books->allocator, release_profile);
}

static void count_in_sums(struct release_profile *release_profile, const struct attempt *attempt,
                          int64_t sign)
{
    if (attempt->zone == SOONER)
        holdings_change(&release_profile->before, attempt, sign);
    if (attempt->zone != LATER)
        holdings_change(&release_profile->by, attempt, sign);
}

static void add_to_zone(struct release_profile *release_profile, struct attempt *attempt,
                        enum zone zone)
{
    attempt->zone = (uint8_t)zone;
    lsched__heap_push(&release_profile->zones[zone],
                      zone == SOONER ? -attempt->deadline : attempt->deadline, &attempt->slot);
    count_in_sums(release_profile, attempt, 1);
}

void lsched__release_profile_add(struct release_profile *release_profile, struct attempt *attempt)
{
    if (attempt->deadline == release_profile->cursor)
        add_to_zone(release_profile, attempt, AT_CURSOR);
    else
        add_to_zone(release_profile, attempt,
                    attempt->deadline < release_profile->cursor ? SOONER : LATER);
}

void lsched__release_profile_remove(struct release_profile *release_profile,
                                    struct attempt *attempt)
{
    lsched__heap_remove(&release_profile->zones[attempt->zone], &attempt->slot);
    count_in_sums(release_profile, attempt, -1);
}

static struct attempt *top_of(const struct release_profile *release_profile, enum zone zone)
{
    const struct heap *heap = &release_profile->zones[zone];

    return heap->count > 0 ? CONTAINER_OF(heap->entries[0].slot, struct attempt, slot) : NULL;
}

/* Moves the attempts that end at the cursor from one zone to another. */
static void shift(struct release_profile *release_profile, enum zone from, enum zone to)
{
    for (struct attempt *attempt; (attempt = top_of(release_profile, from)) != NULL &&
                                  attempt->deadline == release_profile->cursor;) {
        lsched__release_profile_remove(release_profile, attempt);
        add_to_zone(release_profile, attempt, to);
    }
}

/* Moves the cursor to the nearest deadline in the zone `toward`. */
static void step(struct release_profile *release_profile, enum zone toward)
{
    const struct attempt *nearest = top_of(release_profile, toward);

    shift(release_profile, AT_CURSOR, toward == LATER ? SOONER : LATER);
    release_profile->cursor = nearest != NULL ? nearest->deadline : 0;
    shift(release_profile, toward, AT_CURSOR);
}

/* Whether the claim fits once `gone`, which may be NULL, and all unretrieved results have left. */
static bool fits_without(const struct books *books, const struct worker *worker,
                         const struct holdings *gone, const struct claim *claim, struct room *room)
{
    struct holdings staying = worker->used;

    staying.of[DISK] -= worker->unretrieved_disk;
    if (gone != NULL) {
        for (uint32_t r = 0; r < books->catalog.count; r++)
            staying.of[r] -= gone->of[r];
        for (uint32_t d = 0; gone->of[GPUS] != 0 && d < LSCHED_MAX_GPUS; d++)
            staying.devices[d] = (int16_t)(staying.devices[d] - gone->devices[d]);
        staying.active -= gone->active;
        staying.exclusive -= gone->exclusive;
    }
    lsched__worker_room_beside(books, worker, &staying, room);
    return lsched__claim_fits(claim, room);
}

int64_t lsched__release_profile_shadow(const struct books *books, struct worker *worker,
                                       const struct claim *claim, struct room *room)
{
    struct release_profile *release_profile = worker->release_profile;

    if (release_profile == NULL)
        return fits_without(books, worker, NULL, claim, room) ? 0 : LSCHED_NEVER;

    while (release_profile->cursor != 0 &&
           fits_without(books, worker, &release_profile->before, claim, room))
        step(release_profile, SOONER);
    while (!fits_without(books, worker, &release_profile->by, claim, room)) {
        if (release_profile->zones[LATER].count == 0)
            return LSCHED_NEVER;
        step(release_profile, LATER);
    }
    return release_profile->cursor;
}
