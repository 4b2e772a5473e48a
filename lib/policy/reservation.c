#include "policy/reservation.h"

#include "index/worker_index.h"

static void holder_claim(const struct queue *queue, struct claim *claim)
{
    task_request(queue->worker_hold.task, &claim->request);
    claim->exclusive = queue->worker_hold.task->exclusive;
    claim->devices = queue->reserved_devices;
}

/* Decides between two workers with the same shadow time. */
static bool wins_tie(const struct worker *a, const struct worker *b)
{
    return room_in_cores(a) != room_in_cores(b) ? room_in_cores(a) > room_in_cores(b)
                                                : a->age < b->age;
}

/* The search for the worker to reserve. */
struct contest {
    const struct books *books;
    const struct task *holder;
    const struct claim *claim;
    struct worker *best;
    int64_t shadow;
    size_t timers_left; /* After this many, reading every worker is the cheaper way. */
};

static void enter_worker(struct contest *contest, struct worker *worker)
{
    struct room room;
    int64_t shadow;

    if (worker == contest->best || !task_matches(contest->books, contest->holder, worker))
        return;
    shadow = lsched__release_profile_shadow(contest->books, worker, contest->claim, &room);
    if (contest->best != NULL && (shadow > contest->shadow ||
                                  (shadow == contest->shadow && !wins_tie(worker, contest->best))))
        return;
    lsched__worker_potential(contest->books, worker, &room);
    if (lsched__claim_fits(contest->claim, &room)) {
        contest->best = worker;
        contest->shadow = shadow;
    }
}

/* Enters the workers that have a deadline no later than the best shadow time so far, from one
 * place in the heap of timers down. False if it gave up. */
static bool enter_by_deadline(struct contest *contest, size_t place)
{
    const struct heap *timers = &contest->books->timers;
    const struct task *task;

    if (place >= timers->count || timers->entries[place].key > contest->shadow)
        return true;
    if (contest->timers_left-- == 0)
        return false;
    task = CONTAINER_OF(timers->entries[place].slot, struct task, timer);
    if (task->attempt != NULL)
        enter_worker(contest, task->attempt->worker);
    return enter_by_deadline(contest, 2 * place + 1) && enter_by_deadline(contest, 2 * place + 2);
}

/* Whether some worker may have room with no deadline passing: now, or once results are fetched. */
static bool may_fit_without_deadline(struct queue *queue, const struct task *holder)
{
    return (holder->request[DISK] != 0 &&
            queue->books->tasks_by_state[LSCHED_TASK_WAITING_RETRIEVAL] > 0) ||
           lsched__worker_index_first_fit(queue, holder, FREE) != NULL || queue->workers.failed;
}

static struct worker *worker_to_reserve(struct queue *queue, const struct claim *claim)
{
    const struct task *holder = queue->worker_hold.task;
    const struct worker_index *worker_index = holder->class->selector->worker_index;
    struct contest contest = {.books = queue->books,
                              .holder = holder,
                              .claim = claim,
                              .shadow = LSCHED_NEVER,
                              .timers_left = worker_index->entry_count};

    /* Otherwise a shadow time is a deadline, and few workers have one early enough to win. */
    if (!may_fit_without_deadline(queue, holder) && enter_by_deadline(&contest, 0) &&
        contest.shadow != LSCHED_NEVER)
        return contest.best;
    LIST_FOR_EACH (struct worker_entry, entry, &worker_index->entries, of_worker_index)
        enter_worker(&contest, entry->worker);
    return contest.best;
}

/* Among the devices that will have room, those with the most room now. */
static uint64_t choose_devices(const struct queue *queue, struct worker *worker,
                               const struct claim *claim)
{
    int64_t milligpus = claim->request.of[GPUS];
    int16_t share = device_share(milligpus);
    uint64_t chosen = 0;
    struct room now, then;

    worker_room(queue->books, worker, &now);
    if (lsched__release_profile_shadow(queue->books, worker, claim, &then) == LSCHED_NEVER)
        lsched__worker_potential(queue->books, worker, &then);
    for (; milligpus > 0 && now.device_count > 0; milligpus -= share) {
        uint32_t emptiest = 0;
        int most_room = -1;

        for (uint32_t d = 0; d < now.device_count; d++) {
            if ((chosen >> d & 1) == 0 && then.devices[d] >= share && now.devices[d] > most_room) {
                emptiest = d;
                most_room = now.devices[d];
            }
        }
        chosen |= UINT64_C(1) << emptiest;
    }
    return chosen;
}

bool lsched__reservation_make(struct queue *queue)
{
    struct claim claim;
    struct worker *worker;

    holder_claim(queue, &claim);
    worker = worker_to_reserve(queue, &claim);
    if (worker == NULL)
        return false;
    queue->reserved_devices = choose_devices(queue, worker, &claim);
    queue->reserved_worker = worker;
    worker_touch(queue->books, worker);
    return true;
}

void lsched__reservation_end(struct queue *queue)
{
    struct worker *worker = queue->reserved_worker;

    if (worker == NULL)
        return;
    LIST_FOR_EACH (struct worker_entry, entry, &worker->entries, of_worker)
        entry->worker_index->has_reserved = false;
    worker_touch(queue->books, worker);
    queue->reserved_worker = NULL;
    queue->reserved_devices = 0;
}

int64_t lsched__reservation_last_start(const struct queue *queue)
{
    const struct task *holder = queue->worker_hold.task;
    const struct worker *worker = queue->reserved_worker;
    struct claim claim;
    struct room potential;

    holder_claim(queue, &claim);
    lsched__worker_potential(queue->books, worker, &potential);
    if (!task_matches(queue->books, holder, worker) || !lsched__claim_fits(&claim, &potential))
        return -1;
    return worker->end_ns == LSCHED_NEVER ? LSCHED_NEVER : worker->end_ns - task_time_limit(holder);
}

void lsched__reservation_view(const struct queue *queue, struct reserved_view *view)
{
    const struct catalog *catalog = &queue->books->catalog;
    struct room *spare = &view->spare, at_shadow;
    const struct room *then = &at_shadow;
    struct claim claim;

    holder_claim(queue, &claim);
    worker_room(queue->books, queue->reserved_worker, &view->plain);
    view->shadow =
        lsched__release_profile_shadow(queue->books, queue->reserved_worker, &claim, &at_shadow);
    if (view->shadow == LSCHED_NEVER)
        then = &view->plain;

    *spare = view->plain;
    spare->closed |= claim.exclusive;
    spare->idle = false;
    FOR_EACH_BIT (r, claim.request.nonzero & ~catalog->shared)
        spare->of[r] = min64(spare->of[r], max64(0, then->of[r] - claim.request.of[r]));
    for (uint32_t d = 0; d < spare->device_count; d++) {
        int64_t kept = (claim.devices >> d & 1) != 0 ? device_share(claim.request.of[GPUS]) : 0;

        spare->devices[d] = (int16_t)min64(spare->devices[d], max64(0, then->devices[d] - kept));
    }
    lsched__room_sum_devices(spare);
}

/* The longest time limit that ends by the shadow time; 0 if none does. */
static int64_t time_to_shadow(const struct queue *queue, const struct reserved_view *view)
{
    return view->shadow == LSCHED_NEVER ? 0 : max64(0, view->shadow - queue->books->now);
}

const struct room *lsched__reservation_room_seen(const struct queue *queue,
                                                 const struct reserved_view *view,
                                                 const struct task *task)
{
    int64_t time_limit = task_time_limit(task);
    bool in_time = time_limit != 0 && time_limit <= time_to_shadow(queue, view);

    return in_time || !hold_binds(queue, &queue->worker_hold, task) ? &view->plain : &view->spare;
}

static void offer_room(struct queue *queue, const struct room *room, int64_t shadow,
                       int64_t seniority, const struct points *useful_to, struct points *offers)
{
    const struct layout *layout = &queue->layout;
    int64_t point[MAX_WIDTH], offer[MAX_WIDTH];

    if (room->closed)
        return;
    lsched__layout_worker(layout, room, queue->reserved_worker->end_ns, point);
    layout_offer(layout, point, queue->books->now, offer);
    layout_put(layout, offer, SHADOW, shadow);
    layout_put(layout, offer, SENIORITY, seniority);
    if (some_point_fits(useful_to, offer, layout->width))
        points_append(&queue->tasks, offers, offer);
}

void lsched__reservation_offers(struct queue *queue, const struct qos *qos,
                                const struct points *useful_to, struct points *offers)
{
    const struct reserved_view *view = &queue->view;
    int64_t in_time = time_to_shadow(queue, view);

    if (!hold_binds_qos(&queue->worker_hold, qos)) {
        offer_room(queue, &view->plain, ENDLESS, ENDLESS, useful_to, offers);
        return;
    }
    offer_room(queue, &view->plain, ENDLESS, (int64_t)queue->worker_hold.serial, useful_to, offers);
    offer_room(queue, &view->spare, ENDLESS, ENDLESS, useful_to, offers);
    if (in_time > 0 && (queue->layout.dimensions & BIT(SHADOW)) != 0)
        offer_room(queue, &view->plain, in_time, ENDLESS, useful_to, offers);
}
