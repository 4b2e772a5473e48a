#include "index/points.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 2
};

bool lsched__points_grow(const struct forest *forest, struct points *points)
{
    size_t used = points->start != NULL ? (size_t)(points->end - points->start) : 0;
    size_t capacity = used != 0 ? 2 * used : FIRST_CAPACITY * forest->width;
    int64_t *start = lsched__alloc(forest->effort->allocator, capacity * sizeof *start);

    if (start == NULL) {
        forest->effort->failed = true;
        return false;
    }
    if (used != 0)
        memcpy(start, points->start, used * sizeof *start);
    lsched__free(forest->effort->allocator, points->start);
    *points = (struct points){start, start + used, start + capacity};
    return true;
}

void lsched__points_free(const struct effort *effort, struct points *points)
{
    lsched__free(effort->allocator, points->start);
    *points = (struct points){0};
}
