#include "policy/reservations.h"

#include "policy/filing.h"
#include "policy/forecast.h"

struct standing_part *lsched__task_need_standing(struct books *books, struct task *task)
{
    struct standing_part *standing = task_part(task, PART_STANDING);

    if (standing == NULL &&
        (standing = lsched__task_need_part(books, task, PART_STANDING, sizeof *standing)) != NULL)
        standing->overtaken_at = standing->declined_since = LSCHED_NEVER;
    return standing;
}

struct reservation *lsched__reservation_prepare(struct policy *policy, struct task *owner,
                                                enum reservation_kind kind)
{
    struct books *books = policy->books;
    struct heap *owners = &peers_of(books, owner)->owners;
    struct reservation_view *view;

    if (lsched__task_need_standing(books, owner) == NULL ||
        !heap_reserve(owners, &books->allocator, owners->count + 1) ||
        !heap_reserve(&policy->timers, &books->allocator, policy->reservations + 1) ||
        (view = lsched__alloc(&books->allocator, sizeof *view)) == NULL)
        return NULL;
    view->reservation =
        (struct reservation){.kind = kind, .owner = owner, .lapses_at = LSCHED_NEVER};
    view->shadow = LSCHED_NEVER;
    view->idle = 0;
    view->stakes = NULL;
    view->slots = NULL;
    view->timer = 0;
    list_init(&view->of_kind);
    list_init(&view->stale);
    list_init(&view->to_review);
    list_init(&view->ready);
    return &view->reservation;
}

static void touch_its_place(struct policy *policy, const struct reservation *reservation)
{
    if (reservation->kind == ON_LIMIT)
        quota_touch(policy->books, reservation->quota);
    else
        worker_touch(policy->books, reservation->worker);
}

void lsched__reservation_set_timer(struct policy *policy, struct reservation_view *view)
{
    const struct reservation *reservation = &view->reservation;
    int64_t time = reservation->binds ? reservation->lapses_at : reservation->due;

    if (reservation->kind != ON_LIMIT && reservation->worker->end_ns != LSCHED_NEVER)
        time = min64(time, reservation->worker->end_ns - task_stay(reservation->owner) + 1);
    if (view->timer != 0 && time == time_in(&policy->timers, view->timer))
        return;
    if (view->timer != 0)
        lsched__heap_remove(&policy->timers, &view->timer);
    if (time != LSCHED_NEVER)
        lsched__heap_push(&policy->timers, time, &view->timer);
}

static void forget(struct policy *policy, struct reservation *reservation)
{
    struct reservation_view *view = view_of(reservation);
    struct books *books = policy->books;

    lsched__reservation_withdraw(policy, view);
    touch_its_place(policy, reservation);
    if (reservation->kind == ON_LIMIT) {
        reservation->quota->reservation = NULL;
    } else {
        ((struct standing_part *)task_part(reservation->owner, PART_STANDING))->reservation = NULL;
    }
    if (reservation->kind == ON_WORKER) {
        reservation->worker->reservation = NULL;
        policy->on_workers--;
        policy->binding -= reservation->binds;
        policy->idle_now -= view->idle;
    }
    if (reservation->kind == PROMISE)
        list_remove(&reservation->of_worker);
    else
        lsched__heap_remove(&peers_of(books, reservation->owner)->owners,
                            &reservation->among_peers);
    if (view->slots != NULL) {
        view->slots->promised--;
        lsched__slots_tidy(books, view->slots);
    }
    if (view->timer != 0)
        lsched__heap_remove(&policy->timers, &view->timer);
    list_remove(&reservation->of_books);
    list_remove(&view->of_kind);
    list_remove(&view->stale);
    list_remove(&view->to_review);
    list_remove(&view->ready);
    policy->reservations--;
    lsched__free(&books->allocator, view);
}

/* A task that has lost its promise may preempt again, on workers that have not changed since it was
 * parked. */
static void refile_former_owner(struct policy *policy, struct task *task, bool had_promise)
{
    lsched__refile_task(policy, task, task->parked && !had_promise, task->has_pass);
}

void lsched__reservation_end(struct policy *policy, struct reservation *reservation)
{
    struct task *owner = reservation->owner;
    bool is_promise = reservation->kind == PROMISE;

    forget(policy, reservation);
    refile_former_owner(policy, owner, is_promise);
}

static void forget_those_on_limits(struct policy *policy, const struct task *task)
{
    FOR_EACH_QUOTA (quota, task->class) {
        if (quota->reservation != NULL && quota->reservation->owner == task)
            forget(policy, quota->reservation);
    }
}

static void forget_all(struct policy *policy, const struct task *task)
{
    if (task_reservation(task) != NULL)
        forget(policy, task_reservation(task));
    forget_those_on_limits(policy, task);
}

void lsched__reservations_end_for_task(struct policy *policy, struct task *task)
{
    bool had_promise = task_has_promise(task);

    forget_all(policy, task);
    refile_former_owner(policy, task, had_promise);
}

/* The caller files the owner again. */
static void make_binding(struct policy *policy, struct reservation *reservation)
{
    reservation->binds = true;
    touch_its_place(policy, reservation);
    lsched__reservation_set_timer(policy, view_of(reservation));
    if (reservation->kind == ON_WORKER) {
        list_remove(&view_of(reservation)->of_kind);
        policy->binding++;
        forget_those_on_limits(policy, reservation->owner); /* Its claims take their place. */
    }
}

void lsched__reservation_give(struct policy *policy, struct reservation *reservation,
                              struct slots *slots)
{
    struct reservation_view *view = view_of(reservation);
    struct task *owner = reservation->owner;
    struct account *peers = peers_of(policy->books, owner);
    struct reservation **place = reservation->kind == ON_LIMIT ? &reservation->quota->reservation
                                                               : &reservation->worker->reservation;

    if (reservation->kind == PROMISE) {
        forget_all(policy, owner);
        list_append(&reservation->worker->promises, &reservation->of_worker);
        list_append(&policy->promises, &view->of_kind);
        view->slots = slots;
        if (slots != NULL)
            slots->promised++;
    } else {
        if (*place != NULL)
            lsched__reservation_end(policy, *place);
        *place = reservation;
        list_append(reservation->kind == ON_LIMIT ? &policy->on_limits : &policy->pending,
                    &view->of_kind);
        lsched__heap_push(&peers->owners, task_priority(owner), &reservation->among_peers);
        note_contest(policy, peers);
    }
    if (reservation->kind != ON_LIMIT)
        ((struct standing_part *)task_part(owner, PART_STANDING))->reservation = reservation;
    reservation->serial = ++policy->books->serial;
    list_append(&policy->books->reservations, &reservation->of_books);
    policy->reservations++;
    policy->on_workers += reservation->kind == ON_WORKER;
    touch_its_place(policy, reservation);
    if (reservation->due <= policy->books->now)
        make_binding(policy, reservation);
    else
        lsched__reservation_set_timer(policy, view);
    refile_task(policy, owner);
}

void lsched__reservations_ring(struct policy *policy)
{
    int64_t now = policy->books->now;

    while (heap_least(&policy->timers) <= now) {
        struct reservation_view *view =
            CONTAINER_OF(policy->timers.entries[0].slot, struct reservation_view, timer);

        lsched__heap_remove(&policy->timers, &view->timer);
        list_append_once(&policy->to_review, &view->to_review);
    }
}

void lsched__reservation_bind(struct policy *policy, struct reservation *reservation)
{
    make_binding(policy, reservation);
    refile_task(policy, reservation->owner);
}

void lsched__reservation_reconsider(struct policy *policy, struct reservation *reservation)
{
    lsched__reservation_withdraw(policy, view_of(reservation));
    touch_its_place(policy, reservation);
    refile_task(policy, reservation->owner);
}
