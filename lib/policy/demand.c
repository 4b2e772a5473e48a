#include "policy/demand.h"

#include "index/task_index.h"
#include "index/tree.h"
#include "policy/rooms.h"

/* What an association's limits have room for, as an offer to one of its lanes. False if nothing. */
static bool offer_of_limits(const struct lane *lane, int64_t *offer)
{
    const struct layout *layout = &lane->shard->layout;

    layout_endless(layout, offer);
    for (struct quota *const *quota = lane->association->quotas; *quota != NULL; quota++) {
        struct limit_room room;

        lsched__limit_room(*quota, lane->association->qos->set.priority, &room);
        if ((room.limited & BIT(SLOTS)) != 0 && room.plain[SLOTS] < 1)
            return false;
        FOR_EACH_BIT (r, room.limited & layout->resources)
            offer[layout->place[r]] = min64(offer[layout->place[r]], max64(0, room.plain[r]));
    }
    return lane->tasks > 0 && (lane->shard->kind & SHARD_PROMISED) == 0;
}

/* A walk over the tasks of a lane that have room in their limits. */
struct walk {
    const struct lane *lane;
    int64_t offer[MAX_WIDTH];
    void (*visit)(void *context, const struct task *task, uint64_t count);
    void *context;
};

static bool visit_item(void *context, struct ranked *item)
{
    const struct walk *walk = context;
    const struct task *task = CONTAINER_OF(item, struct task, rank);
    size_t disk = walk->lane->shard->layout.place[DISK];

    if (!task_has_promise(task) && (disk == 0 || task->request[DISK] <= walk->offer[disk]))
        walk->visit(walk->context, task, 1);
    return false;
}

static void read_lane(struct walk *walk)
{
    const struct shard *shard = walk->lane->shard;
    int64_t offer[MAX_WIDTH];
    struct points offers = one_point(offer, shard->forest.width);

    point_copy(offer, walk->offer, shard->forest.width);
    /* The disk in a parked task's point is not what its limits count. */
    if ((shard->kind & SHARD_PARKED) != 0 && shard->layout.place[DISK] != 0)
        offer[shard->layout.place[DISK]] = ENDLESS;
    lsched__tree_find(
        &shard->forest, walk->lane->base.node,
        &(struct tree_query){.offers = &offers, .accepts = visit_item, .context = walk});
}

static void add_to_demand(void *context, const struct task *task, uint64_t count)
{
    struct demand *demand = context;

    demand->tasks += count;
    FOR_EACH_BIT (r, task->nonzero) {
        demand->total[r] += (u128)(uint64_t)task_amount(task, r) * count;
        demand->largest[r] = max64(demand->largest[r], task_amount(task, r));
    }
}

static bool add_lane(struct policy *policy, struct lane *lane, struct demand *demand)
{
    const struct shard *shard = lane->shard;
    struct walk walk = {.lane = lane, .visit = add_to_demand, .context = demand};
    int64_t largest[LSCHED_MAX_RESOURCES];
    bool all_have_room = (shard->kind & SHARD_PARKED) == 0;
    const u128 *sums;

    if (!offer_of_limits(lane, walk.offer))
        return true;
    FOR_EACH_BIT (r, all_have_room ? shard->layout.resources : 0) {
        largest[r] =
            lsched__tree_largest(&shard->forest, lane->base.node, shard->layout.place[r], 0);
        all_have_room &= largest[r] <= walk.offer[shard->layout.place[r]];
    }
    if (!all_have_room) {
        read_lane(&walk);
        return true;
    }
    if ((sums = lsched__lane_sums(&policy->index, lane)) == NULL)
        return false;
    demand->tasks += lane->tasks;
    FOR_EACH_BIT (r, shard->layout.resources) {
        demand->total[r] += sums[r];
        demand->largest[r] = max64(demand->largest[r], largest[r]);
    }
    return true;
}

bool lsched__add_demand(struct policy *policy, const struct qos *qos, struct demand *demand)
{
    LIST_FOR_EACH (struct association, association, &qos->associations, of_qos) {
        LIST_FOR_EACH (struct lane, lane, &association->lanes, of_association) {
            if (!add_lane(policy, lane, demand))
                return false;
        }
    }
    return true;
}

static void walk_lane(struct walk *walk)
{
    const struct lane *lane = walk->lane;
    const struct node *node = lane->base.node;
    const int64_t *least = node->frontier.whole.start;
    size_t width = lane->shard->forest.width;

    if (!offer_of_limits(lane, walk->offer))
        return;
    /* If one point under one tag is both the least and the most, its tasks are all alike. */
    if ((lane->shard->kind & SHARD_PARKED) == 0 && !points_are_none(&node->frontier.whole) &&
        node->frontier.whole.end == least + width &&
        __builtin_popcountll((uint64_t)least[TAGS]) == 1 &&
        point_equals(least, node->ceiling, width) && point_within(least, walk->offer, width))
        walk->visit(walk->context, CONTAINER_OF(lsched__tree_first(node), struct task, rank),
                    lane->tasks);
    else
        read_lane(walk);
}

void lsched__walk_demand(struct policy *policy,
                         void (*visit)(void *context, const struct task *task, uint64_t count),
                         void *context)
{
    for (const struct qos *qos = policy->books->qoses; qos != NULL; qos = qos->hh.next) {
        LIST_FOR_EACH (struct association, association, &qos->associations, of_qos) {
            LIST_FOR_EACH (struct lane, lane, &association->lanes, of_association)
                walk_lane(&(struct walk){.lane = lane, .visit = visit, .context = context});
        }
    }
}
