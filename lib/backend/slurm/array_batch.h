/* Jobs that wait for sbatch, batched by their options, since those of an array must be equal. One
 * sbatch of 1,000 tasks costs the controller about as much as two of one job each. */
#ifndef LSCHED_BACKEND_SLURM_ARRAY_BATCH_H
#define LSCHED_BACKEND_SLURM_ARRAY_BATCH_H

#include "backend/slurm/job.h"
#include "backend/slurm/qos_throttle.h"

/* It goes when its last job does. */
struct array_batch {
    struct slurm_job *jobs;
    bool is_sorted;
    struct qos_throttle *throttle;
    UT_hash_handle hh;
    size_t length;
    char words[]; /* The options, each ended by a NUL. */
};

struct array_batches {
    const lsched_backend *backend;
    const lsched_allocator *allocator;
    struct array_batch *by_words;
    struct qos_throttle *throttles;
};

/* Finds or makes a batch, which must then be given a job. NULL if memory ran out. */
struct array_batch *lsched__batch_for(struct array_batches *batches, const struct text *words,
                                      struct qos_throttle *throttle);

/* To be called when a job has come or its priority has changed, and when one has left. */
void lsched__batch_disorder(struct array_batch *batch);
void lsched__batch_drop_if_empty(struct array_batches *batches, struct array_batch *batch);

/* When the first may be sent; LSCHED_NEVER if there are none. */
int64_t lsched__batches_due(const struct array_batches *batches);

/* Of those that are due, of which there must be one, that with the most urgent job. Its jobs are
 * sorted. */
struct array_batch *lsched__batches_first(struct array_batches *batches, int64_t now_ns);

void lsched__batches_free(struct array_batches *batches);

#endif
