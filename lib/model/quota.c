#include "model/quota.h"

#include "base/error.h"
#include "base/sized.h"

#include <inttypes.h>

static lsched_status read_count(int64_t *count, uint64_t given, bool zero_counts, const char *field,
                                const char *name, lsched_error *error)
{
    if (given > LSCHED_MAX_AMOUNT)
        return lsched__fail(error, LSCHED_E_INVALID, "%s.%s is %" PRIu64 "; the most is %" PRId64,
                            field, name, given, LSCHED_MAX_AMOUNT);
    *count = given != 0 || zero_counts ? (int64_t)given : UNLIMITED;
    return LSCHED_OK;
}

lsched_status lsched__limit_read(struct limit *limit, const lsched_limit *given,
                                 const struct catalog *catalog, const char *field,
                                 lsched_error *error)
{
    LSCHED_TRY(lsched__check_flags(given->flags, LSCHED_LIMIT_NO_RUNNING | LSCHED_LIMIT_NO_QUEUED,
                                   field, error));
    LSCHED_TRY(read_count(&limit->max_running, given->max_running,
                          given->flags & LSCHED_LIMIT_NO_RUNNING, field, "max_running", error));
    LSCHED_TRY(read_count(&limit->max_queued, given->max_queued,
                          given->flags & LSCHED_LIMIT_NO_QUEUED, field, "max_queued", error));
    return lsched__amounts_read(&limit->most, &given->resources, catalog, field, error);
}

void lsched__limit_write(lsched_limit *out, const struct limit *limit)
{
    out->flags = (limit->max_running == 0 ? LSCHED_LIMIT_NO_RUNNING : 0) |
                 (limit->max_queued == 0 ? LSCHED_LIMIT_NO_QUEUED : 0);
    out->max_running = limit->max_running == UNLIMITED ? 0 : (uint64_t)limit->max_running;
    out->max_queued = limit->max_queued == UNLIMITED ? 0 : (uint64_t)limit->max_queued;
    lsched__amounts_write(&out->resources, limit->most.of, limit->most.stated);
}

bool lsched__limit_admits(const struct limit *limit, const struct amounts *request)
{
    FOR_EACH_BIT (r, limit->most.stated & request->nonzero) {
        if (request->of[r] > limit->most.of[r])
            return false;
    }
    return limit->max_running > 0;
}

void lsched__quota_init(struct quota *quota, const struct limit *limit, enum lsched_scope scope,
                        struct qos *qos, struct account *account)
{
    quota->limit = limit;
    quota->scope = scope;
    quota->qos = qos;
    quota->account = account;
    list_init(&quota->changed);
    list_init(&quota->filters);
    list_init(&quota->subqueues);
}
