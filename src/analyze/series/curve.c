#include "analyze/series/curve.h"

static double add_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

/* Moves past the points at the time, and returns the value there. It ends with the last point. */
static double advance(const point_array *points, size_t *next, int64_t time_ns)
{
    bool moved = *next < points->count && points->items[*next].time_ns == time_ns;

    *next += moved;
    return *next == 0 || (*next == points->count && !moved) ? NAN : points->items[*next - 1].value;
}

int curve_add(struct curve *sum, const struct curve *other)
{
    const point_array *a = &sum->points, *b = &other->points;
    point_array merged = {0};

    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        int64_t time_ns = MIN(i < a->count ? a->items[i].time_ns : INT64_MAX,
                              j < b->count ? b->items[j].time_ns : INT64_MAX);
        double left = advance(a, &i, time_ns), right = advance(b, &j, time_ns);
        bool goes_on = i < a->count || j < b->count;
        /* A last reading has no length, so the other curve goes on without it. */
        double after = add_known(i < a->count ? left : NAN, j < b->count ? right : NAN);
        struct point point = {time_ns, add_known(left, right)};
        bool differs = !isnan(point.value) && after != point.value;
        if (!ARRAY_PUSH(&merged, point) ||
            (goes_on && differs && !ARRAY_PUSH(&merged, (struct point){time_ns, after}))) {
            ARRAY_FREE(&merged);
            return -ENOMEM;
        }
    }
    curve_free(sum);
    sum->points = merged;
    return 0;
}

int curve_sum(struct curve *parts, size_t count, struct curve *out)
{
    int rc = 0;

    for (size_t stride = 1; stride < count; stride *= 2) {
        for (size_t i = 0; i + stride < count; i += 2 * stride) {
            if (rc == 0)
                rc = curve_add(&parts[i], &parts[i + stride]);
            curve_free(&parts[i + stride]);
        }
    }
    curve_free(out);
    if (count > 0) {
        *out = parts[0];
        parts[0] = (struct curve){0};
    }
    return rc;
}

int curve_from_tracks(const struct run *run, enum track_kind kind, enum metric metric,
                      struct curve *out)
{
    ARRAY(struct curve) parts = {0};
    int rc = 0;

    ARRAY_EACH(series, &run->series) {
        if (series->about.metric != metric || run->tracks.items[series->about.track].kind != kind)
            continue;
        rc = ARRAY_PUSH(&parts, (struct curve){0})
                 ? curve_outline(run, series, OUTLINE_POINTS, &parts.items[parts.count - 1])
                 : -ENOMEM;
        if (rc < 0)
            break;
    }
    int summed = curve_sum(parts.items, parts.count, out);
    ARRAY_FREE(&parts);
    return rc < 0 ? rc : summed;
}

void curve_scale(struct curve *curve, double factor)
{
    ARRAY_EACH(point, &curve->points)
        point->value *= factor;
}

void curve_free(struct curve *curve)
{
    ARRAY_FREE(&curve->points);
}

/* The number of points before the time, and with `inclusive` at it too. */
static size_t count_before(const struct curve *curve, int64_t time_ns, bool inclusive)
{
    size_t low = 0, high = curve->points.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int64_t at_ns = curve->points.items[middle].time_ns;
        if (at_ns < time_ns || (inclusive && at_ns == time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t curve_index_at(const struct curve *curve, int64_t time_ns)
{
    size_t count = count_before(curve, time_ns, true);

    return count ? count - 1 : 0;
}

double curve_value_at(const struct curve *curve, int64_t time_ns)
{
    size_t count = count_before(curve, time_ns, true);

    if (count == 0 ||
        (count == curve->points.count && curve->points.items[count - 1].time_ns < time_ns))
        return NAN;
    return curve->points.items[count - 1].value;
}

struct curve_stats curve_stats(const struct curve *curve, int64_t from_ns, int64_t to_ns)
{
    struct curve_stats stats = {NAN, NAN, NAN, NAN, UNKNOWN, 0};
    const struct point *points = curve->points.items;
    size_t count = curve->points.count, first = count_before(curve, from_ns, false), readings = 0;
    double area = 0, sum = 0, length_ns = 0;

    if (first > 0 && first < count && points[first].time_ns > from_ns)
        first--;
    for (size_t i = first; i < count && points[i].time_ns <= to_ns; i++) {
        double value = points[i].value;
        if (isnan(value))
            continue;
        int64_t start_ns = MAX(points[i].time_ns, from_ns);
        double step_ns =
            time_between_ns(start_ns, MIN(points[MIN(i + 1, count - 1)].time_ns, to_ns));
        area += value * step_ns;
        length_ns += step_ns;
        sum += value;
        readings++;
        if (!(value >= stats.min))
            stats.min = value;
        if (!(value <= stats.max)) {
            stats.max = value;
            stats.max_time_ns = start_ns;
        }
    }
    if (length_ns > 0) {
        stats.known_ns = known_or(known_from_double(length_ns), INT64_MAX);
        stats.mean = CLAMP(area / length_ns, stats.min, stats.max);
        stats.area = area / 1e9;
    } else if (readings > 0) {
        stats.mean = sum / (double)readings;
    }
    return stats;
}

void curve_buckets(const struct curve *curve, int64_t from_ns, int64_t to_ns,
                   struct curve_stats *buckets, size_t count)
{
    double width_ns = time_between_ns(from_ns, to_ns) / (double)MAX(count, 1);

    for (size_t i = 0; i < count; i++) {
        int64_t start_ns = from_ns + (int64_t)(width_ns * (double)i);
        int64_t end_ns =
            i + 1 < count ? from_ns + (int64_t)(width_ns * (double)(i + 1)) - 1 : to_ns;
        buckets[i] = curve_stats(curve, start_ns, MAX(start_ns, end_ns));
    }
}
