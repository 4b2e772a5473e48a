#include "index/node.h"

#include "base/invariant.h"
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
    *node = (struct node){.capacity = capacity, .is_leaf = is_leaf};
    node->ceiling = (int64_t *)(node->slots + capacity);
    node->points.start = node->points.end = node->ceiling + forest->width;
    clear_ceiling(node, forest->width);
    return node;
}

void lsched__node_free(const struct forest *forest, struct node *node)
{
    lsched__frontier_free(forest->effort, &node->frontier);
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
        if ((tags = frontier_add(forest, &node->frontier, point, tags)) == 0)
            break;
        if (node->fresh != NULL)
            lsched__frontier_put(forest, node->fresh, point, tags);
    }
    return changed;
}

/* Those of `tags` under which the node's contents have no point with these amounts. Sets a bit in
 * `runs` for each run in which it may dominate a point. */
static inline int64_t tags_gone(const struct forest *forest, const struct node *node,
                                const int64_t *point, int64_t tags, uint32_t *runs)
{
    size_t width = forest->width, telling = forest->telling;

    for (uint32_t run = 0, count = node_runs(node); run < count; run++) {
        FOR_EACH_POINT (other, node_run(node, run, tags), width) {
            if ((other[TAGS] & tags) == 0 || other[telling] < point[telling])
                continue;
            if (other[telling] == point[telling] && point_equals(other, point, width) &&
                (tags &= ~other[TAGS]) == 0)
                return 0;
            *runs |= UINT32_C(1) << run;
        }
    }
    return tags;
}

/* What takes the place of a fresh point is fresh. */
static void surface(const struct forest *forest, struct node *node, const int64_t *left,
                    int64_t tags, int64_t fresh_tags, uint32_t runs)
{
    size_t width = forest->width;

    for (; runs != 0; runs &= runs - 1) {
        FOR_EACH_POINT (point, node_run(node, (uint32_t)__builtin_ctz(runs), tags), width) {
            int64_t gained = point[TAGS] & tags;

            if (gained != 0 && point_within(left, point, width) &&
                node_passes(node, point, width) &&
                (gained = frontier_add(forest, &node->frontier, point, gained) & fresh_tags) != 0)
                lsched__frontier_put(forest, node->fresh, point, gained);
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
        int64_t *found = frontier_find(&node->frontier, point, tags, width), fresh_tags = 0;
        uint32_t runs = 0;

        forest->effort->visits++;
        if (found == NULL || (tags &= found[TAGS]) == 0)
            break;

        /* Whatever a blocked point dominated is blocked too. */
        if (node_passes(node, point, width) &&
            (tags = tags_gone(forest, node, point, tags, &runs)) == 0)
            break;
        frontier_untag(&node->frontier, found, tags, width);
        if (node->fresh != NULL &&
            (found = frontier_find(node->fresh, point, tags, width)) != NULL) {
            fresh_tags = found[TAGS] & tags;
            frontier_untag(node->fresh, found, tags, width);
        }
        if (runs != 0)
            surface(forest, node, point, tags, fresh_tags, runs);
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
    frontier_clear(&node->frontier);
    FOR_EACH_POINT (point, &node->points, forest->width)
        frontier_add(forest, &node->frontier, point, point[TAGS]);
    for (uint32_t i = 0; i < node->count && !node->is_leaf; i++)
        lsched__frontier_merge(forest, &node->frontier, &node->slots[i].child->frontier);
    lsched__node_fit_ceiling(forest, node);
}

void lsched__node_insert_child(struct node *node, uint32_t position, struct node *child)
{
    ASSERT(node->count < node->capacity);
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
