/* Steps that change workers, resources, QOSes and accounts. */
#include "model/world.h"

void step_add_worker(struct world *w)
{
    struct worker_draft draft;
    size_t present = 0;

    EACH_WORKER (w->ref, worker)
        present++;
    if (present > w->worker_target || w->ref->worker_count == MOST_WORKERS)
        return;
    draw_worker(w, &draft, sometimes(w, USE_BATCH_QUEUES, 3));
    draft.spec.id = one_in(w, 8) ? pick_worker(w) : by_mistake(w) ? 0 : ++w->last_id;
    draft.spec.flags |= one_in(w, 20) ? LSCHED_WORKER_DRAINING : 0;
    ON_BOTH(w, worker_add, "W", &draft.spec);
    step_set_slots(w);
}

void step_update_worker(struct world *w)
{
    uint32_t fields = draw_fields(w, 6);
    struct worker_draft draft;

    draw_worker(w, &draft, false);
    draft.spec.id = pick_worker(w);
    ON_BOTH(w, worker_update, "Wx", &draft.spec, fields);
}

void step_drain_or_resume(struct world *w)
{
    uint64_t id = pick_worker(w);

    if (one_in(w, 3)) {
        ON_BOTH(w, worker_drain, "u", id);
        return;
    }
    EACH_WORKER (w->ref, worker) {
        if (worker->draining && one_in(w, 2))
            id = worker->id;
    }
    ON_BOTH(w, worker_resume, "u", id);
}

/* In a large world, many at a time, so that the nodes of the index empty and merge. */
void step_remove_worker(struct world *w)
{
    for (size_t left = w->large && one_in(w, 3) ? w->worker_target / 2 : 1; left > 0; left--) {
        uint64_t id = pick_worker(w);
        RELEASE_ON_BOTH(w, worker_remove, "u", id);
    }
    if (!one_in(w, 4))
        step_add_worker(w);
}

void step_define_resource(struct world *w)
{
    char name[NAME_SIZE];

    if (!w->uses[USE_NAMED])
        return;
    draw_name(w, name, 'r', (size_t)w->ref->resource_count);

    uint32_t flags = one_in(w, 2) ? LSCHED_RESOURCE_FLAG_SHARED : 0;
    ON_BOTH(w, resource_define, "sx0", name, flags, NULL);
}

void step_set_shared_total(struct world *w)
{
    for (int r = LSCHED_RESOURCE_NAMED; r < w->ref->resource_count; r++) {
        if (w->ref->resources[r].shared ? one_in(w, 2) : by_mistake(w)) {
            int64_t total = by_mistake(w) ? -1 : draw_amount(w, r, w->large ? 200 : 8);
            ON_BOTH(w, resource_set_total, "xi", (uint32_t)r, total);
        }
    }
}

void step_set_weight(struct world *w)
{
    static const int64_t weights[] = {0, 1, 1000, 8000, 333, LSCHED_MAX_MILLI};
    uint32_t resource = below(w, (size_t)w->ref->resource_count);
    int64_t amount = by_mistake(w) ? 0 : 1 + draw_amount(w, (int)resource, 3);
    int64_t millicores = weights[below(w, COUNT_OF(weights))];

    ON_BOTH(w, resource_set_weight, "xii", resource, amount, millicores);
}

static void set_default_qoses(struct world *w)
{
    const char *general = one_in(w, 2) ? NULL : pick_qos(w);
    const char *gpu = one_in(w, 3) ? NULL : pick_qos(w);

    ON_BOTH(w, qos_set_defaults, "ss", general, gpu);
}

void step_add_qos(struct world *w)
{
    char name[NAME_SIZE];
    lsched_qos_spec spec;

    if (!w->uses[USE_QOSES] || w->ref->qos_count == MOST_QOSES)
        return;
    draw_qos(w, &spec);
    spec.name = draw_name(w, name, 'q', w->ref->qos_count);
    ON_BOTH(w, qos_add, "Q", &spec);
    if (one_in(w, 3))
        set_default_qoses(w);
}

/* The built-in QOS, which most tasks have, comes to be above a preemptible one. */
void step_set_up_preemption(struct world *w)
{
    lsched_qos_spec spec;

    if (w->theme != PREEMPTING)
        return;
    draw_qos(w, &spec);
    spec.name = SCAVENGER;
    spec.priority = -1;
    spec.flags |= LSCHED_QOS_PREEMPTIBLE;
    spec.limit = spec.per_account = (lsched_limit){0};
    ON_BOTH(w, qos_add, "Q", &spec);
}

void step_change_qos(struct world *w)
{
    const char *name = pick_qos(w);
    uint32_t fields = draw_fields(w, 10);
    lsched_qos_spec spec;

    draw_qos(w, &spec);
    spec.name = name;
    if (one_in(w, 8))
        ON_BOTH(w, qos_remove, "s", name);
    else if (one_in(w, 8))
        set_default_qoses(w);
    else
        ON_BOTH(w, qos_update, "Qx", &spec, fields);
}

void step_add_account(struct world *w)
{
    char name[NAME_SIZE];
    lsched_account_spec spec;

    if (!w->uses[USE_ACCOUNTS] || w->ref->account_count == MOST_ACCOUNTS)
        return;
    draw_account(w, &spec);
    spec.name = draw_name(w, name, 'a', w->ref->account_count);
    ON_BOTH(w, account_add, "A", &spec);
}

void step_change_account(struct world *w)
{
    const char *name = pick_account(w);
    uint32_t fields = draw_fields(w, 3);
    lsched_account_spec spec;

    draw_account(w, &spec);
    spec.name = name;
    if (one_in(w, 6))
        ON_BOTH(w, account_remove, "s", name);
    else
        ON_BOTH(w, account_update, "Ax", &spec, fields);
}

/* Moves an owner's account, or sets a bound that the owner just meets or just misses. */
void step_pinch_an_owner(struct world *w)
{
    const struct task *owner = pick_owner(w);
    lsched_qos_spec qos = {.size = sizeof qos};
    lsched_account_spec account = {.size = sizeof account};

    if (owner == NULL)
        return;
    qos.name = owner->qos->name;
    account.name = owner->account->name;
    account.parent = pick_account(w);
    account.limit.resources.millicores = at_least_zero(owner->request[CORES] - below(w, 2));
    qos.limit = qos.per_account = account.limit;
    qos.max_request = account.limit.resources;

    uint32_t way = below(w, 5);
    if (way < 3)
        ON_BOTH(w, qos_update, "Qx", &qos, LSCHED_QOS_SET_LIMIT << way);
    else
        ON_BOTH(w, account_update, "Ax", &account,
                way == 3 ? LSCHED_ACCOUNT_SET_PARENT : LSCHED_ACCOUNT_SET_LIMIT);
}

static lsched_tally draw_tally(struct world *w)
{
    if (one_in(w, 8))
        return (lsched_tally){.low = UINT64_MAX, .high = UINT32_MAX};
    return (lsched_tally){.low = (uint64_t)(below(w, 4) * 600 * LSCHED_CORE * LSCHED_SECOND)};
}

void step_set_usage(struct world *w)
{
    lsched_usage usage = {.size = sizeof usage};
    bool of_qos = one_in(w, 4);
    const char *name = of_qos ? pick_qos(w) : pick_account(w);

    usage.used[CORES] = draw_tally(w);
    usage.billed = draw_tally(w);
    if (of_qos) {
        ON_BOTH(w, qos_set_usage, "sU", name, &usage);
    } else {
        usage.own_billed = draw_tally(w);
        ON_BOTH(w, account_set_usage, "sU", name, &usage);
    }
}
