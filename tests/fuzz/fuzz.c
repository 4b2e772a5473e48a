#include "fuzz.h"

#include <stdio.h>

void violated(const char *property, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

char *copy_of(const void *bytes, size_t count)
{
    char *copy = malloc(count + 1);

    REQUIRE(copy != NULL);
    memcpy(copy, bytes, count);
    copy[count] = '\0';
    return copy;
}

bool is_one_line(const char *message)
{
    for (const char *c = message; *c != '\0'; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            return false;
    }
    return *message != '\0';
}

bool same_text(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

char *as_saved_on_windows(const uint8_t *bytes, size_t count, size_t *new_count)
{
    static const char mark[] = "\xef\xbb\xbf";

    if (count == 0 || bytes[0] >= 0x80 || memchr(bytes, '\r', count) != NULL)
        return NULL;

    char *saved = malloc(sizeof mark + 2 * count);
    REQUIRE(saved != NULL);
    memcpy(saved, mark, sizeof mark);
    *new_count = strlen(mark);
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] == '\n')
            saved[(*new_count)++] = '\r';
        saved[(*new_count)++] = (char)bytes[i];
    }
    return saved;
}
