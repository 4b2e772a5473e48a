#include "queue/lanes.h"

#include "queue/blocked_queues.h"
#include "queue/roster.h"
#include "queue/tree.h"

static uint64_t member_id(const struct cohort *cohort, const struct share *share)
{
    return (uint64_t)ids_hash((uintptr_t)cohort) + (uintptr_t)share;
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
static bool attach(struct queue *queue, struct member *parent, struct node *node)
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

static struct member *member_create(struct queue *queue, struct cohort *cohort,
                                    struct member *parent, struct share *share, struct gate *gate)
{
    const lsched_allocator *allocator = queue->tasks.allocator;
    struct member *member = lsched__alloc(allocator, sizeof *member);
    bool is_lane = share_is_own(share);
    uint16_t capacity = is_lane ? INNER_CHILDREN : FORK_CHILDREN;
    struct node *node = member != NULL ? lsched__node_create(&queue->tasks, false, capacity) : NULL;

    if (node == NULL || (parent != NULL && !attach(queue, parent, node))) {
        lsched__free(allocator, node);
        lsched__free(allocator, member);
        queue->tasks.failed = true;
        return NULL;
    }
    *member = (struct member){.cohort = cohort,
                              .share = share,
                              .parent = parent,
                              .node = node,
                              .gate = gate,
                              .is_lane = is_lane};
    node->member = member;
    member->ranked_at = share->child_changes;
    list_init(&member->of_gate);
    if (gate != NULL)
        list_append(&gate->members, &member->of_gate);
    if (gate != NULL && parent != NULL)
        lsched__blocked_queue_refilter(queue, member);

    member->link.id = member_id(cohort, share);
    lsched__ids_add(&queue->members, allocator, &member->link);
    return member;
}

/* Frees a member's node, all below it, and their members. */
static void free_subtree(struct queue *queue, struct node *node)
{
    struct member *member = node->member;

    if (member != NULL && member->is_lane) {
        lsched__tree_free(&queue->tasks, node);
    } else {
        for (uint32_t i = 0; i < node->count; i++)
            free_subtree(queue, node->slots[i].child);
        lsched__node_free(&queue->tasks, node);
    }
    if (member != NULL) {
        lsched__ids_remove(&queue->members, &member->link);
        list_remove(&member->of_gate);
        lsched__points_free(&queue->tasks, &member->filter);
        lsched__free(queue->tasks.allocator, member);
    }
}

static void cohort_free(struct queue *queue, struct cohort *cohort)
{
    list_remove(&cohort->awake);
    list_remove(&cohort->in_roster);
    list_remove(&cohort->in_queue);
    lsched__free(queue->tasks.allocator, cohort);
}

static struct cohort *cohort_get(struct queue *queue, struct qos *qos, struct selector *selector)
{
    struct roster *roster = lsched__roster_get(queue, selector);
    struct cohort *cohort;

    if (roster == NULL)
        return NULL;
    LIST_FOR_EACH (struct cohort, known, &roster->cohorts, in_roster) {
        if (known->qos == qos)
            return known;
    }

    cohort = lsched__alloc(queue->tasks.allocator, sizeof *cohort);
    if (cohort == NULL) {
        queue->tasks.failed = true;
        return NULL;
    }
    *cohort = (struct cohort){.qos = qos, .roster = roster};
    cohort->root = member_create(queue, cohort, NULL, &queue->books->root->whole, &qos->gate);
    if (cohort->root == NULL) {
        lsched__free(queue->tasks.allocator, cohort);
        return NULL;
    }
    list_init(&cohort->awake);
    list_append(&roster->cohorts, &cohort->in_roster);
    list_append(&queue->cohorts, &cohort->in_queue);
    return cohort;
}

struct member *lsched__member_find(const struct queue *queue, struct cohort *cohort,
                                   struct share *share)
{
    const struct id_table *table = &queue->members;
    struct id_link *link = *ids_bucket(table, ids_index(table, member_id(cohort, share)));

    for (; link != NULL; link = link->next) {
        struct member *member = CONTAINER_OF(link, struct member, link);

        if (member->share == share && member->cohort == cohort)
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

static struct member *member_above(struct queue *queue, struct cohort *cohort,
                                   struct account *account)
{
    struct member *member, *parent;

    account = set_apart(queue, account);
    if (account->parent == NULL)
        return cohort->root;
    member = lsched__member_find(queue, cohort, &account->whole);
    if (member != NULL)
        return member;
    parent = member_above(queue, cohort, account->parent);
    return parent ? member_create(queue, cohort, parent, &account->whole, &account->gate) : NULL;
}

struct member *lsched__lane_of(struct queue *queue, struct group *group)
{
    bool own_lane = queue->books->fair_share || limit_restricts(&group->qos->set.per_account);
    struct account *account = own_lane ? group->account : set_apart(queue, group->account);
    struct cohort *cohort = cohort_get(queue, group->qos, group->selector);
    struct member *lane = cohort != NULL ? lsched__member_find(queue, cohort, &account->own) : NULL;

    if (cohort != NULL && lane == NULL) {
        bool is_first = cohort->root->users == 0;
        struct member *parent = member_above(queue, cohort, account);

        if (parent != NULL)
            lane = member_create(queue, cohort, parent, &account->own,
                                 own_lane ? &group->tenancy->gate : NULL);
        cohort->only_lane = is_first ? lane : NULL;
    }
    if (lane != NULL)
        lane->users++;
    group->lane = lane;
    return lane;
}

void lsched__lane_release(struct queue *queue, struct group *group)
{
    for (struct member *member = group->lane, *parent; member != NULL && --member->users == 0;
         member = parent) {
        parent = member->parent;
        if (parent != NULL)
            detach(queue, member->node);
        else
            cohort_free(queue, member->cohort);
        free_subtree(queue, member->node);
    }
    group->lane = NULL;
}

void lsched__lanes_free(struct queue *queue)
{
    LIST_FOR_EACH (struct cohort, cohort, &queue->cohorts, in_queue) {
        free_subtree(queue, cohort->root->node);
        cohort_free(queue, cohort);
    }
    for (struct group *group = queue->books->groups; group != NULL; group = group->hh.next)
        group->lane = NULL;
}
