/* Time passes first, on the old clock, so that all that rang meanwhile does so as it would have.
 * Only then is the clock changed, when every timer is in the future and so stays positive.
 *
 *     saved at 900, with a deadline at 1000 and one at 1500; 300 pass; the new clock reads 20
 *     at 1200 the first has rung, and the second moves to 320 */
#include "snapshot/waking.h"

#include "policy/filing.h"
#include "policy/forecast.h"
#include "policy/refresh.h"
#include "policy/reservations.h"
#include "scheduler/transitions.h"

struct clock_change {
    int64_t by, now;
};

/* What never comes stays so, and so does what the new clock cannot reach. */
static void move_time(const struct clock_change *change, int64_t *time)
{
    i128 moved = (i128)*time + change->by;

    if (*time != LSCHED_NEVER)
        *time = moved > LSCHED_NEVER ? LSCHED_NEVER
                : moved < INT64_MIN  ? INT64_MIN
                                     : (int64_t)moved;
}

/* For a time that hosts give, and may give again once they have read it back. It is positive, since
 * 0 means none, unless the clock is too young for a positive time to be over. */
static void move_end(const struct clock_change *change, int64_t *time)
{
    move_time(change, time);
    if (*time <= 0)
        *time = *time < change->now && change->now <= 1 ? -1 : 1;
}

static void move_heap(const struct clock_change *change, struct heap *heap)
{
    for (size_t i = 0; i < heap->count; i++)
        move_time(change, &heap->entries[i].key);
}

static void move_task(struct books *books, const struct clock_change *change, struct task *task)
{
    struct standing_part *standing = task_part(task, PART_STANDING);
    struct terms_part *terms = task_part(task, PART_TERMS);

    if (standing != NULL) {
        move_time(change, &standing->overtaken_at);
        move_time(change, &standing->declined_since);
        move_time(change, &standing->last_due);
    }
    if (terms == NULL || terms->not_after == 0)
        return;
    move_end(change, &terms->not_after);
    if (terms->expiry.slot != 0 &&
        alarm_time(books, &terms->expiry) != time_after(terms->not_after, 1))
        lsched__task_set_not_after(books, task, terms->not_after);
}

static void move_attempts(lsched *s, const struct clock_change *change)
{
    FOR_EACH_ATTEMPT (attempt, &s->books) {
        move_time(change, &attempt->started);
        move_time(change, &attempt->undated_since);
        move_time(change, &attempt->deadline);
        if (attempt->deadline == LSCHED_NEVER && attempt->task->timer != 0) {
            task_set_timer(&s->books, attempt->task, 0);
            lsched__attempt_changed(&s->policy, attempt);
        }
    }
}

static void move_workers(struct books *books, const struct clock_change *change)
{
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age) {
        move_end(change, &worker->end_ns);
        LIST_FOR_EACH (struct pause, pause, &worker->pauses, link) {
            if (alarm_time(books, &pause->end) == LSCHED_NEVER)
                alarm_set(books, &pause->end, 0);
        }
    }
}

static void move_ledger(const struct clock_change *change, struct ledger *ledger)
{
    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++)
        ledger->of[r].base -= ledger->of[r].accruing * widen(change->by);
}

static void move_usage(struct books *books, const struct clock_change *change)
{
    for (struct qos *qos = books->qoses; qos != NULL; qos = qos->hh.next) {
        move_ledger(change, &qos->ledger);
        move_time(change, &qos->bill.settled_at);
    }
    for (struct account *account = books->accounts; account != NULL; account = account->hh.next) {
        move_ledger(change, &account->ledger);
        move_time(change, &account->whole.settled_at);
        move_time(change, &account->own.settled_at);
    }
    move_time(change, &books->next_tick);
}

/* Each goes from the front of the ring to its end. */
static void move_events(lsched *s, const struct clock_change *change)
{
    for (size_t left = s->events.count; left > 0;) {
        lsched_event event;

        for (size_t words = lsched__event_read(s, 0, &event); words > 0; words--, left--)
            ring_pop(&s->events);
        move_time(change, &event.time_ns);
        lsched__event_store(s, &event);
    }
}

/* Nothing has been worked out from a time yet, but when to look at each reservation. */
static void change_clock(lsched *s, struct task *const *tasks, int64_t now)
{
    struct books *books = &s->books;
    const struct clock_change change = {now - books->now, now};

    books->now = now;
    books->turn_offset -= (uint64_t)change.by;
    move_time(&change, &s->policy.longest_run_until);
    move_heap(&change, &books->timers);
    move_heap(&change, &books->alarms);
    for (size_t i = 0; i < books->tasks.count; i++) {
        if (tasks[i]->parts != NULL)
            move_task(books, &change, tasks[i]);
    }
    move_attempts(s, &change);
    move_workers(books, &change);
    LIST_FOR_EACH (struct reservation, reservation, &books->reservations, of_books) {
        move_time(&change, &reservation->due);
        move_time(&change, &reservation->lapses_at);
        lsched__reservation_set_timer(&s->policy, view_of(reservation));
    }
    move_usage(books, &change);
    move_events(s, &change);
}

/* Tasks that expire meanwhile are forgotten only afterwards, so that the list stays true. */
static void let_time_pass(lsched *s, struct task **tasks, int64_t then)
{
    size_t count = s->books.tasks.count, kept = 0;
    bool auto_forget = s->auto_forget;

    s->auto_forget = false;
    lsched_set_time(s, then);
    s->auto_forget = auto_forget;
    if (!auto_forget || count == s->books.tasks_by_state[LSCHED_TASK_QUEUED] + s->books.attempts)
        return;
    for (size_t i = 0; i < count; i++) {
        if (state_has_ended(tasks[i]->state))
            lsched__task_erase(s, tasks[i]);
        else
            tasks[kept++] = tasks[i];
    }
}

bool lsched__wake(lsched *s, struct task **tasks, int64_t then, int64_t now)
{
    /* From here on there is the room that calls which may not fail count on. */
    if (!timers_reserve(&s->books) || !alarms_reserve(&s->books) || !events_reserve(s, 0))
        return false;
    let_time_pass(s, tasks, then);
    if (now != then)
        change_clock(s, tasks, now);
    return lsched__build_index_of(&s->policy, tasks, s->books.tasks.count) &&
           lsched__refresh(&s->policy);
}
