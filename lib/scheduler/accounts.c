/* Calls on accounts. */
#include "policy/changes.h"
#include "policy/forecast.h"
#include "scheduler/handle.h"

#define ALL_ACCOUNT_FIELDS (2 * LSCHED_ACCOUNT_SET_LIMIT - 1)

static lsched_status read_account_spec(lsched *s, lsched_account_spec *ours,
                                       const lsched_account_spec *given)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__read_struct(ours, sizeof *ours, given, "lsched_account_spec", &s->error));
    LSCHED_TRY(lsched__check_flags(ours->flags, 0, "lsched_account_spec.flags", &s->error));
    if (ours->shares == 0)
        ours->shares = 1;
    return lsched__check_flags(ours->reserved, 0, "lsched_account_spec.reserved", &s->error);
}

/* `height` is the number of levels below the account that is to go under `parent`. */
static lsched_status check_depth(lsched *s, const char *name, const struct account *parent,
                                 uint32_t height)
{
    if (parent->whole.depth + 1 + height > LSCHED_MAX_ACCOUNT_DEPTH)
        return REFUSE(s, LSCHED_E_INVALID,
                      "with \"%s\" under \"%s\", accounts would be more than %d levels deep", name,
                      parent->name, LSCHED_MAX_ACCOUNT_DEPTH);
    return LSCHED_OK;
}

static void set_account_limit(lsched *s, struct account *account, const struct limit *limit)
{
    const struct limit before = account->limit;

    account->limit = *limit;
    lsched__limit_changed(&s->policy, &account->quota, &before);
}

lsched_status lsched_account_add(lsched *s, const lsched_account_spec *spec)
{
    struct account *parent, *account;
    lsched_account_spec ours;
    struct limit limit;

    LSCHED_TRY(read_account_spec(s, &ours, spec));
    LSCHED_TRY(lsched__check_name(ours.name, "account's name", &s->error));
    if (lsched__account_find(&s->books, ours.name) != NULL)
        return REFUSE(s, LSCHED_E_EXISTS, "account \"%s\" already exists", ours.name);
    LSCHED_TRY(need_account(s, ours.parent, &parent));
    LSCHED_TRY(check_depth(s, ours.name, parent, 0));
    LSCHED_TRY(lsched__limit_read(&limit, &ours.limit, &s->books.catalog, "limit", &s->error));
    account = lsched__account_create(&s->books, ours.name, parent);
    if (account == NULL)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for account \"%s\"", ours.name);
    account->whole.shares = ours.shares;
    set_account_limit(s, account, &limit);
    return LSCHED_OK;
}

static lsched_status need_real_account(lsched *s, const char *name, struct account **account)
{
    LSCHED_TRY(need_account(s, name, account));
    if (*account == s->books.root)
        return REFUSE(s, LSCHED_E_INVALID, "the root account cannot be changed or removed");
    return LSCHED_OK;
}

static lsched_status need_new_parent(lsched *s, struct account *account, const char *name,
                                     struct account **parent)
{
    LSCHED_TRY(need_account(s, name, parent));
    if (lsched__account_is_within(*parent, account))
        return REFUSE(s, LSCHED_E_CYCLE, "under \"%s\", account \"%s\" would be its own ancestor",
                      name, account->name);
    return check_depth(s, account->name, *parent, lsched__account_height(account));
}

lsched_status lsched_account_update(lsched *s, const lsched_account_spec *spec, uint32_t fields)
{
    struct account *account, *parent;
    lsched_account_spec ours;
    struct limit limit;

    LSCHED_TRY(read_account_spec(s, &ours, spec));
    LSCHED_TRY(lsched__check_flags(fields, ALL_ACCOUNT_FIELDS, "fields", &s->error));
    LSCHED_TRY(need_real_account(s, ours.name, &account));
    parent = account->parent;
    if ((fields & LSCHED_ACCOUNT_SET_PARENT) != 0)
        LSCHED_TRY(need_new_parent(s, account, ours.parent, &parent));

    if ((fields & LSCHED_ACCOUNT_SET_LIMIT) != 0) {
        LSCHED_TRY(lsched__limit_read(&limit, &ours.limit, &s->books.catalog, "limit", &s->error));
        set_account_limit(s, account, &limit);
    }
    if ((fields & LSCHED_ACCOUNT_SET_SHARES) != 0) {
        account->whole.shares = ours.shares;
        lsched__share_touch(&s->books, &account->whole);
    }
    if (parent != account->parent)
        lsched__move_account(&s->policy, account, parent);
    return LSCHED_OK;
}

lsched_status lsched_account_remove(lsched *s, const char *name)
{
    struct account *account;

    LSCHED_TRY(need_real_account(s, name, &account));
    if (!list_is_empty(&account->children))
        return REFUSE(s, LSCHED_E_IN_USE, "account \"%s\" has accounts below it", name);
    if (account->association_count > 0)
        return REFUSE(s, LSCHED_E_IN_USE, "account \"%s\" has tasks that have not ended", name);
    lsched__forecast_free(&s->policy, &account->quota.forecast);
    lsched__account_destroy(&s->books, account);
    return LSCHED_OK;
}

static void describe_account(lsched_account_info *info, const struct account *account)
{
    *info = (lsched_account_info){.shares = account->whole.shares};
    copy_name(info->name, account->name);
    if (account->parent != NULL)
        copy_name(info->parent, account->parent->name);
    lsched__limit_write(&info->limit, &account->limit);
    write_load(&info->load, &account->quota);
}

lsched_status lsched_account_get(lsched *s, const char *name, lsched_account_info *info)
{
    lsched_account_info ours;
    struct account *account;

    LSCHED_TRY(need_account(s, name, &account));
    LSCHED_TRY(lsched__check_output(info, "lsched_account_info", &s->error));
    describe_account(&ours, account);
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_account_list(lsched *s, lsched_account_info *infos, size_t element_size,
                                  size_t capacity, size_t *count)
{
    size_t listed = 0;

    LSCHED_TRY(need_list(s, infos, element_size, capacity, count, "lsched_account_info"));
    for (struct account *a = s->books.accounts; a != NULL && listed < capacity; a = a->hh.next) {
        lsched_account_info ours;

        describe_account(&ours, a);
        lsched__write_element(infos, element_size, listed++, &ours, sizeof ours);
    }
    *count = HASH_COUNT(s->books.accounts);
    return LSCHED_OK;
}
