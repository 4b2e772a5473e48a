#include "log.h"

#include "console.h"
#include "formats/log_format.h"
#include "history.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 100,
    LOCK_PAUSE_MS = 20
};

struct log {
    const char *path;
    int file;
    size_t length; /* Of what is sound. */
    bool has_measures;
    bool lacks_newline;
    bool is_ours; /* We made it, and have not begun it. */
    bool has_failed;

    /* Records are put together here, so that each takes one write. */
    FILE *draft;
    char *draft_bytes;
    size_t draft_length;
};

static bool read_records(struct run *run, struct log *log)
{
    struct problem problem;
    struct stat status;

    if (fstat(log->file, &status) != 0 || !S_ISREG(status.st_mode))
        return fail("the log %s is not a regular file", log->path);
    if (status.st_size == 0)
        return true;

    size_t size = (size_t)status.st_size;
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, log->file, 0);
    if (bytes == MAP_FAILED)
        return fail("cannot read the log %s: %s", log->path, strerror(errno));

    struct log_shape shape;
    bool ok = history_read(run, bytes, size, NULL, &shape, &problem);
    log->length = shape.sound_length;
    log->has_measures = shape.has_measures;
    if (ok && log->length > 0 && memchr(bytes, '\n', size) == NULL)
        ok = complain(&problem, 0, "its lines end with a carriage return alone; use line feeds");
    log->lacks_newline = log->length > 0 && bytes[log->length - 1] != '\n';
    munmap(bytes, size);
    return ok || report_problem(log->path, &problem);
}

static bool explain_no_lock(struct log *log)
{
    log->is_ours = false;
    if (errno == EWOULDBLOCK)
        return fail("another run is using the log %s", log->path);
    say("warning: cannot lock the log %s (%s); let no other run use it", log->path,
        strerror(errno));
    return true;
}

/* The lock can outlast a killed run by a moment: a child that it was starting has a copy of the
 * descriptor until it becomes its program. */
static bool lock(struct log *log)
{
    for (int tries = 1; flock(log->file, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
            return explain_no_lock(log);
        poll(NULL, 0, LOCK_PAUSE_MS);
    }
    return true;
}

bool log_open(struct run *run)
{
    const struct options *options = &run->options;
    int flags = O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (options->dry_run ? O_RDONLY : O_RDWR);

    if (options->log == NULL)
        return true;
    if (is_same_file(options->log, options->file))
        return fail("the log %s is the file of tasks", options->log);

    struct log *log = run->log = allocate(1, sizeof *log);
    log->path = options->log;
    log->file = open(log->path, flags);
    if (log->file < 0 && errno == ENOENT) {
        if (options->dry_run)
            return true;
        log->file = open(log->path, flags | O_CREAT, 0666);
        log->is_ours = log->file >= 0;
    }
    if (log->file < 0)
        return fail("cannot open the log %s: %s", log->path, strerror(errno));
    return (options->dry_run || lock(log)) && read_records(run, log);
}

bool log_is_new(const struct run *run)
{
    return run->log->length == 0;
}

static bool give_up(struct log *log)
{
    say("cannot write to the log %s: %s", log->path, strerror(errno));
    log->has_failed = true;
    if (ftruncate(log->file, (off_t)log->length) != 0)
        say("its last record may be torn; --resume will pass over it");
    return false;
}

static bool write_draft(struct log *log)
{
    if (fflush(log->draft) != 0)
        return give_up(log);
    for (size_t done = 0; done < log->draft_length;) {
        ssize_t written = pwrite(log->file, log->draft_bytes + done, log->draft_length - done,
                                 (off_t)(log->length + done));
        if (written < 0 && errno != EINTR)
            return give_up(log);
        done += written > 0 ? (size_t)written : 0;
    }
    log->length += log->draft_length;
    rewind(log->draft);
    return true;
}

bool log_begin(struct run *run)
{
    struct log *log = run->log;

    if (log == NULL)
        return true;
    log->draft = open_memstream(&log->draft_bytes, &log->draft_length);
    if (log->draft == NULL || ftruncate(log->file, (off_t)log->length) != 0)
        return give_up(log);
    log->has_measures |= log->length == 0;
    if (log->length == 0)
        log_print_preamble(log->draft);
    if (log->lacks_newline)
        putc('\n', log->draft);
    log->is_ours = false;
    return write_draft(log);
}

bool log_append(struct run *run, const struct attempt *attempt, const char *qos)
{
    const struct task *task = attempt->task;
    const lsched_job_update *end = &attempt->end;

    if (run->log == NULL)
        return true;
    if (run->log->has_failed)
        return false;
    log_print_record(run->log->draft,
                     &(struct log_record){.key = task->key,
                                          .attempt = state_of(run, task)->attempts + 1,
                                          .outcome = attempt->outcome,
                                          .exit_code = end->exit_code,
                                          .signal = end->signal,
                                          .start_ns = attempt->ended_ns - end->run_time_ns,
                                          .run_time_ns = end->run_time_ns,
                                          .grant = &attempt->assignment.grant,
                                          .qos = qos,
                                          .job = end->native_id,
                                          .line = task->line,
                                          .index = task->index,
                                          .name = task->name,
                                          .command = task_read(task, &run->request)->command,
                                          .peak_memory_bytes = end->peak_memory_bytes,
                                          .cpu_time_ns = end->cpu_time_ns},
                     run->log->has_measures);
    return write_draft(run->log);
}

bool log_close(struct run *run)
{
    struct log *log = run->log;
    bool ok = true;

    if (log == NULL)
        return true;
    if (log->draft != NULL) {
        ok = log->has_failed || fsync(log->file) == 0 || errno == EINVAL || give_up(log);
        fclose(log->draft);
    }
    if (log->is_ours)
        unlink(log->path);
    if (log->file >= 0)
        close(log->file);
    free(log->draft_bytes);
    free(log);
    return ok;
}
