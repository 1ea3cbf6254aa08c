/*
 * Whether two sets of repeats differ by more than their noise, by Welch's t-test. Runs that Grubbs'
 * test finds to be outliers are left out first, so that one which a neighbour or a cold cache
 * disturbed can neither hide a change nor fake one.
 */
#ifndef RUNCHART_ANALYZE_COMPARE_NOISE_H
#define RUNCHART_ANALYZE_COMPARE_NOISE_H

#include <stddef.h>

/* A change is beyond the noise if its one-sided p-value is below this. */
#define NOISE_SIGNIFICANCE 0.05

struct estimate {
    double centre;   /* the mean of the runs that were kept */
    double variance; /* of the centre; NaN for a single run */
    size_t kept;     /* all but the outliers, which are a fifth at most */
};

/* Sorts the values. With none, or with a NaN among them, the centre is NaN. */
struct estimate estimate_of(double *values, size_t count);

/*
 * The p-value for `high` exceeding `low` by more than `margin`. A single run is taken to be as
 * noisy as the other side's runs. NaN if both are single runs.
 */
double estimate_p_value(struct estimate low, struct estimate high, double margin);

/* The chance that Student's t, with these degrees of freedom, exceeds the value. */
double student_tail(double t, double degrees);

#endif
