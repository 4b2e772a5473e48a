#include "timeline.h"

#include "console.h"
#include "formats/json.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NS_PER_MICROSECOND = 1000
};

/* The rows of a track. Spans in one row must not overlap. */
struct rows {
    int64_t *free_from_us;
    size_t count;
};

struct timeline {
    FILE *file;
    struct rows tracks[TRACK_COUNT];
};

bool timeline_open(struct run *run)
{
    static const char *const names[TRACK_COUNT] = {"tasks", "moves"};
    const struct options *options = &run->options;

    if (options->timeline == NULL)
        return true;
    if (is_same_file(options->timeline, options->file) ||
        is_same_file(options->timeline, options->log))
        return fail("the timeline %s would replace the tasks or the log", options->timeline);

    FILE *file = fopen(options->timeline, "we");
    if (file == NULL)
        return fail("cannot open the timeline %s: %s", options->timeline, strerror(errno));
    run->timeline = allocate(1, sizeof *run->timeline);
    run->timeline->file = file;
    for (int track = 0; track < TRACK_COUNT; track++)
        fprintf(
            file,
            "%s\n{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":\"%s\"}}",
            track == 0 ? "[" : ",", track + 1, names[track]);
    return true;
}

static size_t take_row(struct rows *rows, int64_t start_us, int64_t end_us)
{
    size_t row = 0;

    while (row < rows->count && rows->free_from_us[row] > start_us)
        row++;
    if (row == rows->count)
        rows->free_from_us = make_room(rows->free_from_us, rows->count++, sizeof(int64_t));
    rows->free_from_us[row] = end_us;
    return row;
}

/* An adopted job may have begun before this run. */
static int64_t since_start_us(const struct run *run, int64_t time_ns)
{
    return time_ns > run->started_ns ? (time_ns - run->started_ns) / NS_PER_MICROSECOND : 0;
}

void timeline_add(struct run *run, const struct task *task, enum track track, int64_t start_ns,
                  int64_t end_ns, const char *outcome)
{
    if (run->timeline == NULL)
        return;

    FILE *file = run->timeline->file;
    int64_t start_us = since_start_us(run, start_ns), end_us = since_start_us(run, end_ns);
    const char *command = task_read(task, &run->request)->command;

    fprintf(file, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%zu,\"ts\":%" PRId64 ",\"dur\":%" PRId64,
            (int)track + 1, take_row(&run->timeline->tracks[track], start_us, end_us) + 1, start_us,
            end_us - start_us);
    fputs(",\"name\":", file);
    json_print_string(file, task->name != NULL ? task->name : command);
    fprintf(file, ",\"args\":{\"line\":%" PRIu32, task->line);
    if (task->index != NO_INDEX)
        fprintf(file, ",\"index\":%" PRIu32, task->index);
    fprintf(file, ",\"outcome\":\"%s\",\"command\":", outcome);
    json_print_string(file, command);
    fputs("}}", file);
}

bool timeline_close(struct run *run)
{
    struct timeline *timeline = run->timeline;

    if (timeline == NULL)
        return true;
    fputs("\n]\n", timeline->file);
    bool was_whole = !ferror(timeline->file);
    bool ok = fclose(timeline->file) == 0 && was_whole;
    if (!ok)
        say("cannot write the timeline %s: %s", run->options.timeline, strerror(errno));
    for (int track = 0; track < TRACK_COUNT; track++)
        free(timeline->tracks[track].free_from_us);
    free(timeline);
    return ok;
}
