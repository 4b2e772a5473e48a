/* What many tasks have in common is stored once: a association is one account in one QOS, and a
 * class is a association with a selector. Each lives as long as it has a task that has not ended.
 */
#ifndef LSCHED_MODEL_ASSOCIATION_H
#define LSCHED_MODEL_ASSOCIATION_H

#include "model/account.h"
#include "model/qos.h"
#include "model/selector.h"

#include <libsched/account.h>

enum {
    MAX_QUOTAS = LSCHED_MAX_ACCOUNT_DEPTH + 3
};

struct association {
    struct association_key {
        struct qos *qos;
        struct account *account;
    } key;
    size_t classes;
    struct quota quota; /* Of the QOS's per-account limit. */
    UT_hash_handle hh;
    struct quota *quotas[MAX_QUOTAS + 1]; /* All above its tasks: innermost first, then NULL. */
};

struct task_class {
    struct qos *qos; /* These three are the key. */
    struct account *account;
    struct selector *selector;

    struct association *association;
    size_t tasks;
    struct account_node *lane; /* The queue's. */
    UT_hash_handle hh;
};

#define FOR_EACH_QUOTA(name, class)                                                                \
    for (struct quota *const *name##_at = (class)->association->quotas, *name;                     \
         ((name) = *name##_at) != NULL; name##_at++)

struct association *lsched__association_find(const struct books *books, struct qos *qos,
                                             struct account *account);

/* Finds or makes one; NULL if memory ran out. The caller counts its tasks. */
struct task_class *lsched__class_get(struct books *books, struct qos *qos, struct account *account,
                                     struct selector *selector);
void lsched__class_destroy(struct books *books, struct task_class *class);

/* Lists its quotas again, after an account has moved. */
void lsched__association_find_quotas(struct association *association);

#endif
