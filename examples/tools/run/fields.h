/* The form of the notes that we leave for ourselves: fields that each end with a NUL, so that any
 * path or command fits without escapes. */
#ifndef RUN_FIELDS_H
#define RUN_FIELDS_H

#include "formats/common.h"

#include <stdio.h>

/* NULL is written as "". */
void put_text(FILE *out, const char *text);
void put_number(FILE *out, int64_t number);

struct fields {
    char *bytes; /* The caller frees them. */
    size_t length;
    size_t taken;
};

/* A file that cannot be read has no fields. */
struct fields read_fields(const char *path);

bool has_field(const struct fields *fields);

/* Beyond the last whole field these give "" and 0. */
const char *take_text(struct fields *fields);
int64_t take_number(struct fields *fields);

#endif
