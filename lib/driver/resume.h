/* Going on with the attempts that a restored scheduler has under way.
 *
 * A snapshot is older than the crash, so it cannot say which jobs Slurm has. Keys settle that: a
 * job's key follows from its task, the number of its attempt and its command, and a restored
 * scheduler arrives at the same numbers. Say task 7 was still queued in the snapshot, and since
 * then its first job has failed and its second has started:
 *
 *   1. Task 7 is assigned as attempt 1. The backend finds that key, and reports the failure.
 *   2. It is assigned as attempt 2. The backend finds that key too, and follows the job. */
#ifndef LSCHED_DRIVER_RESUME_H
#define LSCHED_DRIVER_RESUME_H

#include "driver/attempts.h"

#define RESUMABLE_KEY_SIZE 64

/* Makes each active attempt in the books one of `unannounced`; or, if jobs cannot be found again,
 * ends it at no cost to its task. False if memory ran out, and the books are as they were. */
bool lsched__resume_attempts(struct driver_attempts *attempts, bool finds_jobs);

/* Writes the key of a job that has none, and gives it. `argv` may be NULL. */
const char *lsched__resumable_key(char *key, const lsched_assignment *assignment,
                                  const char *const *argv);

#endif
