/**
 * @file demand.h
 * @brief What the queue could use, for hosts that start workers.
 */
#ifndef LIBSCHED_DEMAND_H
#define LIBSCHED_DEMAND_H

#include <libsched/worker.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup demand Demand
 *
 * Both calls count the queued tasks that wait only for workers: nothing of their own stops them,
 * and each alone has room in its limits. Call them after lsched_next() has returned ::LSCHED_NONE.
 * @{
 */

/** The tasks that wait only for workers. */
typedef struct lsched_demand {
    uint32_t size;            /**< `sizeof(lsched_demand)` */
    uint32_t flags;           /**< None yet. */
    uint64_t tasks;           /**< How many there are. */
    lsched_resources total;   /**< The sum of their requests, which stops at `INT64_MAX`. */
    lsched_resources largest; /**< The largest request, in each resource by itself. */
} lsched_demand;

/**
 * @brief Read the demand, from sums that are kept for each account and QOS.
 *
 * Only the first call reads the queue, and later ones where a limit has room for some of an
 * account's tasks and not for others.
 * @param s       The scheduler.
 * @param qos     NULL for all tasks, or "" for those of the built-in QOS.
 * @param demand  The result.
 */
LSCHED_API lsched_status lsched_get_demand(lsched *s, const char *qos, lsched_demand *demand);

/**
 * @brief Estimate how many more workers of one shape the queue could use at once.
 *
 * It packs the tasks that such a worker could run, as far as their limits allow them together.
 * Tasks that need one worker's id, a slot or a local input are left out, and inputs take no disk.
 * @param s        The scheduler.
 * @param shape    The worker. Its id is ignored.
 * @param workers  The result.
 */
LSCHED_API lsched_status lsched_workers_needed(lsched *s, const lsched_worker_spec *shape,
                                               uint64_t *workers);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
