/* DRMAA's dates and lengths of time, against a made-up clock. */
#include "support/testing.h"

#include "../../bindings/drmaa/times.h"

#include <stdlib.h>

#define NOW 1801396800 /* 2027-01-31 12:00:00 UTC, which is 14:00 here. */

static const char *in_utc(const char *text)
{
    static char result[32];
    time_t moment;
    struct tm parts;

    if (!read_moment(text, NOW, &moment))
        return "refused";
    strftime(result, sizeof result, "%F %T", gmtime_r(&moment, &parts));
    return result;
}

static void what_is_left_out_gives_the_next_such_moment(void **state)
{
    static const char *const cases[][2] = {{"14:30", "2027-01-31 12:30:00"},
                                           {" 13:59:59 ", "2027-02-01 11:59:59"},
                                           {"13:00 +00:00", "2027-01-31 13:00:00"},
                                           {"3:00-09:30", "2027-01-31 12:30:00"},
                                           {"01:00 +14:00", "2027-02-01 11:00:00"},
                                           {"30 10:00", "2027-03-30 08:00:00"},
                                           {"01/30 10:00", "2028-01-30 08:00:00"},
                                           {"02/29 10:00", "2028-02-29 08:00:00"},
                                           {"30/06/01 00:00", "2030-05-31 22:00:00"},
                                           {"2002/09/03 16:47:27 -07:00", "2002-09-03 23:47:27"}};
    static const char *const wrong[] = {"",
                                        "12",
                                        "24:00",
                                        "12:60",
                                        "1:2:3:4",
                                        "13/01 10:00",
                                        "02/30 10:00",
                                        "0 10:00",
                                        "202/01/01 10:00",
                                        "2027/02/29 10:00",
                                        "10:00 +2",
                                        "10:00 pm",
                                        "1/2/3/4 10:00",
                                        "10:",
                                        "99999999999:00"};

    (void)state;
    setenv("TZ", "EET-2", 1);
    tzset();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_string_equal(in_utc(cases[i][0]), cases[i][1]);
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_string_equal(in_utc(wrong[i]), "refused");
}

static int64_t seconds(const char *text)
{
    int64_t ns;

    return read_span(text, &ns) ? ns / LSCHED_SECOND : -1;
}

static void a_length_ends_with_its_seconds(void **state)
{
    (void)state;
    assert_int_equal(seconds("90"), 90);
    assert_int_equal(seconds("90:05"), 5405);
    assert_int_equal(seconds("100:0:1"), 360001);
    assert_true(seconds("") < 0 && seconds("-1") < 0 && seconds("1:") < 0 && seconds("1-0") < 0);
    assert_true(seconds("999999999:0:0") < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_left_out_gives_the_next_such_moment),
        cmocka_unit_test(a_length_ends_with_its_seconds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
