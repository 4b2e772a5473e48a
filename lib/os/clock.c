#define _POSIX_C_SOURCE 200809L

#include "os/clock.h"

#include <libsched/units.h>

#include <time.h>

int64_t lsched__now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * LSCHED_SECOND + now.tv_nsec;
}
