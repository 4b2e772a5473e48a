#include "policy/grant.h"

#include "policy/rooms.h"

struct fraction {
    uint64_t numerator, denominator;
};

static uint64_t usable(const struct worker *worker, uint32_t resource)
{
    return (uint64_t)max64(0, worker->total.of[resource] - worker->outside.of[resource]);
}

static struct fraction largest_share(const struct policy *policy, const struct amounts *request,
                                     const struct worker *worker)
{
    uint32_t stated = request->nonzero & request->stated & ~policy->books->catalog.shared;
    struct fraction largest = {0, 1};

    if (stated == 0 && usable(worker, CORES) > 0)
        return (struct fraction){LSCHED_CORE, usable(worker, CORES)};
    FOR_EACH_BIT (r, stated) {
        struct fraction share = {(uint64_t)request->of[r], usable(worker, r)};

        if (share.denominator > 0 && (u128)share.numerator * largest.denominator >
                                         (u128)largest.numerator * share.denominator)
            largest = share;
    }
    return largest;
}

static int64_t cut_to_bound(const struct amounts *bound, uint32_t resource, int64_t amount)
{
    return (bound->stated & BIT(resource)) != 0 ? min64(amount, bound->of[resource]) : amount;
}

static int64_t cut_to_limits(const struct policy *policy, const struct task *task,
                             uint32_t resource, int64_t amount)
{
    FOR_EACH_QUOTA (quota, task->class) {
        struct limit_sight sight;

        if ((quota->limit->most.stated & BIT(resource)) == 0)
            continue;
        lsched__limit_sight(policy, quota, task, &sight);
        amount = min64(amount, room_seen(&sight, resource));
    }
    return cut_to_bound(&task->class->qos->set.max_request, resource, amount);
}

static void fill_in(const struct policy *policy, struct start *start, const struct room *room)
{
    struct amounts *grant = &start->grant.amounts;
    struct fraction share = largest_share(policy, grant, start->worker);

    FOR_EACH_BIT (r, FILLED_IN & ~grant->stated) {
        u128 part = (u128)share.numerator * usable(start->worker, r) / share.denominator;
        int64_t amount = part < (uint64_t)room->of[r] ? (int64_t)part : room->of[r];

        amount = cut_to_bound(&start->worker->max_request, r, amount);
        amount = cut_to_limits(policy, start->task, r, amount);
        amounts_set(grant, r, max64(grant->of[r], r == CORES ? amount - amount % LSCHED_CORE : amount));
    }
}

void lsched__plan_start(const struct policy *policy, struct start *start)
{
    const struct task *task = start->task;
    bool fills_in = policy->fill_in || task->fills_in;

    start->time = policy->books->now;
    start->time_limit = task_time_limit(task);
    task_claim(task, &start->grant);
    if (fills_in || task->request[GPUS] != 0) {
        const struct reservation *own = task_reservation(task);
        struct claim claim;
        struct room room, plain;

        task_claim_on(policy->books, task, start->worker, &claim);
        lsched__fit_on(policy, task, start->worker, &claim, &room);
        if (own != NULL && own->kind == PROMISE && own->worker == start->worker) {
            start->grant.devices = own->devices;
            /* It is not filled in with what was promised to others. */
            plain_room(policy, start->worker, &plain);
            lsched__room_cut(policy->books, &room, &plain);
        } else {
            start->grant.devices = lsched__room_choose_devices(&room, task->request[GPUS], 0);
            room.of[DISK] = max64(0, room.of[DISK] - (claim.amounts.of[DISK] - task->request[DISK]));
        }
        if (fills_in)
            fill_in(policy, start, &room);
    }
    start->borrows = start->time_limit != 0 && policy->reservations > 0 && !start->worker->batch_queue &&
                     lsched__fit_in_limits(policy, task, &start->grant.amounts) ==
                         LIMITS_IF_BORROWING;
}
