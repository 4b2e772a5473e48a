/* "Preemption": whether a task may take others' room, where, and whose. */
#include "model/reference/reference.h"

enum {
    WORKERS_TRIED = 16,
    MOST_SEARCHED = 16,
    GAIN_STEPS = 1 << 20,
    EXCLUSIVE_TASKS = SLOTS + 1 /* What a worker can be short of, after its resources and slots. */
};

bool is_preemptible(const struct reference *ref, const struct task *task)
{
    const struct attempt *attempt = &task->attempt;

    if (!is_active(task) || attempt->is_victim || task->state == LSCHED_TASK_CANCELLING)
        return false;
    if (attempt->mark != AS_ITS_QOS)
        return attempt->mark == MARKED_PREEMPTIBLE;
    return task->qos->preemptible && after(attempt->started, task->qos->min_run_time) <= ref->now;
}

static bool yields(const struct reference *ref, const struct task *task)
{
    return task->attempt.is_victim || is_preemptible(ref, task);
}

static bool yields_to(const struct reference *ref, const struct task *other,
                      const struct task *task)
{
    return other->qos->priority < task->qos->priority && yields(ref, other);
}

bool can_preempt_on(const struct reference *ref, const struct task *task,
                    const struct worker *worker)
{
    const struct task *owner = owner_against(worker, task);
    bool some_yield = false;

    EACH_ON(worker->tasks, other)
    some_yield = some_yield || yields_to(ref, other, task);
    if (!some_yield || task->promise != NULL || is_clogged(worker) ||
        !is_welcome(ref, task, worker) ||
        (owner != NULL && owner->qos->priority >= task->qos->priority))
        return false;

    struct room room = worker->empty;
    EACH_ON(worker->tasks, other)
    {
        if (!yields_to(ref, other, task))
            take_attempt(&room, other);
    }
    take_promises(&room, worker);
    return fits(claim_on(task, worker), &room);
}

/* How much must leave one limit or, with none, the worker. */
struct shortfall {
    const struct limit *limit;
    int resource;
    int64_t amount;
};

/* The search for victims on one worker. */
struct plan {
    const struct reference *ref;
    const struct task *task;
    struct worker *worker;
    bool worker_suffices;
    size_t shortfall_count;
    struct shortfall shortfalls[(MOST_LIMITS_ABOVE + 2) * (SLOTS + 1)];
    struct tasks candidates; /* Cheapest first. */
    struct tasks gone;       /* Those that were victims already, and then those chosen. */
    size_t first_chosen;
};

static bool is_gone(const struct plan *plan, const struct task *task)
{
    EACH_OF(plan->gone, other)
    {
        if (other == task)
            return true;
    }
    return false;
}

static struct room room_after(const struct plan *plan)
{
    struct room room = plan->worker->empty;

    EACH_ON(plan->worker->tasks, task)
    {
        if (!is_gone(plan, task))
            take_attempt(&room, task);
    }
    take_promises(&room, plan->worker);
    return room;
}

static int64_t part_of(const struct plan *plan, const struct shortfall *shortfall,
                       const struct task *task)
{
    if (shortfall->limit != NULL ? !is_under(task, shortfall->limit) : task->worker != plan->worker)
        return 0;
    if (shortfall->resource == EXCLUSIVE_TASKS)
        return is_active(task) && task->exclusive;
    return task->attempt.held[shortfall->resource];
}

static int64_t still_short(const struct plan *plan, const struct shortfall *shortfall)
{
    int64_t amount = shortfall->amount;

    EACH_OF(plan->gone, task)
    amount -= part_of(plan, shortfall, task);
    return at_least_zero(amount);
}

static bool is_enough(const struct plan *plan)
{
    for (size_t i = 0; i < plan->shortfall_count; i++) {
        if (still_short(plan, &plan->shortfalls[i]) > 0)
            return false;
    }

    struct room room = room_after(plan);
    return plan->worker_suffices || fits(claim_on(plan->task, plan->worker), &room);
}

static void add_shortfall(struct plan *plan, const struct limit *limit, int resource,
                          int64_t amount)
{
    if (amount > 0)
        plan->shortfalls[plan->shortfall_count++] = (struct shortfall){limit, resource, amount};
}

/* What is held and promised on the worker. */
static int64_t taken_of(const struct plan *plan, int resource)
{
    int64_t sum = 0;

    EACH_ON(plan->worker->tasks, task)
    sum += part_of(plan, &(struct shortfall){.resource = resource}, task);
    EACH_ON(plan->worker->promised, task)
    sum += resource == EXCLUSIVE_TASKS ? task->exclusive
                                       : claimed(claim_on(task, plan->worker), resource);
    return sum;
}

static void find_worker_shortfalls(struct plan *plan)
{
    const struct worker *worker = plan->worker;
    struct claim claim = claim_on(plan->task, worker);
    struct room room = room_after(plan);

    for (int r = 0; r < RESOURCES; r++) {
        int64_t left = worker->total[r] - worker->outside[r] - taken_of(plan, r) -
                       (r == DISK ? replica_bytes(plan->ref, worker) : 0);

        if (claimed(claim, r) != 0 && !plan->ref->resources[r].shared)
            add_shortfall(plan, NULL, r,
                          claimed(claim, r) -
                              (r == GPUS && !worker->batch ? milligpus_in(&room) : left));
    }
    add_shortfall(plan, NULL, SLOTS, plan->task->exclusive ? taken_of(plan, SLOTS) : 0);
    add_shortfall(plan, NULL, EXCLUSIVE_TASKS, taken_of(plan, EXCLUSIVE_TASKS));
}

static void find_limit_shortfalls(struct plan *plan)
{
    const struct task *task = plan->task;
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    for (size_t i = 0; i < count; i++) {
        for (int r = 0; r <= SLOTS; r++) {
            if (limits[i]->total[r] == UNLIMITED || task->request[r] == 0)
                continue;

            struct sight sight = sight_in(plan->ref, limits[i], task, r);
            int64_t unpromised = left_in(limits[i], r) - promised_in(plan->ref, limits[i], r);
            if (task->request[r] > sight.seen)
                add_shortfall(plan, limits[i], r,
                              task->request[r] + (sight.plain - sight.seen) - unpromised);
        }
    }
}

static u128 work_of(const struct reference *ref, const struct task *task)
{
    const struct attempt *attempt = &task->attempt;

    return attempt->metered
               ? (u128)rate_of(ref, attempt->held, 1000) * (u128)((i128)ref->now - attempt->started)
               : 0;
}

static bool is_cheaper(const struct reference *ref, const struct task *a, const struct task *b)
{
    return work_of(ref, a) != work_of(ref, b) ? work_of(ref, a) < work_of(ref, b)
                                              : a->attempt.token > b->attempt.token;
}

static bool is_where_room_lacks(const struct plan *plan, const struct task *task)
{
    for (size_t i = 0; i < plan->shortfall_count; i++) {
        const struct limit *limit = plan->shortfalls[i].limit;

        if (limit != NULL && is_under(task, limit) && restricts(limit, task->attempt.held))
            return true;
    }
    return !plan->worker_suffices && task->worker == plan->worker;
}

static void gather_candidates(struct plan *plan)
{
    struct task **list = plan->candidates.list;

    EACH_OF(plan->ref->yielding, task)
    {
        if (task->qos->priority >= plan->task->qos->priority || !is_where_room_lacks(plan, task))
            continue;
        if (task->attempt.is_victim) {
            plan->gone.list[plan->gone.count++] = task;
            continue;
        }
        size_t place = plan->candidates.count++;
        for (; place > 0 && is_cheaper(plan->ref, task, list[place - 1]); place--)
            list[place] = list[place - 1];
        list[place] = task;
    }
    plan->first_chosen = plan->gone.count;
}

/* The best set of victims so far. */
struct verdict {
    struct worker *worker; /* NULL until there is one. */
    uint64_t devices;
    u128 work;
    struct tasks victims;
};

/* For a plan that is enough. */
static void keep_if_better(const struct plan *plan, struct verdict *best)
{
    size_t count = plan->gone.count - plan->first_chosen;
    struct claim claim = claim_on(plan->task, plan->worker);
    u128 work = 0;

    for (size_t i = plan->first_chosen; i < plan->gone.count; i++)
        work += work_of(plan->ref, plan->gone.list[i]);
    if (best->worker != NULL &&
        (count != best->victims.count ? count > best->victims.count : work >= best->work))
        return;

    struct room room = plan->worker_suffices
                           ? seen_room(plan->worker, fit_on(plan->ref, claim, plan->worker))
                           : room_after(plan);
    best->worker = plan->worker;
    best->devices = choose_devices(plan->task->request[GPUS], &room, 0);
    best->work = work;
    best->victims.count = count;
    for (size_t i = 0; i < count; i++)
        best->victims.list[i] = plan->gone.list[plan->first_chosen + i];
}

/* Tries every way to add `more` of the candidates from one place on. Gives whether any is enough.
 */
static bool try_sets(struct plan *plan, size_t from, size_t more, struct verdict *best)
{
    bool found = more == 0 && is_enough(plan);

    if (found)
        keep_if_better(plan, best);
    for (size_t i = from; more > 0 && i < plan->candidates.count; i++) {
        plan->gone.list[plan->gone.count++] = plan->candidates.list[i];
        found |= try_sets(plan, i + 1, more - 1, best);
        plan->gone.count--;
    }
    return found;
}

static uint64_t gain_of(struct plan *plan, struct task *task)
{
    uint64_t gain = 0;

    plan->gone.list[plan->gone.count++] = task;
    bool is_last = is_enough(plan);
    plan->gone.count--;
    if (is_last)
        return UINT64_MAX;

    for (const struct shortfall *each = plan->shortfalls;
         each < plan->shortfalls + plan->shortfall_count; each++) {
        u128 part = (u128)lesser(part_of(plan, each, task), still_short(plan, each));

        gain +=
            (uint64_t)((part * GAIN_STEPS + (uint64_t)each->amount - 1) / (uint64_t)each->amount);
    }
    if (gain != 0)
        return 1 + gain;
    return task->worker == plan->worker && task->attempt.devices != 0;
}

static void spare_if_needless(struct plan *plan, struct task *task)
{
    struct tasks *gone = &plan->gone;

    for (size_t i = plan->first_chosen; i < gone->count; i++) {
        if (gone->list[i] != task)
            continue;
        gone->list[i] = gone->list[--gone->count];
        if (!is_enough(plan))
            gone->list[gone->count++] = task;
        return;
    }
}

static void choose_greedily(struct plan *plan, struct verdict *best)
{
    while (!is_enough(plan)) {
        struct task *next = NULL;
        uint64_t most_gain = 0;

        EACH_OF(plan->candidates, task)
        {
            if (!is_gone(plan, task) && (next == NULL || gain_of(plan, task) > most_gain)) {
                next = task;
                most_gain = gain_of(plan, task);
            }
        }
        plan->gone.list[plan->gone.count++] = next;
    }
    for (size_t i = plan->candidates.count; i-- > 0;)
        spare_if_needless(plan, plan->candidates.list[i]);
    keep_if_better(plan, best);
}

static void try_worker(struct reference *ref, const struct task *task, struct worker *worker,
                       bool worker_suffices, struct verdict *best)
{
    struct plan plan = {ref, task, worker, .worker_suffices = worker_suffices};

    if (!worker_suffices)
        find_worker_shortfalls(&plan);
    find_limit_shortfalls(&plan);
    gather_candidates(&plan);
    if (plan.candidates.count > MOST_SEARCHED) {
        ref->rare[RARE_GREEDY_VICTIMS]++;
        choose_greedily(&plan, best);
        return;
    }
    for (size_t count = 0; count <= plan.candidates.count && !try_sets(&plan, 0, count, best);)
        count++;
}

static int64_t latest_start(const struct reference *ref, const struct worker *worker)
{
    int64_t latest = INT64_MIN;

    EACH_ON(worker->tasks, task)
    latest = yields(ref, task) ? greater(latest, task->attempt.started) : latest;
    return latest;
}

static bool is_tried_before(const struct reference *ref, const struct task *task,
                            const struct worker *a, const struct worker *b)
{
    if (a == task->reserved || b == task->reserved)
        return b != task->reserved;
    return latest_start(ref, a) != latest_start(ref, b)
               ? latest_start(ref, a) > latest_start(ref, b)
               : a < b;
}

static struct worker *next_to_try(const struct reference *ref, const struct task *task,
                                  const struct worker *last)
{
    struct worker *next = NULL;

    EACH_WORKER (ref, worker) {
        if (can_preempt_on(ref, task, worker) &&
            (last == NULL || is_tried_before(ref, task, last, worker)) &&
            (next == NULL || is_tried_before(ref, task, worker, next)))
            next = worker;
    }
    return next;
}

void preempt_for(struct reference *ref, struct task *task, struct worker *with_room)
{
    struct verdict best = {0};
    struct worker *worker = NULL;

    if (with_room != NULL)
        try_worker(ref, task, with_room, true, &best);
    for (int i = 0; with_room == NULL && i < WORKERS_TRIED; i++) {
        if ((worker = next_to_try(ref, task, worker)) == NULL)
            break;
        try_worker(ref, task, worker, false, &best);
    }

    end_reservations(ref, task);
    task->promise = best.worker;
    task->promised_devices = best.devices;
    EACH_OF(best.victims, victim)
    {
        victim->attempt.is_victim = true;
        raise_event(ref, LSCHED_EVENT_PREEMPT, victim, victim->worker)->fields.other_task =
            task->id;
    }
    ref->rare[RARE_PROMISE]++;
    ref->rare[RARE_PROMISE_IN_LIMIT] += with_room != NULL;
    ref->rare[RARE_MANY_VICTIMS] += best.victims.count > 1;
}
