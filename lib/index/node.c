#include "index/node.h"

struct node *lsched__node_create(struct forest *forest, bool is_leaf, uint16_t capacity)
{
    size_t vectors = is_leaf ? 1u + capacity : 1;
    struct node *node =
        lsched__alloc(forest->allocator, sizeof *node + capacity * sizeof node->slots[0] +
                                             vectors * forest->width * sizeof(int64_t));

    if (node == NULL) {
        forest->failed = true;
        return NULL;
    }
    *node = (struct node){.capacity = capacity, .is_leaf = is_leaf, .population = 1};
    node->ceiling = (int64_t *)(node->slots + capacity);
    node->points.start = node->points.end = node->ceiling + forest->width;
    for (size_t d = 0; d < forest->width; d++)
        node->ceiling[d] = INT64_MIN;
    return node;
}

void lsched__node_free(struct forest *forest, struct node *node)
{
    lsched__points_free(forest, &node->frontier);
    lsched__free(forest->allocator, node);
}

bool lsched__node_add(struct forest *forest, struct node *node, const int64_t *point)
{
    for (; node != NULL; node = node->parent) {
        forest->visits++;
        if (!node_passes(node, point, forest->width) ||
            !frontier_add(forest, &node->frontier, point))
            return false;
    }
    return true;
}

static inline bool contains(const struct node *node, const int64_t *point, size_t width)
{
    if (node->is_leaf)
        return points_find(&node->points, point, width) != NULL;
    for (uint32_t i = 0; i < node->count; i++) {
        if (points_find(&node->slots[i].child->frontier, point, width) != NULL)
            return true;
    }
    return false;
}

/* Only what the point that left had covered can come to the frontier in its place. */
static inline void surface_from(struct forest *forest, struct node *node,
                                const struct points *points, const int64_t *left)
{
    size_t width = forest->width;

    FOR_EACH_POINT (point, points, width) {
        if (point_fits(left, point, width) && !some_point_fits(&node->frontier, point, width) &&
            node_passes(node, point, width))
            lsched__frontier_put(forest, &node->frontier, point);
    }
}

static void surface(struct forest *forest, struct node *node, const int64_t *left)
{
    if (node->is_leaf)
        surface_from(forest, node, &node->points, left);
    for (uint32_t i = 0, children = node->is_leaf ? 0 : node->count; i < children; i++)
        surface_from(forest, node, &node->slots[i].child->frontier, left);
}

bool lsched__node_remove(struct forest *forest, struct node *node, const int64_t *point)
{
    size_t width = forest->width;

    for (; node != NULL; node = node->parent) {
        const int64_t *found = points_find(&node->frontier, point, width);
        bool passes;

        forest->visits++;
        if (found == NULL)
            return false;
        passes = node_passes(node, point, width);
        if (passes && contains(node, point, width))
            return false;
        points_remove(&node->frontier, found, width);
        if (passes)
            surface(forest, node, point);
    }
    return true;
}

static void raise_to(int64_t *ceiling, const int64_t *point, size_t width)
{
    for (size_t d = 0; d < width; d++)
        ceiling[d] = max64(ceiling[d], point[d]);
}

void lsched__node_raise(const struct forest *forest, struct node *node, const int64_t *point)
{
    for (; node != NULL && !point_fits(point, node->ceiling, forest->width); node = node->parent)
        raise_to(node->ceiling, point, forest->width);
}

void lsched__node_fit_ceiling(const struct forest *forest, struct node *node)
{
    size_t width = forest->width;

    for (size_t d = 0; d < width; d++)
        node->ceiling[d] = INT64_MIN;
    for (uint32_t i = 0; i < node->count; i++)
        raise_to(node->ceiling,
                 node->is_leaf ? node->points.start + i * width : node->slots[i].child->ceiling,
                 width);
}

void lsched__node_recompute(struct forest *forest, struct node *node)
{
    points_clear(&node->frontier);
    for (uint32_t run = 0, runs = node_runs(node); run < runs; run++) {
        const struct points *points = node_run(node, run);

        FOR_EACH_POINT (point, points, forest->width)
            frontier_add(forest, &node->frontier, point);
    }
    lsched__node_fit_ceiling(forest, node);
}

void lsched__node_insert_child(struct node *node, uint32_t position, struct node *child)
{
    memmove(&node->slots[position + 1], &node->slots[position],
            (node->count++ - position) * sizeof node->slots[0]);
    node->slots[position].child = child;
    child->parent = node;
}

void lsched__node_unlink(struct node *node)
{
    struct node *parent = node->parent;
    uint32_t position = node_position(node);

    memmove(&parent->slots[position], &parent->slots[position + 1],
            (--parent->count - position) * sizeof parent->slots[0]);
}
