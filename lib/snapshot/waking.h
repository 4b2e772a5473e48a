/* From the books as they were saved to a scheduler that is ready at the present time. */
#ifndef LSCHED_SNAPSHOT_WAKING_H
#define LSCHED_SNAPSHOT_WAKING_H

#include "scheduler/handle.h"

/* Lets time pass up to `then` on the old clock, which is `now` on the new one, and builds the
 * index. `tasks` are all of them, oldest first, and are of no use afterwards. False if memory ran
 * out. */
bool lsched__wake(lsched *s, struct task **tasks, int64_t then, int64_t now);

#endif
