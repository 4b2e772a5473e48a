#include "policy/refresh.h"

#include "index/blocked_queues.h"
#include "index/lanes.h"
#include "index/worker_index.h"
#include "policy/filing.h"
#include "policy/rooms.h"

static void note_reservation(struct policy *policy, struct reservation *reservation)
{
    struct reservation_view *view = view_of(reservation);

    list_append_once(&policy->stale_views, &view->stale);
    list_append_once(&policy->to_review, &view->to_review);
    list_append_once(&policy->ready, &view->ready);
}

static void take_in_worker(struct policy *policy, struct worker *worker)
{
    const struct reservation *reservation = worker->reservation;

    lsched__worker_entries_touch(&policy->index, worker);
    worker->reshaped = false;
    policy->disk_is_capped |= (worker->max_request.stated & BIT(DISK)) != 0;
    if (reservation != NULL)
        note_reservation(policy, worker->reservation);
    LIST_FOR_EACH (struct reservation, promise, &worker->promises, of_worker)
        note_reservation(policy, promise);
    if (!list_is_empty(&policy->index.shards[SHARD_PARKED]) ||
        (reservation != NULL && !list_is_empty(&policy->contested)))
        list_append_once(&policy->watched, &worker->watched);
}

static void find_spare_room(struct policy *policy, struct reservation_view *view)
{
    const struct catalog *catalog = &policy->books->catalog;
    const struct worker *worker = view->reservation.worker;
    const struct claim *claim = &view->claim;
    struct room *spare = &view->spare, at_shadow;
    const struct room *then = spare;

    plain_room(policy, worker, spare);
    view->shadow = lsched__shadow_time(policy, worker, claim, &at_shadow);
    policy->idle_now -= view->idle;
    view->idle =
        view->shadow == LSCHED_NEVER ? min64(spare->of[CORES], claim->amounts.of[CORES]) : 0;
    policy->idle_now += view->idle;
    if (view->shadow != LSCHED_NEVER && !view->reservation.is_tight)
        then = &at_shadow;

    spare->closed |= claim->exclusive;
    spare->idle = false;
    FOR_EACH_BIT (r, claim->amounts.nonzero & ~catalog->shared)
        spare->of[r] = min64(spare->of[r], max64(0, then->of[r] - claim->amounts.of[r]));
    for (uint32_t d = 0; d < spare->device_count; d++) {
        int64_t kept = (claim->devices >> d & 1) != 0 ? device_share(claim->amounts.of[GPUS]) : 0;

        spare->devices[d] = (int16_t)min64(spare->devices[d], max64(0, then->devices[d] - kept));
    }
    lsched__room_sum_devices(spare);
}

static bool claims_in_a_limit(const struct task *task)
{
    FOR_EACH_QUOTA (quota, task->class) {
        if (limit_concerns(quota->limit, task->nonzero))
            return true;
    }
    return false;
}

static bool refresh_view(struct policy *policy, struct reservation_view *view)
{
    const struct reservation *reservation = &view->reservation;
    int64_t shadow_before = view->shadow;
    struct claim claim;

    task_claim_on(policy->books, reservation->owner, reservation->worker, &claim);
    claim.devices = reservation->devices;
    if (reservation->kind == PROMISE && view->stakes != NULL &&
        claim.amounts.of[DISK] != view->claim.amounts.of[DISK])
        lsched__reservation_withdraw(policy, view);
    view->claim = claim;
    if (!reservation->binds)
        return true;
    if (reservation->kind == PROMISE)
        return view->stakes != NULL || lsched__reservation_count(policy, view);

    /* The room that it leaves depends on the promises there. */
    LIST_FOR_EACH (struct reservation, promise, &reservation->worker->promises, of_worker) {
        if (!refresh_view(policy, view_of(promise)))
            return false;
    }
    find_spare_room(policy, view);
    if (view->stakes == NULL)
        return !claims_in_a_limit(reservation->owner) || lsched__reservation_count(policy, view);
    if (view->shadow != shadow_before)
        lsched__reservation_reschedule(policy, view);
    return true;
}

struct limit_wait {
    uint32_t limited;
    int64_t lacks[SLOTS + 1];
};

static bool ends_the_limit_wait(const void *context, const struct holdings *gone)
{
    const struct limit_wait *wait = context;

    FOR_EACH_BIT (r, wait->limited) {
        if (holding(gone, r) < wait->lacks[r])
            return false;
    }
    return true;
}

static int64_t shadow_in_limit(const struct quota *quota, const struct task *owner)
{
    struct limit_wait wait = {0};
    struct limit_room room;

    lsched__limit_room(quota, task_qos_priority(owner), &room);
    FOR_EACH_BIT (r, room.limited & (owner->nonzero | BIT(SLOTS))) {
        wait.lacks[r] = task_need(owner, r) + room.claimed[r] - room.plain[r];
        wait.limited |= wait.lacks[r] > 0 ? BIT(r) : 0;
    }
    if (wait.limited == 0 || quota->forecast == NULL)
        return wait.limited == 0 ? 0 : LSCHED_NEVER;
    return lsched__profile_find(&quota->forecast->profile, ends_the_limit_wait, &wait);
}

#define SMALL_QOS ((size_t)8) /* Associations. */
#define CALM_PER_ASSOCIATION 64

/* Whether some task of the QOS may lack room in its limit, now or after one more start. */
static bool is_tight(const struct qos *qos)
{
    struct limit_room room;

    lsched__limit_room(&qos->quota, qos->set.priority, &room);
    FOR_EACH_BIT (r, room.limited) {
        if (max64(0, room.plain[r] - kept_in(&room, ENDLESS, r)) <
            2 * (r == SLOTS ? 1 : qos->largest.of[r]))
            return true;
    }
    return false;
}

/* A thousand QOSes whose limits do not bind cost no more than one, because they share a subqueue.
 * One that is tight is set apart, and comes back only after enough changes to pay for the move. */
static void place_qos(struct policy *policy, struct qos *qos)
{
    bool tight = is_tight(qos);

    qos->calm = tight ? 0 : qos->calm + 1;

    bool apart =
        tight || (qos->apart && qos->calm < CALM_PER_ASSOCIATION * (1 + qos->association_count));
    if (apart == qos->apart && !(apart && qos->is_small && qos->association_count > 2 * SMALL_QOS))
        return;
    qos->apart = apart;
    qos->is_small = qos->association_count <= SMALL_QOS;
    LIST_FOR_EACH (struct association, association, &qos->associations, of_qos) {
        lsched__lanes_take_down(&policy->index, association);
        lsched__lanes_hang_up(&policy->index, association);
        if (policy->index.effort.failed)
            return;
    }
}

static void take_in_quota(struct policy *policy, struct quota *quota)
{
    struct forecast *forecast = quota->forecast;

    if (quota->reservation != NULL) {
        struct reservation_view *view = view_of(quota->reservation);

        view->shadow = shadow_in_limit(quota, quota->reservation->owner);
        if ((forecast != NULL && forecast->staying.active > 0) ||
            fits_what_is_left(quota->reservation->owner, quota) !=
                (quota->reservation->lapses_at != LSCHED_NEVER))
            list_append_once(&policy->to_review, &view->to_review);
    }
    if (forecast != NULL && (!list_is_empty(&forecast->tiers) || forecast->promised.active > 0))
        list_append_once(&policy->to_check, &forecast->to_check);
    if (quota->scope == LSCHED_SCOPE_QOS)
        place_qos(policy, quota->qos);
    if (!policy->index.effort.failed)
        lsched__blocked_queues_update(&policy->index, quota);
}

static bool refresh_workers(struct policy *policy)
{
    struct books *books = policy->books;

    /* Counting a promise changes its worker once more. */
    do {
        for (struct list *link; (link = list_pop(&books->changed_workers)) != NULL;)
            take_in_worker(policy, CONTAINER_OF(link, struct worker, changed));
        LIST_FOR_EACH (struct reservation_view, view, &policy->stale_views, stale) {
            if (!refresh_view(policy, view))
                return false;
            list_remove(&view->stale);
        }
    } while (!list_is_empty(&books->changed_workers));
    return true;
}

bool lsched__catch_up(struct policy *policy)
{
    struct list *link;

    if ((!attempts_are_counted(policy) && !lsched__attempts_count(policy)) ||
        !refresh_workers(policy))
        return false;
    /* A new filter reads the shadow time of its limit, and filing a task may make a QOS tight. */
    do {
        while ((link = list_pop(&policy->books->changed_quotas)) != NULL) {
            take_in_quota(policy, CONTAINER_OF(link, struct quota, changed));
            index_drop_if_failed(&policy->index);
        }
    } while (!policy->index.built && lsched__build_index(policy));
    return policy->index.built;
}

bool lsched__refresh(struct policy *policy)
{
    file_newcomer(policy);
    return lsched__catch_up(policy);
}
