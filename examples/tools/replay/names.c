/* Turns the names in sacct's rows into the numbers that the rest of the replay works with. */
#include "replay.h"

#include <stdlib.h>
#include <string.h>

struct named {
    const char *name;
    struct row *row;
};

/* The attempts of a requeued job share its id, and differ in their starts. */
static int by_name_and_start(const void *left, const void *right)
{
    const struct named *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (order == 0)
        order = compare(a->row->recorded_start, b->row->recorded_start);
    return order != 0 ? order : (a->row > b->row) - (a->row < b->row);
}

static int64_t *field_of(struct row *row, size_t offset)
{
    return (int64_t *)((char *)row + offset);
}

static struct named *sorted_by(const struct rows *rows, size_t offset)
{
    struct named *sorted = allocate(rows->count, sizeof *sorted);
    for (size_t i = 0; i < rows->count; i++)
        sorted[i] = (struct named){rows->names + *field_of(&rows->all[i], offset), &rows->all[i]};
    qsort(sorted, rows->count, sizeof *sorted, by_name_and_start);
    return sorted;
}

static void drop_repeats(struct rows *rows)
{
    struct named *sorted = sorted_by(rows, offsetof(struct row, job));
    for (size_t i = 1; i < rows->count; i++)
        if (strcmp(sorted[i].name, sorted[i - 1].name) == 0 &&
            sorted[i].row->recorded_start == sorted[i - 1].row->recorded_start)
            sorted[i].row->job = -1;
    free(sorted);

    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->all[i].job >= 0)
            rows->all[kept++] = rows->all[i];
    rows->skipped[SKIP_REPEATED] = rows->count - kept;
    rows->count = kept;
}

/* Returns the distinct names in a field, and makes the field an index of them. */
static const char **number_names(struct rows *rows, size_t offset)
{
    struct named *sorted = sorted_by(rows, offset);
    const char **names = allocate(rows->count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (count == 0 || strcmp(sorted[i].name, names[count - 1]) != 0)
            names[count++] = sorted[i].name;
        *field_of(sorted[i].row, offset) = (int64_t)count - 1;
    }
    free(sorted);
    return names;
}

void take_names(struct names *names, struct rows *rows)
{
    drop_repeats(rows);
    names->users = number_names(rows, offsetof(struct row, user));
    names->groups = number_names(rows, offsetof(struct row, group));
    names->text = rows->names;
    rows->names = NULL;
}

void free_names(struct names *names)
{
    free(names->text);
    free(names->users);
    free(names->groups);
}
