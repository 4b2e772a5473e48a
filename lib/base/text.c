#include "base/text.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lsched__text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    size_t needed = text->length + length + 1;

    if (!text->failed && needed > text->capacity)
        text->failed =
            text->allocator == NULL || !lsched__grow(text->allocator, &text->data, &text->capacity,
                                                     needed < 256 ? 256 : needed, 1);
    if (text->failed)
        return;
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void lsched__text_add(struct text *text, const char *string)
{
    lsched__text_add_bytes(text, string, strlen(string));
}

void lsched__text_format(struct text *text, const char *format, ...)
{
    char piece[LSCHED_MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    lsched__text_add(text, piece);
}

void lsched__text_end_word(struct text *text)
{
    lsched__text_add_bytes(text, "", 1);
}

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static bool needs_quotes(const char *string)
{
    for (const char *c = string; *c != '\0'; c++) {
        if ((lower(*c) < 'a' || lower(*c) > 'z') && strchr("0123456789_-+=/.,:@%", *c) == NULL)
            return true;
    }
    return *string == '\0';
}

void lsched__text_add_quoted(struct text *text, const char *string)
{
    if (!needs_quotes(string)) {
        lsched__text_add(text, string);
        return;
    }
    lsched__text_add(text, "'");
    while (*string != '\0') {
        size_t plain = strcspn(string, "'\r\n");
        lsched__text_add_bytes(text, string, plain);
        string += plain;
        if (*string == '\0')
            break;
        /* Empty quotes follow each line end, because sbatch refuses a script with CRLF and takes
         * options from a line that starts with #PBS or #BSUB even inside quotes. */
        lsched__text_add(text, *string == '\r' ? "\r''" : *string == '\n' ? "\n''" : "'\\''");
        string++;
    }
    lsched__text_add(text, "'");
}

void lsched__text_clear(struct text *text)
{
    text->length = 0;
    text->failed = false;
}

void lsched__text_free(struct text *text)
{
    lsched__free(text->allocator, text->data);
    *text = (struct text){.allocator = text->allocator};
}

bool lsched__is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c) != NULL;
}

struct span lsched__span(const char *string)
{
    return (struct span){string, strlen(string)};
}

struct span lsched__text_span(const struct text *text)
{
    return (struct span){text->length > 0 ? text->data : "", text->length};
}

struct span lsched__span_cut(struct span *rest, char separator)
{
    const char *found = rest->length > 0 ? memchr(rest->start, separator, rest->length) : NULL;
    struct span first = {rest->start, found ? (size_t)(found - rest->start) : rest->length};
    size_t taken = first.length + (found != NULL);

    if (taken > 0)
        *rest = (struct span){rest->start + taken, rest->length - taken};
    return first;
}

struct span lsched__span_trim(struct span span)
{
    while (span.length > 0 && lsched__is_one_of(span.start[0], BLANKS))
        span = (struct span){span.start + 1, span.length - 1};
    while (span.length > 0 && lsched__is_one_of(span.start[span.length - 1], BLANKS))
        span.length--;
    return span;
}

bool lsched__span_next_line(struct span *rest, struct span *line)
{
    while (rest->length > 0) {
        *line = lsched__span_trim(lsched__span_cut(rest, '\n'));
        if (line->length > 0)
            return true;
    }
    return false;
}

size_t lsched__span_count_lines(struct span text)
{
    struct span line;
    size_t count = 0;

    while (lsched__span_next_line(&text, &line))
        count++;
    return count;
}

bool lsched__span_equals(struct span a, struct span b)
{
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++) {
        if (lower(a.start[i]) != lower(b.start[i]))
            return false;
    }
    return true;
}

bool lsched__span_is(struct span span, const char *string)
{
    return lsched__span_equals(span, lsched__span(string));
}

bool lsched__span_contains(struct span span, const char *part)
{
    struct span wanted = lsched__span(part);

    for (size_t i = 0; i + wanted.length <= span.length; i++) {
        if (lsched__span_equals((struct span){span.start + i, wanted.length}, wanted))
            return true;
    }
    return false;
}

bool lsched__span_skip(struct span *span, const char *prefix)
{
    size_t length = strlen(prefix);

    if (span->length < length || !lsched__span_is((struct span){span->start, length}, prefix))
        return false;
    *span = (struct span){span->start + length, span->length - length};
    return true;
}

bool lsched__list_has(struct span comma_separated, struct span item)
{
    while (comma_separated.length > 0) {
        if (lsched__span_equals(lsched__span_cut(&comma_separated, ','), item))
            return true;
    }
    return false;
}

bool lsched__span_to_integer(struct span span, int64_t *value)
{
    bool negative = lsched__span_skip(&span, "-");
    int64_t total = 0;

    if (span.length == 0 || span.length > 18)
        return false;
    for (size_t i = 0; i < span.length; i++) {
        if (span.start[i] < '0' || span.start[i] > '9')
            return false;
        total = total * 10 + (span.start[i] - '0');
    }
    *value = negative ? -total : total;
    return true;
}

bool lsched__span_copy(struct span span, char *string, size_t size)
{
    size_t length = span.length < size ? span.length : size - 1;

    if (length > 0)
        memcpy(string, span.start, length);
    string[length] = '\0';
    return length == span.length;
}
