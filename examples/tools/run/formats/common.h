/* Memory and messages, for every part of the tool. */
#ifndef RUN_FORMATS_COMMON_H
#define RUN_FORMATS_COMMON_H

#include <libsched/libsched.h>

#include <stdbool.h>
#include <stdio.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* These end the program if memory has run out. The first gives zeroed memory. */
void *allocate(size_t count, size_t size);
void *require(void *memory);
void *reallocate(void *memory, size_t count, size_t size);
char *duplicate(const char *text);

/* A file in memory, as open_memstream() makes. */
FILE *open_text(char **text, size_t *length);
void close_text(FILE *file);

/* Gives `array` with room for more than `count` elements, if it has only ever grown this way. */
void *make_room(void *array, size_t count, size_t size);

/* For qsort. */
static inline int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* What is wrong with some input. */
struct problem {
    uint64_t line; /* 0 if it is about no one line. */
    char message[2 * LSCHED_MESSAGE_SIZE];
};

/* Fills in `problem`, and gives false. */
PRINTF_LIKE(3) bool complain(struct problem *problem, uint64_t line, const char *format, ...);

/* The length of the UTF-8 byte-order mark at the start of some bytes, or 0. */
size_t byte_order_mark(const char *bytes, size_t length);

/* The length of the well-formed UTF-8 character at the start of a string, or 0. */
size_t character_length(const char *text);

/* Whether such a character, or stray byte, could steer a terminal. */
bool is_unsafe_character(const char *text, size_t length);

#endif
