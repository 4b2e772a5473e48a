/* Changes of a task's state, with all that follows from them. None needs memory. */
#ifndef LSCHED_SCHEDULER_TRANSITIONS_H
#define LSCHED_SCHEDULER_TRANSITIONS_H

#include "scheduler/events.h"

/* Refuses a call that does not apply to the task's state. `verb` completes "it cannot ...". */
static inline lsched_status refuse_state(lsched *s, const struct task *task, const char *verb)
{
    return REFUSE(s, LSCHED_E_STATE, "task %" PRIu64 " is %s, so it cannot %s", task->link.id,
                  lsched_state_name(task->state), verb);
}

/* Applies a legal transition. A task that ends may be freed, and so may those that depend on it. */
void lsched__task_move(lsched *s, struct task *task, enum lsched_state to);

/* Requeues an attempt's task at the cost of a retry. With none left, fails it and gives false. */
bool lsched__task_retry(lsched *s, struct task *task, enum lsched_cause cause);

/* Fails the dependents in a list of `struct dependency`, and theirs in turn. */
void lsched__fail_dependents(lsched *s, struct list *doomed);

/* Around a change to a queued task: takes it out of the queue with its holds, and puts it back. */
void lsched__task_leave_queue(lsched *s, struct task *task);
void lsched__task_enter_queue(lsched *s, struct task *task);

/* Gives up one task's use of a class. */
void lsched__class_release(lsched *s, struct task_class *class);

/* Removes a task that has ended, or one that was only just submitted. */
void lsched__task_erase(lsched *s, struct task *task);

static inline lsched_event attempt_event(const struct attempt *attempt, enum lsched_event_kind kind)
{
    return (lsched_event){.kind = kind,
                          .task = attempt->task->link.id,
                          .worker = attempt->worker->link.id,
                          .token = attempt->token};
}

/* Raises WORKER_DRAINED if the worker is draining and holds no task. */
void lsched__report_if_drained(lsched *s, const struct worker *worker);

#endif
