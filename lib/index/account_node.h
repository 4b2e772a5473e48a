/* The records of the tree of tasks, which lanes.c builds, ranking.c orders and blocked_queues.c
 * filters.
 *
 * A subqueue holds a shard's tasks of one QOS priority. Within it, a tree of account nodes mirrors
 * the accounts, down to a lane for each association. Siblings stay in a fixed order, under *forks*
 * if they are many, so that a change in usage moves no frontier. */
#ifndef LSCHED_INDEX_ACCOUNT_NODE_H
#define LSCHED_INDEX_ACCOUNT_NODE_H

#include "index/index.h"

enum {
    FORK_CHILDREN = 12
};

struct account_node {
    struct id_link link;
    struct subqueue *subqueue; /* NULL for a lane that is being moved. */
    struct account *account;
    const struct share *share; /* What it ranks by. Without fair share, one for all. */
    struct account_node *parent;
    struct node *node;
    struct quota *quota;
    struct points filter; /* What the quota offers, if `is_limited`. */
    struct list of_quota;
    bool is_lane, is_limited, has_forks;
    size_t children, sub_accounts;
    uint64_t ranked_at; /* Its share's count of changes when its forks were last put right. */
};

struct lane {
    struct account_node base;
    struct shard *shard;
    struct association *association;
    size_t tasks;
    size_t classes; /* That remember it. */
    u128 *sums;     /* Of its tasks' requests, by resource; NULL until they are asked for. */
    struct list of_association;
};

/* The limits above its root, of the QOS and of the shared resources, are applied when it is
 * searched: they hide and show too much at a time to cut the frontier by them. A QOS whose limit
 * has room for any of its tasks needs no filter, and shares the subqueue of its priority. Any other
 * is set *apart*, unless it is so small that its limit can be the filter of each of its lanes. */
struct subqueue {
    struct id_link link;
    struct account_node root; /* Its quota is that of the shared resources. */
    struct shard *shard;
    int32_t priority;
    struct qos *qos; /* If that is set apart; else NULL. */
    struct frontier fresh;
    int64_t passed_last; /* A hint: the tag of the point that was last seen to pass its limits. */
    struct list open, of_qos;
};

static inline struct account_node *account_node_find(const struct index *index,
                                                     const struct subqueue *subqueue,
                                                     const struct account *account)
{
    FOR_EACH_WITH_ID (struct account_node, known, &index->accounts, pair_id(subqueue, account)) {
        if (known->account == account && known->subqueue == subqueue)
            return known;
    }
    return NULL;
}

static inline struct lane *lane_find(const struct index *index, const struct shard *shard,
                                     const struct association *association)
{
    FOR_EACH_WITH_ID (struct lane, known, &index->lanes, pair_id(shard, association)) {
        if (known->association == association && known->shard == shard)
            return known;
    }
    return NULL;
}

/* Of a task that is in the index. */
static inline struct lane *lane_of(const struct task *task)
{
    const struct node *top = task->rank.leaf->parent;

    while (top->account == NULL)
        top = top->parent;
    return (struct lane *)top->account;
}

/* After something new has come to the subqueue's frontier, or passes its limits. */
static inline void subqueue_open(struct index *index, struct subqueue *subqueue)
{
    struct shard *shard = subqueue->shard;

    if (list_is_empty(&subqueue->open)) {
        struct list *next = shard->open.next;

        while (next != &shard->open &&
               CONTAINER_OF(next, struct subqueue, open)->priority > subqueue->priority)
            next = next->next;
        list_append(next, &subqueue->open);
        if ((shard->kind & SHARD_PARKED) == 0)
            list_append_once(&index->with_open, &shard->with_open);
    }
    shard_wake(index, shard);
}

static inline void subqueue_close(struct subqueue *subqueue)
{
    list_remove(&subqueue->open);
    frontier_clear(&subqueue->fresh);
    if (list_is_empty(&subqueue->shard->open))
        list_remove(&subqueue->shard->with_open);
}

#endif
