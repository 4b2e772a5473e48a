#include "input.h"

#include "console.h"

#include <errno.h>
#include <fcntl.h>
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

static bool read_all(int file, char **bytes, size_t *length)
{
    for (size_t capacity = 0; *bytes == NULL || !is_beyond_limits(*bytes, *length);) {
        if (capacity - *length <= CHUNK_BYTES) {
            capacity += capacity / 2 + 2 * CHUNK_BYTES;
            *bytes = reallocate(*bytes, capacity, 1);
        }

        ssize_t got = read(file, *bytes + *length, CHUNK_BYTES);
        if (got <= 0)
            return got == 0;
        *length += (size_t)got;
    }
    return true;
}

bool read_tasks(struct run *run, char **bytes)
{
    const char *path = run->options.file;
    int file = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct problem problem;
    size_t length = 0;
    bool ok = (file >= 0 && read_all(file, bytes, &length)) ||
              complain(&problem, 0, "%s", strerror(errno));

    if (file > STDIN_FILENO)
        close(file);
    if (!ok || !task_file_parse(&run->file, *bytes, length, &problem))
        return report_problem(path, &problem);
    run->states = allocate(run->file.count, sizeof *run->states);
    run->fates[FATE_OPEN] = run->file.count;
    return true;
}
