/* Finds the attempt that a call names by its task and token. */
#ifndef LSCHED_SCHEDULER_TOKENS_H
#define LSCHED_SCHEDULER_TOKENS_H

#include "scheduler/transitions.h"

static inline lsched_status need_attempt(lsched *s, uint64_t id, uint64_t token, struct task **task)
{
    lsched_status status = need_task(s, id, task);

    if (status == LSCHED_E_NOT_FOUND && token != 0 && token <= s->books.last_token)
        return REFUSE(s, LSCHED_E_STALE,
                      "token %" PRIu64
                      " is not that of an attempt under way: there is no task %" PRIu64,
                      token, id);
    LSCHED_TRY(status);
    if ((*task)->attempt == NULL || (*task)->attempt->token != token)
        return REFUSE(s, LSCHED_E_STALE,
                      "token %" PRIu64 " is not that of an attempt under way: task %" PRIu64
                      " is %s",
                      token, id, lsched_state_name((*task)->state));
    return LSCHED_OK;
}

/* One that holds its whole grant. Any other has finished, so the call comes late. `verb` is as for
 * refuse_state(). */
static inline lsched_status need_active(lsched *s, uint64_t id, uint64_t token, const char *verb,
                                        struct task **task)
{
    LSCHED_TRY(need_attempt(s, id, token, task));
    if ((*task)->attempt->active)
        return LSCHED_OK;
    refuse_state(s, *task, verb);
    return LSCHED_E_STALE;
}

/* One that has not been reported as started. */
static inline lsched_status need_assignment(lsched *s, uint64_t id, uint64_t token,
                                            const char *verb, struct task **task)
{
    LSCHED_TRY(need_attempt(s, id, token, task));
    if ((*task)->state != LSCHED_TASK_ASSIGNED && (*task)->state != LSCHED_TASK_CANCELLING)
        return refuse_state(s, *task, verb);
    return LSCHED_OK;
}

/* Whether a report that leads to this state has been overtaken by what the books already know. */
static inline bool comes_late(const struct task *task, enum lsched_state to)
{
    return to == LSCHED_TASK_RUNNING ? task->state != LSCHED_TASK_ASSIGNED : task->state == to;
}

/* The worker could not know of a cancel, so any end of the attempt confirms that. */
static inline bool confirms_cancel(const struct task *task, enum lsched_state to)
{
    return task->state == LSCHED_TASK_CANCELLING && to != LSCHED_TASK_RUNNING &&
           to != LSCHED_TASK_DONE;
}

/* One for which a report that leads to this state is in order. */
static inline lsched_status need_move(lsched *s, uint64_t id, uint64_t token, enum lsched_state to,
                                      const char *verb, struct task **task)
{
    LSCHED_TRY(need_attempt(s, id, token, task));
    if (state_leads_to((*task)->state, to) || confirms_cancel(*task, to))
        return LSCHED_OK;

    lsched_status status = refuse_state(s, *task, verb);
    return comes_late(*task, to) ? LSCHED_E_STALE : status;
}

#endif
