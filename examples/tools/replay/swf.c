#include "swf.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIELDS 18
#define MAX_ID INT64_C(999999999999999999)
#define HUGE_NUMBER (MAX_ID + 1) /* Stands for anything larger. */
#define MAX_QUOTED 40

/* A field that the replay ignores must be a number, of any size. */
static const struct {
    const char *name;
    int64_t most;
} fields[FIELDS] = {
    {"job number", MAX_ID},
    {"submit time", SWF_MAX_SECONDS},
    {"wait time", HUGE_NUMBER},
    {"run time", SWF_MAX_SECONDS},
    {"allocated processors", MAX_ID},
    {"CPU time", HUGE_NUMBER},
    {"used memory", HUGE_NUMBER},
    {"requested processors", MAX_ID},
    {"requested time", SWF_MAX_SECONDS},
    {"requested memory", HUGE_NUMBER},
    {"status", HUGE_NUMBER},
    {"user", MAX_ID},
    {"group", MAX_ID},
    {"executable", HUGE_NUMBER},
    {"queue", HUGE_NUMBER},
    {"partition", HUGE_NUMBER},
    {"preceding job", HUGE_NUMBER},
    {"think time", HUGE_NUMBER},
};

__attribute__((format(printf, 2, 3))) static bool fail(struct swf_log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(log->error, sizeof log->error, format, arguments);
    va_end(arguments);
    log->error_line = log->lines_ended + 1;
    return false;
}

/* Control-Z is how DOS ends a file. */
static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\x1a';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

static const char *read_digits(const char *text, int64_t *value)
{
    int64_t sum = *value;
    for (; is_digit(*text); text++)
        sum = sum <= MAX_ID / 10 ? sum * 10 + (*text - '0') : HUGE_NUMBER;
    *value = sum;
    return text;
}

/* Such as "12.5" or "1e+05", as spreadsheets and R write them. The fraction is dropped. */
static const char *read_decimal(const char *text, int64_t *value)
{
    char *end;
    double decimal = strtod(text, &end);
    *value = decimal < (double)HUGE_NUMBER ? (int64_t)decimal : HUGE_NUMBER;
    return end;
}

/* Returns the end of the field, or NULL if it is not a number. */
static const char *read_number(const char *text, int64_t *value)
{
    bool negative = *text == '-';
    const char *digits = negative || *text == '+' ? text + 1 : text;
    *value = 0;
    const char *end = read_digits(digits, value);
    if (*end == '.' || *end == 'e' || *end == 'E')
        end = read_decimal(digits, value);
    if (negative)
        *value = -*value;
    return end != digits && (is_blank(*end) || *end == '\0') ? end : NULL;
}

/* The start of a field, fit for a terminal. */
static const char *quote(const char *text, char *quoted)
{
    size_t length = 0;
    for (; length < MAX_QUOTED && text[length] != '\0' && !is_blank(text[length]); length++)
        quoted[length] = (char)(text[length] >= ' ' && text[length] <= '~' ? text[length] : '?');
    quoted[length] = '\0';
    return quoted;
}

static bool add_row(struct swf_log *log, const int64_t *values)
{
    if (log->row_count == SWF_MAX_ROWS)
        return fail(log, "the log has more than %d jobs", SWF_MAX_ROWS);
    if (log->row_count == log->row_capacity) {
        size_t capacity = log->row_capacity * 2 + 1024;
        struct swf_row *rows = realloc(log->rows, capacity * sizeof *rows);
        if (rows == NULL)
            return fail(log, "out of memory");
        log->rows = rows;
        log->row_capacity = capacity;
    }
    log->rows[log->row_count++] = (struct swf_row){.job = values[0],
                                                   .submit = values[1],
                                                   .run = values[3],
                                                   .allocated_processors = values[4],
                                                   .requested_processors = values[7],
                                                   .requested_time = values[8],
                                                   .user = values[11],
                                                   .group = values[12]};
    return true;
}

/* Whatever follows the last field is ignored, as some logs keep text there. */
static bool read_row(struct swf_log *log, const char *text)
{
    int64_t values[FIELDS];
    char quoted[MAX_QUOTED + 1];
    for (int i = 0; i < FIELDS; i++) {
        if (*text == '\0')
            return fail(log, "field %d (%s) is missing; a job has %d fields", i + 1, fields[i].name,
                        FIELDS);
        const char *end = read_number(text, &values[i]);
        if (end == NULL)
            return fail(log, "field %d (%s) is \"%s\", which is not a number", i + 1,
                        fields[i].name, quote(text, quoted));
        if (llabs(values[i]) > fields[i].most)
            return fail(log, "field %d (%s) is %s, which is beyond the limit of %" PRId64, i + 1,
                        fields[i].name, quote(text, quoted), fields[i].most);
        text = skip_blanks(end);
    }
    return add_row(log, values);
}

/* Returns what follows "key:", in any letter case, or NULL. */
static const char *after_key(const char *text, const char *key)
{
    for (; *key != '\0'; key++, text++)
        if (tolower((unsigned char)*text) != tolower((unsigned char)*key))
            return NULL;
    text = skip_blanks(text);
    return *text == ':' ? skip_blanks(text + 1) : NULL;
}

static bool starts_with_thousands(const char *text)
{
    return text[0] == ',' && strspn(text + 1, "0123456789") == 3;
}

/* Prose may follow the number. With no number, as in "MaxProcs: -1", the size stays unknown. */
static bool read_size(struct swf_log *log, const char *text, const char *key, int64_t *size)
{
    text = after_key(text, key);
    if (text == NULL || !is_digit(*text))
        return true;
    *size = 0;
    text = read_digits(text, size);
    while (starts_with_thousands(text))
        text = read_digits(text + 1, size);
    if (*size > SWF_MAX_PROCESSORS)
        return fail(log, "%s is beyond the limit of %d", key, SWF_MAX_PROCESSORS);
    return true;
}

static bool read_header(struct swf_log *log, const char *text)
{
    text += strspn(text, "; \t");
    return read_size(log, text, "MaxProcs", &log->max_procs) &&
           read_size(log, text, "MaxNodes", &log->max_nodes);
}

static bool starts_utf16(const struct swf_log *log)
{
    return log->lines_ended == 0 && log->line_length >= 2 &&
           (memcmp(log->line, "\xff\xfe", 2) == 0 || memcmp(log->line, "\xfe\xff", 2) == 0);
}

static bool end_line(struct swf_log *log)
{
    const char *text = log->line;
    log->line[log->line_length] = '\0';
    if (starts_utf16(log))
        text += 2;
    while (strncmp(text, "\xef\xbb\xbf", 3) == 0) /* On any line, as files get joined. */
        text += 3;
    text = skip_blanks(text);
    if (*text != '\0' && !(*text == ';' ? read_header(log, text) : read_row(log, text)))
        return false;
    log->line_length = 0;
    log->lines_ended++;
    return true;
}

/* All that matters in a log is ASCII, so UTF-16 reads well enough without its zero bytes. */
static bool take_zero_byte(struct swf_log *log)
{
    log->utf16 = log->utf16 || starts_utf16(log);
    return log->utf16 ||
           fail(log, "a zero byte is not text; of compressed files, only gzip's are read");
}

static bool take_line_end(struct swf_log *log, char end)
{
    bool rest_of_crlf = end == '\n' && log->after_carriage_return && log->line_length == 0;
    log->after_carriage_return = end == '\r';
    return rest_of_crlf || end_line(log);
}

static bool is_special(char c)
{
    return (unsigned char)c <= '\r' && (c == '\n' || c == '\r' || c == '\0');
}

bool swf_feed(struct swf_log *log, const char *bytes, size_t count)
{
    for (size_t from = 0, to = 0; from < count; from = ++to) {
        while (to < count && !is_special(bytes[to]))
            to++;
        if (to - from > SWF_MAX_LINE - log->line_length)
            return fail(log, "the line is longer than %d bytes", SWF_MAX_LINE);
        memcpy(log->line + log->line_length, bytes + from, to - from);
        log->line_length += to - from;
        if (to < count &&
            !(bytes[to] == '\0' ? take_zero_byte(log) : take_line_end(log, bytes[to])))
            return false;
    }
    return true;
}

bool swf_end(struct swf_log *log)
{
    return end_line(log);
}

void swf_free(struct swf_log *log)
{
    free(log->rows);
    log->rows = NULL;
    log->row_count = log->row_capacity = 0;
}
