#include "formats/order.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

size_t count_awaited(const struct task_file *file, size_t node)
{
    return node < file->count ? file->tasks[node].dependency_count
                              : file->groups[node - file->count].count;
}

struct dependency get_awaited(const struct task_file *file, size_t node, size_t i)
{
    if (node < file->count)
        return file->dependencies[file->tasks[node].first_dependency + i];

    const struct task *member = file->by_name[file->groups[node - file->count].first + i];
    return (struct dependency){(uint32_t)(member - file->tasks), AFTER_ANY};
}

/* A walk in depth with a stack of its own, since a chain may be as long as the file. */
struct walk {
    uint32_t *path;
    size_t depth;
    uint32_t *next_awaited; /* By node. */
    unsigned char *marks;   /* By node. */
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
    at += start >= file->count; /* A group is followed by a member. */

    uint32_t line = file->tasks[walk->path[at]].line;
    for (; at < walk->depth && used < sizeof lines - 32; at++) {
        if (walk->path[at] < file->count)
            used += (size_t)snprintf(lines + used, sizeof lines - used, "%" PRIu32 " -> ",
                                     file->tasks[walk->path[at]].line);
    }
    return complain(problem, line, "its dependencies form a cycle, through lines %s%s%" PRIu32,
                    lines, at < walk->depth ? "... -> " : "", line);
}

static void enter(struct walk *walk, uint32_t node)
{
    if (walk->marks[node] == UNSEEN) {
        walk->marks[node] = ON_PATH;
        walk->path[walk->depth++] = node;
    }
}

static bool place(struct task_file *file, struct walk *walk, uint32_t root, struct problem *problem)
{
    for (enter(walk, root); walk->depth > 0;) {
        uint32_t top = walk->path[walk->depth - 1];
        if (walk->next_awaited[top] == count_awaited(file, top)) {
            walk->marks[top] = PLACED;
            if (top < file->count)
                file->order[walk->placed++] = top;
            walk->depth--;
            continue;
        }

        uint32_t other = get_awaited(file, top, walk->next_awaited[top]++).node;
        if (walk->marks[other] == ON_PATH)
            return report_cycle(file, walk, other, problem);
        enter(walk, other);
    }
    return true;
}

bool put_in_order(struct task_file *file, struct problem *problem)
{
    size_t nodes = file->count + file->group_count;
    struct walk walk = {.path = allocate(nodes, sizeof *walk.path),
                        .next_awaited = allocate(nodes, sizeof *walk.next_awaited),
                        .marks = allocate(nodes, sizeof *walk.marks)};
    bool ok = true;

    file->order = allocate(file->count, sizeof *file->order);
    for (uint32_t i = 0; i < file->count && ok; i++)
        ok = place(file, &walk, i, problem);
    free(walk.path);
    free(walk.next_awaited);
    free(walk.marks);
    return ok;
}
