#include "driver/settle.h"

#include "base/error.h"

#include <libsched/backend.h>

uint32_t lsched__driver_state_of(lsched *s, uint64_t task, uint32_t if_forgotten)
{
    lsched_task_info info = {.size = sizeof info};

    return lsched_task_get(s, task, &info) == LSCHED_OK ? info.state : if_forgotten;
}

static enum lsched_cause cause_of(uint32_t outcome)
{
    switch (outcome) {
    case LSCHED_OUTCOME_NODE_FAILED:
    case LSCHED_OUTCOME_PREEMPTED:
    case LSCHED_OUTCOME_REQUEUED:
    case LSCHED_OUTCOME_LOST:
        return LSCHED_CAUSE_LOSS;
    case LSCHED_OUTCOME_OUT_OF_MEMORY:
        return LSCHED_CAUSE_OUT_OF_MEMORY;
    default:
        return LSCHED_CAUSE_FAILURE;
    }
}

lsched_status lsched__settle(lsched *s, uint64_t task, uint64_t token, uint32_t outcome,
                             const lsched_requeue *retry, uint32_t *state)
{
    uint32_t before = lsched__driver_state_of(s, task, LSCHED_TASK_CANCELLED), after;

    if (before == LSCHED_TASK_CANCELLING) {
        LSCHED_TRY(lsched_task_stopped(s, task, token));
        after = LSCHED_TASK_CANCELLED;
    } else if (outcome == LSCHED_OUTCOME_SUCCEEDED) {
        if (before != LSCHED_TASK_WAITING_RETRIEVAL)
            LSCHED_TRY(lsched_task_finished(s, task, token, LSCHED_DISK_AS_GRANTED));
        LSCHED_TRY(lsched_task_retrieved(s, task, token));
        after = LSCHED_TASK_DONE;
    } else if (outcome == LSCHED_OUTCOME_NOT_STARTED || outcome == LSCHED_OUTCOME_CANCELLED) {
        LSCHED_TRY(lsched_task_failed(s, task, token));
        after = LSCHED_TASK_FAILED;
    } else {
        lsched_requeue usual = {.size = sizeof usual, .cause = cause_of(outcome)};
        LSCHED_TRY(lsched_task_requeue(s, task, token, retry != NULL ? retry : &usual));
        after = lsched__driver_state_of(s, task, LSCHED_TASK_FAILED);
    }
    if (state != NULL)
        *state = after;
    return LSCHED_OK;
}
