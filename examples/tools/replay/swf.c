#include "swf.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FIELDS 18
#define MAX_ID INT64_C(999999999999999999)
#define HUGE_NUMBER (MAX_ID + 1) /* Stands for anything larger. */

/* A field that the replay ignores must be a number, of any size. */
static const struct {
    const char *name;
    int64_t most;
} fields[FIELDS] = {
    {"job number", MAX_ID},
    {"submit time", LOG_MAX_SECONDS},
    {"wait time", HUGE_NUMBER},
    {"run time", LOG_MAX_SECONDS},
    {"allocated processors", MAX_ID},
    {"CPU time", HUGE_NUMBER},
    {"used memory", HUGE_NUMBER},
    {"requested processors", MAX_ID},
    {"requested time", LOG_MAX_SECONDS},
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

/* Whatever follows the last field is ignored, as some logs keep text there. */
bool swf_read_row(struct rows *rows, const char *text)
{
    int64_t values[FIELDS];
    char quoted[QUOTED_SIZE];
    for (int i = 0; i < FIELDS; i++) {
        if (*text == '\0')
            return rows_fail(rows, "field %d (%s) is missing; a job has %d fields", i + 1,
                             fields[i].name, FIELDS);
        const char *end = read_number(text, &values[i]);
        if (end == NULL)
            return rows_fail(rows, "field %d (%s) is \"%s\", which is not a number", i + 1,
                             fields[i].name, quote(text, strcspn(text, BLANKS), quoted));
        if (llabs(values[i]) > fields[i].most)
            return rows_fail(rows, "field %d (%s) is %s, which is beyond the limit of %" PRId64,
                             i + 1, fields[i].name, quote(text, strcspn(text, BLANKS), quoted),
                             fields[i].most);
        text = skip_blanks(end);
    }
    return rows_add(rows, &(struct row){.job = values[0],
                                        .submit = values[1],
                                        .run = values[3],
                                        .allocated_processors = values[4],
                                        .requested_processors = values[7],
                                        .requested_time = values[8],
                                        .user = values[11],
                                        .group = values[12],
                                        .recorded_start = -1});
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
static bool read_size(struct rows *rows, const char *text, const char *key, int64_t *size)
{
    text = after_key(text, key);
    if (text == NULL || !is_digit(*text))
        return true;
    *size = 0;
    text = read_digits(text, size);
    while (starts_with_thousands(text))
        text = read_digits(text + 1, size);
    if (*size > LOG_MAX_PROCESSORS)
        return rows_fail(rows, "%s is beyond the limit of %d", key, LOG_MAX_PROCESSORS);
    return true;
}

bool swf_read_header(struct rows *rows, const char *text, int64_t *max_procs, int64_t *max_nodes)
{
    text += strspn(text, "; \t");
    return read_size(rows, text, "MaxProcs", max_procs) &&
           read_size(rows, text, "MaxNodes", max_nodes);
}
