/* "What a reservation does": the room that one task sees on a worker and in a limit. */
#include "model/reference/reference.h"

const struct task *owner_against(const struct worker *worker, const struct task *task)
{
    const struct reservation *reservation = &worker->reservation;

    return reservation->binds && reservation->owner != task ? reservation->owner : NULL;
}

enum fit fit_on(const struct reference *ref, struct claim claim, const struct worker *worker)
{
    const struct task *task = claim.task, *owner = owner_against(worker, task);

    if (is_clogged(worker))
        return FITS_NOT;
    if (task->promise == worker) {
        struct room unused = unused_room(worker);

        claim.devices = task->promised_devices;
        return fits(claim, &unused) ? FITS_AS_PROMISED : FITS_NOT;
    }
    if (!fits(claim, &worker->plain) || !has_slots_for(worker, task, 1))
        return FITS_NOT;
    if (owner == NULL)
        return FITS_PLAINLY;
    if (task->pool != owner->pool || has_slots_for(worker, task, 2)) {
        if (ends_by(ref, task, worker->reservation.shadow))
            return FITS_IN_TIME;
        if (fits(claim, &worker->spare))
            return FITS_IN_SPARE;
    }
    return outranks(ref, task, owner) ? FITS_BY_INTRUDING : FITS_NOT;
}

struct room seen_room(const struct worker *worker, enum fit fit)
{
    if (fit == FITS_AS_PROMISED)
        return unused_room(worker);
    return fit == FITS_IN_SPARE ? worker->spare : worker->plain;
}

bool can_start_on(const struct reference *ref, const struct task *task, const struct worker *worker)
{
    return fit_on(ref, claim_on(task, worker), worker) != FITS_NOT && matches(ref, task, worker) &&
           find_decline(task, worker) == NULL;
}

static bool is_level_or_above(const struct task *owner, const struct task *task)
{
    return owner->qos->priority >= task->qos->priority;
}

int64_t unclaimed_in(const struct reference *ref, const struct limit *limit,
                     const struct task *task, int resource)
{
    int64_t room = plain_limit_room(ref, limit, resource);

    EACH_OF(ref->owners, owner)
    room -= is_level_or_above(owner, task) && is_under(owner, limit) ? owner->request[resource] : 0;
    return room;
}

static bool suffices_at(const struct reference *ref, const struct limit *limit, int64_t time)
{
    const struct task *owner = limit->reservation.owner;

    for (int r = 0; r <= SLOTS; r++) {
        if (limit->total[r] == UNLIMITED || owner->request[r] == 0)
            continue;

        int64_t room = unclaimed_in(ref, limit, owner, r);
        EACH_OF(ref->under_way, task)
        {
            if (is_active(task) && task->attempt.deadline <= time && is_under(task, limit))
                room += task->attempt.held[r];
        }
        if (owner->request[r] > room)
            return false;
    }
    return true;
}

int64_t shadow_in_limit(const struct reference *ref, const struct limit *limit)
{
    int64_t shadow = LSCHED_NEVER;

    if (suffices_at(ref, limit, ref->now))
        return ref->now;
    EACH_OF(ref->under_way, task)
    {
        if (is_active(task) && task->attempt.deadline < shadow && is_under(task, limit) &&
            suffices_at(ref, limit, task->attempt.deadline))
            shadow = task->attempt.deadline;
    }
    return shadow;
}

/* The owner of the limit's own reservation, if that binds and the task has none as old; or NULL. */
static const struct task *senior_owner(const struct limit *limit, const struct task *task)
{
    const struct reservation *reservation = &limit->reservation;

    return reservation->binds && reservation->birth < task->seniority ? reservation->owner : NULL;
}

bool has_room_as_is(const struct reference *ref, const struct task *task, const struct limit *outer)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    for (size_t i = 0; i < count && limits[i] != outer; i++) {
        const struct task *owner = senior_owner(limits[i], task);

        for (int r = 0; r <= SLOTS; r++) {
            if (limits[i]->total[r] == UNLIMITED || task->request[r] == 0)
                continue;

            int64_t kept = owner != NULL && is_level_or_above(owner, task) ? owner->request[r] : 0;
            if (task->request[r] > unclaimed_in(ref, limits[i], task, r) - kept)
                return false;
        }
    }
    return true;
}

/* Whether the task would end before any reservation in the limit needs its room. */
static bool may_borrow(const struct reference *ref, const struct limit *limit,
                       const struct task *task)
{
    const struct reservation *own = &limit->reservation;

    EACH_OF(ref->owners, owner)
    {
        if (is_level_or_above(owner, task) && is_under(owner, limit) &&
            restricts(limit, owner->request) &&
            !ends_by(ref, task, owner->reserved->reservation.shadow))
            return false;
    }
    return !own->binds || !is_level_or_above(own->owner, task) || ends_by(ref, task, own->shadow);
}

/* What preempting all that the task may would add, less what of that is promised already. */
static int64_t yielded_to(const struct reference *ref, const struct limit *limit,
                          const struct task *task, int resource)
{
    int64_t sum = 0;

    EACH_OF(ref->yielding, other)
    {
        if (other->qos->priority < task->qos->priority && is_under(other, limit))
            sum += other->attempt.held[resource];
    }
    if (sum == 0)
        return 0;
    return at_least_zero(
        sum - lesser(promised_in(ref, limit, resource), leaving_in(ref, limit, resource)));
}

static void add_what_is_kept(const struct reference *ref, const struct limit *limit,
                             const struct task *task, int resource, struct sight *sight)
{
    const struct task *senior = senior_owner(limit, task);

    EACH_OF(ref->owners, owner)
    {
        if (owner->request[resource] == 0 || !is_under(owner, limit) || outranks(ref, task, owner))
            continue;
        sight->kept += owner->request[resource];
        if (sight->keeper == NULL ||
            owner->reserved->reservation.birth < sight->keeper->reserved->reservation.birth)
            sight->keeper = owner;
    }
    if (senior != NULL && senior->request[resource] != 0 && !outranks(ref, task, senior)) {
        sight->kept += senior->request[resource];
        sight->keeper = senior;
    }
}

struct sight sight_in(const struct reference *ref, const struct limit *limit,
                      const struct task *task, int resource)
{
    struct sight sight = {.plain = left_in(limit, resource)};

    if (task->promise == NULL) {
        sight.plain = plain_limit_room(ref, limit, resource);
        sight.yielded = yielded_to(ref, limit, task, resource);
        if (task->reserved == NULL || !task->reserved->reservation.binds)
            add_what_is_kept(ref, limit, task, resource, &sight);
    }
    sight.seen = sight.plain - (sight.kept == 0 || may_borrow(ref, limit, task) ? 0 : sight.kept);
    return sight;
}

enum limit_fit fit_in_limits(const struct reference *ref, const struct task *task,
                             const int64_t amounts[SLOTS + 1])
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);
    enum limit_fit fit = LIMITS_FIT;

    for (int r = 0; r <= SLOTS; r++) {
        for (size_t i = 0; i < count && amounts[r] != 0; i++) {
            if (limits[i]->total[r] == UNLIMITED)
                continue;

            struct sight sight = sight_in(ref, limits[i], task, r);
            if (amounts[r] > sight.seen + sight.yielded)
                return LIMITS_BLOCK;
            if (amounts[r] > sight.seen)
                fit = LIMITS_IF_PREEMPTING;
            else if (amounts[r] > sight.plain - sight.kept && fit == LIMITS_FIT)
                fit = LIMITS_IF_BORROWING;
        }
    }
    return fit;
}
