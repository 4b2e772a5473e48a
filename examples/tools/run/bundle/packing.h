/* Making a job of a bundle's tasks. */
#ifndef RUN_BUNDLE_PACKING_H
#define RUN_BUNDLE_PACKING_H

#include "run.h"

/* Copies this program into the workspace, which the nodes are sure to see. */
bool packing_install_runner(const struct run *run);

/* `wanted`, or fewer if the time that they need is known to be too much where one would run. */
size_t packing_most_seats(struct run *run, const struct task *leader, size_t wanted,
                          const lsched_assignment *assignment);

/* Whether the job's time limit grows with its tasks. */
bool packing_sums_time(struct run *run, const struct task *leader,
                       const lsched_assignment *assignment);

/* Makes the folder, with the list of tasks. */
bool packing_write(struct run *run, const char *folder, const struct task *const *tasks,
                   size_t count, const lsched_assignment *assignment, struct problem *problem);

/* How many tasks that list has. */
size_t packing_count_seats(const char *folder);

/* Hands the job to the driver, which adopts it if Slurm has it already. */
bool packing_submit(struct run *run, const char *name, const struct task *leader, size_t count,
                    const lsched_assignment *assignment, struct problem *problem);

/* Where the runner's standard error goes. */
struct path packing_errors_path(const char *folder);

#endif
