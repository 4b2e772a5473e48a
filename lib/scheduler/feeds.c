#include "scheduler/feeds.h"

#include <libsched/feed.h>

struct lsched_feed {
    lsched *s; /* NULL once it has been destroyed. */
    lsched_allocator allocator;
    uint32_t states;
    struct ring changes;
    struct list link;
};

static bool reserve_changes(lsched_feed *feed, size_t more)
{
    const struct books *books = &feed->s->books;

    return ring_reserve(&feed->changes, &feed->allocator,
                        CHANGES_PER_TASK * books->tasks.count +
                            CHANGES_PER_ATTEMPT * books->attempts + more);
}

bool lsched__feeds_grow(lsched *s, size_t more)
{
    LIST_FOR_EACH (lsched_feed, feed, &s->feeds, link) {
        if (!reserve_changes(feed, more))
            return false;
    }
    return true;
}

void lsched__feeds_record(lsched *s, const struct task *task, enum lsched_state to)
{
    const struct attempt *attempt = task->attempt;
    lsched_change change = {.time_ns = s->books.now,
                            .task = task->link.id,
                            .worker = attempt != NULL ? attempt->worker->link.id : 0,
                            .token = attempt != NULL ? attempt->token : 0,
                            .old_state = task->state,
                            .state = to};

    LIST_FOR_EACH (lsched_feed, feed, &s->feeds, link) {
        if ((feed->states & BIT(to)) != 0)
            memcpy(ring_push(&feed->changes), &change, sizeof change);
    }
}

void lsched__feeds_detach(lsched *s)
{
    for (struct list *link; (link = list_pop(&s->feeds)) != NULL;)
        CONTAINER_OF(link, lsched_feed, link)->s = NULL;
}

lsched_status lsched_feed_open(lsched *s, uint32_t states, lsched_feed **feed)
{
    const uint32_t ends = BIT(LSCHED_TASK_QUEUED) | BIT(LSCHED_TASK_DONE) |
                          BIT(LSCHED_TASK_FAILED) | BIT(LSCHED_TASK_CANCELLED);

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(need_pointer(s, feed, "the place for the feed"));
    *feed = NULL;
    LSCHED_TRY(lsched__check_flags(states, BIT(STATE_COUNT) - 1, "states", &s->error));

    lsched_feed *made = lsched__alloc(&s->books.allocator, sizeof *made);
    if (made != NULL) {
        *made = (lsched_feed){.s = s,
                              .allocator = s->books.allocator,
                              .states = states != 0 ? states : ends,
                              .changes.record_size = sizeof(lsched_change)};
        if (reserve_changes(made, 0)) {
            list_append(&s->feeds, &made->link);
            *feed = made;
            return LSCHED_OK;
        }
    }
    lsched__free(&s->books.allocator, made);
    return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for a feed");
}

void lsched_feed_close(lsched_feed *feed)
{
    if (feed == NULL)
        return;

    lsched_allocator allocator = feed->allocator;
    list_remove(&feed->link);
    lsched__free(&allocator, feed->changes.records);
    lsched__free(&allocator, feed);
}

static lsched_error *error_of(const lsched_feed *feed)
{
    return feed->s != NULL ? &feed->s->error : NULL;
}

lsched_status lsched_feed_next(lsched_feed *feed, lsched_change *change)
{
    if (feed == NULL)
        return LSCHED_E_INVALID;
    LSCHED_TRY(lsched__check_output(change, "lsched_change", error_of(feed)));
    if (feed->changes.count == 0)
        return LSCHED_NONE;
    lsched__write_struct(change, ring_at(&feed->changes, 0), sizeof *change);
    ring_pop(&feed->changes);
    return LSCHED_OK;
}

lsched_status lsched_feed_peek(lsched_feed *feed, lsched_change *changes, size_t element_size,
                               size_t capacity, size_t *count)
{
    if (feed == NULL)
        return LSCHED_E_INVALID;
    LSCHED_TRY(
        lsched__check_array(changes, element_size, capacity, "lsched_change", error_of(feed)));
    if (count == NULL)
        return lsched__fail(error_of(feed), LSCHED_E_INVALID, "count is NULL");
    *count = feed->changes.count;
    for (size_t i = 0; i < capacity && i < *count; i++)
        lsched__write_element(changes, element_size, i, ring_at(&feed->changes, i),
                              sizeof *changes);
    return LSCHED_OK;
}

lsched_status lsched_feed_skip(lsched_feed *feed, size_t count)
{
    if (feed == NULL)
        return LSCHED_E_INVALID;
    for (; count > 0 && feed->changes.count > 0; count--)
        ring_pop(&feed->changes);
    return LSCHED_OK;
}
