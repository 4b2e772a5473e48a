/* Usage: the exact ledger, and the billed figure that fair share ranks by. */
#ifndef LSCHED_MODEL_LEDGER_H
#define LSCHED_MODEL_LEDGER_H

#include "model/books.h"

/* Usage so far is `base + accruing * now`, modulo 2^128, so time can pass without touching it. */
struct ledger {
    struct {
        u128 base, accruing;
    } of[LSCHED_MAX_RESOURCES];
};

/* Adds `change` to what accrues from now on; `so_far` is change * now. Both are modulo 2^128, so
 * negate them to take away. */
static inline void ledger_shift(struct ledger *ledger, uint32_t resource, u128 change, u128 so_far)
{
    ledger->of[resource].accruing += change;
    ledger->of[resource].base -= so_far;
}

static inline u128 ledger_read(const struct ledger *ledger, uint32_t resource, int64_t now)
{
    return ledger->of[resource].base + ledger->of[resource].accruing * (uint64_t)now;
}

/* In billed millicores, modulo 2^64. The two differ by tasks that wait on a batch queue. */
struct rates {
    uint64_t charged, accruing;
};

/* Billed usage. Those of accounts form the tree that fair share walks down. */
struct share {
    u128 score;      /* Settled usage, and what is held times a look-ahead. Below 2^96. */
    uint64_t coarse; /* The high bits of score / shares, which settle most comparisons. */
    uint32_t shares;
    uint32_t depth;
    uint64_t age;
    struct share *parent;

    u128 settled;
    int64_t settled_at;
    struct rates rates;

    /* By these the index finds which children may rank differently since it last looked. */
    struct list changed_children; /* The latest change is last. */
    struct list changed;          /* In those of its parent. */
    uint64_t child_changes;       /* How many there have been. */
    uint64_t changed_at;          /* Its parent's count after its own latest change. */
};

void lsched__share_init(const struct books *books, struct share *share);

/* Settles, and adds `change` to the rates. */
void lsched__share_change(struct books *books, struct share *share, struct rates change);

/* Tells the index that the share may rank differently. */
void lsched__share_touch(const struct books *books, struct share *share);

/* Applies the ticks from time `first` to time `last`. */
void lsched__share_decay(struct books *books, struct share *share, int64_t first, int64_t last);

u128 lsched__share_read(const struct books *books, const struct share *share);
void lsched__share_set(struct books *books, struct share *share, u128 billed);

/* What holding these amounts is billed. */
uint64_t lsched__billing_rate(const struct catalog *catalog, const struct amounts *charged,
                              uint32_t factor_milli);

#endif
