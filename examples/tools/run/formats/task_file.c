#include "formats/task_file.h"

#include "formats/array.h"
#include "formats/dependencies.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

static bool ends_with_escape(const char *start, const char *end)
{
    const char *first = end;

    while (first > start && first[-1] == '\\')
        first--;
    return (end - first) % 2 == 1;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static size_t indent_length(const char *text)
{
    if (starts_with(text, NO_BREAK_SPACE))
        return strlen(NO_BREAK_SPACE);
    return isspace((unsigned char)*text) ? 1 : 0;
}

/* Cuts off blanks at both ends, but not one that a backslash protects. */
static char *trim(char *start, char *end)
{
    start += byte_order_mark(start, (size_t)(end - start)); /* Joined files have one each. */
    while (end > start && end[-1] == '\r')
        end--;
    *end = '\0';
    for (size_t length; (length = indent_length(start)) > 0;)
        start += length;
    while (end > start && isspace((unsigned char)end[-1]) && !ends_with_escape(start, end - 1))
        end--;
    *end = '\0';
    return start;
}

static bool has_separator(const char *text)
{
    for (const char *c = text; (c = strstr(c + 1, "--")) != NULL;) {
        if (isblank((unsigned char)c[-1]) && isblank((unsigned char)c[2]))
            return true;
    }
    return false;
}

/* What pasting from a document or a terminal leaves, and a shell would take for a command. */
static bool starts_with_lookalike(const char *text)
{
    return starts_with(text, "\xe2\x80\x93") || starts_with(text, "\xe2\x80\x94") ||
           *text == '\033';
}

static void note_directive(struct task_file *file, const char *comment, uint32_t line)
{
    static const char *const directives[] = {"#SBATCH", "#DISBATCH", "#PBS", "#BSUB", "#$"};

    for (size_t i = 0; i < COUNT_OF(directives); i++) {
        size_t length = strlen(directives[i]);
        if (starts_with(comment, directives[i]) && isblank((unsigned char)comment[length]) &&
            file->directive_count++ == 0) {
            file->directive = directives[i];
            file->directive_line = line;
        }
    }
}

static bool check_own_options(const struct request *request, struct array *array,
                              struct problem *problem)
{
    const char *mode = request->own[OWN_OPEN_MODE];

    if (mode != NULL && strchr("aAtT", mode[0]) == NULL) /* sbatch reads one letter too. */
        return complain(problem, 0, "--open-mode: \"%.80s\" is neither append nor truncate", mode);
    return request->own[OWN_ARRAY] == NULL || array_parse(request->own[OWN_ARRAY], array, problem);
}

/* Adds one task for the line. If that is an array, its `index` is 0 until it is expanded. `total`
 * counts the tasks that there will be then. */
static bool add_line(struct task_file *file, const char *text, uint32_t line, size_t *total,
                     struct request *request, struct problem *problem)
{
    struct array array = {.count = 1};
    const lsched_sbatch_request *sbatch = &request->sbatch;
    lsched_error error;

    if (ends_with_escape(text, text + strlen(text)))
        return complain(problem, line, "it ends with a backslash, but a task must be on one line");
    if (starts_with_lookalike(text))
        return complain(problem, line, "it starts with a long dash or a colour code; retype it");

    const char *cause =
        request_read(text, request, &error) || !has_separator(text)
            ? "a line that starts with \"-\" must be options, then \" -- \", then a command"
            : error.message;
    if (sbatch->command == NULL || sbatch->command[0] == '\0')
        return complain(problem, line, "%s%s", cause,
                        strstr(text, NO_BREAK_SPACE) != NULL ? " (it has a no-break space)" : "");
    if (!check_own_options(request, &array, problem)) {
        problem->line = line;
        return false;
    }
    *total += array.count;
    if (*total > MAX_TASKS)
        return complain(problem, line, "a file may have at most %d tasks", MAX_TASKS);

    const char *ranges = request->own[OWN_ARRAY];
    file->tasks = make_room(file->tasks, file->count, sizeof *file->tasks);
    file->tasks[file->count++] =
        (struct task){.text = text,
                      .name = sbatch->job_name != NULL ? duplicate(sbatch->job_name) : NULL,
                      .key.hash = ranges != NULL ? array_hash(text, sbatch->command, ranges)
                                                 : task_hash(text, sbatch->command),
                      .line = line,
                      .index = ranges != NULL ? 0 : NO_INDEX,
                      .dependency_count = request->own[OWN_DEPENDENCY] != NULL};
    return true;
}

static bool read_lines(struct task_file *file, char *bytes, size_t length, size_t *total,
                       struct request *request, struct problem *problem)
{
    char separator = memchr(bytes, '\n', length) != NULL ? '\n' : '\r';
    char *stop = bytes + length;
    uint32_t line = 1;

    for (char *start = bytes, *end; start < stop; start = end + 1, line++) {
        end = memchr(start, separator, (size_t)(stop - start));
        if (end == NULL)
            end = stop;
        if (memchr(start, '\0', (size_t)(end - start)) != NULL)
            return complain(problem, line, "it has a NUL byte; save the file as UTF-8 text");
        if (end - start > MAX_LINE_BYTES)
            return complain(problem, line, "a line may have at most %d bytes", MAX_LINE_BYTES);

        const char *text = trim(start, end);
        if (text[0] == '#')
            note_directive(file, text, line);
        else if (text[0] != '\0' && !add_line(file, text, line, total, request, problem))
            return false;
    }
    return true;
}

static void expand_arrays(struct task_file *file, size_t total, struct request *request)
{
    bool has_array = false;

    for (size_t i = 0; i < file->count; i++)
        has_array |= file->tasks[i].index != NO_INDEX;
    if (!has_array)
        return;

    struct task *tasks = allocate(total, sizeof *tasks), *next = tasks;
    uint32_t *indexes = allocate(total, sizeof *indexes);
    for (const struct task *line = file->tasks; line < file->tasks + file->count; line++) {
        if (line->index == NO_INDEX) {
            *next++ = *line;
            continue;
        }
        task_read(line, request);

        size_t count = array_expand(request->own[OWN_ARRAY], indexes);
        for (size_t i = 0; i < count; i++, next++) {
            *next = *line;
            next->index = indexes[i];
            next->key.hash = index_hash(line->key.hash, indexes[i]);
        }
    }
    free(indexes);
    free(file->tasks);
    file->tasks = tasks;
    file->count = (size_t)(next - tasks);
}

static int by_hash_and_line(const void *a, const void *b)
{
    const struct task *first = *(struct task *const *)a, *second = *(struct task *const *)b;
    int order = compare(first->key.hash, second->key.hash);

    return order != 0 ? order : compare(first->line, second->line);
}

static void number_occurrences(struct task_file *file)
{
    struct task **sorted = file->by_key = allocate(file->count, sizeof *sorted);

    for (size_t i = 0; i < file->count; i++)
        sorted[i] = &file->tasks[i];
    qsort(sorted, file->count, sizeof *sorted, by_hash_and_line);
    for (size_t i = 0; i < file->count; i++) {
        bool repeats = i > 0 && sorted[i - 1]->key.hash == sorted[i]->key.hash;
        sorted[i]->key.occurrence = repeats ? sorted[i - 1]->key.occurrence + 1 : 1;
    }
}

bool task_file_parse(struct task_file *file, char *bytes, size_t length, struct problem *problem)
{
    struct request request;
    size_t total = 0;

    *file = (struct task_file){0};
    if (length > MAX_FILE_BYTES)
        return complain(problem, 0, "a file may have at most %d bytes", MAX_FILE_BYTES);
    request.text = NULL;
    if (!read_lines(file, bytes, length, &total, &request, problem))
        return false;
    expand_arrays(file, total, &request);
    number_occurrences(file);
    return resolve_dependencies(file, &request, problem);
}

void task_file_free(struct task_file *file)
{
    for (size_t i = 0; i < file->count; i++) {
        if (i == 0 || file->tasks[i].name != file->tasks[i - 1].name)
            free(file->tasks[i].name);
    }
    free(file->tasks);
    free(file->by_key);
    free(file->by_name);
    free(file->groups);
    free(file->dependencies);
    free(file->order);
}

static int key_against_task(const void *wanted, const void *element)
{
    const struct task_key *key = wanted, *other = &(*(struct task *const *)element)->key;
    int order = compare(key->hash, other->hash);

    return order != 0 ? order : compare(key->occurrence, other->occurrence);
}

const struct task *task_with_key(const struct task_file *file, struct task_key key)
{
    struct task **found = bsearch(&key, file->by_key, file->count, sizeof *found, key_against_task);

    return found != NULL ? *found : NULL;
}

const struct task *first_from_line(const struct task_file *file, uint64_t line)
{
    size_t low = 0, high = file->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (file->tasks[middle].line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return file->tasks + low;
}

uint64_t id_of_task(const struct task_file *file, const struct task *task)
{
    if (task->index == NO_INDEX)
        return task->line;
    return (uint64_t)(task - first_from_line(file, task->line)) << 32 | task->line;
}

const struct task *task_with_id(const struct task_file *file, uint64_t id)
{
    return first_from_line(file, id & UINT32_MAX) + (id >> 32);
}
