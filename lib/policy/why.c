#include "policy/why.h"

#include "index/task_index.h"
#include "index/worker_index.h"
#include "policy/choose.h"
#include "policy/line.h"
#include "policy/placement.h"
#include "policy/refresh.h"
#include "policy/rooms.h"

#define REASON(name) BIT(LSCHED_REASON_##name)

static void report(const struct why_query *query, struct blocker blocker)
{
    if ((query->reasons & BIT(blocker.reason)) != 0)
        query->report(query->context, &blocker);
}

static void report_own_reasons(const struct why_query *query, const struct task *task)
{
    const struct links_part *links = task_part(task, PART_LINKS);
    struct inputs_part *inputs = task_part(task, PART_INPUTS);
    struct blocker blocker = {.scope = LSCHED_SCOPE_TASK, .resource = LSCHED_LACK_NOTHING};

    blocker.reason = LSCHED_REASON_HELD;
    if (task->held)
        report(query, blocker);

    blocker.reason = LSCHED_REASON_NOT_BEFORE;
    blocker.until_ns = task_timer(query->policy->books, task);
    if (blocker.until_ns != 0)
        report(query, blocker);

    blocker.reason = LSCHED_REASON_DEPENDENCY;
    blocker.until_ns = 0;
    for (size_t i = 0; links != NULL && i < links->part.count; i++) {
        blocker.other_task = links->dependencies[i].on;
        if (blocker.other_task != 0)
            report(query, blocker);
    }

    blocker.reason = LSCHED_REASON_DATA;
    blocker.other_task = 0;
    if (inputs == NULL)
        return;
    FOR_EACH_INPUT (input, inputs) {
        blocker.data = input->data->link.id;
        if (input_is_missing(input))
            report(query, blocker);
    }
}

static void report_bound(const struct why_query *query, const struct qos *qos,
                         enum lsched_scope scope, uint32_t resource, int64_t needed, int64_t bound)
{
    if (scope == LSCHED_SCOPE_QOS_MAX ? needed > bound : needed < bound)
        report(query, (struct blocker){.reason = LSCHED_REASON_TOO_LARGE,
                                       .scope = scope,
                                       .resource = resource,
                                       .needed = needed,
                                       .available = bound,
                                       .total = bound,
                                       .qos = qos});
}

static void report_bounds(const struct why_query *query, const struct qos *qos,
                          const struct amounts *request, int64_t time_limit)
{
    const struct qos_settings *set = &qos->set;

    FOR_EACH_BIT (r, set->max_request.stated)
        report_bound(query, qos, LSCHED_SCOPE_QOS_MAX, r, request->of[r], set->max_request.of[r]);
    if (set->max_time_limit != 0)
        report_bound(query, qos, LSCHED_SCOPE_QOS_MAX, LSCHED_LACK_TIME, time_limit,
                     set->max_time_limit);
    FOR_EACH_BIT (r, set->min_request.nonzero)
        report_bound(query, qos, LSCHED_SCOPE_QOS_MIN, r, request->of[r], set->min_request.of[r]);
}

static struct blocker blocker_in(const struct quota *quota, uint32_t resource, int64_t needed)
{
    int64_t total = limit_total(quota->limit, resource);

    return (struct blocker){.reason = LSCHED_REASON_TOO_LARGE,
                            .scope = quota->scope,
                            .resource = resource == SLOTS ? LSCHED_LACK_SLOT : resource,
                            .needed = needed,
                            .available = total,
                            .total = total,
                            .qos = quota->qos,
                            .account =
                                quota->scope != LSCHED_SCOPE_SCHEDULER ? quota->account : NULL};
}

/* The owner of the limit's own reservation, else that of the oldest claim, that keeps some of a
 * resource from the task. */
static uint64_t keeper_in(const struct books *books, const struct quota *quota,
                          const struct limit_sight *sight, const struct task *task,
                          uint32_t resource)
{
    const struct reservation *keeper = sight->room.reservation;

    if (keeper != NULL && task_need(keeper->owner, resource) > 0)
        return keeper->owner->link.id;
    keeper = NULL;
    LIST_FOR_EACH (struct tier, tier, &quota->forecast->tiers, link) {
        LIST_FOR_EACH (struct stake, stake, &tier->claims, of_tier) {
            const struct reservation *claim = stake->of.reservation;

            if (task_need(claim->owner, resource) > 0 &&
                !task_outranks(books, task, claim->owner) &&
                (keeper == NULL || claim->serial < keeper->serial))
                keeper = claim;
        }
    }
    return reserved_for(keeper);
}

static void report_quota(const struct why_query *query, const struct quota *quota,
                         const struct task *task)
{
    struct limit_sight sight;

    lsched__limit_sight(query->policy, quota, task, &sight);
    FOR_EACH_BIT (r, sight.room.limited & (task->nonzero | BIT(SLOTS))) {
        struct blocker blocker = blocker_in(quota, r, task_need(task, r));
        int64_t plain = max64(0, sight.room.plain[r]), seen = max64(0, room_seen(&sight, r));

        if (blocker.needed <= seen)
            continue;
        if (blocker.needed <= blocker.total) {
            blocker.reason =
                blocker.needed > plain ? LSCHED_REASON_LIMIT : LSCHED_REASON_RESERVATION;
            blocker.available = seen;
            if (seen < plain && !query->brief)
                blocker.other_task = keeper_in(query->policy->books, quota, &sight, task, r);
        }
        report(query, blocker);
    }
}

static void keep_first(void *context, const struct blocker *blocker)
{
    struct blocker *first = context;

    if (first->reason == 0)
        *first = *blocker;
}

bool lsched__why_too_large(const struct task_class *task_class, const struct amounts *request,
                           int64_t time_limit, struct blocker *blocker)
{
    struct why_query query = {
        .report = keep_first, .context = blocker, .reasons = REASON(TOO_LARGE)};

    *blocker = (struct blocker){0};
    report_bounds(&query, task_class->qos, request, time_limit);
    FOR_EACH_QUOTA (quota, task_class) {
        FOR_EACH_BIT (r, limited_by(quota->limit)) {
            struct blocker found = blocker_in(quota, r, r == SLOTS ? 1 : request->of[r]);

            if (found.needed > found.total)
                report(&query, found);
        }
    }
    return blocker->reason != 0;
}

/* What a worker can lack beside resources. */
enum {
    LACKS_SOLE_USE = LSCHED_MAX_RESOURCES,
    LACKS_POOL_SLOT,
    LACKS_RETRIEVAL
};

static uint32_t lacking(const struct room *room, const struct claim *claim)
{
    uint32_t lacks = room->closed || (claim->exclusive && !room->idle) ? BIT(LACKS_SOLE_USE) : 0;

    FOR_EACH_BIT (r, claim->amounts.nonzero)
        lacks |= claim->amounts.of[r] > room->of[r] ? BIT(r) : 0;
    return lacks;
}

/* How near a task comes to starting on some worker. Later stages are nearer. */
enum stage {
    NOT_ADMITTED,
    NOT_MATCHING,
    TOO_SMALL,
    TOO_BUSY,
    RESERVED,
    VETOED,
    HAS_ROOM
};

struct approach {
    enum stage stage;
    struct worker *worker;
    uint32_t lacks;
    struct claim claim;
    struct room room; /* In which it lacks those. */
};

static bool is_too_small(const struct books *books, const struct task *task,
                         struct approach *approach)
{
    lsched__room_in_total(books, approach->worker, &approach->room);
    task_claim_on(books, task, NULL, &approach->claim);
    approach->lacks = lacking(&approach->room, &approach->claim);
    if (approach->lacks != 0 || approach->worker->max_request.stated == 0)
        return approach->lacks != 0;
    task_claim(task, &approach->claim);
    room_cap(&approach->room, approach->worker);
    approach->lacks = lacking(&approach->room, &approach->claim);
    return approach->lacks != 0;
}

static void approach_worker(const struct policy *policy, const struct task *task,
                            struct worker *worker, struct approach *approach)
{
    const struct books *books = policy->books;

    approach->worker = worker;
    approach->lacks = 0;
    approach->stage = NOT_ADMITTED;
    if (worker == NULL || !lsched__selector_admits(books, task->class->selector, worker))
        return;
    approach->stage = NOT_MATCHING;
    if (worker->draining || time_after(books->now, task_stay(task)) > worker->end_ns)
        return;
    approach->stage = TOO_SMALL;
    if (is_too_small(books, task, approach))
        return;

    task_claim_on(books, task, worker, &approach->claim);
    if (lsched__fit_on(policy, task, worker, &approach->claim, &approach->room) != FITS_NOT) {
        approach->stage =
            worker_is_open(worker) && !is_declined(books, task, worker) ? HAS_ROOM : VETOED;
        return;
    }
    plain_room(policy, worker, &approach->room);
    approach->lacks = lacking(&approach->room, &approach->claim) |
                      (has_slots_for(books, task, worker, 1) ? 0 : BIT(LACKS_POOL_SLOT)) |
                      (worker_is_clogged(worker) ? BIT(LACKS_RETRIEVAL) : 0);
    approach->stage = approach->lacks != 0 ? TOO_BUSY : RESERVED;
}

/* The search for the worker that comes closest. */
struct tour {
    struct policy *policy;
    const struct task *task;
    enum stage good_enough;
    struct approach closest;
    size_t reserved; /* Workers that got as far as that stage. */
};

static bool visit(void *context, struct worker *worker)
{
    struct tour *tour = context;
    struct approach next;

    approach_worker(tour->policy, tour->task, worker, &next);
    tour->reserved += next.stage == RESERVED;
    if (next.stage > tour->closest.stage ||
        (next.stage == tour->closest.stage &&
         __builtin_popcount(next.lacks) < __builtin_popcount(tour->closest.lacks)))
        tour->closest = next;
    return tour->closest.stage >= tour->good_enough;
}

/* Has the index lead to a worker at the nearest stage. False if that is before TOO_BUSY. */
static bool take_short_cut(struct why_query *query, struct tour *tour)
{
    struct index *index = &tour->policy->index;
    const struct task *task = tour->task;
    struct worker *worker = lsched__choose_worker(tour->policy, task);
    struct worker_query among = {task, lsched__index_tag(index, task), VIEW_PLAIN, .accepts = visit,
                                 .context = tour};

    if (worker != NULL)
        return visit(tour, worker);
    if (among.tag == NULL)
        return false;
    tour->good_enough = query->some_are_paused || task_has(task, PART_DECLINES) ? VETOED : RESERVED;
    lsched__worker_find(index, &among);
    tour->good_enough = TOO_BUSY;
    among.view = VIEW_TOTAL;
    if (tour->closest.stage < TOO_BUSY)
        lsched__worker_find(index, &among);
    tour->good_enough = TOO_SMALL;
    return tour->closest.stage >= TOO_BUSY;
}

static void approach_workers(struct why_query *query, struct tour *tour)
{
    struct policy *policy = query->policy;
    const struct task *task = tour->task;
    const struct selector *selector = task->class->selector;
    const struct reservation *own = task_reservation(task);

    if (query->worker != NULL || selector->worker_id != 0) {
        visit(tour, query->worker != NULL ? query->worker
                                          : worker_find(policy->books, selector->worker_id));
        return;
    }
    if (own != NULL && visit(tour, own->worker))
        return;
    /* Between a paused worker and one that declined it, only the scan finds the closest. */
    if (query->brief && !(query->some_are_paused && task_has(task, PART_DECLINES)) &&
        (take_short_cut(query, tour) || selector == query->admits_none))
        return;
    LIST_FOR_EACH (struct worker, worker, &policy->books->workers_by_age, by_age) {
        if ((own == NULL || worker != own->worker) && visit(tour, worker))
            return;
    }
    if (tour->closest.stage == NOT_ADMITTED)
        query->admits_none = selector;
}

/* Says who has the first claim on the worker, once it has room. */
static void add_who_is_ahead(const struct why_query *query, const struct task *task,
                             struct worker *worker, struct blocker *blocker)
{
    const struct books *books = query->policy->books;
    const struct task *ahead;

    blocker->is_reserved_for_it = worker->reservation != NULL && worker->reservation->owner == task;
    blocker->other_task = reserved_for(reserved_against(worker, task));
    if (blocker->is_reserved_for_it || !lsched__task_is_eligible(task) ||
        (ahead = lsched__first_in_line(query->policy, worker, task)) == NULL)
        return;

    const struct share *theirs = &ahead->class->account->own, *ours = &task->class->account->own;
    blocker->task_ahead = ahead->link.id;
    if (books->fair_share && theirs != ours &&
        task_qos_priority(ahead) == task_qos_priority(task)) {
        climb_to_siblings(&theirs, &ours);
        blocker->account_ahead = account_of(theirs);
    }
}

static void report_lacks(const struct why_query *query, const struct task *task,
                         const struct approach *closest)
{
    const struct worker *worker = closest->worker;

    FOR_EACH_BIT (r, closest->lacks) {
        struct blocker blocker = {.reason = closest->stage == TOO_SMALL ? LSCHED_REASON_TOO_LARGE
                                                                        : LSCHED_REASON_CAPACITY,
                                  .scope = LSCHED_SCOPE_WORKER,
                                  .resource = LSCHED_LACK_SOLE_USE,
                                  .worker = worker->link.id};

        if (r < LSCHED_MAX_RESOURCES) {
            blocker.resource = r;
            blocker.needed = closest->claim.amounts.of[r];
            blocker.available = closest->room.of[r];
            blocker.total = worker->total.of[r];
        } else if (r == LACKS_POOL_SLOT) {
            const struct pool *pool = task->class->selector->pool;

            blocker.resource = LSCHED_LACK_POOL_SLOT;
            blocker.needed = 1;
            blocker.total = lsched__slots_find(query->policy->books, pool, worker)->total;
            blocker.name = pool->name;
        } else if (r == LACKS_RETRIEVAL) {
            blocker.resource = LSCHED_LACK_RETRIEVAL;
            blocker.total = (int64_t)worker->max_unretrieved;
        }
        if (closest->lacks >> r == 1 && closest->stage == TOO_BUSY && !query->brief)
            add_who_is_ahead(query, task, closest->worker, &blocker);
        report(query, blocker);
    }
}

static void report_vetoes(const struct why_query *query, const struct task *task,
                          const struct worker *worker, struct blocker blocker)
{
    const struct books *books = query->policy->books;
    const struct decline *decline = lsched__decline_find(books, task, worker);

    blocker.reason = LSCHED_REASON_PAUSED;
    LIST_FOR_EACH (struct pause, pause, &worker->pauses, link) {
        blocker.name = pause->reason;
        blocker.until_ns = alarm_time(books, &pause->end);
        report(query, blocker);
    }
    if (decline != NULL) {
        blocker.reason = LSCHED_REASON_DECLINED;
        blocker.name = NULL;
        blocker.until_ns = alarm_time(books, &decline->end);
        report(query, blocker);
    }
}

static void report_workers(struct why_query *query, const struct task *task)
{
    const struct task *head = query->stalled_head;
    struct blocker blocker = {.reason = LSCHED_REASON_RESERVATION,
                              .scope = LSCHED_SCOPE_WORKER,
                              .resource = LSCHED_LACK_NOTHING};
    struct tour tour = {.policy = query->policy, .task = task, .good_enough = HAS_ROOM};
    const struct approach *closest = &tour.closest;

    approach_workers(query, &tour);
    if (closest->stage <= NOT_MATCHING) {
        blocker.reason = LSCHED_REASON_NO_MATCHING_WORKER;
        blocker.some_worker_admitted = closest->stage == NOT_MATCHING;
        report(query, blocker);
    } else if (closest->stage <= TOO_BUSY) {
        report_lacks(query, task, closest);
    } else if (closest->stage == RESERVED) {
        blocker.worker = closest->worker->link.id;
        blocker.other_task = reserved_for(closest->worker->reservation);
        blocker.other_workers = tour.reserved - 1;
        report(query, blocker);
    } else if (closest->stage == VETOED) {
        blocker.worker = closest->worker->link.id;
        report_vetoes(query, task, closest->worker, blocker);
    } else if (head != NULL && task_before(query->policy->books, head, task)) {
        blocker.other_task = head->link.id;
        report(query, blocker);
    }
}

static bool can_start(struct policy *policy, const struct task *task)
{
    return fit_in_limits(policy, task) >= LIMITS_IF_BORROWING &&
           lsched__choose_worker(policy, task) != NULL;
}

void lsched__why(struct why_query *query, const struct task *task)
{
    const uint32_t of_workers = REASON(NO_MATCHING_WORKER) | REASON(TOO_LARGE) | REASON(CAPACITY) |
                                REASON(RESERVATION) | REASON(PAUSED) | REASON(DECLINED);
    struct amounts request;

    if (query->policy->index.effort.failed)
        return;
    if (task_has_promise(task) && query->worker == NULL && !can_start(query->policy, task)) {
        report(query, (struct blocker){.reason = LSCHED_REASON_PREEMPTION,
                                       .scope = LSCHED_SCOPE_WORKER,
                                       .resource = LSCHED_LACK_NOTHING,
                                       .worker = task_reservation(task)->worker->link.id});
        return;
    }
    task_request(task, &request);
    report_own_reasons(query, task);
    report_bounds(query, task->class->qos, &request, task->time_limit);
    FOR_EACH_QUOTA (quota, task->class) {
        if (limit_restricts(quota->limit))
            report_quota(query, quota, task);
    }
    /* With a local input nowhere, to add that no worker has it would say nothing new. */
    if ((query->reasons & of_workers) != 0 &&
        (task->class->selector->local_input_count == 0 || !task_waits_for(task, PART_INPUTS)))
        report_workers(query, task);
}

static const struct task *find_stalled_head(struct policy *policy)
{
    const struct task *head = lsched__find_head(policy, NULL);

    return head != NULL && lsched__choose_worker(policy, head) == NULL &&
                   !lsched__has_worker_to_preempt(policy, head)
               ? head
               : NULL;
}

bool lsched__why_query_open(struct why_query *query, struct policy *policy)
{
    query->policy = policy;
    query->visits = policy->index.effort.visits;
    if (!lsched__refresh(policy)) {
        lsched__why_query_close(query);
        return false;
    }
    if (policy->order == LSCHED_ORDER_STRICT && query->worker == NULL)
        query->stalled_head = find_stalled_head(policy);
    LIST_FOR_EACH (struct worker, worker, &policy->books->workers_by_age, by_age) {
        if (!query->brief || query->some_are_paused)
            break;
        query->some_are_paused = !list_is_empty(&worker->pauses);
    }
    return true;
}

/* A question must not show in the statistics. */
bool lsched__why_query_close(struct why_query *query)
{
    query->policy->index.effort.visits = query->visits;
    return index_drop_if_failed(&query->policy->index);
}
