/* How fast the jobs of one QOS may go to sbatch.
 *
 * Submit limits go by QOS and are not all reported, so they are learnt from refusals. An array
 * counts in full against a limit: under a limit of 2, one of 10 is refused even when the queue is
 * empty, and waiting would never get it in. So a refusal halves the next array (10, 5, 3, 2), a
 * success doubles it, and only the refusal of a single job starts a delay. */
#ifndef LSCHED_BACKEND_SLURM_QOS_THROTTLE_H
#define LSCHED_BACKEND_SLURM_QOS_THROTTLE_H

#include "backend/slurm/context.h"

struct qos_throttle {
    struct backoff backoff;
    size_t array_size; /* The most to try next. */
    size_t sending;
    bool has_refused; /* From then on it gets one sbatch at a time. */
    struct qos_throttle *next;
    char qos[LSCHED_NAME_SIZE];
};

/* Finds one in a list, or adds it. `qos` is NULL for the default. NULL if memory ran out. */
struct qos_throttle *lsched__throttle_for(struct qos_throttle **list, const char *qos,
                                          const lsched_allocator *allocator);
void lsched__throttles_free(struct qos_throttle *list, const lsched_allocator *allocator);

/* When it allows the next sbatch. */
int64_t lsched__throttle_due(const struct qos_throttle *throttle);

void lsched__throttle_begin_call(struct qos_throttle *throttle);
void lsched__throttle_end_call(struct qos_throttle *throttle);

/* What came of an sbatch of `count` jobs. */
void lsched__throttle_accepted(struct qos_throttle *throttle, size_t count);
void lsched__throttle_refused(struct qos_throttle *throttle, size_t count);

void lsched__throttle_delay(struct qos_throttle *throttle, const struct slurm_context *context);
void lsched__throttle_end_delay(struct qos_throttle *throttle);

#endif
