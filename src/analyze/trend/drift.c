#include "analyze/trend/drift.h"

#include <math.h>

#include "base/array.h"

#define LEAST_SQUARES 1e-18

/* Minus twice the logarithm of a likelihood. */
struct misfit {
    double with_step, without;
};

/*
 * A Kalman filter foretells each value from those before it, and likewise a step of one, whose best
 * multiple is then taken off. `drift` is the variance of the walk's moves, in that of the noise.
 */
static struct misfit misfit_of(const double *values, size_t count, size_t at, double drift)
{
    double level = values[0], step_level = 0, doubt = 1;
    double squares = 0, products = 0, step_squares = 0, spread = 0;

    for (size_t i = 1; i < count; i++) {
        double error = values[i] - level, step_error = (i >= at) - step_level;
        double variance = doubt + drift + 1;

        squares += error * error / variance;
        products += error * step_error / variance;
        step_squares += step_error * step_error / variance;
        spread += log(variance);
        doubt = 1 - 1 / variance;
        level += doubt * error;
        step_level += doubt * step_error;
    }
    double left = squares - products * products / step_squares;
    return (struct misfit){(double)(count - 1) * log(fmax(left, LEAST_SQUARES)) + spread,
                           (double)(count - 1) * log(fmax(squares, LEAST_SQUARES)) + spread};
}

double step_lead_over_drift(const double *values, size_t count, size_t at)
{
    static const double drifts[] = {0, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 30};
    struct misfit least = {INFINITY, INFINITY};

    for (size_t i = 0; i < COUNT_OF(drifts); i++) {
        struct misfit misfit = misfit_of(values, count, at, drifts[i]);

        least.with_step = fmin(least.with_step, misfit.with_step);
        least.without = fmin(least.without, misfit.without);
    }
    return least.without - least.with_step;
}
