#include <libsched/base.h>

#define QUOTED(token) #token
#define TEXT(macro) QUOTED(macro)

uint32_t lsched_version(void)
{
    return LSCHED_VERSION;
}

const char *lsched_version_string(void)
{
    return TEXT(LSCHED_VERSION_MAJOR) "." TEXT(LSCHED_VERSION_MINOR) "." TEXT(LSCHED_VERSION_PATCH);
}
