/* Which tasks their dependencies let run. The scheduler knows only "after a success", and of a
 * bundle only one task, so we keep track ourselves and hold the tasks that must wait. */
#ifndef RUN_STAGES_H
#define RUN_STAGES_H

#include "run.h"

/* Draws the consequences of the fates that the log has given. A task that is done is open again if
 * it waits for the mere end of one that has run since or, with `reopens`, will run again. */
void stages_begin(struct run *run, bool reopens);
void stages_destroy(struct stages *stages);

typedef void task_callback(struct run *run, const struct task *task);

/* Call once a task has its fate. `changed` gets each task that is now ready, or has a fate too. */
void stages_pass_on(struct run *run, const struct task *task, task_callback *changed);

bool stages_is_ready(const struct run *run, const struct task *task);

/* A dependency for which the task still waits or was ruled out; NULL if there is none. */
const struct dependency *stages_obstacle(const struct run *run, const struct task *task);

#endif
