#include "model/group.h"

#include <string.h>

#define GROUP_KEY_SIZE offsetof(struct group, tenancy)

struct tenancy *lsched__tenancy_find(const struct books *books, struct qos *qos,
                                     struct account *account)
{
    struct tenancy_key key;
    struct tenancy *tenancy;

    memset(&key, 0, sizeof key);
    key.qos = qos;
    key.account = account;
    HASH_FIND(hh, books->tenancies, &key, sizeof key, tenancy);
    return tenancy;
}

void lsched__tenancy_find_gates(struct tenancy *tenancy)
{
    struct gate **next = tenancy->gates;
    struct account *account = tenancy->key.account;

    *next++ = &tenancy->gate;
    for (; account->parent != NULL; account = account->parent)
        *next++ = &account->gate;
    *next++ = &tenancy->key.qos->gate;
    *next++ = &account->gate;
    *next = NULL;
}

static struct tenancy *tenancy_use(struct books *books, struct qos *qos, struct account *account)
{
    const lsched_allocator *allocator = &books->allocator;
    struct tenancy *tenancy = lsched__tenancy_find(books, qos, account);

    if (tenancy == NULL) {
        tenancy = lsched__calloc(allocator, 1, sizeof *tenancy);
        if (tenancy == NULL)
            return NULL;
        tenancy->key = (struct tenancy_key){qos, account};
        HASH_ADD(hh, books->tenancies, key, sizeof tenancy->key, tenancy);
        if (!HASH_ADDED(tenancy)) {
            lsched__free(allocator, tenancy);
            return NULL;
        }
        lsched__gate_init(&tenancy->gate, &qos->set.per_account, LSCHED_SCOPE_QOS_ACCOUNT, qos,
                          account);
        lsched__tenancy_find_gates(tenancy);
        qos->tenancies++;
        account->tenancies++;
    }
    tenancy->groups++;
    return tenancy;
}

static void tenancy_unuse(struct books *books, struct tenancy *tenancy)
{
    const lsched_allocator *allocator = &books->allocator;

    if (--tenancy->groups > 0)
        return;
    tenancy->key.qos->tenancies--;
    tenancy->key.account->tenancies--;
    list_remove(&tenancy->gate.changed);
    HASH_DEL(books->tenancies, tenancy);
    lsched__free(allocator, tenancy);
}

static struct group *group_create(struct books *books, struct qos *qos, struct account *account,
                                  struct selector *selector)
{
    const lsched_allocator *allocator = &books->allocator;
    struct tenancy *tenancy = tenancy_use(books, qos, account);
    struct group *group = tenancy != NULL ? lsched__alloc(allocator, sizeof *group) : NULL;

    if (group != NULL) {
        *group = (struct group){
            .qos = qos, .account = account, .selector = selector, .tenancy = tenancy};
        HASH_ADD_KEYPTR(hh, books->groups, group, GROUP_KEY_SIZE, group);
        if (HASH_ADDED(group)) {
            lsched__selector_use(books, selector);
            return group;
        }
    }
    lsched__free(allocator, group);
    if (tenancy != NULL)
        tenancy_unuse(books, tenancy);
    return NULL;
}

struct group *lsched__group_get(struct books *books, struct qos *qos, struct account *account,
                                struct selector *selector)
{
    struct group *group = account->last_group;

    if (group == NULL || group->qos != qos || group->selector != selector) {
        struct group key;

        memset(&key, 0, GROUP_KEY_SIZE);
        key.qos = qos;
        key.account = account;
        key.selector = selector;
        HASH_FIND(hh, books->groups, &key, GROUP_KEY_SIZE, group);
        if (group == NULL)
            group = group_create(books, qos, account, selector);
        account->last_group = group;
    }
    return group;
}

void lsched__group_destroy(struct books *books, struct group *group)
{
    const lsched_allocator *allocator = &books->allocator;

    if (group->account->last_group == group)
        group->account->last_group = NULL;
    lsched__selector_unuse(books, group->selector);
    tenancy_unuse(books, group->tenancy);
    HASH_DEL(books->groups, group);
    lsched__free(allocator, group);
}
