/* Failing as DRMAA does: with a code, and words in the caller's buffer. */
#ifndef DRMAA_DIAGNOSIS_H
#define DRMAA_DIAGNOSIS_H

#include <drmaa.h>

struct diagnosis {
    char *text; /* May be NULL. */
    size_t size;
};

/* In a function that has the standard's last two parameters. */
#define DIAGNOSIS ((struct diagnosis){error_diagnosis, error_diag_len})

__attribute__((format(printf, 2, 3))) void explain(struct diagnosis why, const char *format, ...);

/* Gives DRMAA_ERRNO_`code`. */
#define FAIL(why, code, ...) (explain(why, __VA_ARGS__), DRMAA_ERRNO_##code)
#define OUT_OF_MEMORY(why) FAIL(why, NO_MEMORY, "out of memory")

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int tried = (call);                                                                        \
        if (tried != DRMAA_ERRNO_SUCCESS)                                                          \
            return tried;                                                                          \
    } while (0)

/* Copies as much as fits into a caller's buffer. */
int give_text(const char *text, char *buffer, size_t size, struct diagnosis why);

int give_number(int number, int *place, struct diagnosis why);

#endif
