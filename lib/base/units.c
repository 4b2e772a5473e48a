#include <libsched/units.h>

#include "base/error.h"
#include "base/wide.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct unit {
    const char *spellings; /* Lower case, each followed by a space. */
    int64_t value;
};

struct quantity {
    const char *noun;
    const char *examples;
    const struct unit *units; /* Ends with a zero value. */
};

static const struct unit size_units[] = {
    {"b ", 1},
    {"k kb ki kib ", LSCHED_KIB},
    {"m mb mi mib ", LSCHED_MIB},
    {"g gb gi gib ", LSCHED_GIB},
    {"t tb ti tib ", LSCHED_TIB},
    {"p pb pi pib ", 1024 * LSCHED_TIB},
    {"", 0},
};

static const struct unit time_units[] = {
    {"ms ", LSCHED_MILLISECOND},
    {"s sec second seconds ", LSCHED_SECOND},
    {"m min minute minutes ", LSCHED_MINUTE},
    {"h hour hours ", LSCHED_HOUR},
    {"d day days ", LSCHED_DAY},
    {"", 0},
};

static const struct unit no_units[] = {{"", 0}};

static const struct quantity a_size = {"size", "512M, 4G or 1.5T", size_units};
static const struct quantity a_number = {"number", "4 or 0.5", no_units};
static const struct quantity a_duration = {"duration", "90s, 2h, 1:30:00 or 1-12", time_units};

/* Any total at or above this has overflowed, and stays there through further arithmetic. */
#define TOO_LARGE ((u128)INT64_MAX)

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Whether `text` is one of `words` in any letter case, followed by nothing but blanks. */
static bool is_one_of(const char *text, const char *words)
{
    for (; *words != '\0'; words = strchr(words, ' ') + 1) {
        size_t i = 0;
        while (words[i] != ' ' && (text[i] == words[i] || text[i] == words[i] - 'a' + 'A'))
            i++;
        if (words[i] == ' ' && *skip_blanks(text + i) == '\0')
            return true;
    }
    return false;
}

static u128 read_digits(const char **text)
{
    u128 value = 0;

    for (; is_digit(**text); (*text)++) {
        if (value < TOO_LARGE)
            value = value * 10 + (unsigned)(**text - '0');
    }
    return value < TOO_LARGE ? value : TOO_LARGE;
}

/* The digits from `first` to `end` as a fraction of `unit`; exact at any length. */
static u128 fraction_of(const char *first, const char *end, int64_t unit, bool rounds_up)
{
    u128 value = 0;

    while (end > first)
        value =
            (value + (u128)(unsigned)(*--end - '0') * (uint64_t)unit + (rounds_up ? 9 : 0)) / 10;
    return value;
}

static bool read_decimal(const char *text, const struct unit *units, int64_t unit, u128 *total)
{
    if (!is_digit(text[text[0] == '.']))
        return false;

    u128 whole = read_digits(&text);
    const char *fraction = text + (*text == '.');
    const char *end = fraction + strspn(fraction, "0123456789");
    const char *suffix = skip_blanks(end);

    if (*suffix != '\0') {
        while (units->value != 0 && !is_one_of(suffix, units->spellings))
            units++;
        unit = units->value;
    }
    /* Parts of a core or a GPU round down, so that three thirds fit in one; but not to nothing. */
    u128 part = units == no_units ? fraction_of(fraction, end, unit, false) : 0;
    *total = whole * (uint64_t)unit + (part != 0 ? part : fraction_of(fraction, end, unit, true));
    return unit != 0;
}

/* Such as "1/3", rounded in the same way. */
static bool read_ratio(const char *text, int64_t unit, u128 *total)
{
    if (!is_digit(*text))
        return false;

    u128 above = read_digits(&text);
    if (*text++ != '/')
        return false;

    u128 below = read_digits(&text);
    if (below == 0 || above == TOO_LARGE || below == TOO_LARGE)
        return false;

    u128 rest = above % below, part = rest * (uint64_t)unit / below;
    *total = above / below * (uint64_t)unit + (part != 0 ? part : rest != 0);
    return *skip_blanks(text) == '\0';
}

/* Slurm's forms. After "D-" the fields start with hours; otherwise they end with seconds. */
static bool read_clock(const char *text, u128 *total)
{
    static const int64_t units[] = {LSCHED_DAY, LSCHED_HOUR, LSCHED_MINUTE, LSCHED_SECOND};
    bool has_days = text[strspn(text, "0123456789")] == '-';
    u128 fields[4];
    size_t count = 0;

    for (;; text++) {
        if (!is_digit(*text) || count == (has_days ? 4u : 3u))
            return false;
        fields[count++] = read_digits(&text);
        if (*text != (has_days && count == 1 ? '-' : ':'))
            break;
    }
    *total = 0;
    for (size_t i = 0; i < count; i++)
        *total += fields[i] * (uint64_t)units[has_days ? i : 4 - count + i];
    return *skip_blanks(text) == '\0';
}

static lsched_status parse(const struct quantity *kind, const char *text, int64_t bare_unit,
                           int64_t *result, lsched_error *error)
{
    if (text == NULL || result == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the %s of the %s is NULL",
                            text == NULL ? "text" : "result", kind->noun);
    if (bare_unit <= 0)
        return lsched__fail(error, LSCHED_E_INVALID, "bare_unit is %" PRId64 ", not positive",
                            bare_unit);

    const char *start = skip_blanks(text);
    if (kind == &a_duration && is_one_of(start, "unlimited infinite ")) {
        *result = LSCHED_NEVER;
        return LSCHED_OK;
    }

    u128 total;
    if (!read_decimal(start, kind->units, bare_unit, &total) &&
        !(kind == &a_number && read_ratio(start, bare_unit, &total)) &&
        !(kind == &a_duration && read_clock(start, &total)))
        return lsched__fail(error, LSCHED_E_INVALID, "\"%.80s\" is not a %s such as %s", text,
                            kind->noun, kind->examples);
    if (total >= TOO_LARGE)
        return lsched__fail(error, LSCHED_E_INVALID, "the %s \"%.80s\" is too large", kind->noun,
                            text);
    *result = (int64_t)total;
    return LSCHED_OK;
}

lsched_status lsched_parse_size(const char *text, int64_t bare_unit, int64_t *bytes,
                                lsched_error *error)
{
    return parse(&a_size, text, bare_unit, bytes, error);
}

lsched_status lsched_parse_milli(const char *text, int64_t *thousandths, lsched_error *error)
{
    return parse(&a_number, text, 1000, thousandths, error);
}

lsched_status lsched_parse_duration(const char *text, int64_t bare_unit, int64_t *ns,
                                    lsched_error *error)
{
    return parse(&a_duration, text, bare_unit, ns, error);
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

static const char *write_thousandths(bool negative, uint64_t thousandths, const char *unit,
                                     char *text, size_t text_size)
{
    unsigned fraction = (unsigned)(thousandths % 1000);
    int digits = 3;

    if (text == NULL || text_size == 0)
        return "";
    for (; digits > 0 && fraction % 10 == 0; digits--)
        fraction /= 10;
    snprintf(text, text_size, "%s%" PRIu64 "%s%.*u%s", negative ? "-" : "", thousandths / 1000,
             digits > 0 ? "." : "", digits, fraction, unit);
    return text;
}

const char *lsched_format_milli(int64_t thousandths, char *text, size_t text_size)
{
    return write_thousandths(thousandths < 0, magnitude(thousandths), "", text, text_size);
}

const char *lsched_format_size(int64_t bytes, char *text, size_t text_size)
{
    static const char units[][5] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    uint64_t size = magnitude(bytes);
    unsigned power = 0;

    while (size >> (10 * power) >= 1024)
        power++;
    uint64_t hundredths = (uint64_t)(((u128)size * 200 >> (10 * power)) + 1) / 2;
    return write_thousandths(bytes < 0, hundredths * 10, units[power], text, text_size);
}

const char *lsched_format_duration(int64_t ns, char *text, size_t text_size)
{
    uint64_t milliseconds = (magnitude(ns) + LSCHED_MILLISECOND / 2) / LSCHED_MILLISECOND;
    uint64_t seconds = (milliseconds + 500) / 1000;
    unsigned days = (unsigned)(seconds / 86400), hours = (unsigned)(seconds / 3600 % 24);
    unsigned minutes = (unsigned)(seconds / 60 % 60), rest = (unsigned)(seconds % 60);
    const char *sign = ns < 0 ? "-" : "";

    if (text == NULL || text_size == 0)
        return "";
    if (ns == LSCHED_NEVER)
        snprintf(text, text_size, "unlimited");
    else if (milliseconds < 60000)
        write_thousandths(ns < 0, milliseconds, "s", text, text_size);
    else if (days == 0)
        snprintf(text, text_size, "%s%u:%02u:%02u", sign, hours, minutes, rest);
    else
        snprintf(text, text_size, "%s%u-%02u:%02u:%02u", sign, days, hours, minutes, rest);
    return text;
}
