#include "analyze/compare/noise.h"

#include <math.h>

#include "base/array.h"

static int by_size(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static struct estimate mean_of(const double *values, size_t count)
{
    double sum = 0, squares = 0;

    /* Sums are of distances from the first value, so that equal runs give it exactly. */
    for (size_t i = 0; i < count; i++)
        sum += values[i] - values[0];
    for (size_t i = 0; i < count; i++)
        squares += pow(values[i] - values[0] - sum / (double)count, 2);
    return (struct estimate){values[0] + sum / (double)count,
                             count > 1 ? squares / ((double)count * (double)(count - 1)) : NAN,
                             count};
}

struct estimate estimate_of(double *values, size_t count)
{
    struct estimate unknown = {NAN, NAN, count};

    for (size_t i = 0; i < count; i++)
        if (isnan(values[i]))
            return unknown;
    if (count == 0)
        return unknown;
    qsort(values, count, sizeof(*values), by_size);

    struct estimate all = mean_of(values, count);
    for (size_t spare = count / 5; spare > 0 && all.variance > 0; spare--) {
        /* Grubbs' test is a t-test of the farthest run against the rest, allowing for the choice.
         */
        bool is_low = all.centre - values[0] > values[all.kept - 1] - all.centre;
        struct estimate farthest = mean_of(is_low ? values : values + all.kept - 1, 1);
        struct estimate rest = mean_of(values + is_low, all.kept - 1);
        double p_value =
            is_low ? estimate_p_value(farthest, rest, 0) : estimate_p_value(rest, farthest, 0);

        if (p_value * 2 * (double)all.kept >= NOISE_SIGNIFICANCE)
            break;
        values += is_low;
        all = rest;
    }
    return all;
}

/* The regularized incomplete beta function, by its hypergeometric series. */
static double incomplete_beta(double x, double a, double b)
{
    double term = 1, sum = 1;

    if (x <= 0)
        return 0;
    if (x > (a + 1) / (a + b + 2) && x > 0.5)
        return 1 - incomplete_beta(1 - x, b, a);
    for (int n = 0; n < 100000 && term > sum * 1e-16; n++) {
        term *= x * (a + b + n) / (a + 1 + n);
        sum += term;
    }
    return sum / a * exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
}

double student_tail(double t, double degrees)
{
    double tail = incomplete_beta(degrees / (degrees + t * t), degrees / 2, 0.5) / 2;

    return t >= 0 ? tail : 1 - tail;
}

double estimate_p_value(struct estimate low, struct estimate high, double margin)
{
    double excess = high.centre - low.centre - margin, variance, degrees;

    if (isnan(excess) || (low.kept < 2 && high.kept < 2))
        return NAN;
    if (low.kept < 2 || high.kept < 2) {
        struct estimate repeated = low.kept < 2 ? high : low;

        variance = repeated.variance * (double)(repeated.kept + 1);
        degrees = (double)(repeated.kept - 1);
    } else {
        variance = low.variance + high.variance;
        degrees = 1 / (pow(low.variance / variance, 2) / (double)(low.kept - 1) +
                       pow(high.variance / variance, 2) / (double)(high.kept - 1));
    }
    if (variance == 0)
        return excess > 0 ? 0 : 1;
    return student_tail(excess / sqrt(variance), degrees);
}
