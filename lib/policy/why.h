/* The reasons for which a task waits: "What why reports" in docs/rules.md. */
#ifndef LSCHED_POLICY_WHY_H
#define LSCHED_POLICY_WHY_H

#include "index/queue.h"

/* An lsched_blocker without its text. */
struct blocker {
    enum lsched_reason reason;
    enum lsched_scope scope;
    uint32_t resource;
    int64_t needed, available, total, until_ns;
    uint64_t worker, other_task;
    const struct qos *qos;
    const struct account *account;
    bool some_worker_admitted; /* For NO_MATCHING_WORKER: labels and id are not the trouble. */
};

/* Questions about one or many tasks, between which nothing changes. */
struct why_query {
    void (*report)(void *context, const struct blocker *blocker);
    void *context;
    uint32_t reasons; /* Bits of those that are wanted. */
    bool brief; /* Of the workers, only the reason is wanted, which seldom needs a scan of them. */

    struct queue *queue;
    struct reserved_view view;
    const struct task *stalled_head;
    uint64_t task_visits, worker_visits;
};

/* The caller has set the first four fields. False if memory ran out. */
bool lsched__why_query_open(struct why_query *why_query, struct queue *queue);
void lsched__why_query_close(struct why_query *why_query);

/* Reports on a queued task. */
void lsched__why(struct why_query *why_query, const struct task *task);

/* Finds the first bound or limit that such a task alone would break. */
bool lsched__why_too_large(const struct task_class *class, const struct amounts *request,
                           int64_t time_limit, struct blocker *blocker);

#endif
