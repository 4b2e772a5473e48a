#include "index/node.h"

#include "base/wide.h"

#include <string.h>

static void clear_ceiling(struct node *node, size_t width)
{
    node->ceiling[TAGS] = ALL_TAGS;
    for (size_t d = 1; d < width; d++)
        node->ceiling[d] = INT64_MIN;
}

struct node *lsched__node_create(const struct forest *forest, bool is_leaf, uint16_t capacity)
{
    size_t vectors = is_leaf ? 1u + capacity : 1;
    struct node *node =
        lsched__alloc(forest->effort->allocator, sizeof *node + capacity * sizeof node->slots[0] +
                                                     vectors * forest->width * sizeof(int64_t));

    if (node == NULL) {
        forest->effort->failed = true;
        return NULL;
    }
    *node = (struct node){.capacity = capacity, .is_leaf = is_leaf, .population = 1};
    node->ceiling = (int64_t *)(node->slots + capacity);
    node->points.start = node->points.end = node->ceiling + forest->width;
    clear_ceiling(node, forest->width);
    return node;
}

void lsched__node_free(const struct forest *forest, struct node *node)
{
    lsched__points_free(forest->effort, &node->frontier);
    lsched__free(forest->effort->allocator, node);
}

struct node *lsched__node_add(const struct forest *forest, struct node *node, const int64_t *point)
{
    size_t width = forest->width;
    int64_t tags = point[TAGS];
    struct node *changed = NULL;

    for (; node != NULL; changed = node, node = node->parent) {
        forest->effort->visits++;
        if (!node_passes(node, point, width))
            break;
        if (points_are_none(&node->frontier))
            points_append(forest, &node->frontier, point, tags);
        else if ((tags = tags_undominated(&node->frontier, point, tags, width)) != 0)
            lsched__frontier_put(forest, &node->frontier, point, tags);
        else
            break;
        if (node->fresh != NULL)
            lsched__frontier_put(forest, node->fresh, point, tags);
    }
    return changed;
}

/* Those of `tags` under which the node's contents have no point with these amounts. */
static inline int64_t tags_gone(const struct node *node, const int64_t *point, int64_t tags,
                                size_t width)
{
    for (uint32_t run = 0, runs = node_runs(node); run < runs; run++) {
        FOR_EACH_POINT (other, node_run(node, run), width) {
            if ((other[TAGS] & tags) != 0 && point_equals(other, point, width) &&
                (tags &= ~other[TAGS]) == 0)
                return 0;
        }
    }
    return tags;
}

/* What takes the place of a fresh point is fresh. */
static void surface(const struct forest *forest, struct node *node, const int64_t *left,
                    int64_t tags, int64_t fresh_tags)
{
    size_t width = forest->width;

    for (uint32_t run = 0, runs = node_runs(node); run < runs; run++) {
        FOR_EACH_POINT (point, node_run(node, run), width) {
            int64_t gained = point[TAGS] & tags;

            if (gained == 0 || !point_within(left, point, width) ||
                (gained = tags_undominated(&node->frontier, point, gained, width)) == 0 ||
                !node_passes(node, point, width))
                continue;
            lsched__frontier_put(forest, &node->frontier, point, gained);
            if ((gained & fresh_tags) != 0)
                lsched__frontier_put(forest, node->fresh, point, gained & fresh_tags);
        }
    }
}

struct node *lsched__node_remove(const struct forest *forest, struct node *node,
                                 const int64_t *point)
{
    size_t width = forest->width;
    int64_t tags = point[TAGS];
    struct node *changed = NULL;

    for (; node != NULL; changed = node, node = node->parent) {
        int64_t *found = points_find(&node->frontier, point, width), fresh_tags = 0;

        forest->effort->visits++;
        if (found == NULL || (tags &= found[TAGS]) == 0)
            break;

        /* Whatever a blocked point dominated is blocked too. */
        bool passes = node_passes(node, point, width);
        if (passes && (tags = tags_gone(node, point, tags, width)) == 0)
            break;
        points_untag(&node->frontier, found, tags, width);
        if (node->fresh != NULL && (found = points_find(node->fresh, point, width)) != NULL) {
            fresh_tags = found[TAGS] & tags;
            points_untag(node->fresh, found, tags, width);
        }
        if (passes &&
            (node->count > 1 || (node->count == 1 && !points_are_none(node_run(node, 0)))))
            surface(forest, node, point, tags, fresh_tags);
    }
    return changed;
}

static void raise_to(int64_t *ceiling, const int64_t *point, size_t width)
{
    for (size_t d = 1; d < width; d++)
        ceiling[d] = max64(ceiling[d], point[d]);
}

void lsched__node_raise(const struct forest *forest, struct node *node, const int64_t *point)
{
    for (; node != NULL && !point_within(point, node->ceiling, forest->width); node = node->parent)
        raise_to(node->ceiling, point, forest->width);
}

void lsched__node_fit_ceiling(const struct forest *forest, struct node *node)
{
    size_t width = forest->width;

    clear_ceiling(node, width);
    for (uint32_t i = 0; i < node->count; i++)
        raise_to(node->ceiling,
                 node->is_leaf ? node->points.start + i * width : node->slots[i].child->ceiling,
                 width);
}

void lsched__node_recompute(const struct forest *forest, struct node *node)
{
    points_clear(&node->frontier);
    for (uint32_t run = 0, runs = node_runs(node); run < runs; run++) {
        FOR_EACH_POINT (point, node_run(node, run), forest->width)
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
    node->parent = NULL;
}
