#include "model/decline.h"

struct decline *lsched__decline_find(const struct books *books, const struct task *task,
                                     const struct worker *worker)
{
    FOR_EACH_WITH_ID (struct decline, known, &books->declines, pair_id(task, worker)) {
        if (known->task == task && known->worker == worker)
            return known;
    }
    return NULL;
}

bool lsched__decline(struct books *books, struct task *task, struct worker *worker, int64_t until)
{
    struct declines_part *part = lsched__task_need_part(books, task, PART_DECLINES, sizeof *part);
    struct decline *earlier = lsched__decline_find(books, task, worker), *decline;

    if (part == NULL)
        return false;
    if (part->declines.next == NULL)
        list_init(&part->declines);
    if (!alarms_reserve(books) ||
        (decline = lsched__alloc(&books->allocator, sizeof *decline)) == NULL)
        return false;
    if (earlier != NULL)
        lsched__decline_end(books, earlier);

    *decline = (struct decline){.link.id = pair_id(task, worker),
                                .task = task,
                                .worker = worker,
                                .end.kind = ALARM_DECLINE};
    lsched__ids_add(&books->declines, &books->allocator, &decline->link);
    list_append(&part->declines, &decline->of_task);
    list_append(until != 0 ? &worker->timed_declines : &worker->declines, &decline->of_worker);
    alarm_set(books, &decline->end, until);
    return true;
}

void lsched__decline_end(struct books *books, struct decline *decline)
{
    worker_touch(books, decline->worker);
    alarm_set(books, &decline->end, 0);
    list_remove(&decline->of_task);
    list_remove(&decline->of_worker);
    lsched__ids_remove(&books->declines, &decline->link);
    lsched__free(&books->allocator, decline);
}

void lsched__declines_end_for_task(struct books *books, struct task *task)
{
    struct declines_part *part = task_part(task, PART_DECLINES);

    if (part == NULL)
        return;
    LIST_FOR_EACH (struct decline, decline, &part->declines, of_task)
        lsched__decline_end(books, decline);
    lsched__task_drop_part(books, task, PART_DECLINES);
}
