/* What a task is known by from one run to the next. */
#ifndef RUN_FORMATS_TASK_KEY_H
#define RUN_FORMATS_TASK_KEY_H

#include "formats/common.h"

struct task_key {
    uint64_t hash;       /* Of its options and command. */
    uint32_t occurrence; /* 1 for the first line with that hash. */
};

struct key_text {
    char text[32]; /* Such as "8f3c0a1b2d4e5f60-1". */
};

/* `line` is options, "--" and then `command`; or it is `command` itself. Logs hold the result, so
 * it must never change. */
uint64_t task_hash(const char *line, const char *command);

/* The same for a line with the option --array=`ranges`, but as if those were left out: an index
 * stays done when more are added. */
uint64_t array_hash(const char *line, const char *command, const char *ranges);
uint64_t index_hash(uint64_t of_array, uint32_t index);

struct key_text key_to_text(struct task_key key);
bool key_from_text(const char *text, size_t length, struct task_key *key);

/* Reads 1 to 9 digits and nothing else. */
bool count_from_text(const char *text, size_t length, uint32_t *count);

#endif
