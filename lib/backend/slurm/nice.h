/* Keeping pending jobs in a wanted order with nothing but nice, which only lowers a priority. */
#ifndef LSCHED_BACKEND_SLURM_NICE_H
#define LSCHED_BACKEND_SLURM_NICE_H

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_NICE_SPREAD 10

/* Set `spread`, zero the rest, and pass the jobs in their wanted order, first first. */
struct nice_walk {
    int64_t spread;
    bool has_begun;
    int64_t level; /* The priority that the previous job ends up with. */
};

/* The nice that the next job should have. A job that is already a little below the previous one
 * keeps what it has, so that one job leaving does not renice all the others. */
int64_t lsched__next_nice(struct nice_walk *walk, int64_t priority, int64_t nice);

#endif
