/* Calls on resources that are defined by name. */
#include "policy/changes.h"
#include "scheduler/handle.h"

static uint32_t number_of(const struct catalog *catalog, const char *name)
{
    uint32_t r = 0;

    while (r < catalog->count && strcmp(catalog->names[r], name) != 0)
        r++;
    return r;
}

lsched_status lsched_resource_define(lsched *s, const char *name, uint32_t flags,
                                     uint32_t *resource)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__check_name(name, "resource's name", &s->error));
    LSCHED_TRY(lsched__check_flags(flags, LSCHED_RESOURCE_FLAG_SHARED, "flags", &s->error));

    struct catalog *catalog = &s->books.catalog;
    uint32_t r = number_of(catalog, name);

    if (r < catalog->count)
        return REFUSE(s, LSCHED_E_EXISTS, "resource \"%s\" already exists", name);
    if (r == LSCHED_MAX_RESOURCES)
        return REFUSE(s, LSCHED_E_INVALID, "resource \"%s\" is one too many; the most is %d", name,
                      LSCHED_MAX_NAMED);
    copy_name(catalog->names[catalog->count++], name);
    if ((flags & LSCHED_RESOURCE_FLAG_SHARED) != 0) {
        struct account *root = s->books.root;
        const struct limit before = root->limit;

        catalog->shared |= BIT(r);
        root->limit.most.stated |= BIT(r);
        lsched__limit_changed(&s->policy, &root->quota, &before);
    }
    /* The room that each leaves has no amount of it yet. */
    LIST_FOR_EACH (struct reservation, reservation, &s->books.reservations, of_books) {
        if (reservation->kind != ON_LIMIT)
            worker_touch(&s->books, reservation->worker);
    }
    if (resource != NULL)
        *resource = r;
    return LSCHED_OK;
}

lsched_status lsched_resource_find(lsched *s, const char *name, uint32_t *resource)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(need_pointer(s, name, "the resource's name"));
    LSCHED_TRY(need_pointer(s, resource, "the place for the resource's number"));

    uint32_t r = number_of(&s->books.catalog, name);

    if (r == s->books.catalog.count)
        return REFUSE(s, LSCHED_E_NOT_FOUND, "no resource \"%.200s\"", name);
    *resource = r;
    return LSCHED_OK;
}

const char *lsched_resource_name(const lsched *s, uint32_t resource)
{
    return s != NULL && resource < s->books.catalog.count ? s->books.catalog.names[resource] : NULL;
}

lsched_status lsched_resource_get(lsched *s, uint32_t resource, lsched_resource_info *info)
{
    LSCHED_TRY(need_resource(s, resource));
    LSCHED_TRY(lsched__check_output(info, "lsched_resource_info", &s->error));

    const struct catalog *catalog = &s->books.catalog;
    const lsched_resource_info ours = {
        .flags = (catalog->shared & BIT(resource)) != 0 ? LSCHED_RESOURCE_FLAG_SHARED : 0,
        .total = s->books.root->limit.most.of[resource],
        .weight_amount = max64(1, catalog->weights[resource].amount),
        .weight_millicores = catalog->weights[resource].millicores};
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_resource_set_total(lsched *s, uint32_t resource, int64_t total)
{
    LSCHED_TRY(need_resource(s, resource));

    const char *name = s->books.catalog.names[resource];

    if ((s->books.catalog.shared & BIT(resource)) == 0)
        return REFUSE(s, LSCHED_E_INVALID, "\"%s\" belongs to workers, which give its total", name);
    if (total < 0 || total > LSCHED_MAX_AMOUNT)
        return REFUSE(s, LSCHED_E_INVALID,
                      "the total of \"%s\" is %" PRId64 "; it must be from 0 to %" PRId64, name,
                      total, LSCHED_MAX_AMOUNT);
    amounts_set(&s->books.root->limit.most, resource, total);
    lsched__limit_changed(&s->policy, &s->books.root->quota, &s->books.root->limit);
    return LSCHED_OK;
}
