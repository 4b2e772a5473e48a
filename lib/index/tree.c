#include "index/tree.h"

#include "base/wide.h"

#include <string.h>

static struct node *create_inside(const struct forest *forest, bool is_leaf, uint16_t capacity)
{
    struct node *node = lsched__node_create(forest, is_leaf, capacity);

    if (node != NULL)
        node->in_tree = true;
    return node;
}

static const struct key *key_at(const struct node *node, uint32_t i)
{
    return node->is_leaf ? &node->slots[i].item->key : &node->slots[i].child->low;
}

/* The number of slots that come before the key, counting at least `first`. */
static inline uint32_t slots_before(const struct node *node, uint32_t first, const struct key *key)
{
    uint32_t low = first, high = node->count;

    /* Tasks mostly arrive in rank order. */
    if (high == low || !key_before(key, key_at(node, --high)))
        return node->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;

        if (key_before(key, key_at(node, middle)))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Moves the slots of `from`, starting at `first`, to the end of `to`. */
static void move_slots(const struct forest *forest, struct node *to, struct node *from,
                       uint32_t first)
{
    size_t words = (from->count - first) * forest->width;

    for (uint32_t i = first; i < from->count; i++) {
        to->slots[to->count++] = from->slots[i];
        if (from->is_leaf)
            from->slots[i].item->leaf = to;
        else
            from->slots[i].child->parent = to;
    }
    from->count = first;
    if (from->is_leaf) {
        from->points.end -= words;
        memcpy(to->points.end, from->points.end, words * sizeof(int64_t));
        to->points.end += words;
    }
}

/* Puts a new node between the root and its children. */
static bool deepen(const struct forest *forest, struct node *root)
{
    struct node *node = create_inside(forest, false, INNER_CHILDREN);

    if (node == NULL)
        return false;
    move_slots(forest, node, root, 0);
    lsched__node_recompute(forest, node);
    lsched__node_insert_child(root, 0, node);
    return true;
}

/* Splits a full node whose parent has room. When the key goes at the end the node keeps nearly all
 * that it has, so that a queue filled in order wastes no memory. */
static bool split(const struct forest *forest, struct node *node, uint32_t position,
                  const struct key *key)
{
    struct node *right = create_inside(forest, node->is_leaf, node->capacity);
    uint32_t kept = node->count / 2;

    if (right == NULL)
        return false;
    if (position == node->parent->count - 1 && !key_before(key, key_at(node, node->count - 1)))
        kept = node->count - 1;
    move_slots(forest, right, node, kept);
    right->low = *key_at(right, 0);
    lsched__node_recompute(forest, node);
    lsched__node_recompute(forest, right);
    lsched__node_insert_child(node->parent, position + 1, right);
    return true;
}

/* Gives an empty tree a small leaf, or puts a full-sized one in the place of that. */
static struct node *grow_only_leaf(const struct forest *forest, struct node *root)
{
    struct node *leaf =
        create_inside(forest, true, root->count == 0 ? FIRST_LEAF_ITEMS : LEAF_ITEMS);

    if (leaf == NULL)
        return NULL;
    if (root->count > 0) {
        move_slots(forest, leaf, root->slots[0].child, 0);
        lsched__node_free(forest, root->slots[0].child);
        lsched__node_recompute(forest, leaf);
        root->count = 0;
    }
    lsched__node_insert_child(root, 0, leaf);
    return leaf;
}

/* Splits full nodes on the way down, so that no split has to climb back. */
static struct node *leaf_with_room(const struct forest *forest, struct node *root,
                                   const struct key *key)
{
    struct node *node = root;

    if (root->count == 0 || (root->slots[0].child->capacity == FIRST_LEAF_ITEMS &&
                             root->slots[0].child->count == FIRST_LEAF_ITEMS))
        return grow_only_leaf(forest, root);
    if (root->count == INNER_CHILDREN && !deepen(forest, root))
        return NULL;
    while (!node->is_leaf) {
        uint32_t position = slots_before(node, 1, key) - 1;
        struct node *child = node->slots[position].child;

        forest->effort->visits++;
        if (child->count == child->capacity) {
            if (!split(forest, child, position, key))
                return NULL;
            if (!key_before(key, key_at(node, position + 1)))
                child = node->slots[position + 1].child;
        }
        node = child;
    }
    return node;
}

static struct node *unless_in_tree(struct node *node)
{
    return node != NULL && !node->in_tree ? node : NULL;
}

struct node *lsched__tree_insert(const struct forest *forest, struct node *root,
                                 struct ranked *item, const int64_t *point)
{
    struct node *leaf = leaf_with_room(forest, root, &item->key);
    size_t width = forest->width;
    uint32_t position;
    int64_t *at;

    if (leaf == NULL)
        return NULL;
    position = slots_before(leaf, 0, &item->key);
    at = leaf->points.start + position * width;
    if (position < leaf->count) {
        memmove(&leaf->slots[position + 1], &leaf->slots[position],
                (leaf->count - position) * sizeof leaf->slots[0]);
        memmove(at + width, at, (size_t)(leaf->points.end - at) * sizeof *at);
    }
    leaf->slots[position].item = item;
    point_copy(at, point, width);
    leaf->points.end += width;
    leaf->count++;
    item->leaf = leaf;

    lsched__node_raise(forest, leaf, point);
    return unless_in_tree(lsched__node_add(forest, leaf, point));
}

static void merge(const struct forest *forest, struct node *left, struct node *right)
{
    if (!right->is_leaf)
        right->slots[0].child->low = right->low;
    lsched__frontier_merge(forest, &left->frontier, &right->frontier);
    lsched__node_raise(forest, left, right->ceiling);
    move_slots(forest, left, right, 0);
    lsched__node_unlink(right);
    lsched__node_free(forest, right);
}

/* Frees an empty node or merges a sparse one with a neighbour; true if the parent lost a child.
 * A merged node keeps a quarter free, so that it does not split again at once. */
static bool thin_out(const struct forest *forest, struct node *node)
{
    struct node *parent = node->parent;
    uint32_t most = node->capacity * 3u / 4, position;

    if (node->count > most / 2)
        return false;
    if (node->count == 0) {
        lsched__node_unlink(node);
        lsched__node_free(forest, node);
        return true;
    }
    position = node_position(node);
    if (position > 0 && parent->slots[position - 1].child->count + node->count <= most)
        merge(forest, parent->slots[position - 1].child, node);
    else if (position + 1 < parent->count &&
             parent->slots[position + 1].child->count + node->count <= most)
        merge(forest, node, parent->slots[position + 1].child);
    else
        return false;
    return true;
}

static void shrink(const struct forest *forest, struct node *root, struct node *node)
{
    /* The last leaf stays even when empty: a short queue empties at every turn. */
    if (node->parent == root && root->count == 1)
        return;
    for (struct node *parent; node != root; node = parent) {
        parent = node->parent;
        if (!thin_out(forest, node))
            break;
    }
    while (root->count == 1 && !root->slots[0].child->is_leaf &&
           root->slots[0].child->count <= INNER_CHILDREN / 2) {
        node = root->slots[0].child;
        root->count = 0;
        move_slots(forest, root, node, 0);
        lsched__node_free(forest, node);
    }
}

static uint32_t item_position(const struct ranked *item)
{
    uint32_t position = 0;

    while (item->leaf->slots[position].item != item)
        position++;
    return position;
}

struct node *lsched__tree_remove(const struct forest *forest, struct node *root,
                                 struct ranked *item)
{
    struct node *leaf = item->leaf;
    size_t width = forest->width;
    uint32_t position = item_position(item);
    int64_t point[MAX_WIDTH], *at = leaf->points.start + position * width;

    point_copy(point, at, width);
    leaf->points.end -= width;
    if (position < --leaf->count) {
        memmove(&leaf->slots[position], &leaf->slots[position + 1],
                (leaf->count - position) * sizeof leaf->slots[0]);
        memmove(at, at + width, (size_t)(leaf->points.end - at) * sizeof *at);
    }
    item->leaf = NULL;

    struct node *top = unless_in_tree(lsched__node_remove(forest, leaf, point));
    shrink(forest, root, leaf);
    return top;
}

void lsched__tree_free(const struct forest *forest, struct node *root)
{
    if (root == NULL)
        return;
    for (uint32_t i = 0; i < root->count; i++) {
        if (root->is_leaf)
            root->slots[i].item->leaf = NULL;
        else
            lsched__tree_free(forest, root->slots[i].child);
    }
    lsched__node_free(forest, root);
}

const int64_t *lsched__tree_point(const struct forest *forest, const struct ranked *item)
{
    return item->leaf->points.start + item_position(item) * forest->width;
}

bool lsched__tree_holds(const struct forest *forest, const struct ranked *item,
                        const struct key *key, const int64_t *point)
{
    if (item->leaf == NULL || !key_equals(key, &item->key))
        return false;

    const int64_t *held = lsched__tree_point(forest, item);
    return held[TAGS] == point[TAGS] && point_equals(point, held, forest->width);
}

struct ranked *lsched__tree_first(const struct node *root)
{
    while (root->count > 0 && !root->is_leaf)
        root = root->slots[0].child;
    return root->count > 0 ? root->slots[0].item : NULL;
}

/* True once the search is over, with `*found` set if it succeeded. */
static bool find_below(const struct forest *forest, struct node *node,
                       const struct tree_query *query, struct ranked **found)
{
    const int64_t *outside = query->outside;
    size_t width = forest->width;

    forest->effort->visits++;
    if (node->is_leaf) {
        const int64_t *point = node->points.start;

        for (uint32_t i = 0; i < node->count; i++, point += width) {
            struct ranked *item = node->slots[i].item;

            if (!fits_some_offer(point, query->offers, width) ||
                (outside != NULL && point_within(point, outside, width)))
                continue;
            if (query->before != NULL && !key_before(&item->key, query->before))
                return true;
            if (query->accepts == NULL || query->accepts(query->context, item)) {
                *found = item;
                return true;
            }
        }
    } else {
        for (uint32_t i = 0; i < node->count; i++) {
            struct node *child = node->slots[i].child;

            if (query->before != NULL && i > 0 && !key_before(&child->low, query->before))
                return true;
            if ((outside == NULL || !point_within(child->ceiling, outside, width)) &&
                frontier_meets(&child->frontier, query->offers, width) &&
                find_below(forest, child, query, found))
                return true;
        }
    }
    if (outside != NULL)
        lsched__node_fit_ceiling(forest, node);
    return false;
}

struct ranked *lsched__tree_find(const struct forest *forest, struct node *root,
                                 const struct tree_query *query)
{
    struct ranked *found = NULL;

    find_below(forest, root, query, &found);
    return found;
}

int64_t lsched__tree_largest(const struct forest *forest, struct node *root, size_t place,
                             int64_t at_least)
{
    if (root->ceiling[place] <= at_least)
        return at_least;
    forest->effort->visits++;
    for (uint32_t i = 0; i < root->count && !root->is_leaf; i++)
        at_least = lsched__tree_largest(forest, root->slots[i].child, place, at_least);
    lsched__node_fit_ceiling(forest, root);
    return max64(at_least, root->ceiling[place]);
}
