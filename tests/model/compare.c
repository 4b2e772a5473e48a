/* Reads the library's books through its public calls, and compares them. */
#include "model/world.h"

#include <string.h>

void expect_equal(struct world *w, const char *what, uint64_t id, int64_t library,
                  int64_t reference)
{
    if (library != reference)
        disagree(w, "%s %" PRIu64 " is %" PRId64 ", but %" PRId64 " in the reference", what, id,
                 library, reference);
}

void expect_amounts(struct world *w, const char *what, uint64_t id, const lsched_resources *library,
                    const int64_t *reference)
{
    if (memcmp(library, reference, RESOURCES * sizeof *reference) == 0)
        return;
    for (uint32_t r = 0; r < RESOURCES; r++) {
        char named[LSCHED_NAME_SIZE];
        snprintf(named, sizeof named, "resource %" PRIu32 " in %s", r, what);
        expect_equal(w, named, id, lsched_resources_get(library, r), reference[r]);
    }
}

void expect_ok(struct world *w, lsched_status status)
{
    if (status != LSCHED_OK)
        disagree(w, "%s: %s", lsched_status_name(status), lsched_last_error(w->s));
}

void expect_name(struct world *w, const char *library, const char *reference)
{
    if (strcmp(library, reference) != 0)
        disagree(w, "a name is \"%s\", but \"%s\" in the reference", library, reference);
}

void compare_assignment(struct world *w, const lsched_assignment *got, const struct task *task)
{
    EXPECT(task->id, got->task, task->id);
    EXPECT(task->id, got->worker, task->worker->id);
    EXPECT(task->id, got->token, task->attempt.token);
    EXPECT(task->id, got->gpu_devices, task->attempt.devices);
    EXPECT(task->id, got->attempt, task->attempts);
    EXPECT(task->id, got->time_limit_ns, task->attempt.time_limit);
    expect_amounts(w, "the grant of task", task->id, &got->grant, task->attempt.held);
}

void expect_stated(struct world *w, const char *what, uint64_t id, const lsched_resources *library,
                   const int64_t *reference, int64_t unstated)
{
    int64_t amounts[RESOURCES];

    read_amounts(amounts, library, unstated);
    for (int r = 0; r < RESOURCES; r++)
        expect_equal(w, what, id, amounts[r], reference[r]);
}

uint32_t flags_of(const struct task *task)
{
    return (task->on_hold ? LSCHED_TASK_FLAG_HELD : 0) |
           (task->exclusive ? LSCHED_TASK_FLAG_EXCLUSIVE : 0) |
           (task->fills_in ? LSCHED_TASK_FLAG_FILL_IN : 0);
}

static uint64_t worker_kept_for(const struct task *task)
{
    if (task->promise != NULL)
        return task->promise->id;
    return task->reserved != NULL && task->reserved->reservation.binds ? task->reserved->id : 0;
}

static uint64_t binding_owner(const struct reservation *reservation)
{
    return reservation->binds ? reservation->owner->id : 0;
}

static void compare_task(struct world *w, const struct task *task)
{
    lsched_task_info info = {.size = sizeof info};
    uint64_t id = task->id;

    expect_ok(w, lsched_task_get(w->s, id, &info));
    EXPECT(id, info.state, task->state);
    EXPECT(id, info.attempts, task->attempts);
    EXPECT(id, info.failures, task->failures);
    EXPECT(id, info.losses, task->losses);
    EXPECT(id, info.priority, task->priority);
    EXPECT(id, info.time_limit_ns, task->time_limit);
    EXPECT(id, info.worker, task->worker == NULL ? 0 : task->worker->id);
    EXPECT(id, info.token, task->attempt.token);
    EXPECT(id, info.gpu_devices, task->attempt.devices);
    expect_amounts(w, "what is held by task", id, &info.used, task->attempt.held);
    expect_name(w, info.qos, has_ended(task) ? "" : task->qos->name);
    expect_name(w, info.account, has_ended(task) ? "" : task->account->name);
    if (has_ended(task))
        return;
    EXPECT(id, info.flags,
           flags_of(task) | (is_preemptible(w->ref, task) ? LSCHED_TASK_FLAG_PREEMPTIBLE : 0) |
               (is_preempted(task) ? LSCHED_TASK_FLAG_PREEMPTED : 0));
    EXPECT(id, info.not_before_ns, task->not_before > w->ref->now ? task->not_before : 0);
    EXPECT(id, info.started_ns, task->attempt.started);
    EXPECT(id, info.reserved_worker, worker_kept_for(task));
    expect_stated(w, "a stated amount of task", id, &info.request, task->own, UNSTATED);
    expect_amounts(w, "the needs of task", id, &info.needs, task->request);
}

static void compare_worker(struct world *w, const struct worker *worker)
{
    const struct reference *ref = w->ref;
    lsched_worker_info info = {.size = sizeof info};
    int64_t used[RESOURCES] = {0}, unused[RESOURCES], gpu_used[LSCHED_MAX_GPUS] = {0};
    uint64_t id = worker->id, tasks[LSCHED_STATE_SLOTS] = {0};

    used[DISK] = replica_bytes(ref, worker);
    EACH_ON(worker->tasks, task)
    {
        tasks[task->state]++;
        for (int r = 0; r < RESOURCES; r++)
            used[r] += ref->resources[r].shared ? 0 : task->attempt.held[r];
        for (int d = 0; d < LSCHED_MAX_GPUS && task->attempt.devices >> d != 0; d++)
            gpu_used[d] +=
                (task->attempt.devices >> d & 1) ? per_device(task->attempt.held[GPUS]) : 0;
    }
    for (int r = 0; r < RESOURCES; r++)
        unused[r] = worker->total[r] - worker->outside[r] - used[r];

    expect_ok(w, lsched_worker_get(w->s, id, &info));
    EXPECT(id, info.flags,
           (worker->batch ? LSCHED_WORKER_BATCH_QUEUE : 0) |
               (worker->draining ? LSCHED_WORKER_DRAINING : 0) |
               (worker->pause_count != 0 ? LSCHED_WORKER_PAUSED : 0));
    EXPECT(id, info.end_ns, worker->end);
    EXPECT(id, info.reserved_for, binding_owner(&worker->reservation));
    EXPECT(id, info.replica_bytes, replica_bytes(ref, worker));
    for (int state = 0; state < LSCHED_STATE_SLOTS; state++)
        EXPECT(id, info.tasks[state], tasks[state]);
    for (int d = 0; d < LSCHED_MAX_GPUS; d++)
        EXPECT(id, info.gpu_used[d], gpu_used[d]);
    expect_amounts(w, "the total of worker", id, &info.total, worker->total);
    expect_amounts(w, "the outside use of worker", id, &info.outside, worker->outside);
    expect_amounts(w, "what is used of worker", id, &info.used, used);
    expect_amounts(w, "what is free on worker", id, &info.free, unused);
}

static void compare_pauses(struct world *w, const struct worker *worker)
{
    lsched_pause_info infos[MOST_PAUSES];
    size_t count = 0;

    expect_ok(
        w, lsched_worker_list_pauses(w->s, worker->id, infos, sizeof *infos, MOST_PAUSES, &count));
    EXPECT(worker->id, count, worker->pause_count);
    for (size_t i = 0; i < count; i++) {
        expect_name(w, infos[i].reason, worker->pauses[i].reason);
        EXPECT(worker->id, infos[i].until_ns, worker->pauses[i].until);
    }
}

static void compare_slots(struct world *w, const struct worker *worker)
{
    lsched_slots_info infos[MOST_POOLS];
    size_t count = 0;

    expect_ok(w,
              lsched_worker_list_slots(w->s, worker->id, infos, sizeof *infos, MOST_POOLS, &count));
    for (int pool = 1; pool <= w->ref->pool_count; pool++) {
        lsched_slots_info info = {0};

        for (size_t i = 0; i < count && i < MOST_POOLS; i++)
            info = strcmp(infos[i].pool, w->ref->pools[pool]) == 0 ? infos[i] : info;
        EXPECT(worker->id, info.total, worker->slots[pool].total);
        EXPECT(worker->id, info.used, slots_in_use(worker, pool));
    }
}

static void compare_workers(struct world *w)
{
    uint64_t listed[MOST_WORKERS];
    size_t listed_count = 0, count = 0;

    expect_ok(w, lsched_worker_list(w->s, listed, MOST_WORKERS, &listed_count));
    EACH_WORKER (w->ref, worker) {
        EXPECT(count, count < listed_count ? listed[count] : 0, worker->id);
        count++;
        compare_worker(w, worker);
        compare_pauses(w, worker);
        compare_slots(w, worker);
        compare_replicas_on(w, worker);
    }
    EXPECT(0, listed_count, count);
}

static void compare_load(struct world *w, const lsched_load *load, const struct limit *limit)
{
    uint64_t scope = limit->scope;

    EXPECT(scope, load->running, limit->held[SLOTS]);
    EXPECT(scope, load->queued, limit->queued);
    EXPECT(scope, load->reserved_for, binding_owner(&limit->reservation));
    expect_amounts(w, "what is held under a limit of scope", scope, &load->used, limit->held);
}

static void compare_tally(struct world *w, const char *what, const char *name, lsched_tally library,
                          u128 reference)
{
    if (library.high != (uint64_t)(reference >> 64) || library.low != (uint64_t)reference)
        disagree(w,
                 "%s of \"%s\" is %" PRIu64 ":%" PRIu64 ", but %" PRIu64 ":%" PRIu64
                 " in the reference",
                 what, name, library.high, library.low, (uint64_t)(reference >> 64),
                 (uint64_t)reference);
}

static void compare_usage(struct world *w, const char *name, const lsched_usage *usage,
                          const struct ledger *ledger, u128 own_billed)
{
    for (int r = 0; r < RESOURCES; r++)
        compare_tally(w, "the usage", name, usage->used[r], ledger->used[r]);
    compare_tally(w, "the billed usage", name, usage->billed, billed_to(ledger));
    compare_tally(w, "the own billed usage", name, usage->own_billed, own_billed);
}

static void compare_qoses(struct world *w)
{
    lsched_qos_info listed[MOST_QOSES] = {0};
    size_t listed_count = 0, count = 0;

    expect_ok(w, lsched_qos_list(w->s, listed, sizeof *listed, MOST_QOSES, &listed_count));
    EACH_QOS (w->ref, qos) {
        const lsched_qos_info *info = &listed[count++];
        lsched_usage usage = {.size = sizeof usage};

        expect_name(w, info->name, qos->name);
        EXPECT(qos->index, info->priority, qos->priority);
        EXPECT(qos->index, info->usage_factor_milli, qos->factor);
        EXPECT(qos->index, info->max_time_limit_ns, qos->max_time_limit);
        EXPECT(qos->index, info->min_run_time_ns, qos->min_run_time);
        compare_load(w, &info->load, qos->limit);
        expect_ok(w, lsched_qos_get_usage(w->s, qos->name, &usage));
        compare_usage(w, qos->name, &usage, &qos->ledger, 0);
        EACH_ACCOUNT (w->ref, account) {
            lsched_load load;
            expect_ok(w, lsched_qos_get_account_load(w->s, qos->name, account->name, &load));
            compare_load(w, &load, account->limit_in_qos[qos->index]);
        }
    }
    EXPECT(0, listed_count, count);
}

static void compare_accounts(struct world *w)
{
    lsched_account_info listed[MOST_ACCOUNTS];
    size_t listed_count = 0, count = 0;

    expect_ok(w, lsched_account_list(w->s, listed, sizeof *listed, MOST_ACCOUNTS, &listed_count));
    EACH_ACCOUNT (w->ref, account)
        count++;
    EXPECT(0, listed_count, count);

    const lsched_account_info *info = listed;
    EACH_ACCOUNT (w->ref, account) {
        lsched_usage usage = {.size = sizeof usage};

        expect_name(w, info->name, account->name);
        expect_name(w, info->parent, account->parent == NULL ? "" : account->parent->name);
        EXPECT(0, info->shares, account->shares);
        compare_load(w, &info->load, account->limit);
        expect_ok(w, lsched_account_get_usage(w->s, account->name, &usage));
        compare_usage(w, account->name, &usage, &account->subtree, billed_to(&account->own));
        info++;
    }
}

static void compare_categories(struct world *w)
{
    lsched_category_info listed[MOST_CATEGORIES] = {0};
    size_t listed_count = 0, count = 0;

    expect_ok(w,
              lsched_category_list(w->s, listed, sizeof *listed, MOST_CATEGORIES, &listed_count));
    EACH_CATEGORY(w->ref, category)
    {
        const lsched_category_info *info = &listed[count++];

        expect_name(w, info->name, category->name);
        EXPECT(count, info->flags, category->learns ? LSCHED_CATEGORY_LEARN : 0);
        EXPECT(count, info->peak_memory_bytes, category->peak);
        EXPECT(count, info->tasks, count_members(w->ref, category));
        expect_stated(w, "an amount of category", count, &info->request, category->request,
                      UNSTATED);
    }
    EXPECT(0, listed_count, count);
}

static void compare_stats(struct world *w)
{
    const struct reference *ref = w->ref;
    const struct limit *everything = ref->accounts[0].limit;
    lsched_stats stats = {.size = sizeof stats};
    uint64_t tasks[LSCHED_STATE_SLOTS] = {0}, workers = 0;
    int64_t total[RESOURCES], used[RESOURCES];

    memcpy(used, everything->held, sizeof used);
    for (int r = 0; r < RESOURCES; r++)
        total[r] = ref->resources[r].shared ? everything->total[r] : 0;
    EACH_WORKER (ref, worker) {
        workers++;
        used[DISK] += replica_bytes(ref, worker);
        for (int r = 0; r < RESOURCES; r++)
            total[r] += worker->total[r];
    }
    EACH_TASK (ref, task)
        tasks[task->state]++;

    expect_ok(w, lsched_get_stats(w->s, &stats));
    for (uint64_t state = 0; state < LSCHED_STATE_SLOTS; state++)
        EXPECT(state, stats.tasks[state], tasks[state]);
    EXPECT(0, stats.now_ns, ref->now);
    EXPECT(0, stats.workers, workers);
    EXPECT(0, stats.assignments, ref->assignments);
    expect_amounts(w, "the total of scheduler", 0, &stats.total, total);
    expect_amounts(w, "what is used of scheduler", 0, &stats.used, used);
}

void compare_books(struct world *w)
{
    recount(w->ref);
    expect_ok(w, lsched_audit(w->s));
    EACH_TASK (w->ref, task)
        compare_task(w, task);
    compare_workers(w);
    compare_qoses(w);
    compare_accounts(w);
    compare_categories(w);
    compare_data(w);
    compare_stats(w);
}
