/* What passes between a driver and a backend whose jobs wait in queues elsewhere.
 *
 * Which queue a job joins is known only once the host has said what the job is, and so only after
 * its task has been assigned. To find work for another queue, a driver must therefore go on
 * assigning when one is full. The backend keeps the surplus, and it is the backend that keeps each
 * queue within the window. */
#ifndef LSCHED_BACKEND_QUEUEING_H
#define LSCHED_BACKEND_QUEUEING_H

#include <libsched/backend.h>

#include <stdbool.h>

/* Why a job waits, until its queue gives a reason. */
#define REASON_SUBMITTED "submitted"

#define RANK_KEYS 3

struct job_hints {
    /* Of jobs of equal priority, the highest by the first key that differs is sent first. */
    int64_t rank[RANK_KEYS];
    bool wants_thread_count; /* OMP_NUM_THREADS, from what it is given in the end. */
    bool has_assumed_core;   /* Its one core is what a task that states none is counted as. */
    bool has_gpu_devices;    /* For a backend with its own GPUs: show the job only these. */
    uint64_t gpu_devices;
};

bool lsched__backend_has_queues(const lsched_backend *backend);
bool lsched__backend_takes_keys(const lsched_backend *backend);
bool lsched__backend_has_own_gpus(const lsched_backend *backend);

/* At most `size` jobs are sent to one queue, and a full one is refilled when `batch` have ended. It
 * holds until the backend has no jobs. */
void lsched__backend_set_window(lsched_backend *backend, uint32_t size, uint32_t batch);

/* Whether any job is pending for a reason, and not just because it is new. */
bool lsched__backend_is_held_back(const lsched_backend *backend);

/* All that the queues could ever run at once. NULL if that is not known. */
const lsched_resources *lsched__backend_capacity(const lsched_backend *backend);

/* For a job that has just been submitted. */
void lsched__backend_hint(lsched_backend *backend, uint64_t id, const struct job_hints *hints);

#endif
