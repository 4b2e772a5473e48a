#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    WALK_DESCRIPTORS = 16,
    LEAST_FREE_BLOCKS = 16 /* Writes may fail before the last block is gone. */
};

struct path path_of(const char *format, ...)
{
    struct path path;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

bool make_folder(const char *path, struct path *absolute)
{
    struct path partial = path_of("%s/", path);

    for (char *slash = partial.text; (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        if (mkdir(partial.text, 0777) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    if (realpath(partial.text, absolute->text) == NULL || access(absolute->text, W_OK | X_OK) != 0)
        return false;
    errno = ENAMETOOLONG;
    return strlen(path) <= MAX_FOLDER_BYTES && strlen(absolute->text) <= MAX_FOLDER_BYTES;
}

char *read_file(const char *path, size_t *length)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status = {0};
    ssize_t got = -1;
    char *bytes = NULL;

    *length = 0;
    if (file < 0)
        return NULL;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        bytes = allocate((size_t)status.st_size + 1, 1);
        while ((got = read(file, bytes + *length, (size_t)status.st_size - *length)) > 0)
            *length += (size_t)got;
    }

    int failure = bytes != NULL ? errno : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    close(file);
    if (got == 0)
        return bytes;
    free(bytes);
    *length = 0;
    errno = failure;
    return NULL;
}

bool publish_file(FILE *file, const char *draft, const char *path)
{
    bool was_whole = !ferror(file);

    return fclose(file) == 0 && was_whole && rename(draft, path) == 0;
}

const char *shorten_path(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    return length > 0 && strncmp(path, folder, length) == 0 && path[length] == '/'
               ? path + length + 1
               : path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

bool remove_tree(const char *path)
{
    return nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT;
}

bool is_full(const char *folder)
{
    struct statvfs disk;

    return statvfs(folder, &disk) == 0 && disk.f_blocks > 0 &&
           (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) < LEAST_FREE_BLOCKS;
}

bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;

    return first != NULL && second != NULL && stat(first, &a) == 0 && stat(second, &b) == 0 &&
           S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Links are kept, since a shell may behave by the name that it is called by. */
static bool take_program(const char *path, struct path *found)
{
    struct path here;
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
        return false;
    if (path[0] != '/' && getcwd(here.text, sizeof here.text) == NULL)
        return false;
    *found = path[0] == '/' ? path_of("%s", path) : path_of("%s/%s", here.text, path);
    return true;
}

bool find_program(const char *name, struct path *found)
{
    const char *folders = getenv("PATH");

    if (strchr(name, '/') != NULL)
        return take_program(name, found);
    for (const char *folder = folders != NULL ? folders : "/usr/bin:/bin"; *folder != '\0';) {
        int length = (int)strcspn(folder, ":");
        if (length > 0 && take_program(path_of("%.*s/%s", length, folder, name).text, found))
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

struct path this_host(void)
{
    struct path name = {""};

    gethostname(name.text, sizeof name.text - 1);
    name.text[strcspn(name.text, ".")] = '\0';
    return name;
}

int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * LSCHED_SECOND + now.tv_nsec;
}
