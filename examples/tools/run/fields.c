#include "fields.h"

#include "files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void put_text(FILE *out, const char *text)
{
    fputs(text != NULL ? text : "", out);
    putc('\0', out);
}

void put_number(FILE *out, int64_t number)
{
    fprintf(out, "%" PRId64 "%c", number, '\0');
}

struct fields read_fields(const char *path)
{
    struct fields fields = {0};

    fields.bytes = read_file(path, &fields.length);
    return fields;
}

bool has_field(const struct fields *fields)
{
    return fields->taken < fields->length &&
           memchr(fields->bytes + fields->taken, '\0', fields->length - fields->taken) != NULL;
}

const char *take_text(struct fields *fields)
{
    if (!has_field(fields))
        return "";

    const char *text = fields->bytes + fields->taken;
    fields->taken += strlen(text) + 1;
    return text;
}

int64_t take_number(struct fields *fields)
{
    return strtoll(take_text(fields), NULL, 10);
}
