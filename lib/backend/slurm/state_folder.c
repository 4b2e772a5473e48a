#define _POSIX_C_SOURCE 200809L

#include "backend/slurm/state_folder.h"

#include "backend/slurm/job_tag.h"
#include "backend/slurm/output.h"
#include "backend/spec.h"
#include "base/error.h"
#include "os/poller.h"

#include <libsched/units.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD_PATH_SIZE (PATH_SIZE + 64)
#define LINK_SIZE 256
#define LOG_TAIL_SIZE 2048

/* What a bar has in place of a job's id. */
#define LOST "lost"
#define WITHDRAWN "withdrawn"

static void path_of(char path[RECORD_PATH_SIZE], const char *folder, uint64_t tag, uint32_t run,
                    const char *suffix)
{
    snprintf(path, RECORD_PATH_SIZE, "%s/" TAG_FORMAT ".%" PRIu32 "%s", folder, tag, run, suffix);
}

/* Empty if there is no such link. */
static struct span read_link(const char *folder, uint64_t tag, uint32_t number, const char *suffix,
                             char *content, size_t size)
{
    char path[RECORD_PATH_SIZE];

    path_of(path, folder, tag, number, suffix);

    ssize_t length = readlink(path, content, size);
    return (struct span){content, length > 0 ? (size_t)length : 0};
}

static enum claim_bar bar_in(struct span content)
{
    if (lsched__span_is(content, LOST))
        return BAR_FOR_GOOD;
    return lsched__span_is(content, WITHDRAWN) ? BAR_UNTIL_LIFTED : BAR_NONE;
}

/* Takes a field that older records lack. */
static int64_t take_amount(struct span *content, int64_t unit)
{
    int64_t amount;

    return lsched__span_to_integer(lsched__span_cut(content, ':'), &amount) && amount > 0 &&
                   amount <= INT64_MAX / 2 / unit
               ? amount * unit
               : 0;
}

static void read_usage(struct span content, struct job_record *record)
{
    struct job_end *end = &record->end;
    int64_t run_time_ns = take_amount(&content, LSCHED_MILLISECOND);

    if (run_time_ns > 0)
        end->run_time_ns = run_time_ns;
    end->cpu_time_ns = take_amount(&content, LSCHED_MILLISECOND);
    end->peak_memory_bytes = take_amount(&content, LSCHED_KIB);
    record->is_calm = lsched__span_is(content, "calm");
}

static bool read_end(struct span content, struct job_record *record)
{
    struct job_end *end = &record->end;
    struct span how = lsched__span_cut(&content, ':');
    bool was_stopped = lsched__span_skip(&how, "stopped-");
    int64_t number, seconds;

    if (!lsched__span_to_integer(lsched__span_cut(&content, ':'), &number) || number < 0 ||
        number > 255 || !lsched__span_to_integer(lsched__span_cut(&content, ':'), &seconds))
        return false;
    *end = (struct job_end){.outcome = LSCHED_OUTCOME_NOT_STARTED, .exit_code = -1};
    if (seconds > 0 && seconds < INT32_MAX)
        end->run_time_ns = seconds * LSCHED_SECOND;
    read_usage(content, record);
    if (lsched__span_is(how, "directory")) {
        end->detail = "its directory cannot be entered on the node";
    } else if (lsched__span_is(how, "output")) {
        end->detail = "its output file cannot be opened on the node";
    } else if (was_stopped) {
        end->outcome = LSCHED_OUTCOME_KILLED;
        end->signal = lsched__span_is(how, "signal") ? (int)number : 15;
        end->detail = "stopped by Slurm, which no longer knows why";
    } else if (lsched__span_is(how, "signal")) {
        end->outcome = LSCHED_OUTCOME_KILLED;
        end->signal = (int)number;
    } else {
        end->outcome = number == 0 ? LSCHED_OUTCOME_SUCCEEDED : LSCHED_OUTCOME_FAILED;
        end->exit_code = (int)number;
        return lsched__span_is(how, "exit");
    }
    return true;
}

void lsched__record_read(const char *state_directory, uint64_t tag, struct job_record *record)
{
    char storage[LINK_SIZE];

    *record = (struct job_record){0};
    while (state_directory != NULL && record->runs <= LSCHED_MAX_REQUEUES) {
        struct span content =
            read_link(state_directory, tag, record->runs, "", storage, sizeof storage);
        struct span owner = lsched__span_cut(&content, ':');
        record->bar = bar_in(owner);
        if (!lsched__is_job_id(owner) ||
            !lsched__span_to_integer(lsched__span_cut(&content, ':'), &record->restarts))
            break;
        lsched__span_copy(owner, record->owner, sizeof record->owner);
        record->start_time_ns = take_amount(&content, LSCHED_SECOND);
        lsched__span_copy(lsched__span_cut(&content, ':'), record->node, sizeof record->node);
        record->runs++;
    }
    if (record->runs > 0)
        record->has_ended = read_end(
            read_link(state_directory, tag, record->runs - 1, ".end", storage, sizeof storage),
            record);
}

void lsched__records_visit(const char *state_directory,
                           void (*visit)(void *context, uint64_t tag, const char *owner),
                           void *context)
{
    DIR *folder = opendir(state_directory);
    char storage[128], owner[LSCHED_NATIVE_ID_SIZE];
    uint64_t tag;

    if (folder == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        struct span name = lsched__span(entry->d_name);
        if (!lsched__read_tag(lsched__span_cut(&name, '.'), &tag) || !lsched__span_is(name, "0"))
            continue;

        struct span claim = read_link(state_directory, tag, 0, "", storage, sizeof storage);
        if (lsched__span_copy(lsched__span_cut(&claim, ':'), owner, sizeof owner))
            visit(context, tag, owner);
    }
    closedir(folder);
}

static bool read_announcement(struct span name, struct announcement *announcement)
{
    int64_t run;

    if (!lsched__read_tag(lsched__span_cut(&name, '.'), &announcement->tag) ||
        !lsched__span_to_integer(lsched__span_cut(&name, '.'), &run) || run < 0 ||
        run > LSCHED_MAX_REQUEUES)
        return false;
    announcement->run = (uint32_t)run;
    announcement->is_end = lsched__span_is(name, "end");
    return announcement->is_end || lsched__span_is(name, "start");
}

void lsched__announcements_prepare(const char *state_directory)
{
    char path[RECORD_PATH_SIZE];

    snprintf(path, sizeof path, "%s/news", state_directory);
    mkdir(path, 0777);
}

/* Opening a folder makes an NFS client ask whether it has changed. So the records' folder is opened
 * too, or one that was missing at the last look could seem so for another minute. */
void lsched__announcements_take(const char *state_directory,
                                bool (*take)(void *context, const struct announcement *),
                                void *context)
{
    char path[RECORD_PATH_SIZE];
    struct announcement announcement;
    int records = -1;

    snprintf(path, sizeof path, "%s/news", state_directory);

    DIR *news = opendir(path);
    if (news == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(news)) != NULL;) {
        if (!read_announcement(lsched__span(entry->d_name), &announcement))
            continue;
        if (records < 0)
            records = open(state_directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (take(context, &announcement))
            unlinkat(dirfd(news), entry->d_name, 0);
    }
    if (records >= 0)
        close(records);
    closedir(news);
}

/* Empty unless it is a regular file. */
static struct span read_tail(const char *path, char tail[LOG_TAIL_SIZE])
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    ssize_t length = 0;

    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        length = pread(file, tail, LOG_TAIL_SIZE,
                       status.st_size > LOG_TAIL_SIZE ? status.st_size - LOG_TAIL_SIZE : 0);
    if (file >= 0)
        close(file);
    return (struct span){tail, length > 0 ? (size_t)length : 0};
}

bool lsched__record_says_out_of_memory(const char *state_directory, uint64_t tag,
                                       const struct job_record *record, lsched_error *words)
{
    char path[RECORD_PATH_SIZE], storage[LOG_TAIL_SIZE];
    struct span line;

    if (record->runs == 0)
        return false;
    path_of(path, state_directory, tag, record->runs - 1, ".log");

    struct span log = read_tail(path, storage);
    snprintf(path, sizeof path, "%s/%s.log", state_directory, record->owner);
    if (log.length == 0)
        log = read_tail(path, storage);
    while (lsched__span_next_line(&log, &line)) {
        if (lsched__span_contains(line, "error: ") &&
            (lsched__span_contains(line, "), being killed") ||
             lsched__span_contains(line, "Exceeded job memory limit") ||
             lsched__span_contains(line, "oom-kill event") ||
             lsched__span_contains(line, "oom_kill event"))) {
            while (!lsched__span_skip(&line, "error: ")) /* Past a name or a time. */
                line = (struct span){line.start + 1, line.length - 1};
            lsched__say(words, "out of memory: %.*s", SPAN_ARGS(line));
            return true;
        }
    }
    return false;
}

static enum claim_bar read_bar(const char *state_directory, uint64_t tag, uint32_t run)
{
    char storage[128];

    return bar_in(read_link(state_directory, tag, run, "", storage, sizeof storage));
}

/* Only a link that is known to be there stands against it. If the folder takes none from us, no job
 * could ever be ended otherwise. */
bool lsched__record_bar(const char *state_directory, uint64_t tag, uint32_t run, enum claim_bar bar)
{
    char path[RECORD_PATH_SIZE];

    path_of(path, state_directory, tag, run, "");
    if (symlink(bar == BAR_FOR_GOOD ? LOST : WITHDRAWN, path) == 0 || errno != EEXIST)
        return true;
    return read_bar(state_directory, tag, run) != BAR_NONE;
}

void lsched__record_lift_bar(const char *state_directory, uint64_t tag)
{
    char path[RECORD_PATH_SIZE];

    path_of(path, state_directory, tag, 0, "");
    if (read_bar(state_directory, tag, 0) == BAR_UNTIL_LIFTED)
        unlink(path);
}

lsched_status lsched__state_directory_prepare(const char *path, uint64_t unused_tag,
                                              lsched_error *error)
{
    char probe[RECORD_PATH_SIZE];
    lsched_error what;

    snprintf(probe, sizeof probe, "%s/" TAG_FORMAT ".probe", path, unused_tag);
    if ((mkdir(path, 0777) == 0 || errno == EEXIST) &&
        (symlink("probe", probe) == 0 || errno == EEXIST) && unlink(probe) == 0)
        return LSCHED_OK;

    int failure = errno;
    lsched__say(&what, "cannot make links in the state folder %.300s", path);
    lsched__say_errno(error, what.message, failure);
    return LSCHED_E_SYSTEM;
}
