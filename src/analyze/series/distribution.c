#include "analyze/series/distribution.h"

#include "base/map.h"

const char *statistic_name(enum statistic statistic)
{
    static const char *const names[] = {"P5", "P25", "P50", "P75", "P95", "Min", "Max", "Average"};

    return names[statistic];
}

static void swap(double *a, double *b)
{
    double kept = *a;

    *a = *b;
    *b = kept;
}

/* The value that sorting would put at `rank`, in linear time. Reorders the values. */
static double select_rank(double *values, size_t count, size_t rank)
{
    size_t low = 0, high = count;

    while (low + 1 < high) {
        double pivot = values[low + hash_number(low ^ high << 20) % (high - low)];
        size_t less = low, greater = high;
        for (size_t i = low; i < greater;) {
            if (values[i] < pivot)
                swap(&values[less++], &values[i++]);
            else if (values[i] > pivot)
                swap(&values[--greater], &values[i]);
            else
                i++;
        }
        if (rank >= less && rank < greater)
            return pivot;
        low = rank < less ? low : greater;
        high = rank < less ? less : high;
    }
    return values[rank];
}

/* Interpolates between the two nearest ranks. */
static double percentile(double *values, size_t count, double percent)
{
    double position = (double)(count - 1) * (0.01 * percent);
    size_t rank = MIN((size_t)position, count - 1);
    double below = select_rank(values, count, rank), fraction = position - (double)rank;
    double above = INFINITY;

    for (size_t i = rank + 1; i < count; i++)
        above = MIN(above, values[i]);
    if (rank + 1 == count || above == below)
        return below;
    return below * (1 - fraction) + above * fraction;
}

static double weight_of(const point_array *points, size_t i, enum hold hold)
{
    if (hold == HOLD_NONE || (hold == HOLD_FORWARD ? i + 1 == points->count : i == 0))
        return 0;
    const struct point *pair = &points->items[hold == HOLD_FORWARD ? i : i - 1];
    return (double)(int64_t)((uint64_t)pair[1].time_ns - (uint64_t)pair[0].time_ns);
}

int distribution_of(const point_array *points, enum hold hold, struct distribution *out)
{
    static const double percents[] = {5, 25, 50, 75, 95, 0, 100};
    double *values = calloc(points->count + 1, sizeof(*values));
    double sum = 0, weighted_sum = 0, weights = 0;

    if (!values)
        return -ENOMEM;
    *out = (struct distribution){0};
    for (size_t i = 0; i < points->count; i++) {
        double value = points->items[i].value, weight = weight_of(points, i, hold);
        if (!isfinite(value))
            continue;
        values[out->count++] = value;
        sum += value;
        weighted_sum += value * weight;
        weights += weight;
    }
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        out->values[i] = out->count > 0 ? percentile(values, out->count, percents[i]) : NAN;
    out->is_weighted = weights != 0;
    out->values[STATISTIC_AVERAGE] = out->is_weighted ? weighted_sum / weights
                                     : out->count > 0 ? sum / (double)out->count
                                                      : NAN;
    free(values);
    return 0;
}
