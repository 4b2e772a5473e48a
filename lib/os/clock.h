/* The one place where the library reads a clock. A program that links statically and defines this
 * function itself, as a simulation may, runs the backends and the driver on its own time. */
#ifndef LSCHED_OS_CLOCK_H
#define LSCHED_OS_CLOCK_H

#include <stdint.h>

/* CLOCK_MONOTONIC. */
int64_t lsched__now_ns(void);

#endif
