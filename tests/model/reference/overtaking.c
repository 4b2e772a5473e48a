/* "Who reserves", when a task is about to start ahead of others. */
#include "model/reference/reference.h"

#define OWED_RUN LSCHED_HOUR
#define SOON LSCHED_HOUR

enum {
    IDLE_PART = 20,
    FAR_PART = 5,
    WORKERS_COMPARED = 8
};

static i128 credit_growth(const struct reference *ref)
{
    int64_t cores = 0;

    EACH_WORKER (ref, worker)
        cores += worker->total[CORES];
    return cores / IDLE_PART;
}

void spend_credit(struct reference *ref, int64_t duration)
{
    i128 growth = credit_growth(ref);

    ref->credit_used += (ref->idle - growth) * duration;
    if (ref->credit_used > 2 * growth * LSCHED_HOUR)
        ref->credit_used = 2 * growth * LSCHED_HOUR;
    if (ref->credit_used < 0)
        ref->credit_used = 0;
}

static size_t count_reserved_workers(const struct reference *ref)
{
    size_t count = 0;

    EACH_WORKER (ref, worker)
        count += worker->reservation.owner != NULL;
    return count;
}

static bool has_credit(const struct reference *ref)
{
    i128 left = credit_growth(ref) * LSCHED_HOUR - ref->credit_used;
    i128 in_an_hour = left + (credit_growth(ref) - ref->idle) * LSCHED_HOUR;

    return left >= 0 && (count_reserved_workers(ref) < 8 || in_an_hour >= 0);
}

/* Whether its side would still lead after running it; with `far`, by a part of the other's score.
 */
static bool is_behind(const struct reference *ref, const struct task *waiting,
                      const struct task *starting, bool far)
{
    if (are_peers(ref, waiting, starting))
        return false;

    struct branch ours = branch_of(ref, waiting->account, starting->account);
    struct branch theirs = branch_of(ref, starting->account, waiting->account);
    u128 run = (u128)rate_of(ref, waiting->request, waiting->qos->factor) * OWED_RUN;
    u128 level = theirs.score * ours.shares / theirs.shares;
    return ours.score + run <= level - (far ? level / FAR_PART : 0);
}

static bool is_owed(const struct reference *ref, const struct task *waiting,
                    const struct task *starting)
{
    return is_behind(ref, waiting, starting, false);
}

static bool has_no_worker_yet(const struct reference *ref, const struct task *task)
{
    return task->reserved == NULL && task->promise == NULL && is_eligible(ref, task);
}

struct task *first_in_line(const struct reference *ref, const struct line *line)
{
    struct task *first = NULL;

    EACH_TASK (ref, task) {
        if (task->state == LSCHED_TASK_QUEUED &&
            ranks_before(ref, task, first != NULL ? first : line->before) &&
            has_no_worker_yet(ref, task) &&
            (line->within == NULL || is_within(task->account, line->within)) &&
            (line->owner == NULL || outranks(ref, task, line->owner)) &&
            fits(claim_on(task, line->worker), &line->room) &&
            is_welcome(ref, task, line->worker) && has_room_as_is(ref, task, NULL))
            first = task;
    }
    return first;
}

static struct room offer_of(const struct worker *worker, const struct task *starting)
{
    struct room offer = worker->potential, takeable = worker->empty;

    EACH_ON(worker->tasks, task)
    {
        if (is_active(task) && !task->attempt.overtook)
            take_attempt(&takeable, task);
    }
    for (int r = 0; r < RESOURCES; r++) {
        if (starting->request[r] == 0)
            offer.amount[r] = lesser(offer.amount[r], takeable.amount[r]);
    }
    return offer;
}

static bool qualifies(struct reference *ref, const struct task *task, const struct task *starting,
                      const struct worker *worker)
{
    if (shadow_time(ref, worker, claim_on(task, worker)) != LSCHED_NEVER)
        return true;

    bool is_affordable =
        count_reserved_workers(ref) == 0 || has_credit(ref) || is_behind(ref, task, starting, true);
    bool has_grounds = task->qos->priority > starting->qos->priority ||
                       are_peers(ref, task, starting) || is_owed(ref, task, starting);
    if (is_affordable && has_grounds)
        return true;

    bool waited_long = ref->now - task->overtaken_at >= PATIENCE;
    ref->rare[waited_long   ? RARE_RESERVED_BY_PATIENCE
              : has_grounds ? RARE_NO_CREDIT
                            : RARE_NOT_OWED]++;
    return waited_long;
}

static int64_t time_when_empty(const struct worker *worker)
{
    int64_t latest = 0;

    EACH_ON(worker->tasks, task)
    latest = is_active(task) ? greater(latest, task->attempt.deadline) : latest;
    return latest;
}

static bool empties_before(const struct worker *a, const struct worker *b)
{
    return time_when_empty(a) != time_when_empty(b) ? time_when_empty(a) < time_when_empty(b)
                                                    : a < b;
}

/* Of the workers that the task could reserve, the next to empty after `last`, which may be NULL. */
static struct worker *next_to_empty(const struct reference *ref, const struct task *task,
                                    const struct worker *last)
{
    struct worker *next = NULL;

    EACH_WORKER (ref, worker) {
        if (worker->reservation.owner == NULL && (last == NULL || empties_before(last, worker)) &&
            (next == NULL || empties_before(worker, next)) && is_welcome(ref, task, worker) &&
            fits(claim_on(task, worker), &worker->potential))
            next = worker;
    }
    return next;
}

static bool some_task_has_a_deadline(const struct reference *ref)
{
    EACH_OF(ref->under_way, task)
    {
        if (is_active(task) && task->attempt.deadline != LSCHED_NEVER)
            return true;
    }
    return false;
}

static bool has_more_cores_free(const struct worker *a, const struct worker *b)
{
    int64_t of_a = unused_room(a).amount[CORES], of_b = unused_room(b).amount[CORES];

    return of_a != of_b ? of_a > of_b : a < b;
}

static bool is_contested(const struct reference *ref, const struct task *task,
                         const struct worker *worker)
{
    EACH_ON(worker->tasks, other)
    {
        if (is_active(other) && outranks(ref, other, task))
            return true;
    }
    return false;
}

static int64_t expected_start(const struct reference *ref, const struct task *task, int64_t shadow,
                              bool contested)
{
    return contested
               ? after(greater(shadow, ref->now), greater(PATIENCE, ref->now - task->overtaken_at))
               : shadow;
}

static bool awaits_a_successor(const struct reference *ref, const struct task *task,
                               const struct worker *worker)
{
    EACH_ON(worker->tasks, other)
    {
        if (is_active(other) && has_fair_share(ref) && other->account != task->account &&
            ranks_before(ref, other, task) && !has_room_as_is(ref, other, NULL))
            return true;
    }
    return false;
}

/* `intruder` is about to start here, or is NULL. */
static struct worker *worker_to_reserve(const struct reference *ref, const struct task *task,
                                        struct worker *here, const struct task *intruder)
{
    bool is_only = count_reserved_workers(ref) == 0;
    bool contested = intruder != NULL || is_contested(ref, task, here);
    int64_t earliest = shadow_time(ref, here, claim_on(task, here));

    if (intruder != NULL)
        earliest = greater(earliest, time_limit_of(intruder) == 0
                                         ? LSCHED_NEVER
                                         : from_now(ref, time_limit_of(intruder)));
    earliest = expected_start(ref, task, earliest, contested);

    struct worker *best = here, *other = NULL;

    if (!is_only && !contested &&
        (earliest <= from_now(ref, SOON) || !some_task_has_a_deadline(ref)))
        return here;
    for (int i = 0; i < WORKERS_COMPARED && (other = next_to_empty(ref, task, other)); i++) {
        struct line ahead = {.worker = other, .room = other->potential, .before = task};
        bool other_contested = is_contested(ref, task, other);
        int64_t start = expected_start(ref, task, shadow_time(ref, other, claim_on(task, other)),
                                       other_contested);
        bool wins_tie = other_contested != contested
                            ? contested
                            : (is_only || best != here) && has_more_cores_free(other, best);

        if ((start < earliest || (start == earliest && wins_tie)) &&
            (intruder != NULL ||
             (first_in_line(ref, &ahead) == NULL && !awaits_a_successor(ref, task, other)))) {
            best = other;
            earliest = start;
            contested = other_contested;
        }
    }
    return best;
}

static uint64_t devices_to_reserve(const struct reference *ref, const struct task *task,
                                   const struct worker *worker)
{
    int64_t shadow = shadow_time(ref, worker, claim_on(task, worker));
    int64_t each = per_device(task->request[GPUS]);
    struct room then = shadow == LSCHED_NEVER ? worker->potential : room_at(worker, shadow);
    uint64_t chosen = 0;

    for (int64_t left = task->request[GPUS]; left > 0; left -= each) {
        int best = -1;
        for (int d = 0; d < then.device_count; d++) {
            if (!(chosen >> d & 1) && then.device[d] >= each &&
                (best < 0 || worker->plain.device[d] > worker->plain.device[best]))
                best = d;
        }
        chosen |= best < 0 ? 0 : UINT64_C(1) << best;
    }
    return chosen;
}

static void note_overtaken(const struct reference *ref, struct task *task)
{
    task->overtaken_at = lesser(task->overtaken_at, ref->now);
}

static int64_t due_time(struct reference *ref, const struct task *task, const struct task *starting)
{
    ref->rare[RARE_OWED] += is_owed(ref, task, starting);
    return is_owed(ref, task, starting) ? ref->now
                                        : after(task->overtaken_at, ref->options.reserve_after_ns);
}

/* Whether the task asks for more of a resource than the limit would have after `taken`. */
static bool lacks_in(const struct reference *ref, const struct task *task,
                     const struct limit *limit, int resource, int64_t taken)
{
    return limit->total[resource] != UNLIMITED && task->request[resource] != 0 &&
           task->request[resource] > unclaimed_in(ref, limit, task, resource) - taken;
}

static bool is_last_chance(const struct reference *ref, const struct task *task,
                           const struct task *starting)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(starting, limits);

    for (size_t i = 0; i < count; i++) {
        for (int r = 0; r <= SLOTS && is_under(task, limits[i]); r++) {
            if (lacks_in(ref, task, limits[i], r, starting->request[r]))
                return true;
        }
    }
    return false;
}

static void give_a_worker(struct reference *ref, struct task *task, const struct task *starting,
                          struct worker *here)
{
    struct worker *worker = worker_to_reserve(ref, task, here, NULL);
    uint64_t devices = devices_to_reserve(ref, task, worker);

    ref->rare[RARE_WORKER_RESERVATION]++;
    ref->rare[RARE_FURTHER_RESERVATION] += count_reserved_workers(ref) > 0;
    ref->rare[RARE_RESERVED_ELSEWHERE] += worker != here;
    ref->rare[RARE_RESERVED_DEVICES] += devices != 0;
    ref->rare[RARE_WORKER_TAKEOVER] += worker->reservation.owner != NULL;
    reserve_worker(ref, worker, task, devices,
                   ref->owners.count > 0 || is_last_chance(ref, task, starting)
                       ? ref->now
                       : greater(ref->now, due_time(ref, task, starting)));
}

static bool may_take_over(const struct reference *ref, const struct task *task,
                          const struct task *owner)
{
    return ref->now - task->overtaken_at >= PATIENCE && task->overtaken_at < owner->overtaken_at &&
           task->qos->priority >= owner->qos->priority;
}

/* With `by_age`, the owner whom a task may replace for having been overtaken before it. */
static bool offer_down_the_line(struct reference *ref, struct worker *worker, struct line line,
                                const struct task *by_age)
{
    const struct task *starting = line.before;

    for (struct task *first; (first = first_in_line(ref, &line)) != NULL;) {
        note_overtaken(ref, first);
        if (by_age != NULL ? may_take_over(ref, first, by_age)
                           : qualifies(ref, first, starting, worker)) {
            ref->rare[by_age != NULL ? RARE_TAKEOVER_BY_AGE : RARE_RESERVED_WITHIN] +=
                line.within != NULL;
            give_a_worker(ref, first, starting, worker);
            return true;
        }
        if (!has_fair_share(ref) || is_within(first->account, starting->account))
            break;
        line.within = branch_of(ref, starting->account, first->account).account;
    }
    return false;
}

static bool protect_on_worker(struct reference *ref, const struct task *starting,
                              struct worker *worker)
{
    const struct task *owner = worker->reservation.owner;
    struct line line = {
        .worker = worker, .room = offer_of(worker, starting), .before = starting, .owner = owner};

    if (offer_down_the_line(ref, worker, line, NULL))
        return true;
    if (owner == NULL || worker->reservation.due >= ref->now || !has_fair_share(ref) ||
        is_within(owner->account, starting->account))
        return false;
    line.owner = NULL;
    line.within = branch_of(ref, starting->account, owner->account).account;
    return offer_down_the_line(ref, worker, line, owner);
}

static bool claims_in_a_limit(const struct task *task)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    for (size_t i = 0; i < count; i++) {
        if (restricts(limits[i], task->request))
            return true;
    }
    return false;
}

static bool move_intruded(struct reference *ref, const struct task *starting, struct worker *here)
{
    struct task *owner = here->reservation.owner;

    if (owner == NULL || ref->now - here->reservation.due < PATIENCE ||
        fit_on(ref, claim_on(starting, here), here) != FITS_BY_INTRUDING)
        return false;

    struct worker *worker = worker_to_reserve(ref, owner, here, starting);
    if (worker == here && !claims_in_a_limit(owner))
        return false;
    if (claims_in_a_limit(owner) && is_contested(ref, owner, worker))
        worker = here;
    ref->rare[RARE_MOVED] += worker != here;
    here->reservation = (struct reservation){0};
    if (worker != here)
        reserve_worker(ref, worker, owner, devices_to_reserve(ref, owner, worker), ref->now);
    return true;
}

static bool withhold_spare(struct reference *ref, const struct task *starting,
                           struct worker *worker)
{
    struct reservation *reservation = &worker->reservation;
    struct line line = {.worker = worker, .room = worker->potential, .before = starting};

    if (!reservation->binds || reservation->is_tight || reservation->shadow == LSCHED_NEVER ||
        ends_by(ref, starting, reservation->shadow) || !is_owed(ref, reservation->owner, starting))
        return false;

    const struct task *next = first_in_line(ref, &line);
    reservation->is_tight = next != NULL && is_owed(ref, next, starting);
    ref->rare[RARE_TIGHT] += reservation->is_tight;
    return reservation->is_tight;
}

/* As the limit is, or with `taker` once that has started. */
static bool lacks_room_in(const struct reference *ref, const struct task *task,
                          const struct limit *limit, const struct task *taker)
{
    for (int r = 0; r < RESOURCES; r++) {
        if (lacks_in(ref, task, limit, r, taker == NULL ? 0 : taker->request[r]))
            return true;
    }
    return taker != NULL && lacks_in(ref, taker, limit, SLOTS, 1);
}

static struct task *first_lacking(const struct reference *ref, const struct limit *limit,
                                  const struct task *before, const struct task *taker)
{
    const struct task *owner = limit->reservation.owner;
    struct task *first = NULL;

    EACH_TASK (ref, task) {
        if (task->state == LSCHED_TASK_QUEUED && is_under(task, limit) &&
            lacks_room_in(ref, task, limit, taker) &&
            ranks_before(ref, task, first != NULL ? first : before) &&
            has_no_worker_yet(ref, task) && has_room_as_is(ref, task, limit) &&
            could_use_limit(ref, task, limit))
            first = task;
    }
    return first == NULL || owner == NULL || outranks(ref, first, owner) ? first : NULL;
}

static bool protect_in_limit(struct reference *ref, const struct task *starting,
                             struct limit *limit)
{
    const struct reservation *old = &limit->reservation;
    struct task *first = first_lacking(ref, limit, starting, starting);

    if (first != NULL && !lacks_room_in(ref, first, limit, NULL)) {
        note_overtaken(ref, first);
        if (ref->now - first->overtaken_at < PATIENCE)
            first = first_lacking(ref, limit, starting, NULL);
        else
            ref->rare[RARE_LIMIT_BY_PATIENCE]++;
    }
    if (first == NULL)
        return false;

    ref->rare[RARE_LIMIT_RESERVATION]++;
    ref->rare[RARE_LIMIT_TAKEOVER] += old->owner != NULL;
    note_overtaken(ref, first);
    reserve_limit(
        ref, limit, first,
        lesser(due_time(ref, first, starting), old->owner != NULL ? old->due : LSCHED_NEVER));
    return true;
}

bool protect_overtaken(struct reference *ref, const struct task *starting, struct worker *worker)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(starting, limits);

    if (!reserves(ref) || starting->promise != NULL)
        return false;
    if (move_intruded(ref, starting, worker) || protect_on_worker(ref, starting, worker) ||
        withhold_spare(ref, starting, worker))
        return true;
    for (size_t i = 0; i < count; i++) {
        if (is_set(limits[i]) && protect_in_limit(ref, starting, limits[i]))
            return true;
    }
    return false;
}

bool overtakes(const struct reference *ref, const struct task *starting,
               const struct worker *worker)
{
    struct line line = {.worker = worker, .room = worker->potential, .before = starting};

    if (worker->reservation.owner != NULL && worker->reservation.owner != starting)
        return true;
    return reserves(ref) && starting->promise == NULL && first_in_line(ref, &line) != NULL;
}
