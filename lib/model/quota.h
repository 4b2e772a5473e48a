/* Limits. A `limit` is the setting; a `quota` is one place where it applies, with what has passed
 * through. One QOS's per-account limit has a quota for each account. */
#ifndef LSCHED_MODEL_QUOTA_H
#define LSCHED_MODEL_QUOTA_H

#include "model/books.h"

#include <libsched/blocked.h>
#include <libsched/qos.h>

#define UNLIMITED INT64_MAX

struct limit {
    struct amounts most; /* Only those stated are limited. */
    int64_t max_running, max_queued;
};

#define NO_LIMIT ((struct limit){.max_running = UNLIMITED, .max_queued = UNLIMITED})

/* A waiting task's claim on a quota or on the workers. The queue grants and ends these. */
struct hold {
    struct task *task; /* NULL if nobody holds it. */
    uint64_t serial;   /* Lower is older. */
    int64_t due_ns;
    bool reserved; /* It came due, and now binds others. */
    struct list link;
};

struct quota {
    const struct limit *limit;
    enum lsched_scope scope;
    struct qos *qos; /* Whose it is; either may be NULL. */
    struct account *account;
    int64_t running, queued;
    struct hold hold;
    struct list changed; /* In books.changed_quotas. */
    struct list members; /* The queue's. */
    u128 held[LSCHED_MAX_RESOURCES];
};

lsched_status lsched__limit_read(struct limit *limit, const lsched_limit *given,
                                 const struct catalog *catalog, const char *field,
                                 lsched_error *error);
void lsched__limit_write(lsched_limit *out, const struct limit *limit);

/* Whether it can keep a task from starting. */
static inline bool limit_restricts(const struct limit *limit)
{
    return limit->most.stated != 0 || limit->max_running != UNLIMITED;
}

/* Whether the request would pass if nothing else were held. */
bool lsched__limit_admits(const struct limit *limit, const struct amounts *request);

void lsched__quota_init(struct quota *quota, const struct limit *limit, enum lsched_scope scope,
                        struct qos *qos, struct account *account);
void lsched__quota_write_load(lsched_load *out, const struct quota *quota);

/* Tells the queue that the quota's room may differ. */
static inline void quota_touch(struct books *books, struct quota *quota)
{
    list_append_once(&books->changed_quotas, &quota->changed);
}

/* For a resource that the limit states. */
static inline int64_t quota_room(const struct quota *quota, uint32_t resource)
{
    int64_t most = quota->limit->most.of[resource];

    return quota->held[resource] >= (uint64_t)most ? 0 : most - (int64_t)quota->held[resource];
}

static inline int64_t quota_slots(const struct quota *quota)
{
    return max64(0, quota->limit->max_running - quota->running);
}

#endif
