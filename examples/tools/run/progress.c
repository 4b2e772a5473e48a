#include "progress.h"

#include "console.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define REDRAW_NS (200 * LSCHED_MILLISECOND)

enum {
    LONGEST_BAR = 30,
    LINE_SIZE = 2 * LSCHED_MESSAGE_SIZE
};

static bool is_in_state(const struct run *run, uint64_t id, uint32_t state)
{
    lsched_task_info info = {.size = sizeof info};

    return lsched_task_get(run->scheduler, id, &info) == LSCHED_OK && info.state == state;
}

static const struct task *find_first_queued(const struct run *run, struct progress *progress)
{
    if (progress->retries != run->retries)
        progress->first_queued = 0;
    progress->retries = run->retries;
    for (size_t *i = &progress->first_queued; *i < run->file.count; ++*i) {
        const struct task *task = &run->file.tasks[*i];
        if (run->states[*i].fate == FATE_OPEN && is_in_state(run, task->line, LSCHED_TASK_QUEUED))
            return task;
    }
    return NULL;
}

static void describe_wait(const struct run *run, struct progress *progress, char line[LINE_SIZE])
{
    const struct task *task = find_first_queued(run, progress);
    lsched_blocker blocker;
    size_t count = 0;

    line[0] = '\0';
    if (run->stopping) {
        snprintf(line, LINE_SIZE, "stopping");
    } else if (is_in_state(run, progress->pending, LSCHED_TASK_ASSIGNED)) {
        snprintf(line, LINE_SIZE, "waiting: task %" PRIu64 " is pending: %s", progress->pending,
                 progress->pending_reason);
    } else if (task != NULL) {
        lsched_task_why(run->scheduler, task->line, &blocker, sizeof blocker, 1, &count);
        if (count > 0)
            snprintf(line, LINE_SIZE, "waiting: %s", blocker.text);
        else
            snprintf(line, LINE_SIZE, "waiting: task %" PRIu32 " is next to be handed over",
                     task->line);
    }
}

static void add_count(char *text, uint64_t count, const char *what)
{
    size_t used = strlen(text);

    if (count > 0)
        snprintf(text + used, LINE_SIZE - used, ", %" PRIu64 " %s", count, what);
}

/* Supposes that the tasks to come are like those that have run. */
static void add_time_left(char *text, const struct run *run, int64_t now_ns)
{
    size_t have_run = run->fates[FATE_SUCCEEDED] + run->fates[FATE_FAILED], used = strlen(text);
    char left[LSCHED_FORMAT_SIZE];

    if (have_run == 0 || run->stopping)
        return;

    double each = (double)(now_ns - run->started_ns) / LSCHED_SECOND / (double)have_run;
    double seconds = each * (double)run->fates[FATE_OPEN] + 1;
    if (seconds < 1e9)
        snprintf(text + used, LINE_SIZE - used, ", %s left",
                 lsched_format_duration((int64_t)seconds * LSCHED_SECOND, left, sizeof left));
}

static void describe_counts(const struct run *run, int64_t now_ns, char line[LINE_SIZE])
{
    size_t total = run->file.count, ended = total - run->fates[FATE_OPEN], width = console_width();
    lsched_stats stats = {.size = sizeof stats};
    char text[LINE_SIZE], bar[LONGEST_BAR + 1] = "";

    lsched_get_stats(run->scheduler, &stats);
    snprintf(text, sizeof text, "%zu/%zu done", ended, total);
    add_time_left(text, run, now_ns);
    add_count(text, run->fates[FATE_FAILED], "failed");
    add_count(text, stats.tasks[LSCHED_TASK_RUNNING], "running");
    add_count(text, run->options.slurm ? stats.tasks[LSCHED_TASK_ASSIGNED] : 0, "pending");
    add_count(text, stats.tasks[LSCHED_TASK_WAITING_RETRIEVAL], "moving");

    size_t length = width / 4 < LONGEST_BAR ? width / 4 : LONGEST_BAR;
    for (size_t i = 0; i < length; i++)
        bar[i] = (i + 1) * total <= ended * length ? '#' : '.';
    snprintf(line, LINE_SIZE, "[%s] %.900s", bar, text);
}

int64_t progress_update(struct run *run, struct progress *progress)
{
    int64_t now_ns = read_clock(CLOCK_MONOTONIC);
    char first[LINE_SIZE], second[LINE_SIZE];

    if (run->options.quiet)
        return LSCHED_NEVER;
    if (now_ns < progress->due_ns) {
        console_restore();
        return progress->due_ns - now_ns;
    }
    progress->due_ns = now_ns + REDRAW_NS;
    if (console_width() > 0) {
        describe_counts(run, now_ns, first);
        describe_wait(run, progress, second);
        console_draw(first, second);
    }
    return REDRAW_NS;
}
