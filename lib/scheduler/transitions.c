#include "scheduler/transitions.h"

#include "model/decline.h"
#include "model/request.h"
#include "policy/changes.h"
#include "policy/filing.h"
#include "policy/forecast.h"
#include "scheduler/feeds.h"
#include "scheduler/replicas.h"

void lsched__task_leave_queue(lsched *s, struct task *task)
{
    lsched__task_withdraw(&s->policy, task);
    task_count_queued(task, -1);
}

void lsched__task_enter_queue(lsched *s, struct task *task)
{
    task_count_queued(task, 1);
    lsched__file_task(&s->policy, task);
}

void lsched__report_if_drained(lsched *s, const struct worker *worker)
{
    if (worker->draining && list_is_empty(&worker->attempts))
        lsched__event_raise(
            s, (lsched_event){.kind = LSCHED_EVENT_WORKER_DRAINED, .worker = worker->link.id});
}

static void move_attempt(lsched *s, struct attempt *attempt, enum lsched_state from,
                         enum lsched_state to)
{
    struct worker *worker = attempt->worker;

    if (from != LSCHED_TASK_QUEUED)
        worker->tasks_by_state[from]--;
    if (lsched__state(to)->has_attempt) {
        worker->tasks_by_state[to]++;
        return;
    }
    if (attempt->active || attempt->is_victim)
        lsched__attempt_leaving(&s->policy, attempt, false);
    if (!attempt->is_taken_back) {
        declines_end_on_change(&s->books, worker);
        if (task_has(attempt->task, PART_STANDING))
            lsched__task_drop_part(&s->books, attempt->task, PART_STANDING);
    }
    lsched__attempt_end(&s->books, attempt);
    lsched__report_if_drained(s, worker);
}

void lsched__task_drop_dependencies(lsched *s, struct task *task)
{
    struct links_part *links = task_part(task, PART_LINKS);

    if (!task_waits_for(task, PART_LINKS))
        return;
    for (size_t i = 0; i < links->part.count; i++) {
        list_remove(&links->dependencies[i].link);
        links->dependencies[i].on = 0;
    }
    links->part.waiting = 0;
    s->books.dependent_tasks--;
}

static void let_go_of_parts(lsched *s, struct task *task)
{
    lsched__task_drop_dependencies(s, task);
    lsched__task_set_not_after(&s->books, task, 0);
    lsched__inputs_drop(&s->books, task);
    lsched__declines_end_for_task(&s->books, task);
    lsched__task_leave_category(task);
    lsched__task_drop_part(&s->books, task, PART_STANDING);
}

/* Lets go of what only a task that has not ended needs. */
static void let_go(lsched *s, struct task *task)
{
    if (task->timer != 0)
        task_set_timer(&s->books, task, 0);
    if (task->parts != NULL)
        let_go_of_parts(s, task);
    lsched__class_release(&s->policy, task->class);
    task->class = NULL;
}

static void release_dependents(lsched *s, struct list *dependents)
{
    for (struct list *link; (link = list_pop(dependents)) != NULL;) {
        struct dependency *dependency = CONTAINER_OF(link, struct dependency, link);
        struct part *links = task_part(dependency->dependent, PART_LINKS);

        dependency->on = 0;
        if (--links->waiting == 0) {
            s->books.dependent_tasks--;
            lsched__file_task(&s->policy, dependency->dependent);
            lsched__want_inputs(s, dependency->dependent);
        }
    }
}

void lsched__task_erase(lsched *s, struct task *task)
{
    if (task->state == LSCHED_TASK_QUEUED) {
        lsched__task_leave_queue(s, task);
        let_go(s, task);
    }
    s->books.tasks_by_state[task->state]--;
    lsched__ids_remove(&s->books.tasks, &task->link);
    lsched__task_free(&s->books, task);
}

/* The one place where a state changes. Dependents that must now fail are added to `doomed`, so
 * that a chain of a million needs no deep stack. */
static void transition(lsched *s, struct task *task, enum lsched_state to, struct list *doomed)
{
    enum lsched_state from = task->state;
    struct links_part *links;

    ASSERT(state_leads_to(from, to));
    if (!list_is_empty(&s->feeds))
        lsched__feeds_record(s, task, to);
    if (from == LSCHED_TASK_QUEUED)
        lsched__task_leave_queue(s, task);
    if (task->attempt != NULL)
        move_attempt(s, task->attempt, from, to);
    s->books.tasks_by_state[from]--;
    s->books.tasks_by_state[to]++;
    task->state = (uint8_t)to;
    if (to == LSCHED_TASK_QUEUED)
        lsched__task_enter_queue(s, task);
    if (!state_has_ended(to))
        return;

    let_go(s, task);
    if ((links = task_part(task, PART_LINKS)) != NULL && to == LSCHED_TASK_DONE)
        release_dependents(s, &links->dependents);
    else if (links != NULL)
        list_splice(doomed, &links->dependents);
    if (s->auto_forget)
        lsched__task_erase(s, task);
}

void lsched__fail_dependents(lsched *s, struct list *doomed)
{
    for (struct list *link; (link = list_pop(doomed)) != NULL;) {
        const struct dependency *dependency = CONTAINER_OF(link, struct dependency, link);

        lsched__event_raise(s, (lsched_event){.kind = LSCHED_EVENT_DEPENDENCY_FAILED,
                                              .task = dependency->dependent->link.id,
                                              .other_task = dependency->on});
        dependency->dependent->failed_by = LSCHED_EVENT_DEPENDENCY_FAILED;
        transition(s, dependency->dependent, LSCHED_TASK_FAILED, doomed);
    }
}

void lsched__task_move(lsched *s, struct task *task, enum lsched_state to)
{
    struct list doomed;

    list_init(&doomed);
    transition(s, task, to, &doomed);
    if (!list_is_empty(&doomed))
        lsched__fail_dependents(s, &doomed);
}

bool lsched__task_take_back(lsched *s, struct task *task)
{
    bool is_cancelled = task->state == LSCHED_TASK_CANCELLING;

    task->attempts--;
    task->attempt->is_taken_back = true;
    lsched__task_move(s, task, is_cancelled ? LSCHED_TASK_CANCELLED : LSCHED_TASK_QUEUED);
    return !is_cancelled;
}

bool lsched__task_retry(lsched *s, struct task *task, enum lsched_cause cause)
{
    bool is_loss = cause == LSCHED_CAUSE_LOSS;

    if (cause != LSCHED_CAUSE_PREEMPTION && !attempt_is_preempted(task->attempt)) {
        uint16_t *used = is_loss ? &task->losses : &task->failures;

        if (*used == (is_loss ? task->loss_retries : task->failure_retries)) {
            task->failed_by =
                is_loss ? LSCHED_EVENT_TOO_MANY_LOSSES : LSCHED_EVENT_TOO_MANY_FAILURES;
            lsched__event_raise(s, attempt_event(task->attempt, task->failed_by));
            lsched__task_move(s, task, LSCHED_TASK_FAILED);
            return false;
        }
        ++*used;
    }
    lsched__task_move(s, task, LSCHED_TASK_QUEUED);
    return true;
}

void lsched__task_review_terms(lsched *s, struct task *task)
{
    const struct terms_part *terms = task_part(task, PART_TERMS);

    if (terms == NULL || terms->not_after == 0 || s->books.now <= terms->not_after) {
        lsched__want_inputs(s, task);
        return;
    }
    task->failed_by = LSCHED_EVENT_EXPIRED;
    lsched__event_raise(s, (lsched_event){.kind = LSCHED_EVENT_EXPIRED, .task = task->link.id});
    lsched__task_move(s, task, LSCHED_TASK_FAILED);
}
