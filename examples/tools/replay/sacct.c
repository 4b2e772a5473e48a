#define _POSIX_C_SOURCE 200809L

#include "sacct.h"

#include <libsched/units.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static const char *const column_names[SACCT_COLUMNS] = {
    [SACCT_JOB_ID] = "JobID",
    [SACCT_JOB_ID_RAW] = "JobIDRaw",
    [SACCT_USER] = "User",
    [SACCT_UID] = "UID",
    [SACCT_ACCOUNT] = "Account",
    [SACCT_SUBMIT] = "Submit",
    [SACCT_ELIGIBLE] = "Eligible",
    [SACCT_START] = "Start",
    [SACCT_END] = "End",
    [SACCT_ELAPSED] = "Elapsed",
    [SACCT_ELAPSED_RAW] = "ElapsedRaw",
    [SACCT_TIME_LIMIT] = "Timelimit",
    [SACCT_TIME_LIMIT_RAW] = "TimelimitRaw",
    [SACCT_ALLOC_CPUS] = "AllocCPUS",
    [SACCT_NCPUS] = "NCPUS",
    [SACCT_ALLOC_TRES] = "AllocTRES",
    [SACCT_REQ_CPUS] = "ReqCPUS",
    [SACCT_STATE] = "State",
};

/* Lists of words, each followed by a space. */
#define FREE_TEXT_COLUMNS                                                                          \
    "JobName Comment AdminComment SystemComment Constraints Extra SubmitLine WorkDir Licenses "
#define NO_VALUE "Unknown None N/A INVALID UNLIMITED INFINITE Partition_Limit "
#define STATES_BEFORE_START "PENDING PD REVOKED RV "
#define STATES_BEFORE_END "RUNNING R SUSPENDED S "
#define STATES_THAT_NEED_NO_START "CANCELLED CA DEADLINE DL "

/* One row, cut into the columns that a replay reads. A column that the dump lacks is "". */
struct cells {
    struct rows *rows;
    const char *of[SACCT_COLUMNS];
};

static bool is_one_of(const char *text, size_t length, const char *words)
{
    for (; *words != '\0'; words += strcspn(words, " ") + 1)
        if (strcspn(words, " ") == length && strncasecmp(text, words, length) == 0)
            return true;
    return false;
}

/* Cuts the next field off `*rest`, which is NULL after the last. */
static char *cut_field(char **rest)
{
    char *field = *rest + strspn(*rest, BLANKS), *end = field + strcspn(field, "|");
    *rest = *end == '|' ? end + 1 : NULL;
    while (end > field && is_blank(end[-1]))
        end--;
    *end = '\0';
    return field;
}

/* The header */

static bool has_word(const char *text, const char *words)
{
    for (size_t length; *text != '\0'; text += length + (text[length] != '\0')) {
        length = strcspn(text, "|,;" BLANKS);
        if (is_one_of(text, length, words))
            return true;
    }
    return false;
}

bool sacct_recognises(const char *text)
{
    return strchr(text, '|') != NULL || has_word(text, "JobID JobIDRaw ");
}

/* Every row has a job id, so a digit. A job's name can be anything, a column's name included. */
static bool is_header(const char *text)
{
    return strpbrk(text, "0123456789") == NULL &&
           has_word(text, "JobID JobIDRaw Submit Start End Elapsed User State ");
}

static bool has_any(const struct sacct_header *header, enum sacct_column first,
                    enum sacct_column last)
{
    for (size_t column = first; column <= last; column++)
        if (header->field_of[column] != 0)
            return true;
    return false;
}

bool sacct_has_users(const struct sacct_header *header)
{
    return has_any(header, SACCT_USER, SACCT_UID);
}

static bool check_columns(const struct sacct_header *header, struct rows *rows)
{
    /* Any column from the first to the last will do. */
    static const enum sacct_column needs[][2] = {{SACCT_JOB_ID, SACCT_JOB_ID_RAW},
                                                 {SACCT_SUBMIT, SACCT_SUBMIT},
                                                 {SACCT_START, SACCT_START},
                                                 {SACCT_END, SACCT_ELAPSED_RAW},
                                                 {SACCT_ALLOC_CPUS, SACCT_REQ_CPUS}};
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++)
        if (!has_any(header, needs[i][0], needs[i][1]))
            return rows_fail(rows, "there is no column %s; " SACCT_ADVICE,
                             column_names[needs[i][0]]);
    return true;
}

static bool read_header(struct sacct_header *header, struct rows *rows, char *text)
{
    if (strchr(text, '|') == NULL)
        return rows_fail(rows, "the columns are not separated by \"|\"; " SACCT_ADVICE);
    *header = (struct sacct_header){0};
    while (text != NULL) {
        const char *name = cut_field(&text);
        header->fields++;
        for (size_t column = 0; column < SACCT_COLUMNS; column++)
            if (strcasecmp(name, column_names[column]) == 0)
                header->field_of[column] = header->fields;
        if (is_one_of(name, strlen(name), FREE_TEXT_COLUMNS)) {
            header->last_free_text = header->fields;
            if (header->first_free_text == 0)
                header->first_free_text = header->fields;
        }
    }
    return check_columns(header, rows);
}

/* Rows */

/* sacct does not escape a bar in a job's name or constraints. Columns before all such text are
 * still found by counting from the left, and those after it from the right. */
static bool can_skip_extra_fields(const struct sacct_header *header)
{
    for (size_t column = 0; column < SACCT_COLUMNS; column++)
        if (header->field_of[column] > header->first_free_text &&
            header->field_of[column] < header->last_free_text)
            return false;
    return header->first_free_text != 0;
}

static bool cut_cells(const struct sacct_header *header, char *text, struct cells *cells)
{
    size_t fields = 1;
    for (const char *bar = text; (bar = strchr(bar, '|')) != NULL; bar++)
        fields++;
    for (size_t column = 0; column < SACCT_COLUMNS; column++)
        cells->of[column] = "";
    if (fields < header->fields || (fields > header->fields && !can_skip_extra_fields(header)))
        return rows_fail(cells->rows,
                         "the row has %zu fields and the header has %zu; " SACCT_ADVICE, fields,
                         header->fields);

    for (size_t field = 1; text != NULL; field++) {
        if (field == header->first_free_text)
            for (; fields > header->fields && text != NULL; fields--)
                cut_field(&text);
        const char *cell = text != NULL ? cut_field(&text) : "";
        for (size_t column = 0; column < SACCT_COLUMNS; column++)
            if (header->field_of[column] == field)
                cells->of[column] = cell;
    }
    return true;
}

static bool has_value(const struct cells *cells, enum sacct_column column)
{
    const char *text = cells->of[column];
    return *text != '\0' && (is_digit(*text) || !is_one_of(text, strlen(text), NO_VALUE));
}

/* The first of two columns that say the same, unless it is empty. */
static enum sacct_column either(const struct cells *cells, enum sacct_column first,
                                enum sacct_column second)
{
    return *cells->of[first] != '\0' ? first : second;
}

static bool refuse(const struct cells *cells, enum sacct_column column, const char *expected)
{
    char quoted[QUOTED_SIZE];
    const char *text = cells->of[column];
    return rows_fail(cells->rows, "%s is \"%s\", which is not %s", column_names[column],
                     quote(text, strlen(text), quoted), expected);
}

static bool is_number(const char *text)
{
    return text[strspn(text, "0123456789")] == '\0';
}

/* sacct writes local time and names no zone. Returns -1 for anything else. */
static int64_t seconds_of_date(const char *text)
{
    static const char shape[] = "0000-00-00T00:00:00";
    int parts[6] = {0}, *part = parts;
    for (size_t at = 0; at < sizeof shape; at++) {
        if (shape[at] == '0' && is_digit(text[at]))
            *part = *part * 10 + (text[at] - '0');
        else if (text[at] == shape[at] || (shape[at] == 'T' && (text[at] | ' ') == 't') ||
                 (shape[at] == 'T' && text[at] == ' '))
            part++;
        else
            return -1;
    }
    struct tm date = {.tm_year = parts[0] - 1900,
                      .tm_mon = parts[1] - 1,
                      .tm_mday = parts[2],
                      .tm_hour = parts[3],
                      .tm_min = parts[4],
                      .tm_sec = parts[5],
                      .tm_isdst = -1};
    time_t seconds = mktime(&date);
    bool exists =
        date.tm_mon == parts[1] - 1 && date.tm_mday == parts[2] && parts[4] < 60 && parts[5] < 60;
    return exists ? seconds : -1;
}

static bool read_time(const struct cells *cells, enum sacct_column column, int64_t *seconds)
{
    const char *text = cells->of[column];
    *seconds = -1;
    if (!has_value(cells, column))
        return true;
    *seconds = is_number(text) ? strtoll(text, NULL, 10) : seconds_of_date(text);
    return (*seconds >= 0 && *seconds <= LOG_MAX_SECONDS) ||
           refuse(cells, column,
                  "a time such as 2024-03-01T14:05:00 or 1709301900, from 1970 to 2112; "
                  "run sacct with SLURM_TIME_FORMAT=%s");
}

static bool read_duration(const struct cells *cells, enum sacct_column column, int64_t bare_unit,
                          int64_t *seconds)
{
    int64_t ns;
    *seconds = -1;
    if (!has_value(cells, column))
        return true;
    if (lsched_parse_duration(cells->of[column], bare_unit, &ns, NULL) != LSCHED_OK ||
        ns / LSCHED_SECOND > LOG_MAX_SECONDS)
        return refuse(cells, column, "a duration such as 1-12:30:00, of at most 142 years");
    *seconds = ns / LSCHED_SECOND;
    return true;
}

/* A plain count, or the one after "cpu=" in a list of resources. */
static bool read_cpus(const struct cells *cells, enum sacct_column column, int64_t *count)
{
    const char *text = cells->of[column];
    *count = -1;
    if (column == SACCT_ALLOC_TRES) {
        while (*text != '\0' && strncasecmp(text, "cpu=", 4) != 0)
            text += strcspn(text, ",") + (strchr(text, ',') != NULL);
        text += *text != '\0' ? 4 : 0;
    }
    if (*text == '\0')
        return true;
    char *end;
    *count = strtoll(text, &end, 10);
    return (is_digit(*text) && *count <= LOG_MAX_PROCESSORS &&
            (*end == '\0' || (column == SACCT_ALLOC_TRES && *end == ','))) ||
           refuse(cells, column, "a whole number of CPUs up to 1000000000; give sacct --noconvert");
}

/* Names are printed, so one that would steer a terminal is refused. */
static bool read_name(const struct cells *cells, enum sacct_column column, int64_t *place)
{
    for (const unsigned char *at = (const unsigned char *)cells->of[column]; *at != '\0'; at++)
        if (*at < ' ' || *at == 0x7f || (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0))
            return refuse(cells, column, "plain text");
    return rows_add_name(cells->rows, *cells->of[column] != '\0' ? cells->of[column] : "unknown",
                         place);
}

/* A state can go on, as in "CANCELLED by 1000". */
static bool has_state(const struct cells *cells, const char *states)
{
    const char *state = cells->of[SACCT_STATE];
    return is_one_of(state, strcspn(state, " +"), states);
}

/* SKIP_KINDS if there is none. Older versions give a job that was cancelled in the queue a start,
 * at the moment of its end. */
static enum skip reason_to_skip(const struct cells *cells, const struct row *row)
{
    if (row->recorded_start < 0 || has_state(cells, STATES_BEFORE_START) ||
        (row->run <= 0 && has_state(cells, STATES_THAT_NEED_NO_START)))
        return SKIP_NEVER_RAN;
    if (has_state(cells, STATES_BEFORE_END) ||
        (*cells->of[SACCT_END] != '\0' && !has_value(cells, SACCT_END)))
        return SKIP_NOT_ENDED;
    return SKIP_KINDS;
}

static bool read_times(const struct cells *cells, struct row *row)
{
    int64_t eligible, end;
    if (!read_time(cells, SACCT_SUBMIT, &row->submit) ||
        !read_time(cells, SACCT_ELIGIBLE, &eligible) ||
        !read_time(cells, SACCT_START, &row->recorded_start) ||
        !read_time(cells, SACCT_END, &end) ||
        !read_duration(cells, either(cells, SACCT_ELAPSED, SACCT_ELAPSED_RAW), LSCHED_SECOND,
                       &row->run) ||
        !read_duration(cells, either(cells, SACCT_TIME_LIMIT, SACCT_TIME_LIMIT_RAW), LSCHED_MINUTE,
                       &row->requested_time))
        return false;
    if (row->run < 0 && end >= row->recorded_start)
        row->run = end - row->recorded_start;
    /* Until then it was held, or waited for another job, and no policy could have started it. */
    if (eligible > row->submit && eligible <= row->recorded_start)
        row->submit = eligible;
    return true;
}

static bool read_row(const struct cells *cells)
{
    enum sacct_column id = either(cells, SACCT_JOB_ID, SACCT_JOB_ID_RAW);
    if (!is_digit(*cells->of[id]))
        return refuse(cells, *cells->of[id] != '\0' ? id : SACCT_JOB_ID, "a job id");
    /* The dots in a long list of array tasks, "7_[1,4,...]", are no step's. */
    if (cells->of[id][strcspn(cells->of[id], ".[")] == '.') {
        cells->rows->skipped[SKIP_STEP]++;
        return true;
    }

    struct row row = {.requested_processors = -1};
    if (!read_times(cells, &row))
        return false;
    enum skip reason = reason_to_skip(cells, &row);
    if (reason != SKIP_KINDS) {
        cells->rows->skipped[reason]++;
        return true;
    }
    /* A job can be given more than it asks for, as when it has whole nodes. */
    for (enum sacct_column column = SACCT_ALLOC_CPUS;
         column <= SACCT_REQ_CPUS && row.allocated_processors <= 0; column++)
        if (!read_cpus(cells, column, &row.allocated_processors))
            return false;
    return read_name(cells, id, &row.job) &&
           read_name(cells, either(cells, SACCT_USER, SACCT_UID), &row.user) &&
           read_name(cells, SACCT_ACCOUNT, &row.group) && rows_add(cells->rows, &row);
}

bool sacct_read_line(struct sacct_header *header, struct rows *rows, char *text)
{
    if (is_header(text))
        return read_header(header, rows, text);
    if (header->fields == 0)
        return rows_fail(rows, "this looks like sacct's output with no header line; " SACCT_ADVICE);
    if (text[strspn(text, "|" BLANKS)] == '\0')
        return true;
    struct cells cells = {.rows = rows};
    return cut_cells(header, text, &cells) && read_row(&cells);
}
