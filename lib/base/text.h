/* Building text, and reading it in pieces that are not copied. */
#ifndef LSCHED_BASE_TEXT_H
#define LSCHED_BASE_TEXT_H

#include <libsched/base.h>

#include <stdbool.h>

/* Always ends with a NUL once anything was added, and may hold others. A failure to add sticks, so
 * that the builder checks once, at the end. */
struct text {
    const lsched_allocator *allocator; /* NULL if `data` is fixed storage. */
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
};

#define FIXED_TEXT(array) ((struct text){.data = (array), .capacity = sizeof(array)})

void lsched__text_add_bytes(struct text *text, const char *bytes, size_t length);
void lsched__text_add(struct text *text, const char *string);

/* The result must be shorter than LSCHED_MESSAGE_SIZE. */
__attribute__((format(printf, 2, 3))) void lsched__text_format(struct text *text,
                                                               const char *format, ...);

/* Ends one of several strings in the same text. */
void lsched__text_end_word(struct text *text);

/* Adds a string so that a POSIX shell reads it back as one word, unchanged. */
void lsched__text_add_quoted(struct text *text, const char *string);

void lsched__text_clear(struct text *text);
void lsched__text_free(struct text *text);

#define BLANKS " \t\r\n"

bool lsched__is_one_of(char c, const char *set);

struct span {
    const char *start;
    size_t length;
};

/* For printf's "%.*s". */
#define SPAN_ARGS(span) (int)((span).length < 400 ? (span).length : 400), (span).start

struct span lsched__span(const char *string);
struct span lsched__text_span(const struct text *text);

/* Takes what comes before the first `separator`, or everything, off the front of `rest`. */
struct span lsched__span_cut(struct span *rest, char separator);

/* Takes the next line that is not blank, trimmed. False if there is none. */
bool lsched__span_next_line(struct span *rest, struct span *line);

/* Those that are not blank. */
size_t lsched__span_count_lines(struct span text);

struct span lsched__span_trim(struct span span);

/* These comparisons ignore the case of ASCII letters, as Slurm does with most names. */
bool lsched__span_equals(struct span a, struct span b);
bool lsched__span_is(struct span span, const char *string);
bool lsched__span_contains(struct span span, const char *part);
bool lsched__span_skip(struct span *span, const char *prefix);
bool lsched__list_has(struct span comma_separated, struct span item);

/* Reads a whole span as a decimal integer of at most 18 digits, with an optional minus. */
bool lsched__span_to_integer(struct span span, int64_t *value);

/* Copies as much as fits, and says whether that was all. */
bool lsched__span_copy(struct span span, char *string, size_t size);

#endif
