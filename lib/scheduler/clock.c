/* Time passing. */
#include "model/decline.h"
#include "model/opening.h"
#include "policy/choose.h"
#include "policy/filing.h"
#include "policy/forecast.h"
#include "policy/overtaking.h"
#include "scheduler/transitions.h"

static void ring_timer(lsched *s, struct task *task)
{
    struct attempt *attempt = task->attempt;

    if (attempt == NULL) {
        task_set_timer(&s->books, task, 0);
        lsched__file_task(&s->policy, task);
        return;
    }
    attempt_changing(&s->policy, attempt);
    lsched__attempt_pass_deadline(&s->books, attempt);
    lsched__attempt_changed(&s->policy, attempt);
    lsched__event_raise(s, attempt_event(attempt, LSCHED_EVENT_TIME_LIMIT));
}

static void end_min_run_time(lsched *s, struct attempt *attempt)
{
    attempt_changing(&s->policy, attempt);
    lsched__attempt_changed(&s->policy, attempt);
}

static void end_pause(lsched *s, struct pause *pause)
{
    declines_end_on_change(&s->books, pause->worker);
    lsched__pause_destroy(&s->books, pause);
}

static void end_time_to_start(lsched *s, struct task *task)
{
    if (task->state == LSCHED_TASK_QUEUED)
        lsched__task_review_terms(s, task);
}

static void ring_alarm(lsched *s, struct alarm *alarm)
{
    alarm_set(&s->books, alarm, 0);
    switch (alarm->kind) {
    case ALARM_NOT_AFTER:
        end_time_to_start(s, CONTAINER_OF(alarm, struct terms_part, expiry)->task);
        break;
    case ALARM_PAUSE:
        end_pause(s, CONTAINER_OF(alarm, struct pause, end));
        break;
    case ALARM_DECLINE:
        lsched__decline_end(&s->books, CONTAINER_OF(alarm, struct decline, end));
        break;
    case ALARM_MIN_RUN_TIME:
        end_min_run_time(s, CONTAINER_OF(alarm, struct attempt, min_run_time));
        break;
    }
}

lsched_status lsched_set_time(lsched *s, int64_t now_ns)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(check_time(now_ns, &s->error));
    if (now_ns < s->books.now)
        return REFUSE(s, LSCHED_E_INVALID, "time cannot go back from %" PRId64 " to %" PRId64 " ns",
                      s->books.now, now_ns);

    const struct heap *timers = &s->books.timers, *alarms = &s->books.alarms;
    if (now_ns > s->books.now && (s->policy.idle != 0 || s->policy.debt != 0))
        lsched__spend_credit(&s->policy, now_ns - s->books.now);
    lsched__books_advance(&s->books, now_ns);
    while (min64(heap_least(timers), heap_least(alarms)) <= now_ns) {
        if (heap_least(timers) <= heap_least(alarms))
            ring_timer(s, CONTAINER_OF(timers->entries[0].slot, struct task, timer));
        else
            ring_alarm(s, CONTAINER_OF(alarms->entries[0].slot, struct alarm, slot));
    }
    return LSCHED_OK;
}

int64_t lsched_next_deadline(const lsched *s)
{
    if (s == NULL)
        return LSCHED_NEVER;
    return min64(min64(heap_least(&s->books.timers), heap_least(&s->books.alarms)),
                 lsched__choice_expires(&s->policy));
}
