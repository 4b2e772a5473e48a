#include "policy/choose.h"

#include "index/index.h"
#include "index/search.h"
#include "index/worker_index.h"
#include "policy/holds.h"

/* Gives a hold to a task that `found` overtakes. False if that may change what can start. */
static bool appoint(struct queue *queue, struct hold *hold, struct task *overtaken,
                    const struct task *found)
{
    bool is_takeover = hold->task != NULL;

    if (!index_drop_if_failed(queue))
        return false;
    if (overtaken == found)
        return true;
    lsched__hold_grant(queue, hold, overtaken);
    return !is_takeover && !holds_are_due(queue) && index_drop_if_failed(queue);
}

/* True if `found` is still the task to start once all that it overtakes have their holds. */
static bool appoint_holders(struct queue *queue, struct task *found)
{
    if (!appoint(queue, &queue->worker_hold, lsched__search_head(queue, found), found))
        return false;
    FOR_EACH_QUOTA (quota, found->class) {
        if (quota->limit->most.stated != 0 &&
            !appoint(queue, &quota->hold, lsched__search_overtaken(queue, quota, found), found))
            return false;
    }
    return true;
}

static bool is_behind_head(struct queue *queue, struct task *found)
{
    struct task *head = lsched__search_head(queue, found);

    if (head != found)
        holds_review_after(queue, max64(0, lsched__worker_index_last_start(queue, head)));
    return head != found;
}

static bool prepare(struct queue *queue)
{
    if (!queue->built && !lsched__index_build(queue))
        return false;
    if (has_holds(queue))
        lsched__index_catch_up(queue);
    if (queue->review_holds || queue->review_at <= queue->books->now)
        lsched__holds_review(queue);
    return true;
}

lsched_status lsched__choose(struct queue *queue, struct placement *placement)
{
    struct task *found;
    bool placed;

    if (!prepare(queue))
        return LSCHED_E_NO_MEMORY;
    queue->stalled = false;
    do {
        if (holds_are_due(queue))
            lsched__holds_reserve(queue);
        if (queue->built)
            lsched__index_catch_up(queue);
        found = index_drop_if_failed(queue) ? lsched__search_startable(queue) : NULL;
        if (!index_drop_if_failed(queue))
            return LSCHED_E_NO_MEMORY;
        if (found == NULL)
            return LSCHED_NONE;
    } while (queue->order == LSCHED_ORDER_BACKFILL && !appoint_holders(queue, found));

    queue->stalled = queue->order == LSCHED_ORDER_STRICT && is_behind_head(queue, found);
    placed = !queue->stalled && lsched__place_task(queue, found, placement);
    if (!index_drop_if_failed(queue))
        return LSCHED_E_NO_MEMORY;
    return placed ? LSCHED_OK : LSCHED_NONE;
}

int64_t lsched__choice_expires(const struct queue *queue)
{
    const struct books *books = queue->books;
    int64_t time = queue->review_at > books->now ? queue->review_at : LSCHED_NEVER;

    if (!list_is_empty(&queue->pending_holds))
        time = min64(time, max64(books->now, first_pending_hold(queue)->due_ns));
    /* A decay can change the rank, and so which task is the head. */
    if (queue->stalled && books->fair_share)
        time = min64(time, lsched__books_next_tick(books));
    return time;
}
