#include "policy/changes.h"

#include "index/lanes.h"
#include "index/shard.h"
#include "index/worker_index.h"
#include "policy/filing.h"
#include "policy/offers.h"
#include "policy/reservations.h"
#include "policy/rooms.h"

void lsched__policy_init(struct policy *policy)
{
    struct list *const lists[] = {&policy->undated,   &policy->staying,     &policy->uncounted,
                                  &policy->pending,   &policy->on_limits,   &policy->promises,
                                  &policy->to_review, &policy->stale_views, &policy->ready,
                                  &policy->to_check,  &policy->watched,     &policy->contested};

    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        list_init(lists[i]);
    policy->reserves =
        policy->order == LSCHED_ORDER_BACKFILL && policy->reserve_after != LSCHED_NEVER;
    policy->review_at = LSCHED_NEVER;
    lsched__index_init(&policy->index, policy->books, lsched__offerer(policy));
}

void lsched__policy_free(struct policy *policy)
{
    struct books *books = policy->books;

    lsched__index_drop(&policy->index);
    while (!list_is_empty(&books->reservations))
        lsched__reservation_end(
            policy, CONTAINER_OF(books->reservations.next, struct reservation, of_books));
    FOR_EACH_ATTEMPT (attempt, books)
        attempt_changing(policy, attempt);
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age)
        lsched__forecast_free(policy, &worker->forecast);
    for (struct account *account = books->accounts; account != NULL; account = account->hh.next)
        lsched__forecast_free(policy, &account->quota.forecast);
    for (struct qos *qos = books->qoses; qos != NULL; qos = qos->hh.next) {
        lsched__forecast_free(policy, &qos->quota.forecast);
        LIST_FOR_EACH (struct association, association, &qos->associations, of_qos)
            lsched__forecast_free(policy, &association->quota.forecast);
    }
    lsched__free(&books->allocator, policy->timers.entries);
}

void lsched__task_withdraw(struct policy *policy, struct task *task)
{
    lsched__unfile_task(policy, task);
    if (task_has(task, PART_STANDING))
        lsched__reservations_end_for_task(policy, task);
}

void lsched__task_resizing(struct policy *policy, struct task *task)
{
    lsched__unfile_task(policy, task);
    if (!task_has(task, PART_STANDING))
        return;
    if (task_reservation(task) != NULL)
        lsched__reservation_withdraw(policy, view_of(task_reservation(task)));
    FOR_EACH_QUOTA (quota, task->class) {
        if (quota->reservation != NULL && quota->reservation->owner == task)
            quota_touch(policy->books, quota);
    }
}

void lsched__task_refile(struct policy *policy, struct task *task)
{
    lsched__file_task(policy, task);
    if (!task_has(task, PART_STANDING))
        return;
    if (!lsched__task_is_eligible(task))
        lsched__reservations_end_for_task(policy, task);
    else if (task_reservation(task) != NULL)
        worker_touch(policy->books, task_reservation(task)->worker);
    policy->review_limits = true;
}

void lsched__class_release(struct policy *policy, struct task_class *task_class)
{
    if (--task_class->tasks > 0)
        return;
    if (task_class->association->classes == 1)
        lsched__forecast_free(policy, &task_class->association->quota.forecast);
    lsched__index_remove_class(&policy->index, task_class);
}

void lsched__worker_relabel(struct policy *policy, struct worker *worker)
{
    lsched__worker_entries_free(&policy->index, worker);
    lsched__shards_add_worker(&policy->index, worker);
    index_drop_if_failed(&policy->index);
}

void lsched__worker_note_end(struct policy *policy, const struct worker *worker)
{
    if (worker->end_ns == LSCHED_NEVER || policy->index.workers_end)
        return;
    lsched__shards_allow_ends(&policy->index);
    index_drop_if_failed(&policy->index);
}

void lsched__worker_readmit(struct policy *policy, struct worker *worker, enum anchor_kind kind,
                            uint64_t id)
{
    lsched__shards_readmit(&policy->index, worker, kind, id);
    index_drop_if_failed(&policy->index);
    worker_touch(policy->books, worker);
}

void lsched__worker_unreserve(struct policy *policy, struct worker *worker)
{
    if (worker->reservation != NULL)
        lsched__reservation_end(policy, worker->reservation);
    LIST_FOR_EACH (struct reservation, promise, &worker->promises, of_worker)
        lsched__reservation_end(policy, promise);
}

void lsched__worker_forget(struct policy *policy, struct worker *worker)
{
    lsched__worker_entries_free(&policy->index, worker);
    index_drop_if_failed(&policy->index);
    lsched__forecast_free(policy, &worker->forecast);
}

static bool is_among(const struct task *task, const struct qos *qos, const struct account *account)
{
    return (qos == NULL || task->class->qos == qos) &&
           (account == NULL || lsched__account_is_within(task->class->account, account));
}

/* Has the tasks of a QOS and below an account, either of which may be NULL, counted anew. */
static void recount(struct policy *policy, const struct qos *qos, const struct account *account)
{
    FOR_EACH_ATTEMPT (attempt, policy->books) {
        if (is_among(attempt->task, qos, account)) {
            attempt_changing(policy, attempt);
            lsched__attempt_changed(policy, attempt);
        }
    }
    LIST_FOR_EACH (struct reservation, reservation, &policy->books->reservations, of_books) {
        if (is_among(reservation->owner, qos, account))
            lsched__reservation_reconsider(policy, reservation);
    }
}

/* Gives whether the limit counts other resources than it did. */
static bool note_limit(struct policy *policy, const struct limit *before, const struct limit *after)
{
    /* Owners will need this, and with it from the start their tasks stay in one shard. */
    if (policy->reserves && limit_restricts(after) &&
        (policy->index.dimensions & BIT(SENIORITY)) == 0)
        lsched__shards_widen(&policy->index, BIT(SENIORITY));
    policy->review_limits = true;
    return limited_by(before) != limited_by(after);
}

static void rehang(struct policy *policy, const struct association *association)
{
    if (policy->index.effort.failed)
        return;
    lsched__lanes_take_down(&policy->index, association);
    lsched__lanes_hang_up(&policy->index, association);
}

void lsched__limit_changed(struct policy *policy, struct quota *quota, const struct limit *before)
{
    quota_touch(policy->books, quota);
    if (quota->scope == LSCHED_SCOPE_ACCOUNT && limit_restricts(quota->limit) &&
        !limit_restricts(before)) {
        FOR_EACH_ACCOUNT_WITHIN (account, quota->account) {
            LIST_FOR_EACH (struct association, association, &account->associations, of_account)
                rehang(policy, association);
        }
        index_drop_if_failed(&policy->index);
    }
    if (note_limit(policy, before, quota->limit) &&
        (quota->running > 0 || quota->queued > 0 || quota->forecast != NULL))
        recount(policy, quota->qos, quota->account);
}

void lsched__qoses_changed(struct policy *policy, const struct qos *added)
{
    if (added == NULL) {
        policy->lowest_qos_priority = INT32_MAX;
        policy->highest_qos_priority = INT32_MIN;
    }
    for (const struct qos *qos = added != NULL ? added : policy->books->qoses; qos != NULL;
         qos = qos->hh.next) {
        if (qos->set.priority < policy->lowest_qos_priority)
            policy->lowest_qos_priority = qos->set.priority;
        if (qos->set.priority > policy->highest_qos_priority)
            policy->highest_qos_priority = qos->set.priority;
    }
    if (policy->reserves && policy->lowest_qos_priority != policy->highest_qos_priority)
        start_view(policy, VIEW_RESERVED);
}

static void find_largest(struct qos *qos)
{
    qos->largest = (struct amounts){0};
    LIST_FOR_EACH (struct association, association, &qos->associations, of_qos) {
        LIST_FOR_EACH (struct lane, lane, &association->lanes, of_association) {
            const struct layout *layout = &lane->shard->layout;

            FOR_EACH_BIT (r, layout->resources)
                qos->largest.of[r] =
                    max64(qos->largest.of[r], lane->base.node->ceiling[layout->place[r]]);
        }
    }
}

static void rehang_qos(struct policy *policy, const struct qos *qos)
{
    lsched__qoses_changed(policy, NULL);
    LIST_FOR_EACH (struct association, association, &qos->associations, of_qos)
        rehang(policy, association);
    index_drop_if_failed(&policy->index);
    /* Its tasks may now outrank others anywhere. */
    LIST_FOR_EACH (struct worker, worker, &policy->books->workers_by_age, by_age) {
        if (worker->reservation != NULL || worker->forecast != NULL)
            worker_touch(policy->books, worker);
    }
}

void lsched__qos_changed(struct policy *policy, struct qos *qos, const struct qos_settings *before)
{
    const struct qos_settings *set = &qos->set;
    bool counts_differently = note_limit(policy, &before->limit, &set->limit);

    counts_differently |= note_limit(policy, &before->per_account, &set->per_account);
    if (set->limit.most.stated != before->limit.most.stated)
        find_largest(qos);
    quota_touch(policy->books, &qos->quota);
    LIST_FOR_EACH (struct association, association, &qos->associations, of_qos)
        quota_touch(policy->books, &association->quota);
    if (set->priority != before->priority ||
        (limit_restricts(&set->per_account) && !limit_restricts(&before->per_account)))
        rehang_qos(policy, qos);
    if (!list_is_empty(&qos->associations) &&
        (counts_differently || set->priority != before->priority ||
         set->preemptible != before->preemptible || set->min_run_time != before->min_run_time))
        recount(policy, qos, NULL);
}

void lsched__move_account(struct policy *policy, struct account *account, struct account *parent)
{
    struct books *books = policy->books;

    LIST_FOR_EACH (struct reservation, reservation, &books->reservations, of_books) {
        if (is_among(reservation->owner, NULL, account))
            lsched__reservation_end(policy, reservation);
    }
    FOR_EACH_ACCOUNT_WITHIN (moved, account) {
        LIST_FOR_EACH (struct association, association, &moved->associations, of_account)
            lsched__lanes_take_down(&policy->index, association);
    }
    lsched__account_move(books, account, parent);
    FOR_EACH_ACCOUNT_WITHIN (moved, account) {
        LIST_FOR_EACH (struct association, association, &moved->associations, of_account) {
            lsched__association_find_quotas(association);
            if (!policy->index.effort.failed)
                lsched__lanes_hang_up(&policy->index, association);
        }
    }
    index_drop_if_failed(&policy->index);
    if (policy->dated > 0 || !list_is_empty(&policy->staying) ||
        (policy->index.start_views & BIT(VIEW_PREEMPTIBLE)) != 0)
        recount(policy, NULL, account);
}
