#include "formats/common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *require(void *memory)
{
    if (memory == NULL) {
        fputs("lsched-run: out of memory\n", stderr);
        exit(1);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return require(calloc(count > 0 ? count : 1, size));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    return require(count <= SIZE_MAX / size ? realloc(memory, count * size) : NULL);
}

char *duplicate(const char *text)
{
    return require(strdup(text));
}

FILE *open_text(char **text, size_t *length)
{
    return require(open_memstream(text, length));
}

void close_text(FILE *file)
{
    bool was_whole = !ferror(file);

    if (fclose(file) != 0 || !was_whole)
        require(NULL);
}

void *make_room(void *array, size_t count, size_t size)
{
    bool has_no_room = (count & (count - 1)) == 0; /* Its capacity is the next power of two. */

    return has_no_room ? reallocate(array, count > 0 ? 2 * count : 1, size) : array;
}

bool complain(struct problem *problem, uint64_t line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem->message, sizeof problem->message, format, arguments);
    va_end(arguments);
    problem->line = line;
    return false;
}

size_t byte_order_mark(const char *bytes, size_t length)
{
    return length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

size_t character_length(const char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fu);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

bool is_unsafe_character(const char *text, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)text;

    return length == 0 || bytes[0] < ' ' || bytes[0] == 0x7f ||
           (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}
