/* Sizes, counts and durations, to and from text. */
#include "support/testing.h"

struct example {
    const char *text;
    int64_t value;
};

typedef lsched_status parser(const char *text, int64_t bare_unit, int64_t *value,
                             lsched_error *error);

static lsched_status parse_milli(const char *text, int64_t unused, int64_t *value,
                                 lsched_error *error)
{
    (void)unused;
    return lsched_parse_milli(text, value, error);
}

/* Lists of examples end with a NULL text. */
static void assert_reads(parser *parse, int64_t bare_unit, const struct example *examples)
{
    for (; examples->text != NULL; examples++) {
        int64_t value = -1;
        if (parse(examples->text, bare_unit, &value, NULL) != LSCHED_OK || value != examples->value)
            fail_msg("\"%s\" was read as %lld", examples->text, (long long)value);
    }
}

static void assert_refuses(parser *parse, const char *cause, const char *const *texts)
{
    for (; *texts != NULL; texts++) {
        lsched_error error = {{0}};
        int64_t value = -1;
        if (parse(*texts, 1, &value, &error) != LSCHED_E_INVALID)
            fail_msg("\"%s\" was read as %lld", *texts, (long long)value);
        assert_int_equal(value, -1);
        assert_contains(error.message, *texts);
        assert_contains(error.message, cause);
    }
}

static void assert_writes(const char *(*format)(int64_t, char *, size_t),
                          const struct example *examples)
{
    char text[LSCHED_FORMAT_SIZE];

    for (; examples->text != NULL; examples++)
        assert_string_equal(format(examples->value, text, sizeof text), examples->text);
}

#define EXAMPLES(...) ((const struct example[]){__VA_ARGS__, {NULL, 0}})
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void sizes_are_read_in_any_spelling(void **state)
{
    (void)state;
    assert_reads(lsched_parse_size, 1,
                 EXAMPLES({"0", 0}, {"512", 512}, {"512B", 512}, {"4G", 4 * LSCHED_GIB},
                          {"4gb", 4 * LSCHED_GIB}, {"1.5 GiB", 1536 * LSCHED_MIB}, {".5k", 512},
                          {" 2Ti\r\n", 2 * LSCHED_TIB}, {"1P", 1024 * LSCHED_TIB}));
    assert_reads(lsched_parse_size, LSCHED_MIB,
                 EXAMPLES({"100", 100 * LSCHED_MIB}, {"100K", 100 * LSCHED_KIB}));
}

static void equal_parts_of_a_core_or_gpu_fit_in_the_whole(void **state)
{
    (void)state;
    assert_reads(parse_milli, 1,
                 EXAMPLES({"1/3", 333}, {"0.33333", 333}, {"1/6", 166}, {"0.1667", 166},
                          {" 8/3 ", 2666}, {"4/2", 2000}, {"0/5", 0}, {"1/5000", 1}));
    assert_refuses(parse_milli, "not a number",
                   TEXTS("1/0", "1/", "/3", "1/3/4", "1/-3", "0.5/2", "1/99999999999999999999"));
}

static void no_fraction_shrinks_to_nothing(void **state)
{
    (void)state;
    assert_reads(lsched_parse_size, 1, EXAMPLES({"0.1", 1}, {"0.1K", 103}));
    assert_reads(parse_milli, 1,
                 EXAMPLES({"4", 4000}, {"0.25", 250}, {"0.0001", 1},
                          {"1.000000000000000000000", 1000},
                          {"1.000000000000000000000000000000000000000000001", 1001}));
}

static void durations_are_read_with_units_or_as_slurm_writes_them(void **state)
{
    (void)state;
    assert_reads(lsched_parse_duration, LSCHED_MINUTE,
                 EXAMPLES({"90s", 90 * LSCHED_SECOND}, {"1.5h", 90 * LSCHED_MINUTE},
                          {"250ms", 250 * LSCHED_MILLISECOND}, {"2D", 2 * LSCHED_DAY},
                          {"5m", 5 * LSCHED_MINUTE}, {"5", 5 * LSCHED_MINUTE},
                          {"1:30", 90 * LSCHED_SECOND}, {"1:30:00", 90 * LSCHED_MINUTE},
                          {"1-12", 36 * LSCHED_HOUR}, {"0-1:30", 90 * LSCHED_MINUTE},
                          {"1-00:00:01", LSCHED_DAY + LSCHED_SECOND}, {"UNLIMITED", LSCHED_NEVER},
                          {" infinite ", LSCHED_NEVER}));
}

static void malformed_text_is_refused_and_quoted(void **state)
{
    (void)state;
    assert_refuses(
        lsched_parse_size, "not a size",
        TEXTS("", " ", "G", ".", "-1", "4X", "4 G B", "1e3", "1,5G", "0x10", "unlimited"));
    assert_refuses(parse_milli, "not a number", TEXTS("four", "4G", "1.2.3", "nan"));
    assert_refuses(lsched_parse_duration, "not a duration",
                   TEXTS("1:", ":30", "1-", "1:2:3:4", "1-2:3:4:5", "1:2-3", "1h30m", "-5s"));
}

static void overflow_is_refused(void **state)
{
    (void)state;
    assert_refuses(
        lsched_parse_size, "too large",
        TEXTS("8192P", "9223372036854775808", "340282366920938463463374607431768211457"));
    assert_refuses(parse_milli, "too large", TEXTS("9223372036854776"));
    assert_refuses(lsched_parse_duration, "too large", TEXTS("106752d", "106752-0"));
}

static void missing_arguments_are_refused(void **state)
{
    lsched_error error;
    int64_t value;

    (void)state;
    assert_status(lsched_parse_size(NULL, 1, &value, &error), LSCHED_E_INVALID);
    assert_contains(error.message, "NULL");
    assert_status(lsched_parse_milli("1", NULL, NULL), LSCHED_E_INVALID);
    assert_status(lsched_parse_duration("1", -7, &value, &error), LSCHED_E_INVALID);
    assert_contains(error.message, "-7");
}

static void values_are_written_for_people(void **state)
{
    (void)state;
    assert_writes(lsched_format_size,
                  EXAMPLES({"0 B", 0}, {"1023 B", 1023}, {"1 KiB", 1024},
                           {"1.5 GiB", 1536 * LSCHED_MIB}, {"-2 GiB", -2 * LSCHED_GIB},
                           {"8 EiB", INT64_MAX}, {"-8 EiB", INT64_MIN}));
    assert_writes(lsched_format_milli,
                  EXAMPLES({"0", 0}, {"4", 4000}, {"0.25", 250}, {"-0.001", -1},
                           {"-9223372036854775.808", INT64_MIN}));
    assert_writes(lsched_format_duration,
                  EXAMPLES({"0s", 0}, {"1.5s", 1500 * LSCHED_MILLISECOND},
                           {"0:01:00", LSCHED_MINUTE - 1}, {"2:30:00", 150 * LSCHED_MINUTE},
                           {"1-12:00:00", 36 * LSCHED_HOUR}, {"-106751-23:47:17", INT64_MIN},
                           {"unlimited", LSCHED_NEVER}));
}

static void text_is_cut_to_its_buffer(void **state)
{
    char text[4];

    (void)state;
    assert_string_equal(lsched_format_size(1536, text, sizeof text), "1.5");
    assert_string_equal(lsched_format_milli(1, NULL, 0), "");
    assert_string_equal(lsched_format_duration(1, text, 0), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_in_any_spelling),
        cmocka_unit_test(equal_parts_of_a_core_or_gpu_fit_in_the_whole),
        cmocka_unit_test(no_fraction_shrinks_to_nothing),
        cmocka_unit_test(durations_are_read_with_units_or_as_slurm_writes_them),
        cmocka_unit_test(malformed_text_is_refused_and_quoted),
        cmocka_unit_test(overflow_is_refused),
        cmocka_unit_test(missing_arguments_are_refused),
        cmocka_unit_test(values_are_written_for_people),
        cmocka_unit_test(text_is_cut_to_its_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
