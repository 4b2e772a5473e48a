/* Messages for failed calls. */
#ifndef LSCHED_BASE_ERROR_H
#define LSCHED_BASE_ERROR_H

#include <libsched/base.h>

/* MinGW has C99's printf, but "printf" there names Microsoft's, which lacks %zu. */
#if defined(__MINGW32__) && !defined(__clang__)
#define C99_FORMAT gnu_printf
#else
#define C99_FORMAT printf
#endif

/* Writes one line into `error`, which may be NULL. Control characters become '?' and a cut never
 * splits a UTF-8 sequence, so a caller's text can be quoted as it is. */
__attribute__((format(C99_FORMAT, 2, 3), cold)) void lsched__say(lsched_error *error,
                                                                 const char *format, ...);

/* Records a message and gives `status`. A macro, so that static analysis sees the result. */
#define lsched__fail(error, status, ...) (lsched__say((error), __VA_ARGS__), (status))

/* Leaves the calling function with the status of `call` unless that is LSCHED_OK. */
#define LSCHED_TRY(call)                                                                           \
    do {                                                                                           \
        lsched_status tried = (call);                                                              \
        if (tried != LSCHED_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

#endif
