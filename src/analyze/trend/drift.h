/* Tells a step from a level that wanders, as the speed of a shared machine does. */
#ifndef RUNCHART_ANALYZE_TREND_DRIFT_H
#define RUNCHART_ANALYZE_TREND_DRIFT_H

#include <stddef.h>

/*
 * How much better noise and a random walk explain the values with a step at index `at` than
 * without: twice the logarithm of the ratio of their likelihoods. Needs 0 < at < count.
 */
double step_lead_over_drift(const double *values, size_t count, size_t at);

#endif
