/* Named resources, QOSes and accounts. */
#include "model/reference/reference.h"

#include <stdio.h>
#include <string.h>

#define QOS_FIELDS 0x3ffu
#define ACCOUNT_FIELDS 0x7u

static int64_t count_limit(uint64_t stated, bool zero_counts)
{
    return stated != 0 || zero_counts ? (int64_t)stated : UNLIMITED;
}

static void set_limit(struct limit *limit, const lsched_limit *to)
{
    read_amounts(limit->total, &to->resources, UNLIMITED);
    limit->total[SLOTS] = count_limit(to->max_running, to->flags & LSCHED_LIMIT_NO_RUNNING);
    limit->max_queued = count_limit(to->max_queued, to->flags & LSCHED_LIMIT_NO_QUEUED);
}

static struct limit *new_limit(struct reference *ref, uint32_t scope, struct qos *qos,
                               struct account *account)
{
    struct limit *limit = &ref->limits[ref->limit_count++];

    *limit = (struct limit){.scope = scope, .qos = qos, .account = account};
    set_limit(limit, scope == LSCHED_SCOPE_QOS_ACCOUNT ? &qos->per_account : &(lsched_limit){0});
    return limit;
}

static refusals check_qos(const struct reference *ref, const lsched_qos_spec *spec, uint32_t fields)
{
    refusals refused = REFUSE_IF(fields & ~QOS_FIELDS, UNSUPPORTED);

    if (fields & LSCHED_QOS_SET_LIMIT)
        refused |= check_amounts(ref, &spec->limit.resources);
    if (fields & LSCHED_QOS_SET_PER_ACCOUNT)
        refused |= check_amounts(ref, &spec->per_account.resources);
    if (fields & LSCHED_QOS_SET_MAX_REQUEST)
        refused |= check_amounts(ref, &spec->max_request);
    if (fields & LSCHED_QOS_SET_MIN_REQUEST)
        refused |= check_amounts(ref, &spec->min_request);
    if (fields & LSCHED_QOS_SET_MAX_TIME_LIMIT)
        refused |= REFUSE_IF(spec->max_time_limit_ns < 0, INVALID);
    if (fields & LSCHED_QOS_SET_MIN_RUN_TIME)
        refused |= REFUSE_IF(spec->min_run_time_ns < 0, INVALID);
    return refused;
}

static void set_factor(struct reference *ref, struct qos *qos, const lsched_qos_spec *spec)
{
    bool stated = spec->usage_factor_milli != 0 || (spec->flags & LSCHED_QOS_UNBILLED);

    qos->factor = stated ? spec->usage_factor_milli : 1000;
    EACH_TASK (ref, task) {
        if (task->worker != NULL)
            update_rate(ref, task);
    }
}

static void apply_qos(struct reference *ref, struct qos *qos, const lsched_qos_spec *spec,
                      uint32_t fields)
{
    if (fields & LSCHED_QOS_SET_PRIORITY)
        qos->priority = spec->priority;
    if (fields & LSCHED_QOS_SET_USAGE_FACTOR)
        set_factor(ref, qos, spec);
    if (fields & LSCHED_QOS_SET_LIMIT)
        set_limit(qos->limit, &spec->limit);
    if (fields & LSCHED_QOS_SET_PER_ACCOUNT) {
        qos->per_account = spec->per_account;
        EACH_ACCOUNT (ref, account)
            set_limit(account->limit_in_qos[qos->index], &spec->per_account);
    }
    if (fields & LSCHED_QOS_SET_MAX_REQUEST)
        read_amounts(qos->max_request, &spec->max_request, UNLIMITED);
    if (fields & LSCHED_QOS_SET_MIN_REQUEST)
        read_amounts(qos->min_request, &spec->min_request, 0);
    if (fields & LSCHED_QOS_SET_MAX_TIME_LIMIT)
        qos->max_time_limit = spec->max_time_limit_ns;
    if (fields & LSCHED_QOS_SET_DENY_ON_LIMIT)
        qos->deny = spec->flags & LSCHED_QOS_DENY_ON_LIMIT;
    if (fields & LSCHED_QOS_SET_PREEMPTIBLE)
        qos->preemptible = spec->flags & LSCHED_QOS_PREEMPTIBLE;
    if (fields & LSCHED_QOS_SET_MIN_RUN_TIME)
        qos->min_run_time = spec->min_run_time_ns;
}

refusals ref_qos_add(struct reference *ref, const lsched_qos_spec *spec)
{
    refusals refused =
        check_qos(ref, spec, QOS_FIELDS) | REFUSE_IF(find_qos(ref, spec->name), EXISTS);
    if (refused)
        return refused | REFUSE_IF(spec->name[0] == '\0', INVALID);

    struct qos *qos = &ref->qoses[ref->qos_count];
    qos->index = ref->qos_count++;
    snprintf(qos->name, sizeof qos->name, "%s", spec->name);
    qos->limit = new_limit(ref, LSCHED_SCOPE_QOS, qos, NULL);
    EACH_ACCOUNT (ref, account)
        account->limit_in_qos[qos->index] = new_limit(ref, LSCHED_SCOPE_QOS_ACCOUNT, qos, account);
    apply_qos(ref, qos, spec, QOS_FIELDS);
    return 0;
}

refusals ref_qos_update(struct reference *ref, const lsched_qos_spec *spec, uint32_t fields)
{
    struct qos *qos = find_qos(ref, spec->name);
    refusals refused = check_qos(ref, spec, fields) | REFUSE_IF(qos == NULL, UNKNOWN_QOS);

    if (!refused)
        apply_qos(ref, qos, spec, fields);
    return refused;
}

static bool has_tasks(const struct reference *ref, const struct limit *limit)
{
    EACH_TASK (ref, task) {
        if (!has_ended(task) && is_under(task, limit))
            return true;
    }
    return false;
}

refusals ref_qos_remove(struct reference *ref, const char *name)
{
    struct qos *qos = find_qos(ref, name);

    if (qos == NULL)
        return REFUSE(UNKNOWN_QOS);
    if (qos == ref->qoses)
        return REFUSE(INVALID);
    if (qos == ref->default_qos || qos == ref->gpu_qos || has_tasks(ref, qos->limit))
        return REFUSE(IN_USE);
    qos->gone = true;
    return 0;
}

refusals ref_qos_set_defaults(struct reference *ref, const char *general, const char *gpu)
{
    if (find_qos(ref, general) == NULL || find_qos(ref, gpu) == NULL)
        return REFUSE(UNKNOWN_QOS);
    ref->default_qos = find_qos(ref, general);
    ref->gpu_qos = gpu == NULL ? NULL : find_qos(ref, gpu);
    return 0;
}

static int levels_between(const struct account *account, const struct account *ancestor)
{
    int levels = 0;

    for (; account != ancestor; account = account->parent)
        levels++;
    return levels;
}

static struct account *new_account(struct reference *ref, const char *name, struct account *parent)
{
    struct account *account = &ref->accounts[ref->account_count++];

    snprintf(account->name, sizeof account->name, "%s", name);
    account->parent = parent;
    account->shares = 1;
    account->limit = parent == NULL ? new_limit(ref, LSCHED_SCOPE_SCHEDULER, NULL, NULL)
                                    : new_limit(ref, LSCHED_SCOPE_ACCOUNT, NULL, account);
    EACH_QOS (ref, qos)
        account->limit_in_qos[qos->index] = new_limit(ref, LSCHED_SCOPE_QOS_ACCOUNT, qos, account);
    return account;
}

static void apply_account(struct account *account, const lsched_account_spec *spec, uint32_t fields)
{
    if (fields & LSCHED_ACCOUNT_SET_SHARES)
        account->shares = spec->shares == 0 ? 1 : spec->shares;
    if (fields & LSCHED_ACCOUNT_SET_LIMIT)
        set_limit(account->limit, &spec->limit);
}

refusals ref_account_add(struct reference *ref, const lsched_account_spec *spec)
{
    struct account *parent = find_account(ref, spec->parent);
    refusals refused = check_amounts(ref, &spec->limit.resources) |
                       REFUSE_IF(spec->name[0] == '\0', INVALID) |
                       REFUSE_IF(find_account(ref, spec->name), EXISTS);

    if (parent == NULL)
        return refused | REFUSE(UNKNOWN_ACCOUNT);
    refused |= REFUSE_IF(levels_between(parent, NULL) > LSCHED_MAX_ACCOUNT_DEPTH, INVALID);
    if (!refused)
        apply_account(new_account(ref, spec->name, parent), spec, ACCOUNT_FIELDS);
    return refused;
}

static refusals check_move(const struct reference *ref, const struct account *moved,
                           const struct account *parent)
{
    if (parent == NULL)
        return REFUSE(UNKNOWN_ACCOUNT);
    if (is_within(parent, moved))
        return REFUSE(CYCLE);
    EACH_ACCOUNT (ref, account) {
        if (is_within(account, moved) &&
            levels_between(parent, NULL) + levels_between(account, moved) >
                LSCHED_MAX_ACCOUNT_DEPTH)
            return REFUSE(INVALID);
    }
    return 0;
}

static void move(struct reference *ref, struct account *account, struct account *parent)
{
    recount_rates(ref);
    if (account->subtree.rate != 0) {
        settle_upwards(account->parent);
        settle_upwards(parent);
        ref->rare[RARE_BUSY_ACCOUNT_MOVED]++;
    }
    EACH_TASK (ref, task) {
        if (is_within(task->account, account))
            end_reservations(ref, task);
    }
    account->parent = parent;
}

refusals ref_account_update(struct reference *ref, const lsched_account_spec *spec, uint32_t fields)
{
    struct account *account = find_account(ref, spec->name);
    struct account *parent = find_account(ref, spec->parent);
    refusals refused = REFUSE_IF(fields & ~ACCOUNT_FIELDS, UNSUPPORTED) |
                       REFUSE_IF(account == ref->accounts, INVALID);

    if (fields & LSCHED_ACCOUNT_SET_LIMIT)
        refused |= check_amounts(ref, &spec->limit.resources);
    if (account == NULL)
        return refused | REFUSE(UNKNOWN_ACCOUNT);
    if (fields & LSCHED_ACCOUNT_SET_PARENT)
        refused |= check_move(ref, account, parent);
    if (refused)
        return refused;

    if ((fields & LSCHED_ACCOUNT_SET_PARENT) && parent != account->parent)
        move(ref, account, parent);
    apply_account(account, spec, fields);
    return 0;
}

refusals ref_account_remove(struct reference *ref, const char *name)
{
    struct account *account = find_account(ref, name);

    if (account == NULL)
        return REFUSE(UNKNOWN_ACCOUNT);
    if (account == ref->accounts)
        return REFUSE(INVALID);
    EACH_ACCOUNT (ref, other) {
        if (other->parent == account)
            return REFUSE(IN_USE);
    }
    if (has_tasks(ref, account->limit))
        return REFUSE(IN_USE);
    account->gone = true;
    return 0;
}

refusals ref_resource_define(struct reference *ref, const char *name, uint32_t flags,
                             uint32_t *resource)
{
    refusals refused = REFUSE_IF(ref->resource_count == RESOURCES, INVALID);

    for (int r = 0; r < ref->resource_count; r++)
        refused |= REFUSE_IF(strcmp(ref->resources[r].name, name) == 0, EXISTS);
    if (refused)
        return refused;

    int added = ref->resource_count++;
    snprintf(ref->resources[added].name, NAME_SIZE, "%s", name);
    ref->resources[added].shared = flags & LSCHED_RESOURCE_FLAG_SHARED;
    if (ref->resources[added].shared)
        ref->accounts[0].limit->total[added] = 0;
    if (resource != NULL)
        *resource = (uint32_t)added;
    return 0;
}

refusals ref_resource_set_total(struct reference *ref, uint32_t resource, int64_t total)
{
    refusals refused = REFUSE_IF(total < 0 || total > LSCHED_MAX_AMOUNT, INVALID);

    if (resource >= (uint32_t)ref->resource_count)
        return refused | REFUSE(NOT_FOUND);
    refused |= REFUSE_IF(!ref->resources[resource].shared, INVALID);
    if (!refused)
        ref->accounts[0].limit->total[resource] = total;
    return refused;
}

void create_builtins(struct reference *ref)
{
    static const char *const names[] = {"cores", "memory", "disk", "gpus"};

    new_account(ref, "", NULL);
    ref_qos_add(ref, &(lsched_qos_spec){.name = ""});
    ref->default_qos = ref->qoses;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        ref_resource_define(ref, names[i], 0, NULL);
    ref_resource_set_weight(ref, CORES, 1, 1);
}
