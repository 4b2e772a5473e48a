#include "formats/task_file.h"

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

static bool add_task(struct task_file *file, const char *text, uint32_t line,
                     struct request *request, struct problem *problem)
{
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
    if (file->count == MAX_TASKS)
        return complain(problem, line, "a file may have at most %d tasks", MAX_TASKS);

    file->tasks = make_room(file->tasks, file->count, sizeof *file->tasks);
    file->tasks[file->count++] =
        (struct task){.text = text,
                      .name = sbatch->job_name != NULL ? duplicate(sbatch->job_name) : NULL,
                      .key.hash = task_hash(text, sbatch->command),
                      .line = line,
                      .dependency_count = (uint32_t)sbatch->dependency_count};
    return true;
}

static bool read_lines(struct task_file *file, char *bytes, size_t length, struct request *request,
                       struct problem *problem)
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
        if (text[0] != '\0' && text[0] != '#' && !add_task(file, text, line, request, problem))
            return false;
    }
    return true;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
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

    *file = (struct task_file){0};
    if (length > MAX_FILE_BYTES)
        return complain(problem, 0, "a file may have at most %d bytes", MAX_FILE_BYTES);
    if (!read_lines(file, bytes, length, &request, problem))
        return false;
    number_occurrences(file);
    return resolve_dependencies(file, &request, problem);
}

void task_file_free(struct task_file *file)
{
    for (size_t i = 0; i < file->count; i++)
        free(file->tasks[i].name);
    free(file->tasks);
    free(file->by_key);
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

static int line_against_task(const void *line, const void *task)
{
    return compare(*(const uint64_t *)line, ((const struct task *)task)->line);
}

const struct task *task_on_line(const struct task_file *file, uint64_t line)
{
    return bsearch(&line, file->tasks, file->count, sizeof *file->tasks, line_against_task);
}
