#include "policy/forecast.h"

static struct forecast *forecast_get(struct policy *policy, struct forecast **home,
                                     struct quota *quota)
{
    struct forecast *forecast = *home;

    if (forecast == NULL &&
        (forecast = lsched__calloc(&policy->books->allocator, 1, sizeof *forecast)) != NULL) {
        forecast->quota = quota;
        list_init(&forecast->tiers);
        list_init(&forecast->to_check);
        *home = forecast;
    }
    return forecast;
}

void lsched__forecast_free(struct policy *policy, struct forecast **forecast)
{
    if (*forecast == NULL)
        return;
    ASSERT(list_is_empty(&(*forecast)->tiers) && (*forecast)->profile.count == 0);
    list_remove(&(*forecast)->to_check);
    lsched__profile_free(&(*forecast)->profile, &policy->books->allocator);
    lsched__free(&policy->books->allocator, *forecast);
    *forecast = NULL;
}

static struct tier *tier_use(struct policy *policy, struct forecast *forecast, int32_t priority)
{
    struct list *next = forecast->tiers.next;
    struct tier *tier = NULL;

    while (next != &forecast->tiers &&
           (tier = CONTAINER_OF(next, struct tier, link))->priority < priority)
        next = next->next;
    if (tier == NULL || tier->priority != priority) {
        tier = lsched__calloc(&policy->books->allocator, 1, sizeof *tier);
        if (tier == NULL)
            return NULL;
        tier->priority = priority;
        list_init(&tier->attempts);
        list_init(&tier->claims);
        list_append(next, &tier->link);
    }
    tier->stakes++;
    return tier;
}

static void stakes_free(struct policy *policy, struct stakes *stakes)
{
    const lsched_allocator *allocator = &policy->books->allocator;

    for (uint32_t i = 0; i < stakes->count; i++) {
        struct tier *tier = stakes->of[i].tier;

        if (tier != NULL && --tier->stakes == 0) {
            list_remove(&tier->link);
            lsched__free(allocator, tier->needed.entries);
            lsched__free(allocator, tier);
        }
    }
    lsched__free(allocator, stakes);
}

/* Where a task is to be counted, and what that takes. */
struct plan {
    const struct task *task;
    struct worker *worker; /* NULL to leave it out. */
    uint32_t nonzero;      /* The resources that it has amounts of. */
    bool in_tiers, in_profiles, in_needed;
};

static bool add_stake(struct policy *policy, struct stakes *stakes, const struct plan *plan,
                      struct forecast **home, struct quota *quota)
{
    const lsched_allocator *allocator = &policy->books->allocator;
    struct stake *stake = &stakes->of[stakes->count++];

    stake->tier = NULL;
    stake->release.slot = 0;
    stake->forecast = forecast_get(policy, home, quota);
    if (stake->forecast == NULL ||
        (plan->in_profiles && !lsched__profile_reserve(&stake->forecast->profile, allocator)))
        return false;
    if (!plan->in_tiers)
        return true;
    stake->tier = tier_use(policy, stake->forecast, task_qos_priority(plan->task));
    return stake->tier != NULL && (!plan->in_needed || heap_reserve(&stake->tier->needed, allocator,
                                                                    stake->tier->needed.count + 1));
}

/* Gets all the memory that counting will need; NULL if that ran out. */
static struct stakes *stakes_create(struct policy *policy, const struct plan *plan)
{
    size_t count = plan->worker != NULL;
    bool complete = true;

    FOR_EACH_QUOTA (quota, plan->task->class)
        count += limit_concerns(quota->limit, plan->nonzero);

    struct stakes *stakes =
        lsched__alloc(&policy->books->allocator, sizeof *stakes + count * sizeof(struct stake));
    if (stakes == NULL)
        return NULL;
    stakes->count = 0;
    if (plan->worker != NULL)
        complete = add_stake(policy, stakes, plan, &plan->worker->forecast, NULL);
    FOR_EACH_QUOTA (quota, plan->task->class) {
        if (complete && stakes->count < count && limit_concerns(quota->limit, plan->nonzero))
            complete = add_stake(policy, stakes, plan, &quota->forecast, quota);
    }
    if (complete)
        return stakes;
    stakes_free(policy, stakes);
    return NULL;
}

static void count_attempt(struct policy *policy, struct attempt *attempt, int64_t sign)
{
    const struct claim *charged = &attempt->charged;
    struct stakes *stakes = attempt->stakes;
    uint32_t as = stakes->counted_as;

    for (struct stake *stake = stakes->of; stake != stakes->of + stakes->count; stake++) {
        struct forecast *forecast = stake->forecast;

        if ((as & COUNTED_DATED) != 0 && sign > 0) {
            stake->release = (struct release){.claim = charged, .deadline = attempt->deadline};
            lsched__profile_add(&forecast->profile, &stake->release);
        } else if ((as & COUNTED_DATED) != 0) {
            lsched__profile_remove(&forecast->profile, &stake->release);
        }
        if ((as & COUNTED_STAYING) != 0)
            holdings_change(&forecast->staying, charged, true, sign);
        if ((as & COUNTED_BORROWING) != 0)
            holdings_change(&forecast->borrowed, charged, true, sign);
        if ((as & COUNTED_LEAVING) != 0)
            holdings_change(&forecast->leaving, charged, attempt->active, sign);
        if ((as & COUNTED_YIELDING) != 0) {
            holdings_change(&stake->tier->yielding, charged, attempt->active, sign);
            stake->of.attempt = attempt;
            if (sign > 0)
                list_append(&stake->tier->attempts, &stake->of_tier);
            else
                list_remove(&stake->of_tier);
        }
        if (forecast->quota != NULL)
            quota_touch(policy->books, forecast->quota);
    }
    policy->dated += (as & COUNTED_DATED) != 0 ? (size_t)sign : 0;
    attempt->worker->reshaped |= (as & COUNTED_STAYING) != 0;
    worker_touch(policy->books, attempt->worker);
}

void lsched__attempt_withdraw(struct policy *policy, struct attempt *attempt)
{
    count_attempt(policy, attempt, -1);
    stakes_free(policy, attempt->stakes);
    attempt->stakes = NULL;
}

void lsched__attempt_changed(struct policy *policy, struct attempt *attempt)
{
    if (!policy->reserves || !attempt->active || attempt->deadline != LSCHED_NEVER) {
        list_remove(&attempt->undated);
        attempt->stays = false;
    } else if (list_is_empty(&attempt->undated)) {
        attempt->undated_since = policy->books->now;
        list_append(&policy->undated, &attempt->undated);
    }
    if (attempt_counts_as(policy, attempt) != 0)
        list_append_once(&policy->uncounted, &attempt->uncounted);
}

void lsched__attempt_give_way(struct policy *policy, struct attempt *attempt)
{
    attempt_changing(policy, attempt);
    attempt->is_victim = true;
    lsched__attempt_changed(policy, attempt);
}

/* A run is remembered for twice its length. While such tasks are always about, one of them ends in
 * less time than that, so they are never taken for tasks that stay. */
static void note_run_time(struct policy *policy, int64_t run)
{
    int64_t now = policy->books->now, until = time_after(time_after(now, run), run);

    if (run > policy->longest_run || now > policy->longest_run_until) {
        policy->longest_run = run;
        policy->longest_run_until = until;
    } else if (run >= policy->longest_run / 2) {
        policy->longest_run_until = max64(policy->longest_run_until, until);
    }
}

void lsched__attempt_leaving(struct policy *policy, struct attempt *attempt, bool has_finished)
{
    attempt_changing(policy, attempt);
    if (!list_is_empty(&attempt->undated)) {
        if (has_finished)
            note_run_time(policy, time_since(attempt->undated_since, policy->books->now));
        list_remove(&attempt->undated);
        attempt->stays = false;
    }
    if (!list_is_empty(&attempt->uncounted))
        list_remove(&attempt->uncounted);
}

static int64_t staying_from(const struct policy *policy, const struct list *link)
{
    int64_t patience = max64(LEAST_STAY, time_after(policy->longest_run, policy->longest_run));

    return time_after(
        time_after(CONTAINER_OF(link, struct attempt, undated)->undated_since, patience), 1);
}

int64_t lsched__next_staying(const struct policy *policy)
{
    return list_is_empty(&policy->undated) ? LSCHED_NEVER
                                           : staying_from(policy, policy->undated.next);
}

static void set_staying(struct policy *policy, struct list *link, bool stays)
{
    struct attempt *attempt = CONTAINER_OF(link, struct attempt, undated);

    attempt_changing(policy, attempt);
    attempt->stays = stays;
    list_remove(link);
    list_append(stays ? &policy->staying : policy->undated.next, link);
    list_append_once(&policy->uncounted, &attempt->uncounted);
}

bool lsched__attempts_count(struct policy *policy)
{
    int64_t now = policy->books->now;

    while (!list_is_empty(&policy->staying) && staying_from(policy, policy->staying.previous) > now)
        set_staying(policy, policy->staying.previous, false);
    while (lsched__next_staying(policy) <= now)
        set_staying(policy, policy->undated.next, true);

    while (!list_is_empty(&policy->uncounted)) {
        struct attempt *attempt = CONTAINER_OF(policy->uncounted.next, struct attempt, uncounted);
        uint32_t as = attempt_counts_as(policy, attempt);

        ASSERT(attempt->stakes == NULL);
        if (as != 0) {
            attempt->stakes =
                stakes_create(policy, &(struct plan){attempt->task, attempt->worker,
                                                     attempt->charged.amounts.nonzero,
                                                     .in_tiers = (as & COUNTED_YIELDING) != 0,
                                                     .in_profiles = (as & COUNTED_DATED) != 0});
            if (attempt->stakes == NULL)
                return false;
            attempt->stakes->counted_as = as;
            count_attempt(policy, attempt, 1);
        }
        if ((as & COUNTED_YIELDING) != 0)
            start_view(policy, VIEW_PREEMPTIBLE);
        list_remove(&attempt->uncounted);
    }
    return true;
}

static int64_t needed_at(const struct reservation_view *view)
{
    return view->shadow == LSCHED_NEVER ? -1 : view->shadow;
}

static void count_reservation(struct policy *policy, struct reservation_view *view, int64_t sign)
{
    struct stakes *stakes = view->stakes;
    struct claim in_limits; /* Without its inputs. */

    task_claim(view->reservation.owner, &in_limits);
    for (struct stake *stake = stakes->of; stake != stakes->of + stakes->count; stake++) {
        struct quota *quota = stake->forecast->quota;
        struct tier *tier = stake->tier;

        holdings_change(tier != NULL ? &tier->claimed : &stake->forecast->promised,
                        quota != NULL ? &in_limits : &view->claim, true, sign);
        if (tier != NULL && sign > 0) {
            stake->of.reservation = &view->reservation;
            list_append(&tier->claims, &stake->of_tier);
            lsched__heap_push(&tier->needed, needed_at(view), &stake->release.slot);
        } else if (tier != NULL) {
            list_remove(&stake->of_tier);
            lsched__heap_remove(&tier->needed, &stake->release.slot);
        }
        if (quota != NULL)
            quota_touch(policy->books, quota);
        else
            worker_touch(policy->books, view->reservation.worker);
    }
}

bool lsched__reservation_count(struct policy *policy, struct reservation_view *view)
{
    const struct reservation *reservation = &view->reservation;
    bool is_promise = reservation->kind == PROMISE;

    view->stakes = stakes_create(
        policy, &(struct plan){reservation->owner, is_promise ? reservation->worker : NULL,
                               reservation->owner->nonzero, .in_tiers = !is_promise,
                               .in_needed = !is_promise});
    if (view->stakes != NULL)
        count_reservation(policy, view, 1);
    return view->stakes != NULL;
}

void lsched__reservation_withdraw(struct policy *policy, struct reservation_view *view)
{
    if (view->stakes == NULL)
        return;
    count_reservation(policy, view, -1);
    stakes_free(policy, view->stakes);
    view->stakes = NULL;
}

void lsched__reservation_reschedule(struct policy *policy, const struct reservation_view *view)
{
    struct stakes *stakes = view->stakes;

    for (struct stake *stake = stakes->of; stake != stakes->of + stakes->count; stake++) {
        struct heap *needed = &stake->tier->needed;
        int64_t earliest = heap_least(needed);

        lsched__heap_remove(needed, &stake->release.slot);
        lsched__heap_push(needed, needed_at(view), &stake->release.slot);
        if (heap_least(needed) != earliest)
            quota_touch(policy->books, stake->forecast->quota);
    }
}
