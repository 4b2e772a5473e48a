/* The index finds the first task whose point fits the offers. That task is then checked exactly. If
 * it cannot start after all, the index is put right and asked again: a limit's window for short
 * tasks has shrunk since its filter was made, or the task is one that watch.h is for. */
#include "policy/choose.h"

#include "index/blocked_queues.h"
#include "index/search.h"
#include "index/task_index.h"
#include "index/worker_index.h"
#include "model/opening.h"
#include "policy/filing.h"
#include "policy/grant.h"
#include "policy/overtaking.h"
#include "policy/placement.h"
#include "policy/review.h"
#include "policy/rooms.h"
#include "policy/watch.h"

/* A task that only a veto or its inputs keep from a worker with room is not waiting for room. */
static bool waits_for_room(void *context, struct task *task)
{
    struct policy *policy = context;

    if (task->parked && (fit_in_limits(policy, task) != LIMITS_FIT ||
                         lsched__last_start(policy, task, VIEW_TOTAL) < 0))
        return false;
    return (!task_has(task, PART_INPUTS) && !task_has(task, PART_DECLINES)) ||
           lsched__last_start(policy, task, VIEW_ROOM) < 0 ||
           lsched__choose_worker(policy, task) != NULL ||
           lsched__has_worker_to_preempt(policy, task);
}

struct task *lsched__find_head(struct policy *policy, struct task *found)
{
    struct search search = {&policy->index, found, ANY_PRIORITY, waits_for_room, policy};

    lsched__search_head(&search);
    return search.best;
}

static bool is_behind_head(struct policy *policy, struct task *found)
{
    struct task *head = lsched__find_head(policy, found);

    if (head != found)
        review_after(policy, lsched__last_start(policy, head, VIEW_TOTAL));
    return head != found;
}

static struct task *find_first(struct policy *policy)
{
    struct search search = {.index = &policy->index, .above_priority = ANY_PRIORITY};

    if (!list_is_empty(&policy->watched) && !lsched__watch_workers(policy))
        return NULL;
    lsched__search_startable(&search);
    if (policy->reservations > 0 && !policy->index.effort.failed)
        return lsched__first_exception(policy, search.best);
    return search.best;
}

/* DECIDED_NOTHING if the choice is to be made again. */
static enum decision decide_on(struct policy *policy, struct task *task, struct start *start,
                               struct preemption *preemption)
{
    enum limit_fit limits = fit_in_limits(policy, task);

    if (limits == LIMITS_BLOCK) {
        FOR_EACH_QUOTA (quota, task->class)
            lsched__blocked_queues_update(&policy->index, quota);
        return DECIDED_NOTHING;
    }
    start->task = task;
    start->worker = lsched__choose_worker(policy, task);
    start->overtakes = false;
    if (start->worker == NULL && !lsched__has_worker_to_preempt(policy, task)) {
        if (!policy->index.effort.failed)
            lsched__disappoint(policy, task);
        return DECIDED_NOTHING;
    }
    policy->stalled = policy->order == LSCHED_ORDER_STRICT && is_behind_head(policy, task);
    if (policy->stalled || policy->index.effort.failed)
        return DECIDED_NOTHING;
    if (start->worker == NULL || limits == LIMITS_IF_PREEMPTING)
        return lsched__plan_preemption(policy, task, start->worker, preemption) ? DECIDED_TO_PREEMPT
                                                                                : DECIDED_NO_MEMORY;

    enum overtaking overtaking =
        policy->reserves ? lsched__protect_overtaken(policy, start) : MAY_START;
    if (overtaking != MAY_START || policy->index.effort.failed)
        return overtaking == OUT_OF_MEMORY ? DECIDED_NO_MEMORY : DECIDED_NOTHING;
    lsched__plan_start(policy, start);
    policy->evaluations++;
    return DECIDED_TO_START;
}

/* Whether the newcomer settles the turn, because it is the only task to consider. */
static bool decide_on_newcomer(struct policy *policy, struct start *start, enum decision *decision)
{
    struct task *task = policy->newcomer;

    if (policy->newcomer_was_tried || !nothing_filed_competes(policy) ||
        (policy->index.start_views & BIT(VIEW_PREEMPTIBLE)) != 0 ||
        fit_in_limits(policy, task) != LIMITS_FIT)
        return false;
    policy->newcomer_was_tried = true;
    start->overtakes = false;
    start->task = task;
    start->worker = lsched__choose_worker(policy, task);
    if (start->worker == NULL)
        return true;

    /* It has no worker's line before it, but a task may lack room in one of its limits. */
    enum overtaking overtaking =
        policy->reserves ? lsched__protect_overtaken(policy, start) : MAY_START;
    if (overtaking == OUT_OF_MEMORY)
        *decision = DECIDED_NO_MEMORY;
    if (overtaking != MAY_START)
        return overtaking == OUT_OF_MEMORY;
    lsched__plan_start(policy, start);
    policy->evaluations++;
    *decision = DECIDED_TO_START;
    return true;
}

enum decision lsched__choose(struct policy *policy, struct start *start,
                             struct preemption *preemption)
{
    enum decision decision = DECIDED_NOTHING;
    struct task *task;

    policy->stalled = false;
    if (policy->order == LSCHED_ORDER_STRICT)
        policy->review_at = LSCHED_NEVER;
    do {
        if (!lsched__review(policy))
            return DECIDED_NO_MEMORY;
        policy->idle = policy->idle_now < MOST_CHARGED ? (int64_t)policy->idle_now : MOST_CHARGED;
        if ((task = policy->newcomer) != NULL) {
            if (decide_on_newcomer(policy, start, &decision))
                return index_drop_if_failed(&policy->index) ? decision : DECIDED_NO_MEMORY;
            file_newcomer(policy);
            continue;
        }
        task = find_first(policy);
        if (task != NULL && !policy->index.effort.failed)
            decision = decide_on(policy, task, start, preemption);
        if (!index_drop_if_failed(&policy->index))
            return DECIDED_NO_MEMORY;
    } while (task != NULL && decision == DECIDED_NOTHING && !policy->stalled);
    return decision;
}

int64_t lsched__choice_expires(const struct policy *policy)
{
    const struct books *books = policy->books;
    int64_t time = heap_least(&policy->timers);

    if (policy->stalled || !list_is_empty(&policy->on_limits))
        time = min64(time, policy->review_at);
    if (policy->reservations > 0)
        time = min64(time, lsched__next_staying(policy));
    /* A decay can change the rank, and so which task is the head. */
    if (policy->stalled && books->fair_share)
        time = min64(time, books->next_tick);
    return max64(time, books->now);
}
