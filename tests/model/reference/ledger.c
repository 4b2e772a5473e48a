/* Usage, and what is billed for it. */
#include "model/reference/reference.h"

#define MOST_RATE (((u128)1 << 40) - 1)
#define MOST_BILLED (((u128)1 << 96) - 1)

enum {
    MOST_LEDGERS = LSCHED_MAX_ACCOUNT_DEPTH + 3
};

static u128 capped(u128 value, u128 most)
{
    return value < most ? value : most;
}

static size_t ledgers_of(const struct task *task, struct ledger *ledgers[MOST_LEDGERS])
{
    size_t count = 0;

    ledgers[count++] = &task->qos->ledger;
    ledgers[count++] = &task->account->own;
    for (struct account *account = task->account; account != NULL; account = account->parent)
        ledgers[count++] = &account->subtree;
    return count;
}

u128 billed_to(const struct ledger *ledger)
{
    return capped(ledger->settled + ledger->unsettled, MOST_BILLED);
}

static void settle(struct ledger *ledger)
{
    ledger->settled = billed_to(ledger);
    ledger->unsettled = 0;
}

void settle_upwards(struct account *account)
{
    for (; account != NULL; account = account->parent)
        settle(&account->subtree);
}

static void settle_above(const struct task *task)
{
    settle(&task->account->own);
    settle_upwards(task->account);
}

uint64_t rate_of(const struct reference *ref, const int64_t *amounts, uint32_t factor)
{
    u128 sum = 0;

    for (int r = 0; r < RESOURCES; r++) {
        const struct resource *resource = &ref->resources[r];
        if (resource->weight_millicores != 0)
            sum += (u128)amounts[r] * (u128)resource->weight_millicores /
                   (u128)resource->weight_amount;
    }
    return (uint64_t)capped(capped(sum, MOST_RATE) * factor / 1000, MOST_RATE);
}

void update_rate(struct reference *ref, struct task *task)
{
    uint64_t rate = rate_of(ref, task->attempt.held, task->qos->factor);

    if (rate != task->attempt.rate)
        settle_above(task);
    task->attempt.rate = rate;
}

void start_metering(struct task *task)
{
    if (!task->attempt.metered && task->attempt.rate != 0)
        settle_above(task);
    task->attempt.metered = true;
}

void recount_rates(struct reference *ref)
{
    EACH_ACCOUNT (ref, account) {
        account->own.rate = account->own.metered_rate = 0;
        account->subtree.rate = account->subtree.metered_rate = 0;
    }
    EACH_QOS (ref, qos)
        qos->ledger.rate = qos->ledger.metered_rate = 0;
    EACH_TASK (ref, task) {
        struct ledger *ledgers[MOST_LEDGERS];
        size_t count = task->worker == NULL ? 0 : ledgers_of(task, ledgers);
        for (size_t i = 0; i < count; i++) {
            ledgers[i]->rate += task->attempt.rate;
            ledgers[i]->metered_rate += task->attempt.metered ? task->attempt.rate : 0;
        }
    }
}

static void bill_until(const struct reference *ref, struct ledger *ledger, int64_t end)
{
    int64_t tick = ref->options.half_life_ns / 16;
    int64_t time = ref->now;

    while (ref->options.half_life_ns != LSCHED_NEVER && (time / tick + 1) * tick <= end) {
        int64_t next = (time / tick + 1) * tick;
        ledger->unsettled += ledger->metered_rate * (uint64_t)(next - time);
        settle(ledger);
        ledger->settled = ledger->settled * 62757 / 65536;
        time = next;
    }
    ledger->unsettled += ledger->metered_rate * (uint64_t)(end - time);
}

static void meter(const struct task *task, int64_t duration)
{
    struct ledger *ledgers[MOST_LEDGERS];
    size_t count = ledgers_of(task, ledgers);

    for (size_t i = 0; i < count; i++) {
        for (int r = 0; r < RESOURCES; r++)
            ledgers[i]->used[r] += (u128)task->attempt.held[r] * (u128)duration;
    }
}

void bill_all_until(struct reference *ref, int64_t end)
{
    recount_rates(ref);
    EACH_ACCOUNT (ref, account) {
        bill_until(ref, &account->own, end);
        bill_until(ref, &account->subtree, end);
    }
    EACH_QOS (ref, qos)
        bill_until(ref, &qos->ledger, end);
    EACH_TASK (ref, task) {
        if (task->worker != NULL && task->attempt.metered)
            meter(task, end - ref->now);
    }
}

refusals ref_resource_set_weight(struct reference *ref, uint32_t resource, int64_t amount,
                                 int64_t millicores)
{
    refusals refused = REFUSE_IF(resource >= (uint32_t)ref->resource_count, NOT_FOUND) |
                       REFUSE_IF(amount <= 0 || millicores < 0, INVALID);
    if (refused)
        return refused;

    ref->resources[resource].weight_amount = amount;
    ref->resources[resource].weight_millicores = millicores;
    EACH_TASK (ref, task) {
        if (task->worker != NULL)
            update_rate(ref, task);
    }
    return 0;
}

static u128 from_tally(lsched_tally tally)
{
    return (u128)tally.high << 64 | tally.low;
}

static void set_billed(struct ledger *ledger, lsched_tally billed)
{
    ledger->settled = capped(from_tally(billed), MOST_BILLED);
    ledger->unsettled = 0;
}

static void set_usage(struct ledger *ledger, const lsched_usage *usage)
{
    for (int r = 0; r < RESOURCES; r++)
        ledger->used[r] = from_tally(usage->used[r]);
    set_billed(ledger, usage->billed);
}

refusals ref_account_set_usage(struct reference *ref, const char *name, const lsched_usage *usage)
{
    struct account *account = find_account(ref, name);

    if (account == NULL)
        return REFUSE(UNKNOWN_ACCOUNT);
    set_usage(&account->subtree, usage);
    set_billed(&account->own, usage->own_billed);
    return 0;
}

refusals ref_qos_set_usage(struct reference *ref, const char *name, const lsched_usage *usage)
{
    struct qos *qos = find_qos(ref, name);

    if (qos == NULL)
        return REFUSE(UNKNOWN_QOS);
    set_usage(&qos->ledger, usage);
    return 0;
}

u128 score_of(const struct ledger *ledger)
{
    return capped(ledger->settled + ledger->rate * 600 * LSCHED_SECOND, MOST_BILLED);
}
