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
    list_append(&parent->children, &account->sibling);
}

static void leave_parent(struct account *account)
{
    list_remove(&account->whole.changed);
    list_remove(&account->sibling);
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

    account->limit.max_running = account->limit.max_queued = UNLIMITED;
    account->highest_priority = INT64_MIN;
    list_init(&account->children);
    list_init(&account->associations);
    list_init(&account->contested);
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

    leave_parent(account);
    list_remove(&account->contested);
    lsched__free(allocator, account->owners.entries);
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

struct account *lsched__account_next_within(const struct account *account,
                                            const struct account *top)
{
    if (!list_is_empty(&account->children))
        return CONTAINER_OF(account->children.next, struct account, sibling);
    for (; account != top; account = account->parent) {
        if (account->sibling.next != &account->parent->children)
            return CONTAINER_OF(account->sibling.next, struct account, sibling);
    }
    return NULL;
}

uint32_t lsched__account_height(struct account *top)
{
    uint32_t deepest = top->whole.depth;

    FOR_EACH_ACCOUNT_WITHIN (account, top) {
        if (account->whole.depth > deepest)
            deepest = account->whole.depth;
    }
    return deepest - top->whole.depth;
}

/* Adds what `moved` has to every account above it (sign 1), or takes it away (sign -1). */
static void carry(struct books *books, const struct account *moved, int64_t sign)
{
    u128 wide_sign = widen(sign);
    struct rates rates = {moved->whole.rates.charged * (uint64_t)sign,
                          moved->whole.rates.accruing * (uint64_t)sign};

    for (struct account *above = moved->parent; above != NULL; above = above->parent) {
        above->quota.running += sign * moved->quota.running;
        above->quota.queued += sign * moved->quota.queued;
        for (uint32_t r = 0; r < books->catalog.count; r++) {
            u128 change = wide_sign * moved->ledger.of[r].accruing;

            above->quota.used[r] += wide_sign * moved->quota.used[r];
            ledger_shift(&above->ledger, r, change, change * (uint64_t)books->now);
        }
        if (rates.charged != 0)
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
    FOR_EACH_ACCOUNT_WITHIN (moved, account)
        set_depth(moved);
}
