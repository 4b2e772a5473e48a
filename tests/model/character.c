/* What sets one history apart from the next: its theme, features, sizes and options. */
#include "model/world.h"

/* With all features at even odds, few tasks can run and the rules for reserving are seldom met. A
 * theme turns on what some of those rules need, and leaves little else to chance. */
static void choose_theme(struct world *w)
{
    bool *uses = w->uses;

    w->theme = one_in(w, 3) ? ANYTHING : below(w, THEMES);

    uint32_t richness = w->theme == ANYTHING ? 2 + below(w, 7) : below(w, 5);
    for (int feature = 0; feature < FEATURES; feature++)
        uses[feature] = below(w, 10) < richness;
    uses[USE_ROOMY_WORKERS] = false;

    switch (w->theme) {
    case BACKFILLING:
        uses[USE_TIME_LIMITS] = true;
        uses[USE_PRIORITIES] |= one_in(w, 2);
        uses[USE_DECLINES] |= one_in(w, 3);
        break;
    case SHARING:
        uses[USE_ACCOUNTS] = true;
        uses[USE_TIME_LIMITS] = one_in(w, 8);
        uses[USE_MEMORY] |= one_in(w, 2);
        break;
    case LIMITING:
        uses[USE_LIMITS] = uses[USE_ACCOUNTS] = uses[USE_QOSES] = true;
        uses[USE_ROOMY_WORKERS] = one_in(w, 2);
        uses[USE_TIME_LIMITS] |= one_in(w, 2);
        uses[USE_PRIORITIES] |= one_in(w, 2);
        break;
    case PREEMPTING:
        uses[USE_PREEMPTION] = true;
        uses[USE_LIMITS] = uses[USE_ACCOUNTS] = one_in(w, 2);
        uses[USE_GPUS] |= one_in(w, 3);
        uses[USE_ROOMY_WORKERS] = one_in(w, 2);
        break;
    case MANAGING:
        uses[USE_DATA] = uses[USE_CATEGORIES] = uses[USE_MEMORY] = uses[USE_DECLINES] = true;
        uses[USE_HOSTS_WORD] = true;
        uses[USE_POOLS] |= one_in(w, 2);
        break;
    default:
        break;
    }
    w->contended = w->theme != ANYTHING;
}

static void choose_sizes(struct world *w)
{
    /* Several rules turn on an hour or three. */
    static const int64_t time_units[] = {LSCHED_SECOND, 5 * LSCHED_MINUTE, 20 * LSCHED_MINUTE};

    w->time_unit = time_units[below(w, COUNT_OF(time_units))];
    w->byte_unit = one_in(w, 3) ? 1 : one_in(w, 4) ? LSCHED_TIB : LSCHED_GIB;
    if (!w->large && sometimes(w, USE_EXTREMES, 2))
        w->byte_unit = INT64_C(1) << 47; /* The reference's sums still fit in 64 bits. */

    w->worker_target = !w->large ? 1 + below(w, 6) : one_in(w, 2) ? 620 : 20 + below(w, 80);
    w->task_target = w->large ? 700 + below(w, 2000) : 10 + below(w, 80);
    w->account_target = w->large ? 100 + below(w, 60) : 1 + below(w, 10);
    if (!w->large && one_in(w, 12)) {
        w->worker_target = 10 + below(w, 40);
        w->task_target = 100 + below(w, 200);
        w->account_target = 10 + below(w, 30);
    }
    /* More workers than a reservation compares, or than have an input that counts as rare. */
    if (!w->large && (w->theme == BACKFILLING || w->theme == MANAGING) && one_in(w, 6))
        w->worker_target = w->theme == BACKFILLING ? 12 + below(w, 8) : 30 + below(w, 20);
    if (w->uses[USE_DEEP_ACCOUNTS])
        w->account_target = 40;
}

void choose_character(struct world *w)
{
    bool *uses = w->uses;

    choose_theme(w);
    uses[USE_FAILING_ALLOCATOR] = one_in(w, 4);
    uses[USE_DEEP_ACCOUNTS] = !w->large && one_in(w, 16);
    uses[USE_QOSES] |= uses[USE_PREEMPTION];
    uses[USE_DISK] |= uses[USE_DATA] && !one_in(w, 8);
    uses[USE_ACCOUNTS] |= uses[USE_DEEP_ACCOUNTS] || (w->large && one_in(w, 2));
    /* With nothing to set them apart, all tasks share one deep tree. */
    if (w->large && one_in(w, 3))
        uses[USE_ACCOUNTS] = uses[USE_QOSES] = uses[USE_LABELS] = uses[USE_PINS] = false;
    w->allocator_choices = choices_from_seed(below(w, 256));
    choose_sizes(w);
}

lsched_options draw_options(struct world *w)
{
    const int64_t unit = w->time_unit;
    const int64_t half_lives[] = {0, LSCHED_NEVER, 60 * unit, 7 * unit + 5, unit, 3600 * unit};
    lsched_options options = {.size = sizeof options, .allocator = &w->allocator};

    options.flags = below(w, 8);
    if (w->theme == SHARING)
        options.flags &= ~LSCHED_OPT_NO_FAIR_SHARE;
    options.flags |= one_in(w, 4) ? LSCHED_OPT_SHORT_FIRST : 0;
    options.order = w->contended && !one_in(w, 8) ? LSCHED_ORDER_BACKFILL : below(w, 3);
    options.placement = below(w, 4);
    options.now_ns = one_in(w, 2) ? 0 : (1 + below(w, 90)) * LSCHED_SECOND * 1000003;
    options.half_life_ns = half_lives[below(w, COUNT_OF(half_lives))];
    if (one_in(w, 2))
        options.flags |= LSCHED_OPT_RESERVE_AT_ONCE;
    else if (!one_in(w, 4))
        options.reserve_after_ns = draw_span(w);
    return options;
}
