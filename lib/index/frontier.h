/* Frontiers, as points.h defines them.
 *
 * Tasks with time limits seldom have equal points, so their tags share none, and a frontier is as
 * large as those of all its tags together. Once such a one is large it is kept in *parts*, one for
 * each tag, and a question about one tag reads one part. */
#ifndef LSCHED_INDEX_FRONTIER_H
#define LSCHED_INDEX_FRONTIER_H

#include "index/points.h"

struct frontier {
    struct points whole;  /* Unless it has parts. */
    struct points *parts; /* By the number of the tag; or NULL. */
    int64_t part_tags;    /* Those whose parts have a point. */
};

/* Where the points of the lowest of these tags are. */
static inline struct points *frontier_part(const struct frontier *frontier, int64_t tags)
{
    return frontier->parts == NULL ? (struct points *)&frontier->whole
                                   : &frontier->parts[__builtin_ctzll((uint64_t)tags)];
}

/* Visits the parts that may have points with these tags. */
#define FOR_EACH_PART(part, frontier, tags)                                                        \
    for (uint64_t part##_left =                                                                    \
             (frontier)->parts == NULL ? 1 : (uint64_t)((frontier)->part_tags & (tags));           \
         part##_left != 0; part##_left &= part##_left - 1)                                         \
        for (struct points *part = frontier_part(frontier, (int64_t)part##_left),                  \
                           *part##_once = (part);                                                  \
             part##_once != NULL; part##_once = NULL)

static inline bool frontier_is_empty(const struct frontier *frontier)
{
    return points_are_none(&frontier->whole) && frontier->part_tags == 0;
}

static inline void frontier_clear(struct frontier *frontier)
{
    FOR_EACH_PART (part, frontier, ALL_TAGS)
        points_clear(part);
    frontier->part_tags = 0;
}

void lsched__frontier_free(const struct effort *effort, struct frontier *frontier);

static inline bool frontier_fits(const struct frontier *frontier, const int64_t *offer,
                                 size_t width)
{
    if (frontier->parts == NULL)
        return some_point_fits(&frontier->whole, offer, width);
    for (uint64_t left = (uint64_t)(frontier->part_tags & offer[TAGS]); left != 0;
         left &= left - 1) {
        FOR_EACH_POINT (point, &frontier->parts[__builtin_ctzll(left)], width) {
            if (point_within(point, offer, width))
                return true;
        }
    }
    return false;
}

static inline bool frontier_meets(const struct frontier *frontier, const struct points *offers,
                                  size_t width)
{
    if (frontier->parts == NULL) {
        FOR_EACH_POINT (offer, offers, width) {
            if (some_point_fits(&frontier->whole, offer, width))
                return true;
        }
        return false;
    }
    FOR_EACH_POINT (offer, offers, width) {
        if (frontier_fits(frontier, offer, width))
            return true;
    }
    return false;
}

/* Adds a point under tags for which it is undominated, and drops what it dominates there. */
void lsched__frontier_put(const struct forest *forest, struct frontier *frontier,
                          const int64_t *point, int64_t tags);

/* Adds a point under those of the tags for which it belongs there, and gives them. */
static inline int64_t frontier_add(const struct forest *forest, struct frontier *frontier,
                                   const int64_t *point, int64_t tags)
{
    tags = tags_undominated(frontier_part(frontier, tags), point, tags, forest->width);
    if (tags != 0)
        lsched__frontier_put(forest, frontier, point, tags);
    return tags;
}

/* Adds all the points of another. */
void lsched__frontier_merge(const struct forest *forest, struct frontier *frontier,
                            const struct frontier *other);

/* The point with the same amounts and one of these tags, or NULL. There is at most one. */
static inline int64_t *frontier_find(const struct frontier *frontier, const int64_t *wanted,
                                     int64_t tags, size_t width)
{
    FOR_EACH_POINT (point, frontier_part(frontier, tags), width) {
        if ((point[TAGS] & tags) != 0 && point_equals(point, wanted, width))
            return point;
    }
    return NULL;
}

/* Takes tags from one of its points. */
static inline void frontier_untag(struct frontier *frontier, int64_t *point, int64_t tags,
                                  size_t width)
{
    struct points *part = frontier_part(frontier, tags);

    points_untag(part, point, tags, width);
    if (points_are_none(part))
        frontier->part_tags &= ~tags;
}

/* Sets `out` to what is within both one of `a` and one of `b`. Unless `useful_to` is NULL, it may
 * leave out the offers that no point of that fits. */
void lsched__offers_intersect(const struct forest *forest, struct points *out,
                              const struct points *a, const struct points *b,
                              const struct frontier *useful_to);

#endif
