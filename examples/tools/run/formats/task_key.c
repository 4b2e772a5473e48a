#include "formats/task_key.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HASH_DIGITS = 16
};

/* 64-bit FNV-1a. */
static uint64_t mix(uint64_t hash, char byte)
{
    return (hash ^ (unsigned char)byte) * UINT64_C(0x100000001b3);
}

uint64_t task_hash(const char *line, const char *command)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    /* Lining up the options in columns does not make a new task. */
    for (const char *c = line; c < command; c++) {
        if (!isblank((unsigned char)*c))
            hash = mix(hash, *c);
        else if (!isblank((unsigned char)c[1]))
            hash = mix(hash, ' ');
    }
    for (const char *c = command; *c != '\0'; c++)
        hash = mix(hash, *c);
    return hash;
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
