#include "model/account.h"

#include <string.h>

static void set_depth(struct account *account)
{
    account->whole.depth = 0;
    for (const struct account *above = account->parent; above != NULL; above = above->parent)
        account->whole.depth++;
    account->own.depth = account->whole.depth + 1;
}

static void set_parent(struct account *account, struct account *parent)
{
    account->parent = parent;
    account->whole.parent = &parent->whole;
    parent->children++;
}

static void leave_parent(struct account *account)
{
    list_remove(&account->whole.changed);
    account->parent->children--;
}

struct account *lsched__account_create(struct books *books, const char *name,
                                       struct account *parent)
{
    const lsched_allocator *allocator = &books->allocator;
    struct account *account = lsched__calloc(allocator, 1, sizeof *account);

    if (account == NULL)
        return NULL;
    memcpy(account->name, name, strlen(name) + 1);
    HASH_ADD_STR(books->accounts, name, account);
    if (!HASH_ADDED(account)) {
        lsched__free(allocator, account);
        return NULL;
    }

    account->limit = NO_LIMIT;
    lsched__quota_init(&account->quota, &account->limit,
                       parent != NULL ? LSCHED_SCOPE_ACCOUNT : LSCHED_SCOPE_SCHEDULER, NULL,
                       account);
    lsched__share_init(books, &account->whole);
    lsched__share_init(books, &account->own);
    account->whole.age = ++books->serial;
    account->own.parent = &account->whole;
    if (parent != NULL)
        set_parent(account, parent);
    set_depth(account);
    return account;
}

void lsched__account_destroy(struct books *books, struct account *account)
{
    const lsched_allocator *allocator = &books->allocator;

    if (account->parent != NULL)
        leave_parent(account);
    list_remove(&account->quota.changed);
    HASH_DEL(books->accounts, account);
    lsched__free(allocator, account);
}

struct account *lsched__account_find(const struct books *books, const char *name)
{
    struct account *account = books->root;

    if (name != NULL)
        HASH_FIND_STR(books->accounts, name, account);
    return account;
}

bool lsched__account_is_within(const struct account *account, const struct account *top)
{
    while (account != NULL && account != top)
        account = account->parent;
    return account != NULL;
}

uint32_t lsched__account_height(const struct books *books, const struct account *top)
{
    uint32_t deepest = top->whole.depth;

    for (const struct account *a = books->accounts; a != NULL; a = a->hh.next) {
        if (a->whole.depth > deepest && lsched__account_is_within(a, top))
            deepest = a->whole.depth;
    }
    return deepest - top->whole.depth;
}

/* Adds what `moved` has to every account above it (sign 1), or takes it away (sign -1). */
static void carry(struct books *books, const struct account *moved, int64_t sign)
{
    u128 wide_sign = widen(sign);
    struct rates rates = {moved->whole.rates.held * (uint64_t)sign,
                          moved->whole.rates.accruing * (uint64_t)sign};

    for (struct account *above = moved->parent; above != NULL; above = above->parent) {
        above->quota.running += sign * moved->quota.running;
        above->quota.queued += sign * moved->quota.queued;
        for (uint32_t r = 0; r < books->catalog.count; r++) {
            u128 change = wide_sign * moved->ledger.of[r].accruing;

            above->quota.held[r] += wide_sign * moved->quota.held[r];
            ledger_shift(&above->ledger, r, change, change * (uint64_t)books->now);
        }
        if (rates.held != 0)
            lsched__share_change(books, &above->whole, rates);
        quota_touch(books, &above->quota);
    }
}

void lsched__account_move(struct books *books, struct account *account, struct account *parent)
{
    carry(books, account, -1);
    leave_parent(account);
    set_parent(account, parent);
    carry(books, account, 1);
    for (struct account *a = books->accounts; a != NULL; a = a->hh.next)
        set_depth(a);
}
