#include "index/worker_index.h"

#include "index/lanes.h"
#include "index/tree.h"

static void mark_stale(struct queue *queue, struct worker_entry *entry)
{
    struct worker_index *worker_index = entry->worker_index;

    /* A subqueue with tasks falls asleep only on a fresh worker_index, so the first stale entry
     * wakes all.
     */
    if (list_is_empty(&worker_index->stale_entries)) {
        LIST_FOR_EACH (struct subqueue, subqueue, &worker_index->subqueues, in_worker_index) {
            if (!points_are_none(&subqueue->root->node->frontier))
                subqueue_wake(queue, subqueue);
        }
    }
    list_append_once(&worker_index->stale_entries, &entry->stale);
}

static void entry_if_admitted(struct queue *queue, struct worker_index *worker_index,
                              struct worker *worker)
{
    struct worker_entry *entry;

    if (!selector_admits(worker_index->selector, worker))
        return;
    entry = lsched__alloc(queue->workers.allocator, sizeof *entry);
    if (entry == NULL) {
        queue->workers.failed = true;
        return;
    }
    *entry =
        (struct worker_entry){.worker = worker, .worker_index = worker_index, .reshaped = true};
    list_append(&worker->entries, &entry->of_worker);
    list_append(&worker_index->entries, &entry->of_worker_index);
    worker_index->entry_count++;
    list_init(&entry->stale);
    mark_stale(queue, entry);
}

static void entry_free(struct queue *queue, struct worker_entry *entry)
{
    list_remove(&entry->of_worker);
    list_remove(&entry->of_worker_index);
    list_remove(&entry->stale);
    entry->worker_index->entry_count--;
    lsched__free(queue->workers.allocator, entry);
}

struct worker_index *lsched__worker_index_get(struct queue *queue, struct selector *selector)
{
    struct worker_index *worker_index = selector->worker_index;

    if (worker_index != NULL)
        return worker_index;
    worker_index = lsched__calloc(queue->workers.allocator, 1, sizeof *worker_index);
    if (worker_index == NULL) {
        queue->workers.failed = true;
        return NULL;
    }
    worker_index->selector = selector;
    selector->worker_index = worker_index;
    list_init(&worker_index->entries);
    list_init(&worker_index->stale_entries);
    list_init(&worker_index->subqueues);
    list_append(&queue->worker_indexes, &worker_index->in_queue);
    for (int tree = 0; tree < ENTRY_TREES; tree++)
        worker_index->trees[tree] = lsched__node_create(&queue->workers, false, INNER_CHILDREN);

    if (selector->worker_id != 0) {
        struct worker *worker = worker_find(queue->books, selector->worker_id);

        if (worker != NULL)
            entry_if_admitted(queue, worker_index, worker);
    } else {
        LIST_FOR_EACH (struct worker, worker, &queue->books->workers_by_age, by_age)
            entry_if_admitted(queue, worker_index, worker);
    }
    return queue->workers.failed ? NULL : worker_index;
}

void lsched__worker_index_free(struct queue *queue, struct worker_index *worker_index)
{
    for (int tree = 0; tree < ENTRY_TREES; tree++)
        lsched__tree_free(&queue->workers, worker_index->trees[tree]);
    LIST_FOR_EACH (struct worker_entry, entry, &worker_index->entries, of_worker_index)
        entry_free(queue, entry);
    worker_index->selector->worker_index = NULL;
    list_remove(&worker_index->in_queue);
    lsched__free(queue->workers.allocator, worker_index);
}

void lsched__worker_indexes_add(struct queue *queue, struct worker *worker)
{
    LIST_FOR_EACH (struct worker_index, worker_index, &queue->worker_indexes, in_queue)
        entry_if_admitted(queue, worker_index, worker);
}

static void leave_tree(struct queue *queue, struct worker_entry *entry, enum entry_tree tree)
{
    if (entry->places[tree].leaf == NULL)
        return;
    /* A holder can lose its last worker only if what the worker_index offers as a whole has shrunk.
     */
    if (lsched__tree_remove(&queue->workers, entry->worker_index->trees[tree],
                            &entry->places[tree]) &&
        tree == POTENTIAL)
        queue->review_holds = true;
}

void lsched__worker_indexes_remove(struct queue *queue, struct worker *worker)
{
    LIST_FOR_EACH (struct worker_entry, entry, &worker->entries, of_worker) {
        leave_tree(queue, entry, FREE);
        leave_tree(queue, entry, POTENTIAL);
        if (worker == queue->reserved_worker)
            entry->worker_index->has_reserved = false;
        entry_free(queue, entry);
    }
}

void lsched__worker_indexes_note_change(struct queue *queue, struct worker *worker)
{
    LIST_FOR_EACH (struct worker_entry, entry, &worker->entries, of_worker) {
        entry->reshaped |= worker->reshaped;
        mark_stale(queue, entry);
        /* At once, so that a loss of potential is seen before the holds are relied on. */
        if (worker->reshaped && has_holds(queue) && !list_is_empty(&entry->worker_index->subqueues))
            lsched__worker_index_refresh(queue, entry->worker_index);
    }
    worker->reshaped = false;
}

/* Amounts of cores and GPUs fit in 40 bits, which leaves 48 for the age. */
struct key lsched__placement_key(const struct queue *queue, const struct worker *worker,
                                 const struct room *room)
{
    uint64_t cores = (uint64_t)room->of[CORES];

    if (queue->placement == LSCHED_PLACEMENT_PACK)
        return (struct key){(uint64_t)room->milligpus << 24 | cores >> 16,
                            cores << 48 | worker->age};
    return (struct key){queue->placement == LSCHED_PLACEMENT_SPREAD ? ~cores : 0, worker->age};
}

static bool offers_room(const struct queue *queue, const struct worker *worker)
{
    return (room_in_cores(worker) > 0 || (queue->dimensions & BIT(CORELESS)) != 0) &&
           worker->used.exclusive == 0 && worker != queue->reserved_worker;
}

bool lsched__entry_place(const struct queue *queue, const struct worker_entry *entry,
                         enum entry_tree tree, struct key *key, int64_t *point)
{
    const struct worker *worker = entry->worker;
    struct room room;

    if (worker->draining ||
        (tree == FREE ? !offers_room(queue, worker) : queue->order == LSCHED_ORDER_GREEDY))
        return false;
    if (tree == FREE)
        worker_room(queue->books, worker, &room);
    else if (queue->order == LSCHED_ORDER_STRICT)
        lsched__worker_capacity(queue->books, worker, &room);
    else
        lsched__worker_potential(queue->books, worker, &room);

    *key =
        tree == FREE ? lsched__placement_key(queue, worker, &room) : (struct key){0, worker->age};
    lsched__layout_worker(&queue->layout, &room, worker->end_ns, point);
    return true;
}

static void reseat(struct queue *queue, struct worker_entry *entry, enum entry_tree tree)
{
    struct ranked *place = &entry->places[tree];
    int64_t point[MAX_WIDTH];
    struct key key;
    bool belongs = lsched__entry_place(queue, entry, tree, &key, point);

    if (belongs && lsched__tree_holds(&queue->workers, place, &key, point))
        return;
    leave_tree(queue, entry, tree);
    if (belongs) {
        place->key = key;
        lsched__tree_insert(&queue->workers, entry->worker_index->trees[tree], place, point);
    }
}

void lsched__worker_index_refresh(struct queue *queue, struct worker_index *worker_index)
{
    for (struct list *link; (link = list_pop(&worker_index->stale_entries)) != NULL;) {
        struct worker_entry *entry = CONTAINER_OF(link, struct worker_entry, stale);

        reseat(queue, entry, FREE);
        if (entry->reshaped)
            reseat(queue, entry, POTENTIAL);
        entry->reshaped = false;
        if (entry->worker == queue->reserved_worker)
            worker_index->has_reserved = !entry->worker->draining;
    }
}

static const struct node *fresh_tree(struct queue *queue, const struct task *task,
                                     enum entry_tree tree)
{
    struct worker_index *worker_index = task->class->selector->worker_index;

    lsched__worker_index_refresh(queue, worker_index);
    return worker_index->trees[tree];
}

struct worker *lsched__worker_index_first_fit(struct queue *queue, const struct task *task,
                                              enum entry_tree tree)
{
    int64_t demand[MAX_WIDTH];
    struct points offers = {.start = demand, .end = demand + queue->workers.width};
    struct ranked *place;

    lsched__layout_demand(&queue->layout, task, queue->books->now, demand);
    place = lsched__tree_first_fit(&queue->workers, fresh_tree(queue, task, tree), &offers);
    return place != NULL ? CONTAINER_OF(place - tree, struct worker_entry, places)->worker : NULL;
}

int64_t lsched__worker_index_last_start(struct queue *queue, const struct task *task)
{
    const struct layout *layout = &queue->layout;
    const struct points *frontier = &fresh_tree(queue, task, POTENTIAL)->frontier;
    int64_t demand[MAX_WIDTH], last = -1;

    lsched__layout_demand(layout, task, queue->books->now, demand);
    FOR_EACH_POINT (point, frontier, layout->worker_width) {
        if (!point_fits(point, demand, layout->worker_width))
            continue;
        if ((layout->dimensions & BIT(END)) == 0 || -point[layout->index[END]] == LSCHED_NEVER)
            return LSCHED_NEVER;
        last = max64(last, -point[layout->index[END]] - task_time_limit(task));
    }
    return last;
}
