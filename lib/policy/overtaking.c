/* EASY backfilling keeps one reservation, for the head of the queue. That starves every large task
 * that is not the head, such as one that waits for another kind of worker. Here each worker may
 * have one, and it is made at the moment of harm: when T is about to start on w ahead of a task H
 * that wants w too.
 *
 *     w has 16 cores, 15 of them busy. H needs 16; T needs 1 and ranks behind H.
 *     H reserves w. T may still start there if it will end before H could have started anyway.
 *     If another worker frees a core, the next H in line reserves that one, and so on.
 *
 * With time limits a reservation costs little, since short tasks fill the gap. Without them the
 * cores stand idle while the worker drains, so the rest of the rule rations that. */
#include "policy/overtaking.h"

#include "index/search.h"
#include "index/task_index.h"
#include "index/worker_index.h"
#include "policy/reservations.h"
#include "policy/review.h"
#include "policy/rooms.h"

/* How far behind an account must be to be owed a worker, as a run of the task that wants it. */
#define OWED_RUN LSCHED_HOUR
/* A task that has been overtaken for this long reserves, whatever the credit and the usage. */
#define PATIENCE (3 * LSCHED_HOUR)
/* A shadow time within this is good enough not to look for an earlier one. */
#define SOON LSCHED_HOUR

enum {
    IDLE_PART = 20,      /* One core in this many may stand idle for reservations, on average. */
    WORKERS_COMPARED = 8 /* For the earliest shadow time. */
};

static i128 credit_growth(const struct policy *policy)
{
    u128 cores = policy->books->worker_total[CORES];

    return cores < (u128)MOST_CHARGED ? (int64_t)cores / IDLE_PART : MOST_CHARGED;
}

/* The credit is an hour's growth, less the debt. */
void lsched__spend_credit(struct policy *policy, int64_t elapsed)
{
    i128 growth = credit_growth(policy), most = 2 * growth * LSCHED_HOUR;
    i128 debt = policy->debt + (policy->idle - growth) * elapsed;

    policy->debt = debt < 0 ? 0 : debt > most ? most : debt;
}

static bool has_credit(const struct policy *policy)
{
    return policy->debt <= credit_growth(policy) * LSCHED_HOUR;
}

enum claim_by_usage {
    SAME_ACCOUNT,
    OWED,
    NOT_OWED
};

/* Whether, where their accounts part, the first's side would still lead after running it. */
static enum claim_by_usage claim_by_usage(const struct policy *policy, const struct task *waiting,
                                          const struct task *starting)
{
    const struct share *ours = &waiting->class->account->own,
                       *theirs = &starting->class->account->own;
    struct amounts request;

    if (!policy->books->fair_share || ours == theirs)
        return SAME_ACCOUNT;
    climb_to_siblings(&ours, &theirs);
    task_request(waiting, &request);

    u128 run = (u128)lsched__billing_rate(&policy->books->catalog, &request,
                                          waiting->class->qos->set.factor_milli) *
               (uint64_t)OWED_RUN;
    return ours->score + run <= theirs->score * ours->shares / theirs->shares ? OWED : NOT_OWED;
}

/* A search for the tasks that one start overtakes. */
struct line {
    struct policy *policy;
    const struct task *starting;
    struct worker *worker;
    const struct task *owner; /* If not NULL, only tasks that outrank it count. */
    struct room room;
};

static bool fits_the_room(const struct line *line, const struct task *task)
{
    struct claim claim;

    task_claim_on(line->policy->books, task, line->worker, &claim);
    return room_fits(&line->room, &claim);
}

static bool is_in_line(void *context, struct task *task)
{
    const struct line *line = context;
    const struct books *books = line->policy->books;

    if (line->owner != NULL && !task_outranks(books, task, line->owner))
        return false;
    if ((task->parked || task_has(task, PART_INPUTS) || task_has(task, PART_DECLINES) ||
         line->worker->max_request.stated != 0) &&
        (!fits_the_room(line, task) || !is_welcome(books, task, line->worker)))
        return false;
    return !task->parked || lsched__has_room_as_is(task, NULL);
}

/* Whether a search must look at the owner's own QOS priority. */
static bool owner_has_rivals(const struct policy *policy, const struct task *owner)
{
    return peers_of(policy->books, owner)->highest_priority > task_priority(owner);
}

static struct task *first_in_line(struct line *line, const struct account *within)
{
    struct policy *policy = line->policy;
    const struct task *owner = line->owner;
    struct search search = {&policy->index, (struct task *)line->starting,
                            owner != NULL ? task_qos_priority(owner) : ANY_PRIORITY, is_in_line,
                            line};

    if (search.above_priority < policy->highest_qos_priority)
        lsched__search_worker(&search, line->worker, &line->room, within);
    if (owner != NULL && search.best == line->starting && owner_has_rivals(policy, owner)) {
        const struct account *peers = peers_of(policy->books, owner);
        struct search among_peers = search;

        among_peers.best = (struct task *)owner;
        among_peers.above_priority--;
        if (policy->books->fair_share && within != NULL &&
            !lsched__account_is_within(peers, within))
            return NULL;
        lsched__search_worker(&among_peers, line->worker, &line->room,
                              policy->books->fair_share ? peers : within);
        if (among_peers.best != owner && task_before(policy->books, among_peers.best, search.best))
            search.best = among_peers.best;
    }
    return search.best != line->starting ? search.best : NULL;
}

struct task *lsched__first_in_line(struct policy *policy, struct worker *worker,
                                   const struct task *task)
{
    struct line line = {.policy = policy, .starting = task, .worker = worker};

    potential_room(policy, worker, &line.room);
    return worker_is_open(worker) ? first_in_line(&line, NULL) : NULL;
}

/* Cuts the potential, in what the starting task does not ask for, to what is free or is held by
 * tasks that overtook someone themselves. */
static void cut_to_offer(struct line *line)
{
    const struct books *books = line->policy->books;
    const struct task *starting = line->starting;
    struct holdings held = line->worker->used;
    struct room takeable;

    held.of[DISK] -= line->worker->unretrieved_disk;
    LIST_FOR_EACH (struct attempt, attempt, &line->worker->attempts, on_worker) {
        if (attempt->overtook)
            holdings_change(&held, &attempt->charged, true, -1);
    }
    lsched__room_beside(books, line->worker, &held, &takeable);
    for (uint32_t r = 0; r < books->catalog.count; r++) {
        if ((starting->nonzero & BIT(r)) == 0)
            line->room.of[r] = min64(line->room.of[r], takeable.of[r]);
    }
}

/* A worker on which a task could wait. */
struct site {
    struct worker *worker;
    int64_t shadow;
};

struct survey {
    struct policy *policy;
    const struct task *task;
    struct site best;
    const struct worker *favoured; /* It wins a tie; may be NULL. */
    size_t left;
};

static int64_t room_in_cores(const struct worker *worker)
{
    return max64(0, worker->total.of[CORES] - worker->outside.of[CORES] - worker->used.of[CORES]);
}

static bool survey_worker(void *context, struct worker *worker)
{
    struct survey *survey = context;
    const struct worker *best = survey->best.worker;
    struct claim claim;
    struct room potential;

    task_claim_on(survey->policy->books, survey->task, worker, &claim);
    if (survey->task->parts != NULL) {
        potential_room(survey->policy, worker, &potential);
        if (!room_fits(&potential, &claim) ||
            is_declined(survey->policy->books, survey->task, worker))
            return false;
    }

    int64_t shadow = lsched__shadow_time(survey->policy, worker, &claim, NULL);
    bool wins_tie = best != survey->favoured && (room_in_cores(worker) != room_in_cores(best)
                                                     ? room_in_cores(worker) > room_in_cores(best)
                                                     : worker->age < best->age);

    if (shadow < survey->best.shadow || (shadow == survey->best.shadow && wins_tie))
        survey->best = (struct site){worker, shadow};
    return --survey->left == 0;
}

/* Reserving the worker on which it is overtaken is what stops the overtaking, and keeps the shares.
 * Another is worth it only for the one reservation, or for a wait that would be long. */
static struct worker *worker_to_reserve(struct policy *policy, const struct task *task,
                                        struct site here)
{
    bool is_only = policy->on_workers == 0;
    struct survey survey = {policy, task, here, is_only ? NULL : here.worker, WORKERS_COMPARED};

    if (policy->books->workers.count == 1 ||
        (!is_only && (here.shadow <= time_after(policy->books->now, SOON) || policy->dated == 0)))
        return here.worker;

    const struct tag *tag = lsched__index_tag(&policy->index, task);
    if (tag != NULL)
        lsched__worker_find(&policy->index,
                            &(struct worker_query){task, tag, VIEW_SOONEST,
                                                   .accepts = survey_worker, .context = &survey});
    return survey.best.worker;
}

/* Among the devices that will have room, those with the most room now. */
static uint64_t devices_to_reserve(const struct policy *policy, const struct task *task,
                                   const struct worker *worker)
{
    int64_t milligpus = task->request[GPUS];
    int16_t share = device_share(milligpus);
    uint64_t chosen = 0;
    struct room now, then, potential;
    struct claim claim;

    if (milligpus == 0)
        return 0;
    task_claim_on(policy->books, task, worker, &claim);
    plain_room(policy, worker, &now);
    potential_room(policy, worker, &potential);
    if (lsched__shadow_time(policy, worker, &claim, &then) == LSCHED_NEVER)
        then = potential;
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

/* When the task was first overtaken, which may be now; LSCHED_NEVER if memory ran out. */
static int64_t note_overtaken(struct policy *policy, struct task *task)
{
    struct standing_part *standing = lsched__task_need_standing(policy->books, task);

    if (standing == NULL)
        return LSCHED_NEVER;
    return standing->overtaken_at = min64(standing->overtaken_at, policy->books->now);
}

static bool is_limited_by(const struct task *task, const struct quota *wanted)
{
    FOR_EACH_QUOTA (quota, task->class) {
        if (quota == wanted)
            return true;
    }
    return false;
}

/* Whether a limit above both has room for only one of them. */
static bool crowds_out(const struct task *starting, const struct task *task,
                       const struct quota *quota)
{
    struct limit_room room;

    lsched__limit_room(quota, task_qos_priority(task), &room);
    FOR_EACH_BIT (r, room.limited & (task->nonzero | BIT(SLOTS))) {
        if (task_need(task, r) + task_need(starting, r) > room.plain[r] - room.claimed[r])
            return true;
    }
    return false;
}

/* A task that has no room in its limits is in line for no worker, so it cannot afford a delay. */
static bool is_last_chance(const struct task *starting, const struct task *task)
{
    FOR_EACH_QUOTA (quota, starting->class) {
        if (limit_restricts(quota->limit) && is_limited_by(task, quota) &&
            crowds_out(starting, task, quota))
            return true;
    }
    return false;
}

/* MAY_START if the task does not qualify. */
static enum overtaking offer_worker(struct policy *policy, struct task *task,
                                    const struct line *line)
{
    int64_t now = policy->books->now, since = note_overtaken(policy, task);
    struct site here = {line->worker, 0};
    struct claim claim;

    if (since == LSCHED_NEVER)
        return OUT_OF_MEMORY;
    task_claim_on(policy->books, task, line->worker, &claim);
    here.shadow = lsched__shadow_time(policy, line->worker, &claim, NULL);

    bool needs_grounds = here.shadow == LSCHED_NEVER && now - since < PATIENCE;
    if (needs_grounds && policy->on_workers > 0 && !has_credit(policy))
        return MAY_START;

    enum claim_by_usage usage = claim_by_usage(policy, task, line->starting);
    if (needs_grounds && usage == NOT_OWED &&
        task_qos_priority(task) == task_qos_priority(line->starting))
        return MAY_START;

    struct worker *worker = worker_to_reserve(policy, task, here);
    struct reservation *reservation =
        policy->index.effort.failed ? NULL : lsched__reservation_prepare(policy, task, ON_WORKER);
    if (reservation == NULL)
        return OUT_OF_MEMORY;
    reservation->worker = worker;
    reservation->devices = devices_to_reserve(policy, task, worker);
    reservation->due = usage == OWED || policy->binding > 0 || is_last_chance(line->starting, task)
                           ? now
                           : time_after(since, policy->reserve_after);
    lsched__reservation_give(policy, reservation, NULL);
    policy->evaluations++;
    return CHOOSE_AGAIN;
}

/* Tries the first task in line, and then the first under each account on the way down. */
static enum overtaking protect_on_worker(struct policy *policy, struct start *start)
{
    const struct reservation *reservation = start->worker->reservation;
    const struct account *own = start->task->class->account, *within = NULL;
    struct line line;
    bool is_cut = false;

    line.policy = policy;
    line.starting = start->task;
    line.worker = start->worker;
    line.owner = reservation != NULL ? reservation->owner : NULL;
    potential_room(policy, start->worker, &line.room);

    struct task *first = first_in_line(&line, NULL);
    start->overtakes = reservation != NULL ? reservation->owner != start->task : first != NULL;
    while (first != NULL && !policy->index.effort.failed) {
        if (!is_cut && ((first->nonzero | (task_has(first, PART_INPUTS) ? BIT(DISK) : 0)) &
                        ~start->task->nonzero) != 0) {
            cut_to_offer(&line);
            is_cut = true;
            if (!fits_the_room(&line, first)) {
                first = first_in_line(&line, within);
                continue;
            }
        }

        enum overtaking result = offer_worker(policy, first, &line);
        if (result != MAY_START || !policy->books->fair_share ||
            lsched__account_is_within(first->class->account, own))
            return result;

        /* The highest account on the way that does not have this task under it. */
        for (within = own; !lsched__account_is_within(first->class->account, within->parent);)
            within = within->parent;
        first = first_in_line(&line, within);
    }
    return MAY_START;
}

static bool lacks_room(const struct task *task, const struct quota *quota)
{
    struct limit_room room;

    lsched__limit_room(quota, task_qos_priority(task), &room);
    FOR_EACH_BIT (r, room.limited & task->nonzero) {
        if (task_amount(task, r) > room.plain[r] - room.claimed[r])
            return true;
    }
    return false;
}

/* A search for the tasks that one start overtakes in a limit. */
struct crowd {
    struct policy *policy;
    const struct quota *quota;
    const struct taker *taker; /* If not NULL, those that would lack room after it count too. */
};

static bool is_in_crowd(void *context, struct task *task)
{
    const struct crowd *crowd = context;

    return !task->parked ||
           ((crowd->taker != NULL
                 ? crowd->taker->of_last_slot || crowds_out(crowd->taker->task, task, crowd->quota)
                 : lacks_room(task, crowd->quota)) &&
            lsched__could_pass(task, crowd->quota) && lsched__has_room_as_is(task, crowd->quota) &&
            lsched__last_start(crowd->policy, task, VIEW_POTENTIAL) >= 0);
}

static struct task *first_in_crowd(struct crowd *crowd, struct task *starting)
{
    const struct reservation *old = crowd->quota->reservation;
    struct search search = {&crowd->policy->index, starting,
                            old != NULL ? task_qos_priority(old->owner) : ANY_PRIORITY, is_in_crowd,
                            crowd};

    if (search.above_priority < crowd->policy->highest_qos_priority)
        lsched__search_lacking(&search, crowd->quota, crowd->taker);
    return search.best != starting && !crowd->policy->index.effort.failed ? search.best : NULL;
}

/* A task that lacks room in the limit reserves it. One that has the room, but no worker, loses it
 * to this start. It may never have both at once, but most such tasks soon do, so it needs patience.
 */
static enum overtaking protect_in_limit(struct policy *policy, struct task *starting,
                                        struct quota *quota)
{
    const struct reservation *old = quota->reservation;
    struct limit_room room;

    lsched__limit_room(quota, task_qos_priority(starting), &room);

    struct taker taker = {starting, (room.limited & BIT(SLOTS)) != 0 &&
                                        room.plain[SLOTS] - room.claimed[SLOTS] <= 1};
    struct crowd crowd = {policy, quota, &taker};
    struct task *task = taker.of_last_slot || quota->limit->most.stated != 0
                            ? first_in_crowd(&crowd, starting)
                            : NULL;

    if (task != NULL && !lacks_room(task, quota)) {
        int64_t since = note_overtaken(policy, task);

        if (since == LSCHED_NEVER)
            return OUT_OF_MEMORY;
        crowd.taker = NULL;
        if (policy->books->now - since < PATIENCE)
            task = quota->limit->most.stated != 0 ? first_in_crowd(&crowd, starting) : NULL;
    }
    if (task == NULL)
        return MAY_START;

    int64_t last_start = lsched__last_start(policy, task, VIEW_POTENTIAL);
    struct reservation *reservation =
        policy->index.effort.failed ? NULL : lsched__reservation_prepare(policy, task, ON_LIMIT);
    if (reservation == NULL)
        return OUT_OF_MEMORY;
    reservation->quota = quota;
    reservation->due = min64(time_after(note_overtaken(policy, task), policy->reserve_after),
                             old != NULL ? old->due : LSCHED_NEVER);
    if (claim_by_usage(policy, task, starting) == OWED)
        reservation->due = policy->books->now;
    lsched__reservation_give(policy, reservation, NULL);
    review_after(policy, last_start);
    policy->evaluations++;
    return CHOOSE_AGAIN;
}

enum overtaking lsched__protect_overtaken(struct policy *policy, struct start *start)
{
    enum overtaking result = MAY_START;

    start->overtakes =
        start->worker->reservation != NULL && start->worker->reservation->owner != start->task;
    if (policy->books->tasks_by_state[LSCHED_TASK_QUEUED] == 1 || task_has_promise(start->task))
        return MAY_START;
    result = protect_on_worker(policy, start);
    FOR_EACH_QUOTA (quota, start->task->class) {
        if (result == MAY_START && limit_restricts(quota->limit) && !policy->index.effort.failed)
            result = protect_in_limit(policy, start->task, quota);
    }
    return result;
}
