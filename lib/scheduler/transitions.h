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

/* Takes back an assignment that never reached its worker, or confirms that it was cancelled. Gives
 * whether the task is queued. It keeps its standing, and vetoes of that worker stay. */
bool lsched__task_take_back(lsched *s, struct task *task);

/* Requeues an attempt's task at the cost of a retry. With none left, fails it and gives false. */
bool lsched__task_retry(lsched *s, struct task *task, enum lsched_cause cause);

/* The last step of every call that queues or changes a task: fails it if its time is up, which may
 * free it, or else asks for the inputs that it lacks. */
void lsched__task_review_terms(lsched *s, struct task *task);

/* Fails the dependents in a list of `struct dependency`, and theirs in turn. */
void lsched__fail_dependents(lsched *s, struct list *doomed);
/* Lets a task that is not in the index stop waiting for others. */
void lsched__task_drop_dependencies(lsched *s, struct task *task);

/* Around a change to a queued task: takes it out of the queue, ending its reservations, and puts it
 * back. */
void lsched__task_leave_queue(lsched *s, struct task *task);
void lsched__task_enter_queue(lsched *s, struct task *task);

/* Removes a task that has ended, or one that was only just submitted. */
void lsched__task_erase(lsched *s, struct task *task);

/* Raises WORKER_DRAINED if the worker is draining and holds no task. */
void lsched__report_if_drained(lsched *s, const struct worker *worker);

#endif
