#include "model/request.h"

void lsched__task_sizing(const struct task *task, struct sizing *sizing)
{
    const struct category_part *part = task_part(task, PART_CATEGORY);
    const struct terms_part *terms = task_part(task, PART_TERMS);
    struct amounts *own = &sizing->own;

    task_request(task, own);
    sizing->category = NULL;
    sizing->retry_memory = 0;
    if (part != NULL && part->task != NULL) {
        own->stated = part->own_stated;
        amounts_set(own, MEMORY, part->own_memory);
        sizing->category = part->category;
        sizing->retry_memory = part->retry_memory;
    }
    FOR_EACH_BIT (r, own->nonzero & ~own->stated)
        amounts_set(own, r, 0);
    for (uint32_t r = 0; r <= DISK; r++)
        sizing->floors[r] = terms != NULL ? terms->floors[r] : 0;
}

int64_t lsched__sizing_most_memory(const struct sizing *sizing)
{
    if ((sizing->own.stated & BIT(MEMORY)) != 0)
        return sizing->own.of[MEMORY];
    if (sizing->category != NULL && (sizing->category->request.stated & BIT(MEMORY)) != 0)
        return sizing->category->request.of[MEMORY];
    return UNLIMITED;
}

static void apply_category(const struct sizing *sizing, struct amounts *request)
{
    const struct category *category = sizing->category;
    int64_t most = lsched__sizing_most_memory(sizing);

    FOR_EACH_BIT (r, category->request.stated & ~request->stated)
        amounts_set(request, r, category->request.of[r]);
    request->stated |= category->request.stated;

    if (category->learns &&
        (category->peak_memory > 0 || (most == UNLIMITED && sizing->retry_memory > 0))) {
        int64_t size = max64(category->size, sizing->retry_memory);

        amounts_set(request, MEMORY, min64(max64(size, sizing->floors[MEMORY]), most));
        request->stated |= BIT(MEMORY);
    }
}

void lsched__sizing_resolve(const struct sizing *sizing, struct amounts *request)
{
    *request = sizing->own;
    if (sizing->category != NULL)
        apply_category(sizing, request);
    if ((request->stated & BIT(CORES)) == 0)
        amounts_set(request, CORES, LSCHED_CORE);
    if ((sizing->floors[CORES] | sizing->floors[MEMORY] | sizing->floors[DISK]) == 0)
        return;
    FOR_EACH_BIT (r, FILLED_IN & ~request->stated) {
        if (sizing->floors[r] != 0)
            amounts_set(request, r, sizing->floors[r]);
    }
}

bool lsched__task_make_room_for(struct books *books, struct task *task, const struct sizing *sizing,
                                const struct amounts *request)
{
    if (request_is_named(request) &&
        lsched__task_need_part(books, task, PART_NAMED, sizeof(struct named_part)) == NULL)
        return false;
    if ((sizing->floors[CORES] | sizing->floors[MEMORY] | sizing->floors[DISK]) != 0 &&
        lsched__task_need_terms(books, task) == NULL)
        return false;
    return sizing->category == NULL ||
           lsched__task_need_part(books, task, PART_CATEGORY, sizeof(struct category_part)) != NULL;
}

void lsched__task_leave_category(struct task *task)
{
    struct category_part *part = task_part(task, PART_CATEGORY);

    if (part == NULL || part->category == NULL)
        return;
    list_remove(&part->link);
    part->category->task_count--;
    part->category = NULL;
}

void lsched__task_set_sizing(struct task *task, const struct sizing *sizing,
                             const struct amounts *request)
{
    lsched__task_set_request(task, request);
    if (task->parts == NULL)
        return;

    struct category_part *part = task_part(task, PART_CATEGORY);
    struct terms_part *terms = task_part(task, PART_TERMS);

    if (terms != NULL)
        memcpy(terms->floors, sizing->floors, sizeof terms->floors);
    if (part == NULL)
        return;
    part->task = task;
    part->own_stated = sizing->own.stated;
    part->own_memory = sizing->own.of[MEMORY];
    part->retry_memory = sizing->retry_memory;
    if (part->category == sizing->category)
        return;
    lsched__task_leave_category(task);
    if (sizing->category != NULL) {
        part->category = sizing->category;
        list_append(&part->category->tasks, &part->link);
        part->category->task_count++;
    }
}
