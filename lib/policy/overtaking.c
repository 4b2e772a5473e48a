/* EASY backfilling keeps one reservation, for the head of the queue. That starves every large task
 * that is not the head, such as one that waits for another kind of worker. Here each worker may
 * have one, and it is made at the moment of harm: when T is about to start on w ahead of a task H
 * that wants w too.
 *
 *     w has 16 cores, 15 of them busy. H needs 16; T needs 1 and ranks behind H.
 *     H reserves w. T may still start there if it will end before H could have started anyway.
 *     If another worker frees a core, the next H in line reserves that one, and so on.
 *
 * With time limits a reservation costs little, since short tasks fill the gap. Without them the
 * cores stand idle while the worker drains, so the rest of the rule rations that. */
#include "policy/overtaking.h"

#include "index/search.h"
#include "policy/filing.h"
#include "policy/line.h"
#include "policy/reservations.h"
#include "policy/review.h"
#include "policy/sites.h"

/* How far behind an account must be to be owed a worker, as a run of the task that wants it. */
#define OWED_RUN LSCHED_HOUR

enum {
    MANY_RESERVED = 8,
    IDLE_PART = 20, /* One core in this many may stand idle for reservations, on average. */
    FAR_PART = 5    /* An account that trails by one part in this many is far behind. */
};

static i128 credit_growth(const struct policy *policy)
{
    u128 cores = policy->books->worker_total[CORES];

    return cores < (u128)MOST_CHARGED ? (int64_t)cores / IDLE_PART : MOST_CHARGED;
}

/* The credit is an hour's growth, less the debt. */
void lsched__spend_credit(struct policy *policy, int64_t elapsed)
{
    i128 growth = credit_growth(policy), most = 2 * growth * LSCHED_HOUR;
    i128 debt = policy->debt + (policy->idle - growth) * elapsed;

    policy->debt = debt < 0 ? 0 : debt > most ? most : debt;
}

/* Workers drain for long after they are reserved. Looking an hour ahead keeps a large cluster from
 * reserving half of itself at once, and then nothing for an hour. */
static bool has_credit(const struct policy *policy)
{
    i128 hour = credit_growth(policy) * LSCHED_HOUR;

    return policy->debt <= hour && (policy->on_workers < MANY_RESERVED ||
                                    policy->debt + (i128)policy->idle * LSCHED_HOUR <= 2 * hour);
}

enum claim_by_usage {
    SAME_ACCOUNT,
    NOT_OWED,
    OWED,
    FAR_BEHIND /* Owed, by so much that its share matters more than idle cores. */
};

/* Whether, where their accounts part, the first's side would still lead after running it. */
static enum claim_by_usage claim_by_usage(const struct policy *policy, const struct task *waiting,
                                          const struct task *starting)
{
    const struct share *ours = &waiting->class->account->own,
                       *theirs = &starting->class->account->own;
    struct amounts request;

    if (!policy->books->fair_share || ours == theirs)
        return SAME_ACCOUNT;
    climb_to_siblings(&ours, &theirs);
    task_request(waiting, &request);

    u128 run = (u128)lsched__billing_rate(&policy->books->catalog, &request,
                                          waiting->class->qos->set.factor_milli) *
               (uint64_t)OWED_RUN;
    u128 after = ours->score + run, even = theirs->score * ours->shares / theirs->shares;

    if (after > even)
        return NOT_OWED;
    return after > even - even / FAR_PART ? OWED : FAR_BEHIND;
}

/* When the task was first overtaken, which may be now; LSCHED_NEVER if memory ran out. */
static int64_t note_overtaken(struct policy *policy, struct task *task)
{
    struct standing_part *standing = lsched__task_need_standing(policy->books, task);

    if (standing == NULL)
        return LSCHED_NEVER;
    return standing->overtaken_at = min64(standing->overtaken_at, policy->books->now);
}

static bool is_limited_by(const struct task *task, const struct quota *wanted)
{
    FOR_EACH_QUOTA (quota, task->class) {
        if (quota == wanted)
            return true;
    }
    return false;
}

/* Whether a limit above both has room for only one of them. */
static bool crowds_out(const struct task *starting, const struct task *task,
                       const struct quota *quota)
{
    struct limit_room room;

    lsched__limit_room(quota, task_qos_priority(task), &room);
    FOR_EACH_BIT (r, room.limited & (task->nonzero | BIT(SLOTS))) {
        if (task_need(task, r) + task_need(starting, r) > room.plain[r] - room.claimed[r])
            return true;
    }
    return false;
}

/* A task that has no room in its limits is in line for no worker, so it cannot afford a delay. */
static bool is_last_chance(const struct task *starting, const struct task *task)
{
    FOR_EACH_QUOTA (quota, starting->class) {
        if (limit_restricts(quota->limit) && is_limited_by(task, quota) &&
            crowds_out(starting, task, quota))
            return true;
    }
    return false;
}

/* A worker's reservation goes to the first in line, which can be the same account time after time,
 * while the accounts behind it live on backfilling. Their large tasks get their turn by age. */
static bool may_take_over(const struct policy *policy, const struct task *task, int64_t since,
                          const struct task *owner)
{
    const struct standing_part *standing = task_part(owner, PART_STANDING);

    return time_since(since, policy->books->now) >= PATIENCE && since < standing->overtaken_at &&
           task_qos_priority(task) >= task_qos_priority(owner);
}

/* In the place of any that the task or the worker has. */
static enum overtaking reserve_worker(struct policy *policy, struct task *task,
                                      struct worker *worker, int64_t due)
{
    struct reservation *reservation =
        policy->index.effort.failed ? NULL : lsched__reservation_prepare(policy, task, ON_WORKER);

    if (reservation == NULL)
        return OUT_OF_MEMORY;
    reservation->worker = worker;
    reservation->devices = lsched__devices_to_reserve(policy, task, worker);
    reservation->due = due;
    if (task_reservation(task) != NULL)
        lsched__reservation_end(policy, task_reservation(task));
    lsched__reservation_give(policy, reservation, NULL);
    policy->evaluations++;
    return CHOOSE_AGAIN;
}

/* MAY_START if the task does not qualify. */
static enum overtaking offer_worker(struct policy *policy, struct task *task,
                                    const struct line *line)
{
    const struct reservation *old = line->worker->reservation;
    int64_t now = policy->books->now, since = note_overtaken(policy, task);

    if (since == LSCHED_NEVER)
        return OUT_OF_MEMORY;
    if (old != NULL && line->owner == NULL && !may_take_over(policy, task, since, old->owner))
        return MAY_START;

    struct site here = lsched__site_on(policy, task, line->worker);
    enum claim_by_usage usage = claim_by_usage(policy, task, line->starting);
    bool has_grounds =
        usage != NOT_OWED || task_qos_priority(task) > task_qos_priority(line->starting);
    bool is_affordable = policy->on_workers == 0 || has_credit(policy) || usage == FAR_BEHIND;

    if (here.shadow == LSCHED_NEVER && time_since(since, now) < PATIENCE &&
        !(has_grounds && is_affordable))
        return MAY_START;

    bool at_once = usage >= OWED || policy->binding > 0 || is_last_chance(line->starting, task);
    return reserve_worker(policy, task, lsched__worker_to_reserve(policy, task, here),
                          at_once ? now : max64(now, time_after(since, policy->reserve_after)));
}

/* An owner that is still intruded on after a long time looks for a quieter worker. With none, it
 * gives up what it claims in limits, which keeps even those that outrank it out of every line. */
static enum overtaking move_intruded(struct policy *policy, const struct start *start)
{
    const struct reservation *reservation = reserved_against(start->worker, start->task);
    struct claim claim;
    struct room room;

    if (reservation == NULL || time_since(reservation->due, policy->books->now) < PATIENCE)
        return MAY_START;
    task_claim_on(policy->books, start->task, start->worker, &claim);
    if (lsched__fit_on(policy, start->task, start->worker, &claim, &room) != FITS_BY_INTRUDING)
        return MAY_START;

    struct site here = lsched__site_on(policy, reservation->owner, start->worker);
    int64_t limit = task_time_limit(start->task);

    here.is_contested = true;
    here.shadow =
        max64(here.shadow, limit != 0 ? time_after(policy->books->now, limit) : LSCHED_NEVER);

    struct worker *worker = lsched__worker_to_reserve(policy, reservation->owner, here);
    bool has_claims = view_of(reservation)->stakes != NULL;

    if (worker != start->worker &&
        !(has_claims && lsched__site_on(policy, reservation->owner, worker).is_contested))
        return reserve_worker(policy, reservation->owner, worker, policy->books->now);
    if (!has_claims || policy->index.effort.failed)
        return MAY_START;
    lsched__reservation_end(policy, start->worker->reservation);
    return CHOOSE_AGAIN;
}

/* An account whose tasks are short has its reservation met, time after time, by the end of one of
 * its own. All that the others give back is then spare and goes to them again, so it would never
 * grow. */
static enum overtaking withhold_spare(struct policy *policy, const struct start *start)
{
    struct reservation *reservation = start->worker->reservation;

    if (reserved_against(start->worker, start->task) == NULL || reservation->is_tight)
        return MAY_START;

    int64_t shadow = view_of(reservation)->shadow;
    if (shadow == LSCHED_NEVER || ends_by(policy->books, start->task, shadow) ||
        claim_by_usage(policy, reservation->owner, start->task) < OWED)
        return MAY_START;

    const struct task *next = lsched__first_in_line(policy, start->worker, start->task);
    if (next == NULL || policy->index.effort.failed ||
        claim_by_usage(policy, next, start->task) < OWED)
        return MAY_START;
    reservation->is_tight = true;
    worker_touch(policy->books, start->worker);
    return CHOOSE_AGAIN;
}

/* The highest account on the way down to `own` that does not have this task under it; or NULL. */
static const struct account *side_without(const struct account *own, const struct task *task)
{
    if (lsched__account_is_within(task->class->account, own))
        return NULL;
    while (!lsched__account_is_within(task->class->account, own->parent))
        own = own->parent;
    return own;
}

/* Tries `first`, the first in line within an account, and then the first under each account on the
 * way down. */
static enum overtaking offer_down_the_line(struct line *line, struct task *first,
                                           const struct account *within)
{
    struct policy *policy = line->policy;

    while (first != NULL && !policy->index.effort.failed) {
        if (!line->is_cut && ((first->nonzero | (task_has(first, PART_INPUTS) ? BIT(DISK) : 0)) &
                              ~line->starting->nonzero) != 0) {
            lsched__line_cut_to_offer(line);
            line->is_cut = true;
            if (!line_room_fits(line, first)) {
                first = lsched__line_first(line, within);
                continue;
            }
        }

        enum overtaking result = offer_worker(policy, first, line);
        if (result != MAY_START || !policy->books->fair_share ||
            (within = side_without(line->starting->class->account, first)) == NULL)
            return result;
        first = lsched__line_first(line, within);
    }
    return MAY_START;
}

static enum overtaking protect_on_worker(struct policy *policy, struct start *start)
{
    const struct reservation *reservation = start->worker->reservation;
    const struct account *side;
    struct line line;

    line.policy = policy;
    line.starting = start->task;
    line.worker = start->worker;
    line.owner = reservation != NULL ? reservation->owner : NULL;
    line.is_cut = false;
    potential_room(policy, start->worker, &line.room);

    struct task *first = lsched__line_first(&line, NULL);
    start->overtakes = reservation != NULL ? reservation->owner != start->task : first != NULL;
    if (reservation != NULL && reservation->owner == start->task)
        start->overtakes = lsched__first_in_line(policy, start->worker, start->task) != NULL;

    enum overtaking result = offer_down_the_line(&line, first, NULL);
    if (result != MAY_START || reservation == NULL || reservation->due >= policy->books->now ||
        !policy->books->fair_share ||
        (side = side_without(start->task->class->account, reservation->owner)) == NULL)
        return result;
    /* No reservation that was made at this moment is taken over so, which rules out a circle. */
    line.owner = NULL;
    return offer_down_the_line(&line, lsched__line_first(&line, side), side);
}

static bool lacks_room(const struct task *task, const struct quota *quota)
{
    struct limit_room room;

    lsched__limit_room(quota, task_qos_priority(task), &room);
    FOR_EACH_BIT (r, room.limited & task->nonzero) {
        if (task_amount(task, r) > room.plain[r] - room.claimed[r])
            return true;
    }
    return false;
}

/* A search for the tasks that one start overtakes in a limit. */
struct crowd {
    struct policy *policy;
    const struct quota *quota;
    const struct taker *taker; /* If not NULL, those that would lack room after it count too. */
};

static bool is_in_crowd(void *context, struct task *task)
{
    const struct crowd *crowd = context;

    return !task->parked ||
           ((crowd->taker != NULL
                 ? crowd->taker->of_last_slot || crowds_out(crowd->taker->task, task, crowd->quota)
                 : lacks_room(task, crowd->quota)) &&
            lsched__could_pass(task, crowd->quota) && lsched__has_room_as_is(task, crowd->quota) &&
            lsched__last_start(crowd->policy, task, VIEW_POTENTIAL) >= 0);
}

/* NULL if there is none, or if the first does not outrank the limit's owner. */
static struct task *first_in_crowd(struct crowd *crowd, struct task *starting)
{
    struct policy *policy = crowd->policy;
    const struct reservation *old = crowd->quota->reservation;
    struct search search = {&policy->index, starting, ANY_PRIORITY, is_in_crowd, crowd};

    if (old != NULL)
        search.above_priority =
            (int64_t)task_qos_priority(old->owner) - owner_has_rivals(policy, old->owner);
    if (search.above_priority < policy->highest_qos_priority)
        lsched__search_lacking(&search, crowd->quota, crowd->taker);
    if (search.best == starting || policy->index.effort.failed)
        return NULL;
    return old == NULL || task_outranks(policy->books, search.best, old->owner) ? search.best
                                                                                : NULL;
}

/* A task that lacks room in the limit reserves it. One that has the room, but no worker, loses it
 * to this start. It may never have both at once, but most such tasks soon do, so it needs patience.
 */
static enum overtaking protect_in_limit(struct policy *policy, struct task *starting,
                                        struct quota *quota)
{
    const struct reservation *old = quota->reservation;
    struct limit_room room;

    lsched__limit_room(quota, task_qos_priority(starting), &room);

    struct taker taker = {starting, (room.limited & BIT(SLOTS)) != 0 &&
                                        room.plain[SLOTS] - room.claimed[SLOTS] <= 1};
    struct crowd crowd = {policy, quota, &taker};
    struct task *task = taker.of_last_slot || quota->limit->most.stated != 0
                            ? first_in_crowd(&crowd, starting)
                            : NULL;

    if (task != NULL && !lacks_room(task, quota)) {
        int64_t since = note_overtaken(policy, task);

        if (since == LSCHED_NEVER)
            return OUT_OF_MEMORY;
        crowd.taker = NULL;
        if (time_since(since, policy->books->now) < PATIENCE)
            task = quota->limit->most.stated != 0 ? first_in_crowd(&crowd, starting) : NULL;
    }
    if (task == NULL)
        return MAY_START;

    int64_t last_start = lsched__last_start(policy, task, VIEW_POTENTIAL);
    struct reservation *reservation =
        policy->index.effort.failed ? NULL : lsched__reservation_prepare(policy, task, ON_LIMIT);
    if (reservation == NULL)
        return OUT_OF_MEMORY;
    reservation->quota = quota;
    reservation->due = min64(time_after(note_overtaken(policy, task), policy->reserve_after),
                             old != NULL ? old->due : LSCHED_NEVER);
    if (claim_by_usage(policy, task, starting) >= OWED)
        reservation->due = policy->books->now;
    lsched__reservation_give(policy, reservation, NULL);
    review_after(policy, last_start);
    policy->evaluations++;
    return CHOOSE_AGAIN;
}

enum overtaking lsched__protect_overtaken(struct policy *policy, struct start *start)
{
    enum overtaking result = MAY_START;

    start->overtakes =
        start->worker->reservation != NULL && start->worker->reservation->owner != start->task;
    if (policy->books->tasks_by_state[LSCHED_TASK_QUEUED] == 1 || task_has_promise(start->task))
        return MAY_START;
    result = move_intruded(policy, start);
    if (result == MAY_START && !policy->index.effort.failed && !nothing_filed_competes(policy))
        result = protect_on_worker(policy, start);
    if (result == MAY_START && !policy->index.effort.failed)
        result = withhold_spare(policy, start);
    FOR_EACH_QUOTA (quota, start->task->class) {
        if (result == MAY_START && limit_restricts(quota->limit) && !policy->index.effort.failed)
            result = protect_in_limit(policy, start->task, quota);
    }
    return result;
}
