#include "model/attempt.h"

#include "model/release_profile.h"

/* Starts (sign 1) or stops (sign -1) counting what the attempt holds as usage. */
static inline void accrue(const struct books *books, const struct attempt *attempt, int64_t sign)
{
    const struct task_class *class = attempt->task->class;
    int64_t now = books->now;

    FOR_EACH_BIT (r, attempt->held.nonzero) {
        int64_t change = sign * attempt->held.of[r];
        u128 so_far = (u128)((i128)change * now);

        ledger_shift(&class->qos->ledger, r, widen(change), so_far);
        for (struct account *account = class->account; account != NULL; account = account->parent)
            ledger_shift(&account->ledger, r, widen(change), so_far);
    }
}

static inline void charge_quotas(struct books *books, const struct attempt *attempt, int64_t sign)
{
    const struct task_class *class = attempt->task->class;
    int64_t slots = attempt->active ? sign : 0;

    FOR_EACH_BIT (r, attempt->held.nonzero) {
        u128 change = widen(sign * attempt->held.of[r]);

        FOR_EACH_QUOTA (quota, class)
            quota->held[r] += change;
    }
    FOR_EACH_QUOTA (quota, class) {
        quota->running += slots;
        if (limit_restricts(quota->limit))
            quota_touch(books, quota);
    }
}

/* Puts what the attempt holds on the books (sign 1), or takes it off (sign -1). */
static inline void charge(struct books *books, const struct attempt *attempt, int64_t sign)
{
    holdings_change(&attempt->worker->used, attempt, sign);
    if (!attempt->active)
        attempt->worker->unretrieved_disk += sign * attempt->held.of[DISK];
    worker_touch(books, attempt->worker);
    charge_quotas(books, attempt, sign);
    if (attempt->accruing)
        accrue(books, attempt, sign);
}

static void set_rate(struct books *books, struct attempt *attempt, uint64_t rate)
{
    const struct task_class *class = attempt->task->class;
    struct rates rates = {rate, attempt->accruing ? rate : 0};
    struct rates change = {rates.held - attempt->rates.held,
                           rates.accruing - attempt->rates.accruing};

    if (change.held == 0 && change.accruing == 0)
        return;
    attempt->rates = rates;
    lsched__share_change(books, &class->qos->bill, change);
    for (struct share *share = &class->account->own; share != NULL; share = share->parent)
        lsched__share_change(books, share, change);
}

static void bill(struct books *books, struct attempt *attempt)
{
    uint32_t factor = attempt->task->class->qos->set.factor_milli;

    set_rate(books, attempt, lsched__billing_rate(&books->catalog, &attempt->held, factor));
}

static void stop_clock(struct books *books, struct attempt *attempt)
{
    if (attempt->deadline == LSCHED_NEVER)
        return;
    if (attempt->slot != 0)
        lsched__release_profile_remove(attempt->worker->release_profile, attempt);
    attempt->deadline = LSCHED_NEVER;
    lsched__task_set_timer(books, attempt->task, 0);
    worker_touch(books, attempt->worker);
}

static void start_clock(struct books *books, struct attempt *attempt)
{
    int64_t deadline = time_after(books->now, attempt->time_limit);

    if (attempt->time_limit == 0 || deadline == attempt->deadline)
        return;
    stop_clock(books, attempt);
    if (deadline == LSCHED_NEVER)
        return;
    attempt->deadline = deadline;
    lsched__task_set_timer(books, attempt->task, deadline);
    if (books->keeps_release_profiles)
        lsched__release_profile_add(attempt->worker->release_profile, attempt);
    worker_touch(books, attempt->worker);
}

bool lsched__attempt_begin(struct books *books, struct task *task, struct worker *worker,
                           const struct amounts *grant, uint64_t devices)
{
    int64_t time_limit = task_time_limit(task);
    struct attempt *attempt;

    if (!lsched__timers_reserve(books) || (time_limit != 0 && books->keeps_release_profiles &&
                                           !lsched__release_profile_reserve(books, worker)))
        return false;
    attempt = lsched__alloc(&books->allocator, sizeof *attempt);
    if (attempt == NULL)
        return false;

    attempt->task = task;
    attempt->worker = worker;
    attempt->token = ++books->last_token;
    attempt->devices = devices;
    attempt->time_limit = time_limit;
    attempt->deadline = LSCHED_NEVER;
    attempt->rates = (struct rates){0};
    attempt->active = true;
    attempt->accruing = !worker->batch_queue;
    attempt->slot = 0;
    attempt->held = *grant;
    list_append(&worker->attempts, &attempt->on_worker);
    task->attempt = attempt;
    books->attempts++;
    charge(books, attempt, 1);
    bill(books, attempt);
    if (!worker->batch_queue)
        start_clock(books, attempt);
    return true;
}

void lsched__attempt_start(struct books *books, struct attempt *attempt)
{
    if (!attempt->accruing) {
        attempt->accruing = true;
        accrue(books, attempt, 1);
        bill(books, attempt);
    }
    start_clock(books, attempt);
}

void lsched__attempt_pass_deadline(struct books *books, struct attempt *attempt)
{
    stop_clock(books, attempt);
    attempt->time_limit = 0;
}

void lsched__attempt_finish(struct books *books, struct attempt *attempt, int64_t disk_bytes)
{
    stop_clock(books, attempt);
    charge(books, attempt, -1);
    FOR_EACH_BIT (r, attempt->held.nonzero)
        attempt->held.of[r] = 0;
    attempt->held.nonzero = 0;
    amounts_set(&attempt->held, DISK, disk_bytes);
    attempt->devices = 0;
    attempt->active = false;
    attempt->accruing = true;
    if (disk_bytes != 0)
        charge(books, attempt, 1);
    bill(books, attempt);
}

void lsched__attempt_end(struct books *books, struct attempt *attempt)
{
    stop_clock(books, attempt);
    if (attempt->active || attempt->held.nonzero != 0) {
        charge(books, attempt, -1);
        set_rate(books, attempt, 0);
    }
    list_remove(&attempt->on_worker);
    attempt->task->attempt = NULL;
    books->attempts--;
    lsched__free(&books->allocator, attempt);
}

void lsched__attempts_rebill(struct books *books)
{
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age) {
        LIST_FOR_EACH (struct attempt, attempt, &worker->attempts, on_worker)
            bill(books, attempt);
    }
}
