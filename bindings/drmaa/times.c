#include "times.h"

#include <libsched/units.h>

#include <stdlib.h>
#include <string.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    MOST_DIGITS = 9,
    MOST_TRIES = 9 /* The 29th of February can be eight years away. */
};

/* Up to three numbers with a separator between them. */
struct numbers {
    int count;
    int values[3];
    size_t first_digits;
};

static struct numbers read_numbers(const char **text, char separator)
{
    struct numbers numbers = {0};

    *text += strspn(*text, " \t");
    for (const char *next = *text; numbers.count < 3; next = *text + 1) {
        size_t digits = strspn(next, "0123456789");
        if (digits == 0 || digits > MOST_DIGITS)
            break;
        if (numbers.count == 0)
            numbers.first_digits = digits;
        numbers.values[numbers.count++] = (int)strtol(next, NULL, 10);
        *text = next + digits;
        if (**text != separator)
            break;
    }
    *text += strspn(*text, " \t\r\n");
    return numbers;
}

bool read_span(const char *text, int64_t *ns)
{
    struct numbers parts = read_numbers(&text, ':');
    int64_t seconds = 0;

    for (int i = 0; i < parts.count; i++)
        seconds = seconds * MINUTE + parts.values[i];
    if (parts.count == 0 || *text != '\0' || seconds > INT64_MAX / LSCHED_SECOND)
        return false;
    *ns = seconds * LSCHED_SECOND;
    return true;
}

struct moment {
    struct numbers date; /* The last is the day. */
    struct numbers clock;
    bool has_zone;
    int zone_seconds;
};

static bool parse(const char *text, struct moment *moment)
{
    const char *start = text;

    *moment = (struct moment){.date = read_numbers(&text, '/')};
    if (*text == ':') {
        moment->date.count = 0;
        text = start;
    }
    moment->clock = read_numbers(&text, ':');
    moment->has_zone = *text == '+' || *text == '-';
    if (moment->has_zone) {
        int sign = *text++ == '+' ? 1 : -1;
        struct numbers zone = read_numbers(&text, ':');
        if (zone.count != 2 || zone.values[0] > 14 || zone.values[1] > 59)
            return false;
        moment->zone_seconds = sign * (zone.values[0] * HOUR + zone.values[1] * MINUTE);
    }

    const int *clock = moment->clock.values;
    size_t year_digits = moment->date.count == 3 ? moment->date.first_digits : 2;
    return *text == '\0' && moment->clock.count >= 2 && clock[0] <= 23 && clock[1] <= 59 &&
           clock[2] <= 61 && (year_digits == 2 || year_digits == 4);
}

/* Lays the moment over today's date, with the smallest part that it leaves out moved on by `later`.
 * False if there is no such day. */
static bool place(const struct moment *moment, struct tm date, int later, time_t *result)
{
    const int *parts = moment->date.values;
    int count = moment->date.count;

    if (count == 3 && moment->date.first_digits == 4)
        date.tm_year = parts[0] - 1900;
    else if (count == 3)
        date.tm_year += parts[0] - date.tm_year % 100;
    else if (count == 2)
        date.tm_year += later;
    date.tm_mon = count >= 2 ? parts[count - 2] - 1 : date.tm_mon + (count == 1 ? later : 0);
    date.tm_mday = count >= 1 ? parts[count - 1] : date.tm_mday + later;

    struct tm checked = date;
    timegm(&checked);
    if ((count >= 1 && checked.tm_mday != date.tm_mday) ||
        (count >= 2 && checked.tm_mon != date.tm_mon))
        return false;
    date.tm_hour = moment->clock.values[0];
    date.tm_min = moment->clock.values[1];
    date.tm_sec = moment->clock.values[2];
    date.tm_isdst = -1;
    *result = moment->has_zone ? timegm(&date) - moment->zone_seconds : mktime(&date);
    return true;
}

bool read_moment(const char *text, time_t now, time_t *moment)
{
    struct moment parsed;
    struct tm today;

    if (!parse(text, &parsed))
        return false;
    if (parsed.has_zone)
        gmtime_r(&(time_t){now + parsed.zone_seconds}, &today);
    else
        localtime_r(&now, &today);
    for (int later = 0; later < MOST_TRIES; later++) {
        if (place(&parsed, today, later, moment) && (*moment >= now || parsed.date.count == 3))
            return true;
    }
    return false;
}
