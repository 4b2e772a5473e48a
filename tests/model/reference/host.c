/* "The host's word": declines, its own assignments, new grants and adoptions. */
#include "model/reference/reference.h"

#include <string.h>

#define LONGEST_KEPT_VETO LSCHED_HOUR

const struct decline *find_decline(const struct task *task, const struct worker *worker)
{
    for (size_t i = 0; i < task->decline_count; i++) {
        if (task->declines[i].worker == worker)
            return &task->declines[i];
    }
    return NULL;
}

void end_decline(struct task *task, const struct worker *worker)
{
    const struct decline *decline = find_decline(task, worker);

    if (decline != NULL)
        task->declines[decline - task->declines] = task->declines[--task->decline_count];
}

void note_worker_changed(struct reference *ref, const struct worker *worker)
{
    EACH_TASK (ref, task) {
        const struct decline *decline = find_decline(task, worker);

        if (decline != NULL && decline->until == 0)
            end_decline(task, worker);
    }
}

static int count_devices(const struct worker *worker, int64_t milligpus)
{
    return worker->batch ? 0 : (int)((milligpus + LSCHED_GPU - 1) / LSCHED_GPU);
}

static void give_reservation_back(struct reference *ref, struct task *task, struct decline decline)
{
    struct worker *worker = find_worker(ref, task->last_worker);

    if (worker == NULL || !reserves(ref) || worker->reservation.owner != NULL)
        return;
    if (worker == decline.worker) {
        int64_t since = lesser(task->declined_since, ref->now);

        if (decline.until == 0 || decline.until - since > LONGEST_KEPT_VETO)
            return;
        task->declined_since = since;
    }
    if (is_eligible(ref, task) &&
        __builtin_popcountll(task->last_devices) == count_devices(worker, task->request[GPUS])) {
        reserve_worker(ref, worker, task, task->last_devices, task->last_due);
        ref->rare[RARE_GIVEN_BACK]++;
    }
}

refusals ref_task_decline(struct reference *ref, uint64_t id, uint64_t token, int64_t delay)
{
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, IN(ASSIGNED) | IN(CANCELLING), 0) |
                       REFUSE_IF(delay < 0, INVALID);

    if (refused)
        return refused;

    struct decline decline = {task->worker, delay == 0 ? 0 : from_now(ref, delay)};
    ref_task_undo(ref, id, token);
    if (has_ended(task))
        return 0;
    end_decline(task, decline.worker);
    task->declines[task->decline_count++] = decline;
    give_reservation_back(ref, task, decline);
    ref->rare[RARE_DECLINE]++;
    return 0;
}

bool needs_only_a_worker(const struct reference *ref, const struct task *task)
{
    return is_eligible(ref, task) && fit_in_limits(ref, task, task->request) >= LIMITS_IF_BORROWING;
}

refusals ref_task_assign(struct reference *ref, uint64_t id, uint64_t worker_id, uint32_t flags,
                         const lsched_assignment *with_token)
{
    struct task *task = find_task(ref, id);
    struct worker *worker = find_worker(ref, worker_id);
    refusals refused = REFUSE_IF(flags & ~LSCHED_ASSIGN_FORCE, UNSUPPORTED);

    if (task == NULL || worker == NULL)
        return refused | REFUSE(NOT_FOUND);
    recount(ref);
    if (!is_due(ref, task))
        return refused | REFUSE(STATE);

    bool could_start = needs_only_a_worker(ref, task) && can_start_on(ref, task, worker);
    if (refused || (flags == 0 && !could_start))
        return refused | REFUSE(NO_ROOM);

    struct attempt attempt = plan_attempt(ref, task, worker);
    attempt.token = with_token->token;
    assign_and_displace(ref, task, worker, attempt);
    ref->rare[RARE_FORCED] += !could_start;
    return 0;
}

static const struct room *room_to_grow(const struct reference *ref, const struct task *task)
{
    const struct worker *worker = task->worker;
    const struct task *owner = owner_against(worker, task);
    int64_t shadow = worker->reservation.shadow;

    return owner == NULL || outranks(ref, task, owner) ||
                   (shadow != LSCHED_NEVER && task->attempt.deadline <= shadow)
               ? &worker->plain
               : &worker->spare;
}

static bool find_more_devices(const struct task *task, const struct room *room,
                              struct attempt *grown)
{
    const struct attempt *before = &task->attempt;

    grown->devices = choose_devices(grown->held[GPUS], room, before->devices);
    for (int d = 0; d < LSCHED_MAX_GPUS; d++) {
        int64_t more = ((grown->devices >> d & 1) ? per_device(grown->held[GPUS]) : 0) -
                       ((before->devices >> d & 1) ? per_device(before->held[GPUS]) : 0);

        if (more > (d < room->device_count ? room->device[d] : 0))
            return false;
    }
    return __builtin_popcountll(grown->devices) == count_devices(task->worker, grown->held[GPUS]);
}

static bool may_grow(const struct reference *ref, const struct task *task, struct attempt *grown,
                     int resource)
{
    const struct room *room = room_to_grow(ref, task);
    int64_t amount = grown->held[resource], more = amount - task->attempt.held[resource];
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    if (amount > task->worker->max_request[resource] || amount > task->qos->max_request[resource])
        return false;
    for (size_t i = 0; i < count; i++) {
        if (limits[i]->total[resource] == UNLIMITED)
            continue;

        struct sight sight = sight_in(ref, limits[i], task, resource);
        if (more > sight.plain - sight.kept)
            return false;
    }
    return resource == GPUS && !task->worker->batch ? find_more_devices(task, room, grown)
                                                    : more <= room->amount[resource];
}

refusals ref_task_regrant(struct reference *ref, uint64_t id, uint64_t token,
                          const lsched_resources *amounts, const lsched_assignment *unused)
{
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, ACTIVE, 0) | check_request(ref, amounts);
    bool grows = false, shrinks = false;

    (void)unused;
    if (refused)
        return refused;

    struct attempt attempt = task->attempt;
    overwrite_amounts(attempt.held, amounts);
    for (int d = LSCHED_MAX_GPUS; d-- > 0;) {
        if (__builtin_popcountll(attempt.devices) > count_devices(task->worker, attempt.held[GPUS]))
            attempt.devices &= ~(UINT64_C(1) << d);
    }
    recount(ref);
    for (int r = 0; r < RESOURCES; r++) {
        if (attempt.held[r] > task->attempt.held[r] && !may_grow(ref, task, &attempt, r))
            return REFUSE(NO_ROOM);
        grows |= attempt.held[r] > task->attempt.held[r];
        shrinks |= attempt.held[r] < task->attempt.held[r];
    }

    task->attempt = attempt;
    update_rate(ref, task);
    if (shrinks)
        note_worker_changed(ref, task->worker);
    ref->rare[RARE_GROWN] += grows;
    return 0;
}

refusals ref_task_set_preemptible(struct reference *ref, uint64_t id, uint64_t token,
                                  int preemptible)
{
    struct task *task = find_task(ref, id);
    refusals refused = check_attempt(ref, task, token, ACTIVE, 0);

    if (!refused)
        task->attempt.mark = preemptible ? MARKED_PREEMPTIBLE : MARKED_SAFE;
    return refused;
}

static refusals read_adopted(const struct reference *ref, const struct task *task,
                             const struct worker *worker, const lsched_assignment *given,
                             struct attempt *attempt)
{
    const uint64_t known = task->attempt.token;
    const struct room unused = unused_room(worker);

    attempt->time_limit = given->time_limit_ns != 0 ? given->time_limit_ns : time_limit_of(task);
    memcpy(attempt->held, task->request, sizeof attempt->held);
    if (states_any(&given->grant))
        read_amounts(attempt->held, &given->grant, 0);
    attempt->devices = given->gpu_devices != 0 ? given->gpu_devices
                                               : choose_devices(attempt->held[GPUS], &unused, 0);

    return check_request(ref, &given->grant) |
           REFUSE_IF(given->gpu_devices != 0 && __builtin_popcountll(given->gpu_devices) !=
                                                    count_devices(worker, attempt->held[GPUS]),
                     INVALID) |
           REFUSE_IF(known > given->token ||
                         (known < given->token && task->state == LSCHED_TASK_CANCELLING),
                     STALE) |
           REFUSE_IF(known == given->token && task->worker != worker, INVALID);
}

refusals ref_task_adopt(struct reference *ref, const lsched_assignment *given, int64_t started)
{
    struct task *task = find_task(ref, given->task);
    struct worker *worker = find_worker(ref, given->worker);
    struct attempt attempt = {.token = given->token, .started = started};
    refusals refused =
        REFUSE_IF(given->token == 0 || given->time_limit_ns < 0 || started > ref->now, INVALID);

    if (task == NULL || worker == NULL)
        return refused | REFUSE(NOT_FOUND);
    recount(ref);
    refused |= has_ended(task) ? REFUSE(STALE) : read_adopted(ref, task, worker, given, &attempt);
    if (refused)
        return refused;

    if (task->attempt.token != given->token) {
        if (task->worker != NULL)
            leave_worker(ref, task, LSCHED_TASK_QUEUED);
        task->on_hold = false;
        task->not_before = 0;
        task->dependency_count = 0;
        assign(ref, task, worker, attempt);
        task->attempts = given->attempt != 0 ? given->attempt : task->attempts;
        ref->rare[RARE_ADOPTED]++;
    }
    if (task->state == LSCHED_TASK_ASSIGNED)
        start_attempt(ref, task, started);
    return 0;
}
