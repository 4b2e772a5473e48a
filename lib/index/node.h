/* Nodes that each keep the exact frontier of the points below them. The trees of tasks and of
 * workers (tree.h) and the accounts above the tasks (account_node.h) are all made of these.
 *
 * Frontiers are repaired by difference. A new point climbs until some node's frontier dominates it.
 * A point that leaves climbs while it was on the frontier and no equal one is left, and only the
 * points that it dominated can surface in its place. */
#ifndef LSCHED_INDEX_NODE_H
#define LSCHED_INDEX_NODE_H

#include "index/frontier.h"
#include "model/key.h"

enum {
    LEAF_ITEMS = 32,
    FIRST_LEAF_ITEMS = 4, /* Of a tree's only leaf, until it fills: many trees stay tiny. */
    INNER_CHILDREN = 16
};

struct node {
    struct frontier frontier;
    const struct points *filter; /* If not NULL, only points that fit one of these count. */
    struct frontier *fresh; /* On a top node: the part of its frontier that is new; see search.c. */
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

/* For a point's tags, a node's contents are this many runs of points: its own, or its children's
 * frontiers. */
static inline uint32_t node_runs(const struct node *node)
{
    return node->is_leaf ? 1 : node->count;
}

static inline const struct points *node_run(const struct node *node, uint32_t run, int64_t tags)
{
    return node->is_leaf ? &node->points : frontier_part(&node->slots[run].child->frontier, tags);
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
