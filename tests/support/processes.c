#define _GNU_SOURCE

#include "support/processes.h"

#include "support/testing.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    REST_MS = 5,
    MOST_RESTS = PATIENCE_NS / LSCHED_MILLISECOND / REST_MS
};

static char folder[32];

int enter_temporary_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/lsched-test.XXXXXX");
    return mkdtemp(folder) != NULL ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int leave_temporary_folder(void **state)
{
    (void)state;
    return chdir("/") == 0 ? nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) : -1;
}

void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static const char *read_text(const char *path)
{
    static char text[4096];
    int file = open(path, O_RDONLY);
    ssize_t length = file >= 0 ? read(file, text, sizeof text - 1) : 0;

    if (file >= 0)
        close(file);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

const char *await_text(const char *path)
{
    for (int i = 0; i < MOST_RESTS; i++) {
        const char *text = read_text(path);
        if (text[0] != '\0' && text[strlen(text) - 1] == '\n')
            return text;
        poll(NULL, 0, REST_MS);
    }
    fail_msg("%s was never written", path);
    return "";
}

void await_death(const char *pid_path)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%ld/stat", strtol(await_text(pid_path), NULL, 10));
    for (int i = 0; i < MOST_RESTS; i++) {
        const char *stat = read_text(path);
        if (stat[0] == '\0' || strstr(stat, ") Z ") != NULL)
            return;
        poll(NULL, 0, REST_MS);
    }
    fail_msg("the process in %s lives on", pid_path);
}

int count_open_descriptors(void)
{
    int count = 0;

    for (int descriptor = 0; descriptor < 256; descriptor++)
        count += fcntl(descriptor, F_GETFD) != -1;
    return count;
}
