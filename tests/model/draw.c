/* Random arguments. Amounts and times come from small sets, so that ties and exact fits are
 * common. No expression makes two choices, because C would leave their order open. */
#include "model/world.h"

static const char *const label_names[] = {"avx", "ssd", "east", "west", "big"};

uint32_t below(struct world *w, size_t bound)
{
    return choose(w->choices, (uint32_t)bound);
}

bool one_in(struct world *w, uint32_t odds)
{
    return below(w, odds) == odds - 1;
}

bool sometimes(struct world *w, enum feature feature, uint32_t odds)
{
    return w->uses[feature] && one_in(w, odds);
}

bool by_mistake(struct world *w)
{
    return sometimes(w, USE_MISTAKES, 60);
}

/* Bits for an update call: mostly one of `count`, sometimes several. */
uint32_t draw_fields(struct world *w, uint32_t count)
{
    if (by_mistake(w))
        return one_in(w, 2) ? 0 : 1u << 20;
    return one_in(w, 4) ? 1 + below(w, (1u << count) - 1) : 1u << below(w, count);
}

/* Mostly a name that is free: `prefix` and a number. */
const char *draw_name(struct world *w, char name[NAME_SIZE], char prefix, size_t count)
{
    snprintf(name, NAME_SIZE, "%c%u", prefix, one_in(w, 8) ? below(w, count + 1) : (unsigned)count);
    return name;
}

int64_t draw_duration(struct world *w)
{
    int64_t units = 1 + below(w, one_in(w, 4) ? 90 : 12);

    return units * w->time_unit + (sometimes(w, USE_ODD_AMOUNTS, 8) ? 1 : 0);
}

/* A duration that the clock will not be made to pass, and so may be endless. */
int64_t draw_span(struct world *w)
{
    return sometimes(w, USE_EXTREMES, 12) ? LSCHED_NEVER - below(w, 2) : draw_duration(w);
}

static int64_t unit_of(const struct world *w, int resource)
{
    return resource == CORES || resource == GPUS ? 1000 : resource > GPUS ? 1 : w->byte_unit;
}

int64_t draw_amount(struct world *w, int resource, uint32_t most_units)
{
    int64_t unit = unit_of(w, resource);
    int64_t amount = unit * below(w, most_units + 1);

    if (resource != GPUS && sometimes(w, USE_ODD_AMOUNTS, 2))
        amount += unit * below(w, 100) / 100;
    return amount;
}

static bool is_in_use(const struct world *w, int resource)
{
    return resource == CORES || resource > GPUS || w->uses[USE_MEMORY + resource - MEMORY];
}

static void set(lsched_resources *resources, int resource, int64_t amount)
{
    lsched_resources_set(resources, (uint32_t)resource, amount);
}

static void maybe_spoil(struct world *w, lsched_resources *resources)
{
    if (!by_mistake(w))
        return;
    switch (below(w, 4)) {
    case 0:
        resources->memory_bytes = -1;
        break;
    case 1:
        resources->millicores = LSCHED_MAX_MILLI + 1;
        break;
    case 2:
        resources->disk_bytes = LSCHED_MAX_AMOUNT + 1;
        break;
    default:
        resources->named[LSCHED_MAX_NAMED - 1] = 1; /* Seldom defined. */
    }
}

static int64_t draw_gpu_part(struct world *w)
{
    static const int64_t parts[] = {500, 250, 300, 700, 1, 999};

    return parts[below(w, COUNT_OF(parts))];
}

void draw_request(struct world *w, lsched_resources *request)
{
    *request = (lsched_resources){0};
    for (int r = 0; r < w->ref->resource_count; r++) {
        uint32_t odds = r <= DISK ? 2 : r == GPUS ? 3 : (uint32_t)w->ref->resource_count;
        if (!is_in_use(w, r) || !one_in(w, odds))
            continue;
        if (r == GPUS && one_in(w, 2))
            set(request, r, draw_gpu_part(w));
        else
            set(request, r, draw_amount(w, r, one_in(w, 3) && r <= DISK ? 8 : 3));
    }
    if (by_mistake(w))
        request->milligpus = 1500;
    maybe_spoil(w, request);
}

static size_t draw_labels(struct world *w, const char **labels, uint32_t most)
{
    size_t count = 1 + below(w, most);

    for (size_t i = 0; i < count; i++)
        labels[i] = label_names[below(w, COUNT_OF(label_names))];
    return count;
}

static uint64_t draw_task_id(struct world *w)
{
    if (by_mistake(w))
        return 0;
    if (w->ref->task_count != 0 && one_in(w, 10)) {
        const struct task *old = &w->ref->tasks[below(w, w->ref->task_count)];
        if (old->gone || w->uses[USE_MISTAKES])
            return old->id;
    }
    return ++w->last_id;
}

static void draw_placement(struct world *w, struct task_draft *draft)
{
    lsched_task_spec *spec = &draft->spec;

    if (sometimes(w, USE_PINS, w->contended ? 12 : 4))
        spec->worker = pick_worker(w);
    if (sometimes(w, USE_LABELS, 4))
        spec->label_count = draw_labels(w, draft->labels, 2);
    if (sometimes(w, USE_LABELS, 5))
        spec->any_label_count = draw_labels(w, draft->any_labels, 3);
    if (sometimes(w, USE_PREFERRED, 3))
        spec->preferred_count = 1 + below(w, 3);
    for (size_t i = 0; i < spec->preferred_count; i++)
        draft->preferred[i] = pick_worker(w);
}

static void draw_dependencies(struct world *w, struct task_draft *draft)
{
    for (uint32_t left = sometimes(w, USE_DEPENDENCIES, 4) ? 1 + below(w, 3) : 0; left > 0;
         left--) {
        const struct task *other = pick_task(w, one_in(w, 4) ? UINT32_MAX : 0x3f);
        if (other != NULL)
            draft->dependencies[draft->spec.dependency_count++] =
                by_mistake(w) ? w->last_id + 1 : other->id;
    }
}

static void draw_inputs(struct world *w, struct task_draft *draft)
{
    lsched_task_spec *spec = &draft->spec;

    if (!sometimes(w, USE_DATA, 2))
        return;
    spec->input_count = one_in(w, 16) ? MOST_INPUTS - 2 : below(w, 4);
    spec->local_input_count = one_in(w, 6) ? 1 + below(w, 2) : 0;
    for (size_t i = 0; i < spec->input_count; i++)
        draft->inputs[i] = pick_data(w);
    for (size_t i = 0; i < spec->local_input_count; i++)
        draft->local_inputs[i] = pick_data(w);
}

static void draw_floors(struct world *w, lsched_task_spec *spec)
{
    spec->flags |= sometimes(w, USE_FLOORS, 6) ? LSCHED_TASK_FLAG_FILL_IN : 0;
    if (sometimes(w, USE_FLOORS, 8))
        spec->min_millicores = by_mistake(w) ? -1 : draw_amount(w, CORES, 3);
    if (w->uses[USE_MEMORY] && sometimes(w, USE_FLOORS, 8))
        spec->min_memory_bytes = draw_amount(w, MEMORY, 3);
    if (w->uses[USE_DISK] && sometimes(w, USE_FLOORS, 8))
        spec->min_disk_bytes = draw_amount(w, DISK, 3);
}

static void draw_times(struct world *w, lsched_task_spec *spec)
{
    if (w->uses[USE_TIME_LIMITS] && !one_in(w, 6))
        spec->time_limit_ns = by_mistake(w) ? -1 : draw_span(w);
    if (sometimes(w, USE_DELAYS, 6))
        spec->not_before_ns = at_least_zero(from_now(w->ref, draw_span(w)) - w->time_unit);
    if (sometimes(w, USE_EXPIRY, 5))
        spec->not_after_ns = at_least_zero(from_now(w->ref, draw_span(w)) - 2 * w->time_unit);
    if (sometimes(w, USE_END_TIMES, 8))
        spec->min_worker_life_ns = by_mistake(w) ? -1 : draw_span(w);
}

void draw_task(struct world *w, struct task_draft *draft)
{
    lsched_task_spec *spec = &draft->spec;

    *spec = (lsched_task_spec){.size = sizeof *spec,
                               .labels = draft->labels,
                               .any_labels = draft->any_labels,
                               .preferred = draft->preferred,
                               .dependencies = draft->dependencies,
                               .inputs = draft->inputs,
                               .local_inputs = draft->local_inputs};
    spec->id = draw_task_id(w);
    draw_request(w, &spec->request);
    spec->flags |= sometimes(w, USE_DELAYS, 16) ? LSCHED_TASK_FLAG_HELD : 0;
    spec->flags |= sometimes(w, USE_EXCLUSIVE, 8) ? LSCHED_TASK_FLAG_EXCLUSIVE : 0;
    if (one_in(w, 3)) {
        spec->flags |= LSCHED_TASK_FLAG_NO_FAILURE_RETRIES | LSCHED_TASK_FLAG_NO_LOSS_RETRIES;
        spec->failure_retries = below(w, 3);
        spec->loss_retries = below(w, 3);
    }
    if (sometimes(w, USE_PRIORITIES, 2))
        spec->priority = one_in(w, 30) ? INT64_MIN : one_in(w, 30) ? INT64_MAX : 2L - below(w, 5);
    if (sometimes(w, USE_QOSES, 2))
        spec->qos = pick_qos(w);
    if (w->uses[USE_ACCOUNTS] && !one_in(w, 10))
        spec->account = pick_account(w);
    if (sometimes(w, USE_POOLS, 3))
        spec->slot = pick_pool(w);
    if (sometimes(w, USE_CATEGORIES, 2))
        spec->category = pick_category(w);
    draw_times(w, spec);
    draw_floors(w, spec);
    draw_inputs(w, draft);
    draw_placement(w, draft);
    draw_dependencies(w, draft);
}

static void draw_capacity(struct world *w, lsched_worker_spec *spec, bool batch)
{
    for (int r = 0; r < w->ref->resource_count; r++) {
        if (!is_in_use(w, r) || (w->ref->resources[r].shared && !by_mistake(w)))
            continue;
        int64_t amount = draw_amount(w, r, r <= DISK ? 8 : 4);
        if (r <= DISK && !w->large && !one_in(w, 8))
            amount += draw_amount(w, r, 8);
        set(&spec->total, r,
            w->uses[USE_ROOMY_WORKERS] || (batch && one_in(w, 2)) ? 3 * amount : amount);
        if (sometimes(w, USE_OUTSIDE, 4)) {
            amount = draw_amount(w, r, 2);
            set(&spec->outside, r, amount + (r == GPUS && one_in(w, 2) ? draw_gpu_part(w) : 0));
        }
    }
    if (sometimes(w, USE_GPUS, 40))
        spec->total.milligpus = LSCHED_MAX_GPUS * LSCHED_GPU + (by_mistake(w) ? LSCHED_GPU : 0);
    if (by_mistake(w))
        spec->total.milligpus += 500;
    maybe_spoil(w, &spec->total);
}

void draw_worker(struct world *w, struct worker_draft *draft, bool batch)
{
    lsched_worker_spec *spec = &draft->spec;

    *spec = (lsched_worker_spec){.size = sizeof *spec, .labels = draft->labels};
    spec->flags = batch ? LSCHED_WORKER_BATCH_QUEUE : 0;
    draw_capacity(w, spec, batch);
    if (sometimes(w, USE_END_TIMES, 2))
        spec->end_ns = from_now(w->ref, one_in(w, 8) ? draw_span(w) : 8 * draw_duration(w));
    if (w->uses[USE_LABELS] && !one_in(w, 5))
        spec->label_count = draw_labels(w, draft->labels, MOST_LISTED);
    if (sometimes(w, USE_WORKER_BOUNDS, 2))
        spec->max_unretrieved = 1 + below(w, 3);
    for (int r = 0; r < w->ref->resource_count; r++) {
        if (is_in_use(w, r) && !w->ref->resources[r].shared && sometimes(w, USE_WORKER_BOUNDS, 5))
            set(&spec->max_request, r, draw_amount(w, r, r <= DISK ? 6 : 2));
    }
}

/* `size` scales the limit to the number of tasks that will be under it. */
static void draw_limit(struct world *w, lsched_limit *limit, uint32_t size)
{
    if (!sometimes(w, USE_LIMITS, 2) && !sometimes(w, USE_ROOMY_WORKERS, 2))
        return;
    if (w->contended && one_in(w, 2)) {
        int r = one_in(w, 2) ? CORES : (int)below(w, (size_t)w->ref->resource_count);
        if (is_in_use(w, r))
            set(&limit->resources, r, 4 * unit_of(w, r) + draw_amount(w, r, 8 * size));
        return;
    }
    for (int r = 0; r < w->ref->resource_count; r++) {
        if (is_in_use(w, r) && one_in(w, r == CORES ? 2 : 4))
            set(&limit->resources, r, draw_amount(w, r, (r <= DISK ? 14 : 4) * size));
    }
    if (one_in(w, 4)) {
        limit->flags |= LSCHED_LIMIT_NO_RUNNING;
        limit->max_running = below(w, 8 * size);
    }
    if (sometimes(w, USE_QUEUE_LIMITS, 3)) {
        limit->flags |= LSCHED_LIMIT_NO_QUEUED;
        limit->max_queued = below(w, 16 * size);
    }
    maybe_spoil(w, &limit->resources);
}

void draw_qos(struct world *w, lsched_qos_spec *spec)
{
    static const uint32_t factors[] = {0, 0, 1, 500, 2500, 1000000};

    *spec = (lsched_qos_spec){.size = sizeof *spec};
    spec->flags = one_in(w, 3) ? below(w, 4) : 0;
    spec->priority = one_in(w, w->contended ? 4 : 2) ? 0 : (int32_t)below(w, 4) - 1;
    if (w->uses[USE_PREEMPTION] && spec->priority <= 0 && !one_in(w, 3))
        spec->flags |= LSCHED_QOS_PREEMPTIBLE;
    if (sometimes(w, USE_PREEMPTION, 3))
        spec->min_run_time_ns = by_mistake(w) ? -1 : draw_span(w);
    spec->usage_factor_milli = factors[below(w, COUNT_OF(factors))];
    draw_limit(w, &spec->limit, w->large ? 40 : 1);
    draw_limit(w, &spec->per_account, w->large && one_in(w, 2) ? 8 : 1);
    for (int r = 0; r < w->ref->resource_count; r++) {
        if (is_in_use(w, r) && sometimes(w, USE_QOS_BOUNDS, 5))
            set(&spec->max_request, r, draw_amount(w, r, 8));
        if (is_in_use(w, r) && sometimes(w, USE_QOS_BOUNDS, 16))
            set(&spec->min_request, r, draw_amount(w, r, 2));
    }
    if (sometimes(w, USE_QOS_BOUNDS, 2))
        spec->max_time_limit_ns = by_mistake(w)  ? -1
                                  : one_in(w, 4) ? draw_span(w)
                                                 : 2 * draw_duration(w);
}

void draw_account(struct world *w, lsched_account_spec *spec)
{
    const struct reference *ref = w->ref;

    *spec = (lsched_account_spec){.size = sizeof *spec};
    if (w->uses[USE_DEEP_ACCOUNTS] && !one_in(w, 16))
        spec->parent = ref->accounts[ref->account_count - 1].name;
    else if (one_in(w, w->large ? 5 : 2))
        spec->parent = pick_account(w);
    spec->shares = one_in(w, 30) ? UINT32_MAX : below(w, 4);
    if (w->theme == PREEMPTING && one_in(w, 2))
        spec->limit.resources.millicores = (4 + below(w, 8)) * LSCHED_CORE * (w->large ? 20 : 1);
    else if (!w->uses[USE_DEEP_ACCOUNTS] || one_in(w, 8))
        draw_limit(w, &spec->limit, w->large && one_in(w, 2) ? 20 : 1);
}

void draw_category(struct world *w, lsched_category_spec *spec)
{
    *spec = (lsched_category_spec){.size = sizeof *spec};
    spec->flags = w->uses[USE_MEMORY] && !one_in(w, 3) ? LSCHED_CATEGORY_LEARN : 0;
    draw_request(w, &spec->request);
    if (sometimes(w, USE_MEMORY, 4))
        spec->peak_memory_bytes = by_mistake(w) ? -1 : draw_amount(w, MEMORY, 3);
}
