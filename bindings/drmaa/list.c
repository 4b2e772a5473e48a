#include "list.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *list_take(struct list *list, char *item)
{
    if (item != NULL && list->count + 2 > list->capacity) {
        size_t capacity = 2 * list->capacity + 8;
        char **items = realloc(list->items, capacity * sizeof *items);
        if (items != NULL) {
            list->items = items;
            list->capacity = capacity;
        }
    }
    if (item == NULL || list->count + 2 > list->capacity) {
        free(item);
        list->failed = true;
        return "";
    }
    list->items[list->count++] = item;
    list->items[list->count] = NULL;
    return item;
}

const char *list_add(struct list *list, const char *format, ...)
{
    va_list arguments;
    char *item;

    va_start(arguments, format);
    int length = vasprintf(&item, format, arguments);
    va_end(arguments);
    return list_take(list, length >= 0 ? item : NULL);
}

const char *replace(struct list *owner, const char *text, const char *part, const char *with)
{
    size_t count = 0, part_length = strlen(part);

    for (const char *at = text; (at = strstr(at, part)) != NULL; at += part_length)
        count++;
    if (count == 0)
        return text;

    char *result = malloc(strlen(text) + count * strlen(with) + 1), *end = result;
    if (result != NULL) {
        for (const char *at; (at = strstr(text, part)) != NULL; text = at + part_length)
            end = stpcpy(mempcpy(end, text, (size_t)(at - text)), with);
        stpcpy(end, text);
    }
    return list_take(owner, result);
}

void list_free(struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct list){0};
}

void *list_hand_out(struct list *list)
{
    struct list *moved = list->failed ? NULL : malloc(sizeof *moved);

    if (moved == NULL) {
        list_free(list);
        return NULL;
    }
    *moved = *list;
    *list = (struct list){0};
    return moved;
}

/* The standard gives these calls no buffer for a diagnosis. */
static const struct diagnosis silent;

static int next(struct list *list, char *value, size_t size, bool may_cut)
{
    if (list == NULL)
        return DRMAA_ERRNO_INVALID_ARGUMENT;
    if (list->read == list->count)
        return DRMAA_ERRNO_NO_MORE_ELEMENTS;
    if (!may_cut && strlen(list->items[list->read]) >= size)
        return DRMAA_ERRNO_INVALID_ARGUMENT;
    TRY(give_text(list->items[list->read], value, size, silent));
    list->read++;
    return DRMAA_ERRNO_SUCCESS;
}

static int count(const struct list *list, int *size)
{
    return list != NULL ? give_number((int)list->count, size, silent)
                        : DRMAA_ERRNO_INVALID_ARGUMENT;
}

static void release(struct list *list)
{
    if (list != NULL)
        list_free(list);
    free(list);
}

int drmaa_get_next_attr_name(drmaa_attr_names_t *values, char *value, size_t value_len)
{
    return next((struct list *)values, value, value_len, true);
}

int drmaa_get_num_attr_names(drmaa_attr_names_t *values, int *size)
{
    return count((struct list *)values, size);
}

void drmaa_release_attr_names(drmaa_attr_names_t *values)
{
    release((struct list *)values);
}

int drmaa_get_next_attr_value(drmaa_attr_values_t *values, char *value, size_t value_len)
{
    return next((struct list *)values, value, value_len, true);
}

int drmaa_get_num_attr_values(drmaa_attr_values_t *values, int *size)
{
    return count((struct list *)values, size);
}

void drmaa_release_attr_values(drmaa_attr_values_t *values)
{
    release((struct list *)values);
}

int drmaa_get_next_job_id(drmaa_job_ids_t *values, char *value, size_t value_len)
{
    return next((struct list *)values, value, value_len, false);
}

int drmaa_get_num_job_ids(drmaa_job_ids_t *values, int *size)
{
    return count((struct list *)values, size);
}

void drmaa_release_job_ids(drmaa_job_ids_t *values)
{
    release((struct list *)values);
}
