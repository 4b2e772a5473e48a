/* A mark is a symbolic link, because one is made whole or not at all. ATTEMPT.slurm says that the
 * attempt may be on Slurm, ATTEMPT.process holds a native id, `name` holds the run's name, and
 * `scratch` its scratch folder, if it has one. */
#include "workspace.h"

#include "console.h"
#include "resume.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const mark_names[] = {[MARK_SLURM] = "slurm", [MARK_PROCESS] = "process"};

static struct path attempt_file(const struct run *run, const struct task *task, const char *kind)
{
    return path_of("%s/%s.%s", run->workspace.text, attempt_name(run, task).text, kind);
}

struct path output_path(const struct run *run, const struct task *task, int stream)
{
    return attempt_file(run, task, stream == STDOUT_FILENO ? "out" : "err");
}

struct path scratch_path(const struct run *run, const struct task *task)
{
    return path_of("%s/%s-%s", run->scratch.text, run->name, attempt_name(run, task).text);
}

struct path arriving_path(const struct run *run, const struct task *task)
{
    return path_of("%s/.%s-%s", run->results.text, run->name, attempt_name(run, task).text);
}

struct path departed_path(const struct run *run, const struct task *task)
{
    return path_of("%s.moved", scratch_path(run, task).text);
}

static bool make_mark(const char *path, const char *content)
{
    if (symlink(content, path) == 0)
        return true;

    struct path draft = path_of("%s.new", path);
    return (errno == EEXIST && remove_tree(draft.text) && symlink(content, draft.text) == 0 &&
            rename(draft.text, path) == 0) ||
           fail("cannot write %s: %s", path, strerror(errno));
}

static bool read_mark(const struct run *run, const char *name, char *content, size_t size)
{
    ssize_t length = readlink(path_of("%s/%s", run->workspace.text, name).text, content, size - 1);

    content[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool mark_attempt(const struct run *run, const struct task *task)
{
    if (!run->options.slurm)
        return run->options.scratch == NULL || mark_process(run, task, "none yet");
    return state_of(run, task)->left_on_slurm ||
           make_mark(attempt_file(run, task, mark_names[MARK_SLURM]).text, run->name);
}

bool mark_process(const struct run *run, const struct task *task, const char *native_id)
{
    return run->log == NULL ||
           make_mark(attempt_file(run, task, mark_names[MARK_PROCESS]).text, native_id);
}

void clear_attempt(const struct run *run, const struct task *task)
{
    unlink(output_path(run, task, STDOUT_FILENO).text);
    unlink(output_path(run, task, STDERR_FILENO).text);
    if (run->log != NULL)
        unlink(attempt_file(run, task, mark_names[MARK_PROCESS]).text);
    if (run->options.slurm)
        unlink(attempt_file(run, task, mark_names[MARK_SLURM]).text);
}

static bool parse_mark(const struct run *run, const char *name, struct mark *mark)
{
    const char *number = strchr(name, '.'), *kind = strrchr(name, '.');
    struct task_key key;

    if (number == kind || !key_from_text(name, (size_t)(number - name), &key) ||
        !count_from_text(number + 1, (size_t)(kind - number - 1), &mark->attempt))
        return false;
    mark->task = task_with_key(&run->file, key);
    mark->kind = strcmp(kind + 1, mark_names[MARK_SLURM]) == 0 ? MARK_SLURM : MARK_PROCESS;
    snprintf(mark->attempt_name, sizeof mark->attempt_name, "%.*s", (int)(kind - name), name);
    return strcmp(kind + 1, mark_names[mark->kind]) == 0 &&
           read_mark(run, name, mark->content, sizeof mark->content);
}

struct marks read_marks(const struct run *run)
{
    DIR *folder = opendir(run->workspace.text);
    struct marks marks = {0};
    struct mark mark;

    if (folder == NULL)
        return marks;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (!parse_mark(run, entry->d_name, &mark))
            continue;
        marks.items = make_room(marks.items, marks.count, sizeof mark);
        marks.items[marks.count++] = mark;
    }
    closedir(folder);
    return marks;
}

void remove_mark(const struct run *run, const struct mark *mark)
{
    unlink(
        path_of("%s/%s.%s", run->workspace.text, mark->attempt_name, mark_names[mark->kind]).text);
}

/* The name goes last: it tells the next run that what a kill leaves of the folder is ours. */
static void remove_workspace(const struct run *run)
{
    DIR *folder = opendir(run->workspace.text);

    if (folder == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (entry->d_name[0] != '.' && strcmp(entry->d_name, "name") != 0)
            remove_tree(path_of("%s/%s", run->workspace.text, entry->d_name).text);
    }
    closedir(folder);
    remove_tree(run->workspace.text);
}

/* Unique among this user's runs, on whatever machines they are. */
static void choose_name(struct run *run)
{
    uint64_t noise = (uint64_t)read_clock(CLOCK_REALTIME) ^ (uint64_t)getpid() << 42;

    snprintf(run->name, sizeof run->name, "lsched-%016" PRIx64, noise);
}

/* Otherwise an adopted job would count as a success, with its files left where nobody looks. */
static bool has_same_scratch(const struct run *run)
{
    struct path earlier;
    bool had_one = read_mark(run, "scratch", earlier.text, sizeof earlier.text);

    return strcmp(earlier.text, run->scratch.text) == 0 ||
           fail("an earlier run left jobs on Slurm. Adopt them as they were started: %s%s",
                had_one ? "with --scratch " : "without --scratch", earlier.text);
}

static bool open_beside_log(struct run *run)
{
    struct path log;

    if (realpath(run->options.log, log.text) == NULL || strlen(log.text) > MAX_FOLDER_BYTES)
        return fail("the path of the log %s is too long", run->options.log);

    run->workspace = path_of("%s.state", log.text);
    if (read_mark(run, "name", run->name, sizeof run->name)) {
        bool ok = resume_take_over(run);
        if (!ok || run->adopts)
            return ok && has_same_scratch(run);
        remove_workspace(run);
    }

    /* A folder that is not ours is left alone, unless it is empty. */
    rmdir(run->workspace.text);
    if (mkdir(run->workspace.text, 0700) != 0)
        return fail("cannot make the folder %s: %s", run->workspace.text, strerror(errno));
    choose_name(run);
    return make_mark(path_of("%s/name", run->workspace.text).text, run->name) &&
           (run->options.scratch == NULL ||
            make_mark(path_of("%s/scratch", run->workspace.text).text, run->scratch.text));
}

/* Slurm's nodes must see the folder, and they seldom share /tmp. */
static bool open_temporary(struct run *run)
{
    const char *place = run->options.slurm ? run->origin.text : getenv("TMPDIR");

    if (place == NULL || place[0] != '/' || strlen(place) > MAX_FOLDER_BYTES)
        place = "/tmp";
    choose_name(run);
    run->workspace = path_of("%s/%s.state", place, run->name);
    return mkdir(run->workspace.text, 0700) == 0 ||
           fail("cannot make a folder in %s: %s", place, strerror(errno));
}

bool workspace_open(struct run *run)
{
    if (run->options.dry_run) {
        choose_name(run);
        return true;
    }

    bool ok = run->log != NULL ? open_beside_log(run) : open_temporary(run);
    if (!ok)
        run->workspace.text[0] = '\0';
    return ok;
}

void workspace_close(struct run *run)
{
    if (run->workspace.text[0] == '\0')
        return;

    size_t jobs = resume_count_slurm_jobs(run);
    if (jobs == 0)
        remove_workspace(run);
    else
        say("%zu job%s may still be on Slurm, under the name %s; %s %s", jobs, plural(jobs),
            run->name, run->log != NULL ? "--resume adopts what is noted in" : "output will be in",
            run->workspace.text);
}
