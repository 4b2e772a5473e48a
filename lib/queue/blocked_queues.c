#include "queue/blocked_queues.h"

#include "queue/best.h"

void lsched__gate_offers(struct queue *queue, const struct gate *gate, const struct qos *qos,
                         struct points *offers)
{
    const struct layout *layout = &queue->layout;
    uint32_t limited = gate->limit->most.stated & layout->resources;
    int64_t slots = gate_slots(gate), offer[MAX_WIDTH] = {0};

    points_clear(offers);
    if (slots == 0)
        return;
    layout_endless(layout, offer);
    FOR_EACH_BIT (r, limited)
        offer[layout->index[r]] = gate_room(gate, r);

    if (hold_binds_qos(&gate->hold, qos)) {
        layout_put(layout, offer, SENIORITY, (int64_t)gate->hold.serial);
        points_append(&queue->tasks, offers, offer);
        if (slots == 1)
            return;
        layout_put(layout, offer, SENIORITY, ENDLESS);
        FOR_EACH_BIT (r, limited)
            offer[layout->index[r]] =
                max64(0, offer[layout->index[r]] - task_amount(gate->hold.task, r));
    }
    points_append(&queue->tasks, offers, offer);
}

const struct points *lsched__cohort_offers(struct queue *queue, const struct cohort *cohort)
{
    const struct gate *of_qos = &cohort->qos->gate, *of_all = &queue->books->root->gate;
    struct points *scratch = queue->gate_offers;
    bool qos_limited = limit_restricts(of_qos->limit);

    if (qos_limited)
        lsched__gate_offers(queue, of_qos, cohort->qos, &scratch[0]);
    if (!limit_restricts(of_all->limit))
        return qos_limited ? &scratch[0] : NULL;
    lsched__gate_offers(queue, of_all, cohort->qos, &scratch[1]);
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

void lsched__blocked_queue_refilter(struct queue *queue, struct member *member)
{
    struct node *node = member->node;
    bool gained = node->filter != NULL;

    node->filter = NULL;
    if (limit_restricts(member->gate->limit)) {
        struct points before = member->filter;

        member->filter = queue->gate_offers[0];
        queue->gate_offers[0] = before;
        lsched__gate_offers(queue, member->gate, member->cohort->qos, &member->filter);
        gained = gained && offers_more(&member->filter, &before, queue->tasks.width);
        node->filter = &member->filter;
    }
    if (member->tasks == 0)
        return;

    queue->tasks.visits++;
    block_what_no_longer_passes(&queue->tasks, node);
    if (gained && unblock_what_now_passes(&queue->tasks, node))
        cohort_wake(queue, member->cohort);
    lsched__best_update(queue, member, 0);
}

void lsched__blocked_queues_update(struct queue *queue, const struct gate *gate)
{
    if (gate->scope == LSCHED_SCOPE_QOS)
        return;
    LIST_FOR_EACH (struct member, member, &gate->members, of_gate)
        lsched__blocked_queue_refilter(queue, member);
}
