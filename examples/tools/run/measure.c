#include "measure.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 512,
    ENTRIES_AT_ONCE = 256
};

static void enter(struct measure *measure, int parent, const char *name)
{
    int file = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = file >= 0 && measure->depth < MEASURED_DEPTH ? fdopendir(file) : NULL;

    if (folder != NULL)
        measure->open[measure->depth++] = folder;
    else if (file >= 0)
        close(file);
}

void measure_begin(struct measure *measure, const char *folder)
{
    *measure = (struct measure){0};
    enter(measure, AT_FDCWD, folder);
}

static void count_entry(struct measure *measure, int parent, const char *name)
{
    struct stat status;

    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
        fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    measure->bytes += (int64_t)status.st_blocks * BLOCK_BYTES;
    if (S_ISDIR(status.st_mode))
        enter(measure, parent, name);
}

bool measure_some(struct measure *measure)
{
    for (int i = 0; i < ENTRIES_AT_ONCE && measure->depth > 0; i++) {
        DIR *folder = measure->open[measure->depth - 1];
        const struct dirent *entry = readdir(folder);
        if (entry != NULL)
            count_entry(measure, dirfd(folder), entry->d_name);
        else
            closedir(measure->open[--measure->depth]);
    }
    return measure->depth == 0;
}

void measure_abandon(struct measure *measure)
{
    while (measure->depth > 0)
        closedir(measure->open[--measure->depth]);
}
