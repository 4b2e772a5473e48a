#include "formats/dependencies.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The tasks that have names, by name and then by line. */
struct names {
    struct task **tasks;
    size_t count;
};

static int by_name(const void *a, const void *b)
{
    const struct task *first = *(struct task *const *)a, *second = *(struct task *const *)b;
    int order = strcmp(first->name, second->name);

    return order != 0 ? order : (first->line > second->line) - (first->line < second->line);
}

static struct names sort_names(struct task_file *file)
{
    struct names names = {allocate(file->count, sizeof *names.tasks), 0};

    for (size_t i = 0; i < file->count; i++) {
        if (file->tasks[i].name != NULL)
            names.tasks[names.count++] = &file->tasks[i];
    }
    qsort(names.tasks, names.count, sizeof *names.tasks, by_name);
    for (size_t i = 1; i < names.count; i++) {
        if (strcmp(names.tasks[i - 1]->name, names.tasks[i]->name) == 0)
            names.tasks[i - 1]->shares_name = names.tasks[i]->shares_name = true;
    }
    return names;
}

static size_t first_not_before(const struct names *names, const char *name)
{
    size_t low = 0, high = names->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(names->tasks[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_repeat(const char *const *list, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (strcmp(list[i], list[index]) == 0)
            return true;
    }
    return false;
}

static bool link_name(struct task_file *file, const struct names *names, struct task *task,
                      const char *name, struct problem *problem)
{
    size_t first = first_not_before(names, name), i;

    for (i = first; i < names->count && strcmp(names->tasks[i]->name, name) == 0; i++) {
        size_t used = task->first_dependency + task->dependency_count++;
        if (used == MAX_DEPENDENCIES)
            return complain(problem, task->line,
                            "a file may have at most %d dependencies; to make many tasks wait for "
                            "many, put one task between them",
                            MAX_DEPENDENCIES);
        file->dependencies = make_room(file->dependencies, used, sizeof *file->dependencies);
        file->dependencies[used] = (uint32_t)(names->tasks[i] - file->tasks);
    }
    return i > first || complain(problem, task->line,
                                 "it depends on \"%.200s\", but no task has that --job-name", name);
}

static bool link_tasks(struct task_file *file, const struct names *names, struct request *request,
                       struct problem *problem)
{
    uint32_t used = 0;

    for (size_t i = 0; i < file->count; i++) {
        struct task *task = &file->tasks[i];
        if (task->dependency_count == 0)
            continue;

        const lsched_sbatch_request *sbatch = task_read(task, request);
        task->first_dependency = used;
        task->dependency_count = 0;
        for (size_t j = 0; j < sbatch->dependency_count; j++) {
            if (!is_repeat(sbatch->dependencies, j) &&
                !link_name(file, names, task, sbatch->dependencies[j], problem))
                return false;
        }
        used += task->dependency_count;
    }
    return true;
}

/* A walk in depth with a stack of its own, since a chain may be as long as the file. */
struct walk {
    uint32_t *path;
    size_t depth;
    uint32_t *next_dependency; /* By task. */
    unsigned char *marks;      /* By task. */
    size_t placed;
};

enum mark {
    UNSEEN,
    ON_PATH,
    PLACED
};

static bool report_cycle(const struct task_file *file, const struct walk *walk, uint32_t start,
                         struct problem *problem)
{
    char lines[256] = "";
    size_t at = 0, used = 0;

    while (walk->path[at] != start)
        at++;
    for (; at < walk->depth && used < sizeof lines - 32; at++)
        used += (size_t)snprintf(lines + used, sizeof lines - used, "%" PRIu32 " -> ",
                                 file->tasks[walk->path[at]].line);
    return complain(problem, file->tasks[start].line,
                    "its dependencies form a cycle, through lines %s%s%" PRIu32, lines,
                    at < walk->depth ? "... -> " : "", file->tasks[start].line);
}

static void enter(struct walk *walk, uint32_t task)
{
    if (walk->marks[task] == UNSEEN) {
        walk->marks[task] = ON_PATH;
        walk->path[walk->depth++] = task;
    }
}

static bool place(struct task_file *file, struct walk *walk, uint32_t root, struct problem *problem)
{
    for (enter(walk, root); walk->depth > 0;) {
        uint32_t top = walk->path[walk->depth - 1];
        const struct task *task = &file->tasks[top];
        if (walk->next_dependency[top] == task->dependency_count) {
            walk->marks[top] = PLACED;
            file->order[walk->placed++] = top;
            walk->depth--;
            continue;
        }

        uint32_t other = file->dependencies[task->first_dependency + walk->next_dependency[top]++];
        if (walk->marks[other] == ON_PATH)
            return report_cycle(file, walk, other, problem);
        enter(walk, other);
    }
    return true;
}

static bool put_in_order(struct task_file *file, struct problem *problem)
{
    struct walk walk = {.path = allocate(file->count, sizeof *walk.path),
                        .next_dependency = allocate(file->count, sizeof *walk.next_dependency),
                        .marks = allocate(file->count, sizeof *walk.marks)};
    bool ok = true;

    file->order = allocate(file->count, sizeof *file->order);
    for (uint32_t i = 0; i < file->count && ok; i++)
        ok = place(file, &walk, i, problem);
    free(walk.path);
    free(walk.next_dependency);
    free(walk.marks);
    return ok;
}

bool resolve_dependencies(struct task_file *file, struct request *request, struct problem *problem)
{
    struct names names = sort_names(file);
    bool ok = link_tasks(file, &names, request, problem);

    free(names.tasks);
    return ok && put_in_order(file, problem);
}
