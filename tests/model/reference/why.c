/* "What `why` reports". */
#include "model/reference/reference.h"

static struct reason *add(struct reasons *reasons, uint32_t reason, uint32_t scope)
{
    struct reason *added = &reasons->list[reasons->count++];

    *added = (struct reason){.reason = reason, .scope = scope, .resource = LSCHED_LACK_NOTHING};
    return added;
}

static void set_amounts(struct reason *reason, int resource, int64_t needed, int64_t available,
                        int64_t total)
{
    reason->resource = resource == SLOTS ? LSCHED_LACK_SLOT : (uint32_t)resource;
    reason->needed = needed;
    reason->available = available;
    reason->total = total;
}

static void add_own_reasons(const struct reference *ref, const struct task *task,
                            struct reasons *reasons)
{
    if (task->on_hold)
        add(reasons, LSCHED_REASON_HELD, LSCHED_SCOPE_TASK);
    if (task->not_before > ref->now)
        add(reasons, LSCHED_REASON_NOT_BEFORE, LSCHED_SCOPE_TASK)->until = task->not_before;
    for (size_t i = 0; i < task->dependency_count; i++) {
        const struct task *other = task->dependencies[i];
        if (other->state != LSCHED_TASK_DONE)
            add(reasons, LSCHED_REASON_DEPENDENCY, LSCHED_SCOPE_TASK)->other_task = other->id;
    }
    EACH_INPUT(task, input)
    {
        if (is_missing(input))
            add(reasons, LSCHED_REASON_DATA, LSCHED_SCOPE_TASK)->data = input->data->id;
    }
}

static void add_bound(struct reasons *reasons, const struct qos *qos, uint32_t scope, int resource,
                      int64_t needed, int64_t bound)
{
    struct reason *reason = add(reasons, LSCHED_REASON_TOO_LARGE, scope);

    set_amounts(reason, resource, needed, bound, bound);
    reason->qos = qos;
}

static void add_qos_bounds(const struct task *task, struct reasons *reasons)
{
    const struct qos *qos = task->qos;

    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] > qos->max_request[r])
            add_bound(reasons, qos, LSCHED_SCOPE_QOS_MAX, r, task->request[r], qos->max_request[r]);
    }
    if (qos->max_time_limit != 0 && task->time_limit > qos->max_time_limit)
        add_bound(reasons, qos, LSCHED_SCOPE_QOS_MAX, LSCHED_LACK_TIME, task->time_limit,
                  qos->max_time_limit);
    for (int r = 0; r < RESOURCES; r++) {
        if (task->request[r] < qos->min_request[r])
            add_bound(reasons, qos, LSCHED_SCOPE_QOS_MIN, r, task->request[r], qos->min_request[r]);
    }
}

static void add_limit(const struct reference *ref, const struct task *task,
                      const struct limit *limit, struct reasons *reasons)
{
    for (int r = 0; r <= SLOTS; r++) {
        if (limit->total[r] == UNLIMITED)
            continue;

        struct sight sight = sight_in(ref, limit, task, r);
        int64_t needed = task->request[r], available = at_least_zero(sight.seen);
        if (needed <= available)
            continue;

        struct reason *reason = add(reasons, LSCHED_REASON_RESERVATION, limit->scope);
        if (needed > limit->total[r]) {
            reason->reason = LSCHED_REASON_TOO_LARGE;
            available = limit->total[r];
        } else if (needed > sight.plain) {
            reason->reason = LSCHED_REASON_LIMIT;
        }
        if (available < sight.plain)
            reason->other_task = sight.keeper->id;
        set_amounts(reason, r, needed, available, limit->total[r]);
        reason->qos = limit->qos;
        reason->account = limit->account;
    }
}

/* How near a task comes to starting on one worker. Later stages are nearer. */
struct approach {
    enum {
        NOT_MATCHING,
        TOO_SMALL,
        TOO_BUSY,
        RESERVED,
        VETOED,
        HAS_ROOM
    } stage;
    const struct worker *worker;
    size_t lack_count;
    struct reason lacks[RESOURCES + 3];
};

static struct reason *add_lack(struct approach *approach, uint32_t resource)
{
    struct reason *lack = &approach->lacks[approach->lack_count++];

    *lack = (struct reason){.reason = approach->stage == TOO_SMALL ? LSCHED_REASON_TOO_LARGE
                                                                   : LSCHED_REASON_CAPACITY,
                            .scope = LSCHED_SCOPE_WORKER,
                            .resource = resource,
                            .worker = approach->worker->id};
    return lack;
}

static void add_lacking_amounts(struct approach *approach, struct claim claim,
                                const int64_t room[RESOURCES])
{
    for (int r = 0; r < RESOURCES; r++) {
        if (claimed(claim, r) > room[r])
            set_amounts(add_lack(approach, 0), r, claimed(claim, r), room[r],
                        approach->worker->total[r]);
    }
}

static void add_lacking_room(const struct reference *ref, const struct task *task,
                             struct approach *approach)
{
    const struct worker *worker = approach->worker;

    add_lacking_amounts(approach, claim_on(task, worker), worker->plain.amount);
    if (lacks_sole_use(task, &worker->plain))
        add_lack(approach, LSCHED_LACK_SOLE_USE);
    if (!has_slots_for(worker, task, 1)) {
        struct reason *lack = add_lack(approach, LSCHED_LACK_POOL_SLOT);

        lack->needed = 1;
        lack->total = worker->slots[task->pool].total;
        lack->name = ref->pools[task->pool];
    }
    if (is_clogged(worker))
        add_lack(approach, LSCHED_LACK_RETRIEVAL)->total = (int64_t)worker->max_unretrieved;
}

static void approach_worker(const struct reference *ref, const struct task *task,
                            const struct worker *worker, struct approach *approach)
{
    approach->worker = worker;
    approach->lack_count = 0;
    approach->stage = NOT_MATCHING;
    if (worker->draining || !admits(worker, task) || !lasts_for(ref, worker, task))
        return;

    approach->stage = TOO_SMALL;
    add_lacking_amounts(approach, claim_on(task, NULL), worker->whole.amount);
    if (approach->lack_count == 0)
        add_lacking_amounts(approach, bare_claim(task), worker->max_request);
    if (approach->lack_count != 0)
        return;

    if (fit_on(ref, claim_on(task, worker), worker) != FITS_NOT) {
        approach->stage = is_open(worker) && find_decline(task, worker) == NULL ? HAS_ROOM : VETOED;
        return;
    }
    approach->stage = TOO_BUSY;
    add_lacking_room(ref, task, approach);
    if (approach->lack_count == 0)
        approach->stage = RESERVED;
}

static bool is_nearer(const struct task *task, const struct approach *a, const struct approach *b)
{
    if (a->stage != b->stage)
        return a->stage > b->stage;
    if (a->lack_count != b->lack_count)
        return a->lack_count < b->lack_count;
    return a->worker == task->reserved || a->worker == task->promise;
}

static void add_who_is_ahead(const struct reference *ref, const struct task *task,
                             const struct worker *worker, struct reason *reason)
{
    struct line line = {.worker = worker, .room = worker->potential, .before = task};
    const struct task *owner = owner_against(worker, task), *ahead;

    reason->other_task = owner == NULL ? 0 : owner->id;
    if (task->reserved == worker || !is_eligible(ref, task) ||
        (ahead = first_in_line(ref, &line)) == NULL)
        return;
    reason->task_ahead = ahead->id;
    if (ahead->qos->priority == task->qos->priority && !are_peers(ref, ahead, task))
        reason->account_ahead = branch_of(ref, ahead->account, task->account).account;
}

static struct reason *add_at(struct reasons *reasons, uint32_t kind, const struct worker *worker)
{
    struct reason *reason = add(reasons, kind, LSCHED_SCOPE_WORKER);

    reason->worker = worker == NULL ? 0 : worker->id;
    return reason;
}

static void add_vetoes(const struct task *task, const struct worker *worker,
                       struct reasons *reasons)
{
    const struct decline *decline = find_decline(task, worker);

    for (size_t i = 0; i < worker->pause_count; i++) {
        struct reason *reason = add_at(reasons, LSCHED_REASON_PAUSED, worker);

        reason->name = worker->pauses[i].reason;
        reason->until = worker->pauses[i].until;
    }
    if (decline != NULL)
        add_at(reasons, LSCHED_REASON_DECLINED, worker)->until = decline->until;
}

static void add_worker_reasons(const struct reference *ref, const struct task *task,
                               const struct task *head, struct reasons *reasons)
{
    struct approach closest = {.stage = NOT_MATCHING}, next;

    EACH_WORKER (ref, worker) {
        approach_worker(ref, task, worker, &next);
        if (is_nearer(task, &next, &closest))
            closest = next;
    }

    for (size_t i = 0; i < closest.lack_count; i++)
        reasons->list[reasons->count++] = closest.lacks[i];
    if (closest.stage == NOT_MATCHING)
        add_at(reasons, LSCHED_REASON_NO_MATCHING_WORKER, NULL);
    else if (closest.stage == TOO_BUSY)
        add_who_is_ahead(ref, task, closest.worker, &reasons->list[reasons->count - 1]);
    else if (closest.stage == RESERVED)
        add_at(reasons, LSCHED_REASON_RESERVATION, closest.worker)->other_task =
            closest.worker->reservation.owner->id;
    else if (closest.stage == VETOED)
        add_vetoes(task, closest.worker, reasons);
    else if (closest.stage == HAS_ROOM && head != NULL && ranks_before(ref, head, task))
        add_at(reasons, LSCHED_REASON_RESERVATION, NULL)->other_task = head->id;
}

static bool has_local_inputs_and_lacks_data(const struct task *task)
{
    bool has_local = false, lacks_data = false;

    EACH_INPUT(task, input)
    {
        has_local |= input->local;
        lacks_data |= is_missing(input);
    }
    return has_local && lacks_data;
}

void ref_task_why(const struct reference *ref, const struct task *task, const struct task *head,
                  struct reasons *reasons)
{
    reasons->count = 0;
    if (task->state != LSCHED_TASK_QUEUED)
        return;
    if (task->promise != NULL && (fit_in_limits(ref, task, task->request) == LIMITS_BLOCK ||
                                  choose_worker(ref, task, NULL) == NULL)) {
        add_at(reasons, LSCHED_REASON_PREEMPTION, task->promise);
        return;
    }

    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);
    add_own_reasons(ref, task, reasons);
    add_qos_bounds(task, reasons);
    for (size_t i = 0; i < count; i++)
        add_limit(ref, task, limits[i], reasons);
    if (!has_local_inputs_and_lacks_data(task))
        add_worker_reasons(ref, task, head, reasons);
}
