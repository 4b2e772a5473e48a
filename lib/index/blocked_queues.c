#include "index/blocked_queues.h"

#include "index/ranking.h"

enum {
    SPARE = sizeof((struct index *)0)->scratch / sizeof(struct points) - 3
};

static void ask_quota(struct index *index, const struct subqueue *subqueue,
                      const struct quota *quota, enum reading reading, struct points *offers)
{
    index->offerer.quota_offers(index->offerer.context, quota, subqueue->priority, subqueue->shard,
                                reading, offers);
}

bool lsched__subqueue_offers(struct index *index, const struct subqueue *subqueue,
                             enum reading reading, struct points *offers)
{
    const struct quota *of_all = subqueue->root.quota;
    bool by_qos = subqueue->qos != NULL && limit_restricts(subqueue->qos->quota.limit);
    bool by_all = limit_restricts(of_all->limit);
    struct points *both = index->scratch + SPARE + 1;

    if (by_qos && by_all) {
        ask_quota(index, subqueue, &subqueue->qos->quota, reading, &both[0]);
        ask_quota(index, subqueue, of_all, reading, &both[1]);
        lsched__offers_intersect(&subqueue->shard->forest, offers, &both[0], &both[1], NULL);
    } else if (by_qos || by_all) {
        ask_quota(index, subqueue, by_qos ? &subqueue->qos->quota : of_all, reading, offers);
    }
    return by_qos || by_all;
}

static void block_what_no_longer_passes(const struct forest *forest, struct node *node)
{
    size_t width = forest->width;
    int64_t blocked[MAX_WIDTH];

    /* Nothing surfaces in place of a blocked point. */
    FOR_EACH_PART (part, &node->frontier, ALL_TAGS) {
        FOR_EACH_POINT_BACKWARDS (point, part, width) {
            if (!node_passes(node, point, width)) {
                point_copy(blocked, point, width);
                lsched__ranking_follow(node, lsched__node_remove(forest, node, blocked), false);
            }
        }
    }
}

static void unblock_what_now_passes(struct index *index, const struct account_node *account,
                                    const struct points *before)
{
    const struct forest *forest = &account->subqueue->shard->forest;
    struct node *node = account->node;
    size_t width = forest->width;

    for (uint32_t i = 0; i < node->count; i++) {
        const struct node *child = node->slots[i].child;

        if (fits_some_offer(child->ceiling, before, width))
            continue;
        FOR_EACH_PART (part, &child->frontier, ALL_TAGS)
            FOR_EACH_POINT (point, part, width) {
                if (fits_some_offer(point, before, width) || !node_passes(node, point, width))
                    continue;

                const struct node *top = lsched__node_add(forest, node, point);
                lsched__ranking_follow(node, top, false);
                if (top != NULL && top->parent == NULL)
                    subqueue_open(index, account->subqueue);
            }
    }
}

static void freshen_what_now_passes(struct index *index, struct subqueue *subqueue,
                                    const struct points *before)
{
    const struct account_node *root = &subqueue->root;
    const struct forest *forest = &subqueue->shard->forest;

    FOR_EACH_PART (part, &root->node->frontier, ALL_TAGS)
        FOR_EACH_POINT (point, part, forest->width) {
            if (!fits_some_offer(point, before, forest->width) &&
                (!root->is_limited || fits_some_offer(point, &root->filter, forest->width))) {
                lsched__frontier_put(forest, &subqueue->fresh, point, point[TAGS]);
                subqueue_open(index, subqueue);
            }
        }
}

/* Whether `now` lets anything under the ceiling through that `before` did not. */
static bool offers_more(const struct points *now, const struct points *before,
                        const int64_t *ceiling, size_t width)
{
    if (fits_some_offer(ceiling, before, width))
        return false;
    FOR_EACH_POINT (offer, now, width) {
        if (!fits_some_offer(offer, before, width))
            return true;
    }
    return false;
}

void lsched__blocked_queue_refilter(struct index *index, struct account_node *account)
{
    struct subqueue *subqueue = account->subqueue;
    const struct forest *forest = &subqueue->shard->forest;
    struct node *node = account->node;
    struct points *before = &index->scratch[SPARE], spare = *before;
    bool was_limited = account->is_limited;

    if ((subqueue->shard->kind & SHARD_PARKED) != 0 ||
        (!was_limited && account->parent != NULL && !limit_restricts(account->quota->limit)))
        return;
    *before = account->filter;
    account->filter = spare;
    if (account->parent == NULL) {
        account->is_limited =
            lsched__subqueue_offers(index, subqueue, READ_TO_START, &account->filter);
    } else {
        account->is_limited = limit_restricts(account->quota->limit);
        node->filter = account->is_limited ? &account->filter : NULL;
        if (account->is_limited)
            ask_quota(index, subqueue, account->quota, READ_TO_START, &account->filter);
    }

    bool gained =
        was_limited && (!account->is_limited ||
                        offers_more(&account->filter, before, node->ceiling, forest->width));

    index->effort.visits++;
    if (node->filter != NULL &&
        (was_limited ? offers_more(before, node->filter, node->ceiling, forest->width)
                     : !fits_some_offer(node->ceiling, node->filter, forest->width)))
        block_what_no_longer_passes(forest, node);
    if (gained && account->parent != NULL)
        unblock_what_now_passes(index, account, before);
    else if (gained)
        freshen_what_now_passes(index, subqueue, before);
}

void lsched__blocked_queues_update(struct index *index, const struct quota *quota)
{
    LIST_FOR_EACH (struct subqueue, subqueue, &quota->subqueues, of_qos)
        lsched__blocked_queue_refilter(index, &subqueue->root);
    LIST_FOR_EACH (struct account_node, account, &quota->filters, of_quota)
        lsched__blocked_queue_refilter(index, account);
}
