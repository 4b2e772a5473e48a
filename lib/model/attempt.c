#include "model/attempt.h"

/* Starts (sign 1) or stops (sign -1) counting what the attempt holds as usage. */
static inline void accrue(const struct books *books, const struct attempt *attempt, int64_t sign)
{
    const struct task_class *task_class = attempt->task->class;
    const struct amounts *amounts = &attempt->charged.amounts;
    int64_t now = books->now;

    FOR_EACH_BIT (r, amounts->nonzero) {
        int64_t change = sign * amounts->of[r];
        u128 so_far = (u128)((i128)change * now);

        ledger_shift(&task_class->qos->ledger, r, widen(change), so_far);
        for (struct account *account = task_class->account; account != NULL;
             account = account->parent)
            ledger_shift(&account->ledger, r, widen(change), so_far);
    }
}

static inline void charge_quotas(struct books *books, const struct attempt *attempt, int64_t sign)
{
    const struct task_class *task_class = attempt->task->class;
    const struct amounts *amounts = &attempt->charged.amounts;
    int64_t slots = attempt->active ? sign : 0;

    FOR_EACH_BIT (r, amounts->nonzero) {
        u128 change = widen(sign * amounts->of[r]);

        FOR_EACH_QUOTA (quota, task_class)
            quota->used[r] += change;
    }
    FOR_EACH_QUOTA (quota, task_class) {
        quota->running += slots;
        if (limit_restricts(quota->limit))
            quota_touch(books, quota);
    }
}

/* Puts what the attempt holds on the books (sign 1), or takes it off (sign -1). */
static inline void charge(struct books *books, const struct attempt *attempt, int64_t sign)
{
    holdings_change(&attempt->worker->used, &attempt->charged, attempt->active, sign);
    if (!attempt->active)
        attempt->worker->unretrieved_disk += sign * attempt->charged.amounts.of[DISK];
    worker_touch(books, attempt->worker);
    charge_quotas(books, attempt, sign);
    if (attempt->accruing)
        accrue(books, attempt, sign);
}

static void set_rate(struct books *books, struct attempt *attempt, uint64_t rate)
{
    const struct task_class *task_class = attempt->task->class;
    struct rates rates = {rate, attempt->accruing ? rate : 0};
    struct rates change = {rates.charged - attempt->rates.charged,
                           rates.accruing - attempt->rates.accruing};

    if (change.charged == 0 && change.accruing == 0)
        return;
    attempt->rates = rates;
    lsched__share_change(books, &task_class->qos->bill, change);
    for (struct share *share = &task_class->account->own; share != NULL; share = share->parent)
        lsched__share_change(books, share, change);
}

static void bill(struct books *books, struct attempt *attempt)
{
    uint32_t factor = attempt->task->class->qos->set.factor_milli;

    set_rate(books, attempt,
             lsched__billing_rate(&books->catalog, &attempt->charged.amounts, factor));
}

static void stop_clock(struct books *books, struct attempt *attempt)
{
    if (attempt->deadline == LSCHED_NEVER)
        return;
    attempt->deadline = LSCHED_NEVER;
    task_set_timer(books, attempt->task, 0);
    worker_touch(books, attempt->worker);
}

/* An adopted attempt may be past its limit already. Its deadline is then the next instant. */
static void start_clock(struct books *books, struct attempt *attempt, int64_t time)
{
    if (attempt->time_limit == 0 || attempt->overdue)
        return;

    i128 end = (i128)time + attempt->time_limit;
    int64_t deadline = end >= LSCHED_NEVER ? LSCHED_NEVER : max64((int64_t)end, books->now + 1);

    if (deadline == attempt->deadline)
        return;
    stop_clock(books, attempt);
    if (deadline == LSCHED_NEVER)
        return;
    attempt->deadline = deadline;
    task_set_timer(books, attempt->task, deadline);
    worker_touch(books, attempt->worker);
}

void lsched__attempt_watch_run_time(struct books *books, struct attempt *attempt)
{
    const struct qos_settings *set = &attempt->task->class->qos->set;
    i128 end = (i128)attempt->started + set->min_run_time;

    alarm_set(books, &attempt->min_run_time,
              !set->preemptible || !attempt->active ? 0
              : end < LSCHED_NEVER                  ? (int64_t)end
                                                    : LSCHED_NEVER);
}

static bool take_slot_and_inputs(struct books *books, struct attempt *attempt)
{
    struct pool *pool = attempt->task->class->selector->pool;

    if (pool != NULL && (attempt->slots = lsched__slots_get(books, pool, attempt->worker)) == NULL)
        return false;
    if (task_has(attempt->task, PART_INPUTS) &&
        !lsched__inputs_reserve(books, attempt->task, attempt->worker)) {
        if (pool != NULL)
            lsched__slots_tidy(books, attempt->slots);
        return false;
    }
    if (pool != NULL)
        attempt->slots->used++;
    return true;
}

struct attempt *lsched__attempt_prepare(struct books *books, struct task *task,
                                        struct worker *worker)
{
    struct attempt *attempt;

    if (!timers_reserve(books) || (task->class->qos->set.preemptible && !alarms_reserve(books)) ||
        (attempt = lsched__alloc(&books->allocator, sizeof *attempt)) == NULL)
        return NULL;
    memset(attempt, 0, offsetof(struct attempt, charged));
    attempt->task = task;
    attempt->worker = worker;
    if (!take_slot_and_inputs(books, attempt)) {
        lsched__free(&books->allocator, attempt);
        return NULL;
    }
    /* From here a draining worker is not empty, even if an attempt that this replaces leaves it. */
    list_append(&worker->attempts, &attempt->on_worker);
    return attempt;
}

static inline void enter_books(struct books *books, struct attempt *attempt)
{
    attempt->min_run_time.kind = ALARM_MIN_RUN_TIME;
    list_init(&attempt->undated);
    list_init(&attempt->uncounted);
    attempt->task->attempt = attempt;
    books->attempts++;
    charge(books, attempt, 1);
    bill(books, attempt);
}

void lsched__attempt_resume(struct books *books, struct attempt *attempt)
{
    list_append(&attempt->worker->attempts, &attempt->on_worker);
    enter_books(books, attempt);
    if (attempt->deadline != LSCHED_NEVER)
        task_set_timer(books, attempt->task, attempt->deadline);
    lsched__attempt_watch_run_time(books, attempt);
}

void lsched__attempt_begin(struct books *books, struct attempt *attempt, const struct start *start)
{
    struct task *task = start->task;
    struct worker *worker = start->worker;

    if (task_has(task, PART_INPUTS))
        lsched__inputs_use(books, task, worker);
    attempt->token = start->token;
    attempt->started = start->time;
    attempt->time_limit = start->time_limit;
    attempt->deadline = LSCHED_NEVER;
    attempt->active = true;
    attempt->accruing = !worker->batch_queue;
    attempt->overtook = start->overtakes;
    attempt->borrows = start->borrows;
    attempt->charged = start->grant;
    enter_books(books, attempt);
    if (!worker->batch_queue)
        start_clock(books, attempt, start->time);
    if (task->class->qos->set.preemptible)
        lsched__attempt_watch_run_time(books, attempt);
}

void lsched__attempt_start(struct books *books, struct attempt *attempt, int64_t time)
{
    if (!attempt->accruing) {
        attempt->accruing = true;
        attempt->started = time;
        accrue(books, attempt, 1);
        bill(books, attempt);
        lsched__attempt_watch_run_time(books, attempt);
    }
    start_clock(books, attempt, time);
}

void lsched__attempt_pass_deadline(struct books *books, struct attempt *attempt)
{
    stop_clock(books, attempt);
    attempt->overdue = true;
    attempt->borrows = false;
}

void lsched__attempt_regrant(struct books *books, struct attempt *attempt,
                             const struct claim *grant)
{
    charge(books, attempt, -1);
    attempt->charged = *grant;
    attempt->hosts_grant = true;
    charge(books, attempt, 1);
    bill(books, attempt);
}

static void give_slot_back(struct books *books, struct attempt *attempt)
{
    attempt->slots->used--;
    lsched__slots_tidy(books, attempt->slots);
    attempt->slots = NULL;
    worker_touch(books, attempt->worker);
}

static inline void deactivate(struct books *books, struct attempt *attempt)
{
    stop_clock(books, attempt);
    if (attempt->min_run_time.slot != 0)
        alarm_set(books, &attempt->min_run_time, 0);
    if (task_has(attempt->task, PART_INPUTS))
        lsched__inputs_unuse(books, attempt->task);
    charge(books, attempt, -1);
}

void lsched__attempt_finish(struct books *books, struct attempt *attempt, int64_t disk_bytes)
{
    struct amounts *amounts = &attempt->charged.amounts;

    deactivate(books, attempt);
    if (attempt->slots != NULL && !attempt->slots->until_retrieved)
        give_slot_back(books, attempt);
    FOR_EACH_BIT (r, amounts->nonzero)
        amounts->of[r] = 0;
    amounts->nonzero = 0;
    amounts_set(amounts, DISK, disk_bytes);
    attempt->charged.devices = 0;
    attempt->active = attempt->overtook = attempt->borrows = false;
    attempt->accruing = true;
    if (disk_bytes != 0)
        charge(books, attempt, 1);
    bill(books, attempt);
}

void lsched__attempt_end(struct books *books, struct attempt *attempt)
{
    ASSERT(attempt->stakes == NULL && list_is_empty(&attempt->undated));
    if (attempt->active)
        deactivate(books, attempt);
    else if (attempt->charged.amounts.nonzero != 0)
        charge(books, attempt, -1);
    else if (attempt->worker->max_unretrieved != UINT64_MAX)
        worker_touch(books, attempt->worker);
    if (attempt->rates.charged != 0)
        set_rate(books, attempt, 0);
    if (attempt->slots != NULL)
        give_slot_back(books, attempt);
    list_remove(&attempt->on_worker);
    attempt->task->attempt = NULL;
    books->attempts--;
    lsched__free(&books->allocator, attempt);
}

void lsched__attempts_rebill(struct books *books)
{
    FOR_EACH_ATTEMPT (attempt, books)
        bill(books, attempt);
}
