/* The jobs that have not ended, by tag and by phase. Every change of phase is made here, and none
 * needs memory, so no error path can leave a job on no list. */
#ifndef LSCHED_BACKEND_SLURM_JOB_TABLE_H
#define LSCHED_BACKEND_SLURM_JOB_TABLE_H

#include "backend/slurm/array_batch.h"
#include "backend/slurm/pace.h"

#define ENDED_TAG_SLOTS 4096

struct job_table {
    const struct slurm_context *context;
    struct poll_pace *pace;

    struct slurm_job *all;     /* By handle. Iterates in order of submission. */
    struct slurm_job *adopted; /* By tag, those that have one. */
    struct slurm_job *fresh;   /* Unchecked ones too. */
    struct array_batches ready;
    struct slurm_job *followed;           /* Searching ones too. */
    uint64_t ended_tags[ENDED_TAG_SLOTS]; /* The last that fell on each slot. */
    uint64_t added;
    uint64_t arrivals; /* On the fresh list. */
};

void lsched__jobs_init(struct job_table *jobs, const struct slurm_context *context,
                       struct poll_pace *pace);

/* Frees the table, not its jobs. */
void lsched__jobs_free(struct job_table *jobs);

/* By tag or handle. NULL if there is none. */
struct slurm_job *lsched__jobs_find(const struct job_table *jobs, uint64_t tag);

/* Finds or makes that of a queue. NULL if memory ran out. */
struct qos_throttle *lsched__jobs_throttle(struct job_table *jobs, const char *queue);

/* Takes on a job whose tag is not in use. False if memory ran out. */
bool lsched__jobs_add(struct job_table *jobs, struct slurm_job *job);

/* Likewise for one that is known only by its id, and for when its tag has been learnt. */
bool lsched__jobs_adopt(struct job_table *jobs, struct slurm_job *job, const char *id,
                        uint64_t boots);
bool lsched__jobs_learn_tag(struct job_table *jobs, struct slurm_job *job, uint64_t tag);

void lsched__jobs_make_fresh(struct job_table *jobs, struct slurm_job *job);
void lsched__jobs_make_ready(struct job_table *jobs, struct slurm_job *job,
                             struct array_batch *batch);

/* Moves a ready job to the end of the list of one sbatch. Its batch goes with its last job. */
void lsched__jobs_send(struct job_table *jobs, struct slurm_job *job, struct slurm_job **list);

/* Gives a job its id, or with "" starts a search for it. `boots` is for its history. */
void lsched__jobs_follow(struct job_table *jobs, struct slurm_job *job, const char *id,
                         uint64_t boots);
void lsched__jobs_search(struct job_table *jobs, struct slurm_job *job);

/* Tells the host, who frees the job when it takes that update. */
void lsched__jobs_end(struct job_table *jobs, struct slurm_job *job, const struct job_end *end);
void lsched__jobs_end_as(struct job_table *jobs, struct slurm_job *job,
                         enum lsched_job_outcome outcome, const char *detail);

/* May be false even if it has. */
bool lsched__jobs_has_just_ended(const struct job_table *jobs, uint64_t tag);

/* Whether the last complete snapshot showed a followed job as unfinished. */
bool lsched__jobs_is_listed(const struct job_table *jobs, const struct slurm_job *job);

#endif
