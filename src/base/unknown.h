/* Unknown is never zero: it is UNKNOWN in a 64-bit integer, NaN in a double, NULL in a text. */
#ifndef RUNCHART_BASE_UNKNOWN_H
#define RUNCHART_BASE_UNKNOWN_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Smaller than every known value, so MAX prefers the known one and sorting puts it last. */
#define UNKNOWN INT64_MIN

static inline bool known(int64_t value)
{
    return value != UNKNOWN;
}

static inline int64_t known_or(int64_t value, int64_t fallback)
{
    return known(value) ? value : fallback;
}

/* The sum of those that are known, held at the ends of the range; UNKNOWN if neither is. */
static inline int64_t known_sum(int64_t a, int64_t b)
{
    int64_t sum;

    if (!known(a) || !known(b))
        return known(a) ? a : b;
    if (__builtin_add_overflow(a, b, &sum) || !known(sum))
        return a > 0 ? INT64_MAX : -INT64_MAX;
    return sum;
}

static inline double known_to_double(int64_t value)
{
    return known(value) ? (double)value : NAN;
}

/* Rounds. UNKNOWN for NaN, and for a value out of range. */
static inline int64_t known_from_double(double value)
{
    return fabs(value) < 0x1p63 ? llround(value) : UNKNOWN;
}

#endif
