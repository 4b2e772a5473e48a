#include "status/survey.h"

#include "console.h"
#include "history.h"
#include "input.h"
#include "output.h"
#include "stages.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct entries {
    struct log_entry *items;
    size_t count;
};

static void add_entry(void *context, const struct log_entry *entry)
{
    struct entries *entries = context;

    entries->items = make_room(entries->items, entries->count, sizeof *entry);
    entries->items[entries->count++] = *entry;
}

static int compare_keys(struct task_key a, struct task_key b)
{
    return a.hash != b.hash ? compare(a.hash, b.hash) : compare(a.occurrence, b.occurrence);
}

static int by_key_and_attempt(const void *a, const void *b)
{
    const struct log_entry *first = a, *second = b;
    int order = compare_keys(first->key, second->key);

    return order != 0 ? order : compare(first->attempt, second->attempt);
}

static int by_line(const void *a, const void *b)
{
    const struct task *first = a, *second = b;

    return first->line != second->line ? compare(first->line, second->line)
                                       : compare(first->index, second->index);
}

static int by_key(const void *a, const void *b)
{
    return compare_keys((*(struct task *const *)a)->key, (*(struct task *const *)b)->key);
}

/* Its text goes into `texts`, and its `text` is left to the caller. */
static struct task task_from_entry(const struct log_entry *entry, FILE *texts)
{
    char *whole = log_entry_text(entry, COLUMN_COMMAND), *name = log_entry_text(entry, COLUMN_NAME);
    double line = log_entry_number(entry, COLUMN_LINE, 0);
    const char *command = whole;
    struct task task = {.name = name[0] != '\0' ? duplicate(name) : NULL,
                        .key = entry->key,
                        .line = line > 0 && line < UINT32_MAX ? (uint32_t)line : 0,
                        .index = log_take_index(&command)};

    fputs(command[0] == '-' ? "-- " : "", texts);
    put_text(texts, command);
    free(whole);
    free(name);
    return task;
}

static void make_tasks_from_log(struct survey *survey, struct entries *entries)
{
    struct task_file *file = &survey->run->file;
    struct fields texts = {0};
    FILE *out = open_text(&texts.bytes, &texts.length);

    if (entries->count > 0)
        qsort(entries->items, entries->count, sizeof *entries->items, by_key_and_attempt);
    task_file_free(file);
    *file = (struct task_file){.tasks = allocate(entries->count, sizeof *file->tasks),
                               .by_key = allocate(entries->count, sizeof *file->by_key)};
    for (size_t i = 0; i < entries->count; i++) {
        if (i + 1 == entries->count ||
            compare_keys(entries->items[i].key, entries->items[i + 1].key))
            file->tasks[file->count++] = task_from_entry(&entries->items[i], out);
    }
    close_text(out);
    free(survey->task_bytes);
    survey->task_bytes = texts.bytes;
    for (size_t i = 0; i < file->count; i++) {
        file->tasks[i].text = take_text(&texts);
        file->by_key[i] = &file->tasks[i];
    }
    qsort(file->tasks, file->count, sizeof *file->tasks, by_line);
    qsort(file->by_key, file->count, sizeof *file->by_key, by_key);
    survey->run->states = allocate(file->count, sizeof *survey->run->states);
    survey->run->fates[FATE_OPEN] = file->count;
    survey->has_only_log = true;
}

static bool try_tasks_in(struct survey *survey, const char *path)
{
    struct problem problem;
    size_t length;

    survey->task_bytes = read_file(path, &length);
    return survey->task_bytes != NULL &&
           parse_tasks(survey->run, survey->task_bytes, length, &problem);
}

/* The run's own copy is best, as the file may have been edited since. */
static bool find_tasks(struct survey *survey, const struct footnote *footnote,
                       struct entries *entries)
{
    struct run *run = survey->run;
    bool has_picture = survey->life == LIFE_ALIVE || survey->life == LIFE_GONE;

    survey->file = footnote->file;
    if (run->options.file != NULL && survey->life != LIFE_ALIVE) {
        survey->file = path_of("%s", run->options.file);
        return read_tasks(run, &survey->task_bytes);
    }
    if (try_tasks_in(survey,
                     has_picture ? tasks_copy_path(run->workspace.text).text : footnote->file.text))
        return true;
    make_tasks_from_log(survey, entries);
    survey->file.text[0] = '\0';
    if (footnote->task_count > run->file.count)
        survey->unrecorded = footnote->task_count - run->file.count;
    return true;
}

static bool has_outcome(const struct log_entry *entry, uint32_t outcome)
{
    char *text = log_entry_text(entry, COLUMN_OUTCOME);
    bool is_so = strcasecmp(text, lsched_job_outcome_name(outcome)) == 0;

    free(text);
    return is_so;
}

/* A live run knows best, as it may be repeating what the log has as done. A cancel that was not
 * ours is noted among the failures. */
static void settle_fates(struct survey *survey)
{
    struct run *run = survey->run;

    for (size_t i = 0; i < run->file.count; i++) {
        const struct log_entry *last = &survey->last[i];
        int sign = survey->life == LIFE_ALIVE ? survey->picture.signs[i] - SIGN_FATE : 0;
        if (survey->life == LIFE_ALIVE)
            set_fate(run, &run->file.tasks[i],
                     sign > 0 && sign < FATE_COUNT ? (enum fate)sign : FATE_OPEN);
        else if (last->start != NULL && !last->succeeded &&
                 (!has_outcome(last, LSCHED_OUTCOME_CANCELLED) || failure_of(survey, i) != NULL))
            set_fate(run, &run->file.tasks[i], FATE_FAILED);
    }
    stages_begin(run, false);
}

static int by_attempt(const void *a, const void *b)
{
    return strcmp(((const struct failure *)a)->attempt, ((const struct failure *)b)->attempt);
}

static void read_failures(struct survey *survey, const char *log)
{
    struct fields *index = &survey->failure_index;

    for (*index = read_fields(failure_index_path(log).text); has_field(index);) {
        survey->failures =
            make_room(survey->failures, survey->failure_count, sizeof *survey->failures);

        struct failure *failure = &survey->failures[survey->failure_count++];
        failure->attempt = take_text(index);
        failure->message = take_text(index);
        failure->out = take_text(index);
        failure->err = take_text(index);
    }
    if (survey->failure_count > 0)
        qsort(survey->failures, survey->failure_count, sizeof *survey->failures, by_attempt);
}

static enum life look_for_life(struct survey *survey)
{
    const char *workspace = survey->run->workspace.text;

    if (!picture_read(workspace, &survey->picture))
        return access(workspace, F_OK) == 0 ? LIFE_UNKNOWN : LIFE_ENDED;
    return picture_is_of_live_run(workspace, &survey->picture) ? LIFE_ALIVE : LIFE_GONE;
}

/* The snapshot is read first, so that the log has a record for all that it shows as ended. */
bool survey_take(struct survey *survey, struct run *run)
{
    const char *log = run->options.status;
    struct footnote footnote = footnote_read(log);
    struct entries entries = {0};
    struct log_shape shape;
    struct problem problem;
    struct path true_log;
    size_t length;

    *survey = (struct survey){.run = run};
    if (realpath(log, true_log.text) == NULL)
        return fail("cannot read the log %s: %s", log, strerror(errno));
    run->workspace = path_of("%s.state", true_log.text);
    run->output_folder = footnote.output_folder;
    run->options.resume = true;
    run->options.by_command |= footnote.by_command;
    survey->life = look_for_life(survey);
    survey->log_bytes = read_file(log, &length);
    if (survey->log_bytes == NULL)
        return fail("cannot read the log %s: %s", log, strerror(errno));

    bool ok = (log_parse(survey->log_bytes, length, add_entry, &entries, &shape, &problem) ||
               report_problem(log, &problem)) &&
              find_tasks(survey, &footnote, &entries);
    free(entries.items);
    if (!ok)
        return false;

    /* The run has ended, or another has begun, while we were reading. */
    if (survey->life == LIFE_ALIVE &&
        (survey->has_only_log || strlen(survey->picture.signs) != run->file.count))
        survey->life = LIFE_UNKNOWN;
    survey->last = allocate(run->file.count, sizeof *survey->last);
    history_read(run, survey->log_bytes, length, survey->last, &shape, &problem);
    read_failures(survey, true_log.text);
    settle_fates(survey);
    return true;
}

void survey_free(struct survey *survey)
{
    stages_destroy(survey->run->stages);
    task_file_free(&survey->run->file);
    free(survey->run->states);
    picture_free(&survey->picture);
    free(survey->last);
    free(survey->log_bytes);
    free(survey->task_bytes);
    free(survey->failure_index.bytes);
    free(survey->failures);
}

const char *standing_name(enum standing standing)
{
    static const char *const names[STANDING_COUNT] = {
        [STANDING_SUCCEEDED] = "succeeded",   [STANDING_FAILED] = "failed",
        [STANDING_CANCELLED] = "cancelled",   [STANDING_SKIPPED] = "skipped",
        [STANDING_NOT_NEEDED] = "not needed", [STANDING_RUNNING] = "running",
        [STANDING_WAITING] = "waiting",       [STANDING_UNFINISHED] = "unfinished"};

    return names[standing];
}

enum standing standing_of(const struct survey *survey, size_t position)
{
    static const enum standing standings[FATE_COUNT] = {
        [FATE_DONE_BEFORE] = STANDING_SUCCEEDED, [FATE_SUCCEEDED] = STANDING_SUCCEEDED,
        [FATE_FAILED] = STANDING_FAILED,         [FATE_CANCELLED] = STANDING_CANCELLED,
        [FATE_SKIPPED] = STANDING_SKIPPED,       [FATE_NOT_NEEDED] = STANDING_NOT_NEEDED};
    enum fate fate = survey->run->states[position].fate;

    if (fate != FATE_OPEN)
        return standings[fate];
    if (survey->life == LIFE_ALIVE)
        return sighting_of(survey, position) != NULL ? STANDING_RUNNING : STANDING_WAITING;
    return survey->last[position].start != NULL && !survey->last[position].succeeded
               ? STANDING_CANCELLED
               : STANDING_UNFINISHED;
}

size_t reason_of(const struct survey *survey, size_t position)
{
    return (size_t)(survey->picture.signs[position] - SIGN_REASON) % MOST_REASONS;
}

static int position_against_sighting(const void *position, const void *sighting)
{
    return compare(*(const size_t *)position, ((const struct sighting *)sighting)->position);
}

const struct sighting *sighting_of(const struct survey *survey, size_t position)
{
    const struct picture *picture = &survey->picture;

    if (survey->life != LIFE_ALIVE || picture->sighting_count == 0)
        return NULL;
    return bsearch(&position, picture->sightings, picture->sighting_count,
                   sizeof *picture->sightings, position_against_sighting);
}

const struct failure *failure_of(const struct survey *survey, size_t position)
{
    const struct log_entry *last = &survey->last[position];

    if (last->start == NULL || last->succeeded || survey->failure_count == 0)
        return NULL;

    struct path attempt = path_of("%s.%u", key_to_text(last->key).text, (unsigned)last->attempt);
    return bsearch(&(struct failure){.attempt = attempt.text}, survey->failures,
                   survey->failure_count, sizeof *survey->failures, by_attempt);
}
