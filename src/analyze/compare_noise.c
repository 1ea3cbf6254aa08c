#include "analyze/compare_noise.h"

#include <math.h>

#include "base/array.h"

static int by_size(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

struct estimate estimate_of(double *values, size_t count)
{
    size_t cut = count / 5, kept = count - 2 * cut;
    struct estimate estimate = {NAN, NAN, kept};
    double trimmed = 0, winsorized = 0, squares = 0;

    for (size_t i = 0; i < count; i++)
        if (isnan(values[i]))
            return estimate;
    if (count == 0)
        return estimate;
    qsort(values, count, sizeof(*values), by_size);

    /* Sums are of distances from the lowest kept value, so that equal runs give it exactly. */
    double low = values[cut], high = values[count - 1 - cut];
    for (size_t i = 0; i < count; i++) {
        winsorized += CLAMP(values[i], low, high) - low;
        trimmed += i >= cut && i < count - cut ? values[i] - low : 0;
    }
    for (size_t i = 0; i < count; i++)
        squares += pow(CLAMP(values[i], low, high) - low - winsorized / (double)count, 2);
    estimate.centre = low + trimmed / (double)kept;
    if (kept > 1)
        estimate.variance = squares / ((double)kept * (double)(kept - 1));
    return estimate;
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
