/* A list that owns its strings. It also serves as the owner of a job's scraps of text. */
#ifndef DRMAA_LIST_H
#define DRMAA_LIST_H

#include "diagnosis.h"

#include <stdbool.h>

/* A zeroed one is empty. A failure to add sticks, so that the builder checks once, at the end. */
struct list {
    char **items; /* Ends with NULL, unless it is NULL itself. */
    size_t count;
    size_t capacity;
    size_t read; /* How many the caller has taken. */
    bool failed;
};

/* The three kinds that the standard hands out. */
struct drmaa_attr_names_s {
    struct list list;
};
struct drmaa_attr_values_s {
    struct list list;
};
struct drmaa_job_ids_s {
    struct list list;
};

/* These give the new item, or "" on failure. list_take() takes a string from malloc, or NULL. */
const char *list_take(struct list *list, char *item);
__attribute__((format(printf, 2, 3))) const char *list_add(struct list *list, const char *format,
                                                           ...);

/* Gives `text` with `with` in place of each `part`. A new string belongs to `owner`. */
const char *replace(struct list *owner, const char *text, const char *part, const char *with);

void list_free(struct list *list);

/* Moves a list to the heap, as one of the three kinds. NULL if that or the list has failed, and
 * then the list is freed. */
void *list_hand_out(struct list *list);

#endif
