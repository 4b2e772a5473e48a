/* Compares events, and the changes in a feed. */
#include "model/world.h"

/* Where several dependencies have failed, the event may name any of them. */
static bool blames_rightly(const struct event *event, uint64_t other_task)
{
    if (event->fields.kind != LSCHED_EVENT_DEPENDENCY_FAILED)
        return other_task == event->fields.other_task;
    for (size_t i = 0; i < event->task->dependency_count; i++) {
        const struct task *other = event->task->dependencies[i];
        if (other->id == other_task && other->state > LSCHED_TASK_DONE)
            return true;
    }
    return false;
}

static bool is_same(const struct event *event, const lsched_event *got)
{
    const lsched_event *fields = &event->fields;
    bool same_task = fields->task == got->task || (event->other_names >> got->task % 64 & 1);
    bool same_cause = (fields->kind == got->kind && blames_rightly(event, got->other_task)) ||
                      (event->may_be_expiry && got->kind == LSCHED_EVENT_EXPIRED);

    return same_task && same_cause && fields->time_ns == got->time_ns &&
           fields->worker == got->worker && fields->token == got->token &&
           fields->data == got->data;
}

static void cross_off(struct world *w, const lsched_event *got)
{
    struct reference *ref = w->ref;
    struct event *oldest = &ref->events[ref->oldest_event];

    for (struct event *event = oldest;
         event < ref->events + ref->event_count && event->call == oldest->call; event++) {
        if (!event->taken && is_same(event, got)) {
            event->taken = true;
            while (ref->oldest_event < ref->event_count && ref->events[ref->oldest_event].taken)
                ref->oldest_event++;
            return;
        }
    }
    disagree(w,
             "unexpected event of kind %" PRIu32 " at %" PRId64 ": task %" PRIu64
             ", worker %" PRIu64 ", token %" PRIu64 ", other task %" PRIu64,
             got->kind, got->time_ns, got->task, got->worker, got->token, got->other_task);
}

size_t compare_events(struct world *w, size_t most)
{
    const struct reference *ref = w->ref;
    lsched_event got = {.size = sizeof got};
    size_t count = 0;

    for (; count < most && lsched_next_event(w->s, &got) == LSCHED_OK; count++)
        cross_off(w, &got);
    if (count < most && ref->oldest_event < ref->event_count) {
        const lsched_event *missing = &ref->events[ref->oldest_event].fields;
        disagree(w, "no event of kind %" PRIu32 " for task %" PRIu64 ", worker %" PRIu64,
                 missing->kind, missing->task, missing->worker);
    }
    return count;
}

static bool is_listed(const struct world *w, const struct change *change)
{
    uint32_t states = w->feed_states != 0 ? w->feed_states : IN(QUEUED) | ENDED;

    return !change->taken && (states >> change->fields.state & 1);
}

/* The oldest change that the feed has yet to show; NULL if there is none. */
static struct change *oldest_change(const struct world *w)
{
    struct reference *ref = w->ref;

    while (ref->oldest_change < ref->change_count &&
           !is_listed(w, &ref->changes[ref->oldest_change]))
        ref->oldest_change++;
    return ref->oldest_change < ref->change_count ? &ref->changes[ref->oldest_change] : NULL;
}

static void cross_off_change(struct world *w, const lsched_change *got)
{
    struct change *oldest = oldest_change(w), *end = w->ref->changes + w->ref->change_count;

    for (struct change *change = oldest;
         oldest != NULL && change < end && change->call == oldest->call; change++) {
        if (!is_listed(w, change) || change->fields.task != got->task)
            continue;
        EXPECT(got->task, got->state, change->fields.state);
        EXPECT(got->task, got->old_state, change->fields.old_state);
        EXPECT(got->task, got->time_ns, change->fields.time_ns);
        EXPECT(got->task, got->worker, change->fields.worker);
        EXPECT(got->task, got->token, change->fields.token);
        change->taken = true;
        return;
    }
    disagree(w, "unexpected change of task %" PRIu64 " to %s", got->task,
             lsched_state_name(got->state));
}

void compare_feed(struct world *w)
{
    lsched_change got = {.size = sizeof got};

    if (w->feed == NULL)
        return;
    while (lsched_feed_next(w->feed, &got) == LSCHED_OK)
        cross_off_change(w, &got);

    const struct change *missing = oldest_change(w);
    if (missing != NULL)
        disagree(w, "no change of task %" PRIu64 " to %s", missing->fields.task,
                 lsched_state_name(missing->fields.state));
}
