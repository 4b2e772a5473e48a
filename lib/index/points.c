#include "index/points.h"

#include "base/wide.h"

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
    size_t width = forest->width;
    bool merged = false;

    /* From the end, so that a point that fills a gap has been seen. */
    for (int64_t *old = frontier->end; old != frontier->start;) {
        old -= width;
        if (point_equals(point, old, width)) {
            old[TAGS] |= tags;
            merged = true;
        } else if ((old[TAGS] & tags) != 0 && point_within(point, old, width)) {
            points_untag(frontier, old, tags, width);
        }
    }
    if (!merged)
        points_append(forest, frontier, point, tags);
}

static bool offer_is_covered(const int64_t *offer, const struct points *offers, size_t width)
{
    FOR_EACH_POINT (other, offers, width) {
        if ((offer[TAGS] & ~other[TAGS]) == 0 && point_within(offer, other, width))
            return true;
    }
    return false;
}

void lsched__offers_intersect(const struct forest *forest, struct points *out,
                              const struct points *a, const struct points *b,
                              const struct points *useful_to)
{
    size_t width = forest->width;
    int64_t both[MAX_WIDTH];

    points_clear(out);
    FOR_EACH_POINT (x, a, width) {
        FOR_EACH_POINT (y, b, width) {
            both[TAGS] = x[TAGS] & y[TAGS];
            both[1] = min64(x[1], y[1]);
            for (size_t d = 2; d < width; d++)
                both[d] = min64(x[d], y[d]);
            if (!offer_is_covered(both, out, width) &&
                (useful_to == NULL || some_point_fits(useful_to, both, width)))
                points_append(forest, out, both, both[TAGS]);
        }
    }
}
