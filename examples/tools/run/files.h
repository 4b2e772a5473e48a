/* Paths, folders and clocks. Calls that give false leave the cause in errno. */
#ifndef RUN_FILES_H
#define RUN_FILES_H

#include "formats/common.h"

#include <limits.h>
#include <stdio.h>
#include <time.h>

/* Folders that we are given leave this much of a path for the names that we add. */
#define MAX_FOLDER_BYTES (PATH_MAX - 512)

struct path {
    char text[PATH_MAX];
};

PRINTF_LIKE(1) struct path path_of(const char *format, ...);

/* Makes a folder, with those above it, that we can write to, and gives its absolute path. */
bool make_folder(const char *path, struct path *absolute);

/* All of a regular file, with room for one more byte; NULL if it cannot be read. Free it. */
char *read_file(const char *path, size_t *length);

/* Closes a file that was written under the name `draft`, and gives it its true one. */
bool publish_file(FILE *file, const char *draft, const char *path);

/* An absolute path as seen from `folder`, if it lies in there; else as it is. */
const char *shorten_path(const char *path, const char *folder);

/* Succeeds if there is nothing there. Follows no links. */
bool remove_tree(const char *path);

/* Whether the file system of a folder has next to no room left. */
bool is_full(const char *folder);

bool is_same_file(const char *first, const char *second);

/* Looks as a shell would. The result is absolute. */
bool find_program(const char *name, struct path *found);

/* This machine's name, up to its first dot. */
struct path this_host(void);

int64_t read_clock(clockid_t clock);

#endif
