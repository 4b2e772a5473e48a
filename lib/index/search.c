/* A search is a branch and bound. It starts at the root of a subqueue with a few offers, and enters
 * only nodes whose frontier has a point that fits one, best rank first. Each limit on the way cuts
 * the offers. Once a task is found, nodes that rank behind it are left out.
 *
 * The offers come from the frontier of the workers, and both frontiers can be large. But when
 * nothing could start, no point of one fitted any of the other. So each marks the points that have
 * come to it since as *fresh*, and only pairs with a fresh member are compared: one task that ends
 * costs one pass over the tasks' frontier, whatever the other workers have to offer. */
#include "index/search.h"

#include "index/blocked_queues.h"
#include "index/ranking.h"
#include "index/staircase.h"
#include "index/tree.h"
#include "index/worker_index.h"
#include "model/rank.h"

/* The first of the index's scratch are for these; then one for each level. */
enum {
    WORKER_OFFERS,
    LIMIT_OFFERS,
    FIRST_LEVEL
};

/* A search within one subqueue. */
struct descent {
    struct search *search;
    const struct subqueue *subqueue;
    const struct forest *forest;
    const struct task *rival; /* The best so far, if its QOS priority is the subqueue's. */
    const int64_t *outside;   /* As in a tree_query. */
    bool as_is;               /* Limits are read so, which may be less than their filters say. */
};

/* False if nothing in the subqueue, or after it, can beat the best so far. */
static inline bool begin_descent(struct descent *descent, struct search *search,
                                 const struct subqueue *subqueue)
{
    const struct task *best = search->best;

    *descent = (struct descent){
        .search = search, .subqueue = subqueue, .forest = &subqueue->shard->forest};
    if (subqueue->priority <= search->above_priority ||
        (best != NULL && subqueue->priority < task_qos_priority(best)))
        return false;
    if (best != NULL && subqueue->priority == task_qos_priority(best))
        descent->rival = best;
    return true;
}

static inline const struct share *own_share(const struct descent *descent, const struct task *task)
{
    return &peers_of(descent->search->index->books, task)->own;
}

static bool accepts_item(void *context, struct ranked *item)
{
    const struct search *search = context;

    return search->accepts(search->context, CONTAINER_OF(item, struct task, rank));
}

static void descend_lane(struct descent *descent, const struct account_node *lane,
                         const struct points *offers, const struct key *before)
{
    struct search *search = descent->search;
    const struct task *rival = descent->rival;

    if (rival != NULL && own_share(descent, rival) == lane->share &&
        (before == NULL || key_before(&rival->rank.key, before)))
        before = &rival->rank.key;

    struct ranked *item =
        lsched__tree_find(descent->forest, lane->node,
                          &(struct tree_query){offers, descent->outside, before,
                                               search->accepts ? accepts_item : NULL, search});
    if (item != NULL)
        descent->rival = search->best = CONTAINER_OF(item, struct task, rank);
}

static inline bool is_worth_a_look(const struct descent *descent, const struct node *child)
{
    return descent->outside == NULL ||
           !point_within(child->ceiling, descent->outside, descent->forest->width);
}

/* Where points have keys: the lowest that the child may have for what is looked for, if any. */
static inline bool lowest_key(const struct descent *descent, const struct node *child,
                              const struct points *offers, struct key *lowest)
{
    size_t width = descent->forest->width, place = descent->subqueue->shard->layout.place[KEY];
    bool found = false;

    if (!is_worth_a_look(descent, child))
        return false;
    *lowest = (struct key){0};
    FOR_EACH_PART (part, &child->frontier, ALL_TAGS)
        FOR_EACH_POINT (point, part, width) {
            struct key key = {(uint64_t)key_coordinate((uint64_t)point[place]),
                              (uint64_t)key_coordinate((uint64_t)point[place + 1]), 0};

            if ((!found || key_before(&key, lowest)) && fits_some_offer(point, offers, width)) {
                *lowest = key;
                found = true;
            }
        }
    return found;
}

static void descend_account(struct descent *descent, struct account_node *account,
                            const struct points *offers, size_t level);

/* The share that a child must not rank behind, if there is a rival under the same account. */
static inline const struct share *bound_under(const struct descent *descent,
                                              const struct account_node *account)
{
    const struct share *own = descent->rival != NULL ? own_share(descent, descent->rival) : NULL;

    return own != NULL && descent->search->index->books->fair_share
               ? branch_towards(&account->account->whole, own)
               : own;
}

static inline bool ranks_behind(const struct share *share, const struct share *bound)
{
    return bound != NULL && share != bound && !sibling_before(share, bound);
}

/* Takes the best-ranked child from a list, or gives NULL if none is within the bound. */
static inline struct node *take_best(struct node **children, uint32_t *count,
                                     const struct share *bound)
{
    struct node **first = children;

    if (*count == 0)
        return NULL;

    const struct share *best = children[0]->best;
    for (struct node **next = children + 1; next < children + *count; next++) {
        if (sibling_before((*next)->best, best)) {
            first = next;
            best = (*next)->best;
        }
    }

    struct node *taken = *first;
    *first = children[--*count];
    return ranks_behind(best, bound) ? NULL : taken;
}

/* Lanes that fair share does not tell apart go by their keys. Swaps `child` for the one among the
 * rest with the lowest, and gives that key; false if `child` holds nothing that is looked for. */
static bool take_lowest_key(const struct descent *descent, struct node **child, struct node **rest,
                            uint32_t *count, const struct points *offers, struct key *lowest)
{
    struct key key;

    if (!lowest_key(descent, *child, offers, lowest))
        return false;
    for (uint32_t i = *count; i-- > 0;) {
        struct node *other = rest[i];

        if (other->best != (*child)->best)
            continue;
        if (!lowest_key(descent, other, offers, &key)) {
            rest[i] = rest[--*count];
        } else if (key_before(&key, lowest)) {
            rest[i] = *child;
            *child = other;
            *lowest = key;
        }
    }
    return true;
}

static void descend_children(struct descent *descent, const struct account_node *account,
                             struct node *node, const struct points *offers, size_t level);

static inline void descend_child(struct descent *descent, const struct account_node *account,
                                 struct node *child, const struct points *offers, size_t level)
{
    if (child->account != NULL)
        descend_account(descent, child->account, offers, level + 1);
    else
        descend_children(descent, account, child, offers, level);
}

/* Below an account's node or one of its forks. A child's frontier is read only when its rank makes
 * it the next to enter, which where most tasks fit is seldom. */
static void descend_children(struct descent *descent, const struct account_node *account,
                             struct node *node, const struct points *offers, size_t level)
{
    const struct share *bound = bound_under(descent, account);
    uint64_t most = bound != NULL ? bound->coarse : UINT64_MAX;
    bool has_keys = descent->subqueue->shard->layout.place[KEY] != 0;
    size_t width = descent->forest->width;
    struct node *children[FORK_CHILDREN];
    uint32_t count = 0;

    descent->forest->effort->visits++;
    for (uint32_t i = 0; i < node->count; i++) {
        struct node *child = node->slots[i].child;

        if (child->best != NULL && child->best->coarse <= most)
            children[count++] = child;
    }
    for (struct node *child; (child = take_best(children, &count, bound)) != NULL;) {
        const struct task *rival = descent->rival;
        struct key lowest;

        if (!has_keys ? !is_worth_a_look(descent, child) ||
                            !frontier_meets(&child->frontier, offers, width)
                      : !take_lowest_key(descent, &child, children, &count, offers, &lowest))
            continue;
        if (has_keys && rival != NULL && child->best == own_share(descent, rival) &&
            !key_before(&lowest, &rival->rank.key))
            break;
        descend_child(descent, account, child, offers, level);
        if (descent->rival == rival)
            continue;
        bound = bound_under(descent, account);
        /* Only lanes share a rank, so nothing else that is left can equal the best of this one. */
        if (bound == child->best && !share_is_own(bound))
            break;
    }
    if (descent->outside != NULL)
        lsched__node_fit_ceiling(descent->forest, node);
}

/* Cuts the offers by the limit of an account, a lane or a root, into the scratch of a level. */
static const struct points *cut_by_limit(const struct descent *descent,
                                         const struct account_node *account,
                                         const struct points *offers, size_t level)
{
    struct index *index = descent->search->index;
    const struct subqueue *subqueue = descent->subqueue;
    const struct points *filter = &account->filter;

    if (!account->is_limited)
        return offers;
    if (descent->as_is && account->parent == NULL) {
        lsched__subqueue_offers(index, subqueue, READ_AS_IS, &index->scratch[LIMIT_OFFERS]);
        filter = &index->scratch[LIMIT_OFFERS];
    } else if (descent->as_is && account->quota->forecast != NULL) {
        index->offerer.quota_offers(index->offerer.context, account->quota, subqueue->priority,
                                    subqueue->shard, READ_AS_IS, &index->scratch[LIMIT_OFFERS]);
        filter = &index->scratch[LIMIT_OFFERS];
    }
    if (fits_some_offer(account->node->ceiling, filter, descent->forest->width))
        return offers;
    lsched__offers_intersect(descent->forest, &index->scratch[level], offers, filter,
                             &account->node->frontier);
    return &index->scratch[level];
}

/* Without regard to the account's own limit. */
static inline void descend_within(struct descent *descent, struct account_node *account,
                                  const struct points *offers, size_t level)
{
    if (account->is_lane) {
        descend_lane(descent, account, offers, NULL);
    } else if (account->children == 1 && descent->rival == NULL && descent->outside == NULL &&
               account->node->slots[0].child->account != NULL) {
        descend_account(descent, account->node->slots[0].child->account, offers, level + 1);
    } else {
        if (ranking_is_behind(account))
            lsched__ranking_catch_up(descent->search->index, account);
        descend_children(descent, account, account->node, offers, level);
    }
}

static void descend_account(struct descent *descent, struct account_node *account,
                            const struct points *offers, size_t level)
{
    offers = cut_by_limit(descent, account, offers, level);
    /* After a failure, frontiers and the pointers to the best may disagree. */
    if (!points_are_none(offers) && !descent->forest->effort->failed)
        descend_within(descent, account, offers, level);
}

/* Adds the points of a tree of workers as offers to the subqueue; with `useful_to`, only those that
 * one of these fits. */
static inline void gather_offers(const struct index *index, const struct worker_tree *tree,
                                 const struct points *points, const struct subqueue *subqueue,
                                 const struct frontier *useful_to, struct points *offers)
{
    const struct forest *forest = &subqueue->shard->forest;
    int64_t offer[MAX_WIDTH];
    bool at_once =
        useful_to != NULL && staircase_pays(points, tree->forest.width, useful_to, forest->width);

    FOR_EACH_POINT (point, points, tree->forest.width) {
        if (worker_point_as_offer(tree, point, subqueue->priority, index->books->now, offer) &&
            (useful_to == NULL || at_once || frontier_fits(useful_to, offer, forest->width)))
            points_append(forest, offers, offer, offer[TAGS]);
    }
    if (at_once)
        lsched__keep_useful_offers(offers, useful_to, forest->width);
}

/* No point of a frontier dominates another, so it need only be looked for, and only in the first
 * `words`. */
static inline void make_fresh(struct worker_tree *tree, const int64_t *point, ptrdiff_t words)
{
    size_t width = tree->forest.width;
    struct points *fresh = &tree->fresh.whole;

    for (ptrdiff_t at = 0; at < words; at += (ptrdiff_t)width) {
        if (point_equals(fresh->start + at, point, width)) {
            fresh->start[at + TAGS] |= point[TAGS];
            return;
        }
    }
    points_append(&tree->forest, fresh, point, point[TAGS]);
}

/* Makes fresh the offers that fresh tasks fit, after which those tasks need not be. */
static void pass_freshness_on(const struct index *index, struct worker_tree *tree,
                              const struct subqueue *subqueue)
{
    const struct forest *forest = &subqueue->shard->forest;
    int64_t offer[MAX_WIDTH], tags = subqueue->fresh.part_tags;
    ptrdiff_t were_fresh = tree->fresh.whole.end - tree->fresh.whole.start;

    FOR_EACH_POINT (point, &subqueue->fresh.whole, forest->width)
        tags |= point[TAGS];
    FOR_EACH_POINT (point, &tree->root->frontier.whole, tree->forest.width) {
        if ((point[TAGS] & tags) != 0 &&
            worker_point_as_offer(tree, point, subqueue->priority, index->books->now, offer) &&
            frontier_fits(&subqueue->fresh, offer, forest->width))
            make_fresh(tree, point, were_fresh);
    }
}

/* Under a tight limit few tags have such a point, so the one that had it last is tried first. */
static bool some_point_passes(struct subqueue *subqueue, size_t width)
{
    const struct frontier *frontier = &subqueue->root.node->frontier;
    const struct points *filter = &subqueue->root.filter;
    int64_t tries[] = {subqueue->passed_last, ~subqueue->passed_last};

    if (frontier->parts == NULL)
        return frontier_meets(frontier, filter, width);
    for (size_t i = 0; i < 2 && !points_are_none(filter); i++) {
        FOR_EACH_PART (part, frontier, tries[i]) {
            FOR_EACH_POINT (point, part, width) {
                if (fits_some_offer(point, filter, width)) {
                    subqueue->passed_last = point[TAGS];
                    return true;
                }
            }
        }
    }
    return false;
}

/* False if nothing in the subqueue can start. */
static bool search_subqueue(struct descent *descent, struct subqueue *subqueue)
{
    struct index *index = descent->search->index;
    struct account_node *root = &subqueue->root;
    struct points *gathered = &index->scratch[WORKER_OFFERS];

    index->effort.visits++;
    if (frontier_is_empty(&root->node->frontier) ||
        (root->is_limited && !some_point_passes(subqueue, descent->forest->width))) {
        subqueue_close(subqueue);
        return false;
    }
    points_clear(gathered);
    FOR_EACH_BIT (view, start_views(index, subqueue->shard)) {
        struct worker_tree *tree = worker_tree_get(index, subqueue->shard, view);

        if (tree == NULL)
            return true;
        if (!frontier_is_empty(&subqueue->fresh))
            pass_freshness_on(index, tree, subqueue);
        gather_offers(index, tree, &tree->fresh.whole, subqueue, &root->node->frontier, gathered);
    }
    frontier_clear(&subqueue->fresh);
    if (points_are_none(gathered))
        return false;

    const struct points *offers = cut_by_limit(descent, root, gathered, FIRST_LEVEL);
    if (points_are_none(offers))
        return false;
    if (!index->effort.failed)
        descend_within(descent, root, offers, FIRST_LEVEL);
    return descent->rival != NULL;
}

void lsched__search_startable(struct search *search)
{
    LIST_FOR_EACH (struct shard, shard, &search->index->awake, awake) {
        bool may_start = false;

        LIST_FOR_EACH (struct subqueue, subqueue, &shard->open, open) {
            struct descent descent;

            if (!begin_descent(&descent, search, subqueue)) {
                may_start = true;
                break;
            }
            may_start |= search_subqueue(&descent, subqueue);
        }
        if (!may_start) {
            list_remove(&shard->awake);
            FOR_EACH_BIT (view, search->index->start_views) {
                if (shard->trees[view] != NULL)
                    frontier_clear(&shard->trees[view]->fresh);
            }
        }
    }
}

/* Searches each subqueue of the shard with one offer. */
static void search_shard(struct search *search, const struct shard *shard, int64_t *offer,
                         const struct account *within)
{
    struct points one = one_point(offer, shard->forest.width);

    LIST_FOR_EACH (struct subqueue, subqueue, &shard->open, open) {
        struct account_node *start = &subqueue->root;
        const struct points *offers = &one;
        struct descent descent;
        size_t level = FIRST_LEVEL;

        if (!begin_descent(&descent, search, subqueue))
            return;
        descent.as_is = true;
        if (within != NULL && within->parent != NULL &&
            (start = account_node_find(search->index, subqueue, within)) == NULL)
            continue;
        for (const struct account_node *above = start->parent; above != NULL; above = above->parent)
            offers = cut_by_limit(&descent, above, offers, level++);
        if (start->node->best != NULL)
            descend_account(&descent, start, offers, level);
    }
}

/* With no room, the offer is endless. */
static void search_parked_shards(struct search *search, const struct room *room, bool with_owners,
                                 const struct account *within)
{
    int64_t offer[MAX_WIDTH];

    LIST_FOR_EACH (struct shard, shard, &search->index->shards[SHARD_PARKED], of_kind) {
        if (room != NULL)
            lsched__layout_room(&shard->layout, room, ENDLESS, offer);
        else
            layout_endless(&shard->layout, offer);
        offer[TAGS] = with_owners ? ALL_TAGS : ~shard->owner_tags;
        search_shard(search, shard, offer, within);
    }
}

void lsched__search_parked(struct search *search, const struct room *room)
{
    search_parked_shards(search, room, true, NULL);
}

void lsched__search_worker(struct search *search, struct worker *worker, const struct room *room,
                           const struct account *within)
{
    int64_t now = search->index->books->now, offer[MAX_WIDTH];
    int64_t time_left = worker->end_ns == LSCHED_NEVER ? ENDLESS : worker->end_ns - now;

    if (room->closed || time_left < 0)
        return;
    LIST_FOR_EACH (struct worker_entry, entry, &worker->entries, of_worker) {
        const struct shard *shard = entry->tree->shard;

        if (entry->tree->view != VIEW_ROOM || list_is_empty(&shard->open) ||
            (shard->kind & SHARD_PROMISED) != 0)
            continue;
        lsched__layout_room(&shard->layout, room, time_left, offer);
        offer[TAGS] = lsched__tags_with_a_slot(search->index, entry, NULL) & ~shard->owner_tags;
        search_shard(search, shard, offer, within);
    }
    if (!list_is_empty(&search->index->shards[SHARD_PARKED])) {
        struct room with_replicas = *room;

        with_replicas.of[DISK] += worker->replica_bytes;
        search_parked_shards(search, &with_replicas, false, within);
    }
}

/* What all workers of a view offer the subqueue's tasks that have no worker reserved. */
static struct points *offers_of_view(struct index *index, const struct subqueue *subqueue,
                                     enum view view)
{
    struct shard *shard = subqueue->shard;
    struct points *offers = &index->scratch[WORKER_OFFERS];
    const struct worker_tree *tree;
    int64_t endless[MAX_WIDTH];

    points_clear(offers);
    if ((shard->kind & SHARD_PARKED) != 0) {
        layout_endless(&shard->layout, endless);
        points_append(&shard->forest, offers, endless, ALL_TAGS);
    } else if ((shard->kind & SHARD_PROMISED) == 0 &&
               (tree = worker_tree_get(index, shard, view)) != NULL) {
        gather_offers(index, tree, &tree->root->frontier.whole, subqueue, NULL, offers);
    }
    FOR_EACH_POINT (offer, offers, shard->forest.width)
        offer[TAGS] &= ~shard->owner_tags;
    return offers;
}

static void search_shard_for_head(struct search *search, const struct shard *shard)
{
    LIST_FOR_EACH (struct subqueue, subqueue, &shard->open, open) {
        struct descent descent;

        if (!begin_descent(&descent, search, subqueue))
            return;
        descent.as_is = true;
        if (subqueue->root.node->best != NULL)
            descend_account(&descent, &subqueue->root,
                            offers_of_view(search->index, subqueue, VIEW_TOTAL), FIRST_LEVEL);
    }
}

void lsched__search_head(struct search *search)
{
    LIST_FOR_EACH (struct shard, shard, &search->index->with_open, with_open)
        search_shard_for_head(search, shard);
    search_parked_shards(search, NULL, false, NULL);
}

static void cut_by_quota(const struct descent *descent, const struct quota *quota,
                         enum reading reading, const struct points **offers, size_t *level)
{
    struct index *index = descent->search->index;

    if (!limit_restricts(quota->limit))
        return;
    index->offerer.quota_offers(index->offerer.context, quota, descent->subqueue->priority,
                                descent->subqueue->shard, reading, &index->scratch[LIMIT_OFFERS]);
    lsched__offers_intersect(descent->forest, &index->scratch[*level], *offers,
                             &index->scratch[LIMIT_OFFERS], NULL);
    *offers = &index->scratch[(*level)++];
}

/* For a search that starts at each of a QOS's lanes, where no account above them compares them. */
static bool lane_is_behind_rival(const struct descent *descent, const struct account_node *lane)
{
    const struct share *ours = lane->share;
    const struct share *theirs = descent->rival != NULL ? own_share(descent, descent->rival) : ours;

    if (ours == theirs)
        return false;
    climb_to_siblings(&ours, &theirs);
    return sibling_before(theirs, ours);
}

static void search_under(struct search *search, const struct quota *quota,
                         const struct taker *taker, struct account_node *account)
{
    struct index *index = search->index;
    const struct subqueue *subqueue = account->subqueue;
    const struct layout *layout = &subqueue->shard->layout;
    const struct quota *of_qos = subqueue->qos != NULL ? &subqueue->qos->quota : NULL;
    int64_t room[MAX_WIDTH];
    struct points unclaimed = one_point(room, subqueue->shard->forest.width);
    struct descent descent;
    size_t level = FIRST_LEVEL;

    if (!begin_descent(&descent, search, subqueue) ||
        (account->is_lane && lane_is_behind_rival(&descent, account)))
        return;
    index->offerer.quota_offers(index->offerer.context, quota, subqueue->priority, subqueue->shard,
                                READ_UNCLAIMED, &unclaimed);
    FOR_EACH_BIT (r, taker != NULL ? quota->limit->most.stated & layout->resources : 0)
        room[layout->place[r]] = max64(0, room[layout->place[r]] - task_amount(taker->task, r));
    if (taker == NULL || !taker->of_last_slot) {
        if (point_within(account->node->ceiling, room, descent.forest->width))
            return;
        descent.outside = room;
    }

    const struct points *offers = offers_of_view(index, subqueue, VIEW_POTENTIAL);
    descent.as_is = true;
    if ((subqueue->shard->kind & SHARD_PARKED) == 0) {
        cut_by_quota(&descent, quota, READ_ATTAINABLE, &offers, &level);
        for (const struct account_node *above = account->parent; above; above = above->parent)
            cut_by_quota(&descent, above->quota, READ_TOTAL, &offers, &level);
        if (of_qos == quota)
            cut_by_quota(&descent, account->quota, READ_TOTAL, &offers, &level);
        else if (of_qos != NULL)
            cut_by_quota(&descent, of_qos,
                         quota->scope == LSCHED_SCOPE_SCHEDULER ? READ_AS_IS : READ_TOTAL, &offers,
                         &level);
    }
    if (!points_are_none(offers) && !index->effort.failed)
        descend_within(&descent, account, offers, level);
}

void lsched__search_lacking(struct search *search, const struct quota *quota,
                            const struct taker *taker)
{
    LIST_FOR_EACH (struct subqueue, subqueue, &quota->subqueues, of_qos)
        search_under(search, quota, taker, &subqueue->root);
    LIST_FOR_EACH (struct account_node, account, &quota->filters, of_quota)
        search_under(search, quota, taker, account);
}

void lsched__search_lane(struct search *search, const struct lane *lane, int64_t priority,
                         const struct points *offers)
{
    const struct key before = {.major = (uint64_t)INT64_MAX - (uint64_t)priority};
    struct descent descent;

    if (begin_descent(&descent, search, lane->base.subqueue))
        descend_lane(&descent, &lane->base, offers, &before);
}

void lsched__offers_to_lane(struct index *index, const struct lane *lane, struct points *offers)
{
    FOR_EACH_BIT (view, start_views(index, lane->shard)) {
        const struct worker_tree *tree = worker_tree_get(index, lane->shard, view);

        if (tree != NULL)
            gather_offers(index, tree, &tree->root->frontier.whole, lane->base.subqueue, NULL,
                          offers);
    }
}
