#include "analyze/trend/changes.h"

#include "analyze/trend/machines.h"

/* One figure of the runs of one pool. The arrays have room for all runs. */
struct figure_series {
    enum measure measure;
    const limit_array *limits;
    size_t *indices;
    double *values;
    bool *is_outlier;
    size_t count;
};

static struct change change_between(double before, double after)
{
    return (struct change){{{before, NAN, 1}, {after, NAN, 1}}};
}

static bool step_matters(double before, double after, const void *context)
{
    const struct figure_series *series = context;
    struct change change = change_between(before, after), back = change_between(after, before);

    /* A step back counts too, or a regression that was mended would stay the latest change. */
    ARRAY_EACH(limit, series->limits)
        if (limit->measure == series->measure &&
            (limit_is_exceeded(limit, &change) != limit_is_exceeded(limit, &back)))
            return true;
    return change_is_notable(&change, series->measure);
}

static bool add_levels(struct trend *trend, const struct figure_series *series,
                       const level_array *found)
{
    const size_t *indices = series->indices;

    ARRAY_EACH(level, found) {
        struct level_span span = {indices[level->first], indices[level->last], level->mean};

        for (size_t i = level->first; i <= level->last; i++)
            if (series->is_outlier[i] && step_matters(level->mean, series->values[i], series))
                trend->runs.items[indices[i]].outliers |= 1u << series->measure;
        if (!ARRAY_PUSH(&trend->levels[series->measure], span))
            return false;
        if (level > found->items &&
            !ARRAY_PUSH(&trend->changes,
                        (struct trend_change){series->measure, span.first, indices[level[-1].first],
                                              span.last, indices[level[-1].last],
                                              change_between(level[-1].mean, level->mean)}))
            return false;
    }
    return true;
}

static int find_in_pool(struct trend *trend, uint32_t pool, struct figure_series *series)
{
    level_array found = {0};

    series->count = 0;
    ARRAY_EACH(run, &trend->runs) {
        if (run->pool != pool || !trend_run_counts(run, series->measure))
            continue;
        series->is_outlier[series->count] = false;
        series->indices[series->count] = (size_t)(run - trend->runs.items);
        series->values[series->count++] = run->figures[series->measure];
    }
    if (series->count == 0)
        return 0;
    struct level_series input = {series->values, series->count,
                                 measure_info(series->measure)->trifle, step_matters, series};
    bool ok = machines_even_out(trend, series->indices, series->values, series->count) == 0 &&
              levels_find(&input, &found, series->is_outlier) == 0 &&
              add_levels(trend, series, &found);

    ARRAY_FREE(&found);
    return ok ? 0 : -ENOMEM;
}

static int by_index(const void *a, const void *b)
{
    const struct trend_change *left = a, *right = b;

    return left->index != right->index ? COMPARE(left->index, right->index)
                                       : COMPARE(left->measure, right->measure);
}

static int by_end(const void *a, const void *b)
{
    return COMPARE(((const struct level_span *)a)->last, ((const struct level_span *)b)->last);
}

int changes_find(struct trend *trend, const limit_array *limits)
{
    size_t room = trend->runs.count + 1;
    struct figure_series series = {0, limits, calloc(room, sizeof(size_t)),
                                   calloc(room, sizeof(double)), calloc(room, sizeof(bool))};
    int rc = series.indices && series.values && series.is_outlier ? 0 : -ENOMEM;
    uint32_t last_pool = 0;

    ARRAY_EACH(run, &trend->runs)
        last_pool = MAX(last_pool, run->pool);
    for (; rc == 0 && series.measure < MEASURE_COUNT; series.measure++) {
        for (uint32_t pool = 0; rc == 0 && pool <= last_pool; pool++)
            rc = find_in_pool(trend, pool, &series);
        ARRAY_SORT(&trend->levels[series.measure], by_end);
    }
    ARRAY_SORT(&trend->changes, by_index);
    free(series.indices);
    free(series.values);
    free(series.is_outlier);
    return rc;
}

size_t trend_typical_runs(const struct trend *trend, const struct trend_change *change,
                          enum side side, size_t indices[TREND_COMPARED_RUNS])
{
    const struct trend_run *runs = trend->runs.items;
    size_t reach =
        side == SIDE_NEW ? change->last - change->index : change->previous - change->first;
    size_t count = 0;

    for (size_t step = 0; step <= reach && count < TREND_COMPARED_RUNS; step++) {
        size_t index = side == SIDE_NEW ? change->index + step : change->previous - step;

        if (trend_run_counts(&runs[index], change->measure) &&
            runs[index].pool == runs[change->index].pool &&
            !(runs[index].outliers >> change->measure & 1))
            indices[count++] = index;
    }
    return count;
}

const struct trend_change *trend_latest_change(const struct trend *trend, enum measure measure)
{
    const struct trend_change *latest = NULL;

    ARRAY_EACH(change, &trend->changes)
        if (change->measure == measure)
            latest = change;
    return latest;
}

int trend_judge(const struct trend *trend, struct limit *limit, struct error *err)
{
    const struct trend_change *latest = trend_latest_change(trend, limit->measure);

    if (trend->levels[limit->measure].count == 0)
        return error_set(err, -ENODATA,
                         "--fail-if '%s' cannot be judged: no run that ended well has %s",
                         limit->text, measure_info(limit->measure)->name);
    limit->verdict =
        latest && limit_is_exceeded(limit, &latest->levels) ? VERDICT_FAILED : VERDICT_PASSED;
    return 0;
}
