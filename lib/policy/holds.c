#include "policy/holds.h"

#include "index/index.h"
#include "index/worker_index.h"
#include "policy/reservation.h"

static void touch_what_is_held(struct queue *queue, struct hold *hold)
{
    if (hold != &queue->worker_hold)
        quota_touch(queue->books, CONTAINER_OF(hold, struct quota, hold));
    else if (queue->reserved_worker != NULL)
        worker_touch(queue->books, queue->reserved_worker);
}

/* A task's seniority is part of its point. */
static void update_seniority(struct queue *queue, struct task *task)
{
    task->has_hold = true;
    task->has_hold = task_seniority(queue, task) != ENDLESS;
    if (task->rank.leaf != NULL) {
        lsched__index_remove_task(queue, task);
        lsched__index_add_task(queue, task);
    }
}

static void stop_reserving(struct queue *queue, struct hold *hold)
{
    touch_what_is_held(queue, hold);
    if (hold == &queue->worker_hold)
        lsched__reservation_end(queue);
    hold->reserved = false;
    list_remove(&hold->link);
}

void lsched__hold_grant(struct queue *queue, struct hold *hold, struct task *task)
{
    struct task *loser = hold->task;

    if (loser == NULL) {
        hold->due_ns = time_after(queue->books->now, queue->reserve_after);
        list_append(&queue->pending_holds, &hold->link);
    } else if (hold->reserved) {
        stop_reserving(queue, hold);
        list_append(queue->pending_holds.next, &hold->link); /* At the front: it is due. */
    }
    hold->task = task;
    hold->serial = ++queue->hold_serial;
    holds_review_after(queue, lsched__worker_index_last_start(queue, task));
    queue->evaluations++;

    update_seniority(queue, task);
    if (loser != NULL)
        update_seniority(queue, loser);
}

void lsched__hold_end(struct queue *queue, struct hold *hold)
{
    struct task *task = hold->task;

    if (hold->reserved)
        stop_reserving(queue, hold);
    list_remove(&hold->link);
    hold->task = NULL;
    update_seniority(queue, task);
}

void lsched__holds_end_for_task(struct queue *queue, struct task *task)
{
    if (queue->worker_hold.task == task)
        lsched__hold_end(queue, &queue->worker_hold);
    FOR_EACH_QUOTA (quota, task->class) {
        if (quota->hold.task == task)
            lsched__hold_end(queue, &quota->hold);
    }
}

void lsched__holds_end_for_account(struct queue *queue, const struct account *account)
{
    struct list *lists[] = {&queue->pending_holds, &queue->reserved_holds};

    for (size_t i = 0; i < 2; i++) {
        LIST_FOR_EACH (struct hold, hold, lists[i], link) {
            if (lsched__account_is_within(hold->task->class->account, account))
                lsched__hold_end(queue, hold);
        }
    }
}

/* The last moment at which the holder could still make use of the hold; -1 for none. */
static int64_t last_use(struct queue *queue, const struct hold *hold)
{
    struct amounts request;

    task_request(hold->task, &request);
    FOR_EACH_QUOTA (quota, hold->task->class) {
        if (!lsched__limit_admits(quota->limit, &request))
            return -1;
    }
    if (hold == &queue->worker_hold && hold->reserved)
        return lsched__reservation_last_start(queue);
    return lsched__worker_index_last_start(queue, hold->task);
}

void lsched__holds_review(struct queue *queue)
{
    struct list *lists[] = {&queue->pending_holds, &queue->reserved_holds};

    queue->review_holds = true;
    queue->review_at = LSCHED_NEVER;
    for (size_t i = 0; i < 2; i++) {
        LIST_FOR_EACH (struct hold, hold, lists[i], link) {
            int64_t last = queue->built ? last_use(queue, hold) : -1;

            if (!index_drop_if_failed(queue))
                return;
            if (last < 0)
                lsched__hold_end(queue, hold);
            else
                holds_review_after(queue, last);
        }
    }
    queue->review_holds = false;
}

void lsched__holds_reserve(struct queue *queue)
{
    while (holds_are_due(queue) && index_drop_if_failed(queue)) {
        struct hold *hold = CONTAINER_OF(list_pop(&queue->pending_holds), struct hold, link);

        if (hold == &queue->worker_hold)
            lsched__index_catch_up(queue);
        hold->reserved = true;
        list_append(&queue->reserved_holds, &hold->link);
        if (hold != &queue->worker_hold)
            touch_what_is_held(queue, hold);
        else if (lsched__reservation_make(queue))
            holds_review_after(queue, lsched__reservation_last_start(queue));
        else
            lsched__hold_end(queue, hold);
    }
}

void lsched__holds_rebind(struct queue *queue)
{
    LIST_FOR_EACH (struct hold, hold, &queue->reserved_holds, link)
        touch_what_is_held(queue, hold);
}
