#include "index/points.h"

#include "base/wide.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 4
};

bool lsched__points_grow(struct forest *forest, struct points *points)
{
    size_t used = points->start != NULL ? (size_t)(points->end - points->start) : 0;
    size_t capacity = used != 0 ? 2 * used : FIRST_CAPACITY * forest->width;
    int64_t *start = lsched__alloc(forest->allocator, capacity * sizeof *start);

    if (start == NULL) {
        forest->failed = true;
        return false;
    }
    if (used != 0)
        memcpy(start, points->start, used * sizeof *start);
    lsched__free(forest->allocator, points->start);
    *points = (struct points){start, start + used, start + capacity};
    return true;
}

void lsched__points_free(struct forest *forest, struct points *points)
{
    lsched__free(forest->allocator, points->start);
    *points = (struct points){0};
}

void lsched__frontier_put(struct forest *forest, struct points *frontier, const int64_t *point)
{
    size_t width = forest->width;

    for (const int64_t *old = frontier->start; old != frontier->end;) {
        if (point_fits(point, old, width))
            points_remove(frontier, old, width);
        else
            old += width;
    }
    points_append(forest, frontier, point);
}

void lsched__offers_intersect(struct forest *forest, struct points *out, const struct points *a,
                              const struct points *b, const struct points *useful_to)
{
    size_t width = forest->width;
    int64_t both[MAX_WIDTH] = {0};

    points_clear(out);
    FOR_EACH_POINT (x, a, width) {
        FOR_EACH_POINT (y, b, width) {
            for (size_t d = 0; d < width; d++)
                both[d] = min64(x[d], y[d]);
            if ((useful_to == NULL || some_point_fits(useful_to, both, width)) &&
                !fits_some_offer(both, out, width))
                points_append(forest, out, both);
        }
    }
}
