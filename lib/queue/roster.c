#include "queue/roster.h"

#include "queue/lanes.h"
#include "queue/tree.h"

static void mark_stale(struct queue *queue, struct seat *seat)
{
    struct roster *roster = seat->roster;

    /* A cohort with tasks falls asleep only on a fresh roster, so the first stale seat wakes all.
     */
    if (list_is_empty(&roster->stale_seats)) {
        LIST_FOR_EACH (struct cohort, cohort, &roster->cohorts, in_roster) {
            if (!points_are_none(&cohort->root->node->frontier))
                cohort_wake(queue, cohort);
        }
    }
    list_append_once(&roster->stale_seats, &seat->stale);
}

static void seat_if_admitted(struct queue *queue, struct roster *roster, struct worker *worker)
{
    struct seat *seat;

    if (!selector_admits(roster->selector, worker))
        return;
    seat = lsched__alloc(queue->workers.allocator, sizeof *seat);
    if (seat == NULL) {
        queue->workers.failed = true;
        return;
    }
    *seat = (struct seat){.worker = worker, .roster = roster, .reshaped = true};
    list_append(&worker->seats, &seat->of_worker);
    list_append(&roster->seats, &seat->of_roster);
    roster->seat_count++;
    list_init(&seat->stale);
    mark_stale(queue, seat);
}

static void seat_free(struct queue *queue, struct seat *seat)
{
    list_remove(&seat->of_worker);
    list_remove(&seat->of_roster);
    list_remove(&seat->stale);
    seat->roster->seat_count--;
    lsched__free(queue->workers.allocator, seat);
}

struct roster *lsched__roster_get(struct queue *queue, struct selector *selector)
{
    struct roster *roster = selector->roster;

    if (roster != NULL)
        return roster;
    roster = lsched__calloc(queue->workers.allocator, 1, sizeof *roster);
    if (roster == NULL) {
        queue->workers.failed = true;
        return NULL;
    }
    roster->selector = selector;
    selector->roster = roster;
    list_init(&roster->seats);
    list_init(&roster->stale_seats);
    list_init(&roster->cohorts);
    list_append(&queue->rosters, &roster->in_queue);
    for (int tree = 0; tree < SEAT_TREES; tree++)
        roster->trees[tree] = lsched__node_create(&queue->workers, false, INNER_CHILDREN);

    if (selector->worker_id != 0) {
        struct worker *worker = worker_find(queue->books, selector->worker_id);

        if (worker != NULL)
            seat_if_admitted(queue, roster, worker);
    } else {
        LIST_FOR_EACH (struct worker, worker, &queue->books->workers_by_age, by_age)
            seat_if_admitted(queue, roster, worker);
    }
    return queue->workers.failed ? NULL : roster;
}

void lsched__roster_free(struct queue *queue, struct roster *roster)
{
    for (int tree = 0; tree < SEAT_TREES; tree++)
        lsched__tree_free(&queue->workers, roster->trees[tree]);
    LIST_FOR_EACH (struct seat, seat, &roster->seats, of_roster)
        seat_free(queue, seat);
    roster->selector->roster = NULL;
    list_remove(&roster->in_queue);
    lsched__free(queue->workers.allocator, roster);
}

void lsched__rosters_add(struct queue *queue, struct worker *worker)
{
    LIST_FOR_EACH (struct roster, roster, &queue->rosters, in_queue)
        seat_if_admitted(queue, roster, worker);
}

static void leave_tree(struct queue *queue, struct seat *seat, enum seat_tree tree)
{
    if (seat->places[tree].leaf == NULL)
        return;
    /* A holder can lose its last worker only if what the roster offers as a whole has shrunk. */
    if (lsched__tree_remove(&queue->workers, seat->roster->trees[tree], &seat->places[tree]) &&
        tree == POTENTIAL)
        queue->review_holds = true;
}

void lsched__rosters_remove(struct queue *queue, struct worker *worker)
{
    LIST_FOR_EACH (struct seat, seat, &worker->seats, of_worker) {
        leave_tree(queue, seat, FREE);
        leave_tree(queue, seat, POTENTIAL);
        if (worker == queue->reserved_worker)
            seat->roster->has_reserved = false;
        seat_free(queue, seat);
    }
}

void lsched__rosters_note_change(struct queue *queue, struct worker *worker)
{
    LIST_FOR_EACH (struct seat, seat, &worker->seats, of_worker) {
        seat->reshaped |= worker->reshaped;
        mark_stale(queue, seat);
        /* At once, so that a loss of potential is seen before the holds are relied on. */
        if (worker->reshaped && has_holds(queue) && !list_is_empty(&seat->roster->cohorts))
            lsched__roster_refresh(queue, seat->roster);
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

bool lsched__seat_place(const struct queue *queue, const struct seat *seat, enum seat_tree tree,
                        struct key *key, int64_t *point)
{
    const struct worker *worker = seat->worker;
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

static void reseat(struct queue *queue, struct seat *seat, enum seat_tree tree)
{
    struct ranked *place = &seat->places[tree];
    int64_t point[MAX_WIDTH];
    struct key key;
    bool belongs = lsched__seat_place(queue, seat, tree, &key, point);

    if (belongs && lsched__tree_holds(&queue->workers, place, &key, point))
        return;
    leave_tree(queue, seat, tree);
    if (belongs) {
        place->key = key;
        lsched__tree_insert(&queue->workers, seat->roster->trees[tree], place, point);
    }
}

void lsched__roster_refresh(struct queue *queue, struct roster *roster)
{
    for (struct list *link; (link = list_pop(&roster->stale_seats)) != NULL;) {
        struct seat *seat = CONTAINER_OF(link, struct seat, stale);

        reseat(queue, seat, FREE);
        if (seat->reshaped)
            reseat(queue, seat, POTENTIAL);
        seat->reshaped = false;
        if (seat->worker == queue->reserved_worker)
            roster->has_reserved = !seat->worker->draining;
    }
}

static const struct node *fresh_tree(struct queue *queue, const struct task *task,
                                     enum seat_tree tree)
{
    struct roster *roster = task->group->selector->roster;

    lsched__roster_refresh(queue, roster);
    return roster->trees[tree];
}

struct worker *lsched__roster_first_fit(struct queue *queue, const struct task *task,
                                        enum seat_tree tree)
{
    int64_t demand[MAX_WIDTH];
    struct points offers = {.start = demand, .end = demand + queue->workers.width};
    struct ranked *place;

    lsched__layout_demand(&queue->layout, task, queue->books->now, demand);
    place = lsched__tree_first_fit(&queue->workers, fresh_tree(queue, task, tree), &offers);
    return place != NULL ? CONTAINER_OF(place - tree, struct seat, places)->worker : NULL;
}

int64_t lsched__roster_last_start(struct queue *queue, const struct task *task)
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
