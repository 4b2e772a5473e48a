/* "What `next` does". */
#include "model/reference/reference.h"

static bool has_a_worker(const struct reference *ref, const struct task *task)
{
    EACH_WORKER (ref, worker) {
        if (can_start_on(ref, task, worker) ||
            (ref->yielding.count > 0 && can_preempt_on(ref, task, worker)))
            return true;
    }
    return false;
}

static bool can_go(const struct reference *ref, const struct task *task)
{
    return is_eligible(ref, task) && fit_in_limits(ref, task, task->request) != LIMITS_BLOCK &&
           has_a_worker(ref, task);
}

bool fits_some_total(const struct reference *ref, const struct task *task)
{
    EACH_WORKER (ref, worker) {
        if (fits(bare_claim(task), &worker->whole) && !worker->draining && admits(worker, task) &&
            lasts_for(ref, worker, task) && allows_request(worker, task))
            return true;
    }
    return false;
}

/* Whether some worker has room for its request, though a decline or its inputs may keep it off. */
static bool has_room_somewhere(const struct reference *ref, const struct task *task)
{
    EACH_WORKER (ref, worker) {
        if (fit_on(ref, bare_claim(task), worker) != FITS_NOT && matches(ref, task, worker))
            return true;
    }
    return false;
}

static bool could_be_head(const struct reference *ref, const struct task *task)
{
    return is_eligible(ref, task) && task->promise == NULL && has_room_as_is(ref, task, NULL) &&
           fits_some_total(ref, task) && (!has_room_somewhere(ref, task) || can_go(ref, task));
}

static struct task *first_that(const struct reference *ref,
                               bool (*passes)(const struct reference *, const struct task *))
{
    struct task *first = NULL;

    EACH_TASK (ref, task) {
        if (task->state == LSCHED_TASK_QUEUED &&
            (first == NULL || ranks_before(ref, task, first)) && passes(ref, task))
            first = task;
    }
    return first;
}

const struct task *blocking_head(const struct reference *ref)
{
    const struct task *head =
        ref->options.order == LSCHED_ORDER_STRICT ? first_that(ref, could_be_head) : NULL;

    return head == NULL || can_go(ref, head) ? NULL : head;
}

void assign_and_displace(struct reference *ref, struct task *task, struct worker *worker,
                         struct attempt attempt)
{
    assign(ref, task, worker, attempt);
    if (!attempt.borrows && ref->owners.count > 0) {
        recount(ref);
        end_excess_claims(ref, task);
    }
}

struct task *ref_next(struct reference *ref, uint64_t token)
{
    for (;;) {
        review(ref);

        struct task *task = first_that(ref, can_go);
        if (task == NULL)
            return NULL;

        const struct task *head = blocking_head(ref);
        if (head != NULL && ranks_before(ref, head, task)) {
            ref->rare[RARE_STRICT_STOP]++;
            return NULL;
        }

        struct worker *worker = choose_worker(ref, task, NULL);
        if (worker == NULL || fit_in_limits(ref, task, task->request) == LIMITS_IF_PREEMPTING) {
            preempt_for(ref, task, worker);
        } else if (!protect_overtaken(ref, task, worker)) {
            struct attempt attempt = plan_attempt(ref, task, worker);

            attempt.token = token;
            attempt.overtook = overtakes(ref, task, worker);
            ref->rare[RARE_OVERTAKING] += attempt.overtook;
            assign_and_displace(ref, task, worker, attempt);
            return task;
        }
    }
}
