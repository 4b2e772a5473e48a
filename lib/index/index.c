#include "index/index.h"

#include "index/best.h"
#include "index/blocked_queues.h"
#include "index/tree.h"
#include "index/worker_index.h"
#include "policy/reservation.h"

void lsched__index_init(struct queue *queue)
{
    queue->tasks.allocator = queue->workers.allocator = &queue->books->allocator;
    queue->dimensions = BIT(CORES) | (queue->order == LSCHED_ORDER_BACKFILL ? BIT(SENIORITY) : 0);
    queue->review_at = LSCHED_NEVER;
    list_init(&queue->subqueues);
    list_init(&queue->awake);
    list_init(&queue->worker_indexes);
    list_init(&queue->pending_holds);
    list_init(&queue->reserved_holds);
    list_init(&queue->worker_hold.link);
}

static void free_scratch(struct queue *queue, struct points *scratch, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lsched__points_free(&queue->tasks, &scratch[i]);
}

void lsched__index_drop(struct queue *queue)
{
    lsched__lanes_free(queue);
    lsched__ids_free(&queue->members, queue->tasks.allocator);
    LIST_FOR_EACH (struct worker_index, worker_index, &queue->worker_indexes, in_queue)
        lsched__worker_index_free(queue, worker_index);
    free_scratch(queue, &queue->worker_offers, 1);
    free_scratch(queue, queue->quota_offers, sizeof queue->quota_offers / sizeof(struct points));
    free_scratch(queue, queue->offers_by_level,
                 sizeof queue->offers_by_level / sizeof(struct points));
    queue->review_holds = true; /* Workers are not watched until it is built again. */
    queue->built = queue->tasks.failed = queue->workers.failed = false;
}

static void need_dimensions(struct queue *queue, uint32_t dimensions)
{
    if ((dimensions & ~queue->dimensions) != 0) {
        queue->dimensions |= dimensions;
        lsched__index_drop(queue);
    }
}

static void insert_task(struct queue *queue, struct task *task)
{
    struct account_node *lane = task->class->lane;
    int64_t point[MAX_WIDTH];

    if (lane == NULL && (lane = lsched__lane_of(queue, task->class)) == NULL)
        return;
    lsched__layout_task(&queue->layout, task, task_seniority(queue, task), point);
    if (lsched__tree_insert(&queue->tasks, lane->node, &task->rank, point))
        subqueue_wake(queue, lane->subqueue);
    lsched__best_update(queue, lane, 1);
}

bool lsched__index_build(struct queue *queue)
{
    const struct books *books = queue->books;

    if (queue->built)
        return true;
    if (!lsched__ids_init(&queue->members, &books->allocator)) {
        lsched__index_drop(queue);
        return false;
    }
    lsched__layout_init(&queue->layout, queue->dimensions);
    queue->tasks.width = queue->layout.width;
    queue->workers.width = queue->layout.worker_width;
    queue->built = true;
    for (struct task *task = task_next(books, NULL); task != NULL; task = task_next(books, task)) {
        if (lsched__task_is_eligible(task))
            insert_task(queue, task);
        if (!index_drop_if_failed(queue))
            return false;
    }
    return true;
}

void lsched__index_catch_up(struct queue *queue)
{
    struct books *books = queue->books;
    struct list *link;

    while ((link = list_pop(&books->changed_workers)) != NULL) {
        struct worker *worker = CONTAINER_OF(link, struct worker, changed);

        lsched__worker_indexes_note_change(queue, worker);
        if (worker == queue->reserved_worker)
            lsched__reservation_view(queue, &queue->view);
    }
    while ((link = list_pop(&books->changed_quotas)) != NULL)
        lsched__blocked_queues_update(queue, CONTAINER_OF(link, struct quota, changed));
}

void lsched__index_add_task(struct queue *queue, struct task *task)
{
    bool has_shadow;

    if (!lsched__task_is_eligible(task))
        return;
    has_shadow = queue->order == LSCHED_ORDER_BACKFILL && task_time_limit(task) != 0;
    need_dimensions(queue, task_dimensions(task) | (has_shadow ? BIT(SHADOW) : 0));
    if (queue->built) {
        insert_task(queue, task);
        index_drop_if_failed(queue);
    }
}

void lsched__index_remove_task(struct queue *queue, struct task *task)
{
    struct account_node *lane = task->class->lane;

    if (task->rank.leaf == NULL)
        return;
    lsched__tree_remove(&queue->tasks, lane->node, &task->rank);
    lsched__best_update(queue, lane, -1);
    index_drop_if_failed(queue);
}

void lsched__index_trim_selectors(struct queue *queue)
{
    for (struct selector *idle; (idle = lsched__selector_surplus(queue->books)) != NULL;) {
        if (idle->worker_index != NULL)
            lsched__worker_index_free(queue, idle->worker_index);
        lsched__selector_destroy(queue->books, idle);
    }
}

void lsched__index_remove_class(struct queue *queue, struct task_class *class)
{
    lsched__lane_release(queue, class);
    lsched__class_destroy(queue->books, class);
    lsched__index_trim_selectors(queue);
}

void lsched__index_add_worker(struct queue *queue, struct worker *worker)
{
    lsched__worker_indexes_add(queue, worker);
    index_drop_if_failed(queue);
}

void lsched__index_remove_worker(struct queue *queue, struct worker *worker)
{
    lsched__worker_indexes_remove(queue, worker);
    index_drop_if_failed(queue);
}

void lsched__index_reshape_worker(struct queue *queue, struct worker *worker)
{
    if (worker->end_ns != LSCHED_NEVER)
        need_dimensions(queue, BIT(END));
    worker->reshaped = true;
    worker_touch(queue->books, worker);
    /* Other holders are at risk only if a worker_index loses potential, which it notices itself. */
    if (worker == queue->reserved_worker || queue->order == LSCHED_ORDER_STRICT)
        queue->review_holds = true;
}

void lsched__index_relimit(struct queue *queue, const struct limit *before,
                           const struct limit *after)
{
    if (!queue->books->fair_share && limit_restricts(before) != limit_restricts(after))
        lsched__index_drop(queue);
}
