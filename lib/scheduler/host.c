/* Calls by which the host overrules a decision. */
#include "index/task_index.h"
#include "model/decline.h"
#include "policy/forecast.h"
#include "policy/grant.h"
#include "policy/placement.h"
#include "policy/refresh.h"
#include "policy/reservations.h"
#include "policy/rooms.h"
#include "scheduler/commit.h"
#include "scheduler/explain.h"
#include "scheduler/tokens.h"

#include <libsched/host.h>

/* A worker is kept for a task that the host has declined there for at most this long. */
#define LONGEST_KEPT_VETO LSCHED_HOUR

/* The worker whose reservation a veto gives back; or NULL. */
static struct worker *worker_to_keep(const lsched *s, const struct task *task, int64_t until)
{
    const struct standing_part *standing = task_part(task, PART_STANDING);
    struct worker *worker = standing != NULL ? worker_find(&s->books, standing->last_worker) : NULL;

    if (worker == NULL || !s->policy.reserves || worker->reservation != NULL)
        return NULL;
    if (worker != task->attempt->worker)
        return worker;

    int64_t since = min64(standing->declined_since, s->books.now);
    return until != 0 && time_since(since, until) <= LONGEST_KEPT_VETO ? worker : NULL;
}

static void give_reservation_back(lsched *s, struct reservation *reservation,
                                  bool was_declined_there)
{
    struct standing_part *standing = task_part(reservation->owner, PART_STANDING);
    const struct task *owner = reservation->owner;
    uint64_t devices = standing->last_devices;

    if (was_declined_there)
        standing->declined_since = min64(standing->declined_since, s->books.now);
    /* Its category may have changed its GPUs since. */
    if (!lsched__task_is_eligible(owner) ||
        (!reservation->worker->batch_queue &&
         __builtin_popcountll(devices) != device_count_for(owner->request[GPUS]))) {
        lsched__free(&s->books.allocator, reservation);
        return;
    }
    reservation->devices = devices;
    reservation->due = standing->last_due;
    lsched__reservation_give(&s->policy, reservation, NULL);
}

lsched_status lsched_task_decline(lsched *s, uint64_t id, uint64_t token, int64_t delay_ns)
{
    struct reservation *reservation = NULL;
    struct task *task;

    LSCHED_TRY(need_assignment(s, id, token, "be declined", &task));
    LSCHED_TRY(need_not_negative(s, delay_ns, "delay_ns"));
    if (task->state == LSCHED_TASK_CANCELLING) {
        lsched__task_take_back(s, task);
        return LSCHED_OK;
    }

    int64_t until = delay_ns != 0 ? time_after(s->books.now, delay_ns) : 0;
    struct worker *declined = task->attempt->worker, *kept = worker_to_keep(s, task, until);
    if ((kept != NULL &&
         (reservation = lsched__reservation_prepare(&s->policy, task, ON_WORKER)) == NULL) ||
        !lsched__decline(&s->books, task, declined, until)) {
        lsched__free(&s->books.allocator, reservation);
        return refuse_no_memory(s, id);
    }

    lsched__task_take_back(s, task);
    if (reservation != NULL) {
        reservation->worker = kept;
        give_reservation_back(s, reservation, kept == declined);
    }
    lsched__task_review_terms(s, task);
    return LSCHED_OK;
}

static bool waits_only_for_a_worker(const struct policy *policy, const struct task *task)
{
    return lsched__task_is_eligible(task) && fit_in_limits(policy, task) >= LIMITS_IF_BORROWING;
}

lsched_status lsched_task_candidates(lsched *s, uint64_t id, uint64_t *workers, size_t capacity,
                                     size_t *count)
{
    struct task *task;
    size_t found = 0;

    LSCHED_TRY(need_id_list(s, workers, capacity, count));
    LSCHED_TRY(need_task(s, id, &task));

    bool complete = lsched__refresh(&s->policy) &&
                    (!waits_only_for_a_worker(&s->policy, task) ||
                     lsched__list_workers(&s->policy, task, workers, capacity, &found));
    if (!index_drop_if_failed(&s->policy.index) || !complete)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to list workers for task %" PRIu64, id);
    *count = found;
    return LSCHED_OK;
}

static lsched_status refuse_with_reasons(lsched *s, lsched_status status, const struct task *task,
                                         struct worker *worker)
{
    lsched_error line;

    LSCHED_TRY(lsched__explain(s, task, worker, &line));
    return REFUSE(s, status, "%s", line.message);
}

lsched_status lsched_task_assign(lsched *s, uint64_t id, uint64_t worker, uint32_t flags,
                                 lsched_assignment *assignment)
{
    struct start start = {0};
    lsched_assignment ours;

    LSCHED_TRY(need_task(s, id, &start.task));
    LSCHED_TRY(need_worker(s, worker, &start.worker));
    LSCHED_TRY(lsched__check_flags(flags, LSCHED_ASSIGN_FORCE, "flags", &s->error));
    LSCHED_TRY(lsched__check_output(assignment, "lsched_assignment", &s->error));
    if (start.task->state != LSCHED_TASK_QUEUED)
        return refuse_state(s, start.task, "be assigned");
    if (!task_is_due(start.task))
        return refuse_with_reasons(s, LSCHED_E_STATE, start.task, start.worker);
    if (!lsched__refresh(&s->policy))
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to assign a task");
    if (flags == 0 && (!waits_only_for_a_worker(&s->policy, start.task) ||
                       !lsched__can_start_on(&s->policy, start.task, start.worker)))
        return refuse_with_reasons(s, LSCHED_E_NO_ROOM, start.task, start.worker);

    lsched__plan_start(&s->policy, &start);
    LSCHED_TRY(lsched__check_countable(s, &start));
    LSCHED_TRY(lsched__commit(s, &start, &ours));
    start.task->attempt->hosts_grant = flags != 0;
    lsched__write_struct(assignment, &ours, sizeof ours);
    return LSCHED_OK;
}

static lsched_status plan_regrant(lsched *s, const struct attempt *attempt,
                                  const struct amounts *changes, struct claim *grant)
{
    uint64_t id = attempt->task->link.id;
    bool grows = false;
    uint32_t lacking;

    *grant = attempt->charged;
    FOR_EACH_BIT (r, changes->stated) {
        grows |= changes->of[r] > grant->amounts.of[r];
        amounts_set(&grant->amounts, r, changes->of[r]);
    }
    /* It keeps its lowest devices. */
    while (__builtin_popcountll(grant->devices) > device_count_for(grant->amounts.of[GPUS]))
        grant->devices &= ~(UINT64_C(1) << (63 - __builtin_clzll(grant->devices)));
    if (!grows)
        return LSCHED_OK;

    if (!lsched__refresh(&s->policy))
        return refuse_no_memory(s, id);
    if (!lsched__plan_growth(&s->policy, attempt, grant, &lacking))
        return REFUSE(s, LSCHED_E_NO_ROOM,
                      "task %" PRIu64 " cannot have that much more of %s: worker %" PRIu64
                      " or a limit lacks the room, or keeps it for another task",
                      id, s->books.catalog.names[lacking], attempt->worker->link.id);
    return LSCHED_OK;
}

lsched_status lsched_task_regrant(lsched *s, uint64_t id, uint64_t token,
                                  const lsched_resources *amounts, lsched_assignment *assignment)
{
    struct amounts changes;
    lsched_assignment ours;
    struct claim grant;
    struct task *task;

    LSCHED_TRY(need_active(s, id, token, "get a new grant", &task));
    LSCHED_TRY(need_pointer(s, amounts, "amounts"));
    LSCHED_TRY(read_request(s, &changes, amounts, "the new grant"));
    if (assignment != NULL)
        LSCHED_TRY(lsched__check_output(assignment, "lsched_assignment", &s->error));

    struct attempt *attempt = task->attempt;
    LSCHED_TRY(plan_regrant(s, attempt, &changes, &grant));
    FOR_EACH_BIT (r, changes.stated) {
        if (changes.of[r] < attempt->charged.amounts.of[r])
            declines_end_on_change(&s->books, attempt->worker);
    }
    attempt_changing(&s->policy, attempt);
    lsched__attempt_regrant(&s->books, attempt, &grant);
    lsched__attempt_changed(&s->policy, attempt);

    lsched__describe_attempt(&ours, attempt);
    if (assignment != NULL)
        lsched__write_struct(assignment, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_task_set_preemptible(lsched *s, uint64_t id, uint64_t token, int preemptible)
{
    struct task *task;

    LSCHED_TRY(need_active(s, id, token, "be marked for preemption", &task));
    attempt_changing(&s->policy, task->attempt);
    task->attempt->mark = preemptible ? MARKED_PREEMPTIBLE : MARKED_SAFE;
    lsched__attempt_changed(&s->policy, task->attempt);
    return LSCHED_OK;
}
