/* Completing a job's spec from the assignment that it carries out. */
#ifndef LSCHED_DRIVER_JOB_SPEC_H
#define LSCHED_DRIVER_JOB_SPEC_H

#include "base/text.h"

#include <libsched/backend.h>
#include <libsched/scheduler.h>

/* What a completed spec points to. It is used again for the next job. */
struct job_storage {
    struct text devices;
    char threads[48];
    const char **environment;
    size_t environment_capacity;
};

/* Gives the job its id, and the grant and time limit unless it has its own. */
void lsched__job_inherit(lsched_job_spec *job, const lsched_assignment *assignment);

/* Whether the job will inherit one core that its task has not asked for. */
bool lsched__job_assumes_core(const lsched_job_spec *job, const lsched_assignment *assignment,
                              lsched *s);

/* Whether neither the job nor the host has set OMP_NUM_THREADS. */
bool lsched__job_lacks_thread_count(const lsched_job_spec *job);

/* Tells the job its GPUs if the worker has devices, and its cores if the grant says what it gets.
 */
lsched_status lsched__job_add_environment(lsched_job_spec *job, const lsched_assignment *assignment,
                                          bool has_devices, bool gets_the_grant,
                                          struct job_storage *storage, lsched_error *error);

void lsched__job_storage_free(struct job_storage *storage);

#endif
