#include "formats/task_key.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EMPTY_HASH UINT64_C(0xcbf29ce484222325)

enum {
    HASH_DIGITS = 16
};

/* 64-bit FNV-1a. */
static uint64_t mix(uint64_t hash, char byte)
{
    return (hash ^ (unsigned char)byte) * UINT64_C(0x100000001b3);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; *text != '\0'; text++)
        hash = mix(hash, *text);
    return hash;
}

/* Lining up the options in columns does not make a new task. */
static uint64_t mix_options(uint64_t hash, const char *start, const char *end)
{
    for (const char *c = start; c < end; c++) {
        if (!isblank((unsigned char)*c))
            hash = mix(hash, *c);
        else if (!isblank((unsigned char)c[1]))
            hash = mix(hash, ' ');
    }
    return hash;
}

uint64_t task_hash(const char *line, const char *command)
{
    return mix_text(mix_options(EMPTY_HASH, line, command), command);
}

uint64_t array_hash(const char *line, const char *command, const char *ranges)
{
    const char *option = line;

    for (const char *c = line; c < command; c++) {
        if ((c == line || isblank((unsigned char)c[-1])) &&
            (strncmp(c, "-a", 2) == 0 || strncmp(c, "--ar", 4) == 0))
            option = c;
    }

    const char *value = strstr(option, ranges);
    if (value == NULL || value + strlen(ranges) > command) /* It is quoted in parts. */
        return task_hash(line, command);
    return mix_text(
        mix_options(mix_options(EMPTY_HASH, line, value), value + strlen(ranges), command),
        command);
}

uint64_t index_hash(uint64_t of_array, uint32_t index)
{
    char text[16];

    snprintf(text, sizeof text, "\n%" PRIu32, index);
    return mix_text(of_array, text);
}

struct key_text key_to_text(struct task_key key)
{
    struct key_text result;

    snprintf(result.text, sizeof result.text, "%016" PRIx64 "-%" PRIu32, key.hash, key.occurrence);
    return result;
}

bool key_from_text(const char *text, size_t length, struct task_key *key)
{
    if (length <= HASH_DIGITS || text[HASH_DIGITS] != '-')
        return false;
    for (size_t i = 0; i < HASH_DIGITS; i++) {
        if (!isxdigit((unsigned char)text[i]))
            return false;
    }
    key->hash = strtoull(text, NULL, 16);
    return count_from_text(text + HASH_DIGITS + 1, length - HASH_DIGITS - 1, &key->occurrence);
}

bool count_from_text(const char *text, size_t length, uint32_t *count)
{
    if (length == 0 || length > 9)
        return false;
    *count = 0;
    for (size_t i = 0; i < length; i++) {
        if (!isdigit((unsigned char)text[i]))
            return false;
        *count = *count * 10 + (uint32_t)(text[i] - '0');
    }
    return true;
}
