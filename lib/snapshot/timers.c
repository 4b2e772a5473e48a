/* The order of timers and alarms, and the events that wait to be taken.
 *
 * Each timer was set by the record that it belongs to. But which of two that ring at the same time
 * goes first depends on their places in the heap, and decides the order of events. Pushing a heap's
 * entries one by one, in the order of its array, makes that same array. */
#include "model/decline.h"
#include "scheduler/events.h"
#include "snapshot/records.h"

enum {
    MOST_EVENT_WORDS = 7
};

_Static_assert(ALARM_NOT_AFTER == 0 && ALARM_PAUSE == 1 && ALARM_DECLINE == 2 &&
                   ALARM_MIN_RUN_TIME == 3,
               "snapshots hold these numbers");

/* `slot` may be NULL. */
static void put_in_order(struct loader *loader, struct heap *from, uint32_t *slot)
{
    struct heap *to = &loader->ordered;

    if (!expect(&loader->in, slot != NULL && *slot != 0 && from->entries[*slot - 1].slot == slot,
                "it names a timer that is not set, or one twice") ||
        !expect_memory(&loader->in, heap_reserve(to, &loader->s->books.allocator, from->capacity)))
        return;

    struct heap_entry *entry = &from->entries[*slot - 1];
    entry->slot = NULL;
    *slot = 0;
    lsched__heap_push(to, entry->key, slot);
}

static void take_order(struct loader *loader, struct heap *heap)
{
    if (!expect(&loader->in, loader->ordered.count == heap->count, "a timer has no place") ||
        heap->count == 0)
        return;
    lsched__free(&loader->s->books.allocator, heap->entries);
    *heap = loader->ordered;
    loader->ordered = (struct heap){0};
}

void lsched__save_timers(struct writer *out, lsched *s)
{
    for (size_t i = 0; i < s->books.timers.count; i++) {
        put_uint(out, CONTAINER_OF(s->books.timers.entries[i].slot, struct task, timer)->link.id);
        end_record(out);
    }
}

void lsched__load_timer(struct loader *loader)
{
    struct task *task = get_live_task(loader);

    if (task != NULL)
        put_in_order(loader, &loader->s->books.timers, &task->timer);
}

void lsched__finish_timers(struct loader *loader)
{
    take_order(loader, &loader->s->books.timers);
}

static void put_alarm(struct writer *out, struct alarm *alarm)
{
    put_uint(out, alarm->kind);
    switch (alarm->kind) {
    case ALARM_NOT_AFTER:
        put_uint(out, CONTAINER_OF(alarm, struct terms_part, expiry)->task->link.id);
        break;
    case ALARM_PAUSE:
        put_uint(out, CONTAINER_OF(alarm, struct pause, end)->worker->link.id);
        lsched__put_name(out, CONTAINER_OF(alarm, struct pause, end)->reason);
        break;
    case ALARM_DECLINE:
        put_uint(out, CONTAINER_OF(alarm, struct decline, end)->task->link.id);
        put_uint(out, CONTAINER_OF(alarm, struct decline, end)->worker->link.id);
        break;
    case ALARM_MIN_RUN_TIME:
        put_uint(out, CONTAINER_OF(alarm, struct attempt, min_run_time)->task->link.id);
        break;
    }
    end_record(out);
}

void lsched__save_alarms(struct writer *out, lsched *s)
{
    for (size_t i = 0; i < s->books.alarms.count; i++)
        put_alarm(out, CONTAINER_OF(s->books.alarms.entries[i].slot, struct alarm, slot));
}

/* NULL if there is no such alarm. */
static struct alarm *get_alarm(struct loader *loader)
{
    uint64_t kind = get_up_to(&loader->in, ALARM_MIN_RUN_TIME);

    if (kind == ALARM_PAUSE) {
        const struct worker *worker = get_worker(loader);
        struct pause *pause =
            worker != NULL ? lsched__pause_find(worker, lsched__get_name(&loader->in)) : NULL;

        return pause != NULL ? &pause->end : NULL;
    }

    const struct task *task = get_live_task(loader);
    if (task == NULL)
        return NULL;
    if (kind == ALARM_DECLINE) {
        struct decline *decline = lsched__decline_find(&loader->s->books, task, get_worker(loader));

        return decline != NULL ? &decline->end : NULL;
    }
    if (kind == ALARM_MIN_RUN_TIME)
        return task->attempt != NULL ? &task->attempt->min_run_time : NULL;

    struct terms_part *terms = task_part(task, PART_TERMS);
    return terms != NULL ? &terms->expiry : NULL;
}

void lsched__load_alarm(struct loader *loader)
{
    struct alarm *alarm = get_alarm(loader);

    put_in_order(loader, &loader->s->books.alarms, alarm != NULL ? &alarm->slot : NULL);
}

void lsched__finish_alarms(struct loader *loader)
{
    take_order(loader, &loader->s->books.alarms);
}

void lsched__save_events(struct writer *out, lsched *s)
{
    for (size_t position = 0; position < s->events.count;) {
        lsched_event event;

        position = lsched__event_read(s, position, &event);
        put_uint(out, event.kind);
        put_int(out, event.time_ns);
        put_uint(out, event.task);
        put_uint(out, event.worker);
        put_uint(out, event.token);
        put_uint(out, event.other_task);
        put_uint(out, event.data);
        end_record(out);
    }
}

void lsched__load_event(struct loader *loader)
{
    struct reader *in = &loader->in;
    lsched_event event = {.kind = (uint32_t)get_up_to(in, LSCHED_EVENT_EXPIRED)};

    event.time_ns = get_past_time(loader);
    event.task = get_uint(in);
    event.worker = get_uint(in);
    event.token = get_uint(in);
    event.other_task = get_uint(in);
    event.data = get_uint(in);
    if (expect(in, event.kind != 0, "an event has no kind") &&
        expect_memory(in, events_reserve(loader->s, MOST_EVENT_WORDS)))
        lsched__event_store(loader->s, &event);
}
