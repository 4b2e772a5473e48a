#include "model/association.h"

#include <string.h>

#define CLASS_KEY_SIZE offsetof(struct task_class, association)

struct association *lsched__association_find(const struct books *books, struct qos *qos,
                                             struct account *account)
{
    struct association_key key;
    struct association *association;

    memset(&key, 0, sizeof key);
    key.qos = qos;
    key.account = account;
    HASH_FIND(hh, books->associations, &key, sizeof key, association);
    return association;
}

void lsched__association_find_quotas(struct association *association)
{
    struct quota **next = association->quotas;
    struct account *account = association->key.account;

    *next++ = &association->quota;
    for (; account->parent != NULL; account = account->parent)
        *next++ = &account->quota;
    *next++ = &association->key.qos->quota;
    *next++ = &account->quota;
    *next = NULL;
}

static struct association *association_use(struct books *books, struct qos *qos,
                                           struct account *account)
{
    const lsched_allocator *allocator = &books->allocator;
    struct association *association = lsched__association_find(books, qos, account);

    if (association == NULL) {
        association = lsched__calloc(allocator, 1, sizeof *association);
        if (association == NULL)
            return NULL;
        association->key = (struct association_key){qos, account};
        HASH_ADD(hh, books->associations, key, sizeof association->key, association);
        if (!HASH_ADDED(association)) {
            lsched__free(allocator, association);
            return NULL;
        }
        lsched__quota_init(&association->quota, &qos->set.per_account, LSCHED_SCOPE_QOS_ACCOUNT,
                           qos, account);
        lsched__association_find_quotas(association);
        qos->associations++;
        account->associations++;
    }
    association->classes++;
    return association;
}

static void association_unuse(struct books *books, struct association *association)
{
    const lsched_allocator *allocator = &books->allocator;

    if (--association->classes > 0)
        return;
    association->key.qos->associations--;
    association->key.account->associations--;
    list_remove(&association->quota.changed);
    HASH_DEL(books->associations, association);
    lsched__free(allocator, association);
}

static struct task_class *class_create(struct books *books, struct qos *qos,
                                       struct account *account, struct selector *selector)
{
    const lsched_allocator *allocator = &books->allocator;
    struct association *association = association_use(books, qos, account);
    struct task_class *class = association != NULL ? lsched__alloc(allocator, sizeof *class) : NULL;

    if (class != NULL) {
        *class = (struct task_class){
            .qos = qos, .account = account, .selector = selector, .association = association};
        HASH_ADD_KEYPTR(hh, books->classes, class, CLASS_KEY_SIZE, class);
        if (HASH_ADDED(class)) {
            lsched__selector_use(books, selector);
            return class;
        }
    }
    lsched__free(allocator, class);
    if (association != NULL)
        association_unuse(books, association);
    return NULL;
}

struct task_class *lsched__class_get(struct books *books, struct qos *qos, struct account *account,
                                     struct selector *selector)
{
    struct task_class *class = account->last_class;

    if (class == NULL || class->qos != qos || class->selector != selector) {
        struct task_class key;

        memset(&key, 0, CLASS_KEY_SIZE);
        key.qos = qos;
        key.account = account;
        key.selector = selector;
        HASH_FIND(hh, books->classes, &key, CLASS_KEY_SIZE, class);
        if (class == NULL)
            class = class_create(books, qos, account, selector);
        account->last_class = class;
    }
    return class;
}

void lsched__class_destroy(struct books *books, struct task_class *class)
{
    const lsched_allocator *allocator = &books->allocator;

    if (class->account->last_class == class)
        class->account->last_class = NULL;
    lsched__selector_unuse(books, class->selector);
    association_unuse(books, class->association);
    HASH_DEL(books->classes, class);
    lsched__free(allocator, class);
}
