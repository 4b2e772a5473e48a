/* What many tasks have in common is stored once: an association is one account in one QOS, and a
 * class is an association with a selector. Each lives while it has a task that has not ended. */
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
    struct id_link link;
    struct qos *qos;
    struct account *account;
    size_t classes;
    struct list of_qos, of_account;
    struct list lanes;                    /* The index's. */
    struct quota quota;                   /* Of the QOS's per-account limit. */
    struct quota *quotas[MAX_QUOTAS + 1]; /* All above its tasks: innermost first, then NULL. */
};

struct task_class {
    struct id_link link;
    struct qos *qos;
    struct account *account;
    struct selector *selector;
    struct association *association;
    size_t tasks;
    struct lane *lane; /* The index's: where its last task went; or NULL. */
    size_t number;     /* While a snapshot is written. */
};

#define FOR_EACH_QUOTA(name, of_class)                                                             \
    for (struct quota *const *name##_at = (of_class)->association->quotas, *name;                  \
         ((name) = *name##_at) != NULL; name##_at++)

struct association *lsched__association_find(const struct books *books, const struct qos *qos,
                                             const struct account *account);

/* Finds or makes one; NULL if memory ran out. The caller counts its tasks. */
struct task_class *lsched__class_get(struct books *books, struct qos *qos, struct account *account,
                                     struct selector *selector);
void lsched__class_destroy(struct books *books, struct task_class *task_class);

/* Lists its quotas again, after an account has moved. */
void lsched__association_find_quotas(struct association *association);

#endif
