#include "queue/why.h"

#include "queue/blocked_queues.h"
#include "queue/index.h"
#include "queue/reservation.h"
#include "queue/roster.h"
#include "queue/search.h"

#define REASON(name) BIT(LSCHED_REASON_##name)

static void report(const struct inquiry *inquiry, struct finding finding)
{
    if ((inquiry->reasons & BIT(finding.reason)) != 0)
        inquiry->report(inquiry->context, &finding);
}

static void report_own_reasons(const struct inquiry *inquiry, const struct task *task)
{
    struct finding finding = {.scope = LSCHED_SCOPE_TASK, .resource = LSCHED_LACK_NOTHING};

    finding.reason = LSCHED_REASON_HELD;
    if (task->held)
        report(inquiry, finding);

    finding.reason = LSCHED_REASON_NOT_BEFORE;
    finding.until_ns = task_timer(inquiry->queue->books, task);
    if (finding.until_ns != 0)
        report(inquiry, finding);

    finding.reason = LSCHED_REASON_DEPENDENCY;
    finding.until_ns = 0;
    for (size_t i = 0; task->extras != NULL && i < task->extras->dependency_count; i++) {
        finding.other_task = task->extras->dependencies[i].on;
        if (finding.other_task != 0)
            report(inquiry, finding);
    }
}

static void report_bound(const struct inquiry *inquiry, const struct qos *qos,
                         enum lsched_scope scope, uint32_t resource, int64_t needed, int64_t bound)
{
    if (scope == LSCHED_SCOPE_QOS_MAX ? needed > bound : needed < bound)
        report(inquiry, (struct finding){.reason = LSCHED_REASON_TOO_LARGE,
                                         .scope = scope,
                                         .resource = resource,
                                         .needed = needed,
                                         .available = bound,
                                         .total = bound,
                                         .qos = qos});
}

static void report_bounds(const struct inquiry *inquiry, const struct qos *qos,
                          const struct amounts *request, int64_t time_limit)
{
    const struct qos_settings *set = &qos->set;

    FOR_EACH_BIT (r, set->max_request.stated)
        report_bound(inquiry, qos, LSCHED_SCOPE_QOS_MAX, r, request->of[r], set->max_request.of[r]);
    if (set->max_time_limit != 0)
        report_bound(inquiry, qos, LSCHED_SCOPE_QOS_MAX, LSCHED_LACK_TIME, time_limit,
                     set->max_time_limit);
    FOR_EACH_BIT (r, set->min_request.nonzero)
        report_bound(inquiry, qos, LSCHED_SCOPE_QOS_MIN, r, request->of[r], set->min_request.of[r]);
}

/* `finding` has the resource, what is needed, the total, and the plain room as available. */
static void report_shortage(const struct inquiry *inquiry, const struct gate *gate,
                            struct finding finding, int64_t kept)
{
    finding.scope = gate->scope;
    finding.qos = gate->qos;
    finding.account = gate->scope != LSCHED_SCOPE_SCHEDULER ? gate->account : NULL;
    if (finding.needed > finding.total) {
        finding.reason = LSCHED_REASON_TOO_LARGE;
        finding.available = finding.total;
    } else if (finding.needed > finding.available - kept) {
        finding.reason =
            finding.needed > finding.available ? LSCHED_REASON_LIMIT : LSCHED_REASON_RESERVATION;
        if (kept > 0 && finding.available > 0)
            finding.other_task = gate->hold.task->link.id;
        finding.available = max64(0, finding.available - kept);
    } else {
        return;
    }
    report(inquiry, finding);
}

static void report_gate(const struct inquiry *inquiry, const struct gate *gate,
                        const struct amounts *request, bool bound_by_hold)
{
    const struct limit *limit = gate->limit;

    FOR_EACH_BIT (r, limit->most.stated & request->nonzero)
        report_shortage(inquiry, gate,
                        (struct finding){.resource = r,
                                         .needed = request->of[r],
                                         .available = gate_room(gate, r),
                                         .total = limit->most.of[r]},
                        bound_by_hold ? task_amount(gate->hold.task, r) : 0);
    if (limit->max_running != UNLIMITED)
        report_shortage(inquiry, gate,
                        (struct finding){.resource = LSCHED_LACK_SLOT,
                                         .needed = 1,
                                         .available = gate_slots(gate),
                                         .total = limit->max_running},
                        bound_by_hold);
}

static void keep_first(void *context, const struct finding *finding)
{
    struct finding *first = context;

    if (first->reason == 0)
        *first = *finding;
}

bool lsched__why_too_large(const struct group *group, const struct amounts *request,
                           int64_t time_limit, struct finding *finding)
{
    struct inquiry inquiry = {
        .report = keep_first, .context = finding, .reasons = REASON(TOO_LARGE)};

    *finding = (struct finding){0};
    report_bounds(&inquiry, group->qos, request, time_limit);
    FOR_EACH_GATE (gate, group)
        report_gate(&inquiry, gate, request, false);
    return finding->reason != 0;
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

static void approach_worker(const struct inquiry *inquiry, const struct task *task,
                            const struct amounts *request, const struct worker *worker,
                            struct approach *approach)
{
    const struct queue *queue = inquiry->queue;

    approach->worker = worker;
    approach->lacks = 0;
    approach->stage = NOT_ADMITTED;
    if (worker == NULL || !selector_admits(task->group->selector, worker))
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
        !room_fits(lsched__reservation_room_seen(queue, &inquiry->view, task), request,
                   task->exclusive))
        approach->stage = RESERVED;
}

/* Asks the index whether some worker but the reserved one has room. False if it cannot tell. */
static bool index_knows(struct queue *queue, const struct task *task, bool *some_has_room)
{
    if (!queue->built || (task_dimensions(task) & ~queue->dimensions) != 0)
        return false;
    if (lsched__roster_get(queue, task->group->selector) != NULL)
        *some_has_room = lsched__roster_first_fit(queue, task, FREE) != NULL;
    return index_is_sound(queue);
}

static void approach_workers(const struct inquiry *inquiry, const struct task *task,
                             const struct amounts *request, struct approach *closest)
{
    struct queue *queue = inquiry->queue;
    uint64_t pinned_to = task->group->selector->worker_id;
    enum stage good_enough = HAS_ROOM;
    bool some_has_room = false;

    approach_worker(inquiry, task, request, worker_find(queue->books, pinned_to), closest);
    if (pinned_to != 0)
        return;
    if (inquiry->brief && index_knows(queue, task, &some_has_room)) {
        good_enough = TOO_BUSY;
        approach_worker(inquiry, task, request, queue->reserved_worker, closest);
        if (some_has_room)
            closest->stage = HAS_ROOM;
    }
    LIST_FOR_EACH (struct worker, worker, &queue->books->workers_by_age, by_age) {
        struct approach next;

        if (closest->stage >= good_enough)
            return;
        approach_worker(inquiry, task, request, worker, &next);
        if (next.stage > closest->stage ||
            (next.stage == closest->stage &&
             __builtin_popcount(next.lacks) < __builtin_popcount(closest->lacks)))
            *closest = next;
    }
}

static void report_lacks(const struct inquiry *inquiry, const struct amounts *request,
                         const struct approach *closest)
{
    FOR_EACH_BIT (r, closest->lacks) {
        struct finding finding = {.reason = closest->stage == TOO_SMALL ? LSCHED_REASON_TOO_LARGE
                                                                        : LSCHED_REASON_CAPACITY,
                                  .scope = LSCHED_SCOPE_WORKER,
                                  .resource = LSCHED_LACK_SOLE_USE,
                                  .worker = closest->worker->link.id};

        if (r < LSCHED_MAX_RESOURCES) {
            finding.resource = r;
            finding.needed = request->of[r];
            finding.available = closest->room.of[r];
            finding.total = closest->worker->total.of[r];
        }
        report(inquiry, finding);
    }
}

static void report_workers(const struct inquiry *inquiry, const struct task *task,
                           const struct amounts *request)
{
    const struct task *head = inquiry->stalled_head;
    struct finding finding = {.reason = LSCHED_REASON_RESERVATION,
                              .scope = LSCHED_SCOPE_WORKER,
                              .resource = LSCHED_LACK_NOTHING};
    struct approach closest;

    approach_workers(inquiry, task, request, &closest);
    if (closest.stage <= NOT_MATCHING) {
        finding.reason = LSCHED_REASON_NO_MATCHING_WORKER;
        finding.some_worker_admitted = closest.stage == NOT_MATCHING;
        report(inquiry, finding);
    } else if (closest.stage <= TOO_BUSY) {
        report_lacks(inquiry, request, &closest);
    } else if (closest.stage == RESERVED) {
        finding.worker = closest.worker->link.id;
        finding.other_task = inquiry->queue->worker_hold.task->link.id;
        report(inquiry, finding);
    } else if (head != NULL && task_before(inquiry->queue->books, head, task)) {
        finding.other_task = head->link.id;
        report(inquiry, finding);
    }
}

void lsched__why(struct inquiry *inquiry, const struct task *task)
{
    const uint32_t of_workers =
        REASON(NO_MATCHING_WORKER) | REASON(TOO_LARGE) | REASON(CAPACITY) | REASON(RESERVATION);
    struct amounts request;

    task_request(task, &request);
    report_own_reasons(inquiry, task);
    report_bounds(inquiry, task->group->qos, &request, task->time_limit);
    FOR_EACH_GATE (gate, task->group)
        report_gate(inquiry, gate, &request, hold_binds(inquiry->queue, &gate->hold, task));
    if ((inquiry->reasons & of_workers) != 0)
        report_workers(inquiry, task, &request);
}

static bool find_stalled_head(struct inquiry *inquiry)
{
    struct queue *queue = inquiry->queue;
    struct task *found = index_is_sound(queue) ? lsched__search_startable(queue) : NULL;
    struct task *head = index_is_sound(queue) ? lsched__search_head(queue, found) : NULL;

    inquiry->stalled_head = head != found ? head : NULL;
    return index_is_sound(queue);
}

bool lsched__inquiry_open(struct inquiry *inquiry, struct queue *queue)
{
    bool strict = queue->order == LSCHED_ORDER_STRICT;

    inquiry->queue = queue;
    inquiry->stalled_head = NULL;
    inquiry->task_visits = queue->tasks.visits;
    inquiry->worker_visits = queue->workers.visits;
    if (queue->reserved_worker != NULL)
        lsched__reservation_view(queue, &inquiry->view);
    if ((strict || inquiry->brief) && lsched__index_build(queue)) {
        lsched__index_catch_up(queue);
        index_is_sound(queue);
    }
    if (!strict || find_stalled_head(inquiry))
        return true;
    lsched__inquiry_close(inquiry);
    return false;
}

/* A question must not show in the statistics. */
void lsched__inquiry_close(struct inquiry *inquiry)
{
    inquiry->queue->tasks.visits = inquiry->task_visits;
    inquiry->queue->workers.visits = inquiry->worker_visits;
}
