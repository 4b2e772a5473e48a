#include "diagnosis.h"

#include <stdarg.h>
#include <stdio.h>

void explain(struct diagnosis why, const char *format, ...)
{
    va_list arguments;

    if (why.text == NULL)
        return;
    va_start(arguments, format);
    vsnprintf(why.text, why.size, format, arguments);
    va_end(arguments);
}

int give_text(const char *text, char *buffer, size_t size, struct diagnosis why)
{
    if (buffer == NULL || size == 0)
        return FAIL(why, INVALID_ARGUMENT, "the buffer for the result is NULL or empty");
    snprintf(buffer, size, "%s", text);
    return DRMAA_ERRNO_SUCCESS;
}

int give_number(int number, int *place, struct diagnosis why)
{
    if (place == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the place for the result is NULL");
    *place = number;
    return DRMAA_ERRNO_SUCCESS;
}

const char *drmaa_strerror(int drmaa_errno)
{
    static const char *const meanings[] = {
        [DRMAA_ERRNO_SUCCESS] = "success",
        [DRMAA_ERRNO_INTERNAL_ERROR] = "the DRMAA library failed",
        [DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE] = "Slurm does not answer; try later",
        [DRMAA_ERRNO_AUTH_FAILURE] = "this user may not do that",
        [DRMAA_ERRNO_INVALID_ARGUMENT] = "an argument is wrong",
        [DRMAA_ERRNO_NO_ACTIVE_SESSION] = "there is no session",
        [DRMAA_ERRNO_NO_MEMORY] = "out of memory",
        [DRMAA_ERRNO_INVALID_CONTACT_STRING] = "the contact is unknown",
        [DRMAA_ERRNO_DEFAULT_CONTACT_STRING_ERROR] = "the default contact is unknown",
        [DRMAA_ERRNO_NO_DEFAULT_CONTACT_STRING_SELECTED] = "there is no default contact",
        [DRMAA_ERRNO_DRMS_INIT_FAILED] = "the session could not be opened",
        [DRMAA_ERRNO_ALREADY_ACTIVE_SESSION] = "there is a session already",
        [DRMAA_ERRNO_DRMS_EXIT_ERROR] = "the session was closed with work undone",
        [DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT] = "an attribute is malformed",
        [DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE] = "an attribute has a wrong value",
        [DRMAA_ERRNO_CONFLICTING_ATTRIBUTE_VALUES] = "two attributes conflict",
        [DRMAA_ERRNO_TRY_LATER] = "Slurm takes no more jobs now; try later",
        [DRMAA_ERRNO_DENIED_BY_DRM] = "the job is refused",
        [DRMAA_ERRNO_INVALID_JOB] = "there is no such job",
        [DRMAA_ERRNO_RESUME_INCONSISTENT_STATE] = "the job cannot be resumed in its state",
        [DRMAA_ERRNO_SUSPEND_INCONSISTENT_STATE] = "the job cannot be suspended in its state",
        [DRMAA_ERRNO_HOLD_INCONSISTENT_STATE] = "the job cannot be held in its state",
        [DRMAA_ERRNO_RELEASE_INCONSISTENT_STATE] = "the job cannot be released in its state",
        [DRMAA_ERRNO_EXIT_TIMEOUT] = "the time was up before the job ended",
        [DRMAA_ERRNO_NO_RUSAGE] = "nothing is known of what the job used",
        [DRMAA_ERRNO_NO_MORE_ELEMENTS] = "the list is at its end"};

    if (drmaa_errno < 0 || drmaa_errno > DRMAA_ERRNO_NO_MORE_ELEMENTS)
        return "no such DRMAA error";
    return meanings[drmaa_errno];
}
