#include "rows.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool rows_fail(struct rows *rows, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(rows->error, sizeof rows->error, format, arguments);
    va_end(arguments);
    return false;
}

bool rows_add(struct rows *rows, const struct row *row)
{
    if (rows->count == LOG_MAX_ROWS)
        return rows_fail(rows, "the log has more than %d jobs", LOG_MAX_ROWS);
    if (rows->count == rows->capacity) {
        size_t capacity = rows->capacity * 2 + 1024;
        struct row *all = realloc(rows->all, capacity * sizeof *all);
        if (all == NULL)
            return rows_fail(rows, "out of memory");
        rows->all = all;
        rows->capacity = capacity;
    }
    rows->all[rows->count++] = *row;
    return true;
}

bool rows_add_name(struct rows *rows, const char *name, int64_t *place)
{
    size_t size = strlen(name) + 1;
    if (size > rows->names_capacity - rows->names_length) {
        size_t capacity = rows->names_capacity * 2 + size;
        char *names = realloc(rows->names, capacity);
        if (names == NULL)
            return rows_fail(rows, "out of memory");
        rows->names = names;
        rows->names_capacity = capacity;
    }
    *place = (int64_t)rows->names_length;
    memcpy(rows->names + rows->names_length, name, size);
    rows->names_length += size;
    return true;
}

const char *quote(const char *text, size_t length, char *quoted)
{
    size_t at = 0;
    for (; at < length && at < QUOTED_SIZE - 1; at++)
        quoted[at] = (char)(text[at] >= ' ' && text[at] <= '~' ? text[at] : '?');
    quoted[at] = '\0';
    return quoted;
}

void rows_free(struct rows *rows)
{
    free(rows->all);
    free(rows->names);
    *rows = (struct rows){0};
}
