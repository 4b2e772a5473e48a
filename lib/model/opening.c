#include "model/opening.h"

#include "model/category.h"
#include "model/task.h"

#define ID_TABLES(books)                                                                           \
    {                                                                                              \
        &(books)->tasks, &(books)->workers, &(books)->data, &(books)->replicas,                    \
            &(books)->associations, &(books)->classes, &(books)->slots, &(books)->declines,        \
            &(books)->anchors, NULL                                                                \
    }

bool lsched__books_open(struct books *books)
{
    struct id_table *const tables[] = ID_TABLES(books);

    books->next_tick = time_after(books->now - books->now % books->tick_ns, books->tick_ns);
    list_init(&books->workers_by_age);
    list_init(&books->idle_selectors);
    list_init(&books->reservations);
    list_init(&books->changed_workers);
    list_init(&books->changed_quotas);
    lsched__catalog_init(&books->catalog);
    for (size_t i = 0; tables[i] != NULL; i++) {
        if (!lsched__ids_init(tables[i], &books->allocator))
            return false;
    }
    books->root = lsched__account_create(books, "", NULL);
    books->default_qos = books->built_in_qos = lsched__qos_create(books, "");
    books->any_worker = lsched__selector_get(books, &(struct selection){0});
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

/* Each item is one block, with its link first. */
static void free_items(struct books *books, struct id_table *table)
{
    for (struct id_link *link = lsched__ids_next(table, NULL), *next; link != NULL; link = next) {
        next = lsched__ids_next(table, link);
        lsched__free(&books->allocator, link);
    }
}

/* Nothing is unlinked, since all that could point to a record goes with it. */
#define FREE_NAMED(type, table)                                                                    \
    do {                                                                                           \
        type *first = (table);                                                                     \
        HASH_CLEAR(hh, table);                                                                     \
        for (type * next; first != NULL; first = next) {                                           \
            next = first->hh.next;                                                                 \
            lsched__free(allocator, first);                                                        \
        }                                                                                          \
    } while (0)

void lsched__books_close(struct books *books)
{
    const lsched_allocator *allocator = &books->allocator;
    struct id_table *const tables[] = ID_TABLES(books);

    free_tasks(books);
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age)
        lsched__worker_free(books, worker);
    free_items(books, &books->data);
    free_items(books, &books->replicas);
    free_items(books, &books->associations);
    free_items(books, &books->classes);
    free_items(books, &books->slots);
    free_items(books, &books->declines);
    for (struct account *account = books->accounts; account != NULL; account = account->hh.next)
        lsched__free(allocator, account->owners.entries);
    FREE_NAMED(struct selector, books->selectors);
    FREE_NAMED(struct pool, books->pools);
    FREE_NAMED(struct category, books->categories);
    FREE_NAMED(struct qos, books->qoses);
    FREE_NAMED(struct account, books->accounts);
    for (size_t i = 0; tables[i] != NULL; i++)
        lsched__ids_free(tables[i], allocator);
    lsched__free(allocator, books->timers.entries);
    lsched__free(allocator, books->alarms.entries);
    lsched__free(allocator, books->selector_key);
}

void lsched__books_advance(struct books *books, int64_t now)
{
    int64_t first = books->next_tick;

    if (first <= now) {
        int64_t last = now - (now - first) % books->tick_ns;

        books->next_tick = time_after(last, books->tick_ns);
        for (struct account *a = books->accounts; a != NULL; a = a->hh.next) {
            lsched__share_decay(books, &a->whole, first, last);
            lsched__share_decay(books, &a->own, first, last);
        }
        for (struct qos *qos = books->qoses; qos != NULL; qos = qos->hh.next)
            lsched__share_decay(books, &qos->bill, first, last);
    }
    books->now = now;
}
