#include "backend/slurm/nice.h"

#include "base/wide.h"

int64_t lsched__next_nice(struct nice_walk *walk, int64_t priority, int64_t nice)
{
    int64_t spread = walk->spread >= 1 ? walk->spread : DEFAULT_NICE_SPREAD;
    int64_t ceiling = priority + nice, gap = walk->level - 1 - priority;

    if (!walk->has_begun)
        walk->level = ceiling;
    else if (gap >= 0 && gap < 10 * (spread - 1))
        walk->level = priority;
    else /* Slurm's priorities stop at 1. Aiming lower would raise nice again at every round. */
        walk->level = min64(max64(walk->level - spread, 1), ceiling);
    walk->has_begun = true;
    return ceiling - walk->level;
}
