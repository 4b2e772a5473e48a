/* Finding the fewest victims is a covering problem. The task has *shortfalls*, each in one resource
 * on the worker or in a limit, and each candidate makes up part of some. A few candidates are
 * searched through; more are taken greedily, which gives the fewest where one resource is short. */
#include "policy/preemption.h"

#include "index/task_index.h"
#include "index/worker_index.h"
#include "policy/rooms.h"

enum {
    WORKERS_TRIED = 16,
    MOST_SEARCHED = 16,
    /* On a worker, beside its resources and its active tasks. */
    EXCLUSIVE_TASKS = SLOTS + 1,
    GAIN_BITS = 20
};

struct shortfall {
    const struct quota *quota; /* NULL for the worker. */
    uint32_t resource;
    int64_t amount, left;
};

struct candidate {
    struct attempt *attempt;
    u128 work;
    bool chosen;
};

struct cover {
    const struct policy *policy;
    const struct task *task;
    struct worker *worker;
    struct claim claim;
    bool worker_suffices; /* Only limits are short. */
    struct holdings held; /* On the worker, once those chosen and those leaving anyway are gone. */
    struct shortfall *shortfalls;
    size_t shortfall_count;
    struct candidate *candidates;
    size_t candidate_count, candidate_capacity;
    size_t chosen;
    u128 work;
};

static int64_t part_of(const struct cover *cover, const struct attempt *attempt,
                       const struct shortfall *shortfall)
{
    bool is_there = shortfall->quota == NULL && attempt->worker == cover->worker;

    for (uint32_t i = 1; shortfall->quota != NULL && i < attempt->stakes->count; i++)
        is_there |= attempt->stakes->of[i].forecast->quota == shortfall->quota;
    if (!is_there)
        return 0;
    if (shortfall->resource >= SLOTS)
        return attempt->active && (shortfall->resource == SLOTS || attempt->charged.exclusive);
    return attempt->charged.amounts.of[shortfall->resource];
}

/* Takes an attempt as gone (sign 1), or as there after all (sign -1). */
static void count_gone(struct cover *cover, const struct attempt *attempt, int64_t sign)
{
    for (size_t i = 0; i < cover->shortfall_count; i++)
        cover->shortfalls[i].left -= sign * part_of(cover, attempt, &cover->shortfalls[i]);
    if (attempt->worker == cover->worker)
        holdings_change(&cover->held, &attempt->charged, attempt->active, -sign);
}

static void set_chosen(struct cover *cover, struct candidate *candidate, bool chosen)
{
    candidate->chosen = chosen;
    cover->chosen += chosen ? 1 : SIZE_MAX;
    cover->work += chosen ? candidate->work : -candidate->work;
    count_gone(cover, candidate->attempt, chosen ? 1 : -1);
}

static bool amounts_are_covered(const struct cover *cover)
{
    for (size_t i = 0; i < cover->shortfall_count; i++) {
        if (cover->shortfalls[i].left > 0)
            return false;
    }
    return true;
}

/* Parts of different devices do not add up, so GPUs take a look at the room itself. */
static bool is_covered(const struct cover *cover)
{
    struct room room;

    if (!amounts_are_covered(cover))
        return false;
    if (cover->worker_suffices || cover->claim.amounts.of[GPUS] == 0)
        return true;
    lsched__room_beside(cover->policy->books, cover->worker, &cover->held, &room);
    return room_fits(&room, &cover->claim);
}

static void add_shortfall(struct cover *cover, const struct quota *quota, uint32_t resource,
                          i128 amount)
{
    if (amount > 0)
        cover->shortfalls[cover->shortfall_count++] =
            (struct shortfall){quota, resource, (int64_t)amount, (int64_t)amount};
}

static void find_shortfalls(struct cover *cover)
{
    const struct worker *worker = cover->worker;
    const struct task *task = cover->task;

    if (!cover->worker_suffices) {
        struct room room;

        lsched__room_beside(cover->policy->books, worker, &cover->held, &room);
        FOR_EACH_BIT (r, cover->claim.amounts.nonzero & ~cover->policy->books->catalog.shared) {
            i128 left = (i128)worker->total.of[r] - worker->outside.of[r] - cover->held.of[r] -
                        (r == DISK ? worker->replica_bytes : 0);

            add_shortfall(cover, NULL, r,
                          cover->claim.amounts.of[r] -
                              (r == GPUS && !worker->batch_queue ? room.milligpus : left));
        }
        add_shortfall(cover, NULL, SLOTS, task->exclusive ? cover->held.active : 0);
        add_shortfall(cover, NULL, EXCLUSIVE_TASKS, cover->held.exclusive);
    }
    FOR_EACH_QUOTA (quota, task->class) {
        struct limit_sight sight;

        lsched__limit_sight(cover->policy, quota, task, &sight);
        FOR_EACH_BIT (r, sight.room.limited & (task->nonzero | BIT(SLOTS))) {
            /* Victims that leave anyway are counted with the candidates, so not here. */
            if (task_need(task, r) > room_seen(&sight, r))
                add_shortfall(cover, quota, r,
                              task_need(task, r) - room_seen(&sight, r) + sight.room.plain[r] -
                                  limit_left(quota, r) + holding(&quota->forecast->promised, r));
        }
    }
}

static u128 work_done(const struct books *books, const struct attempt *attempt)
{
    uint64_t time = attempt->accruing ? (uint64_t)books->now - (uint64_t)attempt->started : 0;

    return (u128)lsched__billing_rate(&books->catalog, &attempt->charged.amounts, 1000) * time;
}

/* Marks the tasks of those that it takes, so that none is taken twice. */
static bool gather_from(struct cover *cover, const struct forecast *forecast)
{
    const struct books *books = cover->policy->books;

    LIST_FOR_EACH (struct tier, tier, &forecast->tiers, link) {
        if (tier->priority >= task_qos_priority(cover->task))
            break;
        LIST_FOR_EACH (struct stake, stake, &tier->attempts, of_tier) {
            struct attempt *attempt = stake->of.attempt;

            if (attempt->task->marked)
                continue;
            if (!lsched__grow(&books->allocator, &cover->candidates, &cover->candidate_capacity,
                              cover->candidate_count + 1, sizeof *cover->candidates))
                return false;
            attempt->task->marked = true;
            cover->candidates[cover->candidate_count++] =
                (struct candidate){attempt, work_done(books, attempt), false};
        }
    }
    return true;
}

static bool gather_candidates(struct cover *cover)
{
    bool complete = cover->worker_suffices || gather_from(cover, cover->worker->forecast);
    size_t kept = 0;

    for (size_t i = 0; complete && i < cover->shortfall_count; i++) {
        if (cover->shortfalls[i].quota != NULL)
            complete = gather_from(cover, cover->shortfalls[i].quota->forecast);
    }
    for (size_t i = 0; i < cover->candidate_count; i++) {
        const struct attempt *attempt = cover->candidates[i].attempt;

        attempt->task->marked = false;
        if (attempt->is_victim)
            count_gone(cover, attempt, 1);
        else
            cover->candidates[kept++] = cover->candidates[i];
    }
    cover->candidate_count = kept;
    return complete;
}

static bool costs_less(const struct candidate *a, const struct candidate *b)
{
    return a->work != b->work ? a->work < b->work : a->attempt->token > b->attempt->token;
}

/* The best set so far, as bits over candidates in the order of their cost. */
struct best_set {
    uint32_t bits;
    size_t count;
    u128 work;
};

static void search_sets(struct cover *cover, size_t from, uint32_t bits, struct best_set *best)
{
    if (is_covered(cover)) {
        *best = (struct best_set){bits, cover->chosen, cover->work};
        return;
    }
    for (size_t i = from; i < cover->candidate_count && cover->chosen < best->count; i++) {
        if (cover->chosen + 1 == best->count &&
            cover->work + cover->candidates[i].work >= best->work)
            return;
        set_chosen(cover, &cover->candidates[i], true);
        search_sets(cover, i + 1, bits | BIT(i), best);
        set_chosen(cover, &cover->candidates[i], false);
    }
}

static void choose_exactly(struct cover *cover)
{
    struct candidate *candidates = cover->candidates;
    struct best_set best = {0, cover->candidate_count + 1, 0};

    for (size_t i = 1; i < cover->candidate_count; i++) {
        struct candidate next = candidates[i];
        size_t at = i;

        for (; at > 0 && costs_less(&next, &candidates[at - 1]); at--)
            candidates[at] = candidates[at - 1];
        candidates[at] = next;
    }
    search_sets(cover, 0, 0, &best);
    FOR_EACH_BIT (i, best.bits)
        set_chosen(cover, &candidates[i], true);
}

/* All that would end the search count alike, and so do those that only free parts of devices. */
static uint64_t gain_of(struct cover *cover, struct candidate *candidate)
{
    const struct attempt *attempt = candidate->attempt;
    uint64_t gain = attempt->worker == cover->worker && attempt->charged.devices != 0;

    for (size_t i = 0; i < cover->shortfall_count; i++) {
        const struct shortfall *shortfall = &cover->shortfalls[i];
        int64_t part = min64(part_of(cover, attempt, shortfall), max64(0, shortfall->left));

        gain += 2 * (uint64_t)((((u128)part << GAIN_BITS) + (uint64_t)shortfall->amount - 1) /
                               (uint64_t)shortfall->amount);
    }
    set_chosen(cover, candidate, true);
    gain = is_covered(cover) ? UINT64_MAX : gain > 1 ? gain & ~UINT64_C(1) : gain;
    set_chosen(cover, candidate, false);
    return gain;
}

static void choose_greedily(struct cover *cover)
{
    struct candidate *const end = cover->candidates + cover->candidate_count;

    while (!is_covered(cover)) {
        struct candidate *best = NULL;
        uint64_t best_gain = 0;

        for (struct candidate *next = cover->candidates; next != end; next++) {
            uint64_t gain = next->chosen ? 0 : gain_of(cover, next);

            if (!next->chosen && (best == NULL || gain > best_gain ||
                                  (gain == best_gain && costs_less(next, best)))) {
                best = next;
                best_gain = gain;
            }
        }
        ASSERT(best != NULL);
        if (best == NULL)
            return;
        set_chosen(cover, best, true);
    }
    /* Later picks may have made earlier ones needless. The costliest is spared first. */
    for (struct candidate *spared = end; spared != NULL;) {
        spared = NULL;
        for (struct candidate *next = cover->candidates; next != end; next++) {
            if (!next->chosen || (spared != NULL && costs_less(next, spared)))
                continue;
            set_chosen(cover, next, false);
            spared = is_covered(cover) ? next : spared;
            set_chosen(cover, next, true);
        }
        if (spared != NULL)
            set_chosen(cover, spared, false);
    }
}

/* The search for the worker with the cheapest victims. */
struct tender {
    struct policy *policy;
    struct preemption *best;
    u128 best_work;
    struct shortfall *shortfalls;
    size_t workers_left;
    bool failed;
};

static uint64_t devices_for(const struct cover *cover)
{
    struct room room;

    if (cover->worker_suffices)
        lsched__fit_on(cover->policy, cover->task, cover->worker, &cover->claim, &room);
    else
        lsched__room_beside(cover->policy->books, cover->worker, &cover->held, &room);
    return lsched__room_choose_devices(&room, cover->claim.amounts.of[GPUS], 0);
}

static bool keep_plan(struct tender *tender, const struct cover *cover)
{
    const lsched_allocator *allocator = &tender->policy->books->allocator;
    struct attempt **victims = lsched__calloc(allocator, cover->chosen, sizeof *victims);
    struct preemption *best = tender->best;

    if (victims == NULL)
        return false;
    lsched__free(allocator, best->victims);
    *best = (struct preemption){best->task, cover->worker, devices_for(cover), victims, 0};
    for (size_t i = 0; i < cover->candidate_count; i++) {
        if (cover->candidates[i].chosen)
            victims[best->victim_count++] = cover->candidates[i].attempt;
    }
    tender->best_work = cover->work;
    return true;
}

static void try_worker(struct tender *tender, struct worker *worker, bool worker_suffices)
{
    const struct preemption *best = tender->best;
    struct cover cover = {tender->policy, best->task, worker, .worker_suffices = worker_suffices,
                          .shortfalls = tender->shortfalls};

    task_claim_on(tender->policy->books, best->task, worker, &cover.claim);
    lsched__held_after_preempting(tender->policy, worker, INT64_MIN, &cover.held);
    find_shortfalls(&cover);
    if (gather_candidates(&cover)) {
        if (cover.candidate_count <= MOST_SEARCHED)
            choose_exactly(&cover);
        else
            choose_greedily(&cover);
        if (best->worker == NULL || cover.chosen < best->victim_count ||
            (cover.chosen == best->victim_count && cover.work < tender->best_work))
            tender->failed = !keep_plan(tender, &cover);
    } else {
        tender->failed = true;
    }
    lsched__free(&tender->policy->books->allocator, cover.candidates);
}

/* A walk over the workers on which a task could preempt: its own reserved one, and then those whose
 * latest candidate started last. */
struct round {
    struct policy *policy;
    const struct task *task;
    struct tender *tender; /* NULL to stop at the first. */
    uint64_t mark;
};

static bool visit_worker(void *context, struct worker *worker)
{
    const struct round *round = context;

    if (worker->visited == round->mark)
        return false;
    worker->visited = round->mark;
    if (!lsched__can_preempt_on(round->policy, round->task, worker))
        return false;
    if (round->tender == NULL)
        return true;
    try_worker(round->tender, worker, false);
    return round->tender->failed || --round->tender->workers_left == 0;
}

static bool go_round(struct policy *policy, const struct task *task, struct tender *tender)
{
    const struct reservation *own = task_reservation(task);
    struct round round = {policy, task, tender, ++policy->visit};
    const struct tag *tag;

    if ((policy->index.start_views & BIT(VIEW_PREEMPTIBLE)) == 0 || task_has_promise(task))
        return false;
    if (own != NULL && visit_worker(&round, own->worker))
        return true;
    tag = lsched__index_tag(&policy->index, task);
    return tag != NULL &&
           lsched__worker_find(&policy->index,
                               &(struct worker_query){task, tag, VIEW_PREEMPTIBLE, 0,
                                                      (int64_t)task_qos_priority(task) - 1,
                                                      visit_worker, &round}) != NULL;
}

bool lsched__has_worker_to_preempt(struct policy *policy, const struct task *task)
{
    return go_round(policy, task, NULL);
}

bool lsched__plan_preemption(struct policy *policy, struct task *task, struct worker *worker,
                             struct preemption *preemption)
{
    const lsched_allocator *allocator = &policy->books->allocator;
    size_t most_shortfalls =
        (task->class->account->whole.depth + 4) * (policy->books->catalog.count + 2);
    struct tender tender = {policy,
                            preemption,
                            0,
                            lsched__alloc(allocator, most_shortfalls * sizeof(struct shortfall)),
                            WORKERS_TRIED,
                            false};

    *preemption = (struct preemption){.task = task};
    if (tender.shortfalls != NULL && worker != NULL)
        try_worker(&tender, worker, true);
    else if (tender.shortfalls != NULL)
        go_round(policy, task, &tender);
    lsched__free(allocator, tender.shortfalls);
    if (preemption->worker != NULL && !tender.failed && !policy->index.effort.failed)
        return true;
    lsched__free(allocator, preemption->victims);
    return false;
}
