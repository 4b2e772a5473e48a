/* A B-tree of items in key order, each with a point. Its root is an inner node that never moves,
 * so that it can hang under other nodes. */
#ifndef LSCHED_INDEX_TREE_H
#define LSCHED_INDEX_TREE_H

#include "index/node.h"

/* Both give the highest node whose frontier changed, or NULL if the root's did not. */
struct node *lsched__tree_insert(const struct forest *forest, struct node *root,
                                 struct ranked *item, const int64_t *point);
struct node *lsched__tree_remove(const struct forest *forest, struct node *root,
                                 struct ranked *item);

/* Frees the root, which may be NULL, and all below it. The items are left in no tree. */
void lsched__tree_free(const struct forest *forest, struct node *root);

/* The point of an item that is in a tree. */
const int64_t *lsched__tree_point(const struct forest *forest, const struct ranked *item);

/* Whether the item is in a tree with this key and point. */
bool lsched__tree_holds(const struct forest *forest, const struct ranked *item,
                        const struct key *key, const int64_t *point);

/* The first item, or NULL. */
struct ranked *lsched__tree_first(const struct node *root);

/* What to look for. All but the offers may be NULL. */
struct tree_query {
    const struct points *offers; /* Its point fits one of these, */
    const int64_t *outside;      /* but is not within this. */
    const struct key *before;
    bool (*accepts)(void *context, struct ranked *item); /* Asked in key order. */
    void *context;
};

/* The first such item, or NULL. With offers alone it reads one node a level. */
struct ranked *lsched__tree_find(const struct forest *forest, struct node *root,
                                 const struct tree_query *query);

/* The largest value that a point of the tree has in one place, or `at_least`. */
int64_t lsched__tree_largest(const struct forest *forest, struct node *root, size_t place,
                             int64_t at_least);

#endif
