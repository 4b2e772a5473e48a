#include "policy/offers.h"

#include "policy/rooms.h"

static size_t offer_room(const struct policy *policy, const struct worker *worker, enum view view,
                         struct key *key, struct worker_offer *offers)
{
    const struct reservation *reservation = reserved_against(worker, NULL);

    if (worker_is_clogged(worker) || (view == VIEW_RESERVED && reservation == NULL))
        return 0;
    plain_room(policy, worker, &offers[0].room);
    *key = placement_key(policy, worker, &offers[0].room);
    if (reservation == NULL || view == VIEW_PLAIN)
        return 1;
    if (view == VIEW_RESERVED) {
        offers[0].level = task_qos_priority(reservation->owner);
        return 1;
    }

    const struct reservation_view *reserved = view_of(reservation);
    bool has_window = reserved->shadow != LSCHED_NEVER && reserved->shadow > policy->books->now;

    offers[0].kept_slot = reservation->owner->class->selector->pool;
    if (has_window) {
        offers[1] = offers[0];
        offers[1].until = reserved->shadow;
    }
    offers[0].room = reserved->spare;
    return has_window ? 2 : 1;
}

/* One offer for each QOS priority that could be preempted. The last stands for all that are left.
 */
static size_t offer_preemptible(const struct policy *policy, const struct worker *worker,
                                struct key *key, struct worker_offer *offers)
{
    const struct reservation *reservation = reserved_against(worker, NULL);
    int32_t least_level = reservation != NULL ? task_qos_priority(reservation->owner) : INT32_MIN;
    int64_t latest_start = INT64_MIN;
    size_t count = 0;

    if (worker->forecast == NULL || worker_is_clogged(worker))
        return 0;
    LIST_FOR_EACH (struct tier, tier, &worker->forecast->tiers, link) {
        struct holdings held;

        LIST_FOR_EACH (struct stake, stake, &tier->attempts, of_tier)
            latest_start = max64(latest_start, stake->of.attempt->started);
        if (count < MAX_WORKER_OFFERS)
            offers[count++] = (struct worker_offer){
                .until = LSCHED_NEVER, .level = (int32_t)max64(tier->priority, least_level)};
        lsched__held_after_preempting(policy, worker, (int64_t)tier->priority + 1, &held);
        lsched__room_beside(policy->books, worker, &held, &offers[count - 1].room);
    }
    *key = (struct key){(uint64_t)INT64_MAX - (uint64_t)latest_start, worker->age, 0};
    return count;
}

/* When the last of its tasks reaches its time limit; LSCHED_NEVER if one has none. */
static int64_t time_when_empty(const struct worker *worker)
{
    int64_t latest = 0;

    if (worker->used.active > 0 &&
        (worker->forecast == NULL || worker->forecast->profile.count < (size_t)worker->used.active))
        return LSCHED_NEVER;
    LIST_FOR_EACH (struct attempt, attempt, &worker->attempts, on_worker)
        latest = attempt->active ? max64(latest, attempt->deadline) : latest;
    return latest;
}

static size_t worker_offers(void *context, const struct worker *worker, enum view view,
                            struct key *key, struct worker_offer offers[MAX_WORKER_OFFERS])
{
    const struct policy *policy = context;
    size_t count = 1;

    /* Two views serve to say that a pause is what a task waits for. */
    if (view == VIEW_PLAIN || view == VIEW_TOTAL ? worker->draining : !worker_is_open(worker))
        return 0;
    offers[0].until = LSCHED_NEVER;
    offers[0].level = 0;
    offers[0].kept_slot = NULL;
    *key = (struct key){0, worker->age, 0};
    switch (view) {
    case VIEW_PREEMPTIBLE:
        count = offer_preemptible(policy, worker, key, offers);
        break;
    case VIEW_SOONEST:
        if (worker->reservation != NULL)
            return 0;
        key->major = (uint64_t)time_when_empty(worker);
        potential_room(policy, worker, &offers[0].room);
        break;
    case VIEW_POTENTIAL:
        potential_room(policy, worker, &offers[0].room);
        break;
    case VIEW_TOTAL:
        lsched__room_in_total(policy->books, worker, &offers[0].room);
        break;
    default:
        count = offer_room(policy, worker, view, key, offers);
    }
    for (size_t i = 0; worker->max_request.stated != 0 && i < count; i++)
        room_cap(&offers[i].room, worker);
    return count;
}

/* Appends an offer of `amounts`, unless those have no slot. */
static void offer_amounts(const struct shard *shard, uint32_t limited, const int64_t *amounts,
                          int64_t seniority, int64_t time, struct points *offers)
{
    const struct layout *layout = &shard->layout;
    int64_t offer[MAX_WIDTH];

    if ((limited & BIT(SLOTS)) != 0 && amounts[SLOTS] < 1)
        return;
    layout_endless(layout, offer);
    FOR_EACH_BIT (r, limited & layout->resources)
        offer[layout->place[r]] = max64(0, amounts[r]);
    layout_put(layout, offer, SENIORITY, seniority);
    layout_put(layout, offer, TIME, time);
    points_append(&shard->forest, offers, offer, ALL_TAGS);
}

/* The offer to all tasks is first, since most points that pass do so by that one. */
static void offer_kept_room(const struct policy *policy, const struct shard *shard,
                            const struct limit_room *room, bool to_start, struct points *offers)
{
    const struct reservation *reservation = room->reservation;
    bool has_seniors = shard->layout.place[SENIORITY] != 0;
    int64_t left[SLOTS + 1];

    FOR_EACH_BIT (r, room->limited)
        left[r] = room->plain[r] - kept_in(room, ENDLESS, r);
    offer_amounts(shard, room->limited, left, ENDLESS, ENDLESS, offers);
    if (to_start && shard->layout.place[TIME] != 0 && room->needed_at > policy->books->now)
        offer_amounts(shard, room->limited, room->plain, ENDLESS,
                      room->needed_at - policy->books->now, offers);
    /* For the owners of workers, whom no other search looks for. */
    if (to_start && has_seniors)
        offer_amounts(shard, room->limited, room->plain, 0, ENDLESS, offers);
    if (reservation == NULL || !has_seniors)
        return;
    FOR_EACH_BIT (r, room->limited)
        left[r] = room->plain[r] - room->claimed[r];
    offer_amounts(shard, room->limited, left, (int64_t)reservation->serial, ENDLESS, offers);
}

static void quota_offers(void *context, const struct quota *quota, int32_t priority,
                         const struct shard *shard, enum reading reading, struct points *offers)
{
    struct limit_room room;

    points_clear(offers);
    lsched__limit_room(quota, priority, &room);
    FOR_EACH_BIT (r, room.limited) {
        if (reading == READ_UNCLAIMED)
            room.plain[r] = r == SLOTS ? 1 : room.plain[r] - room.claimed[r];
        else if (reading == READ_ATTAINABLE)
            room.plain[r] = limit_attainable(quota, r);
        else if (reading == READ_TOTAL)
            room.plain[r] = limit_total(quota->limit, r);
        else if ((shard->kind & SHARD_PROMISED) != 0)
            room.plain[r] = limit_left(quota, r);
        else if (reading == READ_TO_START)
            room.plain[r] += room.yielded[r];
    }
    if (room.is_kept && reading <= READ_AS_IS && (shard->kind & SHARD_PROMISED) == 0)
        offer_kept_room(context, shard, &room, reading == READ_TO_START, offers);
    else
        offer_amounts(shard, room.limited, room.plain, ENDLESS, ENDLESS, offers);
}

struct offerer lsched__offerer(struct policy *policy)
{
    return (struct offerer){policy, worker_offers, quota_offers};
}
