/* Calls on categories. */
#include "scheduler/learning.h"

#include <libsched/category.h>

#define ALL_CATEGORY_FIELDS (2 * LSCHED_CATEGORY_SET_PEAK_MEMORY - 1)

static lsched_status read_category_spec(lsched *s, lsched_category_spec *ours,
                                        struct amounts *request, const lsched_category_spec *given,
                                        uint32_t fields)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__read_struct(ours, sizeof *ours, given, "lsched_category_spec", &s->error));
    LSCHED_TRY(lsched__check_flags(ours->flags, LSCHED_CATEGORY_LEARN, "lsched_category_spec.flags",
                                   &s->error));
    LSCHED_TRY(lsched__check_flags(fields, ALL_CATEGORY_FIELDS, "fields", &s->error));
    if ((fields & LSCHED_CATEGORY_SET_PEAK_MEMORY) != 0)
        LSCHED_TRY(need_amount(s, ours->peak_memory_bytes, MEMORY, "peak_memory_bytes"));
    *request = (struct amounts){0};
    if ((fields & LSCHED_CATEGORY_SET_REQUEST) != 0)
        LSCHED_TRY(read_request(s, request, &ours->request, "the request"));
    return lsched__check_name(ours->name, "category's name", &s->error);
}

static void apply_category_spec(struct category *category, const lsched_category_spec *spec,
                                const struct amounts *request, uint32_t fields)
{
    if ((fields & LSCHED_CATEGORY_SET_REQUEST) != 0)
        category->request = *request;
    if ((fields & LSCHED_CATEGORY_SET_LEARN) != 0)
        category->learns = (spec->flags & LSCHED_CATEGORY_LEARN) != 0;
    if ((fields & LSCHED_CATEGORY_SET_PEAK_MEMORY) != 0) {
        category->peak_memory = spec->peak_memory_bytes;
        category->size = learned_size(spec->peak_memory_bytes);
    }
}

lsched_status lsched_category_add(lsched *s, const lsched_category_spec *spec)
{
    lsched_category_spec ours;
    struct category *category;
    struct amounts request;

    LSCHED_TRY(read_category_spec(s, &ours, &request, spec, ALL_CATEGORY_FIELDS));
    if (lsched__category_find(&s->books, ours.name) != NULL)
        return REFUSE(s, LSCHED_E_EXISTS, "category \"%s\" already exists", ours.name);
    if ((category = lsched__category_create(&s->books, ours.name)) == NULL)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for category \"%s\"", ours.name);

    apply_category_spec(category, &ours, &request, ALL_CATEGORY_FIELDS);
    return LSCHED_OK;
}

static bool make_room_for_named(lsched *s, const struct category *category)
{
    LIST_FOR_EACH (struct category_part, part, &category->tasks, link) {
        if (lsched__task_need_part(&s->books, part->task, PART_NAMED, sizeof(struct named_part)) ==
            NULL)
            return false;
    }
    return true;
}

lsched_status lsched_category_update(lsched *s, const lsched_category_spec *spec, uint32_t fields)
{
    lsched_category_spec ours;
    struct category *category;
    struct amounts request;

    LSCHED_TRY(read_category_spec(s, &ours, &request, spec, fields));
    LSCHED_TRY(need_category(s, ours.name, &category));
    if (request_is_named(&request) && !make_room_for_named(s, category))
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to change category \"%s\"", ours.name);

    apply_category_spec(category, &ours, &request, fields);
    lsched__category_resize_tasks(s, category);
    return LSCHED_OK;
}

lsched_status lsched_category_remove(lsched *s, const char *name)
{
    struct category *category;

    LSCHED_TRY(need_category(s, name, &category));
    if (category->task_count > 0)
        return REFUSE(s, LSCHED_E_IN_USE, "category \"%s\" has tasks that have not ended", name);
    lsched__category_destroy(&s->books, category);
    return LSCHED_OK;
}

static void describe_category(lsched_category_info *info, const struct category *category)
{
    *info = (lsched_category_info){.flags = category->learns ? LSCHED_CATEGORY_LEARN : 0,
                                   .peak_memory_bytes = category->peak_memory,
                                   .tasks = category->task_count};
    copy_name(info->name, category->name);
    lsched__amounts_write(&info->request, category->request.of, category->request.stated);
}

lsched_status lsched_category_get(lsched *s, const char *name, lsched_category_info *info)
{
    lsched_category_info ours;
    struct category *category;

    LSCHED_TRY(need_category(s, name, &category));
    LSCHED_TRY(lsched__check_output(info, "lsched_category_info", &s->error));
    describe_category(&ours, category);
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_category_list(lsched *s, lsched_category_info *infos, size_t element_size,
                                   size_t capacity, size_t *count)
{
    size_t listed = 0;

    LSCHED_TRY(need_list(s, infos, element_size, capacity, count, "lsched_category_info"));
    for (struct category *c = s->books.categories; c != NULL && listed < capacity; c = c->hh.next) {
        lsched_category_info ours;

        describe_category(&ours, c);
        lsched__write_element(infos, element_size, listed++, &ours, sizeof ours);
    }
    *count = HASH_COUNT(s->books.categories);
    return LSCHED_OK;
}
