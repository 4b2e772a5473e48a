#include "scheduler/events.h"

#define FIELDS_OF(event)                                                                           \
    {                                                                                              \
        &(event)->task, &(event)->worker, &(event)->token, &(event)->other_task, &(event)->data    \
    }

enum {
    EVENT_FIELDS = 5,
    KIND_BITS = 32 /* Above those, a header has a bit for each field that follows. */
};

void lsched__event_store(lsched *s, const lsched_event *event)
{
    const uint64_t *const fields[EVENT_FIELDS] = FIELDS_OF(event);
    uint64_t *header = ring_push(&s->events);

    *header = event->kind;
    *(int64_t *)ring_push(&s->events) = event->time_ns;
    for (uint32_t i = 0; i < EVENT_FIELDS; i++) {
        if (*fields[i] != 0) {
            *header |= UINT64_C(1) << (KIND_BITS + i);
            *(uint64_t *)ring_push(&s->events) = *fields[i];
        }
    }
}

void lsched__event_raise(lsched *s, lsched_event event)
{
    event.time_ns = s->books.now;
    lsched__event_store(s, &event);
}

size_t lsched__event_read(const lsched *s, size_t position, lsched_event *event)
{
    uint64_t *const fields[EVENT_FIELDS] = FIELDS_OF(event);
    uint64_t header = *(uint64_t *)ring_at(&s->events, position++);

    *event = (lsched_event){.kind = (uint32_t)header,
                            .time_ns = *(int64_t *)ring_at(&s->events, position++)};
    for (uint32_t i = 0; i < EVENT_FIELDS; i++) {
        if ((header >> (KIND_BITS + i) & 1) != 0)
            *fields[i] = *(uint64_t *)ring_at(&s->events, position++);
    }
    return position;
}

lsched_status lsched_next_event(lsched *s, lsched_event *event)
{
    lsched_event ours;

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__check_output(event, "lsched_event", &s->error));
    if (s->events.count == 0)
        return LSCHED_NONE;

    for (size_t words = lsched__event_read(s, 0, &ours); words > 0; words--)
        ring_pop(&s->events);
    lsched__write_struct(event, &ours, sizeof ours);
    return LSCHED_OK;
}
