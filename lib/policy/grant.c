#include "policy/grant.h"

#include "policy/rooms.h"

struct fraction {
    uint64_t numerator, denominator;
};

static struct fraction largest_share(const struct policy *policy, const struct amounts *request,
                                     const struct worker *worker)
{
    uint32_t stated = request->nonzero & request->stated & ~policy->books->catalog.shared;
    struct fraction largest = {0, 1};

    if (stated == 0 && worker_usable(worker, CORES) > 0)
        return (struct fraction){LSCHED_CORE, (uint64_t)worker_usable(worker, CORES)};
    FOR_EACH_BIT (r, stated) {
        struct fraction share = {(uint64_t)request->of[r], (uint64_t)worker_usable(worker, r)};

        if (share.denominator > 0 && (u128)share.numerator * largest.denominator >
                                         (u128)largest.numerator * share.denominator)
            largest = share;
    }
    return largest;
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

/* Replicas belong to no one task, so the tasks share the disk that they leave. */
static int64_t amount_to_share(const struct worker *worker, uint32_t resource, int64_t input_bytes)
{
    int64_t amount = worker_usable(worker, resource);

    return resource == DISK ? max64(0, max64(0, amount - worker->replica_bytes) - input_bytes)
                            : amount;
}

/* `input_bytes` are those that the worker lacks. */
static void fill_in(const struct policy *policy, struct start *start, const struct room *room,
                    int64_t input_bytes)
{
    struct amounts *grant = &start->grant.amounts;
    struct fraction share = largest_share(policy, grant, start->worker);

    FOR_EACH_BIT (r, FILLED_IN & ~grant->stated) {
        u128 part = (u128)share.numerator *
                    (uint64_t)amount_to_share(start->worker, r, input_bytes) / share.denominator;
        int64_t amount = part < (uint64_t)room->of[r] ? (int64_t)part : room->of[r];

        amount = cut_to_bound(&start->worker->max_request, r, amount);
        amount = cut_to_limits(policy, start->task, r, amount);
        amounts_set(grant, r,
                    max64(grant->of[r], r == CORES ? amount - amount % LSCHED_CORE : amount));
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

        int64_t input_bytes = claim.amounts.of[DISK] - task->request[DISK];

        lsched__fit_on(policy, task, start->worker, &claim, &room);
        if (own != NULL && own->kind == PROMISE && own->worker == start->worker) {
            start->grant.devices = own->devices;
            /* It is not filled in with what was promised to others. */
            plain_room(policy, start->worker, &plain);
            lsched__room_cut(policy->books, &room, &plain);
        } else {
            start->grant.devices = lsched__room_choose_devices(&room, task->request[GPUS], 0);
            room.of[DISK] = max64(0, room.of[DISK] - input_bytes);
        }
        if (fills_in)
            fill_in(policy, start, &room, input_bytes);
    }
    start->borrows =
        start->time_limit != 0 && policy->reservations > 0 && !start->worker->batch_queue &&
        lsched__fit_in_limits(policy, task, &start->grant.amounts) == LIMITS_IF_BORROWING;
}

/* What the attempt may add to its grant. A reservation binds it as it would a task that ends when
 * it does. */
static void room_to_grow(const struct policy *policy, const struct attempt *attempt,
                         struct room *room)
{
    const struct reservation *other = reserved_against(attempt->worker, NULL);

    plain_room(policy, attempt->worker, room);
    if (other != NULL && !task_outranks(policy->books, attempt->task, other->owner) &&
        (view_of(other)->shadow == LSCHED_NEVER || attempt->deadline > view_of(other)->shadow))
        *room = view_of(other)->spare;
}

static bool find_devices(const struct attempt *attempt, struct room *room, struct claim *grant)
{
    const struct claim *held = &attempt->charged;
    int64_t milligpus = grant->amounts.of[GPUS];

    grant->devices = lsched__room_choose_devices(room, milligpus, held->devices);
    for (uint64_t left = grant->devices; left != 0; left &= left - 1) {
        uint32_t d = (uint32_t)__builtin_ctzll(left);
        int more = device_share(milligpus) -
                   ((held->devices >> d & 1) != 0 ? device_share(held->amounts.of[GPUS]) : 0);

        if (more > 0 && (d >= room->device_count || more > room->devices[d]))
            return false;
    }
    return __builtin_popcountll(grant->devices) == device_count_for(milligpus);
}

static bool limits_have(const struct policy *policy, const struct task *task, uint32_t resource,
                        int64_t more)
{
    FOR_EACH_QUOTA (quota, task->class) {
        struct limit_sight sight;

        if ((quota->limit->most.stated & BIT(resource)) == 0)
            continue;
        lsched__limit_sight(policy, quota, task, &sight);
        if (more > sight.room.plain[resource] - sight.kept[resource])
            return false;
    }
    return true;
}

bool lsched__plan_growth(const struct policy *policy, const struct attempt *attempt,
                         struct claim *grant, uint32_t *lacking)
{
    const struct worker *worker = attempt->worker;
    struct room room;

    room_to_grow(policy, attempt, &room);
    FOR_EACH_BIT (r, grant->amounts.nonzero) {
        int64_t amount = grant->amounts.of[r], more = amount - attempt->charged.amounts.of[r];

        *lacking = r;
        if (more > 0 &&
            (cut_to_bound(&worker->max_request, r, amount) < amount ||
             cut_to_bound(&attempt->task->class->qos->set.max_request, r, amount) < amount ||
             !limits_have(policy, attempt->task, r, more) ||
             (r == GPUS && !worker->batch_queue ? !find_devices(attempt, &room, grant)
                                                : more > room.of[r])))
            return false;
    }
    return true;
}
