#include "policy/placement.h"

#include "index/blocked_queues.h"
#include "index/worker_index.h"
#include "policy/reservation.h"

/* The room that the task sees on the worker. `buffer` may be used to hold it. */
static const struct room *room_seen(const struct queue *queue, const struct task *task,
                                    const struct worker *worker, struct room *buffer)
{
    if (worker == queue->reserved_worker)
        return lsched__reservation_room_seen(queue, &queue->view, task);
    worker_room(queue->books, worker, buffer);
    return buffer;
}

static bool can_start_on(const struct queue *queue, const struct placement *placement,
                         const struct worker *worker)
{
    const struct task *task = placement->task;
    struct room buffer;

    return worker != NULL &&
           room_fits(room_seen(queue, task, worker, &buffer), &placement->grant, task->exclusive) &&
           task_matches(queue->books, task, worker);
}

static bool reserved_goes_before(const struct queue *queue, const struct worker *other)
{
    struct key reserved = lsched__placement_key(queue, queue->reserved_worker, &queue->view.plain);
    struct key others;
    struct room room;

    worker_room(queue->books, other, &room);
    others = lsched__placement_key(queue, other, &room);
    return key_before(&reserved, &others);
}

static struct worker *choose_worker(struct queue *queue, const struct placement *placement)
{
    const struct task *task = placement->task;
    struct worker *worker;

    for (size_t i = 0; task->extras != NULL && i < task->extras->preferred_count; i++) {
        worker = worker_find(queue->books, task->extras->preferred[i]);
        if (can_start_on(queue, placement, worker))
            return worker;
    }
    worker = lsched__worker_index_first_fit(queue, task, FREE);
    if (can_start_on(queue, placement, queue->reserved_worker) &&
        (worker == NULL || reserved_goes_before(queue, worker)))
        return queue->reserved_worker;
    return worker;
}

struct fraction {
    uint64_t numerator, denominator;
};

static struct fraction largest_share(const struct queue *queue, const struct amounts *request,
                                     const struct worker *worker)
{
    uint32_t stated = request->nonzero & request->stated & ~queue->books->catalog.shared;
    struct fraction largest = {0, 1};

    if (stated == 0 && worker->total.of[CORES] > 0)
        return (struct fraction){LSCHED_CORE, (uint64_t)worker->total.of[CORES]};
    FOR_EACH_BIT (r, stated) {
        struct fraction share = {(uint64_t)request->of[r], (uint64_t)worker->total.of[r]};

        if ((u128)share.numerator * largest.denominator >
            (u128)largest.numerator * share.denominator)
            largest = share;
    }
    return largest;
}

static int64_t cut_to_limits(const struct queue *queue, const struct task *task, uint32_t resource,
                             int64_t amount)
{
    const struct amounts *max_request = &task->class->qos->set.max_request;

    if ((max_request->stated & BIT(resource)) != 0)
        amount = min64(amount, max_request->of[resource]);
    FOR_EACH_QUOTA (quota, task->class) {
        if ((quota->limit->most.stated & BIT(resource)) != 0)
            amount = min64(amount, quota_room_seen(queue, quota, task, resource));
    }
    return amount;
}

static void fill_in(const struct queue *queue, struct placement *placement, const struct room *room)
{
    struct amounts *grant = &placement->grant;
    struct fraction share = largest_share(queue, grant, placement->worker);

    FOR_EACH_BIT (r, (BIT(CORES) | BIT(MEMORY) | BIT(DISK)) & ~grant->stated) {
        u128 part =
            (u128)share.numerator * (uint64_t)placement->worker->total.of[r] / share.denominator;
        int64_t amount = part < (uint64_t)room->of[r] ? (int64_t)part : room->of[r];

        amount = cut_to_limits(queue, placement->task, r, amount);
        if (r == CORES)
            amount = max64(LSCHED_CORE, amount - amount % LSCHED_CORE);
        amounts_set(grant, r, amount);
    }
}

bool lsched__place_task(struct queue *queue, struct task *task, struct placement *placement)
{
    const struct room *room;
    struct room buffer;

    queue->evaluations++;
    placement->task = task;
    placement->devices = 0;
    task_request(task, &placement->grant);
    placement->worker = choose_worker(queue, placement);
    if (placement->worker == NULL)
        return false;
    if (!queue->fill_in && placement->grant.of[GPUS] == 0)
        return true;

    room = room_seen(queue, task, placement->worker, &buffer);
    placement->devices = lsched__room_choose_devices(room, placement->grant.of[GPUS]);
    if (queue->fill_in)
        fill_in(queue, placement, room);
    return true;
}
