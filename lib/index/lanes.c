#include "index/lanes.h"

#include "index/blocked_queues.h"
#include "index/tree.h"
#include "index/worker_index.h"

static uint64_t member_id(const struct subqueue *subqueue, const struct share *share)
{
    return (uint64_t)ids_hash((uintptr_t)subqueue) + (uintptr_t)share;
}

static struct node *least_populated(const struct node *node)
{
    struct node *least = node->slots[0].child;

    for (uint32_t i = 1; i < node->count; i++) {
        if (node->slots[i].child->population < least->population)
            least = node->slots[i].child;
    }
    return least;
}

/* Puts a fork in the place of a member's node, with that node as its only child. */
static struct node *fork_at(struct queue *queue, struct node *node)
{
    struct node *fork = lsched__node_create(&queue->tasks, false, FORK_CHILDREN);

    if (fork == NULL)
        return NULL;
    node->parent->slots[node_position(node)].child = fork;
    fork->parent = node->parent;
    lsched__node_insert_child(fork, 0, node);
    lsched__node_recompute(&queue->tasks, fork);
    memcpy(fork->best, node->best, sizeof fork->best);
    return fork;
}

/* Hangs an empty node under a member, where the forks are shallowest. */
static bool attach(struct queue *queue, struct account_node *parent, struct node *node)
{
    struct node *at = parent->node;

    while (at->count == FORK_CHILDREN) {
        at = least_populated(at);
        if (at->member != NULL)
            at = fork_at(queue, at);
        if (at == NULL)
            return false;
        parent->has_forks = true;
    }
    lsched__node_insert_child(at, at->count, node);
    for (; at != parent->node; at = at->parent)
        at->population++;
    parent->users++;
    return true;
}

static void detach(struct queue *queue, struct node *node)
{
    struct node *at = node->parent;

    lsched__node_unlink(node);
    for (struct node *parent; at->member == NULL; at = parent) {
        parent = at->parent;
        if (--at->population == 0) {
            lsched__node_unlink(at);
            lsched__node_free(&queue->tasks, at);
        }
    }
}

static struct account_node *member_create(struct queue *queue, struct subqueue *subqueue,
                                          struct account_node *parent, struct share *share,
                                          struct quota *quota)
{
    const lsched_allocator *allocator = queue->tasks.allocator;
    struct account_node *member = lsched__alloc(allocator, sizeof *member);
    bool is_lane = share_is_own(share);
    uint16_t capacity = is_lane ? INNER_CHILDREN : FORK_CHILDREN;
    struct node *node = member != NULL ? lsched__node_create(&queue->tasks, false, capacity) : NULL;

    if (node == NULL || (parent != NULL && !attach(queue, parent, node))) {
        lsched__free(allocator, node);
        lsched__free(allocator, member);
        queue->tasks.failed = true;
        return NULL;
    }
    *member = (struct account_node){.subqueue = subqueue,
                                    .share = share,
                                    .parent = parent,
                                    .node = node,
                                    .quota = quota,
                                    .is_lane = is_lane};
    node->member = member;
    member->ranked_at = share->child_changes;
    list_init(&member->of_quota);
    if (quota != NULL)
        list_append(&quota->members, &member->of_quota);
    if (quota != NULL && parent != NULL)
        lsched__blocked_queue_refilter(queue, member);

    member->link.id = member_id(subqueue, share);
    lsched__ids_add(&queue->members, allocator, &member->link);
    return member;
}

/* Frees a member's node, all below it, and their members. */
static void free_subtree(struct queue *queue, struct node *node)
{
    struct account_node *member = node->member;

    if (member != NULL && member->is_lane) {
        lsched__tree_free(&queue->tasks, node);
    } else {
        for (uint32_t i = 0; i < node->count; i++)
            free_subtree(queue, node->slots[i].child);
        lsched__node_free(&queue->tasks, node);
    }
    if (member != NULL) {
        lsched__ids_remove(&queue->members, &member->link);
        list_remove(&member->of_quota);
        lsched__points_free(&queue->tasks, &member->filter);
        lsched__free(queue->tasks.allocator, member);
    }
}

static void subqueue_free(struct queue *queue, struct subqueue *subqueue)
{
    list_remove(&subqueue->awake);
    list_remove(&subqueue->in_worker_index);
    list_remove(&subqueue->in_queue);
    lsched__free(queue->tasks.allocator, subqueue);
}

static struct subqueue *subqueue_get(struct queue *queue, struct qos *qos,
                                     struct selector *selector)
{
    struct worker_index *worker_index = lsched__worker_index_get(queue, selector);
    struct subqueue *subqueue;

    if (worker_index == NULL)
        return NULL;
    LIST_FOR_EACH (struct subqueue, known, &worker_index->subqueues, in_worker_index) {
        if (known->qos == qos)
            return known;
    }

    subqueue = lsched__alloc(queue->tasks.allocator, sizeof *subqueue);
    if (subqueue == NULL) {
        queue->tasks.failed = true;
        return NULL;
    }
    *subqueue = (struct subqueue){.qos = qos, .worker_index = worker_index};
    subqueue->root = member_create(queue, subqueue, NULL, &queue->books->root->whole, &qos->quota);
    if (subqueue->root == NULL) {
        lsched__free(queue->tasks.allocator, subqueue);
        return NULL;
    }
    list_init(&subqueue->awake);
    list_append(&worker_index->subqueues, &subqueue->in_worker_index);
    list_append(&queue->subqueues, &subqueue->in_queue);
    return subqueue;
}

struct account_node *lsched__member_find(const struct queue *queue, struct subqueue *subqueue,
                                         struct share *share)
{
    const struct id_table *table = &queue->members;
    struct id_link *link = *ids_bucket(table, ids_index(table, member_id(subqueue, share)));

    for (; link != NULL; link = link->next) {
        struct account_node *member = CONTAINER_OF(link, struct account_node, link);

        if (member->share == share && member->subqueue == subqueue)
            return member;
    }
    return NULL;
}

/* The account, or else the nearest above it, that needs a member of its own. */
static struct account *set_apart(const struct queue *queue, struct account *account)
{
    while (!queue->books->fair_share && account->parent != NULL &&
           !limit_restricts(&account->limit))
        account = account->parent;
    return account;
}

static struct account_node *member_above(struct queue *queue, struct subqueue *subqueue,
                                         struct account *account)
{
    struct account_node *member, *parent;

    account = set_apart(queue, account);
    if (account->parent == NULL)
        return subqueue->root;
    member = lsched__member_find(queue, subqueue, &account->whole);
    if (member != NULL)
        return member;
    parent = member_above(queue, subqueue, account->parent);
    return parent ? member_create(queue, subqueue, parent, &account->whole, &account->quota) : NULL;
}

struct account_node *lsched__lane_of(struct queue *queue, struct task_class *class)
{
    bool own_lane = queue->books->fair_share || limit_restricts(&class->qos->set.per_account);
    struct account *account = own_lane ? class->account : set_apart(queue, class->account);
    struct subqueue *subqueue = subqueue_get(queue, class->qos, class->selector);
    struct account_node *lane =
        subqueue != NULL ? lsched__member_find(queue, subqueue, &account->own) : NULL;

    if (subqueue != NULL && lane == NULL) {
        bool is_first = subqueue->root->users == 0;
        struct account_node *parent = member_above(queue, subqueue, account);

        if (parent != NULL)
            lane = member_create(queue, subqueue, parent, &account->own,
                                 own_lane ? &class->association->quota : NULL);
        subqueue->only_lane = is_first ? lane : NULL;
    }
    if (lane != NULL)
        lane->users++;
    class->lane = lane;
    return lane;
}

void lsched__lane_release(struct queue *queue, struct task_class *class)
{
    for (struct account_node *member = class->lane, *parent; member != NULL && --member->users == 0;
         member = parent) {
        parent = member->parent;
        if (parent != NULL)
            detach(queue, member->node);
        else
            subqueue_free(queue, member->subqueue);
        free_subtree(queue, member->node);
    }
    class->lane = NULL;
}

void lsched__lanes_free(struct queue *queue)
{
    LIST_FOR_EACH (struct subqueue, subqueue, &queue->subqueues, in_queue) {
        free_subtree(queue, subqueue->root->node);
        subqueue_free(queue, subqueue);
    }
    for (struct task_class *class = queue->books->classes; class != NULL; class = class->hh.next)
        class->lane = NULL;
}
