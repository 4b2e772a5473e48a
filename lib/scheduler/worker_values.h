/* Reads and checks a worker's spec. */
#ifndef LSCHED_SCHEDULER_WORKER_VALUES_H
#define LSCHED_SCHEDULER_WORKER_VALUES_H

#include "scheduler/handle.h"

#define ALL_WORKER_FIELDS (2 * LSCHED_WORKER_SET_MAX_REQUEST - 1)

struct worker_values {
    uint32_t fields; /* Those that are set: `LSCHED_WORKER_SET_*` bits. */
    struct amounts total, outside, max_request;
    int64_t end_ns;
    uint64_t max_unretrieved;
    struct labels labels;
};

lsched_status lsched__read_worker_spec(lsched *s, lsched_worker_spec *ours,
                                       const lsched_worker_spec *given);

/* On success the caller owns the labels. */
lsched_status lsched__read_worker_values(lsched *s, struct worker_values *values,
                                         const lsched_worker_spec *spec, uint32_t fields,
                                         bool batch_queue);

#endif
