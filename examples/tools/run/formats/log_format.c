#include "formats/log_format.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define AS_TEXT(number) #number
#define VERSION_LINE_OF(number) VERSION_PREFIX AS_TEXT(number)

#define VERSION_PREFIX "# lsched-run log, version "
#define HEADER                                                                                     \
    "task\tattempt\toutcome\texit\tsignal\tstart\tseconds\tcores\tmemory\tdisk\tgpus\tqos\tjob\t"  \
    "line\tname\tcommand"
#define PREAMBLE VERSION_LINE_OF(LOG_VERSION) "\n" HEADER "\n"

enum {
    COLUMN_TASK = 0,
    COLUMN_ATTEMPT = 1,
    COLUMN_OUTCOME = 2,
    COLUMN_COUNT = 16
};

void log_print_preamble(FILE *out)
{
    fputs(PREAMBLE, out);
}

/* A first character that a spreadsheet would take for a formula or a quote is escaped too. */
static void print_text(FILE *out, const char *text)
{
    putc('\t', out);
    for (const char *c = text; c != NULL && *c != '\0'; c++) {
        if (*c == '\\')
            fputs("\\\\", out);
        else if (iscntrl((unsigned char)*c) || (c == text && strchr("=+-@\"", *c) != NULL))
            fprintf(out, "\\x%02x", (unsigned)*c);
        else
            putc(*c, out);
    }
}

void log_print_record(FILE *out, const struct log_record *record)
{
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
    print_text(out, record->command);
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

/* More columns may follow ours. */
static bool is_header(struct piece text)
{
    struct piece names = {HEADER, strlen(HEADER)}, name, field;

    while (names.length > 0) {
        cut(&names, '\t', &name);
        cut(&text, '\t', &field);
        field = bare(field);
        if (field.length != name.length || strncasecmp(field.start, name.start, name.length) != 0)
            return false;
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

static bool read_record(struct piece text, uint64_t line, log_visitor *visit, void *context,
                        struct problem *problem)
{
    struct piece fields[COLUMN_COUNT];
    struct task_key key;
    uint32_t attempt;

    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        bool has_more = cut(&text, '\t', &fields[i]);
        if (!has_more && i + 1 < COLUMN_COUNT)
            return complain(problem, line, "a record has %d tab-separated fields, and this has %zu",
                            COLUMN_COUNT, i + 1);
        fields[i] = bare(fields[i]);
    }
    if (!key_from_text(fields[COLUMN_TASK].start, fields[COLUMN_TASK].length, &key))
        return complain(problem, line, "the first field is not a task's key");
    if (!count_from_text(fields[COLUMN_ATTEMPT].start, fields[COLUMN_ATTEMPT].length, &attempt))
        return complain(problem, line, "the second field is not the number of an attempt");
    if (!is_words(fields[COLUMN_OUTCOME]))
        return complain(problem, line, "the third field is not an outcome");
    visit(context, key, attempt, is(fields[COLUMN_OUTCOME], LOG_SUCCESS));
    return true;
}

bool log_parse(const char *bytes, size_t length, log_visitor *visit, void *context,
               size_t *sound_length, struct problem *problem)
{
    size_t mark = byte_order_mark(bytes, length);
    struct piece rest = {bytes + mark, length - mark}, raw;
    char separator = memchr(bytes, '\n', length) != NULL ? '\n' : '\r';
    bool has_version = false, has_header = false;

    *sound_length = 0;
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
        } else if (is_header(text)) {
            has_header = true;
        } else if (!has_header) {
            return complain(problem, line, "the header is missing, or its columns were changed");
        } else if (!read_record(text, line, visit, context, problem)) {
            return !is_whole;
        }
        *sound_length = has_header ? (size_t)(rest.start - bytes) : 0;
    }
    return true;
}
