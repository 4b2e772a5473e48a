/* Sizes, counts and durations: what is read can be written, and reads back as nearly the same. */
#include "fuzz.h"

#include <ctype.h>

struct quantity {
    lsched_status (*parse)(const char *text, int64_t bare_unit, int64_t *value,
                           lsched_error *error);
    const char *(*format)(int64_t value, char *text, size_t text_size);
    int64_t bare_unit;
    int64_t rounding; /* What writing it for people may lose: this much, */
    int64_t share;    /* and one part in this many. */
};

static lsched_status parse_milli(const char *text, int64_t bare_unit, int64_t *value,
                                 lsched_error *error)
{
    (void)bare_unit;
    return lsched_parse_milli(text, value, error);
}

static const struct quantity quantities[] = {
    {lsched_parse_size, lsched_format_size, 1, 1, 199},
    {lsched_parse_size, lsched_format_size, LSCHED_MIB, 1, 199},
    {lsched_parse_duration, lsched_format_duration, LSCHED_MINUTE, LSCHED_SECOND, INT64_MAX},
    {parse_milli, lsched_format_milli, 1, 0, INT64_MAX},
};

static void check_writing(const struct quantity *kind, int64_t value)
{
    char text[LSCHED_FORMAT_SIZE], roomy[2 * LSCHED_FORMAT_SIZE];
    int64_t again;

    kind->format(value, text, sizeof text);
    REQUIRE(is_one_line(text) && same_text(text, kind->format(value, roomy, sizeof roomy)));
    if (value < 0 || value > LSCHED_MAX_AMOUNT)
        return;
    REQUIRE(kind->parse(text, kind->bare_unit, &again, NULL) == LSCHED_OK);
    REQUIRE(llabs(again - value) <= kind->rounding + value / kind->share);
}

static void check_reading(const struct quantity *kind, const char *text, const char *upper_case)
{
    int64_t value = -1, other = -1;
    lsched_error error = {""};
    lsched_status status = kind->parse(text, kind->bare_unit, &value, &error);

    REQUIRE(kind->parse(upper_case, kind->bare_unit, &other, NULL) == status && other == value);
    if (status != LSCHED_OK) {
        REQUIRE(status == LSCHED_E_INVALID && value == -1 && is_one_line(error.message));
        return;
    }
    /* Nothing is rounded down to zero. A fraction such as 0/3 is zero. */
    REQUIRE(value > 0 || (value == 0 && strcspn(text, "123456789") >= strcspn(text, "/")));
    check_writing(kind, value);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    char *text = copy_of(bytes, count), *upper_case = copy_of(bytes, count);
    int64_t any = 0;

    memcpy(&any, bytes, count < sizeof any ? count : sizeof any);
    for (char *c = upper_case; *c != '\0'; c++)
        *c = (char)toupper((unsigned char)*c);
    for (size_t i = 0; i < sizeof quantities / sizeof *quantities; i++) {
        check_reading(&quantities[i], text, upper_case);
        check_writing(&quantities[i], any);
    }
    free(upper_case);
    free(text);
    return 0;
}
