#include "resume.h"

#include "bundle/bundle.h"
#include "bundle/folder.h"
#include "console.h"
#include "log.h"
#include "marks.h"
#include "signals.h"

#include <stdlib.h>

static bool is_in_log(const struct run *run, const struct mark *mark)
{
    return mark->task != NULL && mark->attempt <= state_of(run, mark->task)->attempts;
}

static bool is_wanted(const struct run *run, const struct mark *mark)
{
    return mark->task != NULL && mark->attempt == state_of(run, mark->task)->attempts + 1;
}

static bool is_slurm_job(const struct run *run, const struct mark *mark)
{
    return mark->kind == MARK_SLURM && !is_in_log(run, mark);
}

static bool is_unwanted(const struct run *run, const struct mark *mark)
{
    return is_slurm_job(run, mark) && !is_wanted(run, mark);
}

static bool end_processes(struct run *run, const struct marks *marks)
{
    const char **ids = allocate(marks->count, sizeof *ids);
    size_t count = 0, ended;

    for (size_t i = 0; i < marks->count; i++) {
        if (marks->items[i].kind == MARK_PROCESS)
            ids[count++] = marks->items[i].content;
    }

    lsched_status status = lsched_local_end_orphans(run->helpers, ids, count, &ended);
    free(ids);
    if (status != LSCHED_OK)
        return fail("cannot end what an earlier run left: %s",
                    lsched_backend_last_error(run->helpers));
    if (ended > 0)
        say("ended %zu task%s that an earlier run left running", ended, plural(ended));
    return true;
}

/* An attempt that is not in the log starts afresh, unless it is adopted. */
static void clear_scratch(const struct run *run, const struct marks *marks)
{
    for (size_t i = 0; i < marks->count; i++) {
        const struct task *task = marks->items[i].task;
        if (!is_wanted(run, &marks->items[i]))
            continue;
        remove_tree(arriving_path(run, task).text);
        remove_tree(departed_path(run, task).text);
        if (!state_of(run, task)->left_on_slurm)
            remove_tree(scratch_path(run, task).text);
    }
}

static bool note_slurm_jobs(struct run *run, const struct marks *marks)
{
    for (size_t i = 0; i < marks->count; i++) {
        const struct mark *mark = &marks->items[i];
        run->adopts |= is_slurm_job(run, mark);
        if (is_slurm_job(run, mark) && is_wanted(run, mark)) {
            state_of(run, mark->task)->left_on_slurm = true;
            set_fate(run, mark->task, FATE_OPEN);
            bundle_adopt(run, mark->task, mark->content);
        }
    }
    if (!run->adopts || (run->options.slurm && run->options.resume && !log_is_new(run)))
        return true;
    return fail("an earlier run left jobs on Slurm. Adopt them with --slurm, --resume and that "
                "run's log, or else run \"scancel --name=%s\" and remove %s",
                run->name, run->workspace.text);
}

bool resume_take_over(struct run *run)
{
    struct marks marks = read_marks(run);
    bool ok = note_slurm_jobs(run, &marks) && end_processes(run, &marks);

    if (ok && run->options.scratch != NULL)
        clear_scratch(run, &marks);
    free(marks.items);
    return ok;
}

/* A job is reached by its key, so it is adopted first. Being cancelled, it is never submitted. */
static bool cancel_job(struct run *run, uint64_t id, const char *key)
{
    static const char *const argv[] = {"true", NULL};
    lsched_job_spec job = {.size = sizeof job, .id = id, .argv = argv, .key = key};
    lsched_status status = lsched_backend_submit(run->backend, &job);

    /* It exists if another of its bundle's tasks has led here. */
    return status == LSCHED_E_EXISTS ||
           (status == LSCHED_OK && lsched_backend_cancel(run->backend, id) == LSCHED_OK) ||
           fail("cannot cancel a job of an earlier run: %s",
                lsched_backend_last_error(run->backend));
}

static bool await_cancelled(struct run *run)
{
    lsched_job_update update = {.size = sizeof update};

    while (lsched_backend_job_count(run->backend) > 0) {
        if (interruptions() > 0 || terminal_is_gone())
            return false;
        if (lsched_backend_wait(run->backend, LSCHED_SECOND) < 0)
            return fail("%s", lsched_backend_last_error(run->backend));
        if (lsched_backend_next_update(run->backend, &update) != LSCHED_OK)
            continue;
        if (update.kind == LSCHED_UPDATE_NOTICE)
            say("warning: %s", update.message);
    }
    return true;
}

bool resume_cancel_unwanted(struct run *run)
{
    if (!run->adopts)
        return true;

    struct marks marks = read_marks(run);
    bool ok = true;
    for (size_t i = 0; i < marks.count && ok; i++) {
        const struct mark *mark = &marks.items[i];
        struct path key = path_of("%s", mark->attempt_name);
        if (is_unwanted(run, mark) &&
            (!is_seat(mark->content) || bundle_evict(run, mark->content, &key)))
            ok = cancel_job(run, i, key.text);
    }

    size_t count = (size_t)lsched_backend_job_count(run->backend);
    if (ok && count > 0)
        say("cancelling %zu Slurm job%s for lines that are no longer in the file", count,
            plural(count));
    ok = ok && await_cancelled(run);
    for (size_t i = 0; i < marks.count && ok; i++) {
        if (is_unwanted(run, &marks.items[i]))
            remove_mark(run, &marks.items[i]);
    }
    free(marks.items);
    return ok;
}

size_t resume_count_slurm_jobs(struct run *run)
{
    struct marks marks = read_marks(run);
    size_t count = 0;

    for (size_t i = 0; i < marks.count; i++)
        count += is_slurm_job(run, &marks.items[i]);
    free(marks.items);
    return count;
}
