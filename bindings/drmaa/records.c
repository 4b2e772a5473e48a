#include "records.h"

#include "request.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct record *records_add(struct records *records)
{
    if (records->count == records->capacity) {
        size_t capacity = 2 * records->capacity + 64;
        struct record **all = realloc(records->all, capacity * sizeof *all);
        if (all == NULL)
            return NULL;
        records->all = all;
        records->capacity = capacity;
    }

    struct record *record = calloc(1, sizeof *record);
    if (record != NULL) {
        records->all[records->count++] = record;
        record->number = records->count;
    }
    return record;
}

void records_drop_last(struct records *records)
{
    struct record *record = records->all[--records->count];

    request_free(record->request);
    free(record->message);
    free(record->node);
    free(record->directory);
    free(record->input);
    free(record);
}

struct record *records_get(const struct records *records, uint64_t number)
{
    return number >= 1 && number <= records->count ? records->all[number - 1] : NULL;
}

/* The tree's keys are the records' `id` fields. */
static int compare_ids(const void *a, const void *b)
{
    return strcmp(a, b);
}

struct record *records_find(const struct records *records, const char *id)
{
    char **key = tfind(id, &records->by_id, compare_ids);

    return key != NULL ? (void *)(*key - offsetof(struct record, id)) : NULL;
}

bool records_index(struct records *records, struct record *record)
{
    tdelete(record->id, &records->by_id, compare_ids); /* Slurm may give an id out again. */
    return tsearch(record->id, &records->by_id, compare_ids) != NULL;
}

void records_unindex(struct records *records, const struct record *record)
{
    if (records_find(records, record->id) == record)
        tdelete(record->id, &records->by_id, compare_ids);
}

static void queue_if_ended(struct records *records, struct record *record)
{
    if (!record->is_own || record->outcome == 0)
        return;
    *(records->first_ended == NULL ? &records->first_ended : &records->last_ended->next_ended) =
        record;
    records->last_ended = record;
}

void records_own(struct records *records, struct record *record)
{
    record->is_own = true;
    records->unreaped++;
    queue_if_ended(records, record);
}

void records_disown_all(struct records *records)
{
    for (size_t i = 0; i < records->count; i++)
        records->all[i]->is_own = false;
    records->first_ended = NULL;
    records->unreaped = 0;
}

void records_note_cancel(struct records *records, struct record *record)
{
    records->dying += !record->is_cancelled;
    record->is_cancelled = true;
}

void records_reap(struct records *records, struct record *record)
{
    records->unreaped -= record->is_own && !record->is_reaped;
    record->is_reaped = true;
}

struct record *records_first_ended(struct records *records)
{
    while (records->first_ended != NULL && records->first_ended->is_reaped)
        records->first_ended = records->first_ended->next_ended;
    return records->first_ended;
}

/* Without memory the words are lost, and nothing else. */
static void set_text(char **place, const char *text)
{
    free(*place);
    *place = strdup(text);
}

const char *record_message(const struct record *record)
{
    return record->message != NULL ? record->message : "no reason is known";
}

static void take_answer(struct record *record, const lsched_job_update *update)
{
    uint32_t action = update->answer == LSCHED_ANSWER_DONE ? record->action : 0;

    if (action == LSCHED_ACTION_HOLD || action == LSCHED_ACTION_RELEASE)
        record->is_held = action == LSCHED_ACTION_HOLD;
    if (action == LSCHED_ACTION_SUSPEND || action == LSCHED_ACTION_RESUME)
        record->is_suspended = action == LSCHED_ACTION_SUSPEND;
    if (record->reply != NULL) {
        record->reply->answer = update->answer;
        snprintf(record->reply->message, sizeof record->reply->message, "%.199s", update->message);
    }
    record->action = 0;
    record->reply = NULL;
}

static void take_end(struct records *records, struct record *record,
                     const lsched_job_update *update)
{
    record->outcome = update->outcome;
    record->exit_code = update->exit_code;
    record->signal = update->signal;
    record->run_time_ns = update->run_time_ns;
    record->cpu_time_ns = update->cpu_time_ns;
    record->peak_memory_bytes = update->peak_memory_bytes;
    record->ended =
        record->started != 0 ? record->started + update->run_time_ns / LSCHED_SECOND : time(NULL);
    request_free(record->request);
    record->request = NULL;
    free(record->directory);
    free(record->input);
    record->directory = record->input = NULL;
    records->dying -= record->is_cancelled;
    queue_if_ended(records, record);
}

static void write_log(FILE *log, const struct record *record, const char *message)
{
    char stamp[32];
    struct tm now;

    strftime(stamp, sizeof stamp, "%FT%T", localtime_r(&(time_t){time(NULL)}, &now));
    fprintf(log, "%s %s: %s\n", stamp,
            record == NULL          ? "warning"
            : record->id[0] != '\0' ? record->id
                                    : "a new job",
            message);
    fflush(log);
}

/* To a backend, the shell that could not open the input is a command that was killed. */
static const lsched_job_update *
interpret(const struct record *record, const lsched_job_update *update, lsched_job_update *storage)
{
    if (update->kind != LSCHED_UPDATE_ENDED || update->outcome != LSCHED_OUTCOME_KILLED ||
        update->signal != SIGNAL_OF_NO_INPUT)
        return update;
    *storage = *update;
    storage->outcome = LSCHED_OUTCOME_NOT_STARTED;
    storage->signal = 0;
    if (record != NULL && record->input != NULL)
        snprintf(storage->message, sizeof storage->message,
                 "its input file \"%.300s\" cannot be opened", record->input);
    else
        snprintf(storage->message, sizeof storage->message, "its input file cannot be opened");
    return storage;
}

void records_update(struct records *records, struct record *record, const lsched_job_update *update)
{
    lsched_job_update storage;

    update = interpret(record, update, &storage);
    if (record != NULL && record->id[0] == '\0')
        memcpy(record->id, update->native_id, sizeof record->id);
    if (records->log != NULL)
        write_log(records->log, record, update->message);
    if (record == NULL)
        return;
    if (update->kind == LSCHED_UPDATE_ANSWER) {
        take_answer(record, update);
        return;
    }

    record->has_news = true;
    set_text(&record->message, update->message);
    if (update->node[0] != '\0')
        set_text(&record->node, update->node);
    if (update->start_time_ns != 0)
        record->started = update->start_time_ns / LSCHED_SECOND;
    /* Someone may release it behind our back. */
    if (update->kind == LSCHED_UPDATE_STARTED ||
        (record->wait == LSCHED_WAIT_HELD && update->wait != LSCHED_WAIT_HELD))
        record->is_held = false;
    record->wait = update->wait;
    record->has_started |= update->kind == LSCHED_UPDATE_STARTED;
    if (update->kind == LSCHED_UPDATE_ENDED)
        take_end(records, record, update);
}

static void leave_key(void *key)
{
    (void)key;
}

void records_free(struct records *records)
{
    tdestroy(records->by_id, leave_key);
    while (records->count > 0)
        records_drop_last(records);
    free(records->all);
    if (records->log != NULL)
        fclose(records->log);
}
