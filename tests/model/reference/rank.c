/* "Rank": which of two tasks goes first. */
#include "model/reference/reference.h"

bool has_fair_share(const struct reference *ref)
{
    return !(ref->options.flags & LSCHED_OPT_NO_FAIR_SHARE);
}

bool are_peers(const struct reference *ref, const struct task *a, const struct task *b)
{
    return !has_fair_share(ref) || a->account == b->account;
}

struct branch branch_of(const struct reference *ref, const struct account *account,
                        const struct account *other)
{
    if (is_within(other, account))
        return (struct branch){account, score_of(&account->own), 1, 0};
    while (!is_within(other, account->parent))
        account = account->parent;
    return (struct branch){account, score_of(&account->subtree), account->shares,
                           account - ref->accounts};
}

static bool has_better_share(const struct reference *ref, const struct account *a,
                             const struct account *b)
{
    struct branch mine = branch_of(ref, a, b), theirs = branch_of(ref, b, a);

    if (mine.score * theirs.shares != theirs.score * mine.shares)
        return mine.score * theirs.shares < theirs.score * mine.shares;
    return mine.age < theirs.age;
}

int64_t turn_of(const struct reference *ref, const struct task *task)
{
    u128 all_cores = 0, part = (u128)1 << 32, root = 0;

    if (!(ref->options.flags & LSCHED_OPT_SHORT_FIRST))
        return 0;
    EACH_WORKER (ref, worker)
        all_cores += (uint64_t)worker->total[CORES];
    if (all_cores != 0 && (u128)task->request[CORES] < all_cores)
        part = part * (uint64_t)task->request[CORES] / all_cores;
    for (u128 step = 1 << 16; step != 0; step /= 2)
        root += (root + step) * (root + step) <= part ? step : 0;

    u128 delay = 32 * (u128)time_limit_of(task) * root >> 16;
    return ref->now +
           (time_limit_of(task) != 0 && delay < LSCHED_DAY ? (int64_t)delay : LSCHED_DAY);
}

bool ranks_before(const struct reference *ref, const struct task *a, const struct task *b)
{
    if (a->qos->priority != b->qos->priority)
        return a->qos->priority > b->qos->priority;
    if (!are_peers(ref, a, b))
        return has_better_share(ref, a->account, b->account);
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return a->turn != b->turn ? a->turn < b->turn : a < b;
}

bool outranks(const struct reference *ref, const struct task *a, const struct task *b)
{
    if (a->qos->priority != b->qos->priority)
        return a->qos->priority > b->qos->priority;
    return are_peers(ref, a, b) && a->priority > b->priority;
}
