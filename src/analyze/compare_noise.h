/*
 * Whether two sets of repeats differ by more than their noise: Yuen's t-test on means with a fifth
 * trimmed from each end, which for fewer than five runs is Welch's t-test. Trimming keeps one run
 * that a neighbour or a cold cache disturbed from hiding a change, or faking one.
 */
#ifndef RUNCHART_ANALYZE_COMPARE_NOISE_H
#define RUNCHART_ANALYZE_COMPARE_NOISE_H

#include <stddef.h>

/* A change is beyond the noise if its one-sided p-value is below this. */
#define NOISE_SIGNIFICANCE 0.05

struct estimate {
    double centre;   /* the trimmed mean */
    double variance; /* of the centre; NaN for a single run */
    size_t kept;     /* runs left after trimming */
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
