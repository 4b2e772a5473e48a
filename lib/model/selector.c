#include "model/selector.h"

#include <string.h>

enum {
    IDLE_ALWAYS_KEPT = 64
};

/* The key is the id, the labels `all`, an empty label, and the labels `any`. */
static struct selector *selector_build(const lsched_allocator *allocator, uint64_t worker_id,
                                       const struct labels *all, const struct labels *any,
                                       size_t key_size)
{
    struct selector *selector = lsched__calloc(allocator, 1, sizeof *selector + key_size);

    if (selector == NULL)
        return NULL;
    selector->worker_id = worker_id;
    selector->all = (struct labels){selector->key + sizeof worker_id, all->bytes};
    selector->any = (struct labels){selector->all.text + all->bytes + 1, any->bytes};
    memcpy(selector->key, &worker_id, sizeof worker_id);
    if (all->bytes != 0)
        memcpy(selector->all.text, all->text, all->bytes);
    if (any->bytes != 0)
        memcpy(selector->any.text, any->text, any->bytes);
    list_init(&selector->idle);
    return selector;
}

/* The selector of any worker is made first, and is never idle: it is kept for good. */
static void make_idle(struct books *books, struct selector *selector)
{
    if (books->any_worker != NULL && selector != books->any_worker) {
        list_append(&books->idle_selectors, &selector->idle);
        books->idle_selector_count++;
    }
}

static void end_idle(struct books *books, struct selector *selector)
{
    if (!list_is_empty(&selector->idle)) {
        list_remove(&selector->idle);
        books->idle_selector_count--;
    }
}

struct selector *lsched__selector_get(struct books *books, uint64_t worker_id,
                                      const struct labels *all, const struct labels *any)
{
    const lsched_allocator *allocator = &books->allocator;
    unsigned key_size = (unsigned)(sizeof worker_id + all->bytes + 1 + any->bytes);
    struct selector *selector = selector_build(allocator, worker_id, all, any, key_size), *known;

    if (selector == NULL)
        return NULL;
    HASH_FIND(hh, books->selectors, selector->key, key_size, known);
    if (known == NULL) {
        HASH_ADD_KEYPTR(hh, books->selectors, selector->key, key_size, selector);
        if (HASH_ADDED(selector)) {
            make_idle(books, selector);
            return selector;
        }
    }
    lsched__free(allocator, selector);
    return known;
}

void lsched__selector_use(struct books *books, struct selector *selector)
{
    selector->classes++;
    end_idle(books, selector);
}

void lsched__selector_unuse(struct books *books, struct selector *selector)
{
    if (--selector->classes == 0)
        make_idle(books, selector);
}

struct selector *lsched__selector_surplus(const struct books *books)
{
    size_t in_use = HASH_COUNT(books->selectors) - books->idle_selector_count;

    if (books->idle_selector_count <= IDLE_ALWAYS_KEPT + in_use)
        return NULL;
    return CONTAINER_OF(books->idle_selectors.next, struct selector, idle);
}

void lsched__selector_destroy(struct books *books, struct selector *selector)
{
    const lsched_allocator *allocator = &books->allocator;

    end_idle(books, selector);
    HASH_DEL(books->selectors, selector);
    lsched__free(allocator, selector);
}
