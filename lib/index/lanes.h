/* Where eligible tasks wait.
 *
 * Tasks of one QOS and selector form a subqueue. Within it, a tree of members mirrors the accounts,
 * and each account's own tasks are a lane: a tree in rank order. Without fair share, only accounts
 * with a limit get members, and the others' tasks share the nearest lane above them.
 *
 * Sibling members stay in a fixed order, under forks if they are many, and each node points to its
 * best-ranked member. So a change in usage moves pointers and no frontier. */
#ifndef LSCHED_INDEX_LANES_H
#define LSCHED_INDEX_LANES_H

#include "index/node.h"
#include "index/queue.h"
#include "model/rank.h"

enum {
    FORK_CHILDREN = 8
};

struct subqueue {
    struct qos *qos;
    struct worker_index *worker_index;
    struct account_node *root;
    const struct account_node *only_lane; /* NULL once it has had a second. */
    struct list awake, in_worker_index, in_queue;
};

struct account_node {
    struct id_link link; /* Its id is a hash of the next two, and need not be unique. */
    struct subqueue *subqueue;
    struct share *share;

    struct account_node *parent;
    struct node *node;
    /* The limit that filters it, if any. For a root it is the QOS's, and there is no filter: many
     * subqueues may be under it, so it is applied when one is searched. */
    struct quota *quota;
    struct points filter;
    bool is_lane, has_forks;
    size_t users; /* Groups, or members below it. */
    size_t tasks;
    struct key first;   /* Of a lane's first task. */
    uint64_t ranked_at; /* Its share's count of changes when its forks were last put right. */
    struct list of_quota;
};

static inline void subqueue_wake(struct queue *queue, struct subqueue *subqueue)
{
    list_append_once(&queue->awake, &subqueue->awake);
}

/* For two of the `best` of one node's children. */
static inline bool member_before(const struct queue *queue, const struct account_node *a,
                                 const struct account_node *b)
{
    return queue->books->fair_share ? sibling_before(a->share, b->share)
                                    : key_before(&a->first, &b->first);
}

/* NULL if the subqueue has nothing of that share. */
struct account_node *lsched__member_find(const struct queue *queue, struct subqueue *subqueue,
                                         struct share *share);

/* The class's lane, made if need be; NULL, with the forest failed, if memory ran out. */
struct account_node *lsched__lane_of(struct queue *queue, struct task_class *class);

/* Lets go of the lane of a class that has no tasks left. */
void lsched__lane_release(struct queue *queue, struct task_class *class);

void lsched__lanes_free(struct queue *queue);

#endif
