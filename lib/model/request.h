/* From what was said about a task's size to the request that it waits for. In each resource that is
 * what it states, else what its category states, else its floor, else one core or nothing; and a
 * category that learns may lower its memory. */
#ifndef LSCHED_MODEL_REQUEST_H
#define LSCHED_MODEL_REQUEST_H

#include "model/category.h"
#include "model/task.h"

struct category_part {
    struct part part;
    struct category *category;
    struct task *task; /* NULL until the part has been filled. */
    struct list link;
    uint32_t own_stated;  /* The resources that the task itself states, */
    int64_t own_memory;   /* and the one amount of those that its request may not show. */
    int64_t retry_memory; /* What it is to get at least, having run out with less. */
};

struct sizing {
    struct amounts own;
    int64_t floors[DISK + 1];
    struct category *category; /* NULL for none. */
    int64_t retry_memory;
};

void lsched__task_sizing(const struct task *task, struct sizing *sizing);

/* The most memory that learning may give; UNLIMITED if neither task nor category states any. */
int64_t lsched__sizing_most_memory(const struct sizing *sizing);

void lsched__sizing_resolve(const struct sizing *sizing, struct amounts *request);

/* Gives the task the parts that the sizing and its request need. False if memory ran out. */
bool lsched__task_make_room_for(struct books *books, struct task *task, const struct sizing *sizing,
                                const struct amounts *request);

/* Stores both. The task has room for them, and is not in the index. */
void lsched__task_set_sizing(struct task *task, const struct sizing *sizing,
                             const struct amounts *request);

/* Its request stays as it is. */
void lsched__task_leave_category(struct task *task);

static inline struct category *task_category(const struct task *task)
{
    const struct category_part *part = task_part(task, PART_CATEGORY);

    return part != NULL ? part->category : NULL;
}

#endif
