/* The batch script that wraps jobs.
 *
 * Slurm may start a job more often than it was meant to: a request that timed out arrives after it
 * was repeated, or a killed controller goes back to a state in which the job was pending. The host
 * can prevent neither, so the script does: it claims its run in the state folder (state_folder.h)
 * and stands back if another has the claim. It also records how the command ended, which outlasts
 * Slurm's memory. One script serves a whole array, with a branch for each task. */
#ifndef LSCHED_BACKEND_SLURM_SCRIPT_H
#define LSCHED_BACKEND_SLURM_SCRIPT_H

#include "backend/backend.h"
#include "backend/sbatch/options.h"
#include "backend/slurm/wrapper.h"

/* `state_directory` may be NULL. With `has_log`, Slurm opens its standard error there, and the
 * command does not write to that. Tasks are added in order, from 0. */
void lsched__script_begin(struct text *script, const char *state_directory, bool has_log);
void lsched__script_add_task(struct text *script, size_t task, uint64_t tag, const struct job *job,
                             const struct sbatch_options *own_options);
void lsched__script_end(struct text *script);

/* These parts serve srun steps too. The first defines the functions lsched_enter and lsched_open;
 * the second adds the job's settings and arguments as words for env. */
void lsched__script_add_surroundings(struct text *script, const lsched_job_spec *spec,
                                     const char *chdir);
void lsched__script_add_command(struct text *script, const lsched_job_spec *spec);

#endif
