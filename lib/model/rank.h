/* Which of two tasks goes first. */
#ifndef LSCHED_MODEL_RANK_H
#define LSCHED_MODEL_RANK_H

#include "model/task.h"

/* For two children of one account. */
static inline bool sibling_before(const struct share *a, const struct share *b)
{
    u128 x = a->score, y = b->score;

    if (a->shares != b->shares) {
        x *= b->shares;
        y *= a->shares;
    }
    return x != y ? x < y : a->age < b->age;
}

/* Negative if `a` goes first and positive if `b` does; 0 if one is the other or above it. */
static inline int share_order(const struct share *a, const struct share *b)
{
    while (a->depth > b->depth)
        a = a->parent;
    while (b->depth > a->depth)
        b = b->parent;
    if (a == b)
        return 0;
    while (a->parent != b->parent) {
        a = a->parent;
        b = b->parent;
    }
    return sibling_before(a, b) ? -1 : 1;
}

static inline int32_t task_qos_priority(const struct task *task)
{
    return task->class->qos->set.priority;
}

/* For tasks that have not ended. */
static inline bool task_before(const struct books *books, const struct task *a,
                               const struct task *b)
{
    const struct account *x = a->class->account, *y = b->class->account;

    if (task_qos_priority(a) != task_qos_priority(b))
        return task_qos_priority(a) > task_qos_priority(b);
    if (books->fair_share && x != y)
        return share_order(&x->own, &y->own) < 0;
    return key_before(&a->rank.key, &b->rank.key);
}

#endif
