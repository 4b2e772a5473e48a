/* How fast the jobs of one queue may go to sbatch. A queue is a QOS, a partition and an account,
 * with GPUs or without: jobs that Slurm may hold back while it runs those of another.
 *
 * Under a driver, a queue takes no more jobs than the window; see backend/queueing.h.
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
    size_t ready;     /* Jobs that wait for sbatch. */
    size_t sent;      /* Jobs that Slurm has, or may have. */
    struct qos_throttle *next;
    char queue[];
};

/* Finds one in a list, or adds it. NULL if memory ran out. */
struct qos_throttle *lsched__throttle_for(struct qos_throttle **list, const char *queue,
                                          const lsched_allocator *allocator);
void lsched__throttles_free(struct qos_throttle *list, const lsched_allocator *allocator);

/* How many more jobs the window lets it send. */
size_t lsched__throttle_room(const struct qos_throttle *throttle, const lsched_backend *backend);

/* When it has jobs for the next sbatch, and allows it. */
int64_t lsched__throttle_due(const struct qos_throttle *throttle, const lsched_backend *backend);

void lsched__throttle_begin_call(struct qos_throttle *throttle);
void lsched__throttle_end_call(struct qos_throttle *throttle);

/* What came of an sbatch of `count` jobs. */
void lsched__throttle_accepted(struct qos_throttle *throttle, size_t count);
void lsched__throttle_refused(struct qos_throttle *throttle, size_t count);

void lsched__throttle_delay(struct qos_throttle *throttle, const struct slurm_context *context);
void lsched__throttle_end_delay(struct qos_throttle *throttle);

#endif
