/* The values of a panel's lines. */
#include "report/layout/panels.h"

/* Moves past the curve's point at the time, if it has one, and returns the value there. */
static double step_to(const point_array *points, size_t *next, int64_t time_ns)
{
    if (*next < points->count && points->items[*next].time_ns == time_ns)
        return points->items[(*next)++].value;
    return *next > 0 && *next < points->count ? points->items[*next - 1].value : NAN;
}

static int64_t next_time(const point_array *points, size_t next)
{
    return next < points->count ? points->items[next].time_ns : INT64_MAX;
}

/* Makes `kept` the higher, or the lower, of the two curves at each moment. */
static int keep_extreme(struct curve *kept, struct curve *other, double (*pick)(double, double))
{
    point_array *a = &kept->points, *b = &other->points, merged = {0};
    struct point end_a = {a->count ? a->items[a->count - 1].time_ns : 0, NAN};
    struct point end_b = {b->count ? b->items[b->count - 1].time_ns : 0, NAN};

    /* A last reading has no length, so it must not hold while the other curve goes on. */
    if ((a->count && !ARRAY_PUSH(a, end_a)) || (b->count && !ARRAY_PUSH(b, end_b)) ||
        !ARRAY_RESERVE(&merged, a->count + b->count))
        return -ENOMEM;
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        int64_t time_ns = MIN(next_time(a, i), next_time(b, j));
        double value = pick(step_to(a, &i, time_ns), step_to(b, &j, time_ns));
        merged.items[merged.count++] = (struct point){time_ns, value};
    }
    curve_free(kept);
    kept->points = merged;
    return 0;
}

/* Combining by halves keeps a thousand ranks at n log n, with few of them in memory at once. */
static int combine(const struct run *run, enum line_source source, const uint32_t *series,
                   size_t count, struct curve *out)
{
    if (count == 1)
        return curve_outline(run, &run->series.items[series[0]], OUTLINE_POINTS, out);

    struct curve rest = {0};
    size_t half = count / 2;
    int rc = combine(run, source, series, half, out);

    if (rc == 0)
        rc = combine(run, source, series + half, count - half, &rest);
    if (rc == 0 && source == LINE_SUM)
        rc = curve_add(out, &rest);
    else if (rc == 0)
        rc = keep_extreme(out, &rest, source == LINE_HIGHEST ? fmax : fmin);
    curve_free(&rest);
    return rc;
}

static int count_build_steps(const struct run *run, struct curve *out)
{
    interval_array steps = {0};
    int rc = 0;

    ARRAY_EACH(task, &run->tasks)
        if (task->kind == TASK_BUILD_STEP && !(task->flags & TASK_NOT_WORK) &&
            !ARRAY_PUSH(&steps, (struct interval){task->start_ns, task->end_ns, 1}))
            rc = -ENOMEM;
    if (rc == 0)
        rc = curve_from_tasks(run, &steps, out);
    ARRAY_FREE(&steps);
    return rc;
}

int panel_line_steps(const struct run *run, const struct panel_line *line, point_array *out)
{
    struct curve curve = {*out};
    int rc = line->source == LINE_BUILD_STEPS
                 ? count_build_steps(run, &curve)
                 : combine(run, line->source, line->series.items, line->series.count, &curve);

    *out = curve.points;
    return rc;
}
