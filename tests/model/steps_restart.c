/* Steps that put a restored scheduler in the place of the library's. The reference carries on. */
#include "model/world.h"

#include <stdlib.h>
#include <string.h>

struct saved {
    char *bytes;
    size_t count;
};

static int append(void *context, const void *bytes, size_t count)
{
    struct saved *saved = context;

    saved->bytes = realloc(saved->bytes, saved->count + count);
    if (saved->bytes == NULL)
        abort();
    memcpy(saved->bytes + saved->count, bytes, count);
    saved->count += count;
    return 0;
}

static struct saved save(struct world *w)
{
    struct saved saved = {0};
    const lsched_save_options options = {
        .size = sizeof options, .write = append, .context = &saved};

    expect_ok(w, lsched_save(w->s, &options));
    return saved;
}

/* Gives the snapshot that it went through. */
static struct saved restart(struct world *w, uint32_t flags, int64_t elapsed, int64_t now)
{
    const lsched_restore_options options = {.size = sizeof options,
                                            .flags = flags | LSCHED_RESTORE_CLOCK_AT_ZERO,
                                            .elapsed_ns = elapsed,
                                            .now_ns = now,
                                            .allocator = &w->allocator};
    bool has_feed = w->feed != NULL;
    struct saved saved = save(w);
    lsched_error error;

    if (w->trace != NULL)
        fprintf(w->trace,
                "s = restart(s, RESTORE(.flags = %" PRIu32 ", .elapsed_ns = %" PRId64
                ", .now_ns = %" PRId64 "));\n",
                options.flags, elapsed, now);
    lsched_feed_close(w->feed);
    lsched_destroy(w->s);
    w->feed = NULL;
    if (lsched_restore(saved.bytes, saved.count, &options, &w->s, &error) != LSCHED_OK)
        disagree(w, "restore failed: %s", error.message);
    if (has_feed)
        expect_ok(w, lsched_feed_open(w->s, w->feed_states, &w->feed));
    if ((flags & LSCHED_RESTORE_NO_TOKEN_GAP) == 0)
        w->ref->highest_token += (UINT64_C(1) << 40) + (uint64_t)elapsed;
    expect_ok(w, lsched_audit(w->s));
    w->ref->rare[RARE_RESTORE]++;
    return saved;
}

/* A feed is not saved, and a new one cannot tell what happened inside the restore. */
static int64_t draw_downtime(struct world *w)
{
    compare_feed(w);
    return w->feed != NULL || one_in(w, 2) ? 0 : (1 + below(w, 6)) * w->time_unit;
}

static void let_the_reference_wait(struct world *w, int64_t duration)
{
    agree(w, "set_time", LSCHED_OK, ref_set_time(w->ref, w->ref->now + duration));
}

void step_restart(struct world *w)
{
    uint32_t flags = one_in(w, 2) ? LSCHED_RESTORE_NO_TOKEN_GAP : 0;
    int64_t elapsed = draw_downtime(w);
    struct saved before = restart(w, flags, elapsed, w->ref->now + elapsed), after = save(w);
    bool is_same = before.count == after.count && !memcmp(before.bytes, after.bytes, after.count);

    free(before.bytes);
    free(after.bytes);
    if (flags != 0 && elapsed == 0 && !is_same)
        disagree(w, "a restored scheduler does not save the snapshot that it came from");
    let_the_reference_wait(w, elapsed);
}

/* An end that came before the other clock's start is at its first nanosecond from then on. */
static void keep_ends_after(struct reference *ref, int64_t start)
{
    for (size_t i = 0; i < ref->worker_count; i++) {
        if (ref->workers[i].end != 0 && ref->workers[i].end <= start)
            ref->workers[i].end = start + 1;
    }
    for (size_t i = 0; i < ref->task_count; i++) {
        if (ref->tasks[i].not_after != 0 && ref->tasks[i].not_after <= start)
            ref->tasks[i].not_after = start + 1;
    }
}

/* Restores on another clock, works there with calls whose answers hold no time, and comes back. */
void step_change_clock(struct world *w)
{
    bool allocations_fail = w->uses[USE_FAILING_ALLOCATOR];

    /* Times near the end of one clock are past the end of the other. */
    if (w->uses[USE_EXTREMES])
        return;

    int64_t elapsed = draw_downtime(w), now = one_in(w, 4) ? 2 * w->ref->now + 5 : 2 + below(w, 9);
    int64_t start = w->ref->now + elapsed - now; /* Of that clock, on the reference's. */

    free(restart(w, LSCHED_RESTORE_NO_TOKEN_GAP, elapsed, now).bytes);
    let_the_reference_wait(w, elapsed);
    keep_ends_after(w->ref, start);
    w->uses[USE_FAILING_ALLOCATOR] = false;
    for (uint32_t left = below(w, 5); left > 0; left--) {
        while (next_on_both(w))
            continue;
        step_decline(w);
        step_finish(w);
        step_retrieve(w);
        let_the_reference_wait(w, below(w, 4) * w->time_unit);
        trace_call(w, "set_time", "i", w->ref->now - start);
        expect_ok(w, lsched_set_time(w->s, w->ref->now - start));
    }
    w->uses[USE_FAILING_ALLOCATOR] = allocations_fail;
    /* The feed's changes have the other clock's times. */
    w->ref->oldest_change = w->ref->change_count;
    free(restart(w, LSCHED_RESTORE_NO_TOKEN_GAP, 0, w->ref->now).bytes);
    w->ref->rare[RARE_NEW_CLOCK]++;
}
