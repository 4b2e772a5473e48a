#include "index/lanes.h"

#include "index/blocked_queues.h"
#include "index/forks.h"
#include "index/ranking.h"
#include "index/tree.h"

/* Its points are not passed up. */
static bool attach(struct index *index, struct account_node *parent, struct account_node *child)
{
    if (!lsched__forks_insert(index, parent, child->node))
        return false;
    child->parent = parent;
    child->subqueue = parent->subqueue;
    parent->children++;
    parent->sub_accounts += !child->is_lane;
    list_append(&child->quota->filters, &child->of_quota);
    return true;
}

static void detach(struct index *index, struct account_node *child)
{
    lsched__forks_remove(index, child->parent, child->node);
    child->parent->children--;
    child->parent->sub_accounts -= !child->is_lane;
    list_remove(&child->of_quota);
}

static bool account_node_init(struct index *index, struct shard *shard, struct account_node *made,
                              struct account *account, struct quota *quota)
{
    bool is_lane = quota->scope == LSCHED_SCOPE_QOS_ACCOUNT;
    const struct books *books = index->books;

    *made =
        (struct account_node){.account = account,
                              .share = !books->fair_share ? &books->root->own
                                       : is_lane          ? &account->own
                                                          : &account->whole,
                              .node = lsched__node_create(&shard->forest, false,
                                                          is_lane ? INNER_CHILDREN : FORK_CHILDREN),
                              .quota = quota,
                              .is_lane = is_lane,
                              .ranked_at = account->whole.child_changes};
    list_init(&made->of_quota);
    if (made->node == NULL)
        return false;
    made->node->account = made;
    /* A lane goes with its own account, which is older than those below. */
    made->node->low.serial = is_lane ? 0 : account->whole.age;
    return true;
}

/* Frees an account's node and its forks, which is all that is below it. */
static void free_forks(const struct forest *forest, struct node *node)
{
    for (uint32_t i = 0; i < node->count; i++) {
        if (node->slots[i].child != NULL)
            free_forks(forest, node->slots[i].child);
    }
    lsched__node_free(forest, node);
}

static void account_node_finish(struct index *index, const struct forest *forest,
                                struct account_node *account)
{
    list_remove(&account->of_quota);
    lsched__points_free(&index->effort, &account->filter);
    if (account->is_lane)
        lsched__tree_free(forest, account->node);
    else
        free_forks(forest, account->node);
}

static uint64_t subqueue_id(const struct shard *shard, const struct qos *apart, int32_t priority)
{
    return pair_id(shard, apart) + (uint64_t)priority;
}

static struct subqueue *subqueue_get(struct index *index, struct shard *shard, struct qos *apart,
                                     int32_t priority)
{
    struct account *root = index->books->root;
    struct subqueue *made;

    FOR_EACH_WITH_ID (struct subqueue, known, &index->subqueues,
                      subqueue_id(shard, apart, priority)) {
        if (known->shard == shard && known->qos == apart && known->priority == priority)
            return known;
    }
    if ((made = index_alloc(index, sizeof *made)) == NULL)
        return NULL;
    *made = (struct subqueue){.link.id = subqueue_id(shard, apart, priority),
                              .shard = shard,
                              .priority = priority,
                              .qos = apart};
    if (!account_node_init(index, shard, &made->root, root, &root->quota)) {
        lsched__free(index->effort.allocator, made);
        return NULL;
    }
    made->root.subqueue = made;
    made->root.node->fresh = &made->fresh;
    list_init(&made->open);
    list_init(&made->of_qos);
    list_append(&root->quota.filters, &made->root.of_quota);
    if (apart != NULL)
        list_append(&apart->quota.subqueues, &made->of_qos);
    lsched__ids_add(&index->subqueues, index->effort.allocator, &made->link);
    lsched__blocked_queue_refilter(index, &made->root);
    return made;
}

static void subqueue_free(struct index *index, struct subqueue *subqueue)
{
    account_node_finish(index, &subqueue->shard->forest, &subqueue->root);
    subqueue_close(subqueue);
    list_remove(&subqueue->of_qos);
    lsched__frontier_free(&index->effort, &subqueue->fresh);
    lsched__ids_remove(&index->subqueues, &subqueue->link);
    lsched__free(index->effort.allocator, subqueue);
}

static void account_node_free(struct index *index, struct account_node *account)
{
    account_node_finish(index, &account->subqueue->shard->forest, account);
    lsched__ids_remove(&index->accounts, &account->link);
    lsched__free(index->effort.allocator, account);
}

static struct account_node *account_node_get(struct index *index, struct subqueue *subqueue,
                                             struct account *account)
{
    struct account_node *parent, *made;

    if (account->parent == NULL)
        return &subqueue->root;
    if ((made = account_node_find(index, subqueue, account)) != NULL)
        return made;
    if ((parent = account_node_get(index, subqueue, account->parent)) == NULL ||
        (made = index_alloc(index, sizeof *made)) == NULL)
        return NULL;
    if (!account_node_init(index, subqueue->shard, made, account, &account->quota) ||
        !attach(index, parent, made)) {
        lsched__free(index->effort.allocator, made->node);
        lsched__free(index->effort.allocator, made);
        return NULL;
    }
    made->link.id = pair_id(subqueue, account);
    lsched__ids_add(&index->accounts, index->effort.allocator, &made->link);
    lsched__blocked_queue_refilter(index, made);
    return made;
}

/* A search for who lacks room in an inner limit must see what the QOS's limit blocks. */
static bool takes_the_qos_limit(const struct association *association)
{
    const struct qos *qos = association->qos;

    if (!qos->apart || !qos->is_small)
        return false;
    for (struct quota *const *quota = association->quotas; *quota != &qos->quota; quota++) {
        if (limit_restricts((*quota)->limit))
            return false;
    }
    return true;
}

static void hang_up(struct index *index, struct lane *lane)
{
    const struct forest *forest = &lane->shard->forest;
    struct qos *qos = lane->association->qos;
    bool is_filter = takes_the_qos_limit(lane->association);
    struct subqueue *subqueue =
        subqueue_get(index, lane->shard, qos->apart && !is_filter ? qos : NULL, qos->set.priority);
    struct account_node *parent =
        subqueue != NULL ? account_node_get(index, subqueue, lane->base.account) : NULL;
    struct node *node = lane->base.node;

    lane->base.quota = is_filter ? &qos->quota : &lane->association->quota;
    if (parent == NULL || !attach(index, parent, &lane->base))
        return;
    lsched__node_raise(forest, node->parent, node->ceiling); /* Even an empty lane has kept one. */
    if (lane->tasks > 0) {
        FOR_EACH_PART (part, &node->frontier, ALL_TAGS) {
            FOR_EACH_POINT (point, part, forest->width)
                lsched__node_add(forest, node->parent, point);
        }
        lsched__ranking_follow(node->parent, subqueue->root.node, true);
        subqueue_open(index, subqueue);
    }
    lsched__blocked_queue_refilter(index, &lane->base);
}

static void take_down(struct index *index, struct lane *lane)
{
    struct account_node *account = lane->base.parent;

    if (account == NULL)
        return; /* Memory ran out before it was hung up. */
    detach(index, &lane->base);
    lane->base.parent = NULL;
    lane->base.subqueue = NULL;
    for (struct account_node *parent; account->parent != NULL && account->children == 0;
         account = parent) {
        parent = account->parent;
        detach(index, account);
        account_node_free(index, account);
    }
    if (account->children == 0)
        subqueue_free(index, account->subqueue);
}

struct lane *lsched__lane_get(struct index *index, struct shard *shard,
                              struct association *association)
{
    struct lane *lane = lane_find(index, shard, association);

    if (lane != NULL || (lane = index_alloc(index, sizeof *lane)) == NULL)
        return lane;
    *lane = (struct lane){.shard = shard, .association = association};
    if (!account_node_init(index, shard, &lane->base, association->account, &association->quota)) {
        lsched__free(index->effort.allocator, lane);
        return NULL;
    }
    lane->base.link.id = pair_id(shard, association);
    lsched__ids_add(&index->lanes, index->effort.allocator, &lane->base.link);
    list_append(&association->lanes, &lane->of_association);
    shard->lanes++;
    hang_up(index, lane);
    return index->effort.failed ? NULL : lane;
}

static void lane_finish(struct index *index, struct lane *lane)
{
    account_node_finish(index, &lane->shard->forest, &lane->base);
    lane->shard->lanes--;
    list_remove(&lane->of_association);
    lsched__ids_remove(&index->lanes, &lane->base.link);
    lsched__free(index->effort.allocator, lane->sums);
    lsched__free(index->effort.allocator, lane);
}

void lsched__lane_free(struct index *index, struct lane *lane)
{
    take_down(index, lane);
    lane_finish(index, lane);
}

void lsched__lanes_take_down(struct index *index, const struct association *association)
{
    LIST_FOR_EACH (struct lane, lane, &association->lanes, of_association)
        take_down(index, lane);
}

void lsched__lanes_hang_up(struct index *index, const struct association *association)
{
    LIST_FOR_EACH (struct lane, lane, &association->lanes, of_association)
        hang_up(index, lane);
}

/* Leaves each account's forks with gaps where its children were, so that all can go in any order.
 */
static void cut_loose(const struct id_table *table)
{
    for (struct id_link *link = NULL; (link = lsched__ids_next(table, link)) != NULL;) {
        const struct node *node = ((struct account_node *)link)->node;

        if (node->parent != NULL)
            node->parent->slots[node_position(node)].child = NULL;
    }
}

#define FREE_ALL(type, table, free_one)                                                            \
    for (struct id_link *link = lsched__ids_next(table, NULL), *next; link != NULL; link = next) { \
        next = lsched__ids_next(table, link);                                                      \
        free_one(index, (type *)link);                                                             \
    }

void lsched__lanes_free_all(struct index *index)
{
    cut_loose(&index->lanes);
    cut_loose(&index->accounts);
    FREE_ALL(struct lane, &index->lanes, lane_finish)
    FREE_ALL(struct account_node, &index->accounts, account_node_free)
    FREE_ALL(struct subqueue, &index->subqueues, subqueue_free)
}
