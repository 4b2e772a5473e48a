#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void drop_last_character(char *text)
{
    size_t end = strlen(text);

    while (end > 0 && ((unsigned char)text[end - 1] & 0xc0) == 0x80)
        end--;
    text[end > 0 ? end - 1 : 0] = '\0';
}

void lsched__say(lsched_error *error, const char *format, ...)
{
    if (error == NULL)
        return;

    lsched_error fresh; /* An argument may be the previous message. */
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);

    if (length < 0)
        fresh.message[0] = '\0';
    else if ((size_t)length >= sizeof fresh.message)
        drop_last_character(fresh.message);
    for (char *c = fresh.message; *c != '\0'; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    }
    memcpy(error->message, fresh.message, strlen(fresh.message) + 1);
}

const char *lsched_status_name(lsched_status status)
{
#define NAME(constant)                                                                             \
    case constant:                                                                                 \
        return #constant
    switch (status) {
        NAME(LSCHED_OK);
        NAME(LSCHED_NONE);
        NAME(LSCHED_E_INVALID);
        NAME(LSCHED_E_NO_MEMORY);
        NAME(LSCHED_E_UNSUPPORTED);
        NAME(LSCHED_E_NOT_FOUND);
        NAME(LSCHED_E_EXISTS);
        NAME(LSCHED_E_STATE);
        NAME(LSCHED_E_STALE);
        NAME(LSCHED_E_UNKNOWN_QOS);
        NAME(LSCHED_E_UNKNOWN_ACCOUNT);
        NAME(LSCHED_E_QUEUE_FULL);
        NAME(LSCHED_E_NEVER);
        NAME(LSCHED_E_CYCLE);
        NAME(LSCHED_E_IN_USE);
        NAME(LSCHED_E_SYSTEM);
        NAME(LSCHED_E_CORRUPT);
        NAME(LSCHED_E_NO_ROOM);
        NAME(LSCHED_E_NOT_SNAPSHOT);
        NAME(LSCHED_E_TRUNCATED);
        NAME(LSCHED_E_DAMAGED);
    }
#undef NAME
    return "unknown status";
}

int lsched_status_is_temporary(lsched_status status)
{
    return status == LSCHED_NONE || status == LSCHED_E_NO_MEMORY || status == LSCHED_E_QUEUE_FULL ||
           status == LSCHED_E_IN_USE || status == LSCHED_E_NO_ROOM;
}
