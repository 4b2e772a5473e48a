/* The value of `--array`, such as "1-100:2,250%10". */
#ifndef RUN_FORMATS_ARRAY_H
#define RUN_FORMATS_ARRAY_H

#include "formats/common.h"

struct array {
    size_t count;          /* Of indexes; one that is named twice counts twice. */
    uint32_t most_at_once; /* 0 for no limit. */
};

/* Expands nothing, so that a vast range is refused at once. */
bool array_parse(const char *text, struct array *array, struct problem *problem);

/* Lists the indexes of a parsed array, rising and each once, and gives their number. */
size_t array_expand(const char *text, uint32_t *indexes);

#endif
