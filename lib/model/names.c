#include "model/names.h"

#include "base/error.h"

#include <string.h>

lsched_status lsched__check_name(const char *name, const char *what, lsched_error *error)
{
    if (name == NULL || name[0] == '\0')
        return lsched__fail(error, LSCHED_E_INVALID, "the %s is %s", what,
                            name == NULL ? "NULL" : "empty");
    for (size_t i = 0; name[i] != '\0'; i++) {
        if (i == LSCHED_NAME_SIZE - 1)
            return lsched__fail(error, LSCHED_E_INVALID,
                                "the %s \"%.40s...\" is longer than %d bytes", what, name,
                                LSCHED_NAME_SIZE - 1);
        if ((unsigned char)name[i] < ' ' || name[i] == 0x7f)
            return lsched__fail(error, LSCHED_E_INVALID, "the %s \"%.*s\" has a control character",
                                what, LSCHED_NAME_SIZE, name);
    }
    return LSCHED_OK;
}

/* An insertion sort: lists are short, and qsort may call malloc. */
static size_t sort_distinct(const char **sorted, const char *const *given, size_t count)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        size_t at = kept;
        int order = 1;

        while (at > 0 && (order = strcmp(sorted[at - 1], given[i])) > 0)
            at--;
        if (order == 0)
            continue;
        memmove(sorted + at + 1, sorted + at, (kept++ - at) * sizeof *sorted);
        sorted[at] = given[i];
    }
    return kept;
}

lsched_status lsched__labels_check(struct label_list *list, const char *const *given, size_t count,
                                   lsched_error *error)
{
    if (count > 0 && given == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the list of %zu labels is NULL", count);
    if (count > LSCHED_MAX_LABELS)
        return lsched__fail(error, LSCHED_E_INVALID, "%zu labels are too many; the most is %d",
                            count, LSCHED_MAX_LABELS);
    for (size_t i = 0; i < count; i++)
        LSCHED_TRY(lsched__check_name(given[i], "label", error));
    list->count = sort_distinct(list->sorted, given, count);
    list->bytes = 0;
    for (size_t i = 0; i < list->count; i++)
        list->bytes += strlen(list->sorted[i]) + 1;
    return LSCHED_OK;
}

void lsched__labels_pack(const struct label_list *list, char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        size_t size = strlen(list->sorted[i]) + 1;

        memcpy(text, list->sorted[i], size);
        text += size;
    }
}

/* Whether some wanted label is present or, with `present` false, missing. */
static bool some_label(const struct labels *have, const struct labels *wanted, bool present)
{
    size_t h = 0;

    for (size_t w = 0; w < wanted->bytes; w += strlen(wanted->text + w) + 1) {
        int order = -1;

        while (h < have->bytes && (order = strcmp(have->text + h, wanted->text + w)) < 0)
            h += strlen(have->text + h) + 1;
        if ((order == 0) == present)
            return true;
    }
    return false;
}

bool lsched__labels_have_all(const struct labels *have, const struct labels *wanted)
{
    return !some_label(have, wanted, false);
}

bool lsched__labels_have_any(const struct labels *have, const struct labels *wanted)
{
    return some_label(have, wanted, true);
}
