/* A mark is a symbolic link, because one is made whole or not at all. ATTEMPT.slurm says that the
 * attempt may be on Slurm, and holds its seat in a bundle or else the run's name. ATTEMPT.process
 * holds a native id. `name` holds the run's name, and `scratch` and `output` those folders, if it
 * has them. */
#include "marks.h"

#include "console.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const mark_names[] = {[MARK_SLURM] = "slurm", [MARK_PROCESS] = "process"};

struct path attempt_file(const struct run *run, const struct task *task, const char *kind)
{
    return path_of("%s/%s.%s", run->workspace.text, attempt_name(run, task).text, kind);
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

bool make_mark(const char *path, const char *content)
{
    if (symlink(content, path) == 0)
        return true;

    struct path draft = path_of("%s.new", path);
    return (errno == EEXIST && remove_tree(draft.text) && symlink(content, draft.text) == 0 &&
            rename(draft.text, path) == 0) ||
           fail("cannot write %s: %s", path, strerror(errno));
}

bool read_mark(const struct run *run, const char *name, char *content, size_t size)
{
    ssize_t length = readlink(path_of("%s/%s", run->workspace.text, name).text, content, size - 1);

    content[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool mark_attempt(const struct run *run, const struct task *task, const char *seat)
{
    if (!run->options.slurm)
        return run->options.scratch == NULL || mark_process(run, task, "none yet");
    return state_of(run, task)->left_on_slurm ||
           make_mark(attempt_file(run, task, mark_names[MARK_SLURM]).text,
                     seat != NULL ? seat : run->name);
}

bool mark_process(const struct run *run, const struct task *task, const char *native_id)
{
    return run->log == NULL ||
           make_mark(attempt_file(run, task, mark_names[MARK_PROCESS]).text, native_id);
}

void clear_attempt(const struct run *run, const struct task *task)
{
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
