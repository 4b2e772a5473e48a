#include "model/association.h"

#include <string.h>

struct association *lsched__association_find(const struct books *books, const struct qos *qos,
                                             const struct account *account)
{
    FOR_EACH_WITH_ID (struct association, known, &books->associations, pair_id(qos, account)) {
        if (known->qos == qos && known->account == account)
            return known;
    }
    return NULL;
}

void lsched__association_find_quotas(struct association *association)
{
    struct quota **next = association->quotas;
    struct account *account = association->account;

    *next++ = &association->quota;
    for (; account->parent != NULL; account = account->parent)
        *next++ = &account->quota;
    *next++ = &association->qos->quota;
    *next++ = &account->quota;
    *next = NULL;
}

static struct association *association_create(struct books *books, struct qos *qos,
                                              struct account *account)
{
    struct association *association = lsched__alloc(&books->allocator, sizeof *association);

    if (association == NULL)
        return NULL;
    memset(association, 0, offsetof(struct association, quotas));
    association->link.id = pair_id(qos, account);
    association->qos = qos;
    association->account = account;
    lsched__ids_add(&books->associations, &books->allocator, &association->link);
    lsched__quota_init(&association->quota, &qos->set.per_account, LSCHED_SCOPE_QOS_ACCOUNT, qos,
                       account);
    lsched__association_find_quotas(association);
    list_init(&association->lanes);
    list_append(&qos->associations, &association->of_qos);
    list_append(&account->associations, &association->of_account);
    account->association_count++;
    qos->association_count++;
    return association;
}

static void association_destroy(struct books *books, struct association *association)
{
    ASSERT(list_is_empty(&association->lanes) && association->quota.forecast == NULL);
    association->account->association_count--;
    association->qos->association_count--;
    list_remove(&association->of_qos);
    list_remove(&association->of_account);
    list_remove(&association->quota.changed);
    lsched__ids_remove(&books->associations, &association->link);
    lsched__free(&books->allocator, association);
}

static uint64_t class_id(const struct qos *qos, const struct account *account,
                         const struct selector *selector)
{
    return pair_id(qos, account) + ids_hash((uintptr_t)selector);
}

static struct task_class *class_create(struct books *books, struct qos *qos,
                                       struct account *account, struct selector *selector)
{
    struct task_class *made = lsched__alloc(&books->allocator, sizeof *made);
    struct association *association = lsched__association_find(books, qos, account);

    if (made != NULL && association == NULL)
        association = association_create(books, qos, account);
    if (made == NULL || association == NULL) {
        lsched__free(&books->allocator, made);
        return NULL;
    }
    *made = (struct task_class){.link.id = class_id(qos, account, selector),
                                .qos = qos,
                                .account = account,
                                .selector = selector,
                                .association = association};
    lsched__ids_add(&books->classes, &books->allocator, &made->link);
    lsched__selector_use(books, selector);
    association->classes++;
    return made;
}

static bool class_is(const struct task_class *known, const struct qos *qos,
                     const struct account *account, const struct selector *selector)
{
    return known->qos == qos && known->selector == selector && known->account == account;
}

struct task_class *lsched__class_get(struct books *books, struct qos *qos, struct account *account,
                                     struct selector *selector)
{
    if (account->last_class != NULL && class_is(account->last_class, qos, account, selector))
        return account->last_class;
    FOR_EACH_WITH_ID (struct task_class, known, &books->classes, class_id(qos, account, selector)) {
        if (class_is(known, qos, account, selector))
            return account->last_class = known;
    }
    return account->last_class = class_create(books, qos, account, selector);
}

void lsched__class_destroy(struct books *books, struct task_class *task_class)
{
    if (task_class->account->last_class == task_class)
        task_class->account->last_class = NULL;
    lsched__selector_unuse(books, task_class->selector);
    if (--task_class->association->classes == 0)
        association_destroy(books, task_class->association);
    lsched__ids_remove(&books->classes, &task_class->link);
    lsched__free(&books->allocator, task_class);
}
