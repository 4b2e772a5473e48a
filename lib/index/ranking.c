#include "index/ranking.h"

#include "model/rank.h"

const struct share *lsched__best_below(const struct node *fork)
{
    const struct share *best = NULL;

    for (uint32_t i = 0; i < fork->count; i++) {
        const struct share *its = fork->slots[i].child->best;

        if (its != NULL && (best == NULL || sibling_before(its, best)))
            best = its;
    }
    return best;
}

void lsched__ranking_follow(struct node *node, const struct node *top, bool moved)
{
    for (bool within = top != NULL; node != NULL && (within || moved); node = node->parent) {
        const struct share *before = node->best;

        if (node->account != NULL)
            node->best = frontier_is_empty(&node->frontier) ? NULL : node->account->share;
        else if (moved)
            node->best = lsched__best_below(node);
        moved = node->best != before;
        within &= node != top;
    }
}

static void rerank_forks_below(struct index *index, const struct node *node)
{
    for (uint32_t i = 0; i < node->count; i++) {
        struct node *fork = node->slots[i].child;

        if (fork->account == NULL) {
            index->effort.visits++;
            rerank_forks_below(index, fork);
            fork->best = lsched__best_below(fork);
        }
    }
}

/* Stops at a fork that it neither led nor leads. If that fork's leader has changed too, its own
 * turn comes. */
static void rerank_forks_above(struct index *index, const struct account_node *changed)
{
    const struct share *share = changed->node->best;

    for (struct node *fork = changed->node->parent; share != NULL && fork->account == NULL;
         fork = fork->parent) {
        const struct share *before = fork->best;

        index->effort.visits++;
        if (before != share && before != changed->share && !sibling_before(share, before))
            return;
        share = fork->best = lsched__best_below(fork);
        if (share == before && share != changed->share)
            return;
    }
}

static void rerank_lanes(struct index *index, const struct account_node *account)
{
    LIST_FOR_EACH (struct association, association, &account->account->associations, of_account) {
        const struct lane *lane = lane_find(index, account->subqueue->shard, association);

        if (lane != NULL && lane->base.parent == account)
            rerank_forks_above(index, &lane->base);
    }
}

void lsched__ranking_catch_up(struct index *index, struct account_node *account)
{
    const struct share *whole = &account->account->whole;
    /* Beyond this many changes, ranking all its children anew is the cheaper way. */
    size_t affordable = 1 + account->children / FORK_CHILDREN;

    for (struct list *link = whole->changed_children.previous; link != &whole->changed_children;
         link = link->previous) {
        const struct share *share = CONTAINER_OF(link, struct share, changed);
        const struct account_node *child;

        if (share->changed_at <= account->ranked_at)
            break;
        if (affordable-- == 0) {
            rerank_forks_below(index, account->node);
            break;
        }
        if (share_is_own(share))
            rerank_lanes(index, account);
        else if ((child = account_node_find(index, account->subqueue, account_of(share))) != NULL)
            rerank_forks_above(index, child);
    }
    account->ranked_at = whole->child_changes;
}
