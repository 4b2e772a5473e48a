/* The parser of the Standard Workload Format, on bytes cut at every length. */
#include "job_log.h"
#include "support/testing.h"

#include <stdio.h>

#define TAIL " -1 1 7 3 -1 -1 -1 -1 -1"
#define ROW "1 20 5 300 8 -1 -1 4 600" TAIL

static struct job_log parsed;

static bool parse_in_pieces(const char *bytes, size_t count, size_t piece)
{
    rows_free(&parsed.rows);
    memset(&parsed, 0, sizeof parsed);
    for (size_t at = 0; at < count; at += piece)
        if (!log_feed(&parsed, bytes + at, count - at < piece ? count - at : piece))
            return false;
    return log_end(&parsed);
}

static bool parse(const char *text)
{
    return parse_in_pieces(text, strlen(text), SIZE_MAX / 2);
}

static void assert_clean_bytes(const char *bytes, size_t count)
{
    const struct row expected = {1, 20, 300, 8, 4, 600, 7, 3, -1};
    for (size_t piece = 1; piece <= count; piece++) {
        if (!parse_in_pieces(bytes, count, piece))
            fail_msg("%s: %s", bytes, parsed.rows.error);
        assert_int_equal(parsed.max_procs, 16);
        assert_int_equal(parsed.rows.count, 1);
        assert_memory_equal(parsed.rows.all, &expected, sizeof expected);
    }
}

static void assert_damaged(const char *text, uint64_t line, const char *message)
{
    for (size_t piece = 1; piece <= strlen(text); piece++) {
        assert_false(parse_in_pieces(text, strlen(text), piece));
        assert_string_equal(parsed.rows.error, message);
        assert_int_equal(parsed.error_line, line);
    }
}

static void ordinary_forms_read_like_a_clean_log(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "; MaxProcs: 16\n" ROW "\n",
        "; MaxProcs: 16\n" ROW,
        "; MaxProcs: 16\r\n" ROW "\r\n\x1a",
        "; MaxProcs: 16\r" ROW "\r",
        "\xef\xbb\xbf; MaxProcs: 16\n\xef\xbb\xbf" ROW "\n",
        "\n \t\n  ; MaxProcs: 16\n\n\t " ROW " \n\n",
        ";MaxProcs:16\n" ROW,
        ";; maxprocs\t: 16 (was 12, until May)\n" ROW,
        "; MaxProcs: 8\n; MaxProcs: 16\n; MaxProcs: -1\n; Note: MaxProcs: 2\n" ROW,
        "; Installation: Universit\xe9\n" ROW "\n; MaxProcs: 16",
        "; MaxProcs: 16\n" ROW " ana physics ; a remark",
        "; MaxProcs: 16\n1\t20\t5\t300\t8\t-1\t-1\t4\t600" TAIL,
        "; MaxProcs: 16\n001 +20 .5 300.9 8. 12.25 1e30 4 6E+02" TAIL,
        "; MaxProcs: 16\n1 20 5 300 8 -1.00 99999999999999999999999 4 600" TAIL,
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        assert_clean_bytes(forms[i], strlen(forms[i]));
}

static void utf16_reads_in_both_byte_orders(void **state)
{
    (void)state;
    static const char text[] = "; MaxProcs: 16\r\n" ROW "\r\n";
    for (size_t big_endian = 0; big_endian <= 1; big_endian++) {
        char bytes[2 * sizeof text + 1] = {0};
        bytes[big_endian] = '\xff';
        bytes[1 - big_endian] = '\xfe';
        for (size_t i = 0; text[i] != '\0'; i++)
            bytes[2 + 2 * i + big_endian] = text[i];
        assert_clean_bytes(bytes, 2 * sizeof text);
    }
}

static void sizes_come_from_the_header(void **state)
{
    (void)state;
    assert_true(parse("; MaxNodes: 1,002, each with 4\n; MaxProcs: 4,008\n"));
    assert_int_equal(parsed.max_nodes, 1002);
    assert_int_equal(parsed.max_procs, 4008);
    assert_true(parse("; MaxNodes: 64,32\n; MaxProcs: unknown\n"));
    assert_int_equal(parsed.max_nodes, 64);
    assert_int_equal(parsed.max_procs, 0);
}

static void damage_names_its_line_and_field(void **state)
{
    (void)state;
    assert_damaged(";\r\n\r\n" ROW "\r\n2 20 5 3oo 8 -1 -1 4 600" TAIL, 4,
                   "field 4 (run time) is \"3oo\", which is not a number");
    assert_damaged(ROW "\r\r2 20 5 300 8 -1 -1 4 600", 3,
                   "field 10 (requested memory) is missing; a job has 18 fields");
    assert_damaged("1 - 5", 1, "field 2 (submit time) is \"-\", which is not a number");
    assert_damaged("1 . 5", 1, "field 2 (submit time) is \".\", which is not a number");
    assert_damaged("1 2e 5", 1, "field 2 (submit time) is \"2e\", which is not a number");
    assert_damaged("1 0x10 5", 1, "field 2 (submit time) is \"0x10\", which is not a number");
    assert_damaged("1 2 nan", 1, "field 3 (wait time) is \"nan\", which is not a number");
    assert_damaged("1,2,3", 1, "field 1 (job number) is \"1,2,3\", which is not a number");
    assert_damaged("\x1b[2J", 1, "field 1 (job number) is \"?[2J\", which is not a number");
}

static void limits_are_refused_just_beyond(void **state)
{
    (void)state;
    assert_true(parse("; MaxProcs: 1000000000\n1 4500000000 5 300 8 -1 -1 4 600" TAIL));
    assert_damaged("; MaxProcs: 1000000001", 1, "MaxProcs is beyond the limit of 1000000000");
    assert_damaged("1 4500000001", 1,
                   "field 2 (submit time) is 4500000001, which is beyond the limit of 4500000000");
    assert_damaged("1 2 3 1e999", 1,
                   "field 4 (run time) is 1e999, which is beyond the limit of 4500000000");
    assert_damaged("18446744073709551617", 1,
                   "field 1 (job number) is 18446744073709551617, which is beyond the limit of "
                   "999999999999999999");

    static char line[LOG_MAX_LINE + 2];
    memset(line, ';', LOG_MAX_LINE);
    assert_true(parse(line));
    line[LOG_MAX_LINE] = ';';
    assert_false(parse(line));
    assert_string_equal(parsed.rows.error, "the line is longer than 65536 bytes");
}

static void binary_files_are_refused(void **state)
{
    (void)state;
    static const char xz[] = "\xfd"
                             "7zXZ\0\0\4";
    assert_false(parse_in_pieces(xz, sizeof xz, 3));
    assert_contains(parsed.rows.error, "not text");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_forms_read_like_a_clean_log),
        cmocka_unit_test(utf16_reads_in_both_byte_orders),
        cmocka_unit_test(sizes_come_from_the_header),
        cmocka_unit_test(damage_names_its_line_and_field),
        cmocka_unit_test(limits_are_refused_just_beyond),
        cmocka_unit_test(binary_files_are_refused),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rows_free(&parsed.rows);
    return failures;
}
