#include "progress.h"

#include "console.h"
#include "flight.h"
#include "words.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define REDRAW_NS (200 * LSCHED_MILLISECOND)

enum {
    LONGEST_BAR = 30,
    LINE_SIZE = 2 * LSCHED_MESSAGE_SIZE
};

static const struct task *find_first_waiting(const struct run *run, struct progress *progress)
{
    while (progress->first_open < run->file.count &&
           run->states[progress->first_open].fate != FATE_OPEN)
        progress->first_open++;
    for (size_t i = progress->first_open; i < run->file.count; i++) {
        const struct task_state *state = &run->states[i];
        if (state->fate == FATE_OPEN &&
            (state->flight == NULL || state->flight->phase == PHASE_PENDING))
            return &run->file.tasks[i];
    }
    return NULL;
}

static void describe_first_wait(struct run *run, struct progress *progress, char line[LINE_SIZE])
{
    const struct task *task = find_first_waiting(run, progress);

    line[0] = '\0';
    if (run->stopping || run->draining)
        snprintf(line, LINE_SIZE, run->stopping ? "stopping" : "nothing more starts");
    else if (task != NULL)
        snprintf(line, LINE_SIZE, "waiting: task %s for %s",
                 task_label(&(struct task){.line = task->line, .index = task->index}).text,
                 describe_wait(run, task).text);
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

    if (have_run == 0 || run->stopping || run->draining)
        return;

    double each = (double)(now_ns - run->started_ns) / LSCHED_SECOND / (double)have_run;
    double seconds = each * (double)run->fates[FATE_OPEN] + 1;
    if (seconds < 1e9)
        snprintf(text + used, LINE_SIZE - used, ", %s left",
                 lsched_format_duration((int64_t)seconds * LSCHED_SECOND, left, sizeof left));
}

static void describe_counts(const struct run *run, int64_t now_ns, char text[LINE_SIZE])
{
    snprintf(text, LINE_SIZE, "%zu/%zu done", run->file.count - run->fates[FATE_OPEN],
             run->file.count);
    add_time_left(text, run, now_ns);
    add_count(text, run->fates[FATE_FAILED], "failed");
    add_count(text, run->phases[PHASE_RUNNING], "running");
    add_count(text, run->options.slurm ? run->phases[PHASE_PENDING] : 0, "pending");
    add_count(text, run->phases[PHASE_MOVING], "moving");
}

static void draw(struct run *run, struct progress *progress, int64_t now_ns, size_t width)
{
    size_t total = run->file.count, ended = total - run->fates[FATE_OPEN];
    size_t length = width / 4 < LONGEST_BAR ? width / 4 : LONGEST_BAR;
    char counts[LINE_SIZE], first[LINE_SIZE], second[LINE_SIZE], bar[LONGEST_BAR + 1] = "";

    for (size_t i = 0; i < length; i++)
        bar[i] = (i + 1) * total <= ended * length ? '#' : '.';
    describe_counts(run, now_ns, counts);
    snprintf(first, sizeof first, "[%s] %.900s", bar, counts);
    describe_first_wait(run, progress, second);
    console_draw(first, second);
}

static int64_t print_if_due(const struct run *run, struct progress *progress, int64_t now_ns)
{
    int64_t period_ns = run->options.progress_ns;
    char counts[LINE_SIZE];

    if (period_ns == 0)
        return LSCHED_NEVER;
    if (now_ns >= run->started_ns + progress->printed_ns + period_ns) {
        progress->printed_ns = now_ns - run->started_ns;
        describe_counts(run, now_ns, counts);
        if (run->options.quiet || console_width() == 0)
            say("after %s: %s", describe_age(progress->printed_ns).text, counts);
    }
    return run->started_ns + progress->printed_ns + period_ns - now_ns;
}

int64_t progress_update(struct run *run, struct progress *progress)
{
    int64_t now_ns = read_clock(CLOCK_MONOTONIC), timeout_ns = print_if_due(run, progress, now_ns);

    if (run->options.quiet)
        return timeout_ns;
    if (now_ns < progress->due_ns) {
        console_restore();
    } else {
        size_t width = console_width();
        progress->due_ns = now_ns + REDRAW_NS;
        if (width > 0)
            draw(run, progress, now_ns, width);
    }
    return progress->due_ns - now_ns < timeout_ns ? progress->due_ns - now_ns : timeout_ns;
}
