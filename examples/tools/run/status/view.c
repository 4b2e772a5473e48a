#include "status/view.h"

#include "stages.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_wanted(const struct task *task, const char *wanted)
{
    struct task unnamed = {.line = task->line, .index = task->index};
    struct task whole_line = {.line = task->line, .index = NO_INDEX};
    struct task on_any_line = {.name = task->name, .line = task->line, .index = task->index};

    return wanted == NULL || (task->name != NULL && strcmp(task->name, wanted) == 0) ||
           strcmp(task_label(task).text, wanted) == 0 ||
           strcmp(task_label(&on_any_line).text, wanted) == 0 ||
           strcmp(task_label(&unnamed).text, wanted) == 0 ||
           strcmp(task_label(&whole_line).text, wanted) == 0 ||
           strcmp(key_to_text(task->key).text, wanted) == 0;
}

static int by_count(const void *a, const void *b)
{
    const struct waiters *first = a, *second = b;

    return first->count != second->count ? compare(second->count, first->count)
                                         : compare(first->first, second->first);
}

void view_open(struct view *view, const struct survey *survey, const char *wanted)
{
    const struct task_file *file = &survey->run->file;

    *view = (struct view){.survey = survey,
                          .positions = allocate(file->count, sizeof *view->positions),
                          .now_ns = read_clock(CLOCK_REALTIME)};
    for (size_t i = 0; i < file->count; i++) {
        if (!is_wanted(&file->tasks[i], wanted))
            continue;

        enum standing standing = standing_of(survey, i);
        view->positions[view->count++] = i;
        view->standings[standing]++;
        if (standing != STANDING_WAITING)
            continue;

        struct waiters *waiters = &view->waiters[reason_of(survey, i)];
        if (waiters->count++ == 0)
            *waiters = (struct waiters){survey->picture.reasons[reason_of(survey, i)], 1, i};
    }
    view->standings[STANDING_UNFINISHED] += wanted == NULL ? survey->unrecorded : 0;
    qsort(view->waiters, MOST_REASONS, sizeof *view->waiters, by_count);
}

struct phrase describe_end(const struct survey *survey, size_t position)
{
    const struct log_entry *last = &survey->last[position];
    const struct failure *failure = failure_of(survey, position);
    double status = log_entry_number(last, COLUMN_EXIT, -1);
    char *outcome = log_entry_text(last, COLUMN_OUTCOME);
    struct phrase phrase;

    if (failure != NULL)
        snprintf(phrase.text, sizeof phrase.text, "%s", failure->message);
    else if (strcmp(outcome, lsched_job_outcome_name(LSCHED_OUTCOME_FAILED)) == 0 && status >= 0)
        snprintf(phrase.text, sizeof phrase.text, "exited with status %.0f", status);
    else if (strcmp(outcome, lsched_job_outcome_name(LSCHED_OUTCOME_KILLED)) == 0)
        snprintf(phrase.text, sizeof phrase.text, "killed by signal %.0f",
                 log_entry_number(last, COLUMN_SIGNAL, 0));
    else
        snprintf(phrase.text, sizeof phrase.text, "%s", outcome);
    free(outcome);
    return phrase;
}

struct phrase describe_obstacle(const struct survey *survey, size_t position)
{
    const struct run *run = survey->run;
    enum standing standing = standing_of(survey, position);
    const struct dependency *obstacle = stages_obstacle(run, &run->file.tasks[position]);
    struct phrase phrase = {""};

    if (obstacle != NULL && standing >= STANDING_SKIPPED && standing != STANDING_RUNNING)
        return describe_dependency(run, obstacle);
    if (standing == STANDING_WAITING)
        snprintf(phrase.text, sizeof phrase.text, "%s",
                 survey->picture.reasons[reason_of(survey, position)]);
    return phrase;
}

static struct path if_it_exists(struct path path)
{
    return access(path.text, F_OK) == 0 ? path : (struct path){""};
}

struct output_files find_output(const struct survey *survey, size_t position)
{
    const struct sighting *sighting = sighting_of(survey, position);
    const struct failure *failure = failure_of(survey, position);
    const struct run *run = survey->run;
    const struct task *task = &run->file.tasks[position];

    if (sighting != NULL)
        return (struct output_files){path_of("%s", sighting->out), path_of("%s", sighting->err)};
    if (failure != NULL)
        return (struct output_files){path_of("%s", failure->out), path_of("%s", failure->err)};
    if (run->output_folder.text[0] == '\0' || !survey->last[position].succeeded)
        return (struct output_files){{""}, {""}};
    return (struct output_files){if_it_exists(output_path(run, task, STDOUT_FILENO)),
                                 if_it_exists(output_path(run, task, STDERR_FILENO))};
}
