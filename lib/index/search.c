#include "index/search.h"

#include "index/best.h"
#include "index/blocked_queues.h"
#include "index/tree.h"
#include "index/worker_index.h"
#include "policy/reservation.h"

struct search {
    struct queue *queue;
    struct task *best; /* So far; only a task before it is of interest. */
    /* If set, the search is for tasks that do not fit this, among blocked ones too. */
    const int64_t *room;
};

static void search_member(struct search *search, struct account_node *member,
                          const struct points *offers, size_t level);

/* Whether the rank of what is in or above `bound` leaves a chance to beat the best so far. */
static inline bool may_beat(const struct search *search, const struct account_node *bound)
{
    const struct task *best = search->best;

    if (best == NULL)
        return true;
    if (bound->subqueue->qos->set.priority != task_qos_priority(best))
        return bound->subqueue->qos->set.priority > task_qos_priority(best);
    if (search->queue->books->fair_share && bound->share != &best->class->account->own)
        return share_order(bound->share, &best->class->account->own) <= 0;
    return key_before(&bound->first, &best->rank.key);
}

static void consider(struct search *search, struct ranked *item)
{
    struct task *task = item != NULL ? CONTAINER_OF(item, struct task, rank) : NULL;

    if (task != NULL &&
        (search->best == NULL || task_before(search->queue->books, task, search->best)))
        search->best = task;
}

/* Lists the children of an account's node or of a fork that may hold what is looked for. */
static uint32_t promising_children(const struct search *search, const struct node *node,
                                   const struct points *offers, struct node **children)
{
    size_t width = search->queue->tasks.width;
    uint32_t count = 0;

    for (uint32_t i = 0; i < node->count; i++) {
        struct node *child = node->slots[i].child;

        if (search->room == NULL
                ? points_meet(&child->frontier, offers, width)
                : child->best[ALL] != NULL && !point_fits(child->ceiling, search->room, width))
            children[count++] = child;
    }
    return count;
}

static void search_children(struct search *search, struct node *node, const struct points *offers,
                            size_t level)
{
    enum among among = search->room == NULL ? OPEN : ALL;
    struct node *children[FORK_CHILDREN];

    search->queue->tasks.visits++;
    /* An only child, such as a user's lane, holds whatever its parent promised. */
    if (node->count == 1 && among == OPEN && node->slots[0].child->member != NULL) {
        search_member(search, node->slots[0].child->member, offers, level + 1);
        return;
    }
    for (uint32_t count = promising_children(search, node, offers, children); count > 0; count--) {
        uint32_t first = 0;
        struct node *child;

        for (uint32_t i = 1; i < count; i++) {
            if (member_before(search->queue, children[i]->best[among],
                              children[first]->best[among]))
                first = i;
        }
        child = children[first];
        children[first] = children[count - 1];
        if (!may_beat(search, child->best[among]))
            return;
        if (child->member != NULL)
            search_member(search, child->member, offers, level + 1);
        else
            search_children(search, child, offers, level);
    }
    if (search->room != NULL)
        lsched__node_fit_ceiling(&search->queue->tasks, node);
}

/* Looks in key order for a task that fits the offers but not the room. True once it is found, or
 * nothing further on could beat the best so far. */
static bool search_lacking(struct search *search, struct node *node, const struct points *offers,
                           const struct key *stop)
{
    struct forest *forest = &search->queue->tasks;
    size_t width = forest->width;

    forest->visits++;
    for (uint32_t i = 0; i < node->count && node->is_leaf; i++) {
        const int64_t *point = node->points.start + i * width;

        if (!point_fits(point, search->room, width) && fits_some_offer(point, offers, width)) {
            consider(search, node->slots[i].item);
            return true;
        }
    }
    for (uint32_t i = 0; i < node->count && !node->is_leaf; i++) {
        struct node *child = node->slots[i].child;

        if (i > 0 && stop != NULL && !key_before(&child->low, stop))
            return true;
        if (!point_fits(child->ceiling, search->room, width) &&
            points_meet(&child->frontier, offers, width) &&
            search_lacking(search, child, offers, stop))
            return true;
    }
    lsched__node_fit_ceiling(forest, node);
    return false;
}

/* Cuts an offer to a limit's total; false if the limit lets nothing run. */
static bool cut_to_total(const struct layout *layout, const struct limit *limit, int64_t *offer)
{
    FOR_EACH_BIT (r, limit->most.stated & layout->resources)
        offer[layout->index[r]] = min64(offer[layout->index[r]], limit->most.of[r]);
    return limit->max_running > 0;
}

static void search_lane_for_lacking(struct search *search, struct account_node *lane,
                                    const struct points *potential)
{
    struct queue *queue = search->queue;
    const struct task *best = search->best;
    struct points *offers = &queue->offers_by_level[0];
    int64_t totals[MAX_WIDTH] = {0};
    bool by_key = lane->subqueue->qos->set.priority == task_qos_priority(best) &&
                  (!queue->books->fair_share || lane->share == &best->class->account->own);

    layout_endless(&queue->layout, totals);
    cut_to_total(&queue->layout, &queue->books->root->limit, totals);
    for (const struct account_node *member = lane; member != NULL; member = member->parent) {
        if (member->quota != NULL && !cut_to_total(&queue->layout, member->quota->limit, totals))
            return;
    }
    lsched__offers_intersect(&queue->tasks, offers, potential,
                             &(struct points){.start = totals, .end = totals + queue->tasks.width},
                             NULL);
    search_lacking(search, lane->node, offers, by_key ? &best->rank.key : NULL);
}

static void search_member(struct search *search, struct account_node *member,
                          const struct points *offers, size_t level)
{
    struct forest *forest = &search->queue->tasks;
    struct node *node = member->node;

    if (search->room == NULL && node->filter != NULL) {
        struct points *narrowed = &search->queue->offers_by_level[level];

        lsched__offers_intersect(forest, narrowed, offers, node->filter, &node->frontier);
        offers = narrowed;
    }
    best_catch_up(search->queue, member);
    if (!member->is_lane)
        search_children(search, node, offers, level);
    else if (search->room == NULL)
        consider(search, lsched__tree_first_fit(forest, node, offers));
    else
        search_lane_for_lacking(search, member, offers);
}

/* What the worker_index's workers offer; with `useful_to`, only the offers that one of those fits.
 */
static struct points *worker_offers(struct queue *queue, const struct subqueue *subqueue,
                                    enum entry_tree tree, const struct points *useful_to)
{
    const struct points *frontier = &subqueue->worker_index->trees[tree]->frontier;
    struct points *offers = &queue->worker_offers;
    int64_t offer[MAX_WIDTH];

    lsched__worker_index_refresh(queue, subqueue->worker_index);
    queue->workers.visits++;
    points_clear(offers);
    FOR_EACH_POINT (point, frontier, queue->workers.width) {
        layout_offer(&queue->layout, point, queue->books->now, offer);
        if (useful_to == NULL || some_point_fits(useful_to, offer, queue->tasks.width))
            points_append(&queue->tasks, offers, offer);
    }
    if (tree == FREE && subqueue->worker_index->has_reserved)
        lsched__reservation_offers(queue, subqueue->qos, useful_to, offers);
    return offers;
}

/* Costs a fraction of a search, and spares most of them when there are many subqueues. */
static inline bool subqueue_may_beat(const struct search *search, const struct subqueue *subqueue)
{
    const struct account_node *lane = subqueue->only_lane;

    if (search->best == NULL)
        return true;
    if (lane == NULL && subqueue->qos->set.priority != task_qos_priority(search->best))
        return subqueue->qos->set.priority > task_qos_priority(search->best);
    if (lane == NULL)
        lane = lsched__best_lane(search->queue, subqueue);
    return lane != NULL && may_beat(search, lane);
}

/* False if nothing in the subqueue fits a worker, whatever the limits above it may do. */
static bool search_subqueue(struct search *search, const struct subqueue *subqueue,
                            enum entry_tree tree)
{
    struct queue *queue = search->queue;
    const struct points *frontier = &subqueue->root->node->frontier, *limits, *offers;

    queue->tasks.visits++;
    if (points_are_none(frontier))
        return false;
    limits = lsched__subqueue_offers(queue, subqueue);
    if (limits != NULL && !points_meet(frontier, limits, queue->tasks.width))
        return true;

    offers = worker_offers(queue, subqueue, tree, frontier);
    if (points_are_none(offers))
        return false;
    if (limits != NULL) {
        lsched__offers_intersect(&queue->tasks, &queue->offers_by_level[0], offers, limits,
                                 frontier);
        offers = &queue->offers_by_level[0];
    }
    /* After a failure, frontiers and best members may disagree. */
    if (!queue->tasks.failed)
        search_member(search, subqueue->root, offers, 0);
    return true;
}

struct task *lsched__search_startable(struct queue *queue)
{
    struct search search = {.queue = queue};

    LIST_FOR_EACH (struct subqueue, subqueue, &queue->awake, awake) {
        if (subqueue_may_beat(&search, subqueue) && !search_subqueue(&search, subqueue, FREE))
            list_remove(&subqueue->awake);
    }
    return search.best;
}

static bool outranks_holder(const struct subqueue *subqueue, const struct hold *hold)
{
    return hold->task == NULL || subqueue->qos->set.priority > task_qos_priority(hold->task);
}

/* Spares a walk over all subqueues in the usual case, when a holder has no QOS above it. */
static bool can_be_taken(const struct queue *queue, const struct hold *hold)
{
    return hold->task == NULL || task_qos_priority(hold->task) < queue->books->top_qos_priority;
}

struct task *lsched__search_head(struct queue *queue, struct task *found)
{
    struct search search = {.queue = queue, .best = found};

    if (!can_be_taken(queue, &queue->worker_hold))
        return found;
    LIST_FOR_EACH (struct subqueue, subqueue, &queue->subqueues, in_queue) {
        if (outranks_holder(subqueue, &queue->worker_hold) && subqueue_may_beat(&search, subqueue))
            search_subqueue(&search, subqueue, POTENTIAL);
    }
    return search.best;
}

static void search_under_quota(struct search *search, const struct quota *quota,
                               struct account_node *member)
{
    const struct node *node = member->node;

    if (member->tasks > 0 && outranks_holder(member->subqueue, &quota->hold) &&
        !point_fits(node->ceiling, search->room, search->queue->tasks.width) &&
        may_beat(search, node->best[ALL]))
        search_member(search, member,
                      worker_offers(search->queue, member->subqueue, POTENTIAL, NULL), 0);
}

struct task *lsched__search_overtaken(struct queue *queue, const struct quota *quota,
                                      struct task *found)
{
    const struct layout *layout = &queue->layout;
    int64_t room[MAX_WIDTH] = {0};
    struct search search = {.queue = queue, .best = found, .room = room};

    if (!can_be_taken(queue, &quota->hold))
        return found;
    layout_endless(layout, room);
    FOR_EACH_BIT (r, quota->limit->most.stated & layout->resources)
        room[layout->index[r]] = quota_room(quota, r);

    if (quota->scope == LSCHED_SCOPE_SCHEDULER) {
        LIST_FOR_EACH (struct subqueue, subqueue, &queue->subqueues, in_queue)
            search_under_quota(&search, quota, subqueue->root);
    } else {
        LIST_FOR_EACH (struct account_node, member, &quota->members, of_quota)
            search_under_quota(&search, quota, member);
    }
    return search.best;
}
