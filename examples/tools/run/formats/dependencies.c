#include "formats/dependencies.h"

#include "formats/order.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct linker {
    struct task_file *file;
    size_t named;       /* Elements in file->by_name, which is by name, index and line. */
    uint32_t *group_at; /* For the first of a name there: its group's node, once it has one. */
    uint32_t used;      /* Elements in file->dependencies. */
    struct task *task;
    struct problem *problem;
};

/* Of file->by_name. */
struct slice {
    size_t first, end;
};

static int by_name(const void *a, const void *b)
{
    const struct task *first = *(struct task *const *)a, *second = *(struct task *const *)b;
    int order = first->name != second->name ? strcmp(first->name, second->name) : 0;

    order = order != 0 ? order : compare(first->index, second->index);
    return order != 0 ? order : compare(first->line, second->line);
}

static size_t first_not_before(const struct linker *linker, const char *name, uint64_t index,
                               uint32_t line)
{
    size_t low = 0, high = linker->named;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct task *task = linker->file->by_name[middle];
        int order = strcmp(task->name, name);
        order = order != 0 ? order : compare(task->index, index);
        if (order < 0 || (order == 0 && task->line < line))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct slice find(const struct linker *linker, const char *name, uint32_t least,
                         uint32_t most)
{
    return (struct slice){first_not_before(linker, name, least, 0),
                          first_not_before(linker, name, (uint64_t)most + 1, 0)};
}

/* Reads "align_7" as the index 7 of the arrays called "align". */
static struct slice find_by_label(const struct linker *linker, const char *label)
{
    const char *underscore = strrchr(label, '_');
    char name[LSCHED_SBATCH_MAX_BYTES + 1];
    uint32_t index;

    if (underscore == NULL || !count_from_text(underscore + 1, strlen(underscore + 1), &index))
        return (struct slice){0};
    memcpy(name, label, (size_t)(underscore - label));
    name[underscore - label] = '\0';
    return find(linker, name, index, index);
}

static void sort_names(struct linker *linker)
{
    struct task_file *file = linker->file;
    struct task **sorted = file->by_name = allocate(file->count, sizeof *sorted);
    bool has_array = false;

    for (size_t i = 0; i < file->count; i++) {
        if (file->tasks[i].name != NULL)
            sorted[linker->named++] = &file->tasks[i];
        has_array |= file->tasks[i].index != NO_INDEX;
    }
    qsort(sorted, linker->named, sizeof *sorted, by_name);
    for (size_t first = 0, end; first < linker->named; first = end) {
        /* A line called "align_7" must not take the files of that index of the array "align". */
        struct slice namesakes =
            has_array ? find_by_label(linker, sorted[first]->name) : (struct slice){0};
        bool is_shared = namesakes.first < namesakes.end;
        for (end = first + 1;
             end < linker->named && strcmp(sorted[end]->name, sorted[first]->name) == 0; end++)
            is_shared |= sorted[end]->line != sorted[first]->line;
        for (size_t i = first; i < end; i++)
            sorted[i]->shares_name = is_shared;
    }
}

static bool link_node(struct linker *linker, size_t node, enum condition condition)
{
    struct task_file *file = linker->file;

    if (linker->used == MAX_DEPENDENCIES)
        return complain(linker->problem, linker->task->line,
                        "a file may have at most %d dependencies", MAX_DEPENDENCIES);
    file->dependencies = make_room(file->dependencies, linker->used, sizeof *file->dependencies);
    file->dependencies[linker->used++] = (struct dependency){(uint32_t)node, condition};
    return true;
}

static bool link_each(struct linker *linker, struct slice tasks, enum condition condition)
{
    for (size_t i = tasks.first; i < tasks.end; i++) {
        if (!link_node(linker, (size_t)(linker->file->by_name[i] - linker->file->tasks), condition))
            return false;
    }
    return true;
}

static bool link_name(struct linker *linker, const char *name, enum condition condition)
{
    struct task_file *file = linker->file;
    struct slice tasks = find(linker, name, 0, NO_INDEX);

    if (tasks.end - tasks.first > 1) {
        uint32_t *node = &linker->group_at[tasks.first];
        if (*node == 0) {
            *node = (uint32_t)(file->count + file->group_count);
            file->groups = make_room(file->groups, file->group_count, sizeof *file->groups);
            file->groups[file->group_count++] =
                (struct group){(uint32_t)tasks.first, (uint32_t)(tasks.end - tasks.first)};
        }
        return link_node(linker, *node, condition);
    }
    if (tasks.first == tasks.end)
        tasks = find_by_label(linker, name);
    if (tasks.first == tasks.end)
        return complain(linker->problem, linker->task->line,
                        "it depends on \"%.200s\", but no task has that --job-name", name);
    return link_each(linker, tasks, condition);
}

static bool link_same_index(struct linker *linker, const char *name)
{
    const struct task *task = linker->task;
    struct slice tasks = find(linker, name, task->index, task->index);

    if (task->index == NO_INDEX)
        return complain(linker->problem, task->line, "aftercorr needs --array on its line");
    if (tasks.first == tasks.end)
        return complain(linker->problem, task->line,
                        "it depends on index %" PRIu32
                        " of \"%.200s\", but no array with that --job-name has it",
                        task->index, name);
    return link_each(linker, tasks, AFTER_OK);
}

static bool link_singleton(struct linker *linker)
{
    const struct task *task = linker->task;

    if (task->name == NULL)
        return true;

    /* An array waits for no index of its own: it has a limit such as %1 for that. */
    size_t first = first_not_before(linker, task->name, task->index, 0);
    size_t own = first_not_before(linker, task->name, task->index, task->line);
    return own == first || link_each(linker, (struct slice){own - 1, own}, AFTER_ANY);
}

/* Takes a clause such as "afterok:a:b" apart. */
static bool link_clause(struct linker *linker, char *clause, const char *whole)
{
    static const char *const types[] = {
        [AFTER_OK] = "afterok", [AFTER_ANY] = "afterany", [AFTER_NOT_OK] = "afternotok"};
    const char *type = strsep(&clause, ":");
    bool is_paired = strcmp(type, "aftercorr") == 0;
    size_t condition = 0;

    if (strcmp(type, "singleton") == 0 && clause == NULL)
        return link_singleton(linker);
    while (condition < COUNT_OF(types) && strcmp(type, types[condition]) != 0)
        condition++;
    do {
        const char *name = strsep(&clause, ":");
        if (name == NULL || name[0] == '\0' || strchr(name, '?') != NULL ||
            (condition == COUNT_OF(types) && !is_paired))
            return complain(linker->problem, linker->task->line,
                            "--dependency: \"%.80s\" is not of the form afterok:NAME[:NAME], or "
                            "the same with afterany, afternotok or aftercorr",
                            whole);
        if (!(is_paired ? link_same_index(linker, name)
                        : link_name(linker, name, (enum condition)condition)))
            return false;
    } while (clause != NULL && clause[0] != '\0');
    return true;
}

static bool link_task(struct linker *linker, const char *option)
{
    char *copy = duplicate(option), *rest = copy;
    bool ok = true;

    linker->task->first_dependency = linker->used;
    while (ok && rest != NULL && rest[0] != '\0')
        ok = link_clause(linker, strsep(&rest, ","), option);
    linker->task->dependency_count = linker->used - linker->task->first_dependency;
    free(copy);
    return ok;
}

bool resolve_dependencies(struct task_file *file, struct request *request, struct problem *problem)
{
    struct linker linker = {.file = file, .problem = problem};
    bool ok = true;

    sort_names(&linker);
    linker.group_at = allocate(linker.named, sizeof *linker.group_at);
    for (size_t i = 0; i < file->count && ok; i++) {
        linker.task = &file->tasks[i];
        if (linker.task->dependency_count == 0)
            continue;
        task_read(linker.task, request);
        ok = link_task(&linker, request->own[OWN_DEPENDENCY]);
    }
    free(linker.group_at);
    return ok && put_in_order(file, problem);
}
