#include "analyze/trend/levels.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "analyze/compare/noise.h"
#include "analyze/trend/drift.h"

#define LEAST_NOISE 0.002
#define OUTLIER_DEVIATIONS 4
#define LEAST_OUTLIER 0.05
#define PENALTY 2.0       /* for a level, in variances times the logarithm of the length */
#define FALSE_ALARMS 0.01 /* the chance that a steady series gets a change, at the most */
#define MOST_CORRELATION 0.6
#define MOST_DRIFT_DEVIATIONS 6
#define LEAST_LEAD_OVER_DRIFT 8
#define PLACES_OF_A_NEIGHBOUR 10 /* a step beside this one was also put where it fitted best */

enum {
    WINDOW = 2 * LEVEL_LEAST_RUNS - 1,
    END_RUNS = 8, /* at each end of two levels, which show how far the figure has gone */
};

/* All arithmetic is on logarithms, since a run's noise grows with its length. */
struct search {
    const struct level_series *series;
    double noise;    /* the standard deviation */
    size_t count;    /* of the values that are kept: all but the outliers */
    size_t *indices; /* theirs in the series */
    double *logs;    /* their values */
    double *sums;    /* of the first 0, 1, 2... of them */
    size_t *starts;  /* of the levels, among those kept; and then `count` */
    size_t level_count;
    double *scratch;
};

static int by_size(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), by_size);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double log_at(const struct level_series *series, size_t index)
{
    return log(series->values[index] + series->trifle);
}

/* From the differences between neighbours, without the few that a step or an outlier makes. */
static void measure_noise(struct search *search)
{
    size_t count = search->series->count - 1, used = 0;
    double *differences = search->scratch, squares = 0;

    for (size_t i = 0; i < count; i++)
        differences[i] = fabs(log_at(search->series, i + 1) - log_at(search->series, i));
    double largest = count > 0 ? 5 * median_of(differences, count) : 0;
    for (; used < count && differences[used] <= largest; used++)
        squares += differences[used] * differences[used];
    search->noise = fmax(sqrt(squares / 2 / (double)MAX(used, 1)), LEAST_NOISE);
}

static bool is_far(const struct search *search, size_t index, double level)
{
    return fabs(log_at(search->series, index) - level) >
           fmax(OUTLIER_DEVIATIONS * search->noise, LEAST_OUTLIER);
}

/* The median of a window follows every step that lasts long enough to be a level. */
static void leave_out_outliers(struct search *search)
{
    size_t count = search->series->count, width = MIN(count, WINDOW);

    for (size_t i = 0; i < count; i++) {
        size_t first = MIN(i - MIN(i, WINDOW / 2), count - width);
        double window[WINDOW];

        for (size_t j = 0; j < width; j++)
            window[j] = log_at(search->series, first + j);
        if (count >= WINDOW && is_far(search, i, median_of(window, width)))
            continue;
        search->logs[search->count] = log_at(search->series, i);
        search->sums[search->count + 1] = search->sums[search->count] + search->logs[search->count];
        search->indices[search->count++] = i;
    }
}

static double mean_between(const struct search *search, size_t first, size_t end)
{
    return (search->sums[end] - search->sums[first]) / (double)(end - first);
}

/* By how much the squared error falls if the stretch gets a mean of its own. */
static double gain(const struct search *search, size_t first, size_t end)
{
    double distance = mean_between(search, first, end) - mean_between(search, 0, search->count);

    return distance * distance * (double)(end - first);
}

/* The best of all partitions. Halving again and again would miss a regression that was undone. */
static void partition(struct search *search)
{
    double penalty = PENALTY * search->noise * search->noise * log((double)search->count);
    double *best = search->scratch;
    size_t *starts = search->starts, *previous = starts + search->count + 1;

    for (size_t end = 1; end <= search->count; end++) {
        best[end] = gain(search, 0, end);
        previous[end] = 0;
        for (size_t first = LEVEL_LEAST_RUNS; first + LEVEL_LEAST_RUNS <= end; first++) {
            double score = best[first] + gain(search, first, end) - penalty;
            if (score > best[end]) {
                best[end] = score;
                previous[end] = first;
            }
        }
    }
    for (size_t end = search->count; end > 0; end = previous[end])
        search->level_count++;
    starts[search->level_count] = search->count;
    for (size_t level = search->level_count; level-- > 0;)
        starts[level] = previous[starts[level + 1]];
}

static void move_to_best_place(struct search *search, size_t level)
{
    size_t first = search->starts[level - 1], end = search->starts[level + 1];
    double best = -1;

    for (size_t at = first + LEVEL_LEAST_RUNS; at + LEVEL_LEAST_RUNS <= end; at++) {
        double score = gain(search, first, at) + gain(search, at, end);
        if (score > best) {
            best = score;
            search->starts[level] = at;
        }
    }
}

/* Student's t for the step to a level. Where noise comes in waves, runs count for less. */
static double step_strength(const struct search *search, size_t level)
{
    size_t first = search->starts[level - 1], at = search->starts[level];
    size_t end = search->starts[level + 1];
    double means[] = {mean_between(search, first, at), mean_between(search, at, end)};
    double squares = 0, products = 0, last = 0;

    for (size_t i = first; i < end; i++) {
        double error = search->logs[i] - means[i >= at];
        squares += error * error;
        products += error * last;
        last = error;
    }
    /* Each of the two means takes some of the waves for itself. */
    double correlation = products / squares;
    correlation += 2 * (1 + 3 * fmax(correlation, 0)) / (double)(end - first);
    correlation = fmin(fmax(correlation, 0), MOST_CORRELATION);
    double variance = squares / (double)(end - first - 2) * (1 + correlation) / (1 - correlation);
    return fabs(means[1] - means[0]) /
           sqrt(fmax(variance, 1e-18) * (1 / (double)(at - first) + 1 / (double)(end - at)));
}

/* Of the figures themselves. Sums are of distances from the first, to give equal ones exactly. */
static double level_mean(const struct search *search, size_t level)
{
    const double *values = search->series->values;
    size_t first = search->starts[level], end = search->starts[level + 1];
    double origin = values[search->indices[first]], sum = 0;

    for (size_t i = first; i < end; i++)
        sum += values[search->indices[i]] - origin;
    return origin + sum / (double)(end - first);
}

static double level_log(const struct search *search, size_t level)
{
    return mean_between(search, search->starts[level], search->starts[level + 1]);
}

/* A figure that has crept far has changed, though it made no step. */
static bool may_be_drift(const struct search *search, size_t level)
{
    const size_t *starts = search->starts + level;
    double first = mean_between(search, starts[-1], MIN(starts[-1] + END_RUNS, starts[0]));
    double last = mean_between(search, starts[1] - MIN(END_RUNS, starts[1] - starts[0]), starts[1]);

    return fabs(last - first) < MOST_DRIFT_DEVIATIONS * search->noise &&
           step_lead_over_drift(search->logs + starts[-1], starts[1] - starts[-1],
                                starts[0] - starts[-1]) < LEAST_LEAD_OVER_DRIFT;
}

/* The share of the runs that are outliers large enough to pass for the step to a level. */
static double outlier_share(const struct search *search, size_t level)
{
    double step = fabs(level_log(search, level) - level_log(search, level - 1));
    size_t large = 0;

    for (size_t i = 0, kept = 0; i < search->series->count; i++) {
        if (kept < search->count && search->indices[kept] == i)
            kept++;
        else
            large += fabs(log_at(search->series, i) - search->logs[kept - (kept > 0)]) >= step / 2;
    }
    return (double)large / (double)search->series->count;
}

static bool step_holds(const struct search *search, size_t level, double strength)
{
    const struct level_series *series = search->series;
    const size_t *starts = search->starts + level;
    int neighbours = (level > 1) + (level + 1 < search->level_count);
    double places = (double)(search->count - WINDOW);
    double noise_p = 2 * student_tail(strength, (double)(starts[1] - starts[-1] - 2)) *
                     pow(PLACES_OF_A_NEIGHBOUR, neighbours);
    /* Where outliers are common, some come in a row. */
    double streak_p = pow(outlier_share(search, level),
                          (double)MIN(starts[0] - starts[-1], starts[1] - starts[0]));

    return fmax(noise_p, streak_p) * places < FALSE_ALARMS && !may_be_drift(search, level) &&
           series->matters(level_mean(search, level - 1), level_mean(search, level),
                           series->context);
}

/* Joins the two levels whose step is the weakest of those that do not hold. False if all do. */
static bool drop_weakest_step(struct search *search)
{
    size_t weakest = 0;
    double least = INFINITY;

    for (size_t level = 1; level < search->level_count; level++)
        move_to_best_place(search, level);
    for (size_t level = 1; level < search->level_count; level++) {
        double strength = step_strength(search, level);
        if (strength < least && !step_holds(search, level, strength)) {
            least = strength;
            weakest = level;
        }
    }
    if (weakest > 0)
        memmove(search->starts + weakest, search->starts + weakest + 1,
                (search->level_count-- - weakest) * sizeof(*search->starts));
    return weakest > 0;
}

/* Beside a step, the window may have left out a value that belongs to the new level. */
static size_t first_index(const struct search *search, size_t level)
{
    if (level == 0 || level == search->level_count)
        return level == 0 ? 0 : search->series->count;
    const size_t *kept = search->indices + search->starts[level];
    size_t index = *kept;

    while (index - 1 > kept[-1] && !is_far(search, index - 1, level_log(search, level)))
        index--;
    return index;
}

static int list_levels(const struct search *search, level_array *out, bool *is_outlier)
{
    for (size_t level = 0; level < search->level_count; level++) {
        struct level_span span = {first_index(search, level), first_index(search, level + 1) - 1,
                                  level_mean(search, level)};

        for (size_t i = span.first; i <= span.last; i++)
            is_outlier[i] = is_far(search, i, level_log(search, level));
        for (size_t i = search->starts[level]; i < search->starts[level + 1]; i++)
            is_outlier[search->indices[i]] = false;
        if (!ARRAY_PUSH(out, span))
            return -ENOMEM;
    }
    return 0;
}

int levels_find(const struct level_series *series, level_array *out, bool *is_outlier)
{
    size_t room = series->count + 1;
    struct search search = {series,
                            .indices = calloc(room, sizeof(size_t)),
                            .logs = calloc(room, sizeof(double)),
                            .sums = calloc(room, sizeof(double)),
                            .starts = calloc(2 * room, sizeof(size_t)),
                            .scratch = calloc(room, sizeof(double))};
    int rc = search.indices && search.logs && search.sums && search.starts && search.scratch
                 ? 0
                 : -ENOMEM;

    if (rc == 0 && series->count > 0) {
        measure_noise(&search);
        leave_out_outliers(&search);
        partition(&search);
        while (drop_weakest_step(&search))
            continue;
        rc = list_levels(&search, out, is_outlier);
    }
    free(search.indices);
    free(search.logs);
    free(search.sums);
    free(search.starts);
    free(search.scratch);
    return rc;
}
