/* A scheduler's life, and what is asked of it as a whole. */
#include "model/audit.h"
#include "model/opening.h"
#include "policy/audit.h"
#include "policy/changes.h"
#include "scheduler/feeds.h"

#define DEFAULT_RESERVE_AFTER (60 * LSCHED_SECOND)
#define DEFAULT_HALF_LIFE (7 * LSCHED_DAY)

enum {
    TICKS_PER_HALF_LIFE = 16
};

static lsched_status read_options(lsched_options *options, const lsched_options *given,
                                  lsched_error *error)
{
    const uint32_t known = LSCHED_OPT_NO_FAIR_SHARE | LSCHED_OPT_FILL_IN | LSCHED_OPT_AUTO_FORGET |
                           LSCHED_OPT_RESERVE_AT_ONCE | LSCHED_OPT_SHORT_FIRST;

    *options = (lsched_options){0};
    if (given != NULL)
        LSCHED_TRY(lsched__read_struct(options, sizeof *options, given, "lsched_options", error));
    LSCHED_TRY(lsched__check_flags(options->flags, known, "lsched_options.flags", error));
    if (options->order > LSCHED_ORDER_STRICT)
        return lsched__fail(error, LSCHED_E_INVALID, "there is no order %" PRIu32, options->order);
    if (options->placement > LSCHED_PLACEMENT_GPU_PACK)
        return lsched__fail(error, LSCHED_E_INVALID, "there is no placement %" PRIu32,
                            options->placement);
    LSCHED_TRY(check_time(options->now_ns, error));
    if (options->reserve_after_ns < 0)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "reserve_after_ns is %" PRId64 "; it cannot be negative",
                            options->reserve_after_ns);
    if (options->half_life_ns != 0 && options->half_life_ns < LSCHED_SECOND)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "half_life_ns is %" PRId64 "; it must be at least a second",
                            options->half_life_ns);
    if (options->first_token > INT64_MAX)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "first_token is %" PRIu64 "; it must be below 2^63",
                            options->first_token);

    if (options->reserve_after_ns == 0 && (options->flags & LSCHED_OPT_RESERVE_AT_ONCE) == 0)
        options->reserve_after_ns = DEFAULT_RESERVE_AFTER;
    if (options->half_life_ns == 0)
        options->half_life_ns = DEFAULT_HALF_LIFE;
    return LSCHED_OK;
}

static void apply_options(lsched *s, const lsched_options *options)
{
    int64_t half_life = options->half_life_ns;

    s->auto_forget = (options->flags & LSCHED_OPT_AUTO_FORGET) != 0;
    s->books.now = options->now_ns;
    s->books.last_token = options->first_token > 0 ? options->first_token - 1 : 0;
    s->books.tick_ns = half_life == LSCHED_NEVER ? LSCHED_NEVER : half_life / TICKS_PER_HALF_LIFE;
    s->books.fair_share = (options->flags & LSCHED_OPT_NO_FAIR_SHARE) == 0;
    s->half_life = half_life;
    s->policy.books = &s->books;
    s->policy.order = (enum lsched_order)options->order;
    s->policy.placement = (enum lsched_placement)options->placement;
    s->policy.fill_in = (options->flags & LSCHED_OPT_FILL_IN) != 0;
    s->policy.short_first = (options->flags & LSCHED_OPT_SHORT_FIRST) != 0;
    s->policy.reserve_after = options->reserve_after_ns;
}

lsched_status lsched_create(const lsched_options *options, lsched **scheduler, lsched_error *error)
{
    lsched_options chosen;
    lsched_allocator allocator;
    lsched *s;

    if (scheduler == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the place for the scheduler is NULL");
    *scheduler = NULL;
    LSCHED_TRY(read_options(&chosen, options, error));
    LSCHED_TRY(lsched__allocator_init(&allocator, chosen.allocator, error));

    s = lsched__calloc(&allocator, 1, sizeof *s);
    if (s != NULL) {
        s->books.allocator = allocator;
        s->events.record_size = sizeof(uint64_t);
        list_init(&s->feeds);
        apply_options(s, &chosen);
        lsched__policy_init(&s->policy);
        if (lsched__books_open(&s->books)) {
            *scheduler = s;
            return LSCHED_OK;
        }
    }
    lsched_destroy(s);
    return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for a scheduler");
}

lsched_status lsched_get_options(lsched *s, lsched_options *options)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__check_output(options, "lsched_options", &s->error));

    const struct policy *policy = &s->policy;
    const lsched_options ours = {.flags =
                                     (s->books.fair_share ? 0 : LSCHED_OPT_NO_FAIR_SHARE) |
                                     (policy->fill_in ? LSCHED_OPT_FILL_IN : 0) |
                                     (s->auto_forget ? LSCHED_OPT_AUTO_FORGET : 0) |
                                     (policy->reserve_after == 0 ? LSCHED_OPT_RESERVE_AT_ONCE : 0) |
                                     (policy->short_first ? LSCHED_OPT_SHORT_FIRST : 0),
                                 .order = policy->order,
                                 .placement = policy->placement,
                                 .now_ns = s->books.now,
                                 .reserve_after_ns = policy->reserve_after,
                                 .half_life_ns = s->half_life,
                                 .first_token = s->books.last_token + 1};
    lsched__write_struct(options, &ours, sizeof ours);
    return LSCHED_OK;
}

void lsched_destroy(lsched *s)
{
    if (s == NULL)
        return;

    lsched_allocator allocator = s->books.allocator;
    lsched__feeds_detach(s);
    lsched__policy_free(&s->policy);
    lsched__books_close(&s->books);
    lsched__free(&allocator, s->spec_buffer);
    lsched__free(&allocator, s->events.records);
    lsched__free(&allocator, s);
}

const char *lsched_last_error(const lsched *s)
{
    return s != NULL ? s->error.message : "the scheduler is NULL";
}

lsched_status lsched_get_stats(lsched *s, lsched_stats *stats)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__check_output(stats, "lsched_stats", &s->error));

    const struct books *books = &s->books;
    u128 total[LSCHED_MAX_RESOURCES], used[LSCHED_MAX_RESOURCES];
    lsched_stats ours = {.now_ns = books->now,
                         .workers = books->workers.count,
                         .assignments = s->assignments,
                         .evaluations = s->policy.evaluations,
                         .index_visits = s->policy.index.effort.visits};

    memcpy(ours.tasks, books->tasks_by_state, sizeof books->tasks_by_state);
    memcpy(total, books->worker_total, sizeof total);
    FOR_EACH_BIT (r, books->catalog.shared)
        total[r] = widen(books->root->limit.most.of[r]);
    lsched__amounts_write_sums(&ours.total, total);
    memcpy(used, books->root->quota.used, sizeof used);
    used[DISK] += books->replica_bytes;
    lsched__amounts_write_sums(&ours.used, used);
    lsched__write_struct(stats, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_audit(lsched *s)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__books_audit(&s->books, &s->error));
    return lsched__policy_audit(&s->policy, &s->error);
}
