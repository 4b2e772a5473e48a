#include "index/frontier.h"

#include "base/wide.h"

enum {
    PARTS = 64,
    MOST_IN_ONE_PIECE = 24
};

void lsched__frontier_free(const struct effort *effort, struct frontier *frontier)
{
    for (size_t i = 0; frontier->parts != NULL && i < PARTS; i++)
        lsched__points_free(effort, &frontier->parts[i]);
    lsched__free(effort->allocator, frontier->parts);
    lsched__points_free(effort, &frontier->whole);
}

static void split_into_parts(const struct forest *forest, struct frontier *frontier)
{
    frontier->parts = lsched__calloc(forest->effort->allocator, PARTS, sizeof *frontier->parts);
    if (frontier->parts == NULL) {
        forest->effort->failed = true;
        return;
    }
    FOR_EACH_POINT (point, &frontier->whole, forest->width) {
        points_append(forest, frontier_part(frontier, point[TAGS]), point, point[TAGS]);
        frontier->part_tags |= point[TAGS];
    }
    lsched__points_free(forest->effort, &frontier->whole);
}

__attribute__((noinline)) static void put_by_tag(const struct forest *forest,
                                                 struct frontier *frontier, const int64_t *point,
                                                 int64_t tag)
{
    struct points *part = frontier_part(frontier, tag);
    size_t width = forest->width, telling = forest->telling;

    FOR_EACH_POINT_BACKWARDS (old, part, width) {
        if (old[TAGS] == tag && point[telling] <= old[telling] && point_within(point, old, width))
            points_untag(part, old, tag, width);
    }
    points_append(forest, part, point, tag);
    if (frontier->parts != NULL)
        frontier->part_tags |= tag;
    else if (!forest->effort->failed &&
             (size_t)(part->end - part->start) > MOST_IN_ONE_PIECE * width)
        split_into_parts(forest, frontier);
}

void lsched__frontier_put(const struct forest *forest, struct frontier *frontier,
                          const int64_t *point, int64_t tags)
{
    size_t width = forest->width, telling = forest->telling;
    int64_t told = point[telling];
    bool merged = false;

    if (forest->by_tag) {
        put_by_tag(forest, frontier, point, tags);
        return;
    }
    FOR_EACH_POINT_BACKWARDS (old, &frontier->whole, width) {
        if (old[telling] < told)
            continue;
        if (old[telling] == told && point_equals(point, old, width)) {
            old[TAGS] |= tags;
            merged = true;
        } else if ((old[TAGS] & tags) != 0 && point_within(point, old, width)) {
            points_untag(&frontier->whole, old, tags, width);
        }
    }
    if (!merged)
        points_append(forest, &frontier->whole, point, tags);
}

void lsched__frontier_merge(const struct forest *forest, struct frontier *frontier,
                            const struct frontier *other)
{
    FOR_EACH_PART (part, other, ALL_TAGS) {
        FOR_EACH_POINT (point, part, forest->width)
            frontier_add(forest, frontier, point, point[TAGS]);
    }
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
                              const struct frontier *useful_to)
{
    size_t width = forest->width;
    int64_t both[MAX_WIDTH];

    points_clear(out);
    FOR_EACH_POINT (x, a, width) {
        /* A limit seldom has less room than a worker. */
        if (offer_is_covered(x, b, width)) {
            points_append(forest, out, x, x[TAGS]);
            continue;
        }
        FOR_EACH_POINT (y, b, width) {
            both[TAGS] = x[TAGS] & y[TAGS];
            both[1] = min64(x[1], y[1]);
            for (size_t d = 2; d < width; d++)
                both[d] = min64(x[d], y[d]);
            if (!offer_is_covered(both, out, width) &&
                (useful_to == NULL || frontier_fits(useful_to, both, width)))
                points_append(forest, out, both, both[TAGS]);
        }
    }
}
