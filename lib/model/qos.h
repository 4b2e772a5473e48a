/* Qualities of service. */
#ifndef LSCHED_MODEL_QOS_H
#define LSCHED_MODEL_QOS_H

#include "base/hash.h"
#include "model/ledger.h"
#include "model/quota.h"

struct qos_settings {
    int32_t priority;
    uint32_t factor_milli;
    bool deny_on_limit, preemptible;
    int64_t min_run_time;
    int64_t max_time_limit; /* 0 for none. */
    struct amounts max_request, min_request;
    struct limit limit, per_account;
};

struct qos {
    struct qos_settings set;
    struct list associations; /* Not empty while it has a task that has not ended. */
    size_t association_count;
    bool apart, is_small;   /* The index's: see index/account_node.h. */
    struct amounts largest; /* These two are the policy's: see policy/refresh.c. */
    uint64_t calm;
    struct quota quota;
    struct share bill;
    struct ledger ledger;
    UT_hash_handle hh;
    char name[LSCHED_NAME_SIZE];
};

/* With default settings; NULL if memory ran out. */
struct qos *lsched__qos_create(struct books *books, const char *name);
void lsched__qos_destroy(struct books *books, struct qos *qos);

/* NULL and "" name the built-in one. */
struct qos *lsched__qos_find(const struct books *books, const char *name);

static inline bool qos_bounds_tasks(const struct qos *qos)
{
    return (qos->set.max_request.stated | qos->set.min_request.nonzero) != 0 ||
           qos->set.max_time_limit != 0;
}

/* Whether one task is within the QOS's largest and smallest request and longest time limit. */
bool lsched__qos_admits(const struct qos *qos, const struct amounts *request, int64_t time_limit);

#endif
