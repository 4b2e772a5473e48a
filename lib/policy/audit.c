#include "policy/audit.h"

#include "index/account_node.h"
#include "index/audit.h"
#include "index/tree.h"
#include "model/audit.h"
#include "policy/filing.h"
#include "policy/forecast.h"

#include <inttypes.h>

static bool is_in_its_place(const struct reservation *reservation)
{
    if (reservation->kind == ON_LIMIT)
        return reservation->quota->reservation == reservation;
    return task_reservation(reservation->owner) == reservation &&
           (reservation->kind == PROMISE || reservation->worker->reservation == reservation);
}

static lsched_status check_reservations(const struct policy *policy, lsched_error *error)
{
    size_t all = 0, on_workers = 0, binding = 0;
    i128 idle = 0;

    LIST_FOR_EACH (struct reservation, reservation, &policy->books->reservations, of_books) {
        AUDIT(lsched__task_is_eligible(reservation->owner) && is_in_its_place(reservation),
              "a reservation outlived the claim of task %" PRIu64, reservation->owner->link.id);
        AUDIT(reservation->kind == ON_LIMIT || reservation->lapses_at == LSCHED_NEVER,
              "a reservation of task %" PRIu64 " lapses, but is on no limit",
              reservation->owner->link.id);
        all++;
        on_workers += reservation->kind == ON_WORKER;
        binding += reservation->kind == ON_WORKER && reservation->binds;
        idle += view_of(reservation)->idle;
    }
    AUDIT(all == policy->reservations && on_workers == policy->on_workers &&
              binding == policy->binding && idle == policy->idle_now,
          "the counts of reservations are wrong");
    return LSCHED_OK;
}

static bool is_counted_rightly(const struct policy *policy, const struct attempt *attempt)
{
    const struct stakes *stakes = attempt->stakes;
    uint32_t places = 1;

    if (stakes == NULL)
        return !list_is_empty(&attempt->uncounted) || attempt_counts_as(policy, attempt) == 0;
    FOR_EACH_QUOTA (quota, attempt->task->class)
        places += limit_concerns(quota->limit, attempt->charged.amounts.nonzero);
    return stakes->counted_as == attempt_counts_as(policy, attempt) && stakes->count == places;
}

/* As in the audit of the books: take each stake out, see that nothing is left, and put it back. */
static void shift_attempt(const struct attempt *attempt, int64_t sign)
{
    const struct stakes *stakes = attempt->stakes;

    for (uint32_t i = 0; stakes != NULL && i < stakes->count; i++) {
        struct forecast *forecast = stakes->of[i].forecast;
        struct release_profile *profile = &forecast->profile;
        uint32_t as = stakes->counted_as;
        bool is_dated = (as & COUNTED_DATED) != 0;
        struct holdings *const sums[] = {
            is_dated && attempt->deadline < profile->cursor ? &profile->before : NULL,
            is_dated && attempt->deadline <= profile->cursor ? &profile->by : NULL,
            attempt->stays ? &forecast->staying : NULL,
            attempt->borrows ? &forecast->borrowed : NULL,
            attempt->is_victim ? &forecast->leaving : NULL,
            (as & COUNTED_YIELDING) != 0 ? &stakes->of[i].tier->yielding : NULL};

        for (size_t s = 0; s < sizeof sums / sizeof(struct holdings *); s++) {
            if (sums[s] != NULL)
                holdings_change(sums[s], &attempt->charged, attempt->active, sign);
        }
    }
}

static void shift_stakes(const struct policy *policy, int64_t sign)
{
    FOR_EACH_ATTEMPT (attempt, policy->books)
        shift_attempt(attempt, sign);
    LIST_FOR_EACH (struct reservation, reservation, &policy->books->reservations, of_books) {
        const struct reservation_view *view = view_of(reservation);
        struct claim request;

        task_claim(reservation->owner, &request);
        for (uint32_t i = 0; view->stakes != NULL && i < view->stakes->count; i++) {
            const struct stake *stake = &view->stakes->of[i];

            holdings_change(reservation->kind == PROMISE ? &stake->forecast->promised
                                                         : &stake->tier->claimed,
                            stake->forecast->quota != NULL ? &request : &view->claim, true, sign);
        }
    }
}

static bool holds_nothing(const struct holdings *holdings)
{
    static const struct holdings nothing;

    return memcmp(holdings, &nothing, sizeof nothing) == 0;
}

static bool forecast_is_empty(const struct forecast *forecast)
{
    if (forecast == NULL)
        return true;
    LIST_FOR_EACH (struct tier, tier, &forecast->tiers, link) {
        if (!holds_nothing(&tier->yielding) || !holds_nothing(&tier->claimed))
            return false;
    }
    return holds_nothing(&forecast->staying) && holds_nothing(&forecast->borrowed) &&
           holds_nothing(&forecast->leaving) && holds_nothing(&forecast->promised) &&
           holds_nothing(&forecast->profile.before) && holds_nothing(&forecast->profile.by);
}

static lsched_status check_forecasts_are_empty(const struct books *books, lsched_error *error)
{
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age)
        AUDIT(forecast_is_empty(worker->forecast), "the forecast of worker %" PRIu64 " is wrong",
              worker->link.id);
    for (const struct account *a = books->accounts; a != NULL; a = a->hh.next)
        AUDIT(forecast_is_empty(a->quota.forecast), "the forecast of account \"%s\" is wrong",
              a->name);
    for (const struct qos *qos = books->qoses; qos != NULL; qos = qos->hh.next) {
        bool is_empty = forecast_is_empty(qos->quota.forecast);

        LIST_FOR_EACH (struct association, association, &qos->associations, of_qos)
            is_empty &= forecast_is_empty(association->quota.forecast);
        AUDIT(is_empty, "a forecast of QOS \"%s\" is wrong", qos->name);
    }
    return LSCHED_OK;
}

static bool is_filed_rightly(const struct policy *policy, const struct task *task)
{
    int64_t point[MAX_WIDTH];
    struct filing filing;

    if (task->rank.leaf == NULL)
        return !policy->index.built || lsched__task_is_eligible(task) == (task == policy->newcomer);
    if (!lsched__task_is_eligible(task))
        return false;

    const struct lane *lane = lane_of(task);
    const struct shard *shard = lane->shard;
    const struct tag *tag = shard->tags[__builtin_ctzll(
        (uint64_t)lsched__tree_point(&shard->forest, &task->rank)[TAGS])];
    lsched__task_filing(policy, task, &filing);
    lsched__index_point(tag, task, &filing, point);
    return lane->association == task->class->association && tag->role == filing.role &&
           (shard->kind & (SHARD_PARKED | SHARD_PROMISED)) == filing.kind &&
           (task->parked || tag->selector == task->class->selector) &&
           (task_dimensions(task) & ~shard->layout.dimensions) == 0 &&
           lsched__tree_holds(&shard->forest, &task->rank, &task->rank.key, point);
}

lsched_status lsched__policy_audit(struct policy *policy, lsched_error *error)
{
    const struct books *books = policy->books;
    size_t filed = 0;

    LSCHED_TRY(check_reservations(policy, error));
    FOR_EACH_ATTEMPT (attempt, books)
        AUDIT(is_counted_rightly(policy, attempt), "the forecasts count task %" PRIu64 " wrongly",
              attempt->task->link.id);

    shift_stakes(policy, -1);
    lsched_status status = check_forecasts_are_empty(books, error);
    shift_stakes(policy, 1);
    LSCHED_TRY(status);

    for (const struct task *task = NULL; (task = task_next(books, task)) != NULL;) {
        AUDIT(is_filed_rightly(policy, task), "task %" PRIu64 " is indexed wrongly", task->link.id);
        filed += task->rank.leaf != NULL;
    }
    return lsched__index_audit(
        &policy->index, filed,
        list_is_empty(&books->changed_workers) && list_is_empty(&books->changed_quotas) &&
            list_is_empty(&policy->uncounted) && list_is_empty(&policy->stale_views),
        error);
}
