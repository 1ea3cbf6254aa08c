/* What every unit test includes: cmocka, and seeded random numbers for property tests. */
#ifndef RUNCHART_TESTS_SUPPORT_H
#define RUNCHART_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "base/array.h"
#include "base/error.h"

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        double actual_ = (double)(actual), expected_ = (double)(expected);                         \
        if (!(fabs(actual_ - expected_) <= (tolerance)))                                           \
            fail_msg("%s is %.17g, not within %g of %.17g", #actual, actual_, (double)(tolerance), \
                     expected_);                                                                   \
    } while (0)

/* The next number of the sequence that *seed stands for. */
uint64_t random_next(uint64_t *seed);

/* From 0 to limit - 1. */
uint64_t random_below(uint64_t *seed, uint64_t limit);

#endif
