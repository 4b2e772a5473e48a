#include "input.h"

#include "console.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 1 << 20
};

/* Input may have no end, so reading stops as soon as the parser is sure to refuse it. */
static bool is_beyond_limits(const char *bytes, size_t length)
{
    size_t longest = MAX_LINE_BYTES + 1;

    if (length < longest)
        return false;

    const char *tail = bytes + length - longest;
    return length > MAX_FILE_BYTES ||
           (memrchr(tail, '\n', longest) == NULL && memrchr(tail, '\r', longest) == NULL);
}

struct census {
    size_t tasks;
    bool in_line; /* Past its first character that is not blank. */
};

static void count_tasks(struct census *census, const char *bytes, size_t length)
{
    for (const char *c = bytes; c < bytes + length; c++) {
        if (*c == '\n' || *c == '\r') {
            census->in_line = false;
        } else if (!census->in_line && !isspace((unsigned char)*c)) {
            census->in_line = true;
            census->tasks += *c != '#';
        }
    }
}

static bool read_all(int file, char **bytes, size_t *length, struct problem *problem)
{
    struct census census = {0};

    for (size_t capacity = 0; *bytes == NULL || !is_beyond_limits(*bytes, *length);) {
        if (capacity - *length <= CHUNK_BYTES) {
            capacity += capacity / 8 + 2 * CHUNK_BYTES;
            char *larger = realloc(*bytes, capacity);
            if (larger == NULL)
                return complain(problem, 0, "there is no memory for more than its first %zu tasks",
                                census.tasks);
            *bytes = larger;
        }

        ssize_t got = read(file, *bytes + *length, CHUNK_BYTES);
        if (got <= 0)
            return got == 0 || complain(problem, 0, "%s", strerror(errno));
        count_tasks(&census, *bytes + *length, (size_t)got);
        *length += (size_t)got;
        if (census.tasks > MAX_TASKS)
            return complain(problem, 0, "a file may have at most %d tasks", MAX_TASKS);
    }
    return true;
}

bool parse_tasks(struct run *run, char *bytes, size_t length, struct problem *problem)
{
    if (!task_file_parse(&run->file, bytes, length, problem))
        return false;
    run->states = allocate(run->file.count, sizeof *run->states);
    run->fates[FATE_OPEN] = run->file.count;
    return true;
}

static void warn_of_directives(const struct run *run)
{
    const struct task_file *file = &run->file;
    struct problem problem;
    char others[48] = "";

    if (file->directive_count == 0)
        return;
    if (file->directive_count > 1)
        snprintf(others, sizeof others, ", like %u more below",
                 (unsigned)file->directive_count - 1);
    complain(&problem, file->directive_line,
             "warning: this %s line is only a comment here%s. Each other line is a task by itself, "
             "with its options in front: --array=1-3 --mem=8G -- COMMAND",
             file->directive, others);
    report_problem(run->options.file, &problem);
}

bool read_tasks(struct run *run, char **bytes)
{
    const char *path = run->options.file;
    int file = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct problem problem;
    size_t length = 0;
    bool ok = file >= 0 ? read_all(file, bytes, &length, &problem)
                        : complain(&problem, 0, "%s", strerror(errno));

    if (file > STDIN_FILENO)
        close(file);
    ok = ok && parse_tasks(run, *bytes, length, &problem);
    warn_of_directives(run);
    return ok || report_problem(path, &problem);
}
