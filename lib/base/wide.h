/* Integer arithmetic that cannot overflow. */
#ifndef LSCHED_BASE_WIDE_H
#define LSCHED_BASE_WIDE_H

#include <stdint.h>

__extension__ typedef unsigned __int128 u128;

#define U128_MAX (~(u128)0)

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

/* For a time and a duration, neither negative. Saturates at LSCHED_NEVER. */
static inline int64_t time_after(int64_t time, int64_t duration)
{
    return duration > INT64_MAX - time ? INT64_MAX : time + duration;
}

static inline u128 saturating_add(u128 a, u128 b)
{
    return a + b < a ? U128_MAX : a + b;
}

static inline u128 saturating_multiply(u128 a, uint64_t b)
{
    u128 low = (u128)(uint64_t)a * b;
    u128 high = (a >> 64) * b;

    return high >> 64 != 0 ? U128_MAX : saturating_add(high << 64, low);
}

#endif
