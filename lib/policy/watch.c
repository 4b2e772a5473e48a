#include "policy/watch.h"

#include "index/search.h"
#include "index/tree.h"
#include "index/worker_index.h"
#include "policy/filing.h"
#include "policy/placement.h"
#include "policy/preemption.h"
#include "policy/rooms.h"

void lsched__disappoint(struct policy *policy, struct task *task)
{
    ASSERT(!task->parked);
    policy->evaluations++;
    lsched__refile_task(policy, task, !task->has_pass, false);
}

/* Calls `visit` for each lane that has tasks of these peers. */
static void for_each_lane(struct policy *policy, const struct account *peers,
                          void (*visit)(void *context, struct lane *lane), void *context)
{
    for (const struct account *account = peers; account != NULL;
         account = policy->books->fair_share ? NULL : account->hh.next) {
        LIST_FOR_EACH (struct association, association, &account->associations, of_account) {
            LIST_FOR_EACH (struct lane, lane, &association->lanes, of_association) {
                if (lane->tasks > 0)
                    visit(context, lane);
            }
        }
    }
}

/* A look at what one worker could take. */
struct look {
    struct search search;
    struct policy *policy;
    struct worker *worker;
    struct room room;
};

static bool could_use_worker(void *context, struct task *task)
{
    const struct look *look = context;

    return lsched__can_start_on(look->policy, task, look->worker) ||
           lsched__can_preempt_on(look->policy, task, look->worker);
}

static void look_among_parked(struct look *look)
{
    const struct worker *worker = look->worker;
    struct room room = look->room;

    if (worker->forecast != NULL && !list_is_empty(&worker->forecast->tiers))
        lsched__room_beside(look->policy->books, worker, NULL, &room);
    /* A parked task's point has all its inputs, of which those here take no more room. */
    LIST_FOR_EACH (struct replica, replica, &worker->replicas, of_worker)
        room.of[DISK] += replica->data->parked_readers > 0 ? replica->data->bytes : 0;
    lsched__search_parked(&look->search, &room);
}

static void look_in_lane(void *context, struct lane *lane)
{
    struct look *look = context;
    const struct task *owner = look->worker->reservation->owner;
    const struct shard *shard = lane->shard;
    int64_t offer[MAX_WIDTH];
    struct points offers = one_point(offer, shard->forest.width);

    if (lane->association->qos->set.priority != task_qos_priority(owner))
        return;
    LIST_FOR_EACH (struct worker_entry, entry, &look->worker->entries, of_worker) {
        if (entry->tree != shard->trees[VIEW_ROOM])
            continue;
        lsched__layout_room(&shard->layout, &look->room, ENDLESS, offer);
        offer[TAGS] = entry->tags & ~shard->pass_tags;
        lsched__search_lane(&look->search, lane, task_priority(owner), &offers);
    }
}

/* Whether it stays watched: it may suit another task once the one that was found has gone. */
static bool look_at(struct policy *policy, struct worker *worker)
{
    const struct reservation *reservation = reserved_against(worker, NULL);
    const struct account *peers = reservation ? peers_of(policy->books, reservation->owner) : NULL;
    struct look look = {.policy = policy, .worker = worker};

    if (!worker_is_open(worker) || worker_is_clogged(worker))
        return false;
    plain_room(policy, worker, &look.room);
    for (;;) {
        look.search = (struct search){&policy->index, NULL, ANY_PRIORITY, could_use_worker, &look};
        if (peers != NULL && peers->highest_priority > task_priority(reservation->owner))
            for_each_lane(policy, peers, look_in_lane, &look);

        struct task *outranking = look.search.best;
        look.search.best = NULL;
        if (!list_is_empty(&policy->index.shards[SHARD_PARKED]))
            look_among_parked(&look);

        struct task *task = look.search.best;
        if (task == NULL || (outranking != NULL && task_before(policy->books, outranking, task)))
            task = outranking;
        if (task == NULL)
            return false;
        lsched__refile_task(policy, task, false,
                            task_priority(task) >
                                heap_least(&peers_of(policy->books, task)->owners));
        /* One that a limit blocks is left to the limit's filter, and the next is looked for. */
        if (!policy->index.built || fit_in_limits(policy, task) != LIMITS_BLOCK)
            return true;
    }
}

bool lsched__watch_workers(struct policy *policy)
{
    LIST_FOR_EACH (struct worker, worker, &policy->watched, watched) {
        if (!look_at(policy, worker))
            list_remove(&worker->watched);
        if (!index_drop_if_failed(&policy->index))
            return false;
    }
    return true;
}

static struct task *first_ready_owner(struct policy *policy, struct task *best)
{
    LIST_FOR_EACH (struct reservation_view, view, &policy->ready, ready) {
        const struct worker *worker = view->reservation.worker;
        struct task *owner = view->reservation.owner;

        if (best != NULL && !task_before(policy->books, owner, best))
            continue;
        if (!lsched__can_start_on(policy, owner, worker) &&
            !lsched__can_preempt_on(policy, owner, worker))
            list_remove(&view->ready);
        else if (fit_in_limits(policy, owner) != LIMITS_BLOCK)
            best = owner;
    }
    return best;
}

/* A search among one account's tasks for those that outrank an owner. */
struct challenge {
    struct search search;
    struct policy *policy;
    struct account *peers;
    const struct shard *shard;
    struct points offers;
};

/* No task after this one in its lane gets past more claims. */
static void cut_to_unbound_room(struct challenge *challenge, const struct task *task)
{
    const struct layout *layout = &challenge->shard->layout;

    FOR_EACH_QUOTA (quota, task->class) {
        struct limit_room room;

        lsched__limit_room(quota, task_qos_priority(task), &room);
        lsched__limit_room_unbind(challenge->policy, quota, task, &room);
        FOR_EACH_POINT (offer, &challenge->offers, layout->width) {
            FOR_EACH_BIT (r, room.limited) {
                int64_t most = max64(0, room.plain[r] - room.claimed[r] + room.yielded[r]);

                if (r == SLOTS && most == 0)
                    offer[TAGS] = 0;
                else if (r != SLOTS && layout->place[r] != 0)
                    offer[layout->place[r]] = min64(offer[layout->place[r]], most);
            }
        }
    }
}

static bool gets_through(void *context, struct task *task)
{
    struct challenge *challenge = context;

    if (fit_in_limits(challenge->policy, task) == LIMITS_BLOCK) {
        cut_to_unbound_room(challenge, task);
        return false;
    }
    return lsched__choose_worker(challenge->policy, task) != NULL ||
           lsched__has_worker_to_preempt(challenge->policy, task);
}

static bool has_kept_room(const struct association *association)
{
    for (struct quota *const *quota = association->quotas; *quota != NULL; quota++) {
        if ((*quota)->reservation != NULL ||
            ((*quota)->forecast != NULL && !list_is_empty(&(*quota)->forecast->tiers)))
            return true;
    }
    return false;
}

static void challenge_in_lane(void *context, struct lane *lane)
{
    struct challenge *challenge = context;
    const struct ranked *first = lsched__tree_first(lane->base.node);
    int64_t top = task_priority(CONTAINER_OF(first, const struct task, rank));
    int64_t lowest_owner = heap_least(&challenge->peers->owners);

    challenge->peers->highest_priority = max64(challenge->peers->highest_priority, top);
    if (top <= lowest_owner || (lane->shard->kind & (SHARD_PARKED | SHARD_PROMISED)) != 0 ||
        !has_kept_room(lane->association))
        return;
    challenge->shard = lane->shard;
    points_clear(&challenge->offers);
    lsched__offers_to_lane(&challenge->policy->index, lane, &challenge->offers);
    lsched__search_lane(&challenge->search, lane, lowest_owner, &challenge->offers);
}

struct task *lsched__first_exception(struct policy *policy, struct task *best)
{
    LIST_FOR_EACH (struct account, peers, &policy->contested, contested) {
        struct challenge challenge = {.policy = policy, .peers = peers};

        challenge.search =
            (struct search){&policy->index, NULL, ANY_PRIORITY, gets_through, &challenge};
        if (peers->owners.count > 0) {
            peers->highest_priority = INT64_MIN;
            for_each_lane(policy, peers, challenge_in_lane, &challenge);
            lsched__points_free(&policy->index.effort, &challenge.offers);
        }
        if (peers->highest_priority <= heap_least(&peers->owners))
            list_remove(&peers->contested);

        struct task *found = challenge.search.best;
        if (found != NULL && (best == NULL || task_before(policy->books, found, best)))
            best = found;
    }
    return first_ready_owner(policy, best);
}
