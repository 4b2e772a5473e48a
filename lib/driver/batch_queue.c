#include "driver/batch_queue.h"

#include "base/error.h"
#include "base/text.h"
#include "base/wide.h"

#include <libsched/account.h>
#include <libsched/qos.h>
#include <libsched/slurm.h>
#include <libsched/worker.h>

#include <string.h>
#include <utlist.h>

lsched_status lsched__qos_mapping_set(struct qos_mapping **list, const char *ours,
                                      const char *theirs, const lsched_allocator *allocator,
                                      lsched_error *error)
{
    struct qos_mapping wanted = {0}, *mapping = *list;

    if (!lsched__span_copy(lsched__span(ours), wanted.ours, sizeof wanted.ours) ||
        !lsched__span_copy(lsched__span(theirs != NULL ? theirs : ""), wanted.theirs,
                           sizeof wanted.theirs))
        return lsched__fail(error, LSCHED_E_INVALID, "the name of a QOS is over %d bytes long",
                            LSCHED_NAME_SIZE - 1);
    while (mapping != NULL && strcmp(mapping->ours, ours) != 0)
        mapping = mapping->next;
    if (mapping == NULL) {
        if ((mapping = lsched__alloc(allocator, sizeof *mapping)) == NULL)
            return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for a QOS");
        LL_PREPEND(*list, mapping);
    }
    wanted.next = mapping->next;
    *mapping = wanted;
    return LSCHED_OK;
}

const char *lsched__qos_mapping_find(const struct qos_mapping *list, const char *ours)
{
    while (list != NULL && strcmp(list->ours, ours) != 0)
        list = list->next;
    return list != NULL && list->theirs[0] != '\0' ? list->theirs : NULL;
}

void lsched__qos_mappings_free(struct qos_mapping *list, const lsched_allocator *allocator)
{
    for (struct qos_mapping *next; list != NULL; list = next) {
        next = list->next;
        lsched__free(allocator, list);
    }
}

/* By one factor for all, so that the worker keeps its proportions. No job is larger than the
 * cluster, so the most jobs that a backend takes is factor enough. */
lsched_status lsched__batch_queue_uncap(lsched *s, uint64_t worker, const lsched_backend *backend)
{
    const lsched_resources *capacity = lsched__backend_capacity(backend);
    lsched_worker_info info = {.size = sizeof info};
    int64_t factor = LSCHED_SLURM_MAX_JOBS;
    uint32_t repeated = 0;

    if (capacity == NULL || lsched_worker_get(s, worker, &info) != LSCHED_OK ||
        (info.flags & LSCHED_WORKER_BATCH_QUEUE) == 0)
        return LSCHED_OK;
    for (uint32_t r = 0; r < LSCHED_RESOURCE_NAMED; r++) {
        int64_t total = lsched_resources_get(&info.total, r);
        bool is_milli = r == LSCHED_RESOURCE_CORES || r == LSCHED_RESOURCE_GPUS;
        if (total > 0 && total == lsched_resources_get(capacity, r)) {
            repeated |= 1u << r;
            factor = min64(factor, (is_milli ? LSCHED_MAX_MILLI : LSCHED_MAX_AMOUNT) / total);
        }
    }
    if (repeated == 0 || factor == 1)
        return LSCHED_OK;

    lsched_worker_spec raised = {.size = sizeof raised, .id = worker, .total = info.total};
    for (uint32_t r = 0; r < LSCHED_RESOURCE_NAMED; r++) {
        if (repeated >> r & 1)
            lsched_resources_set(&raised.total, r, factor * lsched_resources_get(&info.total, r));
    }
    return lsched_worker_update(s, &raised, LSCHED_WORKER_SET_TOTAL);
}

/* The scheduler has no more say over a task that it has assigned, and one that comes later must not
 * wait behind all of those. So accounts take turns: a task's is the number of its account's tasks
 * in flight, counted on from a clock that each end advances. */
void lsched__batch_queue_rank(lsched *s, struct driver_attempt *attempt, uint64_t ended)
{
    lsched_account_info account = {.size = sizeof account};
    lsched_task_info task = {.size = sizeof task};
    lsched_qos_info qos = {.size = sizeof qos};

    lsched_task_get(s, attempt->assignment.task, &task);
    lsched_qos_get(s, attempt->qos, &qos);
    lsched_account_get(s, attempt->account, &account);
    attempt->hints.rank[0] = qos.priority;
    attempt->hints.rank[1] = task.priority;
    attempt->hints.rank[2] =
        -(int64_t)(ended + account.load.running / (account.shares + !account.shares));
}
