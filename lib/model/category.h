/* Categories: amounts for the tasks that state none, and the largest peak of memory among them. */
#ifndef LSCHED_MODEL_CATEGORY_H
#define LSCHED_MODEL_CATEGORY_H

#include "base/hash.h"
#include "model/books.h"

struct category {
    struct amounts request;
    bool learns;
    int64_t peak_memory; /* 0 until a task has finished with one. */
    int64_t size; /* The peak, rounded up; or less, if its task could not have been given that. */
    size_t task_count;
    struct list tasks; /* Of `struct category_part`. */
    size_t number;     /* While a snapshot is written. */
    UT_hash_handle hh;
    char name[LSCHED_NAME_SIZE];
};

/* With nothing set; NULL if memory ran out. */
struct category *lsched__category_create(struct books *books, const char *name);
void lsched__category_destroy(struct books *books, struct category *category);
struct category *lsched__category_find(const struct books *books, const char *name);

/* Sizes are coarse so that they change seldom: each change reads the category's tasks. */
static inline int64_t learned_size(int64_t peak)
{
    const int64_t step = 64 * LSCHED_MIB;

    return (peak + step - 1) / step * step;
}

#endif
