#include "log.h"

#include "console.h"
#include "formats/log_format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct log {
    const char *path;
    int file;
    size_t length; /* Of what is sound. */
    bool lacks_newline;
    bool is_ours; /* We made it, and have not begun it. */
    bool has_failed;

    /* Records are put together here, so that each takes one write. */
    FILE *draft;
    char *draft_bytes;
    size_t draft_length;
};

static void note_record(void *context, struct task_key key, uint32_t attempt, bool succeeded)
{
    struct run *run = context;
    const struct task *task = task_with_key(&run->file, key);

    if (task == NULL || attempt < state_of(run, task)->attempts)
        return;
    state_of(run, task)->attempts = attempt;
    set_fate(run, task, succeeded && run->options.resume ? FATE_DONE_BEFORE : FATE_OPEN);
}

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

    bool ok = log_parse(bytes, size, note_record, run, &log->length, &problem);
    if (ok && log->length > 0 && memchr(bytes, '\n', size) == NULL)
        ok = complain(&problem, 0, "its lines end with a carriage return alone; use line feeds");
    log->lacks_newline = log->length > 0 && bytes[log->length - 1] != '\n';
    munmap(bytes, size);
    return ok || report_problem(log->path, &problem);
}

static bool lock(struct log *log)
{
    if (flock(log->file, LOCK_EX | LOCK_NB) == 0)
        return true;
    log->is_ours = false;
    if (errno == EWOULDBLOCK)
        return fail("another run is using the log %s", log->path);
    say("warning: cannot lock the log %s (%s); let no other run use it", log->path,
        strerror(errno));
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
                                          .name = task->name,
                                          .command = task_read(task, &run->request)->command});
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
