/* Lists of generic resources, as people write them and as Slurm prints them. */
#ifndef LSCHED_BACKEND_SBATCH_GRES_H
#define LSCHED_BACKEND_SBATCH_GRES_H

#include "base/text.h"

struct gres_item {
    struct span name;
    struct span type;  /* May be empty. */
    struct span count; /* As written; may be empty, which means 1. */
    int64_t milligpus; /* 0 unless it is a GPU. */
};

/* Takes one `[gres:|gres/]name[:type][:count]` off a list. With `gpus_only`, the items are those of
 * --gpus instead: `[type:]count`. False if it is malformed; it is taken all the same. */
bool lsched__gres_next(struct span *list, bool gpus_only, struct gres_item *item);

/* Checks a whole list, and sums its GPUs. */
lsched_status lsched__gres_check(const char *list, bool gpus_only, int64_t *milligpus,
                                 lsched_error *error);

/* Writes a checked list with `prefix` before each item. */
void lsched__gres_write(struct text *text, const char *list, const char *prefix);

#endif
