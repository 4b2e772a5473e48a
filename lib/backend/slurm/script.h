/* The batch script that wraps jobs, and the records that it leaves in the state folder.
 *
 * Records are symbolic links, because making one is atomic even over NFS and gives it its content
 * in the same step. Run N of a job claims TOKEN.N, as "SLURM_ID:RESTARTS", before it does anything,
 * and afterwards leaves TOKEN.N.end, as "HOW:NUMBER:SECONDS". */
#ifndef LSCHED_BACKEND_SLURM_SCRIPT_H
#define LSCHED_BACKEND_SLURM_SCRIPT_H

#include "backend/backend.h"
#include "backend/sbatch/options.h"

/* How the script exits when it does not run the command. */
#define EXIT_NO_REQUEUES_LEFT 116
#define EXIT_DUPLICATE 117 /* Another job has the claim, or this one, with no requeue since. */
#define EXIT_CANNOT_CLAIM 118
#define EXIT_CANNOT_SET_UP 119 /* Its directory or an output file cannot be opened. */

/* `state_directory` may be NULL. Tasks are added in order, from 0. */
void lsched__script_begin(struct text *script, const char *state_directory);
void lsched__script_add_task(struct text *script, size_t task, uint64_t token,
                             const lsched_job_spec *spec, const struct sbatch_options *own_options);
void lsched__script_end(struct text *script);

struct record {
    uint32_t runs;                     /* 0 if the job has claimed nothing. */
    char owner[LSCHED_NATIVE_ID_SIZE]; /* The Slurm job that has the claims. */
    int64_t restarts;                  /* Slurm's count of requeues at the last claim. */
    bool has_ended;                    /* The last run. */
    struct job_end end;
};

/* `state_directory` may be NULL, which gives no runs. */
void lsched__record_read(const char *state_directory, uint64_t token, struct record *record);

/* Takes a job's first claim, so that no copy of it can ever start. False if one was quicker. */
bool lsched__record_forbid_start(const char *state_directory, uint64_t token);

/* Makes the folder if it is missing, and checks that it takes records. */
lsched_status lsched__state_directory_prepare(const char *path, uint64_t unused_token,
                                              lsched_error *error);

#endif
