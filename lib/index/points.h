/* Points, and their Pareto frontiers.
 *
 * A point is a vector of amounts, such as a task's request. It *fits* an offer, which is a point
 * too, if it is no larger in any place. One point *dominates* another in the same way. The frontier
 * of a set is its points that no other dominates, and something in the set fits an offer exactly
 * when a point of the frontier does. With (cores, GiB):
 *
 *     the set         (1, 8)  (2, 4)  (2, 8)  (4, 4)  (4, 16)
 *     its frontier    (1, 8)  (2, 4)
 *     an offer (3, 6) fits (2, 4), and an offer (1, 6) fits nothing: two comparisons each.
 *
 * Place 0 is not an amount but a set of *tags*, one bit for each kind of task (see index.h). Points
 * meet only where they share a tag. So one array holds up to 64 frontiers, and a point that is on
 * several of them is stored once. */
#ifndef LSCHED_INDEX_POINTS_H
#define LSCHED_INDEX_POINTS_H

#include "base/memory.h"

#include <libsched/resources.h>

enum {
    TAGS = 0,
    MAX_WIDTH = LSCHED_MAX_RESOURCES + 8
};

#define ALL_TAGS INT64_C(-1)

/* When memory runs out, whatever needed it is skipped and `failed` is set. The trees are then safe
 * to walk and to free, but their answers are wrong, so the index is thrown away and built again.
 * That keeps error paths out of the algorithms, and lets a release go through without memory. */
struct effort {
    const lsched_allocator *allocator;
    uint64_t visits;
    bool failed;
};

/* What trees with points of one width share. */
struct forest {
    struct effort *effort;
    size_t width;
    bool
        by_tag; /* Each point has one tag, and large frontiers are kept in parts: see frontier.h. */
    size_t telling; /* The place in which two points are most likely to differ. */
};

/* Points one after another, in no order. */
struct points {
    int64_t *start, *end, *limit;
};

#define FOR_EACH_POINT(point, points, width)                                                       \
    for (int64_t *point = (points)->start, *point##_end = (points)->end; (point) != point##_end;   \
         (point) += (width))

/* For a loop that removes points: the one that fills a gap has been seen. */
#define FOR_EACH_POINT_BACKWARDS(point, points, width)                                             \
    for (int64_t *point = (points)->end, *point##_start = (points)->start;                         \
         (point) != point##_start && ((point) -= (width), true);)

static inline struct points one_point(int64_t *point, size_t width)
{
    return (struct points){point, point + width, point + width};
}

static inline bool points_are_none(const struct points *points)
{
    return points->start == points->end;
}

static inline void points_clear(struct points *points)
{
    points->end = points->start;
}

/* A width is at least 2. The analyser cannot see that a layout fills exactly that many places. */
/* NOLINTBEGIN(clang-analyzer-core.U*,clang-analyzer-core.uninitialized.*) */

/* Whether `a` is no larger than `b` in any place, tags apart. */
static inline bool point_within(const int64_t *a, const int64_t *b, size_t width)
{
    if (a[1] > b[1])
        return false;
    if (width == 2)
        return true;
    if (a[2] > b[2])
        return false;
    for (size_t d = 3; d < width; d++) {
        if (a[d] > b[d])
            return false;
    }
    return true;
}

/* Tags apart. */
static inline bool point_equals(const int64_t *a, const int64_t *b, size_t width)
{
    if (a[1] != b[1])
        return false;
    for (size_t d = 2; d < width; d++) {
        if (a[d] != b[d])
            return false;
    }
    return true;
}

static inline void point_copy(int64_t *to, const int64_t *from, size_t width)
{
    to[0] = from[0];
    to[1] = from[1];
    if (width == 2)
        return;
    to[2] = from[2];
    for (size_t d = 3; d < width; d++)
        to[d] = from[d];
}

static inline bool point_fits(const int64_t *point, const int64_t *offer, size_t width)
{
    return (point[TAGS] & offer[TAGS]) != 0 && point_within(point, offer, width);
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

/* Takes tags from one of the points. If none is left, the last point moves into its place. */
static inline void points_untag(struct points *points, int64_t *point, int64_t tags, size_t width)
{
    point[TAGS] &= ~tags;
    if (point[TAGS] == 0 && (points->end -= width) != point)
        point_copy(point, points->end, width);
}

bool lsched__points_grow(const struct forest *forest, struct points *points);

/* Appends the point's amounts, with these tags. */
__attribute__((always_inline)) static inline void points_append(const struct forest *forest,
                                                                struct points *points,
                                                                const int64_t *point, int64_t tags)
{
    size_t width = forest->width;

    if ((uintptr_t)points->limit - (uintptr_t)points->end >= width * sizeof *point ||
        lsched__points_grow(forest, points)) {
        point_copy(points->end, point, width);
        points->end[TAGS] = tags;
        points->end += width;
    }
}

void lsched__points_free(const struct effort *effort, struct points *points);

/* Those of `tags` under which no point of the frontier dominates this one. */
static inline int64_t tags_undominated(const struct points *frontier, const int64_t *point,
                                       int64_t tags, size_t width)
{
    FOR_EACH_POINT (other, frontier, width) {
        if ((other[TAGS] & tags) != 0 && point_within(other, point, width) &&
            (tags &= ~other[TAGS]) == 0)
            break;
    }
    return tags;
}

#endif
