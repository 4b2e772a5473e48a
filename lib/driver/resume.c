#include "driver/resume.h"

#include <libsched/blocked.h>

#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

static bool take_over(struct driver_attempts *attempts, const lsched_assignment *assignment)
{
    struct driver_attempt *attempt = lsched__driver_attempt_add(attempts, assignment);
    lsched_task_info task = {.size = sizeof task};

    if (attempt == NULL)
        return false;
    lsched_task_get(attempts->s, assignment->task, &task);
    attempt->is_resumed = attempt->is_unannounced = attempt->needs_answer = true;
    DL_APPEND(attempts->unannounced, attempt);
    if (attempt->state == LSCHED_TASK_CANCELLING)
        lsched__driver_attempt_give_up(attempts, attempt, LSCHED_OUTCOME_CANCELLED, NULL);
    else if ((task.flags & LSCHED_TASK_FLAG_PREEMPTED) != 0)
        lsched__driver_attempt_give_up(attempts, attempt, LSCHED_OUTCOME_PREEMPTED, GAVE_WAY);
    return true;
}

bool lsched__resume_attempts(struct driver_attempts *attempts, bool finds_jobs)
{
    const lsched_task_filter active = {.size = sizeof active,
                                       .states = 1u << LSCHED_TASK_ASSIGNED |
                                                 1u << LSCHED_TASK_RUNNING |
                                                 1u << LSCHED_TASK_CANCELLING};
    const lsched_requeue for_free = {.size = sizeof for_free, .cause = LSCHED_CAUSE_PREEMPTION};
    lsched_assignment assignment = {.size = sizeof assignment};
    size_t count = 0;

    lsched_task_list(attempts->s, &active, NULL, 0, &count);

    uint64_t *tasks = lsched__calloc(attempts->allocator, count, sizeof *tasks);
    bool has_memory =
        tasks != NULL && lsched_task_list(attempts->s, &active, tasks, count, &count) == LSCHED_OK;
    for (size_t i = 0; has_memory && i < count; i++) {
        lsched_task_get_assignment(attempts->s, tasks[i], &assignment);
        if (finds_jobs)
            has_memory = take_over(attempts, &assignment);
        else
            lsched_task_requeue(attempts->s, tasks[i], assignment.token, &for_free);
    }
    lsched__free(attempts->allocator, tasks);
    return has_memory;
}

/* State folders keep these, so neither the form nor the hash, FNV-1a, may change. The command is
 * part of it because a restored host may give the id of a task that it has lost to other work. */
const char *lsched__resumable_key(char *key, const lsched_assignment *assignment,
                                  const char *const *argv)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; argv != NULL && *argv != NULL; argv++) {
        const char *next = *argv;

        do
            hash = (hash ^ (unsigned char)*next) * UINT64_C(0x100000001b3);
        while (*next++ != '\0');
    }
    snprintf(key, RESUMABLE_KEY_SIZE, "task-%" PRIu64 ".%" PRIu32 "-%016" PRIx64, assignment->task,
             assignment->attempt, hash);
    return key;
}
