/* Every sum is checked the same way: take each task's part out, see that nothing is left, and put
 * it back. This shares no code with the charging that it checks. */
#include "model/audit.h"

#include "model/attempt.h"

#include "base/error.h"

#include <inttypes.h>

static bool is_zero(const void *memory, size_t bytes)
{
    const char *first = memory;

    return first[0] == 0 && memcmp(first, first + 1, bytes - 1) == 0;
}

static void count_holdings(struct holdings *holdings, const struct attempt *attempt, int64_t sign)
{
    const struct claim *charged = &attempt->charged;

    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++)
        holdings->of[r] += sign * charged->amounts.of[r];
    for (uint32_t d = 0; d < LSCHED_MAX_GPUS && charged->devices >> d != 0; d++) {
        if ((charged->devices >> d & 1) != 0)
            holdings->devices[d] += (int32_t)(sign * min64(charged->amounts.of[GPUS], LSCHED_GPU));
    }
    holdings->active += sign * attempt->active;
    holdings->exclusive += sign * (attempt->active && attempt->task->exclusive);
}

static void count_in_quota(struct quota *quota, const struct task *task, int64_t sign)
{
    quota->queued += sign * (task->state == LSCHED_TASK_QUEUED);
    if (task->attempt == NULL)
        return;
    quota->running += sign * task->attempt->active;
    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++)
        quota->used[r] += widen(sign * task->attempt->charged.amounts.of[r]);
}

static void count_rates(struct share *share, const struct attempt *attempt, int64_t sign)
{
    if (attempt == NULL)
        return;
    share->rates.charged += (uint64_t)sign * attempt->rates.charged;
    share->rates.accruing += (uint64_t)sign * attempt->rates.accruing;
}

static void count_usage(struct ledger *ledger, struct share *share, const struct attempt *attempt,
                        int64_t sign)
{
    for (uint32_t r = 0; attempt != NULL && attempt->accruing && r < LSCHED_MAX_RESOURCES; r++)
        ledger->of[r].accruing += widen(sign * attempt->charged.amounts.of[r]);
    count_rates(share, attempt, sign);
}

static void count_on_worker(const struct attempt *attempt, int64_t sign)
{
    struct worker *worker = attempt->worker;

    worker->tasks_by_state[attempt->task->state] += (uint64_t)sign;
    worker->unretrieved_disk += attempt->active ? 0 : sign * attempt->charged.amounts.of[DISK];
    count_holdings(&worker->used, attempt, sign);
}

static void count_task(struct books *books, const struct task *task, int64_t sign)
{
    struct task_class *class = task->class;

    books->tasks_by_state[task->state] += (uint64_t)sign;
    if (class == NULL)
        return;
    class->tasks += (size_t)sign;
    books->dependent_tasks += task_waits_for(task, PART_LINKS) ? (uint64_t)sign : 0;
    books->timers.count += task->timer != 0 ? (size_t)sign : 0;
    if (task->attempt != NULL) {
        books->attempts += (uint64_t)sign;
        count_on_worker(task->attempt, sign);
    }

    count_in_quota(&class->association->quota, task, sign);
    count_in_quota(&class->qos->quota, task, sign);
    count_usage(&class->qos->ledger, &class->qos->bill, task->attempt, sign);
    count_rates(&class->account->own, task->attempt, sign);
    for (struct account *account = class->account; account != NULL; account = account->parent) {
        count_in_quota(&account->quota, task, sign);
        count_usage(&account->ledger, &account->whole, task->attempt, sign);
    }
}

static void count_all(struct books *books, int64_t sign)
{
    for (const struct task *task = NULL; (task = task_next(books, task)) != NULL;)
        count_task(books, task, sign);
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age) {
        books->draining_workers += worker->draining ? (uint64_t)sign : 0;
        for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++)
            books->worker_total[r] += widen(sign * worker->total.of[r]);
    }
}

static bool quota_is_empty(const struct quota *quota)
{
    return quota->running == 0 && quota->queued == 0 && is_zero(quota->used, sizeof quota->used);
}

static bool nothing_accrues(const struct ledger *ledger, const struct share *share)
{
    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++) {
        if (ledger->of[r].accruing != 0)
            return false;
    }
    return is_zero(&share->rates, sizeof share->rates);
}

static bool worker_is_empty(const struct worker *worker)
{
    return worker->unretrieved_disk == 0 && is_zero(&worker->used, sizeof worker->used) &&
           is_zero(worker->tasks_by_state, sizeof worker->tasks_by_state);
}

static const struct task_class *class_after(const struct books *books,
                                            const struct task_class *class)
{
    return (const struct task_class *)lsched__ids_next(&books->classes,
                                                       (const struct id_link *)class);
}

static lsched_status check_nothing_is_left(const struct books *books, lsched_error *error)
{
    AUDIT(is_zero(books->tasks_by_state, sizeof books->tasks_by_state) && books->attempts == 0 &&
              books->dependent_tasks == 0 && books->timers.count == 0,
          "the counts of tasks are wrong");
    AUDIT(books->draining_workers == 0 && is_zero(books->worker_total, sizeof books->worker_total),
          "the sums over the workers are wrong");
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age)
        AUDIT(worker_is_empty(worker), "the use of worker %" PRIu64 " is wrong", worker->link.id);
    for (const struct qos *qos = books->qoses; qos != NULL; qos = qos->hh.next)
        AUDIT(quota_is_empty(&qos->quota) && nothing_accrues(&qos->ledger, &qos->bill),
              "the use of QOS \"%s\" is wrong", qos->name);
    for (const struct account *a = books->accounts; a != NULL; a = a->hh.next)
        AUDIT(quota_is_empty(&a->quota) && nothing_accrues(&a->ledger, &a->whole) &&
                  nothing_accrues(&a->ledger, &a->own),
              "the use of account \"%s\" is wrong", a->name);
    for (const struct task_class *class = NULL; (class = class_after(books, class)) != NULL;)
        AUDIT(class->tasks == 0 && quota_is_empty(&class->association->quota),
              "the use of account \"%s\" in QOS \"%s\" is wrong", class->account->name,
              class->qos->name);
    return LSCHED_OK;
}

static bool holds_what_its_state_should(const struct task *task)
{
    const struct attempt *attempt = task->attempt;

    const struct amounts *held = &attempt->charged.amounts;
    /* A category may have changed the request since. */
    bool has_its_request = !attempt->hosts_grant && !task_has(task, PART_CATEGORY);

    if (attempt->active != lsched__state(task->state)->is_active)
        return false;
    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++) {
        if (held->of[r] < 0 || (held->of[r] != 0) != ((held->nonzero & BIT(r)) != 0) ||
            (attempt->active ? has_its_request && held->of[r] < task_amount(task, r)
                             : r != DISK && held->of[r] != 0))
            return false;
    }
    if (__builtin_popcountll(attempt->charged.devices) > device_count_for(held->of[GPUS]))
        return false;
    return attempt->rates.accruing == (attempt->accruing ? attempt->rates.charged : 0);
}

static lsched_status check_attempt(const struct books *books, const struct task *task,
                                   lsched_error *error)
{
    const struct attempt *attempt = task->attempt;
    uint32_t factor = task->class->qos->set.factor_milli;
    bool has_deadline = attempt->deadline != LSCHED_NEVER;

    AUDIT(holds_what_its_state_should(task), "task %" PRIu64 " holds the wrong amounts",
          task->link.id);
    AUDIT(attempt->rates.charged ==
              lsched__billing_rate(&books->catalog, &attempt->charged.amounts, factor),
          "task %" PRIu64 " is billed at the wrong rate", task->link.id);
    AUDIT(task_timer(books, task) == (has_deadline ? attempt->deadline : 0),
          "the deadline of task %" PRIu64 " is not watched", task->link.id);
    return LSCHED_OK;
}

static lsched_status check_task(const struct books *books, const struct task *task,
                                lsched_error *error)
{
    bool ended = state_has_ended(task->state);
    const struct heap_entry *timers = books->timers.entries;

    AUDIT((task->class == NULL) == ended && !task->marked &&
              (task->attempt != NULL) == lsched__state(task->state)->has_attempt,
          "task %" PRIu64 " does not have what a %s task has", task->link.id,
          lsched_state_name(task->state));
    AUDIT(task->timer == 0 ||
              (timers[task->timer - 1].slot == &task->timer &&
               task_timer(books, task) > books->now &&
               (task->timer == 1 || timers[task->timer / 2 - 1].key <= task_timer(books, task))),
          "the timer of task %" PRIu64 " is out of place", task->link.id);
    return task->attempt != NULL ? check_attempt(books, task, error) : LSCHED_OK;
}

lsched_status lsched__books_audit(struct books *books, lsched_error *error)
{
    lsched_status status;

    for (const struct task *task = NULL; (task = task_next(books, task)) != NULL;)
        LSCHED_TRY(check_task(books, task, error));
    for (const struct task_class *class = NULL; (class = class_after(books, class)) != NULL;)
        AUDIT(class->tasks > 0, "a class of account \"%s\" outlived its tasks",
              class->account->name);

    count_all(books, -1);
    status = check_nothing_is_left(books, error);
    count_all(books, 1);
    return status != LSCHED_OK ? status : lsched__audit_parts(books, error);
}
