#include "workspace.h"

#include "console.h"
#include "marks.h"
#include "resume.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
static bool has_same_folder(const struct run *run, const char *mark, const char *option,
                            const struct path *folder)
{
    struct path earlier;
    bool had_one = read_mark(run, mark, earlier.text, sizeof earlier.text);

    return strcmp(earlier.text, folder->text) == 0 ||
           fail("an earlier run left jobs on Slurm. Adopt them as they were started: %s %s%s%s",
                had_one ? "with" : "without", option, had_one ? " " : "", earlier.text);
}

static bool mark_folder(const struct run *run, const char *mark, const struct path *folder)
{
    return folder->text[0] == '\0' ||
           make_mark(path_of("%s/%s", run->workspace.text, mark).text, folder->text);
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
            return ok && has_same_folder(run, "scratch", "--scratch", &run->scratch) &&
                   has_same_folder(run, "output", "--output-dir", &run->output_folder);
        remove_workspace(run);
    }

    /* A folder that is not ours is left alone, unless it is empty. */
    rmdir(run->workspace.text);
    if (mkdir(run->workspace.text, 0700) != 0)
        return fail("cannot make the folder %s: %s", run->workspace.text, strerror(errno));
    choose_name(run);
    return make_mark(path_of("%s/name", run->workspace.text).text, run->name) &&
           mark_folder(run, "scratch", &run->scratch) &&
           mark_folder(run, "output", &run->output_folder);
}

/* Slurm's nodes must see the folder, and they seldom share /tmp. */
static bool open_temporary(struct run *run)
{
    const char *place = is_remote(run) ? run->origin.text : getenv("TMPDIR");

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
        say("%zu %s%s may still be on Slurm, under the name %s; %s %s", jobs,
            run->bundles != NULL ? "task" : "job", plural(jobs), run->name,
            run->log != NULL ? "--resume adopts what is noted in" : "output will be in",
            run->workspace.text);
}
