#include "policy/why.h"

#include "index/blocked_queues.h"
#include "index/index.h"
#include "index/search.h"
#include "index/worker_index.h"
#include "policy/reservation.h"

#define REASON(name) BIT(LSCHED_REASON_##name)

static void report(const struct why_query *why_query, struct blocker blocker)
{
    if ((why_query->reasons & BIT(blocker.reason)) != 0)
        why_query->report(why_query->context, &blocker);
}

static void report_own_reasons(const struct why_query *why_query, const struct task *task)
{
    struct blocker blocker = {.scope = LSCHED_SCOPE_TASK, .resource = LSCHED_LACK_NOTHING};

    blocker.reason = LSCHED_REASON_HELD;
    if (task->held)
        report(why_query, blocker);

    blocker.reason = LSCHED_REASON_NOT_BEFORE;
    blocker.until_ns = task_timer(why_query->queue->books, task);
    if (blocker.until_ns != 0)
        report(why_query, blocker);

    blocker.reason = LSCHED_REASON_DEPENDENCY;
    blocker.until_ns = 0;
    for (size_t i = 0; task->extras != NULL && i < task->extras->dependency_count; i++) {
        blocker.other_task = task->extras->dependencies[i].on;
        if (blocker.other_task != 0)
            report(why_query, blocker);
    }
}

static void report_bound(const struct why_query *why_query, const struct qos *qos,
                         enum lsched_scope scope, uint32_t resource, int64_t needed, int64_t bound)
{
    if (scope == LSCHED_SCOPE_QOS_MAX ? needed > bound : needed < bound)
        report(why_query, (struct blocker){.reason = LSCHED_REASON_TOO_LARGE,
                                           .scope = scope,
                                           .resource = resource,
                                           .needed = needed,
                                           .available = bound,
                                           .total = bound,
                                           .qos = qos});
}

static void report_bounds(const struct why_query *why_query, const struct qos *qos,
                          const struct amounts *request, int64_t time_limit)
{
    const struct qos_settings *set = &qos->set;

    FOR_EACH_BIT (r, set->max_request.stated)
        report_bound(why_query, qos, LSCHED_SCOPE_QOS_MAX, r, request->of[r],
                     set->max_request.of[r]);
    if (set->max_time_limit != 0)
        report_bound(why_query, qos, LSCHED_SCOPE_QOS_MAX, LSCHED_LACK_TIME, time_limit,
                     set->max_time_limit);
    FOR_EACH_BIT (r, set->min_request.nonzero)
        report_bound(why_query, qos, LSCHED_SCOPE_QOS_MIN, r, request->of[r],
                     set->min_request.of[r]);
}

/* `blocker` has the resource, what is needed, the total, and the plain room as available. */
static void report_shortage(const struct why_query *why_query, const struct quota *quota,
                            struct blocker blocker, int64_t kept)
{
    blocker.scope = quota->scope;
    blocker.qos = quota->qos;
    blocker.account = quota->scope != LSCHED_SCOPE_SCHEDULER ? quota->account : NULL;
    if (blocker.needed > blocker.total) {
        blocker.reason = LSCHED_REASON_TOO_LARGE;
        blocker.available = blocker.total;
    } else if (blocker.needed > blocker.available - kept) {
        blocker.reason =
            blocker.needed > blocker.available ? LSCHED_REASON_LIMIT : LSCHED_REASON_RESERVATION;
        if (kept > 0 && blocker.available > 0)
            blocker.other_task = quota->hold.task->link.id;
        blocker.available = max64(0, blocker.available - kept);
    } else {
        return;
    }
    report(why_query, blocker);
}

static void report_quota(const struct why_query *why_query, const struct quota *quota,
                         const struct amounts *request, bool bound_by_hold)
{
    const struct limit *limit = quota->limit;

    FOR_EACH_BIT (r, limit->most.stated & request->nonzero)
        report_shortage(why_query, quota,
                        (struct blocker){.resource = r,
                                         .needed = request->of[r],
                                         .available = quota_room(quota, r),
                                         .total = limit->most.of[r]},
                        bound_by_hold ? task_amount(quota->hold.task, r) : 0);
    if (limit->max_running != UNLIMITED)
        report_shortage(why_query, quota,
                        (struct blocker){.resource = LSCHED_LACK_SLOT,
                                         .needed = 1,
                                         .available = quota_slots(quota),
                                         .total = limit->max_running},
                        bound_by_hold);
}

static void keep_first(void *context, const struct blocker *blocker)
{
    struct blocker *first = context;

    if (first->reason == 0)
        *first = *blocker;
}

bool lsched__why_too_large(const struct task_class *class, const struct amounts *request,
                           int64_t time_limit, struct blocker *blocker)
{
    struct why_query why_query = {
        .report = keep_first, .context = blocker, .reasons = REASON(TOO_LARGE)};

    *blocker = (struct blocker){0};
    report_bounds(&why_query, class->qos, request, time_limit);
    FOR_EACH_QUOTA (quota, class)
        report_quota(&why_query, quota, request, false);
    return blocker->reason != 0;
}

/* The bits of what a room lacks, with sole use as the one after the resources. */
static uint32_t lacking(const struct room *room, const struct amounts *request, bool exclusive)
{
    uint32_t lacks = room->closed || (exclusive && !room->idle) ? BIT(LSCHED_MAX_RESOURCES) : 0;

    FOR_EACH_BIT (r, request->nonzero)
        lacks |= request->of[r] > room->of[r] ? BIT(r) : 0;
    return lacks;
}

/* How near a task comes to starting on some worker. Later stages are nearer. */
enum stage {
    NOT_ADMITTED,
    NOT_MATCHING,
    TOO_SMALL,
    TOO_BUSY,
    RESERVED,
    HAS_ROOM
};

struct approach {
    enum stage stage;
    const struct worker *worker;
    uint32_t lacks;
    struct room room; /* In which it lacks those. */
};

static void approach_worker(const struct why_query *why_query, const struct task *task,
                            const struct amounts *request, const struct worker *worker,
                            struct approach *approach)
{
    const struct queue *queue = why_query->queue;

    approach->worker = worker;
    approach->lacks = 0;
    approach->stage = NOT_ADMITTED;
    if (worker == NULL || !selector_admits(task->class->selector, worker))
        return;
    approach->stage = NOT_MATCHING;
    if (!worker_takes(worker, queue->books->now, task_time_limit(task)))
        return;

    approach->stage = TOO_SMALL;
    lsched__worker_capacity(queue->books, worker, &approach->room);
    approach->lacks = lacking(&approach->room, request, task->exclusive);
    if (approach->lacks != 0)
        return;

    approach->stage = TOO_BUSY;
    worker_room(queue->books, worker, &approach->room);
    approach->lacks = lacking(&approach->room, request, task->exclusive);
    if (approach->lacks != 0)
        return;

    approach->stage = HAS_ROOM;
    if (worker == queue->reserved_worker &&
        !room_fits(lsched__reservation_room_seen(queue, &why_query->view, task), request,
                   task->exclusive))
        approach->stage = RESERVED;
}

/* Asks the index whether some worker but the reserved one has room. False if it cannot tell. */
static bool index_knows(struct queue *queue, const struct task *task, bool *some_has_room)
{
    if (!queue->built || (task_dimensions(task) & ~queue->dimensions) != 0)
        return false;
    if (lsched__worker_index_get(queue, task->class->selector) != NULL)
        *some_has_room = lsched__worker_index_first_fit(queue, task, FREE) != NULL;
    return index_drop_if_failed(queue);
}

static void approach_workers(const struct why_query *why_query, const struct task *task,
                             const struct amounts *request, struct approach *closest)
{
    struct queue *queue = why_query->queue;
    uint64_t pinned_to = task->class->selector->worker_id;
    enum stage good_enough = HAS_ROOM;
    bool some_has_room = false;

    approach_worker(why_query, task, request, worker_find(queue->books, pinned_to), closest);
    if (pinned_to != 0)
        return;
    if (why_query->brief && index_knows(queue, task, &some_has_room)) {
        good_enough = TOO_BUSY;
        approach_worker(why_query, task, request, queue->reserved_worker, closest);
        if (some_has_room)
            closest->stage = HAS_ROOM;
    }
    LIST_FOR_EACH (struct worker, worker, &queue->books->workers_by_age, by_age) {
        struct approach next;

        if (closest->stage >= good_enough)
            return;
        approach_worker(why_query, task, request, worker, &next);
        if (next.stage > closest->stage ||
            (next.stage == closest->stage &&
             __builtin_popcount(next.lacks) < __builtin_popcount(closest->lacks)))
            *closest = next;
    }
}

static void report_lacks(const struct why_query *why_query, const struct amounts *request,
                         const struct approach *closest)
{
    FOR_EACH_BIT (r, closest->lacks) {
        struct blocker blocker = {.reason = closest->stage == TOO_SMALL ? LSCHED_REASON_TOO_LARGE
                                                                        : LSCHED_REASON_CAPACITY,
                                  .scope = LSCHED_SCOPE_WORKER,
                                  .resource = LSCHED_LACK_SOLE_USE,
                                  .worker = closest->worker->link.id};

        if (r < LSCHED_MAX_RESOURCES) {
            blocker.resource = r;
            blocker.needed = request->of[r];
            blocker.available = closest->room.of[r];
            blocker.total = closest->worker->total.of[r];
        }
        report(why_query, blocker);
    }
}

static void report_workers(const struct why_query *why_query, const struct task *task,
                           const struct amounts *request)
{
    const struct task *head = why_query->stalled_head;
    struct blocker blocker = {.reason = LSCHED_REASON_RESERVATION,
                              .scope = LSCHED_SCOPE_WORKER,
                              .resource = LSCHED_LACK_NOTHING};
    struct approach closest;

    approach_workers(why_query, task, request, &closest);
    if (closest.stage <= NOT_MATCHING) {
        blocker.reason = LSCHED_REASON_NO_MATCHING_WORKER;
        blocker.some_worker_admitted = closest.stage == NOT_MATCHING;
        report(why_query, blocker);
    } else if (closest.stage <= TOO_BUSY) {
        report_lacks(why_query, request, &closest);
    } else if (closest.stage == RESERVED) {
        blocker.worker = closest.worker->link.id;
        blocker.other_task = why_query->queue->worker_hold.task->link.id;
        report(why_query, blocker);
    } else if (head != NULL && task_before(why_query->queue->books, head, task)) {
        blocker.other_task = head->link.id;
        report(why_query, blocker);
    }
}

void lsched__why(struct why_query *why_query, const struct task *task)
{
    const uint32_t of_workers =
        REASON(NO_MATCHING_WORKER) | REASON(TOO_LARGE) | REASON(CAPACITY) | REASON(RESERVATION);
    struct amounts request;

    task_request(task, &request);
    report_own_reasons(why_query, task);
    report_bounds(why_query, task->class->qos, &request, task->time_limit);
    FOR_EACH_QUOTA (quota, task->class)
        report_quota(why_query, quota, &request, hold_binds(why_query->queue, &quota->hold, task));
    if ((why_query->reasons & of_workers) != 0)
        report_workers(why_query, task, &request);
}

static bool find_stalled_head(struct why_query *why_query)
{
    struct queue *queue = why_query->queue;
    struct task *found = index_drop_if_failed(queue) ? lsched__search_startable(queue) : NULL;
    struct task *head = index_drop_if_failed(queue) ? lsched__search_head(queue, found) : NULL;

    why_query->stalled_head = head != found ? head : NULL;
    return index_drop_if_failed(queue);
}

bool lsched__why_query_open(struct why_query *why_query, struct queue *queue)
{
    bool strict = queue->order == LSCHED_ORDER_STRICT;

    why_query->queue = queue;
    why_query->stalled_head = NULL;
    why_query->task_visits = queue->tasks.visits;
    why_query->worker_visits = queue->workers.visits;
    if (queue->reserved_worker != NULL)
        lsched__reservation_view(queue, &why_query->view);
    if ((strict || why_query->brief) && lsched__index_build(queue)) {
        lsched__index_catch_up(queue);
        index_drop_if_failed(queue);
    }
    if (!strict || find_stalled_head(why_query))
        return true;
    lsched__why_query_close(why_query);
    return false;
}

/* A question must not show in the statistics. */
void lsched__why_query_close(struct why_query *why_query)
{
    why_query->queue->tasks.visits = why_query->task_visits;
    why_query->queue->workers.visits = why_query->worker_visits;
}
