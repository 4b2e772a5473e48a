/* Keeps each node above the lanes pointing to the best-ranked share below it that has anything on
 * its frontier. That bounds the rank of whatever a search could find there.
 *
 * Usage changes at every start and end, and an account may be in many subqueues that nobody
 * searches. So a change is only listed (see ledger.h), and taken in before a search reads forks. */
#ifndef LSCHED_INDEX_RANKING_H
#define LSCHED_INDEX_RANKING_H

#include "index/account_node.h"

/* What a fork's pointer should be, given its children's. */
const struct share *lsched__best_below(const struct node *fork);

/* After the frontiers from `node` up to `top` have changed, or with `moved`, the node's children.
 */
void lsched__ranking_follow(struct node *node, const struct node *top, bool moved);

void lsched__ranking_catch_up(struct index *index, struct account_node *account);

static inline bool ranking_is_behind(const struct account_node *account)
{
    return account->has_forks && account->sub_accounts > 0 &&
           account->ranked_at != account->account->whole.child_changes;
}

#endif
