/* A status for people. */
#include "status/view.h"

#include "console.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_EXPLAINED = 5,
    MOST_LISTED = 25,
    MOST_SKIPPED_LISTED = 3,
    EXCERPT_SIZE = 120
};

/* One line, with whatever came from users made harmless. */
PRINTF_LIKE(1) static void print_line(const char *format, ...)
{
    va_list arguments;
    size_t length;
    char *text;
    FILE *draft = open_text(&text, &length);

    va_start(arguments, format);
    vfprintf(draft, format, arguments);
    va_end(arguments);
    close_text(draft);
    print_safely(stdout, text);
    putchar('\n');
    free(text);
}

static struct phrase title_at(const struct view *view, size_t position)
{
    return title_of(view->survey->run, &view->survey->run->file.tasks[position]);
}

static const char *shorten(const struct view *view, const struct path *path)
{
    return shorten_path(path->text, view->survey->run->origin.text);
}

static void print_life(const struct view *view)
{
    const struct survey *survey = view->survey;
    const struct picture *picture = &survey->picture;
    struct path log = path_of("%s%s%s", survey->run->options.status,
                              survey->file.text[0] ? ", for " : "", shorten(view, &survey->file));

    if (survey->life == LIFE_ALIVE)
        print_line("%s: %s, started %s ago as process %" PRId64 " on %s", log.text,
                   picture->activity, describe_age(view->now_ns - picture->started_ns).text,
                   picture->process, picture->host);
    else if (survey->life == LIFE_GONE)
        print_line("%s: the run was cut off, and last heard of %s ago. %s", log.text,
                   describe_age(view->now_ns - picture->taken_ns).text,
                   picture->is_on_slurm ? "Its jobs may go on; --resume adopts them."
                                        : "--resume finishes it.");
    else if (survey->life == LIFE_UNKNOWN)
        print_line("%s: a run is starting, or has left no news that can be read", log.text);
    else
        print_line("%s: the run has ended", log.text);
}

static void print_counts(const struct view *view)
{
    size_t total = 0;

    for (size_t i = 0; i < STANDING_COUNT; i++)
        total += view->standings[i];
    printf("%zu task%s: ", total, plural(total));
    for (size_t i = 0; i < STANDING_COUNT; i++) {
        if (i == 0 || view->standings[i] > 0)
            printf("%s%zu %s", i > 0 ? ", " : "", view->standings[i],
                   standing_name((enum standing)i));
    }
    putchar('\n');
    if (view->survey->has_only_log)
        print_line(
            "This is what the log has. To count the tasks that never ran, give their file too.");
}

static struct phrase describe_running(const struct view *view, const struct sighting *sighting)
{
    struct phrase phrase;
    bool is_job = view->survey->picture.is_on_slurm && sighting->job[0] != '\0';

    snprintf(phrase.text, sizeof phrase.text, "%.20s%s%.200s%s%.48s%s",
             describe_age(view->now_ns - sighting->started_ns).text,
             sighting->node[0] ? " on " : "", sighting->node, is_job ? ", in job " : "",
             is_job ? sighting->job : "", sighting->is_moving ? "; its files are moving" : "");
    return phrase;
}

static void print_output(const struct view *view, size_t position, const char *lead)
{
    struct output_files files = find_output(view->survey, position);
    const char *out = shorten(view, &files.out), *err = shorten(view, &files.err);

    if (*out || *err)
        print_line("%s%s%s%s", lead, out, *out && *err ? "  " : "", err);
}

/* Mostly the cause of a failure, which spares opening each file. */
static void print_last_words(const struct view *view, size_t position)
{
    struct output_files files = find_output(view->survey, position);
    FILE *file = fopen(files.err.text[0] != '\0' ? files.err.text : files.out.text, "re");
    char tail[4 * EXCERPT_SIZE], excerpt[EXCERPT_SIZE];

    if (file == NULL)
        return;
    fseek(file, 1 - (long)sizeof tail, SEEK_END); /* A shorter file is read whole. */

    size_t end = fread(tail, 1, sizeof tail - 1, file), start;
    fclose(file);
    while (end > 0 && isspace((unsigned char)tail[end - 1]))
        end--;
    for (start = end; start > 0 && strchr("\r\n", tail[start - 1]) == NULL;)
        start--;
    tail[end] = '\0';

    bool is_cut = start + copy_printable(excerpt, sizeof excerpt, tail + start) < end;
    if (start < end)
        printf("      > %s%s\n", excerpt, is_cut ? "..." : "");
}

static struct phrase describe_listed(const struct view *view, enum standing standing,
                                     size_t position)
{
    struct phrase phrase;

    if (standing == STANDING_RUNNING)
        return describe_running(view, sighting_of(view->survey, position));
    if (standing == STANDING_FAILED)
        return describe_end(view->survey, position);
    snprintf(phrase.text, sizeof phrase.text, "it needed %.400s",
             describe_obstacle(view->survey, position).text);
    return phrase;
}

static void print_list(const struct view *view, enum standing standing, const char *heading,
                       size_t most)
{
    size_t total = view->standings[standing], listed = 0;

    if (total > 0)
        printf("\n%s:\n", heading);
    for (size_t i = 0; i < view->count && listed < most; i++) {
        size_t position = view->positions[i];
        if (standing_of(view->survey, position) != standing)
            continue;
        listed++;
        print_line("  %s: %s", title_at(view, position).text,
                   describe_listed(view, standing, position).text);
        if (standing == STANDING_FAILED)
            print_last_words(view, position);
        print_output(view, position, "      ");
    }
    if (total > listed)
        printf("  and %zu more%s\n", total - listed,
               standing != STANDING_SKIPPED ? "; --json lists all" : "");
}

static void print_waiters(const struct view *view)
{
    if (view->standings[STANDING_WAITING] > 0)
        printf("\nWaiting:\n");
    for (const struct waiters *each = view->waiters;
         each < view->waiters + MOST_REASONS && each->count > 0; each++)
        print_line("  %zu for %s%s %s", each->count, each->reason,
                   each->count > 1 ? "; the first is" : ":", title_at(view, each->first).text);
}

static void print_last_attempt(const struct view *view, size_t position)
{
    const struct log_entry *last = &view->survey->last[position];
    char *start = log_entry_text(last, COLUMN_START), *job = log_entry_text(last, COLUMN_JOB);
    double peak = log_entry_number(last, COLUMN_PEAK_MEMORY, 0);
    char size[LSCHED_FORMAT_SIZE];

    print_line("  attempt %u: %s", (unsigned)last->attempt,
               describe_end(view->survey, position).text);
    print_line("      it ran for %.3f s from %s%s%s", log_entry_number(last, COLUMN_SECONDS, 0),
               start, job[0] && !strchr(job, ':') ? ", in job " : "", strchr(job, ':') ? "" : job);
    if (peak > 0)
        print_line("      it took %s of memory and %.3f s of CPU time",
                   lsched_format_size((int64_t)peak, size, sizeof size),
                   log_entry_number(last, COLUMN_CPU_SECONDS, 0));
    free(start);
    free(job);
}

static void explain(const struct view *view, size_t position)
{
    const struct survey *survey = view->survey;
    const struct task *task = &survey->run->file.tasks[position];
    enum standing standing = standing_of(survey, position);
    struct phrase detail = standing == STANDING_RUNNING
                               ? describe_running(view, sighting_of(survey, position))
                               : describe_obstacle(survey, position);
    const char *link = standing == STANDING_RUNNING || standing == STANDING_WAITING ? " for "
                       : standing == STANDING_UNFINISHED                            ? "; it needs "
                                                         : ", as it needed ";

    putchar('\n');
    print_line("%s: %s%s%s", title_at(view, position).text, standing_name(standing),
               detail.text[0] ? link : "", detail.text);
    print_line("  %s", task->text);
    if (survey->last[position].start != NULL)
        print_last_attempt(view, position);
    if (standing == STANDING_FAILED)
        print_last_words(view, position);
    print_output(view, position, "  output: ");
}

void print_as_text(const struct view *view)
{
    print_life(view);
    if (view->survey->run->options.task != NULL && view->count <= MOST_EXPLAINED) {
        for (size_t i = 0; i < view->count; i++)
            explain(view, view->positions[i]);
        return;
    }
    print_counts(view);
    print_list(view, STANDING_RUNNING, "Running", MOST_LISTED);
    print_list(view, STANDING_FAILED, "Failed", MOST_LISTED);
    print_list(view, STANDING_SKIPPED, "Skipped", MOST_SKIPPED_LISTED);
    print_waiters(view);
}
