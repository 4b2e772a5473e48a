/* The tree of accounts. The root's quota holds the totals of the shared resources. */
#ifndef LSCHED_MODEL_ACCOUNT_H
#define LSCHED_MODEL_ACCOUNT_H

#include "base/hash.h"
#include "model/ledger.h"
#include "model/quota.h"

struct account {
    struct account *parent; /* NULL for the root. */
    size_t children;
    size_t associations; /* Not zero while it has a task of its own that has not ended. */
    struct task_class
        *last_class; /* Where its last task went, and most likely its next; or NULL. */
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

/* With one share and no limit; NULL if memory ran out. */
struct account *lsched__account_create(struct books *books, const char *name,
                                       struct account *parent);
void lsched__account_destroy(struct books *books, struct account *account);

/* NULL and "" name the root. */
struct account *lsched__account_find(const struct books *books, const char *name);

/* Whether `account` is `top` or below it. */
bool lsched__account_is_within(const struct account *account, const struct account *top);

/* Levels of accounts below `top`. */
uint32_t lsched__account_height(const struct books *books, const struct account *top);

/* Moves it and what its tasks hold. The new parent is not within it. */
void lsched__account_move(struct books *books, struct account *account, struct account *parent);

#endif
