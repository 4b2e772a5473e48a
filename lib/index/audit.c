#include "index/audit.h"

#include "base/error.h"
#include "index/best.h"
#include "index/blocked_queues.h"
#include "index/tree.h"
#include "index/worker_index.h"
#include "model/audit.h"

#include <inttypes.h>

static bool frontier_is_exact(const struct node *node, size_t width)
{
    for (uint32_t run = 0; run < node_runs(node); run++) {
        FOR_EACH_POINT (point, node_run(node, run), width) {
            if (node_passes(node, point, width) && !some_point_fits(&node->frontier, point, width))
                return false;
        }
    }
    FOR_EACH_POINT (point, &node->frontier, width) {
        bool is_below = false;

        for (uint32_t run = 0; run < node_runs(node); run++)
            is_below |= points_find(node_run(node, run), point, width) != NULL;
        if (!is_below || !node_passes(node, point, width))
            return false;
        FOR_EACH_POINT (other, &node->frontier, width) {
            if (other != point && point_fits(other, point, width))
                return false;
        }
    }
    return true;
}

/* A walk over one tree, in order. */
struct walk {
    size_t width;
    size_t items;
    struct key floor; /* Nothing from here on may be before it. */
};

static lsched_status check_tree(struct walk *walk, const struct node *node, lsched_error *error)
{
    AUDIT(frontier_is_exact(node, walk->width), "a frontier in a tree is wrong");
    for (uint32_t i = 0; i < node->count && node->is_leaf; i++) {
        const struct ranked *item = node->slots[i].item;

        AUDIT(item->leaf == node && !key_before(&item->key, &walk->floor),
              "a leaf is out of order");
        AUDIT(point_fits(node->points.start + i * walk->width, node->ceiling, walk->width),
              "a leaf's ceiling is too low");
        walk->floor = item->key;
        walk->items++;
    }
    for (uint32_t i = 0; i < node->count && !node->is_leaf; i++) {
        const struct node *child = node->slots[i].child;

        AUDIT(child->parent == node && (i == 0 || key_before(&walk->floor, &child->low)),
              "a tree is out of order");
        AUDIT(point_fits(child->ceiling, node->ceiling, walk->width), "a ceiling is too low");
        if (i > 0)
            walk->floor = child->low;
        LSCHED_TRY(check_tree(walk, child, error));
    }
    return LSCHED_OK;
}

static bool filter_is_right(struct queue *queue, const struct account_node *member)
{
    size_t width = queue->tasks.width;
    int64_t room[2 * MAX_WIDTH];
    struct points offers = {room, room, room + 2 * width};
    const struct points *filter = member->node->filter;

    if (member->quota == NULL || member->parent == NULL)
        return filter == NULL;
    if (!list_is_empty(&member->quota->changed))
        return true;
    if (!limit_restricts(member->quota->limit) || filter == NULL)
        return !limit_restricts(member->quota->limit) && filter == NULL;
    lsched__quota_offers(queue, member->quota, member->subqueue->qos, &offers);
    FOR_EACH_POINT (offer, &offers, width) {
        if (points_find(filter, offer, width) == NULL)
            return false;
    }
    return points_are_none(&offers) ? points_are_none(filter)
                                    : filter->end - filter->start == offers.end - offers.start;
}

static bool best_is_right(const struct queue *queue, const struct node *node)
{
    const struct account_node *best[AMONG_COUNT];
    const struct node *above = node;

    while (above->member == NULL)
        above = above->parent;
    lsched__best_of(queue, node, best);
    return (above != node && above->member->ranked_at != above->member->share->child_changes) ||
           (best[OPEN] == node->best[OPEN] && best[ALL] == node->best[ALL]);
}

/* For the node of an account, a fork or a lane. Adds the tasks below it to `tasks`. */
static lsched_status check_lanes(struct queue *queue, const struct node *node, size_t *tasks,
                                 lsched_error *error)
{
    const struct account_node *member = node->member;
    struct walk walk = {.width = queue->tasks.width};

    AUDIT(best_is_right(queue, node), "a node points to the wrong best account");
    AUDIT(member == NULL || filter_is_right(queue, member), "a limit's filter is out of date");
    if (member != NULL && member->is_lane) {
        LSCHED_TRY(check_tree(&walk, node, error));
        AUDIT(walk.items == 0 || key_equals(&lsched__tree_first(node)->key, &member->first),
              "a lane has the wrong first task");
    } else {
        AUDIT(frontier_is_exact(node, walk.width), "an account's frontier is wrong");
        for (uint32_t i = 0; i < node->count; i++) {
            AUDIT(point_fits(node->slots[i].child->ceiling, node->ceiling, walk.width),
                  "an account's ceiling is too low");
            LSCHED_TRY(check_lanes(queue, node->slots[i].child, &walk.items, error));
        }
    }
    AUDIT(member == NULL || member->tasks == walk.items, "an account's count of tasks is wrong");
    *tasks += walk.items;
    return LSCHED_OK;
}

static bool sleeps_soundly(const struct queue *queue, const struct subqueue *subqueue)
{
    int64_t offer[MAX_WIDTH];

    FOR_EACH_POINT (point, &subqueue->worker_index->trees[FREE]->frontier, queue->workers.width) {
        layout_offer(&queue->layout, point, queue->books->now, offer);
        if (some_point_fits(&subqueue->root->node->frontier, offer, queue->tasks.width))
            return false;
    }
    return points_are_none(&subqueue->root->node->frontier) ||
           list_is_empty(&subqueue->worker_index->stale_entries);
}

static bool entry_is_right(const struct queue *queue, const struct worker_entry *entry,
                           enum entry_tree tree)
{
    const struct ranked *place = &entry->places[tree];
    int64_t point[MAX_WIDTH];
    struct key key;

    if (!list_is_empty(&entry->stale) || !list_is_empty(&entry->worker->changed))
        return true;
    if (!lsched__entry_place(queue, entry, tree, &key, point))
        return place->leaf == NULL;
    return lsched__tree_holds(&queue->workers, place, &key, point);
}

static lsched_status check_worker_index(const struct queue *queue,
                                        const struct worker_index *worker_index,
                                        lsched_error *error)
{
    size_t unseated = 0;

    for (enum entry_tree tree = FREE; tree < ENTRY_TREES; tree++)
        LSCHED_TRY(check_tree(&(struct walk){.width = queue->workers.width},
                              worker_index->trees[tree], error));
    LIST_FOR_EACH (struct worker, worker, &queue->books->workers_by_age, by_age)
        unseated += selector_admits(worker_index->selector, worker);
    LIST_FOR_EACH (struct worker_entry, entry, &worker_index->entries, of_worker_index) {
        AUDIT(selector_admits(worker_index->selector, entry->worker) &&
                  entry_is_right(queue, entry, FREE) && entry_is_right(queue, entry, POTENTIAL),
              "worker %" PRIu64 " is indexed wrongly", entry->worker->link.id);
        unseated--;
    }
    AUDIT(unseated == 0, "%zu workers are missing from the index", unseated);
    return LSCHED_OK;
}

static bool task_is_indexed_rightly(const struct queue *queue, const struct task *task)
{
    const struct node *top = task->rank.leaf;
    int64_t point[MAX_WIDTH];

    if (top == NULL)
        return !queue->built || !lsched__task_is_eligible(task);
    while (top->member == NULL)
        top = top->parent;
    lsched__layout_task(&queue->layout, task, task_seniority(queue, task), point);
    return lsched__task_is_eligible(task) && top->member == task->class->lane &&
           lsched__tree_holds(&queue->tasks, &task->rank, &task->rank.key, point);
}

static lsched_status check_holds(const struct list *holds, bool reserved, lsched_error *error)
{
    LIST_FOR_EACH (struct hold, hold, holds, link)
        AUDIT(hold->reserved == reserved && hold->task != NULL && hold->task->has_hold &&
                  lsched__task_is_eligible(hold->task),
              "a hold outlived its task's claim to it");
    return LSCHED_OK;
}

lsched_status lsched__index_audit(struct queue *queue, lsched_error *error)
{
    size_t indexed = 0, in_lanes = 0;

    LSCHED_TRY(check_holds(&queue->pending_holds, false, error));
    LSCHED_TRY(check_holds(&queue->reserved_holds, true, error));
    for (const struct task *task = NULL; (task = task_next(queue->books, task)) != NULL;) {
        AUDIT(task_is_indexed_rightly(queue, task), "task %" PRIu64 " is indexed wrongly",
              task->link.id);
        indexed += task->rank.leaf != NULL;
    }
    LIST_FOR_EACH (struct worker_index, worker_index, &queue->worker_indexes, in_queue)
        LSCHED_TRY(check_worker_index(queue, worker_index, error));
    LIST_FOR_EACH (struct subqueue, subqueue, &queue->subqueues, in_queue) {
        LSCHED_TRY(check_lanes(queue, subqueue->root->node, &in_lanes, error));
        AUDIT(!list_is_empty(&subqueue->awake) || sleeps_soundly(queue, subqueue),
              "tasks of QOS \"%s\" sleep though a worker has room", subqueue->qos->name);
    }
    AUDIT(indexed == in_lanes, "the index has %zu tasks instead of %zu", in_lanes, indexed);
    return LSCHED_OK;
}
