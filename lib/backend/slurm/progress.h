/* Gathers the evidence on a job, and carries out the verdict. What is believed is not decided here.
 */
#ifndef LSCHED_BACKEND_SLURM_PROGRESS_H
#define LSCHED_BACKEND_SLURM_PROGRESS_H

#include "backend/slurm/discovery.h"
#include "backend/slurm/job_table.h"
#include "backend/slurm/verdict.h"

struct progress {
    const struct slurm_context *context;
    struct discovery *discovery;
    const struct poll_pace *pace;
    struct job_table *jobs;
};

/* Gives what was done, except that VERDICT_LOOK_UP is left to the caller. A job that ends leaves
 * the table, but is not freed before the step is over. */
enum verdict_action lsched__progress(const struct progress *progress, struct slurm_job *job,
                                     const struct testimony *slurm);

/* Ends a job that Slurm is believed not to have. If a copy of it may yet turn up, that is barred
 * first; and if one has already begun, the job is searched for instead. */
void lsched__progress_withdraw(const struct progress *progress, struct slurm_job *job,
                               enum lsched_job_outcome outcome, const char *detail);

/* Whether withdrawing it would touch the state folder. */
bool lsched__progress_must_bar(const struct progress *progress, const struct slurm_job *job);

#endif
