#include "scheduler/events.h"

void lsched__event_raise(lsched *s, lsched_event event)
{
    event.time_ns = s->books.now;
    memcpy(ring_push(&s->events), &event, sizeof event);
}

lsched_status lsched_next_event(lsched *s, lsched_event *event)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__check_output(event, "lsched_event", &s->error));
    if (s->events.count == 0)
        return LSCHED_NONE;

    lsched__write_struct(event, ring_at(&s->events, 0), sizeof *event);
    ring_pop(&s->events);
    return LSCHED_OK;
}
