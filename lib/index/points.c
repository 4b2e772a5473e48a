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

void lsched__frontier_put(const struct forest *forest, struct points *frontier,
                          const int64_t *point, int64_t tags)
{
    size_t width = forest->width, telling = forest->telling;
    int64_t told = point[telling];
    bool merged = false;

    if (forest->by_tag) {
        FOR_EACH_POINT_BACKWARDS (old, frontier, width) {
            if (old[TAGS] == tags && point_within(point, old, width))
                points_untag(frontier, old, tags, width);
        }
        points_append(forest, frontier, point, tags);
        return;
    }

    FOR_EACH_POINT_BACKWARDS (old, frontier, width) {
        if (old[telling] == told && point_equals(point, old, width)) {
            old[TAGS] |= tags;
            merged = true;
        } else if ((old[TAGS] & tags) != 0 && point_within(point, old, width)) {
            points_untag(frontier, old, tags, width);
        }
    }
    if (!merged)
        points_append(forest, frontier, point, tags);
}
