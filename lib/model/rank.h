/* Which of two tasks goes first. */
#ifndef LSCHED_MODEL_RANK_H
#define LSCHED_MODEL_RANK_H

#include "model/task.h"

/* For two children of one account. */
static inline bool sibling_before(const struct share *a, const struct share *b)
{
    if (a->coarse != b->coarse)
        return a->coarse < b->coarse;

    u128 x = a->score, y = b->score;
    if (a->shares != b->shares) {
        x *= b->shares;
        y *= a->shares;
    }
    return x != y ? x < y : a->age < b->age;
}

/* Moves the shares of two different accounts' tasks up to where their paths part. */
static inline void climb_to_siblings(const struct share **a, const struct share **b)
{
    while ((*a)->depth > (*b)->depth)
        *a = (*a)->parent;
    while ((*b)->depth > (*a)->depth)
        *b = (*b)->parent;
    while ((*a)->parent != (*b)->parent) {
        *a = (*a)->parent;
        *b = (*b)->parent;
    }
}

static inline int32_t task_qos_priority(const struct task *task)
{
    return task->class->qos->set.priority;
}

/* For tasks that have not ended. */
static inline bool task_before(const struct books *books, const struct task *a,
                               const struct task *b)
{
    const struct share *x = &a->class->account->own, *y = &b->class->account->own;

    if (task_qos_priority(a) != task_qos_priority(b))
        return task_qos_priority(a) > task_qos_priority(b);
    if (books->fair_share && x != y) {
        climb_to_siblings(&x, &y);
        return sibling_before(x, y);
    }
    return key_before(&a->rank.key, &b->rank.key);
}

/* The tasks whose priorities can be compared with this one's are its *peers*: those of its account,
 * or without fair share all tasks. This is the account that keeps their records. */
static inline struct account *peers_of(const struct books *books, const struct task *task)
{
    return books->fair_share ? task->class->account : books->root;
}

/* Whether `a` goes before `b` by a priority that someone chose, as opposed to usage or age. */
static inline bool task_outranks(const struct books *books, const struct task *a,
                                 const struct task *b)
{
    if (task_qos_priority(a) != task_qos_priority(b))
        return task_qos_priority(a) > task_qos_priority(b);
    return task_priority(a) > task_priority(b) && peers_of(books, a) == peers_of(books, b);
}

/* The child of `parent` that `share` is or is below; NULL if it is not below `parent`. */
static inline const struct share *branch_towards(const struct share *parent,
                                                 const struct share *share)
{
    while (share->depth > parent->depth + 1)
        share = share->parent;
    return share->parent == parent ? share : NULL;
}

#endif
