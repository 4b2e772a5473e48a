#include "scheduler/events.h"

#include "scheduler/handle.h"

static lsched_event *event_at(const struct events *events, size_t position)
{
    return &events->ring[(events->oldest + position) % events->capacity];
}

bool lsched__events_grow(struct events *events, const lsched_allocator *allocator, size_t wanted)
{
    size_t capacity = wanted + wanted / 2;
    /* Not zeroed: room that no event ever needs then costs no real memory. */
    lsched_event *ring = lsched__alloc(allocator, capacity * sizeof *ring);

    if (ring == NULL)
        return false;
    for (size_t i = 0; i < events->count; i++)
        ring[i] = *event_at(events, i);
    lsched__free(allocator, events->ring);
    *events = (struct events){.ring = ring, .capacity = capacity, .count = events->count};
    return true;
}

void lsched__event_raise(lsched *s, lsched_event event)
{
    event.time_ns = s->books.now;
    *event_at(&s->events, s->events.count++) = event;
}

lsched_status lsched_next_event(lsched *s, lsched_event *event)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__check_output(event, "lsched_event", &s->error));
    if (s->events.count == 0)
        return LSCHED_NONE;

    lsched__write_struct(event, event_at(&s->events, 0), sizeof *event);
    s->events.count--;
    s->events.oldest = s->events.count > 0 ? (s->events.oldest + 1) % s->events.capacity : 0;
    return LSCHED_OK;
}
