#define _POSIX_C_SOURCE 200809L

#include "os/program.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_FOLDERS "/usr/local/bin:/bin:/usr/bin"

static const char *own_folders(const struct child_spec *spec)
{
    for (const char *const *entry = spec->environment; *entry != NULL; entry++) {
        if (strncmp(*entry, "PATH=", 5) == 0)
            return *entry + 5;
    }
    return DEFAULT_FOLDERS;
}

static int search(const struct child_spec *spec, const char *folders, char path[PROGRAM_PATH_SIZE])
{
    int failure = ENOENT;

    for (const char *folder = folders;; folder++) {
        int length = (int)strcspn(folder, ":");
        const char *base = spec->directory != NULL ? spec->directory : ".";
        bool is_absolute = folder[0] == '/';
        struct stat status;

        if (snprintf(path, PROGRAM_PATH_SIZE, "%s%s%.*s/%s", is_absolute ? "" : base,
                     is_absolute ? "" : "/", length, folder, spec->argv[0]) < PROGRAM_PATH_SIZE &&
            stat(path, &status) == 0) {
            if (S_ISREG(status.st_mode) && access(path, X_OK) == 0)
                return 0;
            failure = EACCES;
        }
        folder += length;
        if (*folder == '\0')
            return failure;
    }
}

int lsched__find_program(const struct child_spec *spec, char path[PROGRAM_PATH_SIZE])
{
    if (strchr(spec->argv[0], '/') != NULL)
        return lsched__span_copy(lsched__span(spec->argv[0]), path, PROGRAM_PATH_SIZE)
                   ? 0
                   : ENAMETOOLONG;

    const char *host_folders = getenv("PATH");
    int failure = search(spec, own_folders(spec), path);
    return failure == ENOENT
               ? search(spec, host_folders != NULL ? host_folders : DEFAULT_FOLDERS, path)
               : failure;
}
