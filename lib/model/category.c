#include "model/category.h"

#include <string.h>

struct category *lsched__category_create(struct books *books, const char *name)
{
    const lsched_allocator *allocator = &books->allocator;
    struct category *category = lsched__calloc(allocator, 1, sizeof *category);

    if (category == NULL)
        return NULL;
    memcpy(category->name, name, strlen(name) + 1);
    HASH_ADD_STR(books->categories, name, category);
    if (!HASH_ADDED(category)) {
        lsched__free(allocator, category);
        return NULL;
    }
    list_init(&category->tasks);
    return category;
}

void lsched__category_destroy(struct books *books, struct category *category)
{
    const lsched_allocator *allocator = &books->allocator;

    HASH_DEL(books->categories, category);
    lsched__free(allocator, category);
}

struct category *lsched__category_find(const struct books *books, const char *name)
{
    struct category *category;

    HASH_FIND_STR(books->categories, name, category);
    return category;
}
