/* What many tasks have in common is stored once: a tenancy is one account in one QOS, and a group
 * is a tenancy with a selector. Each lives as long as it has a task that has not ended. */
#ifndef LSCHED_MODEL_GROUP_H
#define LSCHED_MODEL_GROUP_H

#include "model/account.h"
#include "model/qos.h"
#include "model/selector.h"

#include <libsched/account.h>

enum {
    MAX_GATES = LSCHED_MAX_ACCOUNT_DEPTH + 3
};

struct tenancy {
    struct tenancy_key {
        struct qos *qos;
        struct account *account;
    } key;
    size_t groups;
    struct gate gate; /* Of the QOS's per-account limit. */
    UT_hash_handle hh;
    struct gate *gates[MAX_GATES + 1]; /* All above its tasks: innermost first, then NULL. */
};

struct group {
    struct qos *qos; /* These three are the key. */
    struct account *account;
    struct selector *selector;

    struct tenancy *tenancy;
    size_t tasks;
    struct member *lane; /* The queue's. */
    UT_hash_handle hh;
};

#define FOR_EACH_GATE(name, group)                                                                 \
    for (struct gate *const *name##_at = (group)->tenancy->gates, *name;                           \
         ((name) = *name##_at) != NULL; name##_at++)

struct tenancy *lsched__tenancy_find(const struct books *books, struct qos *qos,
                                     struct account *account);

/* Finds or makes one; NULL if memory ran out. The caller counts its tasks. */
struct group *lsched__group_get(struct books *books, struct qos *qos, struct account *account,
                                struct selector *selector);
void lsched__group_destroy(struct books *books, struct group *group);

/* Lists its gates again, after an account has moved. */
void lsched__tenancy_find_gates(struct tenancy *tenancy);

#endif
