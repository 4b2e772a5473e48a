/* Integer arithmetic that cannot overflow. */
#ifndef LSCHED_BASE_WIDE_H
#define LSCHED_BASE_WIDE_H

#include <stdint.h>

__extension__ typedef unsigned __int128 u128;

__extension__ typedef __int128 i128;

/* Modulo 2^128, so that adding a negative value takes it away. */
static inline u128 widen(int64_t value)
{
    return (u128)(i128)value;
}

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Modulo 2^64. */
static inline int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* The duration is not negative. Saturates at LSCHED_NEVER. */
static inline int64_t time_after(int64_t time, int64_t duration)
{
    return time > INT64_MAX - duration ? INT64_MAX : time + duration;
}

/* Saturates too, since a time from before a restore may be negative. */
static inline int64_t time_since(int64_t time, int64_t now)
{
    return time < now - INT64_MAX ? INT64_MAX : now - time;
}

#endif
