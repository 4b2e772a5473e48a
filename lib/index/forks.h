/* The forks under an account with many children. They form a B-tree by the children's age, which is
 * how fair share ranks accounts that have used nothing. So even among a million new accounts a
 * search goes straight to the first that fits. */
#ifndef LSCHED_INDEX_FORKS_H
#define LSCHED_INDEX_FORKS_H

#include "index/account_node.h"

/* Hangs a node under an account's, without passing its points up. False if memory ran out. */
bool lsched__forks_insert(struct index *index, struct account_node *parent, struct node *child);
/* Takes it away with its points. */
void lsched__forks_remove(struct index *index, struct account_node *parent, struct node *child);

#endif
