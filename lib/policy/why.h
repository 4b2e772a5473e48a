/* The reasons for which a task waits: "What why reports" in docs/rules.md. */
#ifndef LSCHED_POLICY_WHY_H
#define LSCHED_POLICY_WHY_H

#include "policy/policy.h"

/* An lsched_blocker without its text. */
struct blocker {
    enum lsched_reason reason;
    enum lsched_scope scope;
    uint32_t resource;
    int64_t needed, available, total, until_ns;
    uint64_t worker, other_task, data, task_ahead;
    const struct qos *qos;
    const struct account *account, *account_ahead;
    const char *name;
    size_t other_workers;      /* For RESERVATION: how many more have room that is reserved. */
    bool some_worker_admitted; /* For NO_MATCHING_WORKER: labels and id are not the trouble. */
    bool is_reserved_for_it;   /* For CAPACITY. */
};

/* Questions about one or many tasks, between which nothing changes. */
struct why_query {
    void (*report)(void *context, const struct blocker *blocker);
    void *context;
    uint32_t reasons; /* Bits of those that are wanted. */
    bool brief; /* Only reasons and scopes are wanted, which seldom takes a scan of workers. */
    struct worker *worker; /* If not NULL, the only one to consider. */

    struct policy *policy;
    const struct task *stalled_head;
    const struct selector *admits_none; /* The last that was found to admit no worker. */
    bool some_are_paused;
    uint64_t visits;
};

/* The caller has set the first five fields, and zeroed the rest. False if memory ran out. */
bool lsched__why_query_open(struct why_query *query, struct policy *policy);

/* False if memory ran out since it was opened, so that the answers were wrong. */
bool lsched__why_query_close(struct why_query *query);

/* Reports on a queued task. */
void lsched__why(struct why_query *query, const struct task *task);

/* Finds the first bound or limit that such a task alone would break. */
bool lsched__why_too_large(const struct task_class *task_class, const struct amounts *request,
                           int64_t time_limit, struct blocker *blocker);

#endif
