#include "place.h"

#include <stdlib.h>

int read_setting(const char *variable, int64_t *ns, struct diagnosis why)
{
    const char *text = getenv(variable);
    lsched_error error;

    if (text == NULL || *text == '\0')
        return DRMAA_ERRNO_SUCCESS;
    if (lsched_parse_duration(text, LSCHED_SECOND, ns, &error) != LSCHED_OK)
        return FAIL(why, DRMS_INIT_FAILED, "%s: %s", variable, error.message);
    if (*ns == 0)
        return FAIL(why, DRMS_INIT_FAILED, "%s must be more than 0", variable);
    return DRMAA_ERRNO_SUCCESS;
}

int refusal(lsched_status status, const char *message, struct diagnosis why)
{
    if (status == LSCHED_E_NO_MEMORY)
        return OUT_OF_MEMORY(why);
    if (status == LSCHED_E_INVALID)
        return FAIL(why, INVALID_ATTRIBUTE_VALUE, "%s", message);
    if (status == LSCHED_E_QUEUE_FULL)
        return FAIL(why, TRY_LATER, "%s", message);
    return FAIL(why, DENIED_BY_DRM, "%s", message);
}

lsched_job_spec spec_of(const struct request *request)
{
    return (lsched_job_spec){.size = sizeof(lsched_job_spec),
                             .flags = request->appends ? LSCHED_JOB_APPEND : 0,
                             .argv = (const char *const *)request->argv.items,
                             .environment = (const char *const *)request->environment.items,
                             .directory = request->directory,
                             .time_limit_ns = request->time_limit_ns,
                             .name = request->name};
}
