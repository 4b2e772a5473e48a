/* Bundles: several tasks in one Slurm job, which runs them in turn. */
#ifndef RUN_BUNDLE_BUNDLE_H
#define RUN_BUNDLE_BUNDLE_H

#include "updates.h"

struct bundle;

/* Notes that a task is left on Slurm, with what its mark holds. Call before bundles_open(). */
void bundle_adopt(struct run *run, const struct task *task, const char *mark);

/* Gets ready, if there are bundles to send or to adopt. */
bool bundles_open(struct run *run);
void bundles_destroy(struct bundles *bundles);

/* Keeps an earlier run's bundle from running a task that is no longer wanted. Gives true, and the
 * key of its job, if that has to be cancelled. */
bool bundle_evict(struct run *run, const char *seat, struct path *key);

/* Whether an adopted task is in a bundle for which another stands in the scheduler. */
bool bundle_is_led_by_another(const struct run *run, const struct task *task);

/* Notes that a task is ready, so that it may join a bundle. */
void bundle_offer(struct run *run, const struct task *task);

/* Starts a bundle for an assignment. False if the task is to be a job by itself. */
bool bundle_start(struct run *run, const struct task *leader, const lsched_assignment *assignment);

/* Takes in an update of a bundle's job. */
void bundle_follow(struct run *run, const struct task *leader, const struct update *update);

/* Call once the attempt of one of its tasks is concluded. */
void bundle_leave(struct run *run, struct bundle *bundle);

/* Looks for tasks that have started or ended, if that is due, and says whether there were any. */
bool bundles_step(struct run *run);
int64_t bundles_timeout_ns(const struct run *run);

/* Lets no bundle start another task. */
void bundles_close(struct run *run);

#endif
