/* The tree of accounts. The root's quota holds the totals of the shared resources. */
#ifndef LSCHED_MODEL_ACCOUNT_H
#define LSCHED_MODEL_ACCOUNT_H

#include "base/hash.h"
#include "model/ledger.h"
#include "model/quota.h"

struct account {
    struct account *parent; /* NULL for the root. */
    struct list children, sibling;
    struct list associations; /* Not empty while it has a task of its own that has not ended. */
    size_t association_count;
    struct task_class *last_class; /* Of its last task, and most likely of its next; or NULL. */

    struct heap owners; /* The reservations of its peers (see rank.h), by their tasks' priority. */
    int64_t highest_priority; /* The policy's: no queued peer has a higher one. */
    struct list contested;    /* The policy's. */

    struct limit limit;
    struct quota quota;
    struct share whole; /* With all accounts below it. */
    struct share own;   /* Its own tasks, as a child of `whole`. */
    struct ledger ledger;
    UT_hash_handle hh;
    char name[LSCHED_NAME_SIZE];
};

/* Whether it is some account's `own`, which counts as older than any account. */
static inline bool share_is_own(const struct share *share)
{
    return share->age == 0;
}

static inline const struct account *account_of(const struct share *share)
{
    return CONTAINER_OF(share_is_own(share) ? share->parent : share, const struct account, whole);
}

/* With one share and no limit; NULL if memory ran out. */
struct account *lsched__account_create(struct books *books, const char *name,
                                       struct account *parent);
void lsched__account_destroy(struct books *books, struct account *account);

/* NULL and "" name the root. */
struct account *lsched__account_find(const struct books *books, const char *name);

/* Whether `account` is `top` or below it. */
bool lsched__account_is_within(const struct account *account, const struct account *top);

/* Walks from `top` through all below it, parents first, to NULL. */
struct account *lsched__account_next_within(const struct account *account,
                                            const struct account *top);

#define FOR_EACH_ACCOUNT_WITHIN(name, top)                                                         \
    for (struct account *name = (top); (name) != NULL;                                             \
         (name) = lsched__account_next_within(name, top))

/* Levels of accounts below `top`. */
uint32_t lsched__account_height(struct account *top);

/* Moves it and what its tasks hold. The new parent is not within it. */
void lsched__account_move(struct books *books, struct account *account, struct account *parent);

#endif
