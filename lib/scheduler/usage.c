/* Calls on the ledger. */
#include "scheduler/handle.h"

#include <libsched/usage.h>

static lsched_tally to_tally(u128 value)
{
    return (lsched_tally){.low = (uint64_t)value, .high = (uint64_t)(value >> 64)};
}

static u128 from_tally(lsched_tally tally)
{
    return (u128)tally.high << 64 | tally.low;
}

double lsched_tally_seconds(const lsched_tally *tally, int64_t unit)
{
    if (tally == NULL || unit <= 0)
        return 0;
    return (double)from_tally(*tally) / (double)unit / (double)LSCHED_SECOND;
}

/* Where the usage of an account or a QOS is kept. */
struct usage_books {
    struct ledger *ledger;
    struct share *billed, *own_billed; /* The second may be NULL. */
};

static lsched_status get_usage(lsched *s, struct usage_books kept, lsched_usage *usage)
{
    lsched_usage ours = {0};

    LSCHED_TRY(lsched__check_output(usage, "lsched_usage", &s->error));
    for (uint32_t r = 0; r < s->books.catalog.count; r++)
        ours.used[r] = to_tally(ledger_read(kept.ledger, r, s->books.now));
    ours.billed = to_tally(lsched__share_read(&s->books, kept.billed));
    if (kept.own_billed != NULL)
        ours.own_billed = to_tally(lsched__share_read(&s->books, kept.own_billed));
    lsched__write_struct(usage, &ours, sizeof ours);
    return LSCHED_OK;
}

static lsched_status set_usage(lsched *s, struct usage_books kept, const lsched_usage *usage)
{
    lsched_usage ours;

    LSCHED_TRY(lsched__read_struct(&ours, sizeof ours, usage, "lsched_usage", &s->error));
    LSCHED_TRY(lsched__check_flags(ours.flags, 0, "lsched_usage.flags", &s->error));
    for (uint32_t r = s->books.catalog.count; r < LSCHED_MAX_RESOURCES; r++) {
        if (from_tally(ours.used[r]) != 0)
            return REFUSE(s, LSCHED_E_INVALID,
                          "there is usage of resource %" PRIu32 ", which is not defined", r);
    }
    for (uint32_t r = 0; r < s->books.catalog.count; r++)
        kept.ledger->of[r].base +=
            from_tally(ours.used[r]) - ledger_read(kept.ledger, r, s->books.now);
    lsched__share_set(&s->books, kept.billed, from_tally(ours.billed));
    if (kept.own_billed != NULL)
        lsched__share_set(&s->books, kept.own_billed, from_tally(ours.own_billed));
    return LSCHED_OK;
}

static struct usage_books of_account(struct account *account)
{
    return (struct usage_books){&account->ledger, &account->whole, &account->own};
}

static struct usage_books of_qos(struct qos *qos)
{
    return (struct usage_books){&qos->ledger, &qos->bill, NULL};
}

lsched_status lsched_account_get_usage(lsched *s, const char *name, lsched_usage *usage)
{
    struct account *account;

    LSCHED_TRY(need_account(s, name, &account));
    return get_usage(s, of_account(account), usage);
}

lsched_status lsched_account_set_usage(lsched *s, const char *name, const lsched_usage *usage)
{
    struct account *account;

    LSCHED_TRY(need_account(s, name, &account));
    return set_usage(s, of_account(account), usage);
}

lsched_status lsched_qos_get_usage(lsched *s, const char *name, lsched_usage *usage)
{
    struct qos *qos;

    LSCHED_TRY(need_qos(s, name, &qos));
    return get_usage(s, of_qos(qos), usage);
}

lsched_status lsched_qos_set_usage(lsched *s, const char *name, const lsched_usage *usage)
{
    struct qos *qos;

    LSCHED_TRY(need_qos(s, name, &qos));
    return set_usage(s, of_qos(qos), usage);
}

lsched_status lsched_resource_set_weight(lsched *s, uint32_t resource, int64_t amount,
                                         int64_t millicores)
{
    LSCHED_TRY(need_resource(s, resource));
    if (amount < 1 || amount > LSCHED_MAX_AMOUNT)
        return REFUSE(s, LSCHED_E_INVALID,
                      "the amount is %" PRId64 "; it must be from 1 to %" PRId64, amount,
                      LSCHED_MAX_AMOUNT);
    if (millicores < 0 || millicores > LSCHED_MAX_MILLI)
        return REFUSE(s, LSCHED_E_INVALID,
                      "the weight is %" PRId64 " millicores; it must be from 0 to %" PRId64,
                      millicores, LSCHED_MAX_MILLI);

    struct catalog *catalog = &s->books.catalog;
    catalog->weights[resource] = (struct weight){amount, millicores};
    catalog->weighted = (catalog->weighted & ~BIT(resource)) | (millicores > 0 ? BIT(resource) : 0);
    lsched__attempts_rebill(&s->books);
    return LSCHED_OK;
}
