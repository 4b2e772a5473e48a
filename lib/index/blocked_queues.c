#include "index/blocked_queues.h"

#include "index/best.h"

void lsched__quota_offers(struct queue *queue, const struct quota *quota, const struct qos *qos,
                          struct points *offers)
{
    const struct layout *layout = &queue->layout;
    uint32_t limited = quota->limit->most.stated & layout->resources;
    int64_t slots = quota_slots(quota), offer[MAX_WIDTH] = {0};

    points_clear(offers);
    if (slots == 0)
        return;
    layout_endless(layout, offer);
    FOR_EACH_BIT (r, limited)
        offer[layout->index[r]] = quota_room(quota, r);

    if (hold_binds_qos(&quota->hold, qos)) {
        layout_put(layout, offer, SENIORITY, (int64_t)quota->hold.serial);
        points_append(&queue->tasks, offers, offer);
        if (slots == 1)
            return;
        layout_put(layout, offer, SENIORITY, ENDLESS);
        FOR_EACH_BIT (r, limited)
            offer[layout->index[r]] =
                max64(0, offer[layout->index[r]] - task_amount(quota->hold.task, r));
    }
    points_append(&queue->tasks, offers, offer);
}

const struct points *lsched__subqueue_offers(struct queue *queue, const struct subqueue *subqueue)
{
    const struct quota *of_qos = &subqueue->qos->quota, *of_all = &queue->books->root->quota;
    struct points *scratch = queue->quota_offers;
    bool qos_limited = limit_restricts(of_qos->limit);

    if (qos_limited)
        lsched__quota_offers(queue, of_qos, subqueue->qos, &scratch[0]);
    if (!limit_restricts(of_all->limit))
        return qos_limited ? &scratch[0] : NULL;
    lsched__quota_offers(queue, of_all, subqueue->qos, &scratch[1]);
    if (!qos_limited)
        return &scratch[1];
    lsched__offers_intersect(&queue->tasks, &scratch[2], &scratch[0], &scratch[1], NULL);
    return &scratch[2];
}

static void block_what_no_longer_passes(struct forest *forest, struct node *node)
{
    size_t width = forest->width;
    int64_t blocked[MAX_WIDTH];

    /* Nothing surfaces in place of a blocked point, so the last point simply fills its gap. */
    for (const int64_t *point = node->frontier.start; point != node->frontier.end;) {
        if (node_passes(node, point, width)) {
            point += width;
        } else {
            point_copy(blocked, point, width);
            lsched__node_remove(forest, node, blocked);
        }
    }
}

/* True if something new shows at the root. */
static bool unblock_what_now_passes(struct forest *forest, struct node *node)
{
    size_t width = forest->width;
    bool shows = false;

    for (uint32_t i = 0; i < node->count; i++) {
        const struct points *points = &node->slots[i].child->frontier;

        FOR_EACH_POINT (point, points, width) {
            if (node_passes(node, point, width) && !some_point_fits(&node->frontier, point, width))
                shows |= lsched__node_add(forest, node, point);
        }
    }
    return shows;
}

static bool offers_more(const struct points *now, const struct points *before, size_t width)
{
    FOR_EACH_POINT (offer, now, width) {
        if (!fits_some_offer(offer, before, width))
            return true;
    }
    return false;
}

void lsched__blocked_queue_refilter(struct queue *queue, struct account_node *member)
{
    struct node *node = member->node;
    bool gained = node->filter != NULL;

    node->filter = NULL;
    if (limit_restricts(member->quota->limit)) {
        struct points before = member->filter;

        member->filter = queue->quota_offers[0];
        queue->quota_offers[0] = before;
        lsched__quota_offers(queue, member->quota, member->subqueue->qos, &member->filter);
        gained = gained && offers_more(&member->filter, &before, queue->tasks.width);
        node->filter = &member->filter;
    }
    if (member->tasks == 0)
        return;

    queue->tasks.visits++;
    block_what_no_longer_passes(&queue->tasks, node);
    if (gained && unblock_what_now_passes(&queue->tasks, node))
        subqueue_wake(queue, member->subqueue);
    lsched__best_update(queue, member, 0);
}

void lsched__blocked_queues_update(struct queue *queue, const struct quota *quota)
{
    if (quota->scope == LSCHED_SCOPE_QOS)
        return;
    LIST_FOR_EACH (struct account_node, member, &quota->members, of_quota)
        lsched__blocked_queue_refilter(queue, member);
}
