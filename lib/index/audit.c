#include "index/audit.h"

#include "index/account_node.h"
#include "index/ranking.h"
#include "index/shard.h"
#include "index/tree.h"
#include "index/worker_index.h"
#include "model/audit.h"

#include <inttypes.h>

struct index_audit {
    const struct index *index;
    bool is_fresh;
    size_t tasks;
};

/* The tags under which a node's contents have a point with these amounts. */
static int64_t tags_below(const struct node *node, const int64_t *point, size_t width)
{
    int64_t tags = 0;

    for (uint32_t run = 0; run < node_runs(node); run++) {
        FOR_EACH_POINT (other, node_run(node, run, point[TAGS]), width)
            tags |= point_equals(other, point, width) ? other[TAGS] : 0;
    }
    return tags;
}

static bool frontier_covers(const struct node *node, const struct points *points, size_t width)
{
    FOR_EACH_POINT (point, points, width) {
        if (node_passes(node, point, width) &&
            tags_undominated(frontier_part(&node->frontier, point[TAGS]), point, point[TAGS],
                             width) != 0)
            return false;
    }
    return true;
}

static bool part_is_needed(const struct node *node, const struct points *part, size_t width)
{
    FOR_EACH_POINT (point, part, width) {
        if (point[TAGS] == 0 || frontier_part(&node->frontier, point[TAGS]) != part ||
            (point[TAGS] & ~tags_below(node, point, width)) != 0 ||
            !node_passes(node, point, width))
            return false;
        FOR_EACH_POINT (other, part, width) {
            if (other != point && point_fits(other, point, width))
                return false;
        }
    }
    return true;
}

static bool frontier_is_exact(const struct node *node, size_t width)
{
    bool is_exact = frontier_covers(node, &node->points, width);

    for (uint32_t i = 0; i < node->count && !node->is_leaf; i++) {
        FOR_EACH_PART (part, &node->slots[i].child->frontier, ALL_TAGS)
            is_exact &= frontier_covers(node, part, width);
    }
    FOR_EACH_PART (part, &node->frontier, ALL_TAGS)
        is_exact &= part_is_needed(node, part, width);
    for (uint64_t tag = 1; node->frontier.parts != NULL && tag != 0; tag <<= 1)
        is_exact &= points_are_none(frontier_part(&node->frontier, (int64_t)tag)) ==
                    (((uint64_t)node->frontier.part_tags & tag) == 0);
    return is_exact;
}

/* A walk over one tree, in order. */
struct tree_walk {
    size_t width;
    size_t items;
    struct key floor; /* Nothing from here on may be before it. */
};

static lsched_status check_tree(struct tree_walk *walk, const struct node *node,
                                lsched_error *error)
{
    AUDIT(frontier_is_exact(node, walk->width), "a frontier in a tree is wrong");
    for (uint32_t i = 0; i < node->count && node->is_leaf; i++) {
        const struct ranked *item = node->slots[i].item;

        AUDIT(item->leaf == node && !key_before(&item->key, &walk->floor),
              "a leaf is out of order");
        AUDIT(point_within(node->points.start + i * walk->width, node->ceiling, walk->width),
              "a leaf's ceiling is too low");
        walk->floor = item->key;
        walk->items++;
    }
    for (uint32_t i = 0; i < node->count && !node->is_leaf; i++) {
        const struct node *child = node->slots[i].child;

        AUDIT(child->parent == node && (i == 0 || key_before(&walk->floor, &child->low)),
              "a tree is out of order");
        AUDIT(point_within(child->ceiling, node->ceiling, walk->width), "a ceiling is too low");
        if (i > 0)
            walk->floor = child->low;
        LSCHED_TRY(check_tree(walk, child, error));
    }
    return LSCHED_OK;
}

/* A window for short tasks may have shrunk since the filter was made. */
static bool filter_is_right(const struct index *index, const struct account_node *account)
{
    enum {
        MOST_OFFERS = 4
    };
    const struct subqueue *subqueue = account->subqueue;
    const struct layout *layout = &subqueue->shard->layout;
    int64_t room[MOST_OFFERS * MAX_WIDTH];
    struct points offers = {room, room, room + MOST_OFFERS * layout->width};

    if (account->parent == NULL || (subqueue->shard->kind & SHARD_PARKED) != 0)
        return account->node->filter == NULL;
    if (!limit_restricts(account->quota->limit) || account->node->filter == NULL)
        return !limit_restricts(account->quota->limit) && account->node->filter == NULL;

    index->offerer.quota_offers(index->offerer.context, account->quota, subqueue->priority,
                                subqueue->shard, READ_TO_START, &offers);
    FOR_EACH_POINT (offer, &offers, layout->width) {
        if (!fits_some_offer(offer, &account->filter, layout->width))
            return false;
    }
    FOR_EACH_POINT (offer, &account->filter, layout->width) {
        if ((layout->place[TIME] == 0 || offer[layout->place[TIME]] == ENDLESS) &&
            !fits_some_offer(offer, &offers, layout->width))
            return false;
    }
    return true;
}

static bool best_is_right(const struct node *node)
{
    const struct node *above = node;

    if (node->account != NULL)
        return node->best == (frontier_is_empty(&node->frontier) ? NULL : node->account->share);
    while (above->account == NULL)
        above = above->parent;
    return ranking_is_behind(above->account) || node->best == lsched__best_below(node);
}

static void add_requests(const struct node *node, u128 *sums)
{
    for (uint32_t i = 0; i < node->count && !node->is_leaf; i++)
        add_requests(node->slots[i].child, sums);
    for (uint32_t i = 0; i < node->count && node->is_leaf; i++) {
        const struct task *task = CONTAINER_OF(node->slots[i].item, struct task, rank);

        FOR_EACH_BIT (r, task->nonzero)
            sums[r] += widen(task_amount(task, r));
    }
}

static bool sums_are_right(const struct lane *lane)
{
    u128 sums[LSCHED_MAX_RESOURCES] = {0};

    if (lane->sums == NULL)
        return true;
    add_requests(lane->base.node, sums);
    return memcmp(sums, lane->sums, sizeof sums) == 0;
}

/* For the node of an account, a fork or a lane. */
static lsched_status check_lanes(struct index_audit *audit, const struct node *node, size_t width,
                                 lsched_error *error)
{
    const struct account_node *account = node->account;
    struct tree_walk walk = {.width = width};

    AUDIT(best_is_right(node), "a node points to the wrong best account");
    AUDIT(account == NULL || !audit->is_fresh || filter_is_right(audit->index, account),
          "a limit's filter is out of date");
    if (account != NULL && account->is_lane) {
        LSCHED_TRY(check_tree(&walk, node, error));
        AUDIT(((const struct lane *)account)->tasks == walk.items,
              "a lane's count of tasks is wrong");
        AUDIT(sums_are_right((const struct lane *)account), "a lane's sums of demand are wrong");
        audit->tasks += walk.items;
        return LSCHED_OK;
    }
    AUDIT(frontier_is_exact(node, width), "an account's frontier is wrong");
    for (uint32_t i = 0; i < node->count; i++) {
        AUDIT(point_within(node->slots[i].child->ceiling, node->ceiling, width),
              "an account's ceiling is too low");
        LSCHED_TRY(check_lanes(audit, node->slots[i].child, width, error));
    }
    return LSCHED_OK;
}

static bool some_worker_offers(const struct index *index, const struct subqueue *subqueue,
                               const int64_t *point)
{
    const struct shard *shard = subqueue->shard;
    int64_t offer[MAX_WIDTH];

    /* Its other trees may not have been made. */
    if (list_is_empty(&shard->trees[VIEW_ROOM]->entries))
        return false;
    FOR_EACH_BIT (view, start_views(index, shard)) {
        const struct worker_tree *tree = shard->trees[view];

        if (tree == NULL || !list_is_empty(&tree->stale_entries))
            return true;
        FOR_EACH_POINT (room, &tree->root->frontier.whole, tree->forest.width) {
            if (worker_point_as_offer(tree, room, subqueue->priority, index->books->now, offer) &&
                point_fits(point, offer, shard->forest.width))
                return true;
        }
    }
    return false;
}

static bool sleeps_soundly(const struct index *index, const struct subqueue *subqueue)
{
    const struct account_node *root = &subqueue->root;
    const struct shard *shard = subqueue->shard;

    FOR_EACH_PART (part, &root->node->frontier, ALL_TAGS)
        FOR_EACH_POINT (point, part, shard->forest.width) {
            if (root->is_limited && !fits_some_offer(point, &root->filter, shard->forest.width))
                continue;
            if (list_is_empty(&subqueue->open) ||
                ((shard->kind & SHARD_PARKED) == 0 && list_is_empty(&shard->awake) &&
                 some_worker_offers(index, subqueue, point)))
                return false;
        }
    return true;
}

static int64_t tags_that_admit(const struct index *index, const struct shard *shard,
                               const struct worker *worker)
{
    int64_t tags = 0;

    FOR_EACH_TAG (tag, shard, shard->used_tags)
        tags |= lsched__selector_admits(index->books, tag->selector, worker) ? tag->bit : 0;
    return tags;
}

static bool entry_is_right(const struct index *index, struct worker_entry *entry)
{
    int64_t points[MAX_WORKER_OFFERS][MAX_WIDTH];
    struct key key;
    size_t count = lsched__worker_entry_points(index, entry, &key, points);

    for (size_t i = 0; i < MAX_WORKER_OFFERS; i++) {
        const struct listing *listing = entry_listing(entry, i);

        key.serial = i;
        if (i < count ? listing == NULL || !lsched__tree_holds(&entry->tree->forest, &listing->rank,
                                                               &key, points[i])
                      : listing != NULL && listing->rank.leaf != NULL)
            return false;
    }
    return true;
}

static lsched_status check_worker_tree(const struct index_audit *audit,
                                       const struct worker_tree *tree, lsched_error *error)
{
    const struct index *index = audit->index;
    size_t missing = 0;

    LSCHED_TRY(check_tree(&(struct tree_walk){.width = tree->forest.width}, tree->root, error));
    LIST_FOR_EACH (struct worker, worker, &index->books->workers_by_age, by_age)
        missing += tags_that_admit(index, tree->shard, worker) != 0;
    LIST_FOR_EACH (struct worker_entry, entry, &tree->entries, of_tree) {
        AUDIT(
            entry->tags == tags_that_admit(index, tree->shard, entry->first.worker) &&
                (!audit->is_fresh || !list_is_empty(&entry->stale) || entry_is_right(index, entry)),
            "worker %" PRIu64 " is indexed wrongly", entry->first.worker->link.id);
        missing--;
    }
    AUDIT(missing == 0, "%zu workers are missing from the index", missing);
    return LSCHED_OK;
}

lsched_status lsched__index_audit(const struct index *index, size_t task_count, bool is_fresh,
                                  lsched_error *error)
{
    struct index_audit audit = {index, is_fresh, 0};

    FOR_EACH_SHARD (shard, index) {
        for (enum view view = 0; view < VIEWS; view++) {
            if (shard->trees[view] != NULL)
                LSCHED_TRY(check_worker_tree(&audit, shard->trees[view], error));
        }
    }
    for (const struct id_link *link = NULL;
         (link = lsched__ids_next(&index->subqueues, link)) != NULL;) {
        const struct subqueue *subqueue = (const struct subqueue *)link;

        LSCHED_TRY(check_lanes(&audit, subqueue->root.node, subqueue->shard->forest.width, error));
        AUDIT(!is_fresh || sleeps_soundly(index, subqueue),
              "tasks of QOS priority %" PRId32 " sleep though a worker has room",
              subqueue->priority);
    }
    AUDIT(audit.tasks == task_count, "the index has %zu tasks instead of %zu", audit.tasks,
          task_count);
    return LSCHED_OK;
}
