/* Steps that ask what starts next, and let time pass. */
#include "model/world.h"

void note_token(struct world *w, uint64_t token)
{
    bool is_new = token != 0;

    for (size_t i = 0; i < w->token_count; i++)
        is_new &= w->tokens[i] != token;
    if (!is_new)
        disagree(w, "token %" PRIu64 " is zero or was used before", token);
    if (w->token_count < MOST_TOKENS)
        w->tokens[w->token_count++] = token;
}

/* `got` is NULL if the library assigned nothing. */
static void follow_next(struct world *w, const lsched_assignment *got)
{
    const struct task *task = ref_next(w->ref, got == NULL ? 0 : got->token);

    after_change(w->ref);
    trace_next(w, task);
    expect_equal(w, "the task chosen by next", 0, got == NULL ? 0 : (int64_t)got->task,
                 task == NULL ? 0 : (int64_t)task->id);
    if (got == NULL || task == NULL)
        return;
    compare_assignment(w, got, task);
    note_token(w, got->token);
}

bool next_on_both(struct world *w)
{
    lsched_assignment got = {.size = sizeof got};
    lsched_status status;

    ASK(w, status, next, &got);
    if (status != LSCHED_NONE)
        expect_ok(w, status);
    follow_next(w, status == LSCHED_OK ? &got : NULL);
    return status == LSCHED_OK;
}

void step_next(struct world *w)
{
    if (!next_on_both(w))
        compare_reasons(w, true);
}

uint64_t index_visits(struct world *w)
{
    lsched_stats stats = {.size = sizeof stats};

    expect_ok(w, lsched_get_stats(w->s, &stats));
    return stats.index_visits;
}

/* Once nothing can start, asking again reads no node of the index. The exceptions are a strict
 * queue's head, tasks that outrank a peer's reservation, and an index lost for want of memory. */
static void expect_no_search(struct world *w)
{
    if (w->ref->options.order == LSCHED_ORDER_STRICT || w->uses[USE_FAILING_ALLOCATOR] ||
        (w->uses[USE_PRIORITIES] && reserves(w->ref)))
        return;
    next_on_both(w); /* It reads, once, what questions have added to the index. */

    uint64_t visits = index_visits(w);
    next_on_both(w);
    expect_equal(w, "the nodes read by a needless next on scheduler", 0,
                 (int64_t)(index_visits(w) - visits), 0);
}

void step_next_until_idle(struct world *w)
{
    while (next_on_both(w))
        continue;
    compare_reasons(w, true);
    if (one_in(w, 8))
        expect_no_search(w);
}

void step_next_many(struct world *w)
{
    lsched_assignment got[MOST_BATCHED];
    size_t capacity = 1 + below(w, w->large ? MOST_BATCHED : 6), count = 0;
    lsched_status status;

    ASK(w, status, next_many, got, sizeof *got, capacity, &count);
    expect_equal(w, "the status of next_many", 0, status, count == 0 ? LSCHED_NONE : LSCHED_OK);
    for (size_t i = 0; i < count; i++)
        follow_next(w, &got[i]);

    /* It stopped short because nothing could start, or else for want of memory. */
    if (count < capacity && w->failed_allocations == 0)
        follow_next(w, NULL);
    else if (count < capacity)
        next_on_both(w);
}

/* The reference takes the ticks of the ledger one by one, so it cannot skip many. */
static int64_t longest_sleep(const struct world *w)
{
    return lesser(w->ref->options.half_life_ns, LSCHED_DAY) * (w->large ? 8 : 200);
}

void step_pass_time(struct world *w)
{
    int64_t duration = (1 + below(w, 3)) * w->time_unit;

    if (one_in(w, 4))
        duration = lesser(one_in(w, 40) ? LSCHED_NEVER : draw_duration(w), longest_sleep(w));
    if (by_mistake(w))
        duration = -1;
    ON_BOTH(w, set_time, "i", w->ref->now + duration);
}

/* A caller that sleeps until the deadline must miss nothing by it. */
void step_sleep_until_deadline(struct world *w)
{
    step_next_until_idle(w);
    compare_events(w, SIZE_MAX);

    int64_t now = w->ref->now, deadline = lsched_next_deadline(w->s);
    if (deadline <= now)
        disagree(w, "the deadline %" PRId64 " is not after the time, %" PRId64, deadline, now);

    int64_t sleep = lesser(deadline - now - 1, longest_sleep(w));
    if (one_in(w, deadline == LSCHED_NEVER ? 1 : 3))
        sleep = lesser(sleep, 4 * draw_duration(w));
    ON_BOTH(w, set_time, "i", now + sleep);
    if (compare_events(w, SIZE_MAX) != 0 || next_on_both(w))
        disagree(w, "something happened at %" PRId64 ", before the deadline %" PRId64, now + sleep,
                 deadline);
    if (now + sleep + 1 == deadline)
        ON_BOTH(w, set_time, "i", deadline);
}
