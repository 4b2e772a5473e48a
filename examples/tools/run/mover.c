/* Within one file system a move is a rename. Across two, helper processes copy the folder under a
 * hidden name and, once the copy has its true name, remove the original. So at every moment one of
 * the two is whole. */
#include "mover.h"

#include "attempt.h"
#include "console.h"
#include "flight.h"
#include "marks.h"
#include "measure.h"
#include "timeline.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_AT_ONCE = 4
};

struct move {
    struct attempt attempt;
    struct measure measure;
    bool is_copied;
    int64_t started_ns;
    struct move *next;
};

struct queue {
    struct move *first, *last;
};

struct mover {
    struct queue measuring, waiting;
    struct move *active[MOST_AT_ONCE]; /* A helper's job id is its place here. */
    size_t active_count;
};

static void push(struct queue *queue, struct move *move)
{
    move->next = NULL;
    *(queue->first != NULL ? &queue->last->next : &queue->first) = move;
    queue->last = move;
}

static struct move *pop(struct queue *queue)
{
    struct move *move = queue->first;

    if (move != NULL)
        queue->first = move->next;
    return move;
}

struct mover *mover_create(void)
{
    return allocate(1, sizeof(struct mover));
}

void mover_destroy(struct mover *mover)
{
    if (mover == NULL)
        return;
    for (struct move *move; (move = pop(&mover->measuring)) != NULL; free(move))
        measure_abandon(&move->measure);
    while (mover->waiting.first != NULL)
        free(pop(&mover->waiting));
    for (size_t i = 0; i < MOST_AT_ONCE; i++)
        free(mover->active[i]);
    free(mover);
}

bool mover_is_busy(const struct mover *mover)
{
    return mover != NULL && (mover->active_count > 0 || mover->measuring.first != NULL ||
                             mover->waiting.first != NULL);
}

static struct path destination(const struct run *run, const struct attempt *attempt)
{
    const struct task *task = attempt->task;
    struct path path =
        path_of("%s/%s", run->results.text,
                has_file_name(task) ? task_label(task).text : key_to_text(task->key).text);

    if (attempt_succeeded(attempt))
        return path;
    return path_of("%s.failed-%u", path.text, (unsigned)state_of(run, task)->attempts + 1);
}

/* Renames a folder. What an earlier run put at `to` is kept, under another name. */
static bool put_in_place(const char *from, const char *to)
{
    struct stat status;

    if (rename(from, to) == 0)
        return true;
    if (errno != EEXIST && errno != ENOTEMPTY && errno != ENOTDIR)
        return false;
    for (unsigned i = 1;; i++) {
        struct path aside = path_of("%s.old-%u", to, i);
        if (lstat(aside.text, &status) != 0)
            return rename(to, aside.text) == 0 && rename(from, to) == 0;
    }
}

static void spoil(const struct run *run, struct attempt *attempt, const char *cause)
{
    attempt_spoil(attempt, "move failed", "its files stay in %s, as they cannot be moved: %s",
                  scratch_path(run, attempt->task).text, cause);
}

/* Gives false if the folder must be copied. An empty one is not kept. */
static bool move_at_once(const struct run *run, struct attempt *attempt)
{
    struct path from = scratch_path(run, attempt->task);

    if (rmdir(from.text) == 0 || errno == ENOENT ||
        put_in_place(from.text, destination(run, attempt).text))
        return true;
    if (errno == EXDEV)
        return false;
    spoil(run, attempt, strerror(errno));
    return true;
}

static void keep_only_disk(struct run *run, const struct attempt *attempt, int64_t bytes)
{
    if (attempt->holds_grant)
        lsched_task_finished(run->scheduler, attempt->assignment.task, attempt->assignment.token,
                             bytes);
}

/* Folders take turns, so that a vast one delays nothing but the return of its own cores. */
static void measure_in_turn(struct run *run, struct move *move)
{
    if (measure_some(&move->measure)) {
        keep_only_disk(run, &move->attempt, move->measure.bytes);
        push(&run->mover->waiting, move);
    } else {
        push(&run->mover->measuring, move);
    }
}

void mover_add(struct run *run, const struct attempt *ended)
{
    struct attempt attempt = *ended;

    if (move_at_once(run, &attempt)) {
        keep_only_disk(run, &attempt, 0);
        attempt_conclude(run, &attempt);
        return;
    }

    struct move *move = allocate(1, sizeof *move);
    move->attempt = attempt;
    flight_enter(run, state_of(run, attempt.task)->flight, PHASE_MOVING);
    measure_begin(&move->measure, scratch_path(run, attempt.task).text);
    measure_in_turn(run, move);
}

static void finish(struct run *run, size_t place)
{
    struct move *move = run->mover->active[place];

    timeline_add(run, move->attempt.task, TRACK_MOVES, move->started_ns,
                 read_clock(CLOCK_MONOTONIC), move->attempt.outcome);
    attempt_conclude(run, &move->attempt);
    free(move);
    run->mover->active[place] = NULL;
    run->mover->active_count--;
}

static struct path helper_errors(const struct run *run, size_t place)
{
    return path_of("%s/move-%zu.err", run->workspace.text, place);
}

static void helper_failed(struct run *run, size_t place, const char *cause)
{
    struct move *move = run->mover->active[place];

    console_copy(helper_errors(run, place).text, STDERR_FILENO, NULL);
    if (move->is_copied) {
        say("warning: cannot remove %s: %s", departed_path(run, move->attempt.task).text, cause);
    } else {
        remove_tree(arriving_path(run, move->attempt.task).text);
        spoil(run, &move->attempt, cause);
    }
    finish(run, place);
}

static void start_helper(struct run *run, size_t place)
{
    static const char copy[] = "rm -rf -- \"$2\" && exec cp -PRp -- \"$1\" \"$2\"";
    static const char discard[] = "rm -rf -- \"$1\" 2>/dev/null || "
                                  "{ chmod -R u+rwX -- \"$1\" && rm -rf -- \"$1\"; }";
    const struct move *move = run->mover->active[place];
    struct path from = (move->is_copied ? departed_path : scratch_path)(run, move->attempt.task);
    struct path to = arriving_path(run, move->attempt.task), errors = helper_errors(run, place);
    const char *script = move->is_copied ? discard : copy;
    const char *argv[] = {"/bin/sh", "-c", script, "lsched-run", from.text, to.text, NULL};
    lsched_job_spec job = {
        .size = sizeof job, .id = place, .argv = argv, .stderr_path = errors.text};

    if (lsched_backend_submit(run->helpers, &job) != LSCHED_OK)
        helper_failed(run, place, lsched_backend_last_error(run->helpers));
}

/* It is renamed first, so that no later run takes a half-removed folder for the task's output. */
static void discard_original(struct run *run, size_t place)
{
    struct move *move = run->mover->active[place];
    struct path original = scratch_path(run, move->attempt.task);

    move->is_copied = true;
    if (rename(original.text, departed_path(run, move->attempt.task).text) == 0) {
        start_helper(run, place);
    } else {
        say("warning: cannot remove %s: %s", original.text, strerror(errno));
        finish(run, place);
    }
}

static void helper_ended(struct run *run, size_t place, const lsched_job_update *end)
{
    struct move *move = run->mover->active[place];

    if (end->outcome != LSCHED_OUTCOME_SUCCEEDED) {
        helper_failed(run, place,
                      path_of("%s %s", move->is_copied ? "rm" : "cp", end->message).text);
    } else if (move->is_copied) {
        finish(run, place);
    } else if (put_in_place(arriving_path(run, move->attempt.task).text,
                            destination(run, &move->attempt).text)) {
        discard_original(run, place);
    } else {
        helper_failed(run, place, path_of("%s", strerror(errno)).text);
    }
}

bool mover_step(struct run *run)
{
    struct mover *mover = run->mover;
    lsched_job_update update = {.size = sizeof update};

    if (!mover_is_busy(mover))
        return false;

    bool has_worked = mover->measuring.first != NULL;
    if (has_worked)
        measure_in_turn(run, pop(&mover->measuring));
    for (size_t place = 0; place < MOST_AT_ONCE && mover->waiting.first != NULL; place++) {
        if (mover->active[place] != NULL)
            continue;
        mover->active[place] = pop(&mover->waiting);
        mover->active[place]->started_ns = read_clock(CLOCK_MONOTONIC);
        mover->active_count++;
        start_helper(run, place);
        has_worked = true;
    }
    lsched_backend_step(run->helpers);
    while (lsched_backend_next_update(run->helpers, &update) == LSCHED_OK) {
        if (update.kind == LSCHED_UPDATE_STARTED)
            mark_process(run, mover->active[update.id]->attempt.task, update.native_id);
        if (update.kind == LSCHED_UPDATE_ENDED)
            helper_ended(run, (size_t)update.id, &update);
        has_worked = true;
    }
    return has_worked;
}
