/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <libsched/libsched.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

#define REQUIRE(condition) ((condition) ? (void)0 : violated(#condition, __FILE__, __LINE__))

_Noreturn void violated(const char *property, const char *file, int line);

/* A copy with a NUL added and not a byte to spare, so that AddressSanitizer sees any overrun. */
char *copy_of(const void *bytes, size_t count);

/* Whether a message says something, and has no control character. */
bool is_one_line(const char *message);

/* Whether two strings are equal, or both NULL. */
bool same_text(const char *a, const char *b);

/* The text as a Windows editor would save it, with a byte-order mark and CRLF. NULL if it is not a
 * plain file to begin with. */
char *as_saved_on_windows(const uint8_t *bytes, size_t count, size_t *new_count);

#endif
