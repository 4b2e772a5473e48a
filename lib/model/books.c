#include "model/books.h"

#include "model/attempt.h"

bool lsched__books_init(struct books *books)
{
    list_init(&books->workers_by_age);
    list_init(&books->idle_selectors);
    list_init(&books->changed_workers);
    list_init(&books->changed_quotas);
    lsched__catalog_init(&books->catalog);

    if (!lsched__ids_init(&books->tasks, &books->allocator) ||
        !lsched__ids_init(&books->workers, &books->allocator))
        return false;
    books->root = lsched__account_create(books, "", NULL);
    books->default_qos = books->built_in_qos = lsched__qos_create(books, "");
    books->any_worker = lsched__selector_get(books, 0, &(struct labels){0}, &(struct labels){0});
    return books->root != NULL && books->built_in_qos != NULL && books->any_worker != NULL;
}

static void free_tasks(struct books *books)
{
    for (struct task *task = task_next(books, NULL), *next; task != NULL; task = next) {
        next = task_next(books, task);
        lsched__free(&books->allocator, task->attempt);
        lsched__task_free(books, task);
    }
}

void lsched__books_free(struct books *books)
{
    free_tasks(books);
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age)
        lsched__worker_destroy(books, worker);
    while (books->classes != NULL)
        lsched__class_destroy(books, books->classes);
    while (books->selectors != NULL)
        lsched__selector_destroy(books, books->selectors);
    while (books->qoses != NULL)
        lsched__qos_destroy(books, books->qoses);
    for (struct account *account = books->accounts; account != NULL; account = account->hh.next)
        account->parent = NULL;
    while (books->accounts != NULL)
        lsched__account_destroy(books, books->accounts);
    lsched__ids_free(&books->tasks, &books->allocator);
    lsched__ids_free(&books->workers, &books->allocator);
    lsched__free(&books->allocator, books->timers.entries);
}

int64_t lsched__books_next_tick(const struct books *books)
{
    return time_after(books->now - books->now % books->tick_ns, books->tick_ns);
}

void lsched__books_advance(struct books *books, int64_t now)
{
    int64_t first = lsched__books_next_tick(books);

    if (first <= now && first != LSCHED_NEVER) {
        int64_t last = now - now % books->tick_ns;

        for (struct account *a = books->accounts; a != NULL; a = a->hh.next) {
            lsched__share_decay(books, &a->whole, first, last);
            lsched__share_decay(books, &a->own, first, last);
        }
        for (struct qos *qos = books->qoses; qos != NULL; qos = qos->hh.next)
            lsched__share_decay(books, &qos->bill, first, last);
    }
    books->now = now;
}
