/* Curves and unions from intervals. */
#include "analyze/series/curve.h"

static int by_time(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct point *)a)->time_ns, ((const struct point *)b)->time_ns);
}

int curve_from_intervals(const interval_array *intervals, struct curve *out)
{
    point_array *points = &out->points;
    size_t count = 0;
    double level = 0;

    points->count = 0;
    if (!ARRAY_RESERVE(points, 2 * intervals->count))
        return -ENOMEM;
    ARRAY_EACH(interval, intervals) {
        points->items[points->count++] = (struct point){interval->start_ns, interval->weight};
        points->items[points->count++] = (struct point){interval->end_ns, -interval->weight};
    }
    if (array_sort_stable(points->items, points->count, sizeof(struct point), by_time, NULL) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < points->count; i++) {
        level += points->items[i].value;
        /* Rounding must not leave a trace of the intervals that have ended. */
        if (i + 1 == points->count || points->items[i + 1].time_ns > points->items[i].time_ns)
            points->items[count++] =
                (struct point){points->items[i].time_ns, fabs(level) < 1e-9 ? 0 : level};
    }
    points->count = count;
    return 0;
}

int curve_keep_within(struct curve *curve, interval_array *spans)
{
    const point_array *points = &curve->points;
    point_array kept = {0};
    bool fits = true;

    if (points->count == 0)
        return 0;
    intervals_unite(spans);
    ARRAY_EACH(span, spans) {
        int64_t start_ns = MAX(span->start_ns, points->items[0].time_ns);
        int64_t end_ns = MIN(span->end_ns, points->items[points->count - 1].time_ns);

        if (start_ns >= end_ns)
            continue;
        for (size_t i = curve_index_at(curve, start_ns); points->items[i].time_ns < end_ns; i++)
            fits &= ARRAY_PUSH(&kept, (struct point){MAX(points->items[i].time_ns, start_ns),
                                                     points->items[i].value});
        fits &= ARRAY_PUSH(&kept, (struct point){end_ns, NAN});
    }
    curve_free(curve);
    curve->points = kept;
    return fits ? 0 : -ENOMEM;
}

int curve_from_tasks(const struct run *run, const interval_array *tasks, struct curve *out)
{
    interval_array inputs = {0};
    int rc = curve_from_intervals(tasks, out);

    ARRAY_EACH(input, &run->tree_outcomes)
        if (!ARRAY_PUSH(&inputs, (struct interval){input->start_ns, input->end_ns, 1}))
            rc = -ENOMEM;
    if (rc == 0 && inputs.count > 1)
        rc = curve_keep_within(out, &inputs);
    ARRAY_FREE(&inputs);
    return rc;
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct interval *)a)->start_ns, ((const struct interval *)b)->start_ns);
}

int64_t intervals_unite(interval_array *intervals)
{
    struct interval *items = intervals->items;
    int64_t length_ns = 0;
    size_t count = 0;

    ARRAY_SORT(intervals, by_start);
    for (size_t i = 0; i < intervals->count; i++) {
        if (count > 0 && items[i].start_ns <= items[count - 1].end_ns)
            items[count - 1].end_ns = MAX(items[count - 1].end_ns, items[i].end_ns);
        else
            items[count++] = (struct interval){items[i].start_ns, items[i].end_ns, 1};
    }
    intervals->count = count;
    for (size_t i = 0; i < count; i++)
        length_ns += items[i].end_ns - items[i].start_ns;
    return length_ns;
}
