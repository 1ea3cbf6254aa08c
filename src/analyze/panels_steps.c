/* The values of a panel's lines. */
#include "analyze/panels.h"

static int gauge_steps(const struct run_series *series, point_array *out)
{
    int rc = readings_unpack(&series->readings, out);

    if (rc < 0 || out->count == 0)
        return rc;
    return ARRAY_PUSH(out, (struct point){series->readings.last_ns, NAN}) ? 0 : -ENOMEM;
}

int panel_series_steps(const struct run_series *series, point_array *out)
{
    if (series->about.kind == METRIC_GAUGE)
        return gauge_steps(series, out);

    struct readings_cursor cursor = readings_begin(&series->readings);
    double scale = series->about.unit == UNIT_NANOSECONDS ? 1 : 1e9;
    struct point from, to;

    out->count = 0;
    if (!readings_next(&cursor, &from))
        return 0;
    if (!ARRAY_RESERVE(out, series->readings.count))
        return -ENOMEM;
    while (readings_next(&cursor, &to)) {
        /* A rise that took no time goes to the next interval. */
        if (to.time_ns == from.time_ns && to.value >= from.value)
            continue;
        double rate = NAN;
        if (to.value >= from.value)
            rate = (to.value - from.value) * scale / (double)(to.time_ns - from.time_ns);
        out->items[out->count++] = (struct point){from.time_ns, isfinite(rate) ? rate : NAN};
        from = to;
    }
    out->items[out->count++] = (struct point){from.time_ns, NAN};
    return 0;
}

static double combine(enum line_source source, double a, double b)
{
    if (isnan(a) || isnan(b))
        return isnan(a) ? b : a;
    return source == LINE_SUM ? a + b : source == LINE_HIGHEST ? MAX(a, b) : MIN(a, b);
}

static int merge_steps(enum line_source source, const point_array *a, const point_array *b,
                       point_array *out)
{
    double value_a = NAN, value_b = NAN;

    out->count = 0;
    if (!ARRAY_RESERVE(out, a->count + b->count))
        return -ENOMEM;
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        int64_t time_ns = MIN(i < a->count ? a->items[i].time_ns : INT64_MAX,
                              j < b->count ? b->items[j].time_ns : INT64_MAX);

        if (i < a->count && a->items[i].time_ns == time_ns)
            value_a = a->items[i++].value;
        if (j < b->count && b->items[j].time_ns == time_ns)
            value_b = b->items[j++].value;
        out->items[out->count++] = (struct point){time_ns, combine(source, value_a, value_b)};
    }
    return 0;
}

/* Merging by halves keeps a thousand ranks at n log n. */
static int combined_steps(const struct run *run, enum line_source source, const uint32_t *series,
                          size_t count, point_array *out)
{
    if (count == 1)
        return panel_series_steps(&run->series.items[series[0]], out);

    point_array first = {0}, second = {0};
    size_t half = count / 2;
    int rc = combined_steps(run, source, series, half, &first);

    if (rc == 0)
        rc = combined_steps(run, source, series + half, count - half, &second);
    if (rc == 0)
        rc = merge_steps(source, &first, &second, out);
    ARRAY_FREE(&first);
    ARRAY_FREE(&second);
    return rc;
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct point *)a)->time_ns, ((const struct point *)b)->time_ns);
}

static int running_steps(const struct run *run, point_array *out)
{
    size_t kept = 0;
    double running = 0;

    out->count = 0;
    ARRAY_EACH(task, &run->tasks) {
        if (task->kind != TASK_BUILD_STEP || (task->flags & TASK_NOT_WORK))
            continue;
        if (!ARRAY_PUSH(out, (struct point){task->start_ns, 1}) ||
            !ARRAY_PUSH(out, (struct point){task->end_ns, -1}))
            return -ENOMEM;
    }
    ARRAY_SORT(out, by_time);
    ARRAY_EACH(change, out) {
        running += change->value;
        if (kept > 0 && out->items[kept - 1].time_ns == change->time_ns)
            kept--;
        out->items[kept++] = (struct point){change->time_ns, running};
    }
    out->count = kept;
    if (kept > 0)
        out->items[kept - 1].value = NAN;
    return 0;
}

int panel_line_steps(const struct run *run, const struct panel_line *line, point_array *out)
{
    if (line->source == LINE_BUILD_STEPS)
        return running_steps(run, out);
    return combined_steps(run, line->source, line->series.items, line->series.count, out);
}

/* The steps from *next on that touch the column, whose edges are in nanoseconds after start_ns. */
static struct panel_column column_of(const point_array *steps, size_t *next, int64_t start_ns,
                                     double left, double right, bool is_last)
{
    struct panel_column column = {NAN, NAN, NAN};
    double area = 0, width = 0;

    for (; *next + 1 < steps->count; ++*next) {
        const struct point *step = &steps->items[*next];
        double from = (double)(step[0].time_ns - start_ns);
        double to = (double)(step[1].time_ns - start_ns);

        if (from > right || (from == right && !(is_last && (to == from || left == right))))
            break;
        if (!isnan(step->value) && (to > left || from >= left)) {
            double overlap = MIN(to, right) - MAX(from, left);
            column.low = fmin(column.low, step->value);
            column.high = fmax(column.high, step->value);
            area += step->value * overlap;
            width += overlap;
        }
        if (to > right)
            break;
    }
    column.mean = width > 0 ? CLAMP(area / width, column.low, column.high) : column.high;
    return column;
}

void panel_columns(const point_array *steps, int64_t start_ns, int64_t end_ns,
                   struct panel_column *columns, size_t count)
{
    double span = (double)(end_ns - start_ns), left = 0;
    size_t next = 0;

    for (size_t i = 0; i < count; i++) {
        bool is_last = i + 1 == count;
        double right = is_last ? span : span * (double)(i + 1) / (double)count;

        columns[i] = column_of(steps, &next, start_ns, left, right, is_last);
        left = right;
    }
}
