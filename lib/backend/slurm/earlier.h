/* The jobs that other hosts have submitted under this run's name.
 *
 * A key gives a job's tag, but a host that has lost its keys has only Slurm's ids. So a job that is
 * adopted by id begins with no tag, and learns it from the first row of this run that has the id,
 * or else from the claim that names the id. Until then no row is its own, so nothing is cancelled
 * on the strength of an id alone. */
#ifndef LSCHED_BACKEND_SLURM_EARLIER_H
#define LSCHED_BACKEND_SLURM_EARLIER_H

#include "backend/slurm/job_table.h"

struct earlier_jobs {
    struct slurm_context *context;
    struct job_table *jobs;

    /* The unfinished ones in the last snapshot. */
    struct earlier_job {
        uint64_t tag;
        lsched_slurm_earlier_job listing;
    } * items;
    size_t count, capacity;
    bool is_whole; /* Memory did not run out. */
};

void lsched__earlier_free(struct earlier_jobs *earlier);

bool lsched__earlier_is_of_run(const struct slurm_context *context, const struct job_row *row);

/* For each snapshot: `begin`, then `meet` for each row with a tag that no job has. That gives the
 * job that was waiting for the row, or NULL. Then `end`, which is false if the snapshot cannot show
 * that an adopted job is absent. */
void lsched__earlier_begin(struct earlier_jobs *earlier);
struct slurm_job *lsched__earlier_meet(struct earlier_jobs *earlier, const struct job_row *row);
bool lsched__earlier_end(struct earlier_jobs *earlier);

/* Fills a checked array, and counts. */
size_t lsched__earlier_list(const struct earlier_jobs *earlier, lsched_slurm_earlier_job *array,
                            size_t element_size, size_t capacity);

#endif
