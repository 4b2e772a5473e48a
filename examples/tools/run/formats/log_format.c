#include "formats/log_format.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define AS_TEXT(number) #number
#define VERSION_LINE_OF(number) VERSION_PREFIX AS_TEXT(number)

#define VERSION_PREFIX "# lsched-run log, version "
#define HEADER                                                                                     \
    "task\tattempt\toutcome\texit\tsignal\tstart\tseconds\tcores\tmemory\tdisk\tgpus\tqos\tjob\t"  \
    "line\tname\tcommand"
#define MEASURES "\tpeak_memory\tcpu_seconds"
#define PREAMBLE VERSION_LINE_OF(LOG_VERSION) "\n" HEADER MEASURES "\n"
#define INDEX_SETTING "export SLURM_ARRAY_TASK_ID="

enum {
    LEAST_COLUMNS = COLUMN_COMMAND + 1
};

void log_print_preamble(FILE *out)
{
    fputs(PREAMBLE, out);
}

/* A first character that a spreadsheet would take for a formula or a quote is escaped too. */
static void print_text(FILE *out, const char *text)
{
    putc('\t', out);
    for (const char *c = text; c != NULL && *c != '\0';) {
        size_t length = character_length(c);
        bool is_escaped =
            is_unsafe_character(c, length) || (c == text && strchr("=+-@\"", *c) != NULL);
        for (const char *end = c + (length > 0 ? length : 1); c < end; c++) {
            if (is_escaped)
                fprintf(out, "\\x%02x", (unsigned char)*c);
            else if (*c == '\\')
                fputs("\\\\", out);
            else
                putc(*c, out);
        }
    }
}

char *log_command(const char *command, uint32_t index)
{
    if (index == NO_INDEX)
        return duplicate(command);

    size_t size = sizeof INDEX_SETTING + 16 + strlen(command);
    char *text = allocate(size, 1);
    snprintf(text, size, INDEX_SETTING "%" PRIu32 "; %s", index, command);
    return text;
}

uint32_t log_take_index(const char **command)
{
    uint32_t index;

    if (strncmp(*command, INDEX_SETTING, strlen(INDEX_SETTING)) != 0)
        return NO_INDEX;

    const char *digits = *command + strlen(INDEX_SETTING), *end = strstr(digits, "; ");
    if (end == NULL || !count_from_text(digits, (size_t)(end - digits), &index))
        return NO_INDEX;
    *command = end + 2;
    return index;
}

static void print_measures(FILE *out, const struct log_record *record)
{
    putc('\t', out);
    if (record->peak_memory_bytes > 0)
        fprintf(out, "%" PRId64, record->peak_memory_bytes);
    putc('\t', out);
    if (record->peak_memory_bytes > 0 || record->cpu_time_ns > 0)
        fprintf(out, "%.3f", (double)record->cpu_time_ns / LSCHED_SECOND);
}

void log_print_record(FILE *out, const struct log_record *record, bool has_measures)
{
    char *command = log_command(record->command, record->index);
    char start[32], cores[LSCHED_FORMAT_SIZE], gpus[LSCHED_FORMAT_SIZE];
    time_t seconds = (time_t)(record->start_ns / LSCHED_SECOND);
    const lsched_resources *grant = record->grant;
    struct tm parts;

    strftime(start, sizeof start, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    fprintf(out, "%s\t%" PRIu32 "\t%s\t%d\t%d\t%s.%03dZ\t%.3f\t%s\t%" PRId64 "\t%" PRId64 "\t%s",
            key_to_text(record->key).text, record->attempt, record->outcome, record->exit_code,
            record->signal, start, (int)(record->start_ns % LSCHED_SECOND / LSCHED_MILLISECOND),
            (double)record->run_time_ns / LSCHED_SECOND,
            lsched_format_milli(grant->millicores, cores, sizeof cores), grant->memory_bytes,
            grant->disk_bytes, lsched_format_milli(grant->milligpus, gpus, sizeof gpus));
    print_text(out, record->qos);
    print_text(out, record->job);
    fprintf(out, "\t%" PRIu32, record->line);
    print_text(out, record->name);
    print_text(out, command);
    free(command);
    if (has_measures)
        print_measures(out, record);
    putc('\n', out);
}

struct piece {
    const char *start;
    size_t length;
};

static struct piece trim(struct piece piece)
{
    while (piece.length > 0 && isspace((unsigned char)piece.start[piece.length - 1]))
        piece.length--;
    while (piece.length > 0 && isspace((unsigned char)*piece.start))
        piece = (struct piece){piece.start + 1, piece.length - 1};
    return piece;
}

/* Takes what comes before `separator` off `rest`, and says whether there was one. */
static bool cut(struct piece *rest, char separator, struct piece *piece)
{
    const char *end = memchr(rest->start, separator, rest->length);
    size_t length = end != NULL ? (size_t)(end - rest->start) : rest->length;
    size_t taken = length + (end != NULL);

    *piece = (struct piece){rest->start, length};
    *rest = (struct piece){rest->start + taken, rest->length - taken};
    return end != NULL;
}

static bool starts_with(struct piece piece, const char *text)
{
    return piece.length >= strlen(text) && strncasecmp(piece.start, text, strlen(text)) == 0;
}

static bool is(struct piece piece, const char *text)
{
    return piece.length == strlen(text) && starts_with(piece, text);
}

/* A spreadsheet may have put it in quotes. */
static struct piece bare(struct piece field)
{
    field = trim(field);
    if (field.length >= 2 && field.start[0] == '"' && field.start[field.length - 1] == '"')
        return trim((struct piece){field.start + 1, field.length - 2});
    return field;
}

static bool is_words(struct piece field)
{
    for (size_t i = 0; i < field.length; i++) {
        if (!isalpha((unsigned char)field.start[i]) && field.start[i] != ' ')
            return false;
    }
    return field.length > 0;
}

/* More columns may follow those given. */
static bool is_header(struct piece text, const char *columns)
{
    struct piece names = {columns, strlen(columns)}, name, field;

    while (names.length > 0) {
        cut(&names, '\t', &name);
        cut(&text, '\t', &field);
        field = bare(field);
        if (field.length != name.length)
            return false;
        for (size_t i = 0; i < name.length; i++) {
            if ((field.start[i] == ' ' ? '_' : tolower((unsigned char)field.start[i])) !=
                name.start[i])
                return false;
        }
    }
    return true;
}

static bool check_version(struct piece text, uint64_t line, struct problem *problem)
{
    size_t skip = strlen(VERSION_PREFIX);
    uint32_t version;

    if (!starts_with(text, VERSION_PREFIX) ||
        !count_from_text(text.start + skip, text.length - skip, &version))
        return complain(problem, line, "this is not a log: it should begin \"%s\"",
                        VERSION_LINE_OF(LOG_VERSION));
    return version == LOG_VERSION ||
           complain(problem, line, "the log is of version %" PRIu32 ", and this program reads %d",
                    version, LOG_VERSION);
}

static struct piece field_of(const struct log_entry *entry, enum column column)
{
    struct piece rest = {entry->start, entry->length}, field = {entry->start, 0};

    if (column >= COLUMN_PEAK_MEMORY && !entry->has_measures)
        return field;
    for (size_t i = 0; i <= column; i++)
        cut(&rest, '\t', &field);
    return bare(field);
}

char *log_entry_text(const struct log_entry *entry, enum column column)
{
    struct piece field = field_of(entry, column);
    char *text = allocate(field.length + 1, 1), *next = text;

    for (const char *c = field.start, *end = c + field.length; c < end; c++) {
        if (end - c >= 4 && c[0] == '\\' && c[1] == 'x' && isxdigit((unsigned char)c[2]) &&
            isxdigit((unsigned char)c[3])) {
            *next++ = (char)strtol((char[]){c[2], c[3], '\0'}, NULL, 16);
            c += 3;
        } else {
            *next++ = *c;
            c += end - c >= 2 && c[0] == '\\' && c[1] == '\\';
        }
    }
    return text;
}

double log_entry_number(const struct log_entry *entry, enum column column, double otherwise)
{
    struct piece field = field_of(entry, column);
    char text[32], *end;

    if (field.length == 0 || field.length >= sizeof text)
        return otherwise;
    memcpy(text, field.start, field.length);
    text[field.length] = '\0';

    /* As a spreadsheet may have saved it. */
    char *comma = strchr(text, ',');
    if (comma != NULL && (column == COLUMN_SECONDS || column == COLUMN_CPU_SECONDS))
        *comma = '.';

    double number = strtod(text, &end);
    return *end == '\0' && number >= -1 && number <= (double)LSCHED_MAX_AMOUNT ? number : otherwise;
}

/* `entry` has its text on entry. */
static bool read_record(struct log_entry *entry, uint64_t line, struct problem *problem)
{
    struct piece text = {entry->start, entry->length}, fields[LEAST_COLUMNS];

    for (size_t i = 0; i < LEAST_COLUMNS; i++) {
        bool has_more = cut(&text, '\t', &fields[i]);
        if (!has_more && i + 1 < LEAST_COLUMNS)
            return complain(problem, line,
                            "a record has %d or more tab-separated fields, and this has %zu",
                            LEAST_COLUMNS, i + 1);
        fields[i] = bare(fields[i]);
    }
    if (!key_from_text(fields[COLUMN_TASK].start, fields[COLUMN_TASK].length, &entry->key))
        return complain(problem, line, "the first field is not a task's key");
    if (!count_from_text(fields[COLUMN_ATTEMPT].start, fields[COLUMN_ATTEMPT].length,
                         &entry->attempt))
        return complain(problem, line, "the second field is not the number of an attempt");
    if (!is_words(fields[COLUMN_OUTCOME]))
        return complain(problem, line, "the third field is not an outcome");
    entry->succeeded = is(fields[COLUMN_OUTCOME], LOG_SUCCESS);

    /* A peak with nothing after it was torn, and may have lost digits. */
    entry->has_measures = entry->has_measures && memchr(text.start, '\t', text.length) != NULL;
    return true;
}

bool log_parse(const char *bytes, size_t length, log_visitor *visit, void *context,
               struct log_shape *shape, struct problem *problem)
{
    size_t mark = byte_order_mark(bytes, length);
    struct piece rest = {bytes + mark, length - mark}, raw;
    char separator = memchr(bytes, '\n', length) != NULL ? '\n' : '\r';
    bool has_version = false, has_header = false;

    *shape = (struct log_shape){0};
    if (length < strlen(PREAMBLE) && memcmp(bytes, PREAMBLE, length) == 0)
        return true;
    for (uint64_t line = 1; rest.length > 0; line++) {
        bool is_whole = cut(&rest, separator, &raw);
        struct piece text = trim(raw);
        if (text.length == 0 || (has_version && text.start[0] == '#')) {
            /* Nothing to read. */
        } else if (!has_version) {
            if (!check_version(bare(text), line, problem))
                return false;
            has_version = true;
        } else if (is_header(text, HEADER)) {
            has_header = true;
            shape->has_measures = is_header(text, HEADER MEASURES);
        } else if (!has_header) {
            return complain(problem, line, "the header is missing, or its columns were changed");
        } else {
            struct log_entry entry = {
                .has_measures = shape->has_measures, .start = text.start, .length = text.length};
            if (!read_record(&entry, line, problem))
                return !is_whole;
            visit(context, &entry);
        }
        shape->sound_length = has_header ? (size_t)(rest.start - bytes) : 0;
    }
    return true;
}
