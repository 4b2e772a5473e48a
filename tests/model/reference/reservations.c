/* "When a reservation binds and ends", and the tasks that are expected to stay. */
#include "model/reference/reference.h"

bool reserves(const struct reference *ref)
{
    return ref->options.order == LSCHED_ORDER_BACKFILL &&
           ref->options.reserve_after_ns != LSCHED_NEVER;
}

static bool is_undated(const struct task *task)
{
    return is_active(task) && task->attempt.deadline == LSCHED_NEVER;
}

bool is_staying(const struct reference *ref, const struct task *task)
{
    int64_t run = ref->now - task->attempt.undated_since;

    return reserves(ref) && is_undated(task) && run > LSCHED_HOUR &&
           run > after(ref->longest_run, ref->longest_run);
}

void note_finished_run(struct reference *ref, const struct task *task)
{
    int64_t run = ref->now - task->attempt.undated_since;
    int64_t until = from_now(ref, after(run, run));

    if (!is_undated(task))
        return;
    if (run > ref->longest_run || ref->now > ref->longest_run_until) {
        ref->longest_run = run;
        ref->longest_run_until = until;
    } else if (run >= ref->longest_run / 2) {
        ref->longest_run_until = greater(ref->longest_run_until, until);
    }
}

static void end_those_on_limits(struct reference *ref, const struct task *task)
{
    EACH_LIMIT(ref, limit)
    {
        if (limit->reservation.owner == task)
            limit->reservation = (struct reservation){0};
    }
}

void end_reservations(struct reference *ref, struct task *task)
{
    EACH_WORKER (ref, worker) {
        if (worker->reservation.owner == task)
            worker->reservation = (struct reservation){0};
    }
    end_those_on_limits(ref, task);
    task->promise = NULL;
}

static void bind_worker(struct reference *ref, struct worker *worker)
{
    worker->reservation.binds = true;
    end_those_on_limits(ref, worker->reservation.owner);
}

void reserve_worker(struct reference *ref, struct worker *worker, struct task *owner,
                    uint64_t devices, int64_t due)
{
    worker->reservation = (struct reservation){
        .owner = owner, .birth = ++ref->births, .due = due, .devices = devices};
    if (due <= ref->now)
        bind_worker(ref, worker);
}

void reserve_limit(struct reference *ref, struct limit *limit, struct task *owner, int64_t due)
{
    limit->reservation = (struct reservation){.owner = owner,
                                              .birth = ++ref->births,
                                              .due = due,
                                              .lapses_at = LSCHED_NEVER,
                                              .binds = due <= ref->now};
}

bool could_use_limit(const struct reference *ref, const struct task *task,
                     const struct limit *limit)
{
    if (alone_breaks_a_limit(task))
        return false;
    for (int r = 0; r <= SLOTS; r++) {
        if (limit->total[r] != UNLIMITED && task->request[r] > limit_potential(ref, limit, r))
            return false;
    }
    EACH_WORKER (ref, worker) {
        if (fits(bare_claim(task), &worker->potential) && matches(ref, task, worker))
            return true;
    }
    return false;
}

static bool promise_stands(const struct reference *ref, const struct task *task)
{
    const struct worker *worker = task->promise;
    struct room room = room_without_victims(worker);
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    for (size_t i = 0; i < count; i++) {
        for (int r = 0; r <= SLOTS; r++) {
            if (limits[i]->total[r] != UNLIMITED && task->request[r] != 0 &&
                task->request[r] > left_in(limits[i], r) + leaving_in(ref, limits[i], r))
                return false;
        }
    }
    return matches(ref, task, worker) &&
           fits(claim_on_devices(task, worker, task->promised_devices), &room) &&
           (task->pool == 0 || slots_in_use(worker, task->pool) < worker->slots[task->pool].total);
}

static bool stands_in(const struct reference *ref, const struct worker *worker,
                      const struct room *room)
{
    const struct task *owner = worker->reservation.owner;

    return matches(ref, owner, worker) && has_slots_for(worker, owner, 1) &&
           fits(claim_on_devices(owner, worker, worker->reservation.devices), room);
}

static void end_one(struct reference *ref, struct reservation *reservation, enum rare_path cause)
{
    *reservation = (struct reservation){0};
    ref->rare[cause]++;
    recount(ref);
}

static bool fits_what_is_left(const struct task *task, const struct limit *limit)
{
    for (int r = 0; r <= SLOTS; r++) {
        if (limit->total[r] != UNLIMITED && task->request[r] != 0 &&
            task->request[r] > left_in(limit, r))
            return false;
    }
    return true;
}

static void consider_lapse(struct reference *ref, struct limit *limit)
{
    struct reservation *reservation = &limit->reservation;
    struct task *owner = reservation->owner;
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(owner, limits), fitting = 0;

    for (size_t i = 0; i < count; i++)
        fitting += fits_what_is_left(owner, limits[i]);
    if (!fits_what_is_left(owner, limit)) {
        reservation->lapses_at = LSCHED_NEVER;
    } else if (reservation->lapses_at <= ref->now && fitting == count) {
        owner->overtaken_at = ref->now;
        end_one(ref, reservation, RARE_LAPSED);
    } else if (reservation->lapses_at <= ref->now || reservation->lapses_at == LSCHED_NEVER) {
        reservation->lapses_at = after(greater(ref->now, reservation->due),
                                       greater(PATIENCE, ref->now - owner->overtaken_at));
    }
}

static void end_useless(struct reference *ref)
{
    EACH_TASK (ref, task) {
        if (task->promise != NULL && !promise_stands(ref, task)) {
            task->promise = NULL;
            ref->rare[RARE_PROMISE_BROKEN]++;
            recount(ref);
        }
    }
    EACH_WORKER (ref, worker) {
        if (worker->reservation.owner != NULL && !stands_in(ref, worker, &worker->potential)) {
            ref->rare[RARE_STAYING] += stands_in(ref, worker, &worker->empty);
            end_one(ref, &worker->reservation, RARE_USELESS);
        }
    }
    EACH_LIMIT(ref, limit)
    {
        const struct task *owner = limit->reservation.owner;

        if (owner != NULL && !could_use_limit(ref, owner, limit))
            end_one(ref, &limit->reservation, RARE_USELESS);
        else if (owner != NULL)
            consider_lapse(ref, limit);
    }
}

static void bind_those_due(struct reference *ref)
{
    bool some_worker_is_due = false, changed = false;

    EACH_WORKER (ref, worker)
        some_worker_is_due |=
            worker->reservation.owner != NULL && worker->reservation.due <= ref->now;
    EACH_WORKER (ref, worker) {
        if (worker->reservation.owner != NULL && !worker->reservation.binds &&
            (some_worker_is_due || ref->owners.count > 0)) {
            bind_worker(ref, worker);
            changed = true;
        }
    }
    EACH_LIMIT(ref, limit)
    {
        struct reservation *reservation = &limit->reservation;

        if (reservation->owner != NULL && !reservation->binds && reservation->due <= ref->now)
            reservation->binds = changed = true;
    }
    if (changed)
        recount(ref);
}

static bool is_overcommitted(const struct reference *ref, const struct limit *limit, int resource)
{
    int64_t left = left_in(limit, resource);

    EACH_OF(ref->under_way, task)
    left += task->attempt.borrows && is_under(task, limit) ? task->attempt.held[resource] : 0;
    EACH_OF(ref->owners, owner)
    left -= is_under(owner, limit) ? owner->request[resource] : 0;
    return left < 0;
}

/* With a rival, only the limits above that count. */
static bool claims_too_much(const struct reference *ref, const struct task *owner,
                            const struct task *rival)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(owner, limits);

    for (size_t i = 0; i < count; i++) {
        for (int r = 0; r <= SLOTS; r++) {
            if (limits[i]->total[r] != UNLIMITED && owner->request[r] != 0 &&
                (rival == NULL || is_under(rival, limits[i])) &&
                is_overcommitted(ref, limits[i], r))
                return true;
        }
    }
    return false;
}

static bool is_weaker(const struct task *a, const struct task *b, bool by_priority)
{
    if (a->qos->priority != b->qos->priority)
        return a->qos->priority < b->qos->priority;
    if (by_priority && a->priority != b->priority)
        return a->priority < b->priority;
    return a->reserved->reservation.birth > b->reserved->reservation.birth;
}

void end_excess_claims(struct reference *ref, const struct task *rival)
{
    for (;;) {
        const struct task *weakest = NULL;

        EACH_OF(ref->owners, owner)
        {
            if ((rival == NULL || outranks(ref, rival, owner)) &&
                (weakest == NULL || is_weaker(owner, weakest, rival != NULL)) &&
                claims_too_much(ref, owner, rival))
                weakest = owner;
        }
        if (weakest == NULL)
            return;
        end_one(ref, &weakest->reserved->reservation,
                rival == NULL ? RARE_OVERCOMMITTED : RARE_DISPLACED);
    }
}

void review(struct reference *ref)
{
    recount(ref);
    end_useless(ref);
    bind_those_due(ref);
    end_excess_claims(ref, NULL);

    ref->idle = 0;
    EACH_OF(ref->owners, owner)
    {
        if (owner->reserved->reservation.shadow == LSCHED_NEVER)
            ref->idle += lesser(owner->request[CORES], owner->reserved->plain.amount[CORES]);
    }
}
