/* Listing and counting tasks. It needs no memory: the caller's array serves as a heap of the best
 * ranked so far, with the worst of them on top. */
#include "model/rank.h"
#include "policy/why.h"
#include "scheduler/handle.h"

struct task_listing {
    const struct books *books;
    lsched_task_filter filter;
    struct qos *qos;
    struct account *account;
    struct worker *worker;
    struct why_query why_query; /* Open if its reasons are not 0. */
    bool has_blocker;
    uint32_t reasons;  /* Those of the last task that was asked about, */
    uint64_t *tallies; /* and how many tasks had each; NULL unless they are being counted. */
    uint64_t *heap;
    size_t capacity, count;
};

static bool has_an_ended_state(uint32_t states)
{
    FOR_EACH_BIT (state, states) {
        if (state_has_ended(state))
            return true;
    }
    return false;
}

static lsched_status read_filter(lsched *s, struct task_listing *listing,
                                 const lsched_task_filter *given)
{
    const uint32_t all_reasons = BIT(LSCHED_REASON_PREEMPTION + 1) - BIT(LSCHED_REASON_HELD);
    lsched_task_filter *filter = &listing->filter;

    if (given == NULL)
        return LSCHED_OK;
    LSCHED_TRY(lsched__read_struct(filter, sizeof *filter, given, "lsched_task_filter", &s->error));
    LSCHED_TRY(lsched__check_flags(filter->states, BIT(STATE_COUNT) - 1,
                                   "lsched_task_filter.states", &s->error));
    LSCHED_TRY(
        lsched__check_flags(filter->reasons, all_reasons, "lsched_task_filter.reasons", &s->error));
    if (filter->scope > LSCHED_SCOPE_SCHEDULER)
        return REFUSE(s, LSCHED_E_INVALID, "there is no scope %" PRIu32, filter->scope);
    if (has_an_ended_state(filter->states) && (filter->qos != NULL || filter->account != NULL))
        return REFUSE(s, LSCHED_E_INVALID,
                      "tasks that have ended have no QOS or account to filter by");
    if (filter->qos != NULL)
        LSCHED_TRY(need_qos(s, filter->qos, &listing->qos));
    if (filter->account != NULL)
        LSCHED_TRY(need_account(s, filter->account, &listing->account));
    if (filter->worker != 0)
        LSCHED_TRY(need_worker(s, filter->worker, &listing->worker));
    if (filter->scope != 0 && filter->reasons == 0)
        filter->reasons = all_reasons;
    return LSCHED_OK;
}

static void note_blocker(void *context, const struct blocker *blocker)
{
    struct task_listing *listing = context;
    uint32_t scope = listing->filter.scope;

    listing->reasons |= BIT(blocker->reason);
    if ((listing->filter.reasons & BIT(blocker->reason)) != 0)
        listing->has_blocker |=
            scope == 0 ||
            (scope == blocker->scope && (listing->account == NULL || blocker->account == NULL ||
                                         listing->account == blocker->account));
}

static bool passes(struct task_listing *listing, const struct task *task)
{
    const lsched_task_filter *filter = &listing->filter;
    const struct task_class *class = task->class;

    if ((filter->states != 0 && (filter->states & BIT(task->state)) == 0) ||
        (listing->qos != NULL && (class == NULL || class->qos != listing->qos)) ||
        (listing->account != NULL &&
         (class == NULL || !lsched__account_is_within(class->account, listing->account))))
        return false;
    listing->has_blocker = filter->reasons == 0;
    listing->reasons = 0;
    if (listing->why_query.reasons != 0 && task->state == LSCHED_TASK_QUEUED)
        lsched__why(&listing->why_query, task);
    return listing->has_blocker;
}

static bool goes_before(const struct books *books, const struct task *a, const struct task *b)
{
    if (a->class != NULL && b->class != NULL)
        return task_before(books, a, b);
    return a->class != b->class ? a->class != NULL : task_age(a) < task_age(b);
}

static const struct task *heap_get(const struct task_listing *listing, size_t index)
{
    const struct task *task;

    memcpy(&task, &listing->heap[index], sizeof(uintptr_t));
    return task;
}

static void heap_put(struct task_listing *listing, size_t index, const struct task *task)
{
    memcpy(&listing->heap[index], &task, sizeof(uintptr_t));
}

/* Replaces the top of a heap of `size` tasks. */
static void replace_top(struct task_listing *listing, size_t size, const struct task *task)
{
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < size; at = child) {
        if (child + 1 < size &&
            goes_before(listing->books, heap_get(listing, child), heap_get(listing, child + 1)))
            child++;
        if (!goes_before(listing->books, task, heap_get(listing, child)))
            break;
        heap_put(listing, at, heap_get(listing, child));
    }
    heap_put(listing, at, task);
}

static void offer(struct task_listing *listing, const struct task *task)
{
    if (!passes(listing, task))
        return;
    if (listing->tallies != NULL && task->state == LSCHED_TASK_QUEUED) {
        FOR_EACH_BIT (reason, listing->reasons != 0 ? listing->reasons : BIT(0))
            listing->tallies[reason]++;
    }

    size_t at = listing->count++;

    if (at < listing->capacity) {
        for (; at > 0 && goes_before(listing->books, heap_get(listing, (at - 1) / 2), task);
             at = (at - 1) / 2)
            heap_put(listing, at, heap_get(listing, (at - 1) / 2));
        heap_put(listing, at, task);
    } else if (listing->capacity > 0 && goes_before(listing->books, task, heap_get(listing, 0))) {
        replace_top(listing, listing->capacity, task);
    }
}

static void turn_heap_into_ids(struct task_listing *listing)
{
    for (size_t size = listing->count < listing->capacity ? listing->count : listing->capacity;
         size-- > 0;) {
        uint64_t last = heap_get(listing, 0)->link.id;

        replace_top(listing, size, heap_get(listing, size));
        listing->heap[size] = last;
    }
}

static void offer_all(struct task_listing *listing)
{
    if (listing->worker != NULL) {
        LIST_FOR_EACH (struct attempt, attempt, &listing->worker->attempts, on_worker)
            offer(listing, attempt->task);
    } else {
        for (const struct task *task = NULL; (task = task_next(listing->books, task)) != NULL;)
            offer(listing, task);
    }
}

static lsched_status go_through_tasks(lsched *s, struct task_listing *listing,
                                      const lsched_task_filter *filter)
{
    struct why_query *query = &listing->why_query;

    LSCHED_TRY(read_filter(s, listing, filter));
    *query = (struct why_query){.report = note_blocker,
                                .context = listing,
                                .reasons =
                                    listing->tallies != NULL ? UINT32_MAX : listing->filter.reasons,
                                .brief = true};

    bool complete = query->reasons == 0 || lsched__why_query_open(query, &s->policy);
    if (complete)
        offer_all(listing);
    if (complete && (query->reasons == 0 || lsched__why_query_close(query)))
        return LSCHED_OK;
    return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to find why tasks wait");
}

lsched_status lsched_task_list(lsched *s, const lsched_task_filter *filter, uint64_t *ids,
                               size_t capacity, size_t *count)
{
    LSCHED_TRY(need_id_list(s, ids, capacity, count));

    struct task_listing listing = {.books = &s->books, .heap = ids, .capacity = capacity};
    LSCHED_TRY(go_through_tasks(s, &listing, filter));
    turn_heap_into_ids(&listing);
    *count = listing.count;
    return LSCHED_OK;
}

lsched_status lsched_count_reasons(lsched *s, const lsched_task_filter *filter,
                                   lsched_reason_counts *counts)
{
    lsched_reason_counts ours = {0};

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__check_output(counts, "lsched_reason_counts", &s->error));

    struct task_listing listing = {.books = &s->books, .tallies = ours.tasks};
    LSCHED_TRY(go_through_tasks(s, &listing, filter));
    lsched__write_struct(counts, &ours, sizeof ours);
    return LSCHED_OK;
}
