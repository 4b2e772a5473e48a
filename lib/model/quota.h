/* Limits. A `limit` is the setting; a `quota` is one place where it applies, with what is used
 * there. One QOS's per-account limit has a quota for each account. */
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

struct quota {
    const struct limit *limit;
    enum lsched_scope scope;
    struct qos *qos; /* Whose it is; either may be NULL. */
    struct account *account;
    int64_t running, queued;
    struct reservation *reservation; /* Of the task that lacks room here; or NULL. */
    struct list changed;             /* In books.changed_quotas. */
    struct list filters, subqueues;  /* The index's. */
    struct forecast *forecast;       /* The policy's. */
    u128 used[LSCHED_MAX_RESOURCES];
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

/* Whether it counts anything of a task that has amounts of the resources in `nonzero`. */
static inline bool limit_concerns(const struct limit *limit, uint32_t nonzero)
{
    return (limit->most.stated & nonzero) != 0 || limit->max_running != UNLIMITED;
}

/* Whether the request would pass if nothing else were used. */
bool lsched__limit_admits(const struct limit *limit, const struct amounts *request);

/* The quota is zeroed. */
void lsched__quota_init(struct quota *quota, const struct limit *limit, enum lsched_scope scope,
                        struct qos *qos, struct account *account);

/* Says that the quota's room may differ. */
static inline void quota_touch(struct books *books, struct quota *quota)
{
    list_append_once(&books->changed_quotas, &quota->changed);
}

/* For a resource that the limit states; negative if more is used than it allows. */
static inline int64_t quota_left(const struct quota *quota, uint32_t resource)
{
    const u128 most_counted = (u128)1 << 61; /* Far past any limit, and safe to add to. */
    u128 used = quota->used[resource];

    return quota->limit->most.of[resource] - (int64_t)(used < most_counted ? used : most_counted);
}

#endif
