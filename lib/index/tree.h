/* A B-tree of items in key order, each with a point. Its root is an inner node that never moves,
 * so that it can hang under other nodes. */
#ifndef LSCHED_INDEX_TREE_H
#define LSCHED_INDEX_TREE_H

#include "index/node.h"

/* True if the point shows in the topmost frontier. */
bool lsched__tree_insert(struct forest *forest, struct node *root, struct ranked *item,
                         const int64_t *point);

/* True if the point has left the topmost frontier. */
bool lsched__tree_remove(struct forest *forest, struct node *root, struct ranked *item);

/* Frees the root, which may be NULL, and all below it. The items are left in no tree. */
void lsched__tree_free(struct forest *forest, struct node *root);

/* Whether the item is in a tree with this key and point. */
bool lsched__tree_holds(const struct forest *forest, const struct ranked *item,
                        const struct key *key, const int64_t *point);

/* The first item, or NULL. */
struct ranked *lsched__tree_first(const struct node *root);

/* The first item whose point fits one of the offers, or NULL. Reads one node a level. */
struct ranked *lsched__tree_first_fit(struct forest *forest, const struct node *root,
                                      const struct points *offers);

#endif
