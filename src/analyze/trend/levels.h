/* Where a series of positive figures changes its level. docs/trend.md has the method. */
#ifndef RUNCHART_ANALYZE_TREND_LEVELS_H
#define RUNCHART_ANALYZE_TREND_LEVELS_H

#include "base/array.h"

enum {
    LEVEL_LEAST_RUNS = 3
};

struct level_span {
    size_t first, last; /* indices into the series */
    double mean;        /* without its outliers */
};

typedef ARRAY(struct level_span) level_array;

struct level_series {
    const double *values; /* finite, and not negative */
    size_t count;
    double trifle; /* above zero: noise is relative, but about this large even near zero */

    /* Whether a step, however certain, is large enough to tell. */
    bool (*matters)(double before, double after, const void *context);
    const void *context;
};

/* Appends levels that cover the series, and sets a flag for each value. Zero or -ENOMEM. */
int levels_find(const struct level_series *series, level_array *out, bool *is_outlier);

/* Sorts the values, of which there must be one at least. */
double median_of(double *values, size_t count);

#endif
