/* Circular, intrusive lists. A link that is in no list points to itself, so it can be asked
 * whether it is listed and removed twice, which dirty lists need and utlist does not offer. */
#ifndef LSCHED_BASE_LIST_H
#define LSCHED_BASE_LIST_H

#include "base/memory.h"

struct list {
    struct list *next, *previous;
};

static inline void list_init(struct list *list)
{
    list->next = list->previous = list;
}

/* For a link: whether it is in no list. */
static inline bool list_is_empty(const struct list *list)
{
    return list->next == list;
}

static inline void list_append(struct list *list, struct list *link)
{
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

static inline void list_append_once(struct list *list, struct list *link)
{
    if (list_is_empty(link))
        list_append(list, link);
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* The link is in that list, or in none. */
static inline void list_move_to_end(struct list *list, struct list *link)
{
    if (list->previous != link) {
        list_remove(link);
        list_append(list, link);
    }
}

/* Removes and gives the first link, or NULL. */
static inline struct list *list_pop(struct list *list)
{
    struct list *first = list->next;

    if (first == list)
        return NULL;
    list->next = first->next;
    first->next->previous = list;
    list_init(first);
    return first;
}

/* Moves all of `from` to the end of `list`. */
static inline void list_splice(struct list *list, struct list *from)
{
    if (list_is_empty(from))
        return;
    from->next->previous = list->previous;
    list->previous->next = from->next;
    from->previous->next = list;
    list->previous = from->previous;
    list_init(from);
}

/* The body may remove or free `item`, but no other element. */
#define LIST_FOR_EACH(type, item, head, field)                                                     \
    for (struct list *item##_at = (head)->next, *item##_next = item##_at->next;                    \
         item##_at != (head); item##_at = item##_next, item##_next = item##_at->next)              \
        for (type *item = CONTAINER_OF(item##_at, type, field), *item##_once = (item);             \
             item##_once != NULL; item##_once = NULL)

#endif
