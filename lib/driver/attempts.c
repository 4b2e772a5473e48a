/* An attempt has two ends: its job's, which the backend reports, and the one in the scheduler's
 * books. Usually the first causes the second. But the host may call the scheduler behind our back,
 * and then the books come first while the job still runs. Say it preempts task 7:
 *
 *   1. lsched_task_requeue() frees the grant and queues task 7. The scheduler's feed lists that.
 *   2. We read the feed, mark the attempt *stale*, and ask the backend to cancel its job.
 *   3. The job takes its time to die. Meanwhile headroom.c keeps others off what it still uses.
 *   4. The backend reports the end. There is nothing to settle, and the attempt is removed.
 *
 * A cancelled task is simpler: it is CANCELLING and keeps its grant, so it never becomes stale. Nor
 * does a victim that the scheduler has chosen, which keeps its grant too.
 *
 * What the driver itself settles is in the feed too, but by then the attempt has been removed and
 * its token is unknown. So every change that finds an attempt here is the host's doing. */
#include "driver/attempts.h"

#include "base/error.h"

#include <libsched/worker.h>

#include <stdio.h>
#include <utlist.h>

lsched_status lsched__driver_attempts_open(struct driver_attempts *attempts, lsched *s,
                                           lsched_backend *backend,
                                           const lsched_allocator *allocator)
{
    const uint32_t job_must_stop = 1u << LSCHED_TASK_QUEUED | 1u << LSCHED_TASK_WAITING_RETRIEVAL |
                                   1u << LSCHED_TASK_CANCELLING | 1u << LSCHED_TASK_DONE |
                                   1u << LSCHED_TASK_FAILED | 1u << LSCHED_TASK_CANCELLED;

    *attempts = (struct driver_attempts){.s = s, .backend = backend, .allocator = allocator};
    return lsched_feed_open(s, job_must_stop, &attempts->feed);
}

void lsched__driver_attempts_close(struct driver_attempts *attempts)
{
    const lsched_allocator *allocator = attempts->allocator;
    struct driver_attempt *attempt = attempts->by_token, *next;

    HASH_CLEAR(hh, attempts->by_token);
    for (; attempt != NULL; attempt = next) {
        next = attempt->hh.next;
        lsched__free(allocator, attempt);
    }
    lsched_feed_close(attempts->feed);
}

void lsched__driver_attempts_catch_up(struct driver_attempts *attempts)
{
    lsched_change change = {.size = sizeof change};

    while (lsched_feed_next(attempts->feed, &change) == LSCHED_OK) {
        struct driver_attempt *attempt = lsched__driver_attempt_find(attempts, change.token);
        if (attempt == NULL)
            continue;
        attempt->state = change.state;
        lsched__driver_attempt_give_up(attempts, attempt, LSCHED_OUTCOME_CANCELLED, NULL);
        if (change.state != LSCHED_TASK_CANCELLING && !attempt->is_stale) {
            attempt->is_stale = true;
            attempts->stale_count++;
        }
    }
}

/* False if memory ran out. Only the spec names the pool, and that is read only where there are
 * slots: it takes time and memory, and replaces the spec that the host read last. */
static bool read_slot(lsched *s, struct driver_attempt *attempt)
{
    lsched_task_spec spec = {.size = sizeof spec};
    size_t pools = 0;

    lsched_worker_list_slots(s, attempt->assignment.worker, NULL, sizeof(lsched_slots_info), 0,
                             &pools);
    if (pools == 0)
        return true;
    if (lsched_task_get_spec(s, attempt->assignment.task, &spec) != LSCHED_OK)
        return false;
    if (spec.slot != NULL)
        snprintf(attempt->slot, sizeof attempt->slot, "%s", spec.slot);
    return true;
}

struct driver_attempt *lsched__driver_attempt_add(struct driver_attempts *attempts,
                                                  const lsched_assignment *assignment)
{
    const lsched_allocator *allocator = attempts->allocator;
    struct driver_attempt *attempt = lsched__calloc(allocator, 1, sizeof *attempt);
    lsched_task_info task = {.size = sizeof task};

    if (attempt == NULL)
        return NULL;
    lsched_task_get(attempts->s, assignment->task, &task);
    attempt->assignment = *assignment;
    attempt->state = task.state;
    memcpy(attempt->qos, task.qos, sizeof task.qos);
    memcpy(attempt->account, task.account, sizeof task.account);
    attempt->is_exclusive = (task.flags & LSCHED_TASK_FLAG_EXCLUSIVE) != 0;
    if (read_slot(attempts->s, attempt)) {
        HASH_ADD(hh, attempts->by_token, assignment.token, sizeof assignment->token, attempt);
        if (HASH_ADDED(attempt))
            return attempt;
    }
    lsched__free(allocator, attempt);
    return NULL;
}

struct driver_attempt *lsched__driver_attempt_find(const struct driver_attempts *attempts,
                                                   uint64_t token)
{
    struct driver_attempt *attempt;

    HASH_FIND(hh, attempts->by_token, &token, sizeof token, attempt);
    return attempt;
}

void lsched__driver_attempt_read_grant(const struct driver_attempts *attempts,
                                       struct driver_attempt *attempt)
{
    lsched_assignment now = {.size = sizeof now};

    if (attempt->is_stale ||
        lsched_task_get_assignment(attempts->s, attempt->assignment.task, &now) != LSCHED_OK)
        return;
    attempt->assignment.grant = now.grant;
    attempt->assignment.gpu_devices = now.gpu_devices;
}

void lsched__driver_attempt_give_up(struct driver_attempts *attempts,
                                    struct driver_attempt *attempt, uint32_t outcome,
                                    const char *reason)
{
    /* The first reason stands, unless the task is cancelled after it. */
    if (attempt->given_up_as == LSCHED_OUTCOME_CANCELLED ||
        (attempt->given_up_as != 0 && outcome != LSCHED_OUTCOME_CANCELLED &&
         outcome != attempt->given_up_as))
        return;
    if (attempt->has_job)
        lsched_backend_cancel(attempts->backend, attempt->assignment.token);
    else if (attempt->given_up_as == 0 && !attempt->needs_answer)
        DL_APPEND(attempts->jobless, attempt);
    attempt->given_up_as = outcome;
    lsched__say(&attempt->reason, "%s", reason != NULL ? reason : lsched_job_outcome_name(outcome));
}

void lsched__driver_attempt_answered(struct driver_attempts *attempts,
                                     struct driver_attempt *attempt)
{
    if (attempt->needs_answer && attempt->given_up_as != 0) {
        if (attempt->has_job)
            lsched_backend_cancel(attempts->backend, attempt->assignment.token);
        else
            DL_APPEND(attempts->jobless, attempt);
    }
    attempt->needs_answer = false;
}

struct driver_attempt *lsched__driver_attempt_take(struct driver_attempt **list)
{
    struct driver_attempt *attempt = *list;

    if (attempt != NULL)
        DL_DELETE(*list, attempt);
    return attempt;
}

void lsched__driver_attempt_remove(struct driver_attempts *attempts, struct driver_attempt *attempt)
{
    const lsched_allocator *allocator = attempts->allocator;

    if (attempt->has_run && attempt->withheld.kind != 0)
        DL_DELETE(attempts->overdue, attempt);
    HASH_DEL(attempts->by_token, attempt);
    attempts->stale_count -= attempt->is_stale;
    lsched__free(allocator, attempt);
}
