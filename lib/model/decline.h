/* The host's vetoes: this task not on that worker, until a time or until the worker changes. */
#ifndef LSCHED_MODEL_DECLINE_H
#define LSCHED_MODEL_DECLINE_H

#include "model/task.h"

struct decline {
    struct id_link link;
    struct task *task;
    struct worker *worker;
    struct alarm end; /* Not set if it lasts until the worker changes. */
    struct list of_task, of_worker;
};

struct declines_part {
    struct part part;
    struct list declines;
};

struct decline *lsched__decline_find(const struct books *books, const struct task *task,
                                     const struct worker *worker);

static inline bool is_declined(const struct books *books, const struct task *task,
                               const struct worker *worker)
{
    return task_has(task, PART_DECLINES) && lsched__decline_find(books, task, worker) != NULL;
}

/* `until` is in the future, or 0. It replaces any earlier veto. False if memory ran out. */
bool lsched__decline(struct books *books, struct task *task, struct worker *worker, int64_t until);

void lsched__decline_end(struct books *books, struct decline *decline);

/* Ends all of one task's. */
void lsched__declines_end_for_task(struct books *books, struct task *task);

/* Ends those that last until the worker changes. */
static inline void declines_end_on_change(struct books *books, struct worker *worker)
{
    LIST_FOR_EACH (struct decline, decline, &worker->declines, of_worker)
        lsched__decline_end(books, decline);
}

#endif
