/* Points are vectors of amounts. A set's frontier is its points that are not >= another: something
 * in the set fits an offer exactly when a frontier point does. */
#ifndef LSCHED_INDEX_POINTS_H
#define LSCHED_INDEX_POINTS_H

#include "base/memory.h"

#include <libsched/resources.h>

enum {
    MAX_WIDTH = LSCHED_MAX_RESOURCES + 4
};

/* What trees with points of one width share.
 *
 * When memory runs out, whatever needed it is skipped and `failed` is set. The trees are then safe
 * to walk and to free, but their answers are wrong, so the index is thrown away and built again.
 * That keeps error paths out of the algorithms, and lets a release go through without memory. */
struct forest {
    const lsched_allocator *allocator;
    size_t width;
    uint64_t visits;
    bool failed;
};

/* Points one after another, in no order. */
struct points {
    int64_t *start, *end, *limit;
};

#define FOR_EACH_POINT(point, points, width)                                                       \
    for (const int64_t *point = (points)->start; (point) != (points)->end; (point) += (width))

static inline bool points_are_none(const struct points *points)
{
    return points->start == points->end;
}

static inline void points_clear(struct points *points)
{
    points->end = points->start;
}

/* A width is never 0. The analyser cannot see that a layout fills exactly that many places. */
/* NOLINTBEGIN(clang-analyzer-core.U*,clang-analyzer-core.uninitialized.*) */
static inline bool point_fits(const int64_t *point, const int64_t *offer, size_t width)
{
    size_t d = 0;

    do {
        if (point[d] > offer[d])
            return false;
    } while (++d < width);
    return true;
}

static inline bool point_equals(const int64_t *a, const int64_t *b, size_t width)
{
    size_t d = 0;

    do {
        if (a[d] != b[d])
            return false;
    } while (++d < width);
    return true;
}

static inline void point_copy(int64_t *to, const int64_t *from, size_t width)
{
    size_t d = 0;

    do {
        to[d] = from[d];
    } while (++d < width);
}

/* NOLINTEND(clang-analyzer-core.U*,clang-analyzer-core.uninitialized.*) */

static inline bool some_point_fits(const struct points *points, const int64_t *offer, size_t width)
{
    FOR_EACH_POINT (point, points, width) {
        if (point_fits(point, offer, width))
            return true;
    }
    return false;
}

static inline bool fits_some_offer(const int64_t *point, const struct points *offers, size_t width)
{
    FOR_EACH_POINT (offer, offers, width) {
        if (point_fits(point, offer, width))
            return true;
    }
    return false;
}

static inline bool points_meet(const struct points *points, const struct points *offers,
                               size_t width)
{
    FOR_EACH_POINT (offer, offers, width) {
        if (some_point_fits(points, offer, width))
            return true;
    }
    return false;
}

/* An equal point, or NULL. */
static inline const int64_t *points_find(const struct points *points, const int64_t *wanted,
                                         size_t width)
{
    FOR_EACH_POINT (point, points, width) {
        if (point_equals(point, wanted, width))
            return point;
    }
    return NULL;
}

/* Moves the last point into the gap. */
static inline void points_remove(struct points *points, const int64_t *point, size_t width)
{
    points->end -= width;
    point_copy(points->start + (point - points->start), points->end, width);
}

bool lsched__points_grow(struct forest *forest, struct points *points);

static inline void points_append(struct forest *forest, struct points *points, const int64_t *point)
{
    size_t width = forest->width;

    if (points->end != points->limit || lsched__points_grow(forest, points)) {
        point_copy(points->end, point, width);
        points->end += width;
    }
}

void lsched__points_free(struct forest *forest, struct points *points);

/* Adds a point that none there is <= to, and drops those that it is <= to. */
void lsched__frontier_put(struct forest *forest, struct points *frontier, const int64_t *point);

/* False if a point already there is <= it. */
static inline bool frontier_add(struct forest *forest, struct points *frontier,
                                const int64_t *point)
{
    if (some_point_fits(frontier, point, forest->width))
        return false;
    lsched__frontier_put(forest, frontier, point);
    return true;
}

/* Sets `out` to what is within both one of `a` and one of `b`. With `useful_to`, leaves out the
 * offers that none of those points fits. */
void lsched__offers_intersect(struct forest *forest, struct points *out, const struct points *a,
                              const struct points *b, const struct points *useful_to);

#endif
