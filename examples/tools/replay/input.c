/* Gets the bytes of a log to the parser, through the system's gzip if need be. */
#define _POSIX_C_SOURCE 200809L

#include "replay.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define GZIP_MAGIC "\037\213"
#define COMMAND_NOT_FOUND 127

/* The magic number has been read already, and a pipe cannot be rewound. */
#define GUNZIP "{ printf '\\037\\213'; cat; } | gzip -dc"

static size_t read_some(int descriptor, const char *name, char *bytes, size_t capacity)
{
    ssize_t count;
    while ((count = read(descriptor, bytes, capacity)) < 0)
        if (errno != EINTR)
            die("%s: %s", name, strerror(errno));
    return (size_t)count;
}

static void check(bool parsed, const char *name, const struct job_log *log)
{
    if (!parsed)
        die("%s:%" PRIu64 ": %s", name, log->error_line, log->rows.error);
}

static void feed_all(int descriptor, const char *name, struct job_log *log)
{
    char bytes[65536];
    for (size_t count; (count = read_some(descriptor, name, bytes, sizeof bytes)) > 0;)
        check(log_feed(log, bytes, count), name, log);
}

static _Noreturn void become_gzip(int input, const int *output)
{
    signal(SIGPIPE, SIG_DFL); /* So that it ends quietly if we stop at a damaged line. */
    close(output[0]);
    if (dup2(input, STDIN_FILENO) >= 0 && dup2(output[1], STDOUT_FILENO) >= 0)
        execl("/bin/sh", "sh", "-c", GUNZIP, (char *)NULL);
    _exit(COMMAND_NOT_FOUND);
}

static void feed_through_gzip(int descriptor, const char *name, struct job_log *log)
{
    int output[2];
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, the exit status would be lost. */
    pid_t child = pipe(output) == 0 ? fork() : -1;
    if (child < 0)
        die("%s: cannot start gzip: %s", name, strerror(errno));
    if (child == 0)
        become_gzip(descriptor, output);
    close(output[1]);
    feed_all(output[0], name, log);
    close(output[0]);

    int status;
    if (waitpid(child, &status, 0) < 0)
        die("%s: cannot wait for gzip: %s", name, strerror(errno));
    if (WIFEXITED(status) && WEXITSTATUS(status) == COMMAND_NOT_FOUND)
        die("%s is gzipped, and gzip is not installed", name);
    if (status != 0)
        die("%s: gzip could not unpack it; it is damaged or cut short", name);
}

void read_log(int descriptor, const char *name, struct job_log *log)
{
    char magic[2];
    size_t count = read_some(descriptor, name, magic, 1);
    if (count == 1)
        count += read_some(descriptor, name, magic + 1, 1);

    if (count == sizeof magic && memcmp(magic, GZIP_MAGIC, sizeof magic) == 0) {
        feed_through_gzip(descriptor, name, log);
    } else {
        check(log_feed(log, magic, count), name, log);
        if (count == sizeof magic)
            feed_all(descriptor, name, log);
    }
    check(log_end(log), name, log);
}
