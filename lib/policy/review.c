#include "policy/review.h"

#include "index/task_index.h"
#include "index/worker_index.h"
#include "policy/refresh.h"
#include "policy/reservations.h"
#include "policy/rooms.h"
#include "policy/sites.h"

int64_t lsched__last_start(struct policy *policy, const struct task *task, enum view view)
{
    const struct tag *tag = lsched__index_tag(&policy->index, task);

    return tag == NULL ? -1
                       : lsched__worker_last_start(&policy->index,
                                                   &(struct worker_query){task, tag, .view = view});
}

bool lsched__could_pass(const struct task *task, const struct quota *wanted)
{
    FOR_EACH_QUOTA (quota, task->class) {
        FOR_EACH_BIT (r, limited_by(quota->limit)) {
            if (task_need(task, r) >
                (quota == wanted ? limit_attainable(quota, r) : limit_total(quota->limit, r)))
                return false;
        }
    }
    return true;
}

static bool promise_can_be_kept(const struct policy *policy, const struct reservation_view *view)
{
    const struct task *owner = view->reservation.owner;
    const struct worker *worker = view->reservation.worker;
    struct holdings held = worker->used;
    struct room room;

    FOR_EACH_QUOTA (quota, owner->class) {
        FOR_EACH_BIT (r, limited_by(quota->limit) & (owner->nonzero | BIT(SLOTS))) {
            if (task_need(owner, r) > limit_left(quota, r) + holding(&quota->forecast->leaving, r))
                return false;
        }
    }
    lsched__holdings_add(policy->books, &held, &worker->forecast->leaving, -1);
    lsched__room_beside(policy->books, worker, &held, &room);
    return room_fits(&room, &view->claim) &&
           (view->slots == NULL || view->slots->used < view->slots->total);
}

static bool stands(const struct policy *policy, const struct reservation_view *view)
{
    const struct reservation *reservation = &view->reservation;
    struct room potential;

    if (reservation->kind == ON_LIMIT)
        return lsched__could_pass(reservation->owner, reservation->quota);
    if (!lsched__task_matches(policy->books, reservation->owner, reservation->worker))
        return false;
    if (reservation->kind == PROMISE)
        return promise_can_be_kept(policy, view);
    potential_room(policy, reservation->worker, &potential);
    return room_fits(&potential, &view->claim) &&
           has_slots_for(policy->books, reservation->owner, reservation->worker, 1);
}

static bool fits_every_limit(const struct task *task)
{
    FOR_EACH_QUOTA (quota, task->class) {
        if (!fits_what_is_left(task, quota))
            return false;
    }
    return true;
}

/* An owner that has its room in the limits and never gets a worker would keep that room idle for
 * ever. So it keeps it for as long as it has waited, and then waits afresh. */
static bool lapses(const struct policy *policy, struct reservation *reservation)
{
    struct standing_part *standing = task_part(reservation->owner, PART_STANDING);
    int64_t now = policy->books->now;

    if (reservation->kind != ON_LIMIT)
        return false;
    if (!fits_what_is_left(reservation->owner, reservation->quota)) {
        reservation->lapses_at = LSCHED_NEVER;
    } else if (reservation->lapses_at <= now && fits_every_limit(reservation->owner)) {
        standing->overtaken_at = now;
        return true;
    } else if (reservation->lapses_at <= now || reservation->lapses_at == LSCHED_NEVER) {
        reservation->lapses_at = time_after(
            max64(now, reservation->due), max64(PATIENCE, time_since(standing->overtaken_at, now)));
    }
    return false;
}

/* Those whose owners no worker could take any more. False if memory ran out. */
static bool review_those_on_limits(struct policy *policy)
{
    struct index *index = &policy->index;

    LIST_FOR_EACH (struct worker_tree, tree, &index->stale_potentials, stale)
        lsched__worker_tree_refresh(index, tree);
    if (!index_drop_if_failed(index))
        return false;
    if (!policy->review_limits && !index->potential_shrank &&
        policy->review_at > policy->books->now)
        return true;

    policy->review_limits = true;
    policy->review_at = LSCHED_NEVER;
    LIST_FOR_EACH (struct reservation_view, view, &policy->on_limits, of_kind) {
        int64_t last =
            index->built ? lsched__last_start(policy, view->reservation.owner, VIEW_POTENTIAL) : -1;

        if (!index_drop_if_failed(index))
            return false;
        if (last >= 0 && stands(policy, view))
            review_after(policy, last);
        else
            lsched__reservation_end(policy, &view->reservation);
    }
    policy->review_limits = index->potential_shrank = false;
    return true;
}

/* The resources in which more is used and claimed than the limit has, borrowers apart. */
static uint32_t overcommitted_in(const struct forecast *forecast)
{
    uint32_t over = 0;

    FOR_EACH_BIT (r, limited_by(forecast->quota->limit)) {
        int64_t left = limit_left(forecast->quota, r) + holding(&forecast->borrowed, r);

        LIST_FOR_EACH (struct tier, tier, &forecast->tiers, link)
            left -= holding(&tier->claimed, r);
        over |= left < 0 ? BIT(r) : 0;
    }
    return over;
}

/* By QOS priority, then with `by_priority` by the task's, then youngest first. */
static bool is_weaker(const struct reservation *a, const struct reservation *b, bool by_priority)
{
    if (b == NULL || task_qos_priority(a->owner) != task_qos_priority(b->owner))
        return b == NULL || task_qos_priority(a->owner) < task_qos_priority(b->owner);
    if (by_priority && task_priority(a->owner) != task_priority(b->owner))
        return task_priority(a->owner) < task_priority(b->owner);
    return a->serial > b->serial;
}

/* The weakest claim on something overcommitted, if weaker than `weakest`. With `rival`, only those
 * count that it outranks. */
static struct reservation *weakest_claim(const struct policy *policy,
                                         const struct forecast *forecast, uint32_t over,
                                         const struct task *rival, struct reservation *weakest)
{
    if (over == 0)
        return weakest;
    LIST_FOR_EACH (struct tier, tier, &forecast->tiers, link) {
        LIST_FOR_EACH (struct stake, stake, &tier->claims, of_tier) {
            struct reservation *claim = stake->of.reservation;

            if (((claim->owner->nonzero | BIT(SLOTS)) & over) != 0 &&
                (rival == NULL || task_outranks(policy->books, rival, claim->owner)) &&
                is_weaker(claim, weakest, rival != NULL))
                weakest = claim;
        }
    }
    return weakest;
}

void lsched__displace_peers(struct policy *policy, const struct task *task)
{
    for (;;) {
        struct reservation *weakest = NULL;

        FOR_EACH_QUOTA (quota, task->class) {
            if (quota->forecast != NULL)
                weakest = weakest_claim(policy, quota->forecast, overcommitted_in(quota->forecast),
                                        task, weakest);
        }
        if (weakest == NULL)
            return;
        lsched__reservation_end(policy, weakest);
    }
}

static bool promises_may_fail(const struct forecast *forecast)
{
    FOR_EACH_BIT (r, forecast->promised.active > 0 ? limited_by(forecast->quota->limit) : 0) {
        if (limit_left(forecast->quota, r) + holding(&forecast->leaving, r) <
            holding(&forecast->promised, r))
            return true;
    }
    return false;
}

static void end_overcommitment(struct policy *policy)
{
    while (!list_is_empty(&policy->to_check)) {
        struct reservation *weakest = NULL;

        LIST_FOR_EACH (struct forecast, forecast, &policy->to_check, to_check) {
            uint32_t over = overcommitted_in(forecast);

            if (weakest_claim(policy, forecast, over, NULL, NULL) == NULL)
                list_remove(&forecast->to_check);
            else
                weakest = weakest_claim(policy, forecast, over, NULL, weakest);
        }
        if (weakest != NULL)
            lsched__reservation_end(policy, weakest);
    }
}

/* Ends those that do not stand, and leaves listed those that have come due. */
static void end_useless(struct policy *policy)
{
    LIST_FOR_EACH (struct forecast, forecast, &policy->to_check, to_check) {
        if (promises_may_fail(forecast)) {
            LIST_FOR_EACH (struct reservation_view, view, &policy->promises, of_kind)
                list_append_once(&policy->to_review, &view->to_review);
            break;
        }
    }
    /* A promise that ends gives its slot back, which may save a reservation. */
    for (int pass = list_is_empty(&policy->promises); pass < 2; pass++) {
        LIST_FOR_EACH (struct reservation_view, view, &policy->to_review, to_review) {
            const struct reservation *reservation = &view->reservation;

            if ((reservation->kind == PROMISE) != (pass == 0))
                continue;
            if (!stands(policy, view) || lapses(policy, &view->reservation)) {
                lsched__reservation_end(policy, &view->reservation);
            } else if (reservation->binds || reservation->due > policy->books->now) {
                list_remove(&view->to_review);
                lsched__reservation_set_timer(policy, view);
            }
        }
    }
}

static void bind_those_due(struct policy *policy)
{
    for (struct list *link; (link = list_pop(&policy->to_review)) != NULL;)
        lsched__reservation_bind(
            policy, &CONTAINER_OF(link, struct reservation_view, to_review)->reservation);
    while (policy->binding > 0 && !list_is_empty(&policy->pending))
        lsched__reservation_bind(
            policy,
            &CONTAINER_OF(policy->pending.next, struct reservation_view, of_kind)->reservation);
}

static bool refresh_if_changed(struct policy *policy)
{
    return (list_is_empty(&policy->books->changed_workers) &&
            list_is_empty(&policy->books->changed_quotas) && policy->index.built) ||
           lsched__catch_up(policy);
}

bool lsched__review(struct policy *policy)
{
    if (!lsched__catch_up(policy))
        return false;
    if (policy->reservations == 0)
        return true;
    if (!list_is_empty(&policy->on_limits) && !review_those_on_limits(policy))
        return false;
    lsched__reservations_ring(policy);
    end_useless(policy);
    bind_those_due(policy);
    if (!refresh_if_changed(policy))
        return false;
    end_overcommitment(policy);
    return refresh_if_changed(policy);
}
