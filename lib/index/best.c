#include "index/best.h"

#include "index/tree.h"

/* With fair share a member ranks as a whole. Without it only lanes have a rank, by their first
 * task, and every node above them passes on the best lane. */
static bool ranks_as_itself(const struct queue *queue, const struct node *node)
{
    return node->member != NULL && (queue->books->fair_share || node->member->is_lane);
}

static inline void best_child(const struct queue *queue, const struct node *node,
                              const struct account_node *best[AMONG_COUNT])
{
    const struct account_node *open = NULL, *all = NULL;

    for (uint32_t i = 0; i < node->count; i++) {
        const struct account_node *its_open = node->slots[i].child->best[OPEN];
        const struct account_node *its_all = node->slots[i].child->best[ALL];
        bool wins;

        if (its_all == NULL)
            continue;
        wins = all == NULL || member_before(queue, its_all, all);
        /* Where no limit binds, the two contests are one. */
        if (its_open == its_all && open == all)
            open = wins ? its_open : open;
        else if (its_open != NULL && (open == NULL || member_before(queue, its_open, open)))
            open = its_open;
        all = wins ? its_all : all;
    }
    best[OPEN] = open;
    best[ALL] = all;
}

static inline void find_best(const struct queue *queue, const struct node *node,
                             const struct account_node *best[AMONG_COUNT])
{
    if (ranks_as_itself(queue, node))
        best[OPEN] = best[ALL] = node->member->tasks > 0 ? node->member : NULL;
    else
        best_child(queue, node, best);
    if (points_are_none(&node->frontier))
        best[OPEN] = NULL;
}

void lsched__best_of(const struct queue *queue, const struct node *node,
                     const struct account_node *best[AMONG_COUNT])
{
    find_best(queue, node, best);
}

const struct account_node *lsched__best_lane(struct queue *queue, const struct subqueue *subqueue)
{
    const struct account_node *best[AMONG_COUNT] = {subqueue->root->node->best[OPEN]};

    while (best[OPEN] != NULL && !best[OPEN]->is_lane) {
        const struct node *node = best[OPEN]->node;

        best_catch_up(queue, node->member);
        best_child(queue, node, best);
    }
    return best[OPEN];
}

/* True if a pointer moved. */
static inline bool refresh(struct queue *queue, struct node *node)
{
    const struct account_node *open = node->best[OPEN], *all = node->best[ALL];

    find_best(queue, node, node->best);
    return node->best[OPEN] != open || node->best[ALL] != all;
}

/* True if it differs from before. */
static bool refresh_first_key(struct account_node *lane)
{
    const struct ranked *first = lsched__tree_first(lane->node);

    if (first == NULL || key_equals(&first->key, &lane->first))
        return false;
    lane->first = first->key;
    return true;
}

void lsched__best_update(struct queue *queue, struct account_node *member, int tasks)
{
    bool has_tasks = member->tasks + (size_t)tasks > 0;
    bool reranked =
        tasks != 0 && has_tasks && refresh_first_key(member) && !queue->books->fair_share;
    bool moved = true;

    for (struct node *node = member->node; node != NULL; node = node->parent) {
        if (node->member != NULL)
            node->member->tasks += (size_t)tasks;
        if (moved || reranked || (node->best[OPEN] == NULL) != points_are_none(&node->frontier))
            moved = refresh(queue, node);
    }
}

static void rerank_forks_below(struct queue *queue, const struct node *node)
{
    for (uint32_t i = 0; i < node->count; i++) {
        struct node *fork = node->slots[i].child;

        if (fork->member == NULL) {
            queue->tasks.visits++;
            rerank_forks_below(queue, fork);
            refresh(queue, fork);
        }
    }
}

/* `member` may be NULL. */
static void rerank_forks_above(struct queue *queue, const struct account_node *member)
{
    if (member == NULL || member->tasks == 0)
        return;
    for (struct node *fork = member->node->parent; fork->member == NULL; fork = fork->parent) {
        queue->tasks.visits++;
        refresh(queue, fork);
    }
}

void lsched__best_rerank(struct queue *queue, struct account_node *member)
{
    const struct list *changes = &member->share->changed_children;
    /* Beyond this many changes, ranking all its members anew is the cheaper way. */
    size_t affordable = member->users / FORK_CHILDREN;

    for (struct list *link = changes->previous; link != changes; link = link->previous) {
        struct share *child = CONTAINER_OF(link, struct share, changed);

        if (child->changed_at <= member->ranked_at)
            break;
        if (affordable-- == 0) {
            rerank_forks_below(queue, member->node);
            break;
        }
        rerank_forks_above(queue, lsched__member_find(queue, member->subqueue, child));
    }
    member->ranked_at = member->share->child_changes;
}
