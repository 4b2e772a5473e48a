/* The tasks that are ready, in a line for each set of options. */
#ifndef RUN_BUNDLE_PEERS_H
#define RUN_BUNDLE_PEERS_H

#include "run.h"

struct peers *peers_create(size_t task_count);
void peers_destroy(struct peers *peers);

/* Adding a task again does nothing. */
void peers_add(struct peers *peers, struct run *run, const struct task *task);

/* How many tasks with these options a bundle may have: --bundle, until the caller lowers it. */
size_t *peers_most_seats(struct peers *peers, struct run *run, const struct task *task);

/* Takes out the first that could share a job with `task` and is still ready; NULL if none is. */
const struct task *peers_take(struct peers *peers, struct run *run, const struct task *task);

#endif
