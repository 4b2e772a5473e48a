/* Folders, the clock, signals and fatal errors. */
#define _XOPEN_SOURCE 700

#include "manager.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define OPEN_FOLDERS 8

/* Workers share this, and must not flush the manager's buffers a second time: hence _exit. */
_Noreturn void die(const char *what)
{
    fprintf(stderr, "manager: %s: %s\n", what, strerror(errno));
    _exit(1);
}

/* With right arguments, only a lack of memory makes a call fail. */
lsched_status check(const lsched *s, lsched_status status)
{
    if (status < 0) {
        fprintf(stderr, "manager: %s\n", lsched_last_error(s));
        _exit(1);
    }
    return status;
}

void make_folder(const char *path)
{
    if (mkdir(path, 0777) != 0)
        die(path);
}

void need_folder(const char *path)
{
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        die(path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    if (nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0)
        fprintf(stderr, "manager: cannot remove %s: %s\n", path, strerror(errno));
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * LSCHED_SECOND + now.tv_nsec;
}

int64_t clock_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t wall_time_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

void handle_interrupts(void (*handler)(int))
{
    static const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);
}
