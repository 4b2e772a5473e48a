#include "policy/rooms.h"

void lsched__room_with_promises(const struct policy *policy, const struct worker *worker,
                                struct room *room)
{
    struct holdings held = worker->used;
    struct room later;

    lsched__holdings_add(policy->books, &held, &worker->forecast->promised, 1);
    lsched__holdings_add(policy->books, &held, &worker->forecast->leaving, -1);
    lsched__room_beside(policy->books, worker, &held, &later);
    lsched__room_cut(policy->books, room, &later);
}

/* A claim on a worker, while its shadow time is sought. */
struct wait {
    const struct books *books;
    const struct worker *worker;
    const struct claim *claim;
    uint32_t short_of;
    int64_t lacks[LSCHED_MAX_RESOURCES];
    bool is_by_amounts; /* Neither devices nor sole use come into it. */
};

/* Its room once `gone` and all unretrieved results have left. */
static void room_without(const struct wait *wait, const struct holdings *gone, struct room *room)
{
    struct holdings held = wait->worker->used;

    held.of[DISK] -= wait->worker->unretrieved_disk;
    lsched__holdings_add(wait->books, &held, gone, -1);
    lsched__room_beside(wait->books, wait->worker, &held, room);
}

static bool ends_the_wait(const void *context, const struct holdings *gone)
{
    const struct wait *wait = context;
    struct room room;

    FOR_EACH_BIT (r, wait->short_of) {
        if (gone->of[r] < wait->lacks[r])
            return false;
    }
    if (wait->is_by_amounts)
        return true;
    room_without(wait, gone, &room);
    return room_fits(&room, wait->claim);
}

int64_t lsched__shadow_time(const struct policy *policy, const struct worker *worker,
                            const struct claim *claim, struct room *then)
{
    static const struct holdings none;
    struct release_profile *profile = worker->forecast ? &worker->forecast->profile : NULL;
    struct wait wait;
    int64_t shadow;

    wait.books = policy->books;
    wait.worker = worker;
    wait.claim = claim;
    wait.short_of = 0;
    wait.is_by_amounts =
        claim->amounts.of[GPUS] == 0 && !claim->exclusive && worker->used.exclusive == 0;
    /* A GPU that a resize took away is still in use, so the sum says nothing of the others. */
    FOR_EACH_BIT (r, claim->amounts.nonzero & ~policy->books->catalog.shared & ~BIT(GPUS)) {
        i128 lack = (i128)claim->amounts.of[r] - worker->total.of[r] + worker->outside.of[r] +
                    worker->used.of[r] +
                    (r == DISK ? worker->replica_bytes - worker->unretrieved_disk : 0);

        wait.lacks[r] = lack < INT64_MAX ? (int64_t)lack : INT64_MAX;
        wait.short_of |= lack > 0 ? BIT(r) : 0;
    }
    if (profile != NULL)
        shadow = lsched__profile_find(profile, ends_the_wait, &wait);
    else
        shadow = ends_the_wait(&wait, &none) ? 0 : LSCHED_NEVER;
    if (then != NULL && shadow != LSCHED_NEVER)
        room_without(&wait, profile != NULL ? &profile->by : &none, then);
    return shadow;
}

enum fit lsched__fit_on(const struct policy *policy, const struct task *task,
                        const struct worker *worker, const struct claim *claim, struct room *room)
{
    const struct books *books = policy->books;
    const struct reservation *own = task_reservation(task), *other = reserved_against(worker, task);

    if (own != NULL && own->kind == PROMISE && own->worker == worker) {
        struct claim promised = *claim;

        promised.devices = own->devices;
        lsched__room_beside(books, worker, &worker->used, room);
        return room_fits(room, &promised) && !worker_is_clogged(worker) ? FITS : FITS_NOT;
    }
    plain_room(policy, worker, room);
    if (!room_fits(room, claim) || worker_is_clogged(worker) ||
        !has_slots_for(books, task, worker, 1))
        return FITS_NOT;
    if (other == NULL)
        return FITS;

    const struct reservation_view *view = view_of(other);
    bool in_time = ends_by(books, task, view->shadow);

    if ((in_time || room_fits(&view->spare, claim)) &&
        (task->class->selector->pool != other->owner->class->selector->pool ||
         has_slots_for(books, task, worker, 2))) {
        if (!in_time)
            *room = view->spare;
        return FITS;
    }
    return task_outranks(books, task, other->owner) ? FITS_BY_INTRUDING : FITS_NOT;
}

bool lsched__can_start_on(const struct policy *policy, const struct task *task,
                          const struct worker *worker)
{
    struct claim claim;
    struct room room;

    task_claim_on(policy->books, task, worker, &claim);
    return lsched__fit_on(policy, task, worker, &claim, &room) != FITS_NOT &&
           lsched__task_matches(policy->books, task, worker) &&
           !is_declined(policy->books, task, worker);
}

bool lsched__held_after_preempting(const struct policy *policy, const struct worker *worker,
                                   int64_t priority, struct holdings *held)
{
    bool some = false;

    *held = worker->used;
    if (worker->forecast == NULL)
        return false;
    lsched__holdings_add(policy->books, held, &worker->forecast->promised, 1);
    LIST_FOR_EACH (struct tier, tier, &worker->forecast->tiers, link) {
        if (tier->priority < priority) {
            lsched__holdings_add(policy->books, held, &tier->yielding, -1);
            some = true;
        }
    }
    return some;
}

bool lsched__can_preempt_on(const struct policy *policy, const struct task *task,
                            const struct worker *worker)
{
    const struct reservation *other = reserved_against(worker, task);
    struct holdings held;
    struct claim claim;
    struct room room;

    if (worker->forecast == NULL || list_is_empty(&worker->forecast->tiers) ||
        task_has_promise(task) || worker_is_clogged(worker) ||
        (other != NULL && task_qos_priority(task) <= task_qos_priority(other->owner)) ||
        !lsched__held_after_preempting(policy, worker, task_qos_priority(task), &held))
        return false;
    task_claim_on(policy->books, task, worker, &claim);
    lsched__room_beside(policy->books, worker, &held, &room);
    return room_fits(&room, &claim) && is_welcome(policy->books, task, worker);
}

static void add_forecast(const struct forecast *forecast, int32_t priority, struct limit_room *room)
{
    bool some_yield = false;

    LIST_FOR_EACH (struct tier, tier, &forecast->tiers, link) {
        if (tier->priority < priority && !list_is_empty(&tier->attempts)) {
            FOR_EACH_BIT (r, room->limited)
                room->yielded[r] += holding(&tier->yielding, r);
            some_yield = true;
        } else if (tier->priority >= priority && tier->needed.count > 0) {
            FOR_EACH_BIT (r, room->limited)
                room->claimed[r] += holding(&tier->claimed, r);
            room->needed_at = min64(room->needed_at, heap_least(&tier->needed));
            room->is_kept = true;
        }
    }
    if (!some_yield && forecast->promised.active == 0)
        return;
    FOR_EACH_BIT (r, room->limited) {
        int64_t promised = holding(&forecast->promised, r);
        int64_t taken = max64(0, promised - holding(&forecast->leaving, r));

        room->plain[r] -= taken;
        room->yielded[r] = some_yield ? max64(0, room->yielded[r] - promised + taken) : 0;
    }
}

void lsched__limit_room(const struct quota *quota, int32_t priority, struct limit_room *room)
{
    const struct reservation *reservation = quota->reservation;

    room->limited = limited_by(quota->limit);
    room->reservation = NULL;
    room->needed_at = LSCHED_NEVER;
    room->is_kept = false;
    FOR_EACH_BIT (r, room->limited) {
        room->plain[r] = limit_left(quota, r);
        room->claimed[r] = room->yielded[r] = 0;
    }
    if (quota->forecast != NULL)
        add_forecast(quota->forecast, priority, room);
    if (reservation != NULL && reservation->binds &&
        priority <= task_qos_priority(reservation->owner)) {
        int64_t shadow = view_of(reservation)->shadow;

        room->reservation = reservation;
        room->needed_at = min64(room->needed_at, shadow == LSCHED_NEVER ? -1 : shadow);
        room->is_kept = true;
    }
}

int64_t lsched__task_seniority(const struct task *task)
{
    const struct reservation *own = task_reservation(task);
    uint64_t oldest = ENDLESS;

    if (!task_has(task, PART_STANDING))
        return ENDLESS;
    FOR_EACH_QUOTA (quota, task->class) {
        if (own != NULL && own->kind == ON_WORKER && own->binds && limit_restricts(quota->limit))
            return 0;
        if (quota->reservation != NULL && quota->reservation->owner == task &&
            quota->reservation->serial < oldest)
            oldest = quota->reservation->serial;
    }
    return (int64_t)oldest;
}

void lsched__limit_room_unbind(const struct policy *policy, const struct quota *quota,
                               const struct task *task, struct limit_room *room)
{
    const struct heap *owners = &peers_of(policy->books, task)->owners;

    for (size_t i = 0; heap_least(owners) < task_priority(task) && i < owners->count; i++) {
        const struct reservation *reservation =
            CONTAINER_OF(owners->entries[i].slot, struct reservation, among_peers);
        const struct stakes *stakes = view_of(reservation)->stakes;

        if (owners->entries[i].key >= task_priority(task) || stakes == NULL ||
            task_qos_priority(reservation->owner) != task_qos_priority(task))
            continue;
        for (uint32_t s = 0; s < stakes->count; s++) {
            FOR_EACH_BIT (r, stakes->of[s].forecast->quota == quota ? room->limited : 0)
                room->claimed[r] -= task_need(reservation->owner, r);
        }
    }
}

void lsched__limit_sight(const struct policy *policy, const struct quota *quota,
                         const struct task *task, struct limit_sight *sight)
{
    struct limit_room *room = &sight->room;
    int64_t seniority;

    lsched__limit_room(quota, task_qos_priority(task), room);
    sight->in_time = false;
    FOR_EACH_BIT (r, room->limited)
        sight->kept[r] = 0;
    if (task_has_promise(task)) {
        FOR_EACH_BIT (r, room->limited) {
            room->plain[r] = limit_left(quota, r);
            room->yielded[r] = 0;
        }
        return;
    }
    if (!room->is_kept || (seniority = lsched__task_seniority(task)) == 0)
        return;

    lsched__limit_room_unbind(policy, quota, task, room);
    if (room->reservation != NULL && (seniority <= (int64_t)room->reservation->serial ||
                                      task_outranks(policy->books, task, room->reservation->owner)))
        room->reservation = NULL;
    FOR_EACH_BIT (r, room->limited)
        sight->kept[r] = kept_in(room, seniority, r);
    sight->in_time = ends_by(policy->books, task, room->needed_at);
}

enum limit_fit lsched__fit_in_limits(const struct policy *policy, const struct task *task,
                                     const struct amounts *grant)
{
    uint32_t wanted = (grant != NULL ? grant->nonzero : task->nonzero) | BIT(SLOTS);
    enum limit_fit fit = LIMITS_FIT;

    FOR_EACH_QUOTA (quota, task->class) {
        struct limit_sight sight;

        if (!limit_restricts(quota->limit))
            continue;
        lsched__limit_sight(policy, quota, task, &sight);
        FOR_EACH_BIT (r, sight.room.limited & wanted) {
            int64_t need = grant != NULL && r != SLOTS ? grant->of[r] : task_need(task, r);

            if (need > room_seen(&sight, r) + sight.room.yielded[r])
                return LIMITS_BLOCK;
            if (need > room_seen(&sight, r))
                fit = LIMITS_IF_PREEMPTING;
            else if (need > sight.room.plain[r] - sight.kept[r] && fit == LIMITS_FIT)
                fit = LIMITS_IF_BORROWING;
        }
    }
    return fit;
}

bool lsched__has_room_as_is(const struct task *task, const struct quota *outer)
{
    int64_t seniority = lsched__task_seniority(task);

    FOR_EACH_QUOTA (quota, task->class) {
        struct limit_room room;

        if (quota == outer)
            break;
        lsched__limit_room(quota, task_qos_priority(task), &room);
        FOR_EACH_BIT (r, room.limited & (task->nonzero | BIT(SLOTS))) {
            if (task_need(task, r) > room.plain[r] - kept_in(&room, seniority, r))
                return false;
        }
    }
    return true;
}
