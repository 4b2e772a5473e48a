/* Nodes that each keep the exact frontier of the points below them. The trees of tasks and of
 * workers (tree.h) and the accounts above the tasks (account_node.h) are all made of these.
 *
 * Frontiers are repaired by difference. A new point climbs until some node's frontier dominates it.
 * A point that leaves climbs while it was on the frontier and no equal one is left, and only the
 * points that it dominated can surface in its place.
 *
 * Tasks with time limits seldom have equal points, so their tags share none, and a frontier is as
 * large as those of all its tags together. Once it is large it is kept in *parts*, one for each
 * tag, and a question about one tag reads one part. */
#ifndef LSCHED_INDEX_NODE_H
#define LSCHED_INDEX_NODE_H

#include "index/points.h"
#include "model/key.h"

enum {
    LEAF_ITEMS = 32,
    FIRST_LEAF_ITEMS = 4, /* Of a tree's only leaf, until it fills: many trees stay tiny. */
    INNER_CHILDREN = 16
};

struct node {
    struct points frontier;      /* Unless it has parts. Read it with FOR_EACH_PART. */
    struct points *parts;        /* By the number of the tag; or NULL. */
    int64_t part_tags;           /* Those whose parts have a point. */
    const struct points *filter; /* If not NULL, only points that fit one of these count. */
    struct points *fresh; /* On a top node: the part of its frontier that is new; see search.c. */
    struct node *parent;
    uint32_t count;
    uint16_t capacity;
    bool is_leaf;
    bool in_tree;         /* Below the root of a B-tree. */
    struct points points; /* A leaf's, one for each item, in the node's own memory. */
    /* An upper bound on every point below, filtered or not. Removals leave it too high, until a
     * search that it led astray works it out again. */
    int64_t *ceiling;
    struct key low; /* In a tree: no key below is lower, unless the node is a first child. */

    struct account_node *account; /* Set on the top node of a lane or an account. */
    const struct share *best;     /* See ranking.h. */

    union {
        struct node *child;
        struct ranked *item;
    } slots[];
};

/* NULL, with the effort failed, if memory ran out. */
struct node *lsched__node_create(const struct forest *forest, bool is_leaf, uint16_t capacity);
void lsched__node_free(const struct forest *forest, struct node *node);

/* Visits the parts of a node's frontier that may have points with these tags. */
#define FOR_EACH_PART(part, node, tags)                                                            \
    for (uint64_t part##_left = (node)->parts == NULL ? 1                                          \
                                                      : (uint64_t)((node)->part_tags & (tags));    \
         part##_left != 0; part##_left &= part##_left - 1)                                         \
        for (const struct points *part = node_part(node, (int64_t)part##_left),                    \
                                 *part##_once = (part);                                            \
             part##_once != NULL; part##_once = NULL)

/* Where its frontier has the points of the lowest of these tags. */
static inline struct points *node_part(const struct node *node, int64_t tags)
{
    return node->parts == NULL ? (struct points *)&node->frontier
                               : &node->parts[__builtin_ctzll((uint64_t)tags)];
}

static inline bool frontier_is_empty(const struct node *node)
{
    return points_are_none(&node->frontier) && node->part_tags == 0;
}

static inline bool frontier_fits(const struct node *node, const int64_t *offer, size_t width)
{
    if (node->parts == NULL)
        return some_point_fits(&node->frontier, offer, width);
    for (uint64_t left = (uint64_t)(node->part_tags & offer[TAGS]); left != 0; left &= left - 1) {
        FOR_EACH_POINT (point, &node->parts[__builtin_ctzll(left)], width) {
            if (point_within(point, offer, width))
                return true;
        }
    }
    return false;
}

static inline bool frontier_meets(const struct node *node, const struct points *offers,
                                  size_t width)
{
    FOR_EACH_POINT (offer, offers, width) {
        if (frontier_fits(node, offer, width))
            return true;
    }
    return false;
}

/* Sets `out` to what is within both one of `a` and one of `b`. Unless `useful_to` is NULL, it
 * leaves out the offers that no point of that node's frontier fits. */
void lsched__offers_intersect(const struct forest *forest, struct points *out,
                              const struct points *a, const struct points *b,
                              const struct node *useful_to);

/* For a point's tags, a node's contents are this many runs of points: its own, or its children's
 * frontiers. */
static inline uint32_t node_runs(const struct node *node)
{
    return node->is_leaf ? 1 : node->count;
}

static inline const struct points *node_run(const struct node *node, uint32_t run, int64_t tags)
{
    return node->is_leaf ? &node->points : node_part(node->slots[run].child, tags);
}

static inline bool node_passes(const struct node *node, const int64_t *point, size_t width)
{
    return node->filter == NULL || fits_some_offer(point, node->filter, width);
}

/* After `point` came into the node's contents. Gives the highest node whose frontier changed. */
struct node *lsched__node_add(const struct forest *forest, struct node *node, const int64_t *point);

/* Likewise after `point` left its contents or stopped passing its filter. It is the caller's copy.
 */
struct node *lsched__node_remove(const struct forest *forest, struct node *node,
                                 const int64_t *point);

/* Adds a point to the frontier of this node alone, if it belongs there. */
void lsched__node_merge_in(const struct forest *forest, struct node *node, const int64_t *point);
/* Raises the ceilings from the node up. */
void lsched__node_raise(const struct forest *forest, struct node *node, const int64_t *point);

/* Works out the node's ceiling again, from its contents. */
void lsched__node_fit_ceiling(const struct forest *forest, struct node *node);

/* Works out its frontier and ceiling again, when the set below its parent is unchanged. */
void lsched__node_recompute(const struct forest *forest, struct node *node);

static inline uint32_t node_position(const struct node *node)
{
    uint32_t i = 0;

    while (node->parent->slots[i].child != node)
        i++;
    return i;
}

void lsched__node_insert_child(struct node *node, uint32_t position, struct node *child);
void lsched__node_unlink(struct node *node);

#endif
