#include "model/outlook.h"

bool lsched__claim_fits(const struct claim *claim, const struct room *room)
{
    for (uint64_t left = claim->devices; left != 0; left &= left - 1) {
        uint32_t d = (uint32_t)__builtin_ctzll(left);

        if (d >= room->device_count || room->devices[d] < device_share(claim->request.of[GPUS]))
            return false;
    }
    return room_fits(room, &claim->request, claim->exclusive);
}

bool lsched__outlook_reserve(struct books *books, struct worker *worker)
{
    if (worker->outlook == NULL)
        worker->outlook = lsched__calloc(&books->allocator, 1, sizeof *worker->outlook);
    if (worker->outlook == NULL)
        return false;
    for (int zone = 0; zone < ZONES; zone++) {
        if (!lsched__heap_reserve(&worker->outlook->zones[zone], &books->allocator,
                                  (size_t)worker->used.active + 1))
            return false;
    }
    return true;
}

void lsched__outlook_free(struct books *books, struct outlook *outlook)
{
    for (int zone = 0; outlook != NULL && zone < ZONES; zone++)
        lsched__free(&books->allocator, outlook->zones[zone].entries);
    lsched__free(&books->allocator, outlook);
}

static void count_in_sums(struct outlook *outlook, const struct attempt *attempt, int64_t sign)
{
    if (attempt->zone == SOONER)
        holdings_change(&outlook->before, attempt, sign);
    if (attempt->zone != LATER)
        holdings_change(&outlook->by, attempt, sign);
}

static void add_to_zone(struct outlook *outlook, struct attempt *attempt, enum zone zone)
{
    attempt->zone = (uint8_t)zone;
    lsched__heap_push(&outlook->zones[zone],
                      zone == SOONER ? -attempt->deadline : attempt->deadline, &attempt->slot);
    count_in_sums(outlook, attempt, 1);
}

void lsched__outlook_add(struct outlook *outlook, struct attempt *attempt)
{
    if (attempt->deadline == outlook->cursor)
        add_to_zone(outlook, attempt, AT_CURSOR);
    else
        add_to_zone(outlook, attempt, attempt->deadline < outlook->cursor ? SOONER : LATER);
}

void lsched__outlook_remove(struct outlook *outlook, struct attempt *attempt)
{
    lsched__heap_remove(&outlook->zones[attempt->zone], &attempt->slot);
    count_in_sums(outlook, attempt, -1);
}

static struct attempt *top_of(const struct outlook *outlook, enum zone zone)
{
    const struct heap *heap = &outlook->zones[zone];

    return heap->count > 0 ? CONTAINER_OF(heap->entries[0].slot, struct attempt, slot) : NULL;
}

/* Moves the attempts that end at the cursor from one zone to another. */
static void shift(struct outlook *outlook, enum zone from, enum zone to)
{
    for (struct attempt *attempt;
         (attempt = top_of(outlook, from)) != NULL && attempt->deadline == outlook->cursor;) {
        lsched__outlook_remove(outlook, attempt);
        add_to_zone(outlook, attempt, to);
    }
}

/* Moves the cursor to the nearest deadline in the zone `toward`. */
static void step(struct outlook *outlook, enum zone toward)
{
    const struct attempt *nearest = top_of(outlook, toward);

    shift(outlook, AT_CURSOR, toward == LATER ? SOONER : LATER);
    outlook->cursor = nearest != NULL ? nearest->deadline : 0;
    shift(outlook, toward, AT_CURSOR);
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

int64_t lsched__outlook_shadow(const struct books *books, struct worker *worker,
                               const struct claim *claim, struct room *room)
{
    struct outlook *outlook = worker->outlook;

    if (outlook == NULL)
        return fits_without(books, worker, NULL, claim, room) ? 0 : LSCHED_NEVER;

    while (outlook->cursor != 0 && fits_without(books, worker, &outlook->before, claim, room))
        step(outlook, SOONER);
    while (!fits_without(books, worker, &outlook->by, claim, room)) {
        if (outlook->zones[LATER].count == 0)
            return LSCHED_NEVER;
        step(outlook, LATER);
    }
    return outlook->cursor;
}
