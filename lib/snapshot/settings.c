/* Options, resources, QOSes, accounts and categories. */
#include "snapshot/records.h"

#include <libsched/category.h>
#include <libsched/usage.h>

#define ALL_SAVED_OPTIONS (2 * LSCHED_OPT_SHORT_FIRST - 1)
#define MOST_DEBT ((u128)1 << 106) /* Past two hours of any cluster, and safe to add to. */

enum saved_qos_flag {
    SAVED_DENY_ON_LIMIT = 1,
    SAVED_PREEMPTIBLE = 2,
    SAVED_DEFAULT = 4,
    SAVED_GPU_DEFAULT = 8
};

void lsched__save_options(struct writer *out, lsched *s)
{
    lsched_options options = {.size = sizeof options};
    const struct policy *policy = &s->policy;

    lsched_get_options(s, &options);
    put_uint(out, options.flags);
    put_uint(out, options.order);
    put_uint(out, options.placement);
    put_size(out, options.reserve_after_ns);
    put_size(out, options.half_life_ns);

    put_uint(out, s->books.last_token);
    put_uint(out, s->assignments);
    put_int(out, s->books.next_tick);
    put_uint(out, s->books.turn_offset);
    put_wide(out, (u128)policy->debt);
    put_size(out, policy->idle);
    put_size(out, policy->longest_run);
    put_int(out, policy->longest_run_until);
}

static void load_figures(struct loader *loader)
{
    struct reader *in = &loader->in;
    struct books *books = &loader->s->books;
    struct policy *policy = &loader->s->policy;

    books->last_token = get_uint(in);
    loader->s->assignments = get_uint(in);
    books->next_tick = get_future_time(loader);
    expect(in, books->tick_ns != LSCHED_NEVER || books->next_tick == LSCHED_NEVER,
           "usage decays with no half-life");
    books->turn_offset = get_uint(in);

    u128 debt = get_wide(in);
    if (expect(in, debt <= MOST_DEBT, "the debt of idle cores is too large"))
        policy->debt = (i128)debt;
    policy->idle = get_size(in, MOST_CHARGED);
    policy->longest_run = get_size(in, INT64_MAX);
    policy->longest_run_until = get_int(in);
}

void lsched__load_options(struct loader *loader, int64_t now, const lsched_allocator *allocator)
{
    lsched_options options = {.size = sizeof options, .now_ns = now, .allocator = allocator};
    struct reader *in = &loader->in;
    lsched_error error;

    options.flags = get_flags(in, ALL_SAVED_OPTIONS);
    options.order = (uint32_t)get_up_to(in, UINT32_MAX);
    options.placement = (uint32_t)get_up_to(in, UINT32_MAX);
    options.reserve_after_ns = get_size(in, LSCHED_NEVER);
    options.half_life_ns = get_size(in, LSCHED_NEVER);
    if (!is_sound(in))
        return;

    lsched_status status = lsched_create(&options, &loader->s, &error);
    if (expect_memory(in, status != LSCHED_E_NO_MEMORY) &&
        expect(in, status == LSCHED_OK, error.message))
        load_figures(loader);
}

void lsched__save_resources(struct writer *out, lsched *s)
{
    for (uint32_t r = 0; r < s->books.catalog.count; r++) {
        lsched_resource_info info = {.size = sizeof info};

        lsched_resource_get(s, r, &info);
        lsched__put_name(out, s->books.catalog.names[r]);
        put_uint(out, info.flags);
        put_size(out, info.total);
        put_size(out, info.weight_amount);
        put_size(out, info.weight_millicores);
    }
}

void lsched__load_resource(struct loader *loader)
{
    struct reader *in = &loader->in;
    lsched *s = loader->s;
    const char *name = lsched__get_name(in);
    uint32_t flags = get_flags(in, LSCHED_RESOURCE_FLAG_SHARED), r = 0;
    int64_t total = get_size(in, INT64_MAX);
    int64_t amount = get_size(in, INT64_MAX);
    int64_t millicores = get_size(in, INT64_MAX);
    bool is_built_in = lsched_resource_find(s, name, &r) == LSCHED_OK && r < BUILT_IN_RESOURCES;

    if (is_sound(in) &&
        (is_built_in || expect_ok(loader, lsched_resource_define(s, name, flags, &r))) &&
        expect_ok(loader, lsched_resource_set_weight(s, r, amount, millicores)) &&
        (flags != 0 || total != 0))
        expect_ok(loader, lsched_resource_set_total(s, r, total));
}

/* 0 stands for no limit, and any other number for one less. */
static void put_limit(struct writer *out, const struct limit *limit)
{
    put_size(out, limit->max_running == UNLIMITED ? 0 : limit->max_running + 1);
    put_size(out, limit->max_queued == UNLIMITED ? 0 : limit->max_queued + 1);
    put_stated(out, &limit->most);
}

static void get_limit(struct loader *loader, lsched_limit *limit)
{
    uint64_t running = get_uint(&loader->in);
    uint64_t queued = get_uint(&loader->in);

    limit->flags =
        (running == 1 ? LSCHED_LIMIT_NO_RUNNING : 0) | (queued == 1 ? LSCHED_LIMIT_NO_QUEUED : 0);
    limit->max_running = running > 0 ? running - 1 : 0;
    limit->max_queued = queued > 0 ? queued - 1 : 0;
    lsched__get_resources(&loader->in, &loader->s->books.catalog, &limit->resources);
}

void lsched__save_qoses(struct writer *out, lsched *s)
{
    for (const struct qos *qos = s->books.qoses; qos != NULL; qos = qos->hh.next) {
        const struct qos_settings *set = &qos->set;

        lsched__put_name(out, qos->name);
        put_uint(out, (set->deny_on_limit ? SAVED_DENY_ON_LIMIT : 0u) |
                          (set->preemptible ? SAVED_PREEMPTIBLE : 0u) |
                          (qos == s->books.default_qos ? SAVED_DEFAULT : 0u) |
                          (qos == s->books.gpu_qos ? SAVED_GPU_DEFAULT : 0u));
        put_int(out, set->priority);
        put_uint(out, set->factor_milli);
        put_size(out, set->min_run_time);
        put_size(out, set->max_time_limit);
        put_stated(out, &set->max_request);
        put_stated(out, &set->min_request);
        put_limit(out, &set->limit);
        put_limit(out, &set->per_account);
        end_record(out);
    }
}

void lsched__load_qos(struct loader *loader)
{
    const uint32_t all_fields = 2 * LSCHED_QOS_SET_MIN_RUN_TIME - 1;
    struct reader *in = &loader->in;
    struct books *books = &loader->s->books;
    lsched_qos_spec spec = {.size = sizeof spec, .name = lsched__get_name(in)};
    uint32_t flags = get_flags(in, 2 * SAVED_GPU_DEFAULT - 1);

    spec.priority = (int32_t)get_between(in, INT32_MIN, INT32_MAX);
    spec.usage_factor_milli = (uint32_t)get_up_to(in, UINT32_MAX);
    spec.flags = LSCHED_QOS_UNBILLED |
                 ((flags & SAVED_DENY_ON_LIMIT) != 0 ? LSCHED_QOS_DENY_ON_LIMIT : 0) |
                 ((flags & SAVED_PREEMPTIBLE) != 0 ? LSCHED_QOS_PREEMPTIBLE : 0);
    spec.min_run_time_ns = get_size(in, INT64_MAX);
    spec.max_time_limit_ns = get_size(in, INT64_MAX);
    lsched__get_resources(in, &books->catalog, &spec.max_request);
    lsched__get_resources(in, &books->catalog, &spec.min_request);
    get_limit(loader, &spec.limit);
    get_limit(loader, &spec.per_account);
    if (!is_sound(in) ||
        !expect_ok(loader, spec.name[0] == '\0' ? lsched_qos_update(loader->s, &spec, all_fields)
                                                : lsched_qos_add(loader->s, &spec)))
        return;
    if ((flags & SAVED_DEFAULT) != 0)
        books->default_qos = lsched__qos_find(books, spec.name);
    if ((flags & SAVED_GPU_DEFAULT) != 0)
        books->gpu_qos = lsched__qos_find(books, spec.name);
}

/* An account may be older than its parent, so all start under the root, and the tree follows. */
void lsched__save_accounts(struct writer *out, lsched *s)
{
    for (const struct account *a = s->books.root->hh.next; a != NULL; a = a->hh.next) {
        lsched__put_name(out, a->name);
        put_uint(out, a->whole.shares);
        put_limit(out, &a->limit);
        end_record(out);
    }
}

void lsched__load_account(struct loader *loader)
{
    lsched_account_spec spec = {.size = sizeof spec, .name = lsched__get_name(&loader->in)};

    spec.shares = (uint32_t)get_up_to(&loader->in, UINT32_MAX);
    get_limit(loader, &spec.limit);
    if (is_sound(&loader->in))
        expect_ok(loader, lsched_account_add(loader->s, &spec));
}

void lsched__save_tree(struct writer *out, lsched *s)
{
    FOR_EACH_ACCOUNT_WITHIN (account, s->books.root) {
        if (account->parent == NULL)
            continue;
        lsched__put_name(out, account->name);
        lsched__put_name(out, account->parent->name);
        end_record(out);
    }
}

void lsched__load_branch(struct loader *loader)
{
    struct account *account = get_account(loader);
    struct account *parent = get_account(loader);

    if (account != NULL && parent != NULL &&
        expect(&loader->in,
               account->parent != NULL && list_is_empty(&account->children) && account != parent &&
                   parent->whole.depth < LSCHED_MAX_ACCOUNT_DEPTH,
               "the accounts do not form a tree"))
        lsched__account_move(&loader->s->books, account, parent);
}

enum saved_category_flag {
    SAVED_LEARNS = 1,
    SAVED_SIZE_IS_CUT = 2
};

void lsched__save_categories(struct writer *out, lsched *s)
{
    size_t number = 0;

    for (struct category *c = s->books.categories; c != NULL; c = c->hh.next) {
        bool is_cut = c->size != learned_size(c->peak_memory);

        c->number = ++number;
        lsched__put_name(out, c->name);
        put_uint(out, (c->learns ? SAVED_LEARNS : 0u) | (is_cut ? SAVED_SIZE_IS_CUT : 0u));
        put_size(out, c->peak_memory);
        if (is_cut)
            put_size(out, c->size);
        put_stated(out, &c->request);
        end_record(out);
    }
}

void lsched__load_category(struct loader *loader)
{
    struct reader *in = &loader->in;
    lsched_category_spec spec = {.size = sizeof spec, .name = lsched__get_name(in)};
    uint32_t flags = get_flags(in, SAVED_LEARNS | SAVED_SIZE_IS_CUT);

    spec.flags = (flags & SAVED_LEARNS) != 0 ? LSCHED_CATEGORY_LEARN : 0;
    spec.peak_memory_bytes = get_size(in, INT64_MAX);

    int64_t size = (flags & SAVED_SIZE_IS_CUT) != 0 ? get_size(in, INT64_MAX) : INT64_MAX;
    lsched__get_resources(in, &loader->s->books.catalog, &spec.request);
    if (!is_sound(in) || !expect_ok(loader, lsched_category_add(loader->s, &spec)))
        return;

    struct category *category = lsched__category_find(&loader->s->books, spec.name);
    category->size = min64(category->size, size);
    remember(loader, &loader->categories, category);
}
