#include "model/qos.h"

#include <string.h>

struct qos *lsched__qos_create(struct books *books, const char *name)
{
    const lsched_allocator *allocator = &books->allocator;
    struct qos *qos = lsched__calloc(allocator, 1, sizeof *qos);

    if (qos == NULL)
        return NULL;
    memcpy(qos->name, name, strlen(name) + 1);
    HASH_ADD_STR(books->qoses, name, qos);
    if (!HASH_ADDED(qos)) {
        lsched__free(allocator, qos);
        return NULL;
    }

    list_init(&qos->associations);
    qos->set.factor_milli = 1000;
    qos->set.limit = qos->set.per_account = NO_LIMIT;
    lsched__quota_init(&qos->quota, &qos->set.limit, LSCHED_SCOPE_QOS, qos, NULL);
    lsched__share_init(books, &qos->bill);
    return qos;
}

void lsched__qos_destroy(struct books *books, struct qos *qos)
{
    const lsched_allocator *allocator = &books->allocator;

    list_remove(&qos->quota.changed);
    HASH_DEL(books->qoses, qos);
    lsched__free(allocator, qos);
}

struct qos *lsched__qos_find(const struct books *books, const char *name)
{
    struct qos *qos = books->built_in_qos;

    if (name != NULL)
        HASH_FIND_STR(books->qoses, name, qos);
    return qos;
}

bool lsched__qos_admits(const struct qos *qos, const struct amounts *request, int64_t time_limit)
{
    FOR_EACH_BIT (r, qos->set.max_request.stated) {
        if (request->of[r] > qos->set.max_request.of[r])
            return false;
    }
    FOR_EACH_BIT (r, qos->set.min_request.nonzero) {
        if (request->of[r] < qos->set.min_request.of[r])
            return false;
    }
    return qos->set.max_time_limit == 0 || time_limit <= qos->set.max_time_limit;
}
