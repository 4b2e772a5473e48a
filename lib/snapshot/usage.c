/* Usage. It is read after the attempts, since charging those settles the shares anew. */
#include "snapshot/records.h"

enum usage_of {
    USAGE_OF_QOS,
    USAGE_OF_ACCOUNT
};

static void put_ledger(struct writer *out, const struct books *books, const struct ledger *ledger)
{
    for (uint32_t r = 0; r < books->catalog.count; r++)
        put_wide(out, ledger_read(ledger, r, books->now));
}

static void get_ledger(struct loader *loader, struct ledger *ledger)
{
    const struct books *books = &loader->s->books;

    for (uint32_t r = 0; r < books->catalog.count; r++)
        ledger->of[r].base += get_wide(&loader->in) - ledger_read(ledger, r, books->now);
}

/* Not what has been billed by now: a share ranks by what it had when it last changed. */
static void put_share(struct writer *out, const struct share *share)
{
    put_wide(out, share->settled);
    put_int(out, share->settled_at);
}

static void get_share(struct loader *loader, struct share *share)
{
    lsched__share_set(&loader->s->books, share, get_wide(&loader->in));
    share->settled_at = get_past_time(loader);
}

void lsched__save_usage(struct writer *out, lsched *s)
{
    for (const struct qos *qos = s->books.qoses; qos != NULL; qos = qos->hh.next) {
        put_uint(out, USAGE_OF_QOS);
        lsched__put_name(out, qos->name);
        put_ledger(out, &s->books, &qos->ledger);
        put_share(out, &qos->bill);
        end_record(out);
    }
    for (const struct account *a = s->books.accounts; a != NULL; a = a->hh.next) {
        put_uint(out, USAGE_OF_ACCOUNT);
        lsched__put_name(out, a->name);
        put_ledger(out, &s->books, &a->ledger);
        put_share(out, &a->whole);
        put_share(out, &a->own);
        end_record(out);
    }
}

void lsched__load_usage(struct loader *loader)
{
    if (get_up_to(&loader->in, USAGE_OF_ACCOUNT) == USAGE_OF_QOS) {
        struct qos *qos = get_qos(loader);

        if (qos == NULL)
            return;
        get_ledger(loader, &qos->ledger);
        get_share(loader, &qos->bill);
    } else {
        struct account *account = get_account(loader);

        if (account == NULL)
            return;
        get_ledger(loader, &account->ledger);
        get_share(loader, &account->whole);
        get_share(loader, &account->own);
    }
}
