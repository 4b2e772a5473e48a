#include "model/ledger.h"

/* Leaves room to multiply a score by a number of shares. */
#define BILLED_BITS 96

/* Counting running work as if it had run this long keeps one burst from going to one account. */
#define LOOK_AHEAD_NS ((uint64_t)(600 * LSCHED_SECOND))

/* Sixteen of these multiply to one half. */
enum {
    DECAY_NUMERATOR = 62757,
    DECAY_SHIFT = 16
};

static u128 capped(u128 billed)
{
    return __builtin_expect(billed >> BILLED_BITS != 0, 0) ? ((u128)1 << BILLED_BITS) - 1 : billed;
}

static u128 billed_at(const struct share *share, int64_t time)
{
    return capped(share->settled +
                  (u128)share->rates.accruing * (uint64_t)time_since(share->settled_at, time));
}

void lsched__share_init(const struct books *books, struct share *share)
{
    *share = (struct share){.shares = 1, .settled_at = books->now};
    list_init(&share->changed);
    list_init(&share->changed_children);
}

void lsched__share_touch(const struct books *books, struct share *share)
{
    if (share->parent == NULL || !books->fair_share)
        return; /* It is ranked against nothing. */
    share->score = capped(share->settled + (u128)share->rates.charged * LOOK_AHEAD_NS);
    share->coarse = (uint64_t)((share->shares == 1 ? share->score : share->score / share->shares) >>
                               (BILLED_BITS - 64));
    share->changed_at = ++share->parent->child_changes;
    list_move_to_end(&share->parent->changed_children, &share->changed);
}

void lsched__share_change(struct books *books, struct share *share, struct rates change)
{
    share->settled = billed_at(share, books->now);
    share->settled_at = books->now;
    share->rates.charged += change.charged;
    share->rates.accruing += change.accruing;
    lsched__share_touch(books, share);
}

void lsched__share_decay(struct books *books, struct share *share, int64_t first, int64_t last)
{
    for (int64_t tick = first;; tick += books->tick_ns) {
        u128 before = share->settled;

        share->settled = billed_at(share, tick) * DECAY_NUMERATOR >> DECAY_SHIFT;
        share->settled_at = tick;
        /* Once a whole period changes nothing, no later one will, however long the jump. */
        if (tick == last || (tick != first && share->settled == before))
            break;
    }
    share->settled_at = last;
    lsched__share_touch(books, share);
}

u128 lsched__share_read(const struct books *books, const struct share *share)
{
    return billed_at(share, books->now);
}

void lsched__share_set(struct books *books, struct share *share, u128 billed)
{
    share->settled = capped(billed);
    share->settled_at = books->now;
    lsched__share_touch(books, share);
}

static uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    u128 result = numerator == denominator ? value : (u128)value * numerator / denominator;

    return result > LSCHED_MAX_MILLI ? LSCHED_MAX_MILLI : (uint64_t)result;
}

uint64_t lsched__billing_rate(const struct catalog *catalog, const struct amounts *charged,
                              uint32_t factor_milli)
{
    uint64_t sum = 0;

    FOR_EACH_BIT (r, charged->nonzero & catalog->weighted) {
        const struct weight *weight = &catalog->weights[r];

        sum += scaled((uint64_t)charged->of[r], (uint64_t)weight->millicores,
                      (uint64_t)weight->amount);
    }
    return scaled(sum > LSCHED_MAX_MILLI ? LSCHED_MAX_MILLI : sum, factor_milli, 1000);
}
