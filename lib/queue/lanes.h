/* Where eligible tasks wait.
 *
 * Tasks of one QOS and selector form a cohort. Within it, a tree of members mirrors the accounts,
 * and each account's own tasks are a lane: a tree in rank order. Without fair share, only accounts
 * with a limit get members, and the others' tasks share the nearest lane above them.
 *
 * Sibling members stay in a fixed order, under forks if they are many, and each node points to its
 * best-ranked member. So a change in usage moves pointers and no frontier. */
#ifndef LSCHED_QUEUE_LANES_H
#define LSCHED_QUEUE_LANES_H

#include "queue/node.h"
#include "queue/queue.h"
#include "queue/rank.h"

enum {
    FORK_CHILDREN = 8
};

struct cohort {
    struct qos *qos;
    struct roster *roster;
    struct member *root;
    const struct member *only_lane; /* NULL once it has had a second. */
    struct list awake, in_roster, in_queue;
};

struct member {
    struct id_link link; /* Its id is a hash of the next two, and need not be unique. */
    struct cohort *cohort;
    struct share *share;

    struct member *parent;
    struct node *node;
    /* The limit that filters it, if any. For a root it is the QOS's, and there is no filter: many
     * cohorts may be under it, so it is applied when one is searched. */
    struct gate *gate;
    struct points filter;
    bool is_lane, has_forks;
    size_t users; /* Groups, or members below it. */
    size_t tasks;
    struct key first;   /* Of a lane's first task. */
    uint64_t ranked_at; /* Its share's count of changes when its forks were last put right. */
    struct list of_gate;
};

static inline void cohort_wake(struct queue *queue, struct cohort *cohort)
{
    list_append_once(&queue->awake, &cohort->awake);
}

/* For two of the `best` of one node's children. */
static inline bool member_before(const struct queue *queue, const struct member *a,
                                 const struct member *b)
{
    return queue->books->fair_share ? sibling_before(a->share, b->share)
                                    : key_before(&a->first, &b->first);
}

/* NULL if the cohort has nothing of that share. */
struct member *lsched__member_find(const struct queue *queue, struct cohort *cohort,
                                   struct share *share);

/* The group's lane, made if need be; NULL, with the forest failed, if memory ran out. */
struct member *lsched__lane_of(struct queue *queue, struct group *group);

/* Lets go of the lane of a group that has no tasks left. */
void lsched__lane_release(struct queue *queue, struct group *group);

void lsched__lanes_free(struct queue *queue);

#endif
