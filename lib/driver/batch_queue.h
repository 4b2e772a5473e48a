/* What a driver does differently when its jobs wait in Slurm's queues. */
#ifndef LSCHED_DRIVER_BATCH_QUEUE_H
#define LSCHED_DRIVER_BATCH_QUEUE_H

#include "backend/queueing.h"
#include "driver/attempts.h"

/* The scheduler's QOSes whose tasks go to a QOS of Slurm's. */
struct qos_mapping {
    struct qos_mapping *next;
    char ours[LSCHED_NAME_SIZE];
    char theirs[LSCHED_NAME_SIZE];
};

/* `theirs` may be NULL or empty, for none. */
lsched_status lsched__qos_mapping_set(struct qos_mapping **list, const char *ours,
                                      const char *theirs, const lsched_allocator *allocator,
                                      lsched_error *error);

/* NULL if there is none. */
const char *lsched__qos_mapping_find(const struct qos_mapping *list, const char *ours);

void lsched__qos_mappings_free(struct qos_mapping *list, const lsched_allocator *allocator);

/* Raises those totals of a batch queue that only repeat the backend's capacity. They cap nothing
 * that runs, but pending jobs would use them up. */
lsched_status lsched__batch_queue_uncap(lsched *s, uint64_t worker, const lsched_backend *backend);

/* For an attempt that has just been assigned beyond the window. `ended` is how many of the driver's
 * have ended. */
void lsched__batch_queue_rank(lsched *s, struct driver_attempt *attempt, uint64_t ended);

#endif
