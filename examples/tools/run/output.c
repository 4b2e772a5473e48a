#include "output.h"

#include "console.h"
#include "fields.h"
#include "marks.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOWHERE "/proc/taken back/output"

enum {
    EXCERPT_SIZE = 40
};

static const char *suffix_of(int stream)
{
    return stream == STDOUT_FILENO ? "out" : "err";
}

/* The letters and digits of some text, with one underscore for whatever is between them. */
static void make_excerpt(char excerpt[EXCERPT_SIZE], const char *text)
{
    size_t used = 0;

    for (; *text != '\0' && used + 1 < EXCERPT_SIZE; text++) {
        if (isalnum((unsigned char)*text))
            excerpt[used++] = *text;
        else if (used > 0 && excerpt[used - 1] != '_')
            excerpt[used++] = '_';
    }
    used -= used > 0 && excerpt[used - 1] == '_';
    snprintf(excerpt + used, EXCERPT_SIZE - used, "%s", used > 0 ? "" : "task");
}

/* No line number is in it, since lines may move between the runs that share the folder. */
static struct path stem_in_folder(const struct run *run, const struct task *task)
{
    const char *folder = run->output_folder.text, *separator = strstr(task->text, " -- ");
    const char *command = task->text[0] == '-' && separator != NULL ? separator : task->text;
    char excerpt[EXCERPT_SIZE], index[16] = "";

    if (has_file_name(task))
        return path_of("%s/%s", folder, task_label(task).text);
    make_excerpt(excerpt, task->name != NULL ? task->name : command);
    if (task->index != NO_INDEX)
        snprintf(index, sizeof index, "_%" PRIu32, task->index);
    return path_of("%s/%s%s.%s", folder, excerpt, index, key_to_text(task->key).text);
}

struct path output_path(const struct run *run, const struct task *task, int stream)
{
    if (run->output_folder.text[0] == '\0')
        return attempt_file(run, task, suffix_of(stream));
    return path_of("%s.%s", stem_in_folder(run, task).text, suffix_of(stream));
}

static bool names_own_files(struct run *run, const struct task *task)
{
    task_read(task, &run->request);
    return run->request.own[OWN_OUTPUT] != NULL || run->request.own[OWN_ERROR] != NULL;
}

struct output_files output_locate(struct run *run, const struct task *task)
{
    struct output_files files = {output_path(run, task, STDOUT_FILENO),
                                 output_path(run, task, STDERR_FILENO)};

    if (!names_own_files(run, task))
        return files;

    /* See redirect.c. */
    struct fields note = read_fields(attempt_file(run, task, "paths").text);
    const char *out = take_text(&note), *err = take_text(&note);
    if (out[0] != '\0')
        files.out = path_of("%s", out);
    if (err[0] != '\0')
        files.err = path_of("%s", strcmp(out, err) != 0 ? err : "");
    free(note.bytes);
    return files;
}

/* Where an attempt's file in the output folder goes to make way for the next one's. */
static struct path path_aside(const struct run *run, const struct task *task, int stream,
                              uint32_t attempt)
{
    return path_of("%s.attempt-%" PRIu32 ".%s", stem_in_folder(run, task).text, attempt,
                   suffix_of(stream));
}

static bool has_content(const struct path *path)
{
    struct stat status;

    return stat(path->text, &status) == 0 && status.st_size > 0;
}

static struct path unused_old_path(const struct run *run, const struct task *task, int stream)
{
    struct path stem = stem_in_folder(run, task), path;
    unsigned number = 0;

    do
        path = path_of("%s.old-%u.%s", stem.text, ++number, suffix_of(stream));
    while (access(path.text, F_OK) == 0);
    return path;
}

/* A file that is no attempt's in the log is from the line as it was before a change, or from an
 * attempt that a kill kept out of the log. */
void output_prepare(const struct run *run, const struct task *task)
{
    uint32_t earlier = state_of(run, task)->attempts;

    for (int stream = STDOUT_FILENO; run->options.output_dir && stream <= STDERR_FILENO; stream++) {
        struct path path = output_path(run, task, stream),
                    aside = path_aside(run, task, stream, earlier);
        bool is_stray = earlier == 0 || access(aside.text, F_OK) == 0;
        bool is_kept = !is_stray || (run->options.resume && has_content(&path));
        if (is_stray && is_kept)
            aside = unused_old_path(run, task, stream);
        if (!is_kept || rename(path.text, aside.text) != 0)
            unlink(path.text);
    }
}

bool output_bar(const struct run *run, const struct task *task)
{
    return symlink(NOWHERE, output_path(run, task, STDOUT_FILENO).text) == 0;
}

int output_show(const struct run *run, const struct task *task, const char **place)
{
    static const char *const names[] = {NULL, "standard output", "standard error"};
    struct label tag;
    int failure = 0;

    /* The task had nowhere to complain of this, and may not have noticed. */
    *place = run->options.output_dir != NULL ? run->output_folder.text : run->workspace.text;
    if (is_full(*place))
        failure = ENOSPC;
    if (run->options.tag)
        copy_printable(tag.text, sizeof tag.text, task_label(task).text);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        int own = console_copy(output_path(run, task, stream).text, stream,
                               run->options.tag ? tag.text : NULL);
        if (own != 0 && failure == 0) {
            failure = own;
            *place = names[stream];
        }
    }
    return failure;
}

struct path failure_index_path(const char *log)
{
    return path_of("%s.failed/.index", log);
}

/* The workspace is LOG.state. */
static struct path true_log_path(const struct run *run)
{
    const char *workspace = run->workspace.text;

    return path_of("%.*s", (int)(strrchr(workspace, '.') - workspace), workspace);
}

/* LOG.failed/NAME or LOG.failed/line-N, with a number added if an earlier failure has that. */
static struct path unused_stem(const struct run *run, const struct task *task)
{
    struct task unnamed = {.line = task->line, .index = task->index};
    struct path plain =
        path_of("%s.failed/%s%s", true_log_path(run).text, has_file_name(task) ? "" : "line-",
                task_label(has_file_name(task) ? task : &unnamed).text);
    struct path stem = plain;

    for (unsigned i = 2; access(path_of("%s.out", stem.text).text, F_OK) == 0 ||
                         access(path_of("%s.err", stem.text).text, F_OK) == 0;
         i++)
        stem = path_of("%s.%u", plain.text, i);
    return stem;
}

static bool is_in_workspace(const struct run *run, const struct path *file)
{
    return shorten_path(file->text, run->workspace.text) != file->text;
}

static void rescue(const struct run *run, struct path *file, const struct path *stem, int stream)
{
    struct path kept = path_of("%s.%s", stem->text, suffix_of(stream));

    if (!is_in_workspace(run, file))
        return;
    if (rename(file->text, kept.text) == 0) {
        *file = kept;
    } else {
        say("warning: cannot keep %s: %s", kept.text, strerror(errno));
        file->text[0] = '\0';
    }
}

static void keep_beside_log(const struct run *run, const struct attempt *attempt,
                            struct output_files *files)
{
    struct path log = true_log_path(run), stem = unused_stem(run, attempt->task);

    mkdir(path_of("%s.failed", log.text).text, 0777);
    rescue(run, &files->out, &stem, STDOUT_FILENO);
    rescue(run, &files->err, &stem, STDERR_FILENO);

    FILE *index = fopen(failure_index_path(log.text).text, "ae");
    if (index == NULL)
        return;
    put_text(index, attempt_name(run, attempt->task).text);
    put_text(index, attempt->end.message);
    put_text(index, files->out.text);
    put_text(index, files->err.text);
    fclose(index);
}

/* Now and not at the next start, so that the path that people are told stays true. */
static void make_way(const struct run *run, const struct task *task, int stream, struct path *file)
{
    struct path aside = path_aside(run, task, stream, state_of(run, task)->attempts + 1);

    if (strcmp(file->text, output_path(run, task, stream).text) == 0 &&
        rename(file->text, aside.text) == 0)
        *file = aside;
}

struct output_files output_keep(struct run *run, const struct attempt *attempt, bool runs_again)
{
    struct output_files files = output_locate(run, attempt->task);
    struct path *both[] = {&files.out, &files.err};
    uint32_t outcome = attempt->end.outcome;
    bool has_more_to_say = outcome != LSCHED_OUTCOME_FAILED && outcome != LSCHED_OUTCOME_KILLED;

    for (size_t i = 0; i < COUNT_OF(both); i++) {
        if (!has_content(both[i]) || (run->log == NULL && is_in_workspace(run, both[i])))
            both[i]->text[0] = '\0';
        else if (runs_again && run->options.output_dir != NULL)
            make_way(run, attempt->task, STDOUT_FILENO + (int)i, both[i]);
        has_more_to_say |= both[i]->text[0] != '\0';
    }
    if (run->log != NULL && has_more_to_say)
        keep_beside_log(run, attempt, &files);
    return files;
}

void output_clear(struct run *run, const struct task *task)
{
    if (names_own_files(run, task))
        unlink(attempt_file(run, task, "paths").text);
    if (run->options.output_dir == NULL)
        unlink(output_path(run, task, STDERR_FILENO).text);

    /* If nothing is found under that name, it may be a bar. */
    struct path out = output_path(run, task, STDOUT_FILENO);
    if (run->options.output_dir == NULL || access(out.text, F_OK) != 0)
        unlink(out.text);
}
