/* Series maths, against slow and obvious versions. */
#include "analyze/series/distribution.h"
#include "sketch.h"

enum {
    SPAN = 60 /* random curves have whole times below this */
};

static struct curve random_curve(uint64_t *seed)
{
    struct curve curve = {0};

    for (int64_t time_ns = (int64_t)random_below(seed, 20);
         time_ns < SPAN && random_below(seed, 30); time_ns += (int64_t)random_below(seed, 6)) {
        double value = random_below(seed, 6) ? (double)random_below(seed, 100) : NAN;
        assert_true(ARRAY_PUSH(&curve.points, (struct point){time_ns, value}));
    }
    return curve;
}

/* The value from one time to the next. */
static double value_during(const struct curve *curve, int64_t time_ns)
{
    for (size_t i = 0; i + 1 < curve->points.count; i++)
        if (curve->points.items[i].time_ns <= time_ns &&
            time_ns < curve->points.items[i + 1].time_ns)
            return curve->points.items[i].value;
    return NAN;
}

static void the_mean_leaves_out_what_is_unknown(void **state UNUSED)
{
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        struct curve curve = random_curve(&seed);
        int64_t from_ns = (int64_t)random_below(&seed, SPAN), known_ns = 0;
        int64_t to_ns = from_ns + (int64_t)random_below(&seed, SPAN);
        double sum = 0;
        for (int64_t time_ns = from_ns; time_ns < to_ns; time_ns++) {
            double value = value_during(&curve, time_ns);
            sum += isnan(value) ? 0 : value;
            known_ns += !isnan(value);
        }
        struct curve_stats stats = curve_stats(&curve, from_ns, to_ns);
        assert_int_equal(stats.known_ns, known_ns);
        if (known_ns > 0)
            assert_near(stats.mean, sum / (double)known_ns, 1e-9);
        else
            assert_true(isnan(stats.area));
        curve_free(&curve);
    }
}

static void buckets_hide_no_peak(void **state UNUSED)
{
    for (uint64_t round = 0, seed = 2; round < 2000; round++) {
        struct curve curve = random_curve(&seed);
        struct curve_stats buckets[90];
        size_t count = 1 + random_below(&seed, COUNT_OF(buckets));
        double peak = -1, drawn = -1;
        curve_buckets(&curve, 0, SPAN, buckets, count);
        ARRAY_EACH(point, &curve.points)
            peak = fmax(peak, point->value);
        for (size_t i = 0; i < count; i++)
            drawn = fmax(drawn, buckets[i].max);
        assert_near(drawn, peak, 0);
        curve_free(&curve);
    }
}

static void a_sum_is_that_of_the_known_parts_at_every_time(void **state UNUSED)
{
    for (uint64_t round = 0, seed = 3; round < 1000; round++) {
        struct curve parts[5], sum = {0};
        size_t count = random_below(&seed, COUNT_OF(parts) + 1);
        double expected[SPAN];
        for (size_t i = 0; i < count; i++)
            parts[i] = random_curve(&seed);
        for (int64_t time_ns = 0; time_ns < SPAN; time_ns++) {
            expected[time_ns] = -1;
            for (size_t i = 0; i < count; i++)
                if (!isnan(value_during(&parts[i], time_ns)))
                    expected[time_ns] =
                        fmax(expected[time_ns], 0) + value_during(&parts[i], time_ns);
        }
        assert_int_equal(curve_sum(parts, count, &sum), 0);
        for (int64_t time_ns = 0; time_ns < SPAN; time_ns++)
            assert_near(fmax(value_during(&sum, time_ns), -1), expected[time_ns], 0);
        curve_free(&sum);
    }
}

static void a_counter_that_falls_loses_only_that_step(void **state UNUSED)
{
    static const double joules[] = {3999999900, 4000000000, 10000, 10300};
    struct sketch sketch = sketch_begin(3);
    uint32_t id = writer_series(sketch.writer, sketch.host, METRIC_GPU_ENERGY);
    struct curve watts = {0};

    for (int i = 0; i < 4; i++)
        writer_sample(sketch.writer, id, SECONDS(i), joules[i]);
    sketch_finish(&sketch);
    const struct run_series *series = &sketch.run->series.items[id];
    assert_near(counter_rise(sketch.run, series, INT64_MIN, INT64_MAX), 400, 0);
    assert_near(counter_rise(sketch.run, series, SECONDS(0.5), SECONDS(2.5)), 200, 0);
    assert_int_equal(curve_from_series(sketch.run, series, &watts), 0);
    assert_true(isnan(curve_value_at(&watts, SECONDS(1.5))));
    assert_near(curve_whole_stats(&watts).mean, 200, 1e-9);
    curve_free(&watts);
    sketch_free(&sketch);
}

static void a_process_counts_from_its_start_and_is_flat_after_its_last_reading(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t task = sketch_process(&sketch, NO_ID, "app", 2, 10, 1);

    writer_sample(sketch.writer,
                  writer_series(sketch.writer, sketch_track_of(&sketch, task), METRIC_CPU_TIME),
                  SECONDS(3), 1e9);
    sketch_finish(&sketch);
    assert_near(task_cpu_between(sketch.run, task, 0, SECONDS(2.5)), 5e8, 0);
    assert_near(task_cpu_between(sketch.run, task, SECONDS(4), SECONDS(9)), 0, 0);
    sketch_free(&sketch);
}

static void an_outline_keeps_the_mean_the_extremes_and_the_gaps(void **state UNUSED)
{
    for (uint64_t round = 0, seed = 7; round < 100; round++) {
        struct sketch sketch = sketch_begin(1);
        uint32_t id = writer_series(sketch.writer, sketch.tree,
                                    round % 2 ? METRIC_MEMORY : METRIC_WRITE_BYTES);
        struct curve whole = {0}, outline = {0};
        for (int64_t i = 0, time_ns = 0; i < 2000; i++, time_ns += (int64_t)random_below(&seed, 9))
            writer_sample(sketch.writer, id, time_ns,
                          random_below(&seed, 400)
                              ? (double)(i * 1000 + (int64_t)random_below(&seed, 1000))
                              : NAN);
        sketch_finish(&sketch);
        assert_int_equal(curve_from_series(sketch.run, &sketch.run->series.items[id], &whole), 0);
        assert_int_equal(curve_outline(sketch.run, &sketch.run->series.items[id], 200, &outline),
                         0);
        struct curve_stats expected = curve_whole_stats(&whole),
                           stats = curve_whole_stats(&outline);
        assert_in_range(outline.points.count, 2, 300);
        assert_near(stats.mean / expected.mean, 1, 1e-12);
        assert_near(stats.max, expected.max, 0);
        assert_near(stats.min, expected.min, 0);
        assert_int_equal(stats.max_time_ns, expected.max_time_ns);
        assert_int_equal(stats.known_ns, expected.known_ns);
        curve_free(&whole);
        curve_free(&outline);
        sketch_free(&sketch);
    }
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void percentiles_are_those_of_the_sorted_readings(void **state UNUSED)
{
    static const double shares[] = {0.05, 0.25, 0.5, 0.75, 0.95, 0, 1};

    for (uint64_t round = 0, seed = 4; round < 1000; round++) {
        struct curve curve = random_curve(&seed);
        struct distribution distribution;
        double sorted[1024];
        size_t count = 0;
        ARRAY_EACH(point, &curve.points)
            if (!isnan(point->value))
                sorted[count++] = point->value;
        qsort(sorted, count, sizeof(*sorted), by_value);
        assert_int_equal(distribution_of(&curve.points, HOLD_FORWARD, &distribution), 0);
        assert_int_equal(distribution.count, count);
        for (size_t i = 0; count > 0 && i < COUNT_OF(shares); i++) {
            double place = shares[i] * (double)(count - 1), below = sorted[(size_t)place];
            double above = sorted[(size_t)ceil(place)];
            assert_near(distribution.values[i], below + (above - below) * fmod(place, 1), 1e-9);
        }
        if (count > 0)
            assert_near(distribution.values[STATISTIC_AVERAGE], curve_whole_stats(&curve).mean,
                        1e-9);
        curve_free(&curve);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mean_leaves_out_what_is_unknown),
        cmocka_unit_test(buckets_hide_no_peak),
        cmocka_unit_test(a_sum_is_that_of_the_known_parts_at_every_time),
        cmocka_unit_test(a_counter_that_falls_loses_only_that_step),
        cmocka_unit_test(a_process_counts_from_its_start_and_is_flat_after_its_last_reading),
        cmocka_unit_test(an_outline_keeps_the_mean_the_extremes_and_the_gaps),
        cmocka_unit_test(percentiles_are_those_of_the_sorted_readings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
