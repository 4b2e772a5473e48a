#include "model/task.h"

void *lsched__part_create(struct books *books, enum part_kind kind, size_t bytes, size_t count)
{
    struct part *part = lsched__calloc(&books->allocator, 1, bytes);

    if (part != NULL)
        *part = (struct part){.kind = kind & 0xfu, .count = count & 0xfffffffu};
    return part;
}

void lsched__task_attach(struct task *task, struct part *part)
{
    ASSERT(!task_has(task, part->kind));
    part->next = task->parts;
    task->parts = part;
    task->part_kinds |= (uint8_t)BIT(part->kind);
}

void lsched__task_drop_part(struct books *books, struct task *task, enum part_kind kind)
{
    struct part **at = &task->parts, *part = task_part(task, kind);

    if (part == NULL)
        return;
    while (*at != part)
        at = &(*at)->next;
    *at = part->next;
    task->part_kinds &= (uint8_t)~BIT(kind);
    lsched__free(&books->allocator, part);
}

void *lsched__task_need_part(struct books *books, struct task *task, enum part_kind kind,
                             size_t bytes)
{
    struct part *part = task_part(task, kind);

    if (part == NULL && (part = lsched__part_create(books, kind, bytes, 0)) != NULL)
        lsched__task_attach(task, part);
    return part;
}

struct links_part *lsched__task_need_links(struct books *books, struct task *task,
                                           size_t dependency_count)
{
    struct links_part *links = lsched__task_need_part(
        books, task, PART_LINKS, sizeof *links + dependency_count * sizeof(struct dependency));

    if (links != NULL && links->dependents.next == NULL)
        list_init(&links->dependents);
    return links;
}

struct terms_part *lsched__task_need_terms(struct books *books, struct task *task)
{
    struct terms_part *terms = lsched__task_need_part(books, task, PART_TERMS, sizeof *terms);

    if (terms != NULL) {
        terms->task = task;
        terms->expiry.kind = ALARM_NOT_AFTER;
    }
    return terms;
}

void lsched__task_set_not_after(struct books *books, struct task *task, int64_t time)
{
    struct terms_part *terms = task_part(task, PART_TERMS);

    if (terms == NULL)
        return;
    books->expiring_tasks -= terms->not_after != 0;
    books->expiring_tasks += time != 0;
    terms->not_after = time;
    alarm_set(books, &terms->expiry, time != 0 ? time_after(time, 1) : 0);
}

void lsched__task_free(struct books *books, struct task *task)
{
    for (struct part *part = task->parts, *next; part != NULL; part = next) {
        next = part->next;
        lsched__free(&books->allocator, part);
    }
    lsched__free(&books->allocator, task);
}

void lsched__task_set_request(struct task *task, const struct amounts *request)
{
    struct named_part *named = task_part(task, PART_NAMED);

    ASSERT(named != NULL || !request_is_named(request));
    memcpy(task->request, request->of, sizeof task->request);
    if (named != NULL)
        memcpy(named->of, request->of + BUILT_IN_RESOURCES, sizeof named->of);
    task->nonzero = (uint16_t)request->nonzero;
    task->stated = (uint16_t)request->stated;
}

bool lsched__task_is_eligible(const struct task *task)
{
    struct amounts request;

    if (!task_is_due(task))
        return false;
    if (!qos_bounds_tasks(task->class->qos))
        return true;
    task_request(task, &request);
    return lsched__qos_admits(task->class->qos, &request, task->time_limit);
}

bool lsched__task_matches(const struct books *books, const struct task *task,
                          const struct worker *worker)
{
    FOR_EACH_BIT (r, worker->max_request.stated & task->nonzero) {
        if (task_amount(task, r) > worker->max_request.of[r])
            return false;
    }
    return worker_is_open(worker) && time_after(books->now, task_stay(task)) <= worker->end_ns &&
           lsched__selector_admits(books, task->class->selector, worker);
}
