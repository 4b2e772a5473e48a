/* Which workers a task may use: labels, and perhaps one worker's id. Tasks that ask for the same
 * share one selector, and so one index of workers. */
#ifndef LSCHED_MODEL_SELECTOR_H
#define LSCHED_MODEL_SELECTOR_H

#include "base/hash.h"
#include "model/worker.h"

struct selector {
    UT_hash_handle hh;
    uint64_t worker_id; /* 0 for any. */
    struct labels all, any;
    size_t classes;
    struct list idle;                  /* In books.idle_selectors while no class uses it. */
    struct worker_index *worker_index; /* The queue's. */
    char key[];
};

/* Finds or makes one; NULL if memory ran out. A new one is idle. */
struct selector *lsched__selector_get(struct books *books, uint64_t worker_id,
                                      const struct labels *all, const struct labels *any);

void lsched__selector_use(struct books *books, struct selector *selector);
void lsched__selector_unuse(struct books *books, struct selector *selector);

/* An idle selector that is no longer worth keeping, or NULL. Some are kept because indexing their
 * workers again would read every worker. */
struct selector *lsched__selector_surplus(const struct books *books);

void lsched__selector_destroy(struct books *books, struct selector *selector);

static inline bool selector_admits(const struct selector *selector, const struct worker *worker)
{
    return (selector->worker_id == 0 || selector->worker_id == worker->link.id) &&
           (selector->all.bytes == 0 || lsched__labels_have_all(&worker->labels, &selector->all)) &&
           (selector->any.bytes == 0 || lsched__labels_have_any(&worker->labels, &selector->any));
}

#endif
