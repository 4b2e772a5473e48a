/* Nodes that each keep the exact frontier of the points below them, repaired by difference.
 * The trees of tasks and of workers (tree.h) and the accounts above them (lanes.h) are all these.
 */
#ifndef LSCHED_INDEX_NODE_H
#define LSCHED_INDEX_NODE_H

#include "index/points.h"
#include "model/task.h"

enum {
    LEAF_ITEMS = 32,
    FIRST_LEAF_ITEMS = 4, /* Of a tree's only leaf, until it fills: many trees stay tiny. */
    INNER_CHILDREN = 16
};

/* Among which tasks a node's best-ranked member is meant. */
enum among {
    OPEN, /* Those that pass their limits. */
    ALL,
    AMONG_COUNT
};

struct node {
    struct points frontier;
    const struct points *filter; /* If not NULL, only points that fit one of these count. */
    struct node *parent;
    uint32_t count;
    uint16_t capacity;
    bool is_leaf;
    struct points points; /* A leaf's, one for each item, in the node's own memory. */
    /* No point below is above this, filtered or not. It is lowered only when it has misled. */
    int64_t *ceiling;
    struct key low; /* In a tree: no key below is lower, unless the node is a first child. */

    struct account_node *member; /* Set on the top node of a lane or an account. */
    const struct account_node *best[AMONG_COUNT];
    size_t population; /* Of a fork: the members right below it or its forks. */

    union {
        struct node *child;
        struct ranked *item;
    } slots[];
};

/* NULL, with the forest failed, if memory ran out. */
struct node *lsched__node_create(struct forest *forest, bool is_leaf, uint16_t capacity);
void lsched__node_free(struct forest *forest, struct node *node);

/* A node's contents are this many runs of points: its own, or its children's frontiers. */
static inline uint32_t node_runs(const struct node *node)
{
    return node->is_leaf ? 1 : node->count;
}

static inline const struct points *node_run(const struct node *node, uint32_t run)
{
    return node->is_leaf ? &node->points : &node->slots[run].child->frontier;
}

static inline bool node_passes(const struct node *node, const int64_t *point, size_t width)
{
    return node->filter == NULL || fits_some_offer(point, node->filter, width);
}

/* After `point` came into the node's contents. True if it shows in the topmost frontier. */
bool lsched__node_add(struct forest *forest, struct node *node, const int64_t *point);

/* After `point` left the node's contents or stopped passing its filter. It is not in a frontier.
 * True if it has left the topmost frontier. */
bool lsched__node_remove(struct forest *forest, struct node *node, const int64_t *point);

/* Raises the ceilings from the node up. */
void lsched__node_raise(const struct forest *forest, struct node *node, const int64_t *point);

/* Works out the node's ceiling again, from its contents. */
void lsched__node_fit_ceiling(const struct forest *forest, struct node *node);

/* Works out its frontier and ceiling again, when the set below its parent is unchanged. */
void lsched__node_recompute(struct forest *forest, struct node *node);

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
