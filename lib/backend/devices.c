#include "backend/devices.h"

#include "base/error.h"

#include <libsched/worker.h>

#include <stdlib.h>
#include <string.h>

#define HIP_DEVICES "HIP_VISIBLE_DEVICES"
#define ROCR_DEVICES "ROCR_VISIBLE_DEVICES"

/* Takes the next device off the list. As in CUDA, the list ends at the first entry that is neither
 * a number nor a UUID, such as "-1" or "NoDevFiles". */
static bool next_device(struct span *rest, struct span *device)
{
    struct span entry = *device = lsched__span_trim(lsched__span_cut(rest, ','));
    int64_t number;

    return (lsched__span_to_integer(entry, &number) && number >= 0) ||
           lsched__span_skip(&entry, "GPU-") || lsched__span_skip(&entry, "MIG-");
}

static int count_devices(const char *list)
{
    struct span rest = lsched__span(list != NULL ? list : ""), device;
    int count = 0;

    while (count < LSCHED_MAX_GPUS && next_device(&rest, &device))
        count++;
    return count;
}

/* The variable that has the last word on what the host sees, or NULL. */
static const char *ruling_variable(void)
{
    if (count_devices(getenv(HIP_DEVICES)) > 0)
        return HIP_DEVICES;
    if (getenv(VISIBLE_DEVICES) != NULL)
        return VISIBLE_DEVICES;
    if (getenv(HIP_DEVICES) != NULL)
        return HIP_DEVICES;
    return getenv(ROCR_DEVICES) != NULL ? ROCR_DEVICES : NULL;
}

int lsched__count_listed_devices(void)
{
    const char *variable = ruling_variable();

    return variable != NULL ? count_devices(getenv(variable)) : -1;
}

/* With no list, a device's name is its number. */
static void add_setting(struct text *settings, const char *variable, const char *list,
                        uint64_t devices)
{
    struct span rest = lsched__span(list != NULL ? list : ""), name = {0};
    const char *separator = "";

    lsched__text_format(settings, "%s=", variable);
    for (int i = 0; i < LSCHED_MAX_GPUS && devices >> i != 0; i++) {
        next_device(&rest, &name);
        if ((devices >> i & 1) == 0)
            continue;
        if (list != NULL)
            lsched__text_format(settings, "%s%.*s", separator, SPAN_ARGS(name));
        else
            lsched__text_format(settings, "%s%d", separator, i);
        separator = ",";
    }
    lsched__text_end_word(settings);
}

lsched_status lsched__describe_devices(struct text *settings, uint64_t devices, lsched_error *error)
{
    const char *variable = ruling_variable(), *list = variable != NULL ? getenv(variable) : NULL;
    int count = count_devices(list);

    if (list != NULL && count < LSCHED_MAX_GPUS && devices >> count != 0)
        return lsched__fail(error, LSCHED_E_NEVER, "the worker has more GPUs than %s=%.300s names",
                            variable, list);
    lsched__text_clear(settings);
    if (list != NULL && strcmp(variable, ROCR_DEVICES) == 0) {
        uint64_t positions = 0;
        add_setting(settings, ROCR_DEVICES, list, devices);
        for (; devices != 0; devices &= devices - 1)
            positions = positions << 1 | 1;
        devices = positions;
        list = NULL;
    }
    add_setting(settings, VISIBLE_DEVICES, list, devices);
    if (getenv(HIP_DEVICES) != NULL)
        add_setting(settings, HIP_DEVICES, list, devices);
    if (settings->failed)
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for a job's list of GPUs");
    return LSCHED_OK;
}
