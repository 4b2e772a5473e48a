#define _GNU_SOURCE

#include "backend/local/launch.h"

#include "backend/spec.h"
#include "base/error.h"
#include "os/poller.h"
#include "os/proc.h"
#include "os/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int explain(lsched_error *why, const char *action, const char *object, int number)
{
    lsched__say(why, "cannot %s \"%.300s\"", action, object);
    lsched__say_errno(why, why->message, number);
    return number;
}

static size_t count_entries(const char *const *list)
{
    size_t count = 0;

    while (list != NULL && list[count] != NULL)
        count++;
    return count;
}

static bool is_overridden(const char *entry, const char *const *settings)
{
    for (; *settings != NULL; settings++) {
        if (**settings == *entry && strncmp(*settings, entry, strcspn(*settings, "=") + 1) == 0)
            return true;
    }
    return false;
}

/* The host's environment with the settings on top; of two for one name, the later wins. */
static const char **merge_environment(const lsched_allocator *allocator,
                                      const char *const *settings)
{
    const char *const *host = (const char *const *)environ;
    size_t host_count = count_entries(host), count = 0;
    const char **merged =
        lsched__calloc(allocator, host_count + count_entries(settings) + 1, sizeof *merged);

    if (merged == NULL)
        return NULL;
    for (size_t i = 0; i < host_count; i++) {
        if (!is_overridden(host[i], settings))
            merged[count++] = host[i];
    }
    for (; *settings != NULL; settings++) {
        if (!is_overridden(*settings, settings + 1))
            merged[count++] = *settings;
    }
    return merged;
}

static int open_output(const lsched_job_spec *spec, const char *path, int *stream,
                       lsched_error *why)
{
    char joined[2 * PATH_SIZE];
    int append = (spec->flags & LSCHED_JOB_APPEND) != 0 ? O_APPEND : 0;

    if (path == NULL)
        return 0;
    if (path[0] != '/') {
        snprintf(joined, sizeof joined, "%s/%s", spec->directory, path);
        path = joined;
    }

    /* Without O_NONBLOCK, a FIFO that nobody reads would make the step wait. */
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    *stream = open(path, flags | (append != 0 ? append : O_TRUNC), 0666);
    if (*stream < 0 || fcntl(*stream, F_SETFL, append) != 0)
        return explain(why, "write to", path, errno);
    return 0;
}

static int open_outputs(const lsched_job_spec *spec, int streams[3], lsched_error *why)
{
    int failure = open_output(spec, spec->stdout_path, &streams[1], why);

    if (failure != 0 || spec->stderr_path == NULL)
        return failure;
    if (spec->stdout_path == NULL || strcmp(spec->stdout_path, spec->stderr_path) != 0)
        return open_output(spec, spec->stderr_path, &streams[2], why);
    streams[2] = streams[1];
    return 0;
}

/* A spawn gives the same errno for a missing directory as for a missing program. */
static int explain_spawn(const lsched_job_spec *spec, int failure, lsched_error *why)
{
    struct stat status;
    bool can_enter = stat(spec->directory, &status) == 0 && S_ISDIR(status.st_mode) &&
                     access(spec->directory, X_OK) == 0;

    return can_enter ? explain(why, "run", spec->argv[0], failure)
                     : explain(why, "enter", spec->directory, failure);
}

static bool is_text(const char *directory, const char *program)
{
    char path[2 * PATH_SIZE], buffer[128];

    snprintf(path, sizeof path, "%s/%s", program[0] == '/' ? "" : directory, program);
    struct span head = lsched__read_small_file(path, buffer, sizeof buffer);
    return memchr(head.start, '\0', head.length) == NULL;
}

/* A shell runs a file of text that has no "#!" line as a script, and so does a job on Slurm. */
static int start_as_script(lsched_backend *backend, struct child_spec plan, struct child *child)
{
    char program[PROGRAM_PATH_SIZE];
    size_t count = count_entries(plan.argv);

    if (lsched__find_program(&plan, program) != 0 || !is_text(plan.directory, program))
        return ENOEXEC;

    const char **argv = lsched__calloc(&backend->allocator, count + 3, sizeof *argv);
    if (argv == NULL)
        return ENOMEM;
    argv[0] = "/bin/sh";
    argv[1] = "--";
    argv[2] = program;
    memcpy(argv + 3, plan.argv + 1, count * sizeof *argv);
    plan.argv = argv;

    int failure = lsched__child_start(child, &plan, backend->poller);
    lsched__free(&backend->allocator, argv);
    return failure;
}

int lsched__launch(lsched_backend *backend, const lsched_job_spec *spec, struct child *child,
                   lsched_error *why)
{
    const char **environment = merge_environment(&backend->allocator, spec->environment);
    struct child_spec plan = {spec->argv, environment, spec->directory, {-1, -1, -1}};

    if (environment == NULL)
        return explain(why, "run", spec->argv[0], ENOMEM);

    int failure = open_outputs(spec, plan.streams, why);
    if (failure == 0) {
        failure = lsched__child_start(child, &plan, backend->poller);
        if (failure == ENOEXEC)
            failure = start_as_script(backend, plan, child);
        if (failure != 0)
            explain_spawn(spec, failure, why);
    }
    if (plan.streams[1] >= 0)
        close(plan.streams[1]);
    if (plan.streams[2] >= 0 && plan.streams[2] != plan.streams[1])
        close(plan.streams[2]);
    lsched__free(&backend->allocator, environment);
    return failure;
}
