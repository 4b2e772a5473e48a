#include "index/forks.h"

#include "index/ranking.h"

/* The children of one node are all forks, or none is. Each has the lowest age below it in `low`. */
static bool has_forks_below(const struct node *node)
{
    return node->count > 0 && node->slots[0].child->account == NULL;
}

/* The number of children that are no younger. */
static uint32_t children_up_to(const struct node *node, const struct node *child)
{
    uint32_t count = node->count;

    while (count > 0 && child->low.serial < node->slots[count - 1].child->low.serial)
        count--;
    return count;
}

static void move_children(struct node *to, struct node *from, uint32_t first)
{
    for (uint32_t i = first; i < from->count; i++)
        lsched__node_insert_child(to, to->count, from->slots[i].child);
    from->count = first;
}

static void recompute_fork(const struct forest *forest, struct node *fork)
{
    lsched__node_recompute(forest, fork);
    fork->low = fork->slots[0].child->low;
    fork->best = lsched__best_below(fork);
}

/* Moves a node's children, from `first` on, into a new fork; NULL if memory ran out. */
static struct node *fork_of(const struct forest *forest, struct node *node, uint32_t first)
{
    struct node *fork = lsched__node_create(forest, false, FORK_CHILDREN);

    if (fork != NULL) {
        move_children(fork, node, first);
        recompute_fork(forest, fork);
    }
    return fork;
}

/* Splits the full child of a node that has room. Accounts mostly come youngest last, and then the
 * older ones stay together. */
static bool split_fork(const struct forest *forest, struct node *full, const struct node *child)
{
    bool goes_last = children_up_to(full, child) == FORK_CHILDREN;
    struct node *right = fork_of(forest, full, goes_last ? FORK_CHILDREN - 1 : FORK_CHILDREN / 2);

    if (right == NULL)
        return false;

    /* Were it to rise, the child could be led to the fork before, which may be full too. */
    const struct key low = full->low;
    recompute_fork(forest, full);
    if (low.serial < full->low.serial)
        full->low = low;
    lsched__node_insert_child(full->parent, node_position(full) + 1, right);
    return true;
}

static struct node *fork_towards(const struct node *node, const struct node *child)
{
    uint32_t before = children_up_to(node, child);

    return node->slots[before > 0 ? before - 1 : 0].child;
}

/* Catching up relies on what each fork pointed to before, so it comes before they are rebuilt. */
static void settle_ranking(struct index *index, struct account_node *account)
{
    if (ranking_is_behind(account))
        lsched__ranking_catch_up(index, account);
}

bool lsched__forks_insert(struct index *index, struct account_node *parent, struct node *child)
{
    const struct forest *forest = &parent->subqueue->shard->forest;
    struct node *at = parent->node;

    if (at->count == FORK_CHILDREN) {
        settle_ranking(index, parent);

        struct node *fork = fork_of(forest, at, 0);
        if (fork == NULL)
            return false;
        lsched__node_insert_child(at, 0, fork);
        parent->has_forks = true;
    }
    for (; has_forks_below(at); at = fork_towards(at, child)) {
        if (fork_towards(at, child)->count == FORK_CHILDREN) {
            settle_ranking(index, parent);
            if (!split_fork(forest, fork_towards(at, child), child))
                return false;
        }
    }
    lsched__node_insert_child(at, children_up_to(at, child), child);
    return true;
}

/* Gives whether the fork's parent lost a child. */
static bool merge_if_sparse(struct index *index, struct account_node *account, struct node *fork)
{
    const struct forest *forest = &account->subqueue->shard->forest;
    struct node *parent = fork->parent, *left = fork, *right = fork;
    uint32_t position = node_position(fork), most = FORK_CHILDREN * 3 / 4;

    if (fork->count > 0) {
        if (position > 0 && parent->slots[position - 1].child->count + fork->count <= most)
            left = parent->slots[position - 1].child;
        else if (position + 1 < parent->count &&
                 parent->slots[position + 1].child->count + fork->count <= most)
            right = parent->slots[position + 1].child;
        else
            return false;
        settle_ranking(index, account);
        move_children(left, right, 0);
        recompute_fork(forest, left);
    }
    lsched__node_unlink(right);
    lsched__node_free(forest, right);
    return true;
}

void lsched__forks_remove(struct index *index, struct account_node *parent, struct node *child)
{
    const struct forest *forest = &parent->subqueue->shard->forest;
    struct node *at = child->parent, *top = parent->node;

    lsched__node_unlink(child);
    FOR_EACH_PART (part, &child->frontier, ALL_TAGS) {
        FOR_EACH_POINT (point, part, forest->width)
            lsched__node_remove(forest, at, point);
    }
    if (child->best != NULL)
        lsched__ranking_follow(at, parent->subqueue->root.node, true);

    for (struct node *above; at != top; at = above) {
        above = at->parent;
        if (!merge_if_sparse(index, parent, at))
            break;
    }
    while (top->count == 1 && has_forks_below(top) && top->slots[0].child->count < FORK_CHILDREN) {
        at = top->slots[0].child;
        top->count = 0;
        move_children(top, at, 0);
        lsched__node_free(forest, at);
    }
}
