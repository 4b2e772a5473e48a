/* Takes snapshots of the queue with squeue, and gives each job its row, or the news that it has
 * none.
 *
 * Rows are matched by tag, never by id, so a job is found before sbatch has answered, after the
 * host has restarted, and not in a stranger who was given its id. A job that was sent twice has two
 * rows, of which one is chosen. A snapshot proves a job absent only if it began after Slurm could
 * have had the job and every line that may be ours could be read. One that fails proves nothing. */
#ifndef LSCHED_BACKEND_SLURM_SNAPSHOT_H
#define LSCHED_BACKEND_SLURM_SNAPSHOT_H

#include "backend/slurm/control.h"
#include "backend/slurm/earlier.h"
#include "backend/slurm/job_tag.h"
#include "backend/slurm/lookup.h"
#include "backend/slurm/requests.h"

struct snapshot {
    struct activity activity;
    struct slurm_context *context;
    struct runner *runner;
    struct poll_pace *pace;
    const struct job_table *jobs;
    const struct progress *progress;
    struct lookup *lookup;
    struct control *control;
    struct requests *requests;
    struct earlier_jobs *earlier;

    uint64_t boots;       /* Known when the last one began. */
    struct tag_set seen;  /* In the last one. */
    uint64_t last_failed; /* The number of the last one that failed, and why it did. */
    lsched_error failure;
    int64_t first_whole_ns;
    bool knows_old_jobs; /* `seen` has every job that an earlier host left in the queue. */
};

/* For one whose pointers to the other parts are set, and that is otherwise zeroed. */
void lsched__snapshot_init(struct snapshot *snapshot);
void lsched__snapshot_free(struct snapshot *snapshot);

#endif
