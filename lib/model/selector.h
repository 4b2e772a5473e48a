/* Which workers a task may use: by labels, id, pool of slots and local inputs. Tasks that ask for
 * the same share one selector, so each worker is tested once for them all. */
#ifndef LSCHED_MODEL_SELECTOR_H
#define LSCHED_MODEL_SELECTOR_H

#include "base/hash.h"
#include "model/data.h"
#include "model/slots.h"

/* A selector that names a worker, a pool or data is listed under each of those, so that a change
 * to one of them finds the few selectors that it concerns. */
enum anchor_kind {
    ANCHOR_WORKER = 1,
    ANCHOR_POOL,
    ANCHOR_DATA
};

struct anchor {
    struct id_link link;
    struct selector *selector;
};

static inline uint64_t anchor_id(enum anchor_kind kind, uint64_t id)
{
    return ids_hash(id) + kind;
}

struct selector {
    UT_hash_handle hh;
    uint64_t worker_id; /* 0 for any. */
    struct pool *pool;  /* NULL for none. */
    const uint64_t *local_inputs;
    size_t local_input_count;
    struct labels all, any;
    size_t classes;
    struct list idle; /* In books.idle_selectors while no class uses it. */
    struct tag *tags; /* The index's. */
    size_t anchor_count;
    struct anchor anchors[]; /* The key follows them. */
};

/* What a selector is to ask for. Labels may be NULL. */
struct selection {
    uint64_t worker_id;
    const char *pool;
    const uint64_t *local_inputs; /* Distinct. */
    size_t local_input_count;
    const struct label_list *all, *any;
};

/* Finds or makes one; NULL if memory ran out. A new one is idle. */
struct selector *lsched__selector_get(struct books *books, const struct selection *selection);

void lsched__selector_use(struct books *books, struct selector *selector);
void lsched__selector_unuse(struct books *books, struct selector *selector);

/* An idle selector that is no longer worth keeping, or NULL. Some are kept because indexing their
 * workers again would read every worker. */
struct selector *lsched__selector_surplus(const struct books *books);

void lsched__selector_destroy(struct books *books, struct selector *selector);

/* Whether it admits so few workers that its id or its first local input leads to them all. */
static inline bool selector_is_narrow(const struct selector *selector)
{
    return selector->worker_id != 0 || selector->local_input_count != 0;
}

bool lsched__selector_admits(const struct books *books, const struct selector *selector,
                             const struct worker *worker);

#endif
