#include "scheduler/transitions.h"

#include "policy/holds.h"
#include "scheduler/feeds.h"

void lsched__task_leave_queue(lsched *s, struct task *task)
{
    lsched__index_remove_task(&s->queue, task);
    if (task->has_hold)
        lsched__holds_end_for_task(&s->queue, task);
    task_count_queued(task, -1);
}

void lsched__task_enter_queue(lsched *s, struct task *task)
{
    task_count_queued(task, 1);
    lsched__index_add_task(&s->queue, task);
}

void lsched__class_release(lsched *s, struct task_class *class)
{
    if (--class->tasks == 0)
        lsched__index_remove_class(&s->queue, class);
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
    if (to == LSCHED_TASK_QUEUED || state_has_ended(to)) {
        lsched__attempt_end(&s->books, attempt);
        lsched__report_if_drained(s, worker);
    } else {
        worker->tasks_by_state[to]++;
    }
}

/* Lets go of what only a task that has not ended needs. */
static void let_go(lsched *s, struct task *task)
{
    struct task_extras *extras = task->extras;

    if (task->timer != 0)
        lsched__task_set_timer(&s->books, task, 0);
    if (extras != NULL && extras->unmet > 0) {
        for (size_t i = 0; i < extras->dependency_count; i++)
            list_remove(&extras->dependencies[i].link);
        extras->unmet = 0;
        s->books.dependent_tasks--;
    }
    lsched__class_release(s, task->class);
    task->class = NULL;
}

static void release_dependents(lsched *s, struct list *dependents)
{
    for (struct list *link; (link = list_pop(dependents)) != NULL;) {
        struct dependency *dependency = CONTAINER_OF(link, struct dependency, link);

        dependency->on = 0;
        if (--dependency->dependent->extras->unmet == 0) {
            s->books.dependent_tasks--;
            lsched__index_add_task(&s->queue, dependency->dependent);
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

    ASSERT(lsched__state_leads_to(from, to));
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
    if (task->extras != NULL && to == LSCHED_TASK_DONE)
        release_dependents(s, &task->extras->dependents);
    else if (task->extras != NULL)
        list_splice(doomed, &task->extras->dependents);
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

bool lsched__task_retry(lsched *s, struct task *task, enum lsched_cause cause)
{
    bool is_loss = cause == LSCHED_CAUSE_LOSS;

    if (cause != LSCHED_CAUSE_PREEMPTION) {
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
