/* cmocka, with the headers that it needs first. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <libsched/libsched.h>

#define assert_status(call, expected)                                                              \
    assert_string_equal(lsched_status_name(call), lsched_status_name(expected))

#define assert_ok(call) assert_status(call, LSCHED_OK)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole_text = (text);                                                           \
        if (strstr(whole_text, part) == NULL)                                                      \
            fail_msg("\"%s\" lacks \"%s\"", whole_text, part);                                     \
    } while (0)

#endif
