/* A status for programs. The manual lists the members; none may go or change its meaning. */
#include "status/view.h"

#include "formats/json.h"

#include <inttypes.h>
#include <stdlib.h>

/* Empty text is null. */
static void print_text(const char *name, const char *text)
{
    printf(", \"%s\": ", name);
    json_print_string(stdout, text != NULL && text[0] != '\0' ? text : NULL);
}

/* So is a negative number. */
static void print_number(const char *name, double number)
{
    if (number >= 0)
        printf(", \"%s\": %.15g", name, number);
    else
        printf(", \"%s\": null", name);
}

static void print_column(const char *name, const struct log_entry *entry, enum column column)
{
    char *text = log_entry_text(entry, column);

    print_text(name, text);
    free(text);
}

static void print_last_attempt(const struct survey *survey, size_t position)
{
    const struct log_entry *last = &survey->last[position];

    if (last->start == NULL) {
        fputs(", \"last_attempt\": null", stdout);
        return;
    }
    printf(", \"last_attempt\": {\"attempt\": %" PRIu32, last->attempt);
    print_column("outcome", last, COLUMN_OUTCOME);
    print_text("message", describe_end(survey, position).text);
    print_number("exit", log_entry_number(last, COLUMN_EXIT, -1));
    print_number("signal", log_entry_number(last, COLUMN_SIGNAL, -1));
    print_column("start", last, COLUMN_START);
    print_number("seconds", log_entry_number(last, COLUMN_SECONDS, -1));
    print_column("job", last, COLUMN_JOB);
    print_number("memory", log_entry_number(last, COLUMN_MEMORY, -1));
    print_number("peak_memory", log_entry_number(last, COLUMN_PEAK_MEMORY, -1));
    print_number("cpu_seconds", log_entry_number(last, COLUMN_CPU_SECONDS, -1));
    putchar('}');
}

static void print_task(const struct view *view, size_t position)
{
    const struct survey *survey = view->survey;
    const struct task *task = &survey->run->file.tasks[position];
    const struct sighting *sighting = sighting_of(survey, position);
    struct output_files files = find_output(survey, position);
    int64_t age_ms =
        sighting != NULL ? (view->now_ns - sighting->started_ns) / LSCHED_MILLISECOND : 0;

    printf("{\"key\": \"%s\", \"line\": %" PRIu32, key_to_text(task->key).text, task->line);
    print_number("index", task->index != NO_INDEX ? (double)task->index : -1);
    print_text("name", task->name);
    print_text("command", task_read(task, &survey->run->request)->command);
    print_text("state", standing_name(standing_of(survey, position)));
    print_text("reason", describe_obstacle(survey, position).text);
    print_number("seconds", sighting == NULL ? -1 : age_ms > 0 ? (double)age_ms / 1000 : 0);
    print_text("node", sighting != NULL ? sighting->node : NULL);
    print_text("job", sighting != NULL ? sighting->job : NULL);
    print_text("output", files.out.text);
    print_text("error", files.err.text);
    print_last_attempt(survey, position);
    putchar('}');
}

/* STANDING_COUNT stands for any. */
static void print_tasks(const struct view *view, const char *name, enum standing standing)
{
    const char *separator = "";

    printf(",\n \"%s\": [", name);
    for (size_t i = 0; i < view->count; i++) {
        if (standing != STANDING_COUNT && standing_of(view->survey, view->positions[i]) != standing)
            continue;
        printf("%s\n  ", separator);
        print_task(view, view->positions[i]);
        separator = ",";
    }
    putchar(']');
}

static void print_waiters(const struct view *view)
{
    fputs(",\n \"waiting\": [", stdout);
    for (size_t i = 0; i < MOST_REASONS && view->waiters[i].count > 0; i++) {
        printf("%s\n  {\"count\": %zu", i > 0 ? "," : "", view->waiters[i].count);
        print_text("reason", view->waiters[i].reason);
        fputs(", \"first\": ", stdout);
        print_task(view, view->waiters[i].first);
        putchar('}');
    }
    putchar(']');
}

void print_as_json(const struct view *view)
{
    static const char *const lives[] = {
        [LIFE_ENDED] = "ended", [LIFE_GONE] = "cut off", [LIFE_UNKNOWN] = "unknown"};
    const struct survey *survey = view->survey;
    bool is_alive = survey->life == LIFE_ALIVE;

    fputs("{\"run\": ", stdout);
    json_print_string(stdout, is_alive ? survey->picture.activity : lives[survey->life]);
    print_text("host", is_alive ? survey->picture.host : NULL);
    print_number("process", is_alive ? (double)survey->picture.process : -1);
    print_text("file", survey->file.text);
    fputs(",\n \"counts\": {", stdout);
    for (size_t i = 0; i < STANDING_COUNT; i++)
        printf("%s\"%s\": %zu", i > 0 ? ", " : "", standing_name((enum standing)i),
               view->standings[i]);
    putchar('}');
    print_tasks(view, "running", STANDING_RUNNING);
    print_tasks(view, "failed", STANDING_FAILED);
    print_waiters(view);
    if (survey->run->options.task != NULL)
        print_tasks(view, "tasks", STANDING_COUNT);
    fputs("}\n", stdout);
}
