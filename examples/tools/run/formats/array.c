#include "formats/array.h"

#include "formats/task.h"

#include <stdlib.h>
#include <string.h>

struct range {
    uint32_t first, last, step;
};

static bool skip(const char **text, char wanted)
{
    bool is_there = **text == wanted;

    *text += is_there;
    return is_there;
}

static bool take_number(const char **text, uint32_t *number)
{
    size_t length = strspn(*text, "0123456789");

    *text += length;
    return count_from_text(*text - length, length, number);
}

static bool take_range(const char **text, struct range *range)
{
    if (!take_number(text, &range->first))
        return false;
    range->last = range->first;
    range->step = 1;
    if (!skip(text, '-'))
        return true;
    return take_number(text, &range->last) && range->last >= range->first &&
           (!skip(text, ':') || (take_number(text, &range->step) && range->step > 0));
}

bool array_parse(const char *text, struct array *array, struct problem *problem)
{
    const char *rest = text;
    bool has_bracket = skip(&rest, '['), ok;
    uint64_t count = 0;
    struct range range;

    do {
        ok = take_range(&rest, &range);
        count += ok ? (range.last - range.first) / range.step + 1 : 0;
    } while (ok && skip(&rest, ','));

    array->most_at_once = 0;
    has_bracket = has_bracket && !skip(&rest, ']');
    ok = ok && (!skip(&rest, '%') || take_number(&rest, &array->most_at_once));
    if (!ok || (has_bracket && !skip(&rest, ']')) || *rest != '\0')
        return complain(problem, 0,
                        "--array: \"%.80s\" is not like 1-100, 0-30:5 or 1,5-9%%2, with numbers of "
                        "up to 9 digits",
                        text);
    array->count = (size_t)count;
    return count <= MAX_ARRAY_TASKS ||
           complain(problem, 0, "--array: a line may have at most %d indexes, and this has %llu",
                    MAX_ARRAY_TASKS, (unsigned long long)count);
}

static int by_value(const void *a, const void *b)
{
    return compare(*(const uint32_t *)a, *(const uint32_t *)b);
}

size_t array_expand(const char *text, uint32_t *indexes)
{
    size_t count = 0, kept = 0;
    struct range range;

    skip(&text, '[');
    for (bool has_more = true; has_more && take_range(&text, &range); has_more = skip(&text, ',')) {
        for (uint32_t index = range.first; index <= range.last; index += range.step)
            indexes[count++] = index;
    }
    qsort(indexes, count, sizeof *indexes, by_value);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || indexes[kept - 1] != indexes[i])
            indexes[kept++] = indexes[i];
    }
    return kept;
}
