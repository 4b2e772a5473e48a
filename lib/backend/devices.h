/* The list of GPUs that CUDA lets a process see. */
#ifndef LSCHED_BACKEND_DEVICES_H
#define LSCHED_BACKEND_DEVICES_H

#include "base/text.h"

#define VISIBLE_DEVICES "CUDA_VISIBLE_DEVICES"

/* Takes the next device off the list. As in CUDA, the list ends at the first entry that is neither
 * a number nor a UUID, such as "-1" or "NoDevFiles". */
static inline bool lsched__next_device(struct span *rest, struct span *device)
{
    struct span entry = *device = lsched__span_trim(lsched__span_cut(rest, ','));
    int64_t number;

    return (lsched__span_to_integer(entry, &number) && number >= 0) ||
           lsched__span_skip(&entry, "GPU-") || lsched__span_skip(&entry, "MIG-");
}

#endif
